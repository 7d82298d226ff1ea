"""Checks for exercises/08-when-counters-matter.ipynb."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from crm_tutorial import (
    CountingRewardMachine,
    Edge,
    LetterWorld,
    LetterWorldCrossProduct,
    RoundTripMachine,
    Symbol,
    play,
    run_trace,
)
from crm_tutorial.course.checks.agreement import agree
from crm_tutorial.course.checks.traces import one_at_a_time, total
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import plain, same, show
from crm_tutorial.events import name_of
from crm_tutorial.machine.edges import END
from crm_tutorial.machine.traces import names_by_step
from crm_tutorial.views import draw_episode
from crm_tutorial.views.source import describe_error
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.letter import A_CELL


@exercise(
    "08.1",
    "A stickier coin",
    variable="chances",
    hints=[
        "Write down the chances of exactly 0, 1 and 2 As before the B.",
        "The first agent wins for just one value of n, and should bet on the "
        "likeliest. The second wins for three values.",
    ],
)
def stickier_coin(answer: Any) -> str:
    flip, stay = 0.2, 0.8
    otherwise = "The answer is a pair of probabilities, each from 0 to 1."
    if isinstance(pair := plain(answer), list) and len(pair) == 2:
        which = "second" if same(pair[0], flip, 0.003) else "first"
        otherwise = f"Look again at the {which} number. It is a probability."
    expect_prediction(
        answer,
        (flip, 1 - stay**3),
        {
            "Those are for a fair coin.": (0.5, 0.875),
            "The counts up to 2 are three counts: 0 is one of them.": (
                flip,
                1 - stay**2,
            ),
            "0.2 is the chance that A turns into B, not that it stays.": (
                stay,
                1 - flip**3,
            ),
            "The average count is 4, but a guess must be exactly right. Which count "
            "is the likeliest?": (flip * stay**4, 1 - stay**3),
        },
        otherwise,
        tolerance=0.003,
    )
    return "The longer the counts, the more there is to lose by not keeping one."


class _Rigged(LetterWorld):
    """A Letter World that flips after a set number of As, for one episode."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.as_left = count

    def step(self, action: Any) -> Any:
        self.flip_probability = float(self.as_left == 0)
        result = super().step(action)
        self.as_left -= tuple(result[0]) == (0, *A_CELL)
        return result


def _why_lost(episode: Episode) -> str:
    if not episode[-1].terminated:
        return f"After {len(episode)} steps the trip is not over. Is the agent stuck?"
    if Symbol.C in episode[-1].info["events"]:
        return "The agent visited C once too often."
    return "The agent stepped on B again while it still needed visits to C."


@exercise(
    "08.2",
    "Are we there yet?",
    variable="navigate",
    hints=[
        "There are three phases. In each, which cell is the agent heading for?",
        "A letter counts when a step ends on it. To count it again, step off it first.",
        "With no As at all, the agent stands on B with the counter already at zero.",
    ],
)
def are_we_there_yet(answer: Any) -> str:
    if not callable(answer):
        raise Wrong("The answer is a function of `(flipped, row, column, is_zero)`.")

    def policy(obs: np.ndarray) -> Any:
        ground, _, (count,) = task.split(obs)
        seen = (*ground, count == 0)
        with case(given=f"flipped, row, column, is_zero = {seen}"):
            action = answer(*seen)
            if np.ndim(action) or action not in range(4):
                raise Wrong("Return an action from 0 to 3.", got=show(action))
        return action

    for n in (0, 1, 2, 3, 4, 7, 100):
        task = LetterWorldCrossProduct(
            _Rigged(n), RoundTripMachine(), None, 50 * n + 50
        )
        episode = play(task, policy)
        if episode.total_reward != 1:
            seen = [name_of(event) for step in episode for event in step.info["events"]]
            raise Wrong(
                _why_lost(episode),
                draw_episode(episode),
                count=f"n = {n}",
                letters_seen=" ".join(seen) or "none",
            )
    return "It won with 100 As, and never knew that there were more than one."


