"""Telling two machines apart, by the shortest trace on which they differ."""

import math
from collections.abc import Callable, Iterator
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from operator import add, sub
from typing import Any, NamedTuple

from crm_tutorial.events import unknown_event
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge, Counters
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.machine.formulas import Formula, TooHard, assume, first_matches
from crm_tutorial.machine.traces import Names, Trace, amount_paid, names_by_step

MAX_PAIRS = 100_000
MAX_DEPTH = 10_000
MAX_PROOF_STEPS = 50_000

States = tuple[int, int]
Vector = tuple[Any, ...]  # of whole numbers or fractions


class Undecided(MachineError):
    """Two machines agree for `depth` steps, and nothing is known past that."""

    depth = 0


class _Move(NamedTuple):
    """What some events do to two machines. `change` covers the counters of both."""

    events: Names
    agree: bool
    targets: States = (END, END)
    change: Counters = ()


Moves = Callable[[States, Counters], list[_Move]]


def find_difference(
    a: CountingRewardMachine,
    b: CountingRewardMachine,
    event_sets: Trace | None = None,
    max_depth: int | None = None,
) -> list[frozenset[Enum]] | None:
    """Return a shortest trace on which two machines differ in reward or in ending.

    None means that they agree on every trace, or with `max_depth`, on every trace of
    up to that many steps. With counters there may be neither a difference in reach
    nor a proof that there is none, and then it raises `Undecided`.

    Any set of events may come at each step, unless `event_sets` lists those that can
    really happen, such as "- A B C". Events are matched by name, and a step that only
    one machine can take is a difference.
    """
    if max_depth is not None and not 1 <= max_depth <= MAX_DEPTH:
        raise ValueError(f"max_depth is {max_depth}. Give 1 to {MAX_DEPTH:,} steps.")
    given = None if event_sets is None else names_by_step(event_sets)
    if given == []:
        raise ValueError(
            "event_sets is empty, so no step could be tried. List the steps that can "
            'happen, as in "- A B C", where - has no event. Leave it out to try all.'
        )
    events = {**b.env_prop_enum.__members__, **a.env_prop_enum.__members__}
    if unknown := sorted(frozenset().union(*given or []).difference(events)):
        raise MachineError(unknown_event(unknown[0], events.values(), "The machine"))

    # Past its largest decrement, a counter's value does not affect the next step.
    caps = tuple(
        max(1, *(-edge.change[k] for edge in machine.edges))
        for machine in (a, b)
        for k in range(len(machine.c_0))
    )
    moves = cache(partial(_moves, a, b, given))
    states, counters = (a.u_0, b.u_0), (*a.c_0, *b.c_0)
    if counters and max_depth is None and _proved_equal(moves, states, counters, caps):
        return None
    trace = _search(moves, states, counters, caps, max_depth)
    if trace is None:
        return None
    return [frozenset(events[name] for name in step) for step in trace]


def _search(
    moves: Moves, states: States, c: Counters, caps: Counters, max_depth: int | None
) -> list[Names] | None:
    """Search pairs of configurations breadth first, which meets short traces first."""
    came_from: dict[Any, Any] = {(states, c): None}
    level, depth = [(states, c)], 0
    while level and depth != max_depth:
        next_level = []
        for here in level:
            states, c = here
            for move in moves(states, tuple(map(min, c, caps))):
                if not move.agree:
                    trace = [move.events]
                    while came_from[here]:
                        here, events = came_from[here]
                        trace.append(events)
                    return trace[::-1]
                there = move.targets, tuple(map(add, c, move.change))
                if END not in move.targets and there not in came_from:
                    came_from[there] = here, move.events
                    next_level.append(there)
            if c and len(came_from) > MAX_PAIRS:
                error = Undecided(
                    f"The machines agree on every trace of up to {depth:,} steps, but "
                    "their counters keep growing, and they may differ later. To ask "
                    f"only about short traces, pass max_depth={min(depth, MAX_DEPTH)}."
                )
                error.depth = depth
                raise error
        level, depth = next_level, depth + 1
    return None


def _proved_equal(moves: Moves, states: States, c: Counters, caps: Counters) -> bool:
    """Look for linear equations between the counters that rule out any difference.

    This is Karr's analysis. For each pair of states and capped counters, it keeps an
    affine set that holds all the counter values that can occur there, and perhaps more.
    """
    found: dict[tuple[States, Counters], AffineSet] = {}
    pending, steps = [(states, AffineSet(c))], 0
    while pending:
        states, values = pending.pop()
        for capped, part in values.split(caps):
            steps += 1
            if steps > MAX_PROOF_STEPS:
                return False
            old = found.get((states, capped))
            new = found[states, capped] = part.join(old) if old else part
            if old and len(old.directions) == len(new.directions):
                continue
            for move in moves(states, capped):
                if not move.agree:
                    return False
                if END not in move.targets:
                    pending.append((move.targets, new.moved(move.change)))
    return True


