"""Checks for exercises/07-testing-a-specification.ipynb."""

from functools import cache
from typing import Any

from crm_tutorial import (
    CountingRewardMachine,
    CrossProduct,
    Edge,
    OfficeEvent,
    OfficeWorld,
    Symbol,
    play,
    run_trace,
    solve,
)
from crm_tutorial.course.checks.machines import Pasteable
from crm_tutorial.course.checks.traces import expect_examples, one_at_a_time, total
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_machine
from crm_tutorial.course.judging import Wrong
from crm_tutorial.course.values import same, show
from crm_tutorial.machine.edges import END
from crm_tutorial.worlds.episodes import Episode

build = CountingRewardMachine.from_edges
MOST_TESTS = 6


@exercise(
    "07.1",
    "Tell them apart",
    variable="witness",
    hints=[
        "Say in words what each machine remembers. What does the second one forget?",
        "Forgetting is not yet a difference. Continue until a reward or an ending "
        "shows it.",
    ],
)
def tell_them_apart(answer: Any) -> str:
    edges = [
        Edge(0, "A", 0, change=(1,)),
        Edge(0, "B / (NZ)", 0, change=(-1,)),
        Edge(0, "C / (Z)", END, reward=1),
        Edge(0, "B or C", END),
        Edge(0, "", 0),
    ]
    counting = build(Symbol, edges, c_0=(0,))
    edges = [Edge(0, "A", 1), Edge(0, "B", END), Edge(0, "C", END, reward=1)]
    edges += [Edge(0, "", 0), Edge(1, "B", 0), Edge(1, "C", END), Edge(1, "", 1)]
    trace = one_at_a_time(counting, answer)
    first, second = (
        [(step.reward, step.u == END) for step in run_trace(machine, trace)]
        for machine in (counting, build(Symbol, edges))
    )
    if first == second:
        raise Wrong(
            "On this trace the two machines pay the same and end alike. Their states "
            "and counters are not compared.",
            you_said=show(answer),
        )
    if len(trace) > 4:
        message = "That tells them apart, but a shorter trace does too."
        raise Wrong(message, you_said=show(answer))
    return "There are two such traces: one differs in reward, the other in ending."


def _errands(*changed: Edge) -> CountingRewardMachine:
    """Build the machine for both errands, with some edges added or replaced."""
    edges = [Edge(u, "PLANT", END) for u in range(4)]
    edges += [Edge(0, "MAIL", 1), Edge(1, "COFFEE", 3), Edge(0, "COFFEE", 2)]
    edges += [Edge(2, "MAIL", 3), Edge(3, "OFFICE", END, reward=1), *changed]
    latest = {(edge.source, edge.guard): edge for edge in edges}
    return build(OfficeEvent, [*latest.values(), *(Edge(u, "", u) for u in range(4))])


@exercise(
    "07.2",
    "Catch the impostors",
    variable="tests",
    hints=[
        "Go through the task a phrase at a time. How could a machine get it wrong?",
        "A test catches a machine only if the total differs. After a step that should "
        "end the episode, go on and finish the job, to see whether it is still paid.",
        "One trace that should pay can test several harmless detours at once.",
    ],
)
def catch_the_impostors(answer: Any) -> str:
    correct = _errands()
    expect_examples(answer, correct, "A correct machine would fail this test.")
    for trace in answer:
        one_at_a_time(correct, trace)
    impostors = {
        "accepts only mail before coffee": Edge(0, "COFFEE", 0),
        "accepts only coffee before mail": Edge(0, "MAIL", 0),
        "pays for the coffee without the mail": Edge(2, "OFFICE", END, reward=1),
        "pays for the mail without the coffee": Edge(1, "OFFICE", END, reward=1),
        "takes a second coffee for the mail": Edge(2, "COFFEE", 3),
        "gives up if you visit the office with nothing": Edge(0, "OFFICE", END),
        "ignores plants once you have both things": Edge(3, "PLANT", 3),
    }
    free = [
        fault
        for fault, edge in impostors.items()
        for machine in [_errands(edge)]
        if all(same(total(machine, t), paid) for t, paid in answer.items())
    ]
    if free:
        raise Wrong(
            f"A machine that {free[0]} passes all your tests.",
            caught=f"{len(impostors) - len(free)} of {len(impostors)}",
        )
    if len(answer) > MOST_TESTS:
        raise Wrong(
            f"You caught them all, with {len(answer)} tests. Now do it with "
            f"{MOST_TESTS}: one trace can catch two impostors."
        )
    return "Judging tests by the planted faults that they catch is mutation testing."


def _cups(
    after_cup: int = 0, after_plant: int = END, count: int = 2
) -> CountingRewardMachine:
    edges = [
        Edge(0, "PLANT", END),
        Edge(0, "COFFEE", 1),
        Edge(0, "", 0),
        Edge(1, "PLANT", after_plant),
        Edge(1, "OFFICE / (NZ)", after_cup, change=(-1,)),
        Edge(1, "OFFICE / (Z)", END, reward=1),
        Edge(1, "", 1),
    ]
    return build(OfficeEvent, edges, c_0=(count,))


