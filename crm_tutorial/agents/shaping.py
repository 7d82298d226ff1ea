"""Potential-based shaping (Ng, Harada and Russell, 1999) of an agent's rewards."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.steps import Experience, take_apart
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env

Shaping = bool | Mapping[Any, float]


class Shaper:
    """Adds `gamma * potential(next) - potential(now)` to the reward of each step."""

    def __init__(self, env: Env, shaping: Shaping, gamma: float) -> None:
        self.gamma, self.counters = gamma, 0
        self.table: dict[State, float] = {}
        if not shaping:
            return
        machine = require_product(env, "Shaping").crm
        table: Any = shaping
        if isinstance(shaping, bool | np.bool_):
            # Loaded here, so that an agent without shaping needs no solver.
            from crm_tutorial.exact.potential import machine_potential

            table = machine_potential(machine, gamma)
        if not isinstance(table, Mapping):
            raise TypeError("shaping is True, False or a table {(u, *c): potential}.")
        self.counters = len(machine.c_0)
        self.table = {as_tuple(key): float(value) for key, value in table.items()}
        for key, value in self.table.items():
            fits = len(key) == 1 + self.counters and key[0] in machine.U
            if not (fits and math.isfinite(value)):
                raise ValueError(
                    f"shaping has the entry {key}: {value}. Each key is a running "
                    f"state, one of {machine.U}, then {self.counters} counter(s), and "
                    "each potential is finite. Endings always have potential 0."
                )

    def potential(self, state: State, terminated: bool = False) -> float:
        """Return a state's potential: 0 at an ending, or if the table has none."""
        if terminated or not self.table:
            return 0.0
        _, u, c = take_apart(state, self.counters)
        return self.table.get((u, *c), 0.0)

    def reward(self, experience: Experience) -> float:
        """Return one step's reward, with the change in potential added."""
        state, _, reward, next_state, terminated = experience
        after = self.potential(next_state, terminated)
        return reward + self.gamma * after - self.potential(state)
