"""Building a task from parts: in order, side by side, or repeated.

A part succeeds when it ends on an edge that pays more than 0, or that has
`success=True`. Any other ending is a failure. Each step pays the sum of what the
running parts pay, and each part has counters of its own.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.events import make_events
from crm_tutorial.machine import formulas
from crm_tutorial.machine.core import CountingRewardMachine as Machine
from crm_tutorial.machine.edges import (
    END,
    MAX_EDGES_PER_STATE,
    CheckedEdge,
    Counters,
    Edge,
    RewardFunction,
)
from crm_tutorial.machine.errors import MachineError, place
from crm_tutorial.machine.formulas import Formula

MAX_EDGES = 10_000
MAX_SAMPLES = 2_000
MAX_ROUNDS_SAMPLED = 20

# A state of the whole task: the index and the state of each part that is running.
Running = tuple[tuple[int, int], ...]
# From the parts that go on, and whether each that has just ended succeeded, to the
# next state. True and False end the task in success and in failure.
Rule = Callable[[Running, dict[int, bool]], Running | bool]


def in_order(*parts: Machine) -> Machine:
    """Start each part on the step after the one before it succeeds.

    The task fails when a part fails, and succeeds when the last part does.
    """

    def rule(running: Running, ended: dict[int, bool]) -> Running | bool:
        if running:
            return running
        [(index, succeeded)] = ended.items()
        if succeeded and index + 1 < len(parts):
            return ((index + 1, parts[index + 1].u_0),)
        return succeeded

    return _combine(parts, _starts(parts)[:1], rule, separator="")


def all_of(*parts: Machine) -> Machine:
    """Run the parts side by side, until one fails or all have succeeded."""

    def rule(running: Running, ended: dict[int, bool]) -> Running | bool:
        return False if False in ended.values() else running or True

    return _combine(parts, _starts(parts), rule, separator=" & ")


def any_of(*parts: Machine) -> Machine:
    """Run the parts side by side, until one succeeds or all have failed."""

    def rule(running: Running, ended: dict[int, bool]) -> Running | bool:
        return True if True in ended.values() else running or False

    return _combine(parts, _starts(parts), rule, separator=" | ")


def repeat(part: Machine, n: int) -> Machine:
    """Do a part `n` times in order. A new last counter holds the rounds yet to start.

    The part's own counters must have known values when it succeeds, so that an edge
    can put them back.
    """
    n, once = check_whole("n", n, 1, 10**9), all_of(part)
    if n == 1:
        return once
    rounds, known = len(once.c_0), _known_counts(once)
    edges: list[Edge | CheckedEdge] = []
    for edge in once.edges:
        if edge.target == END and _succeeds(edge):
            if None in known[edge]:
                raise MachineError(
                    f"Counter c[{known[edge].index(None)}] of this part would need "
                    "resetting, but its value at a success is not known. Test it with "
                    "Z on the edge that succeeds, or use in_order(*[part] * n), which "
                    "gives each round counters of its own."
                )
            reset = [a - b for a, b in zip(once.c_0, known[edge], strict=True)]
            again = formulas.all_of(edge.formula, rounds)
            edges.append(Edge(edge.source, again, 0, (*reset, -1), edge.reward))
        edges.append(edge._replace(change=(*edge.change, 0)))
    left = [(count,) for count in range(min(n, MAX_ROUNDS_SAMPLED))]
    return Machine.from_edges(
        once.env_prop_enum,
        edges,
        c_0=(*once.c_0, n - 1),
        samples=_samples([once], left),
        state_names=once.state_names,
    )


@dataclass(frozen=True)
class _Sum:
    """Some reward functions added up. Unlike a lambda, it can be pickled."""

    terms: tuple[RewardFunction, ...]

    def __call__(self, obs: Any, action: Any, next_obs: Any) -> float:
        return sum(term(obs, action, next_obs) for term in self.terms)


def _starts(parts: Sequence[Machine]) -> Running:
    if not parts or not all(isinstance(part, Machine) for part in parts):
        raise MachineError(
            f"The parts are {parts!r:.80}. Give one or more machines, as in "
            "in_order(a, b). For a list of them, write in_order(*parts)."
        )
    return tuple((index, part.u_0) for index, part in enumerate(parts))


def _combine(
    parts: Sequence[Machine], start: Running, rule: Rule, separator: str
) -> Machine:
    """Build the states that can be reached from `start`, breadth first."""
    offsets = [0, *itertools.accumulate(len(part.c_0) for part in parts)]
    states, numbers, edges = [start], {start: 0}, []
    for source, state in enumerate(states):  # the list grows as we go
        leaving: list[Edge] = []
        for guard, taken in _joint_edges(parts, offsets, state):
            running = tuple((i, e.target) for i, e in taken.items() if e.target != END)
            ended = {i: _succeeds(e) for i, e in taken.items() if e.target == END}
            after, reward = rule(running, ended), _total(list(taken.values()))
            change = [0] * offsets[-1]
            for i, part_edge in taken.items():
                change[offsets[i] : offsets[i + 1]] = part_edge.change
            edge = Edge(source, guard, END, tuple(change), reward)
            if not isinstance(after, bool):
                if after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                edge = replace(edge, target=numbers[after])
            elif callable(reward) or after != (reward > 0):
                edge = replace(edge, success=after)
            while leaving and _is_special_case(leaving[-1], edge):
                leaving.pop()
            leaving.append(edge)
        edges += leaving
        if len(edges) > MAX_EDGES:
            raise _too_large(f"over {MAX_EDGES:,} edges")
    return Machine.from_edges(
        _events(parts),
        edges,
        c_0=tuple(count for part in parts for count in part.c_0),
        samples=_samples(parts, [()]),
        state_names={numbers[s]: _name(parts, s, separator) for s in states},
    )


def _joint_edges(
    parts: Sequence[Machine], offsets: list[int], state: Running
) -> list[tuple[Formula, dict[int, CheckedEdge]]]:
    """List the ways in which the running parts can each take an edge on one step.

    They are sorted by the first part's edge, then by the second's, and so on. So the
    first joint guard that holds is that of each part's own first match.
    """
    joint: list[tuple[Formula, dict[int, CheckedEdge]]] = [(formulas.TRUE, {})]
    for index, u in state:
        edges = parts[index].leaving[u]
        guards = [_shifted(edge.formula, offsets[index]) for edge in edges]
        try:
            pairs = formulas.first_matches([guard for guard, _ in joint], guards)
        except formulas.TooHard:
            raise _too_large("guards that are too tangled to join") from None
        joint = [
            (_both(joint[i][0], guards[j]), joint[i][1] | {index: edges[j]})
            for i, j in pairs
            if i < len(joint) and j < len(edges)
        ]
        if len(joint) > MAX_EDGES_PER_STATE:
            raise _too_large(f"over {MAX_EDGES_PER_STATE} edges out of one state")
    return joint


def _shifted(guard: Formula, offset: int) -> Formula:
    """Renumber the counters that a guard tests."""
    return formulas.substitute(guard, lambda a: a + offset if isinstance(a, int) else a)


def _both(a: Formula, b: Formula) -> Formula:
    """Join two guards, and shorten them: `A and (A or B)` is just `A`."""
    conditions = formulas.conjuncts(("and", a, b))
    true = {c: True for c in conditions if not isinstance(c, tuple)}
    rest = [formulas.assume(c, true) for c in conditions]
    return formulas.all_of(*true, *rest)


def _is_special_case(edge: Edge, next_edge: Edge) -> bool:
    """Say whether the next edge would do the same, on every step that takes `edge`."""
    asked, asked_next = (set(formulas.conjuncts(e.guard)) for e in (edge, next_edge))
    return asked >= asked_next and replace(edge, guard=next_edge.guard) == next_edge


def _succeeds(ending: CheckedEdge) -> bool:
    if ending.success is not None:
        return bool(ending.success)
    if ending.constant_reward is None:
        raise MachineError(
            f"{place(ending.source, ending.guard)}: it ends a part, and its reward is "
            "a function. Say what kind of ending it is, with success=True or False."
        )
    return ending.constant_reward > 0


def _total(edges: list[CheckedEdge]) -> float | RewardFunction:
    paying = [edge for edge in edges if edge.constant_reward != 0]
    if len(paying) == 1:
        return paying[0].reward
    if any(edge.constant_reward is None for edge in paying):
        return _Sum(tuple(edge.reward_fn for edge in paying))
    return math.fsum(edge.constant_reward or 0 for edge in paying)


def _known_counts(machine: Machine) -> dict[CheckedEdge, list[Any]]:
    """Return the counters just before each edge, with None for any that can vary."""
    in_state: dict[int, list[Any]] = {machine.u_0: list(machine.c_0)}
    before, pending = {}, [machine.u_0]
    while pending:
        u = pending.pop()
        for index, edge in enumerate(machine.leaving[u]):
            earlier = [e.formula for e in machine.leaving[u][:index]]
            taken = ("and", edge.formula, formulas.none_of(earlier))
            before[edge] = [
                count if formulas.can_hold(("and", taken, k)) else 0
                for k, count in enumerate(in_state[u])
            ]
            after = [
                None if count is None else count + change
                for count, change in zip(before[edge], edge.change, strict=True)
            ]
            old = in_state.get(edge.target)
            if old is not None:
                after = [a if a == b else None for a, b in zip(after, old, strict=True)]
            if edge.target != END and after != old:
                in_state[edge.target] = after
                pending.append(edge.target)
    return before


def _events(parts: Sequence[Machine]) -> type[Enum]:
    """Return a part's own Enum if it has all the events, or else a new one."""
    enums = [part.env_prop_enum for part in parts]
    names = {event.name for enum in enums for event in enum}
    whole = (enum for enum in enums if names == {event.name for event in enum})
    return next(whole, make_events(names))


