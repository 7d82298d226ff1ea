"""From a formula to a reward machine whose guards are short enough to read."""

import math
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache

from crm_tutorial.common.arguments import warn_caller
from crm_tutorial.events import as_enum
from crm_tutorial.logic.automaton import (
    BROKEN,
    HOPELESS,
    Automaton,
    Move,
    Row,
    read_event_sets,
)
from crm_tutorial.logic.diagrams import (
    MAX_MENTIONS,
    NO,
    YES,
    Cover,
    Diagrams,
    Node,
    TooLarge,
)
from crm_tutorial.logic.syntax import check_spelling, event_names, parse
from crm_tutorial.machine.core import RewardMachine
from crm_tutorial.machine.edges import END, MAX_EDGES_PER_STATE, Edge, RewardFunction
from crm_tutorial.machine.errors import MachineWarning
from crm_tutorial.machine.formulas import Formula
from crm_tutorial.machine.guards import in_events
from crm_tutorial.machine.traces import Trace

PAID = Move(True, HOPELESS)


def from_ltlf(
    formula: str,
    events: type[Enum] | Iterable[str] | None = None,
    *,
    reward: float | RewardFunction = 1,
    event_sets: Trace | None = None,
) -> RewardMachine:
    """Return a smallest machine that pays as soon as the trace satisfies a formula.

    It then ends. It ends with 0 as soon as no further steps could satisfy the formula.

    events: an Enum or a list of names. By default, those in the other arguments.
    event_sets: the sets of events that a step can have, such as "- a b a+b". The
        machine is then smaller, and right only on those.
    """
    known = None if events is None else as_enum(events)
    listed = read_event_sets(event_sets)
    seen = set[str]().union(*listed or ())
    tree = parse(formula, known, seen)
    if known is None:
        check_spelling(event_names(tree), seen)
        known = as_enum(seen.union(event_names(tree)))
    listed = listed and [frozenset(str(in_events(n, known)) for n in s) for s in listed]

    diagrams = Diagrams()
    automaton = Automaton(tree, listed, stop=True, diagrams=diagrams)
    rows = {u: row for u, row in automaton.moves.items() if u != HOPELESS}
    if max(map(len, rows.values())) > MAX_EDGES_PER_STATE:
        raise TooLarge(f"a state needs over {MAX_EDGES_PER_STATE} edges")
    edges = [
        Edge(
            u,
            guard,
            END if move.target == HOPELESS else move.target,
            reward=reward if move == PAID else 0,
        )
        for u, row in rows.items()
        for move, guard in _guards(u, row, diagrams)
    ]
    _warn_of_surprises(rows[0])
    names = {u: automaton.names[u] for u in rows}
    return RewardMachine(known, edges, state_names=names)


def _guards(u: int, row: Row, diagrams: Diagrams) -> Iterator[tuple[Move, Formula]]:
    """Order a state's edges. A guard need only rule out the edges that come later."""

    @cache
    def fewest_events(node: Node) -> float:
        if node is YES or node is NO:
            return 0 if node is YES else math.inf
        return min(fewest_events(node.no), 1 + fewest_events(node.yes))

    def guard(move: Move, others: Iterable[Move]) -> Cover:
        rule_out = diagrams.connect("or", *(row[m] for m in others if m != move))
        return diagrams.short_formula(row[move], rule_out)

    def place(move: Move) -> tuple[float, ...]:
        """Endings, then the edges that need most events. Last, a step with none."""
        needs = fewest_events(row[move])
        if needs and move.target == HOPELESS:
            return (-math.inf, guard(move, row).size)
        return (-needs, move.target == u, move.target)

    order = sorted(row, key=place)
    for index, move in enumerate(order):
        _, size, formula = guard(move, order[index:])
        if size > MAX_MENTIONS:
            raise TooLarge(f"a guard would name events over {MAX_MENTIONS} times")
        yield move, formula if isinstance(formula, tuple) else ("and", formula)


def _warn_of_surprises(start: Row) -> None:
    if set(start) == {BROKEN}:
        warn_caller(
            "No trace satisfies this formula, so its machine ends at once with 0. Look "
            "for two parts that contradict each other, or for a gap in event_sets.",
            MachineWarning,
        )
    elif set(start) <= {PAID, BROKEN} or start.get(PAID, NO).holds(()):
        warn_caller(
            "This formula's machine pays at once: a trace of one step satisfies it. "
            "Add something to achieve, as in G(!hole) & F(goal). For a rule that must "
            "last, use a FormulaMonitor or a Shield.",
            MachineWarning,
        )