@exercise(
    "07.3",
    "Three cups",
    variable="cups",
    hints=[
        "Count the optimal agent's visits to a coffee machine. What is it holding "
        "after a delivery?",
        "An optimal agent shows only the faults that raise its return. Try each rule "
        "of the task in each state, with `run_trace`.",
    ],
)
def three_cups(answer: Any) -> str:
    expect_machine(
        answer,
        _cups(),
        ["-", *OfficeEvent],
        {
            "Both bugs are still there. The optimal agent uses one, and this trace "
            "shows the other.": _cups(after_cup=1, after_plant=0),
            "One cup can still be delivered three times.": _cups(after_cup=1),
            "The optimal agent behaves now, but one bug is left. No agent profits "
            "from it, so only a test will show it.": _cups(after_plant=0),
            "You pay for the fourth cup. A guard sees the counter before the edge "
            "changes it.": _cups(count=3),
        },
    )
    return "The solver found one bug and a test found the other. You need both."


def _route(stops: str, first: int = 0) -> Pasteable:
    """Build the machine that pays for these stops in order, where plants are fatal.

    The last stop pays 1, and one that ends in $ pays 0.5.
    """
    edges = []
    for u, stop in enumerate(stops.split(), first):
        last = u == first + len(stops.split()) - 1
        reward = last + 0.5 * stop.endswith("$")
        onward = Edge(u, stop.rstrip("$"), END if last else u + 1, reward=reward)
        edges += [Edge(u, "PLANT", END), onward, Edge(u, "", u)]
    story = ", then ".join(stops.split()).replace("$", " (and 0.5 there)")
    return Pasteable(build(OfficeEvent, edges, u_0=first), story=f"pays 1 for {story}")


def mix_ups() -> list[tuple[Pasteable, Pasteable, float]]:
    """Return cases of `(written, meant, gamma)`.

    Optimal walks often tie. In these cases, all of them have the same loss.
    """
    cases = [
        (_route(written), _route(meant, first=5), gamma)
        for written, meant, gamma in [
            ("A", "A", 0.9),
            ("OFFICE", "MAIL OFFICE", 0.9),
            ("A COFFEE", "COFFEE", 0.8),
            ("COFFEE OFFICE", "COFFEE", 0.95),
            ("A", "A$ B", 0.9),
            ("A B", "A$ B", 0.9),
        ]
    ]
    # Here the walk itself depends on gamma: A is close by, and the coffee is not.
    edges = [Edge(0, "PLANT", END), Edge(0, "A", END, reward=0.25)]
    edges += [Edge(0, "COFFEE", END, reward=1), Edge(0, "", 0)]
    choice = Pasteable(build(OfficeEvent, edges), story="0.25 for A, or 1 for COFFEE")
    coffee = _route("COFFEE", first=5)
    return [*cases, (choice, coffee, 0.8), (choice, coffee, 0.9)]


@exercise(
    "07.4",
    "The price of a mistake",
    variable="loss",
    hints=[
        "A policy for one machine cannot be looked up with another machine's states. "
        "What do the two machines have in common?",
        "Each step from `play` has its events in its `info`, and `run_trace` takes a "
        "list of sets of events.",
        "The first reward is not discounted at all.",
    ],
)
def price_of_a_mistake(answer: Any) -> str:
    office = OfficeWorld()

    @cache
    def best(machine: Pasteable, gamma: float) -> tuple[float, Episode]:
        task = CrossProduct(office, machine, office.labelling_function())
        solution = solve(task, gamma)
        return solution.value, play(task, solution)

    def loss(walk: Any, meant: Pasteable, gamma: float, delay: int = 0) -> float:
        steps = enumerate(run_trace(meant, walk), delay)
        earned = sum(gamma**t * step.reward for t, step in steps)
        return round(best(meant, gamma)[0] - earned, 12) + 0.0  # no loss shows as 0.0

    def correct(written: Pasteable, meant: Pasteable, gamma: float) -> float:
        return loss(best(written, gamma)[1], meant, gamma)

    if not callable(answer):
        raise Wrong("The answer is a function of `(written, meant, gamma)`.")

    expect_function(
        cache(answer),  # Naming a mistake asks for each result again.
        correct,
        mix_ups(),
        {
            "You discount once too often: the first step has t = 0.": (
                lambda written, meant, g: loss(best(written, g)[1], meant, g, delay=1)
            ),
            "You use a discount of your own. Use the argument `gamma`.": (
                lambda written, meant, g: correct(written, meant, 0.9)
            ),
            "The agent's policy is solved with another discount than `gamma`. A "
            "patient agent may take another walk.": (
                lambda written, meant, g: loss(best(written, 0.9)[1], meant, g)
            ),
            "The sign is the wrong way round. A loss is the best value minus what was "
            "earned.": lambda *given: -correct(*given),
            "You compare the two optimal values. But the agent's walk has to be "
            "scored by `meant`, which may pay it nothing.": (
                lambda written, meant, g: best(meant, g)[0] - best(written, g)[0]
            ),
        },
    )
    return "A loss of 0 holds for this map only. On another map, the fault may matter."