def _samples(parts: Sequence[Machine], last: list[Any]) -> list[Counters] | None:
    """Return every combination of the parts' samples, unless there are too many."""
    try:
        lists = [*(part.sample_counter_configurations() for part in parts), last]
    except MachineError:  # a part has too many counters to sample
        return None
    if math.prod(map(len, lists)) > MAX_SAMPLES:
        return None
    return [tuple(itertools.chain(*each)) for each in itertools.product(*lists)]


def _name(parts: Sequence[Machine], state: Running, separator: str) -> str:
    """Name a state by those of its running parts. Parts in order are numbered."""
    names = [parts[i].state_names.get(u) or _awaited(parts[i], u) for i, u in state]
    if not separator:
        return f"{state[0][0] + 1}. {names[0]}"
    if len(names) > 1:
        names = [f"({name})" if " " in name else name for name in names]
    return separator.join(names)


def _awaited(part: Machine, u: int) -> str:
    """Name a state by the guard that leads on from it, if there is just one."""
    onward = [
        edge.guard.partition("/")[0].strip()
        for edge in part.leaving[u]
        if edge.target != u and (edge.target != END or _succeeds(edge))
    ]
    return onward[0] if len(set(onward)) == 1 and onward[0] else f"state {u}"


def _too_large(what: str) -> MachineError:
    return MachineError(
        f"The composed machine would have {what}. Parts that run side by side multiply "
        "their states and their edges, so use fewer of them, or put some in_order."
    )
