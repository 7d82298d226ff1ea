"""A machine's edges: as they are written, their checks, and as they are run."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

from crm_tutorial.common.arguments import warn_caller
from crm_tutorial.machine.errors import (
    ImpossibleStep,
    MachineError,
    MachineWarning,
    located,
    no_edge,
    place,
)
from crm_tutorial.machine.formulas import Formula, TooHard, can_hold, first_matches
from crm_tutorial.machine.guards import in_events, parse_guard, write_guard

END = -1
MAX_EDGES_PER_STATE = 200
EFFORT = 200_000  # on the search for each state's warnings
_OPERATORS = [("and",), ("or",), ("not",)]

Counters = tuple[int, ...]
Configuration = tuple[int, Counters]  # all that a machine remembers: (u, c)
RewardFunction = Callable[[Any, Any, Any], float]
Table = Mapping[int, Mapping[str, Any]]  # {state: {guard: value}}


@dataclass(frozen=True)
class Edge:
    """One arrow of a machine: in `source`, when `guard` holds, go to `target`.

        Edge(1, "C / (NZ)", 1, change=(-1,), reward=-0.1)

    A target of -1 ends the episode. `change` is added to the counters; leave it out
    to keep them. `reward` is a number or a function of `(obs, action, next_obs)`.
    In a composed task, an ending is a success if it pays more than 0, unless `success`
    says otherwise.
    """

    source: int
    guard: str | Formula  # code that builds machines gives a formula in place of text
    target: int
    change: Counters | None = None
    reward: float | RewardFunction = 0.0
    success: bool | None = None


@dataclass(frozen=True)
class ConstantReward:
    """A reward function that returns one number. Unlike a lambda, it can be pickled."""

    value: float

    def __call__(
        self, obs: Any = None, action: Any = None, next_obs: Any = None
    ) -> float:
        return self.value


def as_written(reward_fn: RewardFunction) -> float | RewardFunction:
    """Return a reward as its edge gave it: the number if it is one, or the function."""
    return reward_fn.value if isinstance(reward_fn, ConstantReward) else reward_fn


class CheckedEdge(NamedTuple):
    """An edge that passed its checks, in the form that the machine runs."""

    source: int
    guard: str
    target: int
    change: Counters
    reward_fn: RewardFunction
    formula: Formula
    success: bool | None = None

    @property
    def constant_reward(self) -> float | None:
        """The reward if it is a number, or None if it depends on the observations."""
        reward = self.reward
        return None if callable(reward) else reward

    @property
    def reward(self) -> float | RewardFunction:
        """The reward as an `Edge` takes it: a number, or else a function."""
        return as_written(self.reward_fn)

    def can_apply(self, c: Counters) -> bool:
        """Say whether this edge leaves all of these counters at zero or above."""
        return all(n + dn >= 0 for n, dn in zip(c, self.change, strict=True))

    def apply(self, c: Counters) -> Counters:
        """Return the counters once this edge has changed them."""
        if not self.can_apply(c):
            raise self.below_zero(c)
        return tuple(int(n) + dn for n, dn in zip(c, self.change, strict=True))

    def below_zero(self, c: Counters, index: int | None = None) -> ImpossibleStep:
        """Return the error for counters too low for edge `index` of its state."""
        return ImpossibleStep(
            f"{place(self.source, self.guard)}: adding {self.change} to the counters "
            f"{tuple(map(int, c))} would take one below zero. Test that counter with "
            "NZ in this guard, and add an edge for Z.",
            at=None if index is None else (self.source, index),
        )


def checked_reward(reward: Any, u: int) -> float:
    """Return what a reward function of state `u` gave, if it is a finite number."""
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise MachineError(
        f"A reward function of state {u} returned {reward!r}. Return a finite number."
    )


def check_configuration(u: int, c: Any, running: list[int], c_0: Counters) -> None:
    """Refuse a state that is not running, or counters that do not fit."""
    if u not in running:
        raise MachineError(
            f"State {u} is not a running state; those are {running}. Once a machine "
            "has reached -1, start again from u_0."
        )
    checked_counters(c, c_0)


def checked_counters(c: Any, c_0: Counters) -> Counters:
    """Return counter values as a tuple, if there is a whole number for each counter."""
    if not whole_numbers(c) or len(c) != len(c_0) or min(c, default=0) < 0:
        raise MachineError(
            f"The counter values {c!r} do not fit this machine. Give a tuple of "
            f"{len(c_0)} whole number(s) from 0 up, such as {c_0}."
        )
    return tuple(map(int, c))


def checked_start(c_0: Any) -> Counters:
    """Return the starting counters as a tuple."""
    if not whole_numbers(c_0) or min(c_0, default=0) < 0:
        raise MachineError(
            f"c_0 is {c_0!r}. Give a tuple of whole numbers from 0 up, one per "
            "counter. A single counter needs a comma: (0,)."
        )
    return tuple(map(int, c_0))


def whole_numbers(values: Any) -> bool:
    """Say whether these are some whole numbers, in a tuple or the like."""
    is_sequence = isinstance(values, Collection) and not isinstance(values, str)
    return is_sequence and all(isinstance(value, Integral) for value in values)


def edges_from_tables(targets: Table, changes: Table, rewards: Table) -> list[Edge]:
    """Join a subclass's three tables into edges, in the order of the state table."""
    keys = {}
    for name, table in ("state", targets), ("counter", changes), ("reward", rewards):
        rows = table.values() if isinstance(table, Mapping) else [None]
        if not all(isinstance(row, Mapping) for row in rows):
            raise MachineError(
                f"The {name} table has the wrong shape. Return a dictionary of the "
                "form {state: {guard: value}}."
            )
        keys[name] = [(u, guard) for u in table for guard in table[u]]
    for name, listed in keys.items():
        if absent := set().union(*keys.values()).difference(listed):
            raise MachineError(
                f"{place(*min(absent, key=str))}: the {name} table has no such entry. "
                "All the tables need the same states and guards, spelled the same way."
            )
    return [
        Edge(u, guard, targets[u][guard], changes[u][guard], rewards[u][guard])
        for u, guard in keys["state"]
    ]


