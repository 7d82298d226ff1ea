"""Beliefs: a probability for each configuration that a machine may be in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any

from crm_tutorial.common.observations import State
from crm_tutorial.events import members_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, check_configuration
from crm_tutorial.machine.formulas import FALSE, TRUE, Formula, assume, atoms
from crm_tutorial.noise.labels import Chances, NoisyLabels, by_name

MAX_CASES = 20_000  # of the events, for one configuration
NEGLIGIBLE = 1e-12  # without it, a counter's belief would grow longer at every step

Belief = dict[State, float]  # by (u, *c)
Case = tuple[float, frozenset[str]]


def update_belief(
    machine: CountingRewardMachine, belief: Belief, probabilities: Chances
) -> Belief:
    """Return the belief after a step on which each event had some chance of happening.

    `belief` is `{(u, *c): probability}`, and `probabilities` is `{event: chance}`. An
    event that is left out did not happen. The events are taken to be independent of
    each other, and of all earlier steps. A configuration that has ended stays as it is.
    """
    _check_belief(machine, belief)
    chances = by_name("probabilities", probabilities)
    members_of(machine.env_prop_enum, list(probabilities))  # it refuses unknown names

    after: Belief = defaultdict(float)
    for (u, *c), p in belief.items():
        if u == END:
            after[u, *c] += p
        elif p > 0:
            for q, events in _cases(machine, u, c, chances):
                u_next, c_next, _ = machine.transition(u, tuple(c), events)
                after[u_next, *c_next] += p * q
    return dict(sorted(after.items()))


@dataclass(frozen=True)
class Tracker:
    """Follows a machine from a detector's reports. With no prior, it trusts them."""

    machine: CountingRewardMachine
    detector: NoisyLabels
    prior: Chances | None = None
    decimals: int | None = None

    def update(self, belief: Belief, reported: Any) -> Belief:
        """Return the belief after a report, given that the episode has not ended."""
        if self.prior is None:
            chances = dict.fromkeys(reported, 1.0)
        else:
            chances = self.detector.event_chances(reported, self.prior)
        after = update_belief(self.machine, belief, chances)
        running = {key: p for key, p in after.items() if key[0] != END}
        total = sum(running.values())
        if total == 0:  # the report says that it has ended, so the report is ignored
            return belief
        after = {key: p / total for key, p in running.items() if p / total > NEGLIGIBLE}
        return after if self.decimals is None else _rounded(after, 10**self.decimals)


def _rounded(belief: Belief, units: int) -> Belief:
    """Round by the largest remainder method, so that the sum stays 1."""
    shares = {key: int(p * units) for key, p in belief.items()}
    by_remainder = sorted(belief, key=lambda key: shares[key] - belief[key] * units)
    for key in by_remainder[: units - sum(shares.values())]:
        shares[key] += 1
    return {key: share / units for key, share in shares.items() if share}


def _cases(
    machine: CountingRewardMachine, u: int, c: list[int], chances: dict[str, float]
) -> list[Case]:
    """List each `(probability, events)`, leaving out events that change no edge."""
    tests: dict[Any, bool] = {index: count != 0 for index, count in enumerate(c)}
    guards = [assume(edge.formula, tests) for edge in machine.leaving[u]]
    found = list(islice(_split(guards, chances), MAX_CASES + 1))
    if len(found) > MAX_CASES:
        raise ValueError(
            f"The guards of state {u} tell over {MAX_CASES:,} combinations of events "
            "apart. Give fewer events a chance between 0 and 1, or simplify the guards."
        )
    return found


def _split(guards: list[Formula], chances: dict[str, float]) -> Iterator[Case]:
    """Settle one event after another, until it is clear which guard holds first."""
    guards = [guard for guard in guards if guard != FALSE]
    if not guards or guards[0] == TRUE:
        yield 1.0, frozenset()
        return
    event = str(next(atoms(guards[0])))
    chance = chances.get(event, 0.0)
    for happened, p in (True, chance), (False, 1 - chance):
        if p > 0:
            rest = [assume(guard, {event: happened}) for guard in guards]
            for q, events in _split(rest, chances):
                yield p * q, events | {event} if happened else events


def _check_belief(machine: CountingRewardMachine, belief: Belief) -> None:
    if not isinstance(machine, CountingRewardMachine):
        raise TypeError(
            f"machine is {machine!r:.80}. Give a machine, such as task.crm."
        )
    start = (machine.u_0, *machine.c_0)
    if not isinstance(belief, Mapping) or not all(
        isinstance(key, tuple) and len(key) == len(start) for key in belief
    ):
        raise TypeError(
            f"belief is {belief!r:.80}. Give a probability for each (u, *c). This "
            f"machine starts with {{{start}: 1}}."
        )
    for key, p in belief.items():
        if not (isinstance(p, Real) and float(p) >= 0):
            raise ValueError(f"belief[{key}] is {p!r}. Give a number from 0 to 1.")
        check_configuration(key[0], key[1:], [*machine.U, END], machine.c_0)
    if abs((total := sum(belief.values())) - 1) > 1e-6:
        raise ValueError(f"The belief adds up to {total:g}. Make it add up to 1.")
