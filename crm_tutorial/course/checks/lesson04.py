"""Checks for exercises/04-cross-product.ipynb."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

from crm_tutorial import (
    CountingRewardMachine,
    Edge,
    LetterWorld,
    LetterWorldCountingRewardMachine,
    LetterWorldCrossProduct,
    LetterWorldLabellingFunction,
    MachineError,
    RoundTripMachine,
    Symbol,
    run_trace,
)
from crm_tutorial.course.checks.machines import Pasteable, expect_task
from crm_tutorial.course.checks.walks import (
    ACROSS,
    AGAIN,
    LEFT,
    RIGHT,
    TO_A,
    UP,
    observe_walk,
)
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import same, show
from crm_tutorial.exact.explorer import build_model
from crm_tutorial.machine.edges import END
from crm_tutorial.machine.traces import replay
from crm_tutorial.views import draw_path
from crm_tutorial.views.source import describe_error
from crm_tutorial.worlds.letter import A_CELL

ACTION_NAMES = LetterWorld.action_names
LABELS = LetterWorldLabellingFunction()
SHIFT_STEPS = 20
OWN_START = "Not every machine starts at zero. Start from its own `u_0` and `c_0`."


@exercise(
    "04.1",
    "Five numbers",
    variable="product_obs",
    hints=[
        "Do the world and the machine separately. The machine reads only the letters.",
        "The observation is `[flipped, row, column, u, c]`. Which letters move `c`?",
    ],
)
def five_numbers(answer: Any) -> str:
    last = run_trace(LetterWorldCountingRewardMachine(), "A A A B B C")[-1]
    ground, u, (c,) = [1, 0, 5], last.u, last.c
    expect_prediction(
        answer,
        [*ground, u, c],
        {
            "That is the count of As. The walk also stepped on C: what did that do to "
            "the counter?": [*ground, u, c + 1],
            "B changes the state, but leaves the counter alone.": [*ground, u, c + 2],
            "That is the observation at C. One more step follows.": [1, 1, 5, u, c],
            "The counter is too low: only C counts it down.": [*ground, u, c - 1],
            "The machine left its first state when it read B.": [*ground, 0, c],
            "That is the world's part. The machine's `u` and `c` follow it.": ground,
        },
        "That is not it. Give five numbers: `[flipped, row, column, u, c]`.",
    )
    return "The first three numbers would be the same under any machine."


def _machines() -> list[Pasteable]:
    """Return the lesson's two machines, and one that starts elsewhere than they do."""
    edges = [
        Edge(2, "A", 2, change=(1,)),
        Edge(2, "B", 5),
        Edge(2, "", 2),
        Edge(5, "C / (NZ)", 2, change=(-1,), reward=1),
        Edge(5, "C", END, reward=2),
        Edge(5, "", 5),
    ]
    head_start = CountingRewardMachine.from_edges(Symbol, edges, u_0=2, c_0=(1,))
    return [
        Pasteable(RoundTripMachine(), "RoundTripMachine()"),
        Pasteable(
            LetterWorldCountingRewardMachine(), "LetterWorldCountingRewardMachine()"
        ),
        Pasteable(head_start),
    ]


@contextmanager
def _naming_bad_steps(machine: CountingRewardMachine) -> Iterator[None]:
    """Say why an answer asked the machine about a state that it cannot step from."""
    try:
        yield
    except MachineError as error:
        if f"State {END} " in str(error):
            why = "You step a machine that has ended. Stop when `u` is -1."
        elif machine.u_0 != 0 and "State 0 " in str(error):
            why = OWN_START
        else:
            raise
        raise Wrong(why, error=describe_error(error)) from None


def _labelled(recording: Any) -> list[set[Any]]:
    return [LABELS(*step) for step in recording]


def _rescore(machine: Any, recording: Any) -> list[float | None]:
    return [step.reward for step in replay(machine, _labelled(recording))]


def _without_the_ending(machine: Any, recording: Any) -> list[float | None]:
    steps = replay(machine, _labelled(recording))
    return [step.reward for step in steps if step.u != END]


def _without_counting(machine: Any, recording: Any) -> list[float | None]:
    edges = [Edge(e.source, e.guard, e.target, reward=e.reward) for e in machine.edges]
    stuck = CountingRewardMachine(Symbol, edges, u_0=machine.u_0, c_0=machine.c_0)
    return _rescore(stuck, recording)


def _record(actions: list[int], flip_at: int) -> list[tuple[Any, int, Any]]:
    """Return the steps of a walk in which arrival `flip_at` turns A into B."""
    seen = observe_walk(actions, flip_at)
    return list(zip(seen, actions, seen[1:], strict=False))


@exercise(
    "04.2",
    "One walk, two scores",
    variable="rescore",
    hints=[
        "Print `u` and `c` inside the loop, on a recording that meets an A.",
        "The world never ends an episode, so a recording can be longer than the task.",
    ],
)
def one_walk_two_scores(answer: Any) -> str:
    recordings = [
        _record(TO_A, 1),
        _record(TO_A + AGAIN, 1),
        _record(TO_A + AGAIN + [UP], 1),
        _record(TO_A + AGAIN * 2, 2),
        _record(TO_A + ACROSS + AGAIN, 1),
        _record(TO_A + AGAIN + ACROSS + AGAIN, 2),
        _record(TO_A + AGAIN + ACROSS + TO_A * 2, 2),
    ]

    def stopping(machine: Any, recording: Any) -> Any:
        with _naming_bad_steps(machine):
            return answer(machine, recording)

    expect_function(
        stopping,
        _rescore,
        [(machine, recording) for machine in _machines() for recording in recordings],
        {
            "The counter never moves. The next step needs the new `c` as well as the "
            "new `u`.": _without_counting,
            "The step that ends the task is paid too. Stop after it, not before.": (
                _without_the_ending
            ),
        },
        draw=lambda _, steps: draw_path(
            LetterWorld(), [steps[0][0], *(s[2] for s in steps)]
        ),
    )
    return "One recording can be scored under any task. Lesson 06 builds on this."


