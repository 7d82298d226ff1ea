"""A task as one table of arrays, and a policy as a table over its states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crm_tutorial.common.observations import State
from crm_tutorial.worlds.episodes import (
    IllegalAction,
    Remembering,
    action_probabilities,
    as_function,
    choose_with_memory,
)

MAX_STATES = 250_000
IMPOSSIBLE = -1
UNREACHED = -1  # in place of an action, in a state that the policy never reaches
# Rounding error in an undiscounted sum grows with the expected number of steps. Up to
# LONGEST it is under a millionth. ALMOST_ONE is the discount that looks so far ahead.
LONGEST, ALMOST_ONE = 1e9, 1 - 1e-9

Node = tuple[int, Any]  # a state's number, and what a policy remembers on arriving


class TooLarge(ValueError):
    """A model would have more states than it may."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Every reachable state of an environment, and what each action does there.

    States are numbered. The outcomes of `action` in `state` are the entries
    `first[row]:first[row + 1]` of `probability`, `next_state` and `reward`, where
    `row = state * actions + action`. States with the same ground observation list
    the same ground outcomes in the same order. A state that is `ended` has none, and
    an action that is not `legal` has none that is possible.
    """

    states: list[State]  # each observation, as a tuple
    observation: Callable[[int], Any]  # the same, as the environment would give it
    ground: np.ndarray  # equal numbers for equal ground observations
    ground_observations: list[Any]  # by those numbers
    ground_outcomes: dict[int, list[list[tuple[Any, ...]]]]  # each ends in its events
    ended: np.ndarray  # the episode is over
    cut: np.ndarray  # ...and only because a counter passed `max_count`
    start: np.ndarray  # the probability of starting in each state
    actions: int
    legal: np.ndarray  # a row per state, a column per action
    first: np.ndarray
    probability: np.ndarray
    next_state: np.ndarray  # IMPOSSIBLE for an illegal action, or a missing edge
    reward: np.ndarray
    index: dict[State, int]  # the number of each state that has not ended
    max_count: int

    def __repr__(self) -> str:
        return f"<Model: {len(self.index)} running states, {self.actions} actions>"

    def copies(self, states: np.ndarray, actions: np.ndarray) -> "Model":
        """Return a model with a copy of each of these states and actions, in turn.

        The copies let a policy's memory be part of the state. They still start and
        lead where the originals do: the caller renumbers `start` and `next_state`.
        """
        rows = (states[:, None] * self.actions + actions).ravel()
        counts = np.diff(self.first)[rows]
        first = np.r_[0, np.cumsum(counts)]
        shifts = np.repeat(self.first[rows] - first[:-1], counts)
        entries = shifts + np.arange(first[-1])
        return replace(
            self,
            states=[self.states[state] for state in states],
            observation=lambda copy: self.observation(states[copy]),
            ground=self.ground[states],
            ended=self.ended[states],
            cut=self.cut[states],
            start=self.start[states],
            actions=len(actions),
            legal=self.legal[states][:, actions],
            first=first,
            probability=self.probability[entries],
            next_state=self.next_state[entries],
            reward=self.reward[entries],
            index={},
        )


def with_policy(model: Model, policy: Any) -> tuple[Model, np.ndarray]:
    """Return a model in which a policy needs no memory, and its table there.

    For most policies that is the same model. For one that remembers, it has a copy of
    each state for each thing that the policy can remember there. The table has a row
    of action probabilities for each state that the policy reaches.
    """
    if not isinstance(function := as_function(policy), Remembering):
        rows = np.zeros((len(model.states), model.actions))
        for (state, _), probabilities, _ in _choices(model, function):
            rows[state] = probabilities
        return model, rows
    nodes, table, memories = zip(*_choices(model, function), strict=True)
    number = {node: n for n, node in enumerate(nodes)}
    copies = model.copies(
        np.array([state for state, _ in nodes]), np.arange(model.actions)
    )
    owners = np.repeat(range(len(nodes)), np.diff(copies.first[:: model.actions]))
    reached = [
        number.get((state, memories[owner]), IMPOSSIBLE)
        for state, owner in zip(copies.next_state.tolist(), owners, strict=True)
    ]
    start = copies.start * [memory is None for _, memory in nodes]
    return replace(copies, next_state=np.array(reached), start=start), np.array(table)


def _choices(
    model: Model, policy: Callable[..., Any]
) -> Iterator[tuple[Node, np.ndarray, Any]]:
    """Yield each node that a policy reaches, its choice there, and its next memory."""
    pending: list[Node] = [(s, None) for s in np.flatnonzero(model.start).tolist()]
    seen = set(pending)
    while pending:
        state, memory = node = pending.pop()
        probabilities = np.zeros(model.actions)
        if not model.ended[state]:
            obs, legal = model.observation(state), model.legal[state]
            mask = None if legal.all() else legal
            choice, memory = choose_with_memory(policy, obs, mask, memory)
            probabilities = action_probabilities(choice, model.actions, obs)
            if probabilities[~legal].any():
                raise IllegalAction.at(obs, np.argmax(probabilities * ~legal))
        yield node, probabilities, memory
        for row in state * model.actions + np.flatnonzero(probabilities):
            reached = model.next_state[model.first[row] : model.first[row + 1]]
            new = {(next_state, memory) for next_state in reached.tolist()} - seen
            pending += new
            seen |= new
