"""From the rows that episodes have used to a machine with readable guards."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from itertools import combinations, groupby, product
from typing import NamedTuple

from crm_tutorial.inference.encoding import Effect, Row
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import MAX_EDGES_PER_STATE, Edge
from crm_tutorial.machine.formulas import all_of
from crm_tutorial.machine.traces import Names

Tests = tuple[tuple[int, bool], ...]  # some counters, and whether each is not zero


class NoMachineFound(ValueError):
    """No machine fits within the limits, or the time ran out before one was found."""


class InferredMachine(CountingRewardMachine):
    """What `infer_machine` returns. `untested` lists its edges that no episode took.

    Those are pure guesses: they stay put, and pay what staying put most often pays.
    `set_aside` lists the indices of the episodes that it gets wrong.
    """

    def __init__(
        self,
        events: type[Enum],
        used: dict[Row, Effect],
        states: int,
        counters: int,
        set_aside: Iterable[int] = (),
        check_time: Callable[[], None] = lambda: None,
    ) -> None:
        paid = Counter(e.reward for row, e in used.items() if e.target == row.u)
        usual = max(sorted(paid), key=paid.__getitem__, default=0.0)
        edges: list[Edge] = []
        for u in range(states):
            rows = {row: effect for row, effect in used.items() if row.u == u}
            stay = Effect(u, usual, (0,) * counters)
            leaving = list(_edges(u, rows, events, stay, check_time))
            if len(leaving) > MAX_EDGES_PER_STATE:
                raise NoMachineFound(
                    f"The smallest machine has over {MAX_EDGES_PER_STATE} edges out of "
                    "one state. Do the rewards depend on more than events?"
                )
            edges += leaving
        super().__init__(events, edges, c_0=(0,) * counters)
        self.rows = used  # all that it takes to make this machine again
        taken = set()
        for u, names, c in used:
            check_time()
            taken.add(self.edge_taken(u, c, names))
        self.untested = [edge for edge in self.edges if edge not in taken]
        self.set_aside = sorted(set_aside)


class _Rule(NamedTuple):
    """If at least these events happen, and the tests hold, then this is the effect."""

    events: Names
    tests: Tests
    effect: Effect
    tested: bool = True

    def matches(self, row: Row) -> bool:
        if not self.events <= row.events:
            return False
        return all(row.nonzero[k] == nonzero for k, nonzero in self.tests)


def _edges(
    u: int,
    rows: dict[Row, Effect],
    events: type[Enum],
    stay: Effect,
    check_time: Callable[[], None],
) -> Iterator[Edge]:
    """Yield a state's edges: a default, and above it only the exceptions."""
    by_events: dict[Names, dict[Row, Effect]] = {}
    for row, effect in rows.items():
        by_events.setdefault(row.events, {})[row] = effect
    rules = list(_rules(frozenset(), by_events.pop(frozenset(), {}), stay))
    rules[-1] = rules[-1]._replace(tests=())
    # Events that never happened here get an edge of their own, to show the gap.
    unseen = [e.name for e in events if not any(e.name in s for s in by_events)]
    if rows:
        rules[:0] = [_Rule(frozenset([e]), (), stay, tested=False) for e in unseen]
    # Small sets of events come first, so that a new rule spoils no earlier row.
    for _, sets in groupby(sorted(by_events, key=len), key=len):
        exceptions = []
        for names in sets:
            check_time()
            for rule in _rules(names, by_events[names], stay):
                matched = filter(rule.matches, by_events[names])
                if _effects(rules, matched) != {rule.effect}:
                    exceptions.append(rule)
        rules[:0] = sorted(exceptions, key=lambda r: (not r.tested, r.effect, r.tests))
    *rules, default = rules
    for (tests, effect, _), alike in groupby(rules, key=lambda rule: rule[1:]):
        either = ("or", *(all_of(*sorted(rule.events)) for rule in alike))
        guard = all_of(either, *(k if nonzero else ("not", k) for k, nonzero in tests))
        yield Edge(u, guard, effect.target, effect.change, effect.reward)
    yield Edge(
        u, "", default.effect.target, default.effect.change, default.effect.reward
    )


def _rules(names: Names, rows: dict[Row, Effect], stay: Effect) -> Iterator[_Rule]:
    """Yield the rules for one set of events, testing as few counters as will do."""
    counters = range(len(stay.change))
    lowered = {k for effect in rows.values() for k in counters if effect.change[k] < 0}
    for size in range(len(counters) + 1):
        for tested in filter(lowered.issubset, combinations(counters, size)):
            cases = {(tuple(r.nonzero[k] for k in tested), e) for r, e in rows.items()}
            if len(effects := dict(cases)) == len(cases):
                for case in product((True, False), repeat=size):
                    tests = tuple(zip(tested, case, strict=True))
                    yield _Rule(names, tests, effects.get(case, stay), case in effects)
                return


def _effects(rules: list[_Rule], rows: Iterable[Row]) -> set[Effect]:
    return {next(rule.effect for rule in rules if rule.matches(row)) for row in rows}