def _courier(column: int, parcels: int, action: int) -> tuple[int, int, int]:
    """Return the next column, the parcels then held, and the reward, on `p.@d`."""
    target = min(3, max(0, column + (action == RIGHT) - (action == LEFT)))
    arrived = target if target != column else None
    delivered = int(arrived == 3 and parcels > 0)
    return target, parcels + (arrived == 0) - delivered, delivered


@exercise(
    "04.3",
    "Build a courier's world",
    variable="courier",
    hints=[
        "Make the three parts one at a time. The machine needs one state and one "
        "counter.",
        "Both letters lie against a wall. Read the help of "
        "`corridor.labelling_function` with Shift-Tab.",
        "The length of the shift is the `max_steps` of `CrossProduct`.",
    ],
)
def couriers_world(answer: Any) -> None:
    expect_task(answer)
    env = copy.deepcopy(answer)
    # Breadth first over walks, keeping one for each situation that a walk can reach.
    walks: list[tuple[list[int], int, int]] = [([], 2, 0)]
    seen = set()
    for walk, column, parcels in walks:
        for action in range(4):
            actions = [*walk, action]
            *situation, paid = _courier(column, parcels, action)
            with case(actions=" ".join(ACTION_NAMES[a] for a in actions)):
                env.reset(seed=0)
                obs, reward, terminated, truncated, _ = [*map(env.step, actions)][-1]
                if terminated or truncated != (len(actions) == SHIFT_STEPS):
                    raise Wrong(
                        f"Only time ends the shift, after {SHIFT_STEPS} steps. That is "
                        "the cross-product's `max_steps`, not the machine's job.",
                        got=f"terminated = {terminated}, truncated = {truncated}",
                    )
                if not same(reward, paid):
                    why = "The last step of this walk gets the wrong reward."
                    if _leans(actions):
                        why += " Is a step into a wall being counted as an arrival?"
                    raise Wrong(why, expected=paid, got=show(reward))
            key = (*situation, *obs)
            # One walk is followed to the time limit, whatever it repeats.
            if not truncated and (key not in seen or set(actions) == {UP}):
                seen.add(key)
                walks.append((actions, situation[0], situation[1]))


def _leans(actions: list[int]) -> bool:
    columns = [2]
    for action in actions:
        columns.append(_courier(columns[-1], 0, action)[0])
    return any(a == b in (0, 3) for a, b in zip(columns, columns[1:], strict=False))


def _reachable(machine: CountingRewardMachine, max_count: int) -> list[tuple[Any, ...]]:
    """Return the running states, nearest the start first."""
    return list(build_model(LetterWorldCrossProduct(crm=machine), max_count).index)


def _expect_states(got: Any, machine: CountingRewardMachine, max_count: int) -> None:
    if not isinstance(got, set | frozenset | list):
        raise Wrong("Return a set of tuples.", got=show(got))
    got, correct = {tuple(state) for state in got}, _reachable(machine, max_count)
    task = LetterWorldCrossProduct(crm=machine)
    for state in sorted(got, key=show):
        if len(state) != 5 or not all(isinstance(n, Real) for n in state):
            why = "A state is five numbers: `(flipped, row, column, u, c)`."
            raise Wrong(why, extra=show(state))
    cell = LetterWorld().start
    false_starts = {(*cell, u, 0) for u in (0, machine.u_0)}.difference(correct)
    if got & false_starts:
        raise Wrong(OWN_START, extra=show(min(got & false_starts)))
    if extra := got.difference(correct):
        state = min(extra, key=show)
        _, u, (count,) = task.split(state)
        why = "No walk reaches this state."
        if u == END:
            why = "Leave out the states in which the machine has ended."
        elif count > max_count:
            why = "Leave out the states whose counter is over `max_count`."
        raise Wrong(why, extra=show(state))
    if missing := [state for state in correct if state not in got]:
        state = missing[0]
        why = "This is the nearest state to the start that you miss."
        (_, row, column), _, _ = task.split(state)
        if (row, column) == A_CELL:
            why += " Arriving at A has two outcomes. Do you follow both?"
        raise Wrong(why, missing=show(state))


@exercise(
    "04.4",
    "States that never happen",
    variable="reachable",
    hints=[
        "Search a graph: keep a set of the states found, and a list of those whose "
        "successors you have not looked at yet.",
        "A state's successors come from every action and every outcome of it. Label "
        "the step, then ask the machine.",
    ],
)
def states_that_never_happen(answer: Any) -> str:
    for machine in _machines():
        for max_count in (n for n in (0, 1, 3) if n >= machine.c_0[0]):
            given = f"machine = {machine!r}\nmax_count = {max_count}"
            with case(given=given), _naming_bad_steps(machine):
                _expect_states(answer(machine, max_count), machine, max_count)
    return "Compare `len(reachable(RoundTripMachine(), 5))` with 504."