class _View:
    """A view that prints as code, to be pasted into a cell."""

    def __init__(self, code: str, see: Callable[[Any], Any]) -> None:
        self.code, self.see = code, see

    def __call__(self, state: Any) -> Any:
        return self.see(state)

    def __repr__(self) -> str:
        return self.code


def _first_best(q_values: Mapping[Any, Any], view: _View) -> bool:
    return agree({s: np.eye(len(q))[np.argmax(q)] for s, q in q_values.items()}, view)


def _in_pairs(q_values: Mapping[Any, Any], view: _View) -> bool:
    rows = q_values.items()
    return all(agree(dict([a, b]), view) for a in rows for b in rows)


def _same_ties(q_values: Mapping[Any, Any], view: _View) -> bool:
    ties = {
        (view(state), *(q >= max(row) - 1e-9 for q in row))
        for state, row in q_values.items()
    }
    return len(ties) == len(set(map(view, q_values)))


@exercise(
    "08.3",
    "A false alarm",
    variable="view_is_enough",
    hints=[
        "What does `argmax` do when two actions are equally good?",
        "Each state has a *set* of best actions. One action has to serve every state "
        "that looks the same.",
    ],
)
def false_alarm(answer: Any) -> str:
    tables: list[list[list[float]]] = [
        [[0, 1], [1, 0], [2, 1]],
        [[1, 0], [1, 0], [0, 1]],
        [[1, 0], [1, 1], [0, 1]],
        [[1, 0], [0, 1], [1, 1]],
        [[1, 0], [0.1 + 0.2, 0.3], [0, 1]],
        [[1, 0], [0.500001, 0.5], [0, 1]],
        [[1, 0], [0.500000005, 0.5], [0, 1]],
        [[1, 0], [1000.0000001, 1000], [0, 1]],
        [[1, 0], [0.5000000007, 0.5000000002], [0, 1]],
        [[1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1]],
        [[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]],
        [[-1, -2], [-3, -2], [-1, -1], [-5, -4]],
    ]
    views = [
        _View("zero_test", lambda state: (*state[:-1], state[-1] > 0)),
        _View("lambda state: state", lambda state: state),
        _View("lambda state: state[:-1]", lambda state: state[:-1]),
    ]
    cases = [{(0, c): np.array(row) for c, row in enumerate(t)} for t in tables]
    mixed = {(0, 1): [1, 0], (1, 1): [1, 0], (0, 2): [0, 1]}  # look-alikes stand apart
    cases.append({state: np.array(row) for state, row in mixed.items()})
    expect_function(
        answer,
        lambda q_values, view: agree(q_values, view),
        [(q_values, view) for view in views for q_values in cases],
        {
            "The bug is still there: where actions tie, only the first counts as "
            "best.": _first_best,
            "The states need not have the same best actions. One in common is "
            "enough.": _same_ties,
            "Values within 1e-9 of the best are ties too: 0.1 + 0.2 is not quite "
            "0.3.": partial(agree, tie=0),
            (
                "You treat values that are over 1e-9 apart as ties. `np.isclose` and "
                "`round` allow larger differences than that."
            ): partial(agree, tie=1e-5),
            "Agreeing in pairs is not enough. One action must suit the whole "
            "group.": _in_pairs,
        },
        "Here is a small table that goes wrong. Its states are `(u, c)`.",
    )
    return (
        "A view that passes can hold an optimal policy. That does not guarantee that "
        "a learner finds it."
    )


def _forgetful(size: int, back_to: int) -> CountingRewardMachine:
    """Build a round trip with no counter, which miscounts from `size` As onwards."""
    edges = []
    for n in range(size):
        up, down = 2 * n, 2 * n + 1
        edges += [
            Edge(up, "A", up + 2 if n + 1 < size else 2 * back_to),
            Edge(up, "B", down),
            Edge(up, "", up),
            Edge(down, "C", down - 2 if n else END),
            Edge(down, "B", END, reward=float(n == 0)),
            Edge(down, "", down),
        ]
    return CountingRewardMachine.from_edges(Symbol, edges)


