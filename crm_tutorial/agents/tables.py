"""The tables that learners fill, and the views that decide what keys them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

from crm_tutorial.common.arguments import space_of
from crm_tutorial.common.observations import State, as_tuple, from_tuple
from crm_tutorial.steps import join, take_apart
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env

VIEWS = ("full", "ground", "zero_test")
View = Literal["full", "ground", "zero_test"] | Callable[[Any], Any]


def make_view(env: Env, view: View) -> Callable[[State], State]:
    """Return the function that cuts a state down to what an agent may see."""
    if callable(view):
        return partial(_own_view, view, space_of(env, "observation"))
    if view not in VIEWS:
        raise ValueError(f"view is {view!r}. Use one of {VIEWS}, or a function.")
    if view == "full":
        return tuple
    counters = len(require_product(env, f"The view {view!r}").crm.c_0)
    return partial(_ground if view == "ground" else _zero_tests, counters)


def _own_view(view: Callable[[Any], Any], space: Any, state: State) -> State:
    seen = view(from_tuple(state, space))
    if seen is None:
        raise TypeError("view returned None. Return the numbers that the agent sees.")
    return as_tuple(seen)


def _ground(counters: int, state: State) -> State:
    return take_apart(state, counters)[0]


def _zero_tests(counters: int, state: State) -> State:
    ground, u, c = take_apart(state, counters)
    return join(ground, u, [min(count, 1) for count in c])


class QTable(dict[State, Any]):
    """A list of Q-values for each key. Looking up a new key does not add it.

    A key is what the agent sees of a state: `see(state)`.
    """

    __slots__ = ("initial_row", "see")  # quicker to reach, at every step

    def __init__(
        self, initial_row: Sequence[float], see: Callable[[State], State] = tuple
    ) -> None:
        self.initial_row, self.see = tuple(initial_row), see

    def __missing__(self, key: State) -> Sequence[float]:
        return self.initial_row

    def best(self, state: State, allowed: Sequence[int] | None = None) -> float:
        """Return a state's highest Q-value, among the `allowed` actions or all."""
        values = self[self.see(state)]
        return max(map(values.__getitem__, allowed) if allowed else values)

    def best_actions(
        self, state: State, allowed: Sequence[int] | None = None
    ) -> list[int]:
        """Return the actions that have that value."""
        values = self[self.see(state)]
        best = self.best(state, allowed) if allowed else max(values)
        if values.count(best) == 1:
            return [values.index(best)]
        return [a for a in allowed or range(len(values)) if values[a] == best]

    def values_at(self, state: State) -> list[float]:
        """Return a state's Q-values, for writing."""
        key = self.see(state)
        return self.get(key) or self.row(key)

    def row(self, key: State) -> list[float]:
        """Return a key's Q-values for writing, adding the key if it is new."""
        return self.setdefault(key, list(self.initial_row))

    def restore(self, saved: Iterable[Any]) -> None:
        """Take back the pairs of `items()`, as JSON has kept them."""
        self.update((tuple(key), list(map(float, row))) for key, row in saved)
