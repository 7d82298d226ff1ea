"""Counting reward machines: from events to rewards."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from typing import Any

from crm_tutorial.events import Event, as_enum, event_set, members_of
from crm_tutorial.machine.edges import (
    END,
    CheckedEdge,
    Configuration,
    Counters,
    Edge,
    RewardFunction,
    Table,
    check_configuration,
    checked_counters,
    checked_start,
    edges_by_state,
    edges_from_tables,
)
from crm_tutorial.machine.errors import MachineError, no_edge
from crm_tutorial.machine.formulas import Atom, holds

MAX_MEMO = 100_000
MAX_COUNTERS_SAMPLED = 4
TABLES = [f"_get_{name}_transition_function" for name in ("state", "counter", "reward")]
# Solvers, files and diagrams read a machine's edges, so nothing may bypass those.
FIXED_METHODS = ["transition", "try_transition", "edge_taken", "try_edge"]
FIXED_ATTRIBUTES = ["env_prop_enum", "u_0", "c_0", "U", "F", "edges", "leaving"]
REBUILD = (
    "Build a machine with the edges and the start that you want, as in "
    "CountingRewardMachine.from_edges(events, edges, u_0=..., c_0=...)."
)

Transition = tuple[int, Counters, RewardFunction]


class CountingRewardMachine:
    """A finite automaton with counters that reads events and pays rewards.

    env_prop_enum: the events, as an Enum or as a list of names.
    edges: in each state, the first of them whose guard holds is taken.
    u_0, c_0: the starting state and counters. A counter is a whole number from 0 up.
    samples: the counter values that counterfactual learning imagines.
    state_names: labels for the diagram.

    `U` lists the running states, and `F` the final one, -1.

    A subclass may leave out `edges`. It then has its own `u_0` and `c_0`, and three
    `_get_..._transition_function` tables, as lesson 03 shows.
    """

    u_0: int
    c_0: Counters
    state_names: Mapping[int, str] = {}

    def __init__(
        self,
        env_prop_enum: type[Enum] | Iterable[str],
        edges: Iterable[Edge | CheckedEdge] | None = None,
        *,
        u_0: int = 0,
        c_0: Counters = (),
        samples: Iterable[Counters] | None = None,
        state_names: Mapping[int, str] | None = None,
    ) -> None:
        self._refuse_overrides(FIXED_METHODS)
        if edges is None:
            edges = self._edges_from_tables()
        else:
            self._refuse_overrides(TABLES)
            self._set_start(u_0, checked_start(c_0))
        self.state_names = dict(state_names or self.state_names)
        self.env_prop_enum = events = as_enum(env_prop_enum)
        self.leaving = edges_by_state(edges, events, self.u_0, self.c_0)
        self.U, self.F = sorted(self.leaving), [END]
        self.edges = tuple(edge for u in self.U for edge in self.leaving[u])
        self._samples = None
        if samples is not None:
            self._samples = [checked_counters(c, self.c_0) for c in samples]
        self.memo: dict[tuple[int, Counters, frozenset[Event]], Transition | None] = {}

    @staticmethod
    def from_edges(
        env_prop_enum: type[Enum] | Iterable[str],
        edges: Iterable[Edge | CheckedEdge],
        *,
        u_0: int = 0,
        c_0: Counters = (),
        samples: Iterable[Counters] | None = None,
        state_names: Mapping[int, str] | None = None,
    ) -> "CountingRewardMachine":
        """Build a machine from a list of `Edge`s. With no counters, a RewardMachine."""
        kind = CountingRewardMachine if checked_start(c_0) else RewardMachine
        return kind(
            env_prop_enum,
            edges,
            u_0=u_0,
            c_0=c_0,
            samples=samples,
            state_names=state_names,
        )

    def transition(self, u: int, c: Counters, events: Collection[Event]) -> Transition:
        """Read one step's events, and return `(u_next, c_next, reward_fn)`."""
        if type(c) is not tuple:
            c = checked_counters(c, self.c_0)
        if type(events) is not frozenset:
            events = event_set(events)
        answer = self.memo.get((u, c, events))
        if answer is None:
            edge = self.edge_taken(u, c, events)
            if not edge.can_apply(c):
                raise edge.below_zero(c, self.leaving[u].index(edge))
            answer = edge.target, edge.apply(c), edge.reward_fn
            self._remember(u, c, events, answer)
        return answer

    def edge_taken(self, u: int, c: Counters, events: Collection[Event]) -> CheckedEdge:
        """Return the first edge out of `u` whose guard holds."""
        facts = self._facts(u, c, events)  # the events, and the counters above zero
        for edge in self.leaving[u]:
            if holds(edge.formula, facts):
                return edge
        raise no_edge(u, facts, len(c))

    def try_transition(
        self, u: int, c: Counters, events: Collection[Event]
    ) -> Transition | None:
        """Return what `transition` does, or None if the step is impossible."""
        if type(events) is not frozenset:
            events = event_set(events)
        answer = self.memo.get((u, c, events))
        if answer is None and (u, c, events) not in self.memo:
            if edge := self.try_edge(u, c, events):
                answer = edge.target, edge.apply(c), edge.reward_fn
            self._remember(u, c, events, answer)
        return answer

    def try_edge(
        self, u: int, c: Counters, events: Collection[Event]
    ) -> CheckedEdge | None:
        """Return the edge taken, or None if there is none or it would go below zero."""
        facts = self._facts(u, c, events)
        for edge in self.leaving[u]:
            if holds(edge.formula, facts):
                return edge if edge.can_apply(c) else None
        return None

    def _facts(self, u: int, c: Counters, events: Collection[Event]) -> set[Atom]:
        check_configuration(u, c, self.U, self.c_0)
        names = [event.name for event in members_of(self.env_prop_enum, events)]
        return {*names, *(index for index, count in enumerate(c) if count != 0)}

    def _remember(
        self, u: int, c: Counters, events: frozenset[Event], answer: Transition | None
    ) -> None:
        if len(self.memo) >= MAX_MEMO:
            self.memo.clear()
        # Members of two IntEnums can be equal and have different names.
        if not any(isinstance(event, int) for event in events):
            self.memo[u, c, events] = answer

    def sample_counter_configurations(self) -> list[Counters]:
        """Return the counter values to imagine: `samples`, or else 0 to 5 for each."""
        if self._samples is None:
            if len(self.c_0) > MAX_COUNTERS_SAMPLED:
                raise MachineError(
                    f"With {len(self.c_0)} counters there are too many combinations "
                    "of 0 to 5 to sample. Pass samples=[...], or define "
                    "sample_counter_configurations."
                )
            self._samples = list(itertools.product(range(6), repeat=len(self.c_0)))
        return self._samples

    def imagined_configurations(self) -> list[Configuration]:
        """Return every running state paired with every sampled counter value."""
        samples = [
            c if type(c) is tuple else checked_counters(c, self.c_0)
            for c in self.sample_counter_configurations()
        ]
        return list(itertools.product(self.U, samples))

    @property
    def encoded_configuration_size(self) -> int:
        """How many numbers describe a configuration: the state, then each counter."""
        return 1 + len(self.c_0)

    def _edges_from_tables(self) -> list[Edge]:
        for name in (*TABLES, "u_0", "c_0"):
            if not hasattr(self, name):
                raise MachineError(
                    f"{type(self).__name__} has no {name}. Define it in your subclass, "
                    "or build the machine with CountingRewardMachine.from_edges."
                )
        return edges_from_tables(*(getattr(self, name)() for name in TABLES))

    def _set_start(self, u_0: int, c_0: Counters) -> None:
        for name, given in ("u_0", u_0), ("c_0", c_0):
            if not hasattr(type(self), name):
                setattr(self, name, given)
            elif getattr(self, name) != given:
                raise MachineError(
                    f"{type(self).__name__} has {name} = {getattr(self, name)!r}, but "
                    f"its edges came with {name} = {given!r}. Pass the same {name} "
                    "beside the edges."
                )

    def _refuse_overrides(self, names: list[str]) -> None:
        for name in names:
            method = getattr(type(self), name, None)
            if method is not None and method is not getattr(RewardMachine, name, None):
                raise MachineError(
                    f"{type(self).__name__} defines {name}, but a machine's edges fix "
                    f"what it does. {REBUILD}"
                )

    def __setattr__(self, name: str, value: Any) -> None:
        built = hasattr(self, "memo")
        if name in FIXED_METHODS or (built and name in FIXED_ATTRIBUTES):
            raise MachineError(f"A machine's {name} cannot be changed. {REBUILD}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self.U)} running state(s), "
            f"{len(self.c_0)} counter(s), {len(self.edges)} edge(s)>"
        )

    def _repr_svg_(self) -> tuple[str, dict[str, Any]]:
        """Draw the machine when it is the last line of a notebook's cell."""
        from crm_tutorial.views.diagram import draw_machine

        return draw_machine(self)._repr_svg_()


class RewardMachine(CountingRewardMachine):
    """A machine with no counters. As a subclass, it needs `u_0` and two tables."""

    c_0: Counters = ()

    def _get_counter_transition_function(self) -> Table:
        states = getattr(self, TABLES[0])()
        return {u: dict.fromkeys(guards, ()) for u, guards in states.items()}