def _state_after(machine: CountingRewardMachine, trace: Any) -> int:
    steps = run_trace(machine, trace)
    return steps[-1].u if steps else machine.u_0


class _StillSearching(BaseException):
    """Stops a search that has shown its patience. `except Exception` lets it by."""


class _Outlasting:
    """The `state_after` of a challenger with more states than a search will try.

    It answers as the real round trip would, so no two counts ever share a state. A
    search with a fixed limit gives up. One without is stopped when the work runs out.
    """

    def __init__(self) -> None:
        self.machine, self.most_steps = RoundTripMachine(), 0
        self.work_left = 1_000_000  # enough to try each count up to 1,400

    def __call__(self, trace: Any) -> int:
        if self.work_left < 0:
            raise _StillSearching
        steps = trace.split() if isinstance(trace, str) else list(trace)
        self.most_steps = max(self.most_steps, len(steps))
        # A long row of As is the usual question, and running it would take too long.
        if steps and steps.count(steps[0]) == len(steps):
            self.work_left -= 10 + len(steps)
            if names_by_step(steps[:1]) == [{"A"}]:
                return 2 * len(steps)
        taken = run_trace(self.machine, trace if isinstance(trace, str) else steps)
        self.work_left -= 100 * (1 + len(taken))
        u, (count,) = (taken[-1].u, taken[-1].c) if taken else (0, (0,))
        return END if u == END else 2 * count + u


def _expect_no_limit(answer: Any) -> None:
    challenger, facts = _Outlasting(), {}
    try:
        answer(challenger)
    except _StillSearching:
        return
    except Exception as error:
        facts["error"] = describe_error(error)
    raise Wrong(
        "Your search gives up, but a challenger can have any number of states. Go on "
        "until one repeats.",
        None,
        machine=f"counts correctly past {challenger.most_steps}, your longest trace",
        **facts,
    )


@exercise(
    "08.4",
    "Fool any machine",
    variable="fool",
    hints=[
        "Feed the machine more and more As. It has only so many states.",
        "Keep a record of which count led to which state. The repeat need not be the "
        "start state, nor the one just before.",
        "Choose the ending that completes the round trip for one of your two counts.",
    ],
)
def fool_any_machine(answer: Any) -> str:
    if not callable(answer):
        raise Wrong("The answer is a function of `(state_after)`.")
    round_trip = RoundTripMachine()
    for size, back_to in [(2, 1), (3, 0), (5, 2), (11, 4), (23, 9)]:
        machine = _forgetful(size, back_to)
        story = f"counts up to {size - 1}, and one more A takes it back to {back_to}"
        with case(machine=story):
            traces = answer(partial(_state_after, machine))
            if not isinstance(traces, tuple | list) or len(traces) != 3:
                message = "Return three traces: `first, second, ending`."
                raise Wrong(message, got=show(traces))
        with case(machine=story, you_returned=show(traces)):
            *starts, ending = (one_at_a_time(machine, trace) for trace in traces)
            first, second = (_state_after(machine, start) for start in starts)
            if END in (first, second):
                raise Wrong("The machine must still be running before the ending.")
            if first != second:
                raise Wrong(
                    "This machine can tell `first` from `second`: they leave it in "
                    f"states {first} and {second}."
                )
            paid = [total(round_trip, start + ending) for start in starts]
            if same(paid[0], paid[1]):
                raise Wrong(
                    f"The real round trip pays {paid[0]:g} after both, so confusing "
                    "them does no harm. The ending must win for just one of them."
                )
    _expect_no_limit(answer)
    return (
        "A search with no limit is a proof: no machine without a counter gets every n "
        "right."
    )