def edges_by_state(
    edges: Iterable[Edge | CheckedEdge], events: type[Enum], u_0: int, c_0: Counters
) -> dict[int, list[CheckedEdge]]:
    """Check a machine's edges, and return those of each state, in order."""
    counters = len(checked_start(c_0))
    checked = [check_edge(edge, events, counters) for edge in edges]
    by_state: dict[int, list[CheckedEdge]] = {}
    for edge in checked:
        by_state.setdefault(edge.source, []).append(edge)
    if u_0 not in by_state:
        raise MachineError(
            f"The start state u_0 = {u_0!r} has no edges. Give it some, or set u_0 to "
            f"one of the states that have: {sorted(by_state)}."
        )
    for edge in checked:
        if edge.target != END and edge.target not in by_state:
            raise MachineError(
                f"{place(edge.source, edge.guard)}: it leads to state {edge.target}, "
                "which has no edges. Give that state some, or use -1 to end the task.",
                at=(edge.source, by_state[edge.source].index(edge)),
            )
    for u, leaving in by_state.items():
        if len(leaving) > MAX_EDGES_PER_STATE:
            raise MachineError(
                f"State {u} has over {MAX_EDGES_PER_STATE} edges. Join some with 'or'."
            )
        # These are only warnings, so guards too tangled to analyse go without.
        with suppress(TooHard):
            _warn_of_gaps_and_hidden_edges(u, leaving, counters)
    return by_state


def check_edge(
    edge: Edge | CheckedEdge, events: type[Enum], counters: int
) -> CheckedEdge:
    """Return an edge, or another machine's edge, in the form that a machine runs."""
    if not isinstance(edge, Edge | CheckedEdge):
        raise MachineError(f"{edge!r} is not an edge. Use Edge(source, guard, target).")
    source, target = edge.source, edge.target
    change = (0,) * counters if edge.change is None else edge.change
    with located(place(source, edge.guard)):
        if not whole_numbers((source, target)) or source < 0 or target < END:
            raise MachineError(
                f"it goes from {source!r} to {target!r}. Number the states from 0 up. "
                "The target -1 ends the task, and no edge leaves it."
            )
        if isinstance(edge, CheckedEdge):
            guard, formula = edge.guard, in_events(edge.formula, events)
        elif isinstance(edge.guard, tuple) and edge.guard[:1] in _OPERATORS:
            formula = in_events(edge.guard, events)
            guard = write_guard(formula, counters)
        else:
            guard = cast(str, edge.guard)
            formula = parse_guard(guard, events, counters)
        if not whole_numbers(change) or len(change) != counters:
            raise MachineError(
                f"the counter change is {change!r}, but c_0 has {counters} counter(s). "
                "Give a tuple with one whole number for each, such as "
                f"{(1,) * counters}."
            )
        if edge.success is not None and target != END:
            raise MachineError("only an edge that ends the task can set success.")
        reward_fn = check_reward(edge.reward)
    change = tuple(map(int, change))
    return CheckedEdge(
        int(source), guard, int(target), change, reward_fn, formula, edge.success
    )


def check_reward(reward: Any) -> RewardFunction:
    """Return a reward as a function, whether it came as one or as a number."""
    if callable(reward):
        return reward
    with suppress(OverflowError):
        if isinstance(reward, Real) and math.isfinite(reward):
            return ConstantReward(float(reward))
    raise MachineError(
        f"the reward is {reward!r}. Give a finite number, or a function of "
        "(obs, action, next_obs)."
    )


def _warn_of_gaps_and_hidden_edges(
    u: int, edges: list[CheckedEdge], counters: int
) -> None:
    taken = first_matches([edge.formula for edge in edges], budget=EFFORT)
    if (gap := taken.get((len(edges),))) is not None:
        warn_caller(MachineWarning(str(no_edge(u, gap, counters)), (u, len(edges) - 1)))
    for index, edge in enumerate(edges):
        if (index,) not in taken:
            why = (
                "earlier edges always match first and hide it. Move it up"
                if can_hold(edge.formula)
                else "its guard can never hold. Mend the guard"
            )
            message = f"{place(u, edge.guard)}: never taken, as {why}, or remove it."
            warn_caller(MachineWarning(message, (u, index)))
