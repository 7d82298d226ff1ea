"""Two things that other people's worlds have: an `info`, and a reward of their own."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import gymnasium as gym

from crm_tutorial.machine.labels import LabellingFunction
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env


class LabelsWithInfo(LabellingFunction[Any, Any]):
    """A labelling function whose detectors can read the step's `self.info` too.

    task = CrossProduct(labels.watch(world), machine, labels)
    """

    _watcher: "_KeepsInfo | None" = None

    def watch(self, world: Env) -> Env:
        """Return the world, wrapped so that its `info` reaches these detectors."""
        if self._watcher is not None:
            raise ValueError(
                "These labels already watch a world. Make new labels for each world."
            )
        self._watcher = _KeepsInfo(world)
        return self._watcher

    @property
    def info(self) -> dict[str, Any]:
        """The `info` of the step that the world has just taken."""
        if self._watcher is None or self._watcher.info is None:
            raise RuntimeError(
                "No info has reached these labels. Build the task on the watched "
                "world, as in CrossProduct(labels.watch(world), machine, labels)."
            )
        return self._watcher.info


class _KeepsInfo(gym.Wrapper[Any, Any, Any, Any]):
    # It has no `only_watches`, so that `solve` refuses it: a table has no info.
    info: dict[str, Any] | None = None

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.info = result[-1]
        return result


class PlusWorldReward(gym.Wrapper[Any, Any, Any, Any]):
    """A task that pays the machine's reward plus `weight` times the world's own.

    `weight` is a number, or `{u: number}` for the state that a step begins in. A
    state that is left out gets none of the world's reward.
    """

    def __init__(self, task: Env, weight: float | Mapping[int, float] = 1.0) -> None:
        self.product = require_product(task, "PlusWorldReward")
        super().__init__(task)
        states = self.product.crm.U
        given = weight if isinstance(weight, Mapping) else dict.fromkeys(states, weight)
        for u, number in given.items():
            if not (u in states and isinstance(number, Real) and math.isfinite(number)):
                raise ValueError(
                    f"weight is {weight!r}. Give a number, or a dictionary with a "
                    f"number for some of the running states, {states}."
                )
        self.weights = {u: float(given.get(u, 0)) for u in states}

    def step(self, action: Any) -> Any:
        """Take a step in the task, and add the world's reward to the machine's."""
        obs, reward, terminated, truncated, info = self.env.step(action)
        step: Any = self.product.last_step
        total = float(reward) + self.weights[step.u] * float(step.ground_reward)
        return obs, total, terminated, truncated, info
