"""Checks for exercises/03-crm-transitions.ipynb."""

from typing import Any

from crm_tutorial import CountingRewardMachine, Edge, Symbol, run_trace
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_machine, expect_prediction
from crm_tutorial.course.values import plain, same
from crm_tutorial.events import make_events

Dungeon = make_events(["KEY", "DOOR", "LAVA", "COIN"])
build = CountingRewardMachine.from_edges


@exercise(
    "03.1",
    "First match wins",
    variable="rewards",
    hints=[
        "Keep a table with a line per step: `u`, `c`, the edge taken, its reward.",
        "At each step read the current state's edges from the top, and stop at the "
        "first that holds. Counter tests see the counter before it changes.",
    ],
)
def first_match_wins(answer: Any) -> str:
    edges = [
        Edge(0, "A and not C", 0, change=(1,), reward=1),
        Edge(0, "B / (NZ)", 1, reward=2),
        Edge(0, "", 0, reward=0),
        Edge(1, "C / (NZ)", 1, change=(-1,), reward=3),
        Edge(1, "B or C", -1, reward=4),
        Edge(1, "", 1, reward=-1),
    ]
    steps = run_trace(build(Symbol, edges, c_0=(0,)), "B A+B A+C B A B+C C")
    correct = [step.reward for step in steps]
    otherwise = "The answer is a list of seven rewards."
    if isinstance(said := plain(answer), list) and len(said) == len(correct):
        agree = [*map(same, said, correct), False]
        otherwise = f"Look again at step {agree.index(False) + 1}, the first to differ."
    expect_prediction(
        answer,
        correct,
        {
            "One step takes one edge. Where two guards hold, as at step 6, only the "
            "upper one pays.": [0, 1, 0, 2, -1, 7, 4],
            "The test `(NZ)` sees the counter before it changes, so step 6 is not the "
            "end.": [0, 1, 0, 2, -1, 4],
        },
        otherwise,
    )
    return "At step 6 two named guards held, and their order settled it."


def _escape(*first: str, lava_later: bool = True) -> CountingRewardMachine:
    """Build the escape machine, with the guards of state 0 in the order given."""
    effects = {"LAVA": (-1, -1), "KEY": (1, 0), "KEY and DOOR": (-1, 1), "": (0, 0)}
    edges = [Edge(0, g, effects[g][0], reward=effects[g][1]) for g in (*first, "")]
    edges += [Edge(1, "LAVA", -1, reward=-1)] * lava_later
    return build(Dungeon, [*edges, Edge(1, "DOOR", -1, reward=1), Edge(1, "", 1)])


@exercise(
    "03.2",
    "Key, door, lava",
    variable="escape",
    hints=[
        "What must the machine remember? Give each possibility a state.",
        "Every state needs its own edge for lava, and a default edge at the bottom.",
        "Where two events can come together, put the edge that should win higher up.",
    ],
)
def key_door_lava(answer: Any) -> None:
    expect_machine(
        answer,
        _escape("LAVA", "KEY"),
        mistakes={
            "When KEY and LAVA come together, your edge for KEY matches first. The "
            "order of edges is their priority.": _escape("KEY", "LAVA"),
            (
                "Lava no longer ends the episode once the key is held. Each state "
                "needs the edge."
            ): _escape("LAVA", "KEY", lava_later=False),
            "The door opens only on a later step than the one that finds the key.": (
                _escape("LAVA", "KEY and DOOR", "KEY")
            ),
        },
    )


def _toll(*first: Edge) -> CountingRewardMachine:
    edges = [
        Edge(0, "DOOR / (NZ)", 0, change=(-1,), reward=1),
        Edge(0, "DOOR / (Z)", -1),
        Edge(0, "COIN", 0, change=(1,)),
        Edge(0, "", 0),
    ]
    return build(Dungeon, [*first, *edges], c_0=(0,))


@exercise(
    "03.3",
    "The toll that cheats",
    variable="toll",
    hints=[
        "The machine is right whenever events come one at a time.",
        "No order of these four edges is right: one step takes one edge, and one kind "
        "of step has two things to do.",
    ],
)
def toll_that_cheats(answer: Any) -> str:
    expect_machine(
        answer,
        _toll(Edge(0, "COIN and DOOR", 0, reward=1)),
        mistakes={
            "The bug is still there: a coin found at a door is lost.": _toll(),
            "Now the coin is picked up, but the door on the same step is missed.": (
                _toll(Edge(0, "COIN and DOOR", 0, change=(1,)))
            ),
            "A coin found at a door is spent there, so the purse stays as it was.": (
                _toll(Edge(0, "COIN and DOOR", 0, change=(1,), reward=1))
            ),
        },
    )
    return "No warning can find such a bug: it was a valid machine for another task."


def _doubles(first: int, later: int) -> CountingRewardMachine:
    """Build the machine in which the first A adds `first`, and each other `later`."""
    edges = [
        Edge(0, "A", 1, change=(first,)),
        Edge(0, "B", -1, reward=1),
        Edge(1, "A", 1, change=(later,)),
        Edge(1, "B", 2),
        Edge(2, "C / (NZ)", 2, change=(-1,)),
        Edge(2, "C / (Z)", -1, reward=1),
    ]
    return build(Symbol, edges + [Edge(u, "", u) for u in range(3)], c_0=(0,))


@exercise(
    "03.4",
    "Two Cs for every A",
    variable="doubles",
    hints=[
        "A counter can change by more than 1.",
        "A guard tests the counter before the change, so the C that finds it at zero "
        "is one later than the C that empties it. That is the n + 1 of Letter World.",
        "Keep the counter one below the number of Cs that are needed. A state can "
        "tell the first A from the rest.",
    ],
)
def two_cs_for_every_a(answer: Any) -> str:
    expect_machine(
        answer,
        _doubles(1, 2),
        "- A B C",
        {
            "You pay on C number 2n + 1. A guard tests the counter before the edge "
            "changes it.": _doubles(2, 2),
            "You pay on C number n. Each A is worth two Cs.": _doubles(0, 1),
            "You pay on C number n + 1, as Letter World does.": _doubles(1, 1),
        },
    )
    return "No machine without a counter can do this for every n."
