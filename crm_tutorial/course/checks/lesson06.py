"""Checks for exercises/06-counterfactual-q-learning.ipynb."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from crm_tutorial import (
    CountingRewardMachine,
    Edge,
    LetterWorld,
    LetterWorldCountingRewardMachine,
    LetterWorldCrossProduct,
    MachineError,
    RoundTripMachine,
    Symbol,
)
from crm_tutorial.course.checks.machines import Pasteable
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import (
    expect_function,
    expect_prediction,
    expect_updates,
)
from crm_tutorial.course.judging import Wrong
from crm_tutorial.machine.edges import END
from crm_tutorial.machine.traces import Reading, replay
from crm_tutorial.views.source import describe_error

A, B, C = Symbol
build = CountingRewardMachine.from_edges


def _spender(for_c: float = 1) -> CountingRewardMachine:
    """Build a machine that cannot read A with an empty counter in states 0 and 1."""
    edges = [
        Edge(0, "A", 1, change=(-1,)),
        Edge(1, "A", 2, change=(-1,), reward=1),
        Edge(2, "C", -1, reward=for_c),
        *(Edge(u, "", u) for u in range(3)),
    ]
    return build(Symbol, edges, c_0=(7,), samples=[(n,) for n in range(4)])


@exercise(
    "06.1",
    "Count the fan",
    variable="fan",
    hints=[
        "Pair each running state with each sample. Is the real one among these?",
        "In which of those configurations can the machine not read an A?",
    ],
)
def count_the_fan(answer: Any) -> str:
    env = LetterWorldCrossProduct(LetterWorld(flip_probability=0), _spender())
    env.reset(seed=0)
    env.step(1)
    env.step(1)
    experience = env.counterfactual_experience()
    size, paid = len(experience), sum(step[2] > 0 for step in experience)
    expect_prediction(
        answer,
        (size, paid),
        {
            ("The real step is in the list, although 7 is not among the samples."): (
                size - 1,
                paid,
            ),
            "Configurations are skipped where the counter would go below zero.": (
                (size + 2, paid + 1)
            ),
            "Pairing states with samples is the start. The real step is added, and "
            "impossible ones are dropped.": (size + 1, paid + 1),
            "The real step paid nothing, but each imagined one has its own reward.": (
                (size, 0)
            ),
            "Other actions are never imagined: that would take a model of the world.": (
                (4 * size, paid)
            ),
        },
        "That is not it. Give two counts, as in `(experiences, paid)`. List the "
        "configurations, and feed each of them an A.",
    )
    return "A step that earned nothing has shown three ways to earn something."


def _imagine(machine: Any, u: int, c: tuple[int, ...], events: Any) -> Reading:
    return next(replay(machine, [events], (u, c)))


def _paying(machine: Any, events: Any, keep: Callable[[int, Any], bool]) -> set[Any]:
    found = set()
    for u, c in machine.imagined_configurations():
        with suppress(MachineError):
            step = _imagine(machine, u, c, events)
            if keep(step.u, step.reward):
                found.add((u, c))
    return found


@exercise(
    "06.2",
    "Who would have been paid?",
    variable="would_pay",
    hints=[
        "Two loops give the configurations: one over the machine's running states, one "
        "over its sampled counters.",
        "`transition` raises a `MachineError` where the step is impossible. Catch it, "
        "and go on to the next configuration.",
    ],
)
def who_would_be_paid(answer: Any) -> str:
    def skipping(machine: Any, events: Any) -> Any:
        try:
            found = answer(machine, events)
        except MachineError as error:
            why = "This step is impossible in one configuration. Skip that one."
            raise Wrong(why, error=describe_error(error)) from None
        return set(found) if isinstance(found, list) else found

    machines = [
        Pasteable(RoundTripMachine(), "RoundTripMachine()"),
        Pasteable(
            LetterWorldCountingRewardMachine(), "LetterWorldCountingRewardMachine()"
        ),
        Pasteable(_spender(), "spender"),
        Pasteable(_spender(for_c=0.5), story="spender, but C pays 0.5"),
    ]
    expect_function(
        skipping,
        lambda machine, events: _paying(machine, events, lambda u, r: r > 0),
        [
            (machine, events)
            for machine in machines
            for events in (set(), {B}, {C}, {A})
        ],
        {
            "Ending is not the same as being paid: a task can end in failure.": (
                lambda m, events: _paying(m, events, lambda u, r: u == END)
            ),
            "Any reward above zero counts, not only 1. This machine pays 0.5 for C.": (
                lambda m, events: _paying(m, events, lambda u, r: r == 1)
            ),
            "A reward of 0 is not a payment.": (
                lambda m, events: _paying(m, events, lambda u, r: r >= 0)
            ),
            "A cost is not a payment. Keep only rewards above zero.": (
                lambda m, events: _paying(m, events, lambda u, r: r != 0)
            ),
        },
    )
    return "On a round trip, the very first B already shows what the last one pays."


def _rule(*borrowed: str) -> Callable[..., None]:
    """Return the update, with the parts in `borrowed` taken from the real step."""

    def update(
        q: Any, machine: Any, u: int, here: str, action: int, there: str, events: Any
    ) -> None:
        real = _imagine(machine, u, (), events)
        for v in [u] if "state" in borrowed else machine.U:
            imagined = _imagine(machine, v, (), events)
            target: Any = (real if "reward" in borrowed else imagined).reward
            if (real if "ending" in borrowed else imagined).u != END:
                target += 0.9 * max(q.get((there, imagined.u), [0.0]))
            q[here, v][action] += 0.5 * (target - q[here, v][action])

    return update


@exercise(
    "06.3",
    "Borrowed from reality",
    variable="imagine_and_learn",
    hints=[
        "Sort the names in the loop into the world's and the machine's. Only the "
        "world's may be shared by all the imagined steps.",
        "Suppose C is read in state 0. What should state 1's update get, and what does "
        "it get? There are two faults.",
    ],
)
def borrowed_from_reality(answer: Any) -> None:
    edges = [
        Edge(0, "B", 1),
        Edge(0, "", 0),
        Edge(1, "C", -1, reward=1),
        Edge(1, "", 1),
    ]
    machine = Pasteable(build(Symbol, edges), story="B, then C")
    q = {("hall", 0): [0.0, 0.2], ("hall", 1): [0.4, 0.0]}
    q |= {("door", 0): [0.6, 0.0], ("door", 1): [0.0, 0.8]}
    expect_updates(
        answer,
        _rule(),
        q,
        [
            (machine, 0, "hall", 0, "door", set()),
            (machine, 0, "door", 1, "hall", {B}),
            (machine, 1, "hall", 1, "door", {C}),
            (machine, 0, "hall", 0, "door", {C}),
        ],
        {
            "Both bugs are still there: the imagined steps borrow from the real one.": (
                _rule("reward", "ending")
            ),
            "Your imagined steps are still paid the real step's reward. Each needs "
            "its own.": _rule("reward"),
            "Your imagined steps still end when the real one does. Each has its own "
            "ending.": _rule("ending"),
            "You update only the real state, as plain Q-learning does.": _rule("state"),
        },
    )
    # Another task, in which a payment need not end the episode, nor an ending pay.
    edges = [Edge(0, "A", 1, reward=1), Edge(1, "B", 2), Edge(2, "A", END)]
    edges += [Edge(u, "", u, reward=-0.1) for u in range(3)]
    machine = Pasteable(build(Symbol, edges), story="A, then B, then A")
    q |= {("hall", 2): [0.1, 0.3], ("door", 2): [-0.7, -0.5]}
    steps = [(machine, 1, "hall", 1, "door", events) for events in ({A}, {B}, {C})]
    expect_updates(answer, _rule(), q, steps)


def _samples(p: float, share: float, extra: int = 0) -> list[tuple[int]]:
    size = next(size for size in count(1) if 1 - (1 - p) ** size >= share)
    return [(n,) for n in range(size + extra)]


@exercise(
    "06.4",
    "How far to imagine",
    variable="samples_for",
    hints=[
        "The counter peaks at n, the number of As. How likely is it that n is more "
        "than some k?",
        "n is more than k just when the first k + 1 arrivals all show an A.",
    ],
)
def how_far_to_imagine(answer: Any) -> str:
    expect_function(
        answer,
        lambda p, share: _samples(p, share),
        [
            (0.5, 0.4),
            (0.5, 0.7),
            (0.5, 0.75),  # a tie, but an exact one: a quarter is a power of two
            (0.5, 0.98),
            (0.9, 0.995),
            (0.2, 0.99),
            (0.002, 0.9),
        ],
        {
            "One sample too many. The arrival that flips the letter adds nothing to "
            "the counter.": lambda p, share: _samples(p, share, 1),
            "One sample too few. The largest count belongs in the list.": (
                lambda p, share: _samples(p, share, -1)
            ),
            "A sample is a tuple with a value for each counter, such as `(2,)`.": (
                lambda p, share: [n for (n,) in _samples(p, share)]
            ),
        },
    )
    return "Each sample costs one more update per running state, at every step."
