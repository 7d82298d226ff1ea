"""A potential for shaping, read off a machine by solving it as a world of its own."""

import math
import operator
from typing import Any

import gymnasium as gym
import numpy as np

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.common.observations import State
from crm_tutorial.exact.chains import Matrices, best_policy
from crm_tutorial.exact.explorer import build_model
from crm_tutorial.exact.model import Model, TooLarge
from crm_tutorial.exact.solver import optimal_values
from crm_tutorial.machine.compare import guards_at
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge, Counters
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.machine.formulas import TooHard, first_matches
from crm_tutorial.worlds.base import Outcome

MAX_SWEEPS = 3_000


def machine_potential(
    machine: CountingRewardMachine, gamma: float = 0.99
) -> dict[State, float]:
    """Return `{(u, *c): potential}`, for the `shaping` argument of any learner.

    A configuration's potential is the best return from it if each step could bring
    whichever events you liked. A reward that is a function counts as 0. The table
    reaches 60 above the highest starting count, 15 with two counters, 6 with three,
    and further where edges add or take more than 1.
    """
    if not isinstance(machine, CountingRewardMachine):
        raise TypeError("machine_potential takes a machine, such as env.unwrapped.crm.")
    try:
        model = build_model(_PickYourEvents(machine))
    except (TooHard, TooLarge):
        raise MachineError(
            "This machine has too many configurations, or too tangled guards, to work "
            "out a potential. Give shaping= a table {(u, *c): potential} of your own."
        ) from None
    values = _same_on_any_processor(model, check_probability("gamma", gamma))
    potentials = {key: float(values[state]) for key, state in model.index.items()}
    # Only with gamma=1 can a dead end be infinitely bad. Any potential is safe there.
    return {key: value for key, value in potentials.items() if math.isfinite(value)}


def _same_on_any_processor(model: Model, gamma: float) -> np.ndarray:
    """Return the best values, with last bits that do not depend on the solver's.

    Those bits break ties between shaped Q-values, and so change a seed's whole run.
    They are dropped, then worked out again by plain sums, which round alike anywhere.
    """
    matrices = Matrices(model)
    _, q = optimal_values(matrices.follow(best_policy(matrices, gamma)), gamma)
    values = np.array([float(f"{value:.11g}") for value in q.max(axis=1)])
    for _ in range(MAX_SWEEPS):
        values, before = matrices.q_values(values, gamma).max(axis=1), values
        if np.array_equal(values, before):
            break
    return values


class _PickYourEvents(gym.Env[State, Any]):
    """A machine as a world of its own, in which each action is to take an edge."""

    def __init__(self, machine: CountingRewardMachine) -> None:
        self.machine = machine
        self.bounds = [_bound(machine, index) for index in range(len(machine.c_0))]
        self.observation_space = gym.spaces.Space()
        most = max(map(len, machine.leaving.values()))
        self.action_space = gym.spaces.Discrete(most)
        self.open_edges: dict[tuple[int, Counters], list[CheckedEdge]] = {}

    def starts(self) -> list[tuple[float, State]]:
        return [(1.0, (self.machine.u_0, *self.machine.c_0))]

    def outcomes(self, obs: State, action: int) -> list[Outcome]:
        moves: list[Outcome] = []
        for edge in self.edges_that_can_fire(obs[0], tuple(map(bool, obs[1:]))):
            if not edge.can_apply(obs[1:]):
                continue
            c = edge.apply(obs[1:])
            if all(map(operator.le, c, self.bounds)):
                reward = edge.constant_reward or 0.0
                moves.append((1.0, (edge.target, *c), reward, edge.target == END))
        return [moves[action % len(moves)] if moves else (1.0, obs, 0.0, True)]

    def edges_that_can_fire(self, u: int, nonzero: Counters) -> list[CheckedEdge]:
        if (u, nonzero) not in self.open_edges:
            taken = first_matches(guards_at(self.machine, u, nonzero))
            edges = enumerate(self.machine.leaving[u])
            self.open_edges[u, nonzero] = [e for n, e in edges if (n,) in taken]
        return self.open_edges[u, nonzero]


def _bound(machine: CountingRewardMachine, counter: int) -> int:
    """Leave room to count, and for the largest jump out of every state in turn."""
    jumps = (
        max(1, *(abs(edge.change[counter]) for edge in edges))
        for edges in machine.leaving.values()
    )
    room = max(60 // len(machine.c_0) ** 2, 1)
    return max(machine.c_0) + room + sum(jump for jump in jumps if jump > 1)