def _moves(
    a: CountingRewardMachine,
    b: CountingRewardMachine,
    steps: list[Names] | None,
    states: States,
    counters: Counters,
) -> list[_Move]:
    """Return what each step does. With no `steps`, try one for each pair of edges."""
    u_a, c_a = states[0], counters[: len(a.c_0)]
    u_b, c_b = states[1], counters[len(a.c_0) :]
    if steps is None:
        try:
            examples = first_matches(guards_at(a, u_a, c_a), guards_at(b, u_b, c_b))
        except TooHard:
            raise MachineError(
                "These guards are too tangled to compare on all sets of events. List "
                "the sets that can happen in event_sets."
            ) from None
        steps = [frozenset(map(str, example)) for example in examples.values()]
    moves = []
    for names in steps:
        edge_a = a.try_edge(u_a, c_a, names & set(a.env_prop_enum.__members__))
        edge_b = b.try_edge(u_b, c_b, names & set(b.env_prop_enum.__members__))
        if edge_a and edge_b:
            targets, change = (
                (edge_a.target, edge_b.target),
                edge_a.change + edge_b.change,
            )
            moves.append(_Move(names, _agree(edge_a, edge_b), targets, change))
        elif edge_a or edge_b:
            moves.append(_Move(names, agree=False))
        if moves and not moves[-1].agree:
            break
    return moves


def _agree(a: CheckedEdge, b: CheckedEdge) -> bool:
    """Say whether two edges pay the same, and both end the task or neither does."""
    paid_alike = a.reward_fn == b.reward_fn or math.isclose(
        amount_paid(a), amount_paid(b), rel_tol=1e-12, abs_tol=1e-12
    )
    return paid_alike and (a.target == END) == (b.target == END)


def guards_at(machine: CountingRewardMachine, u: int, c: Counters) -> list[Formula]:
    """Return what each edge out of `u` asks of the events, given the counters."""
    tests: dict[Any, bool] = dict(enumerate(map(bool, c)))
    return [assume(edge.formula, tests) for edge in machine.leaving[u]]


class AffineSet(NamedTuple):
    """A point, plus any multiples of some independent directions."""

    point: Vector
    directions: tuple[Vector, ...] = ()

    def moved(self, change: Vector) -> "AffineSet":
        """Return the set with `change` added to each of its points."""
        return AffineSet(tuple(map(add, self.point, change)), self.directions)

    def join(self, other: "AffineSet") -> "AffineSet":
        """Return the smallest set that holds both, by Gaussian elimination."""
        gap = tuple(map(sub, other.point, self.point))
        rest, independent = [*self.directions, *other.directions, gap], []
        for k in range(len(gap)):
            if pivot := next((d for d in rest if d[k]), None):
                independent.append(pivot)
                rest = [_slide(d, pivot, k, 0) for d in rest]
        return AffineSet(self.point, tuple(independent))

    def split(self, caps: Vector, k: int = 0) -> Iterator[tuple[Vector, "AffineSet"]]:
        """Yield each value that `min(counters, caps)` can have, and its points."""
        if k == len(caps):
            yield (), self
            return
        for value, part in self._cases(k, caps[k]):
            for later, smaller in part.split(caps, k + 1):
                fixed = not any(d[k] for d in smaller.directions)
                if not fixed or min(smaller.point[k], caps[k]) == value:
                    yield (value, *later), smaller

    def _cases(self, k: int, cap: int) -> Iterator[tuple[int, "AffineSet"]]:
        pivot = next((d for d in self.directions if d[k]), None)
        if pivot is None:
            if self.point[k] >= 0 and self.point[k] % 1 == 0:
                yield min(int(self.point[k]), cap), self
            return
        others = [_slide(d, pivot, k, 0) for d in self.directions if d is not pivot]
        for value in range(cap):
            yield value, AffineSet(_slide(self.point, pivot, k, value), tuple(others))
        yield cap, self


def _slide(vector: Vector, direction: Vector, k: int, value: int) -> Vector:
    """Move a vector along a direction until its entry `k` has this value."""
    distance = Fraction(value - vector[k], direction[k])
    return tuple(x + distance * d for x, d in zip(vector, direction, strict=True))
