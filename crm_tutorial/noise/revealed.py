"""A noisy task with its hidden state in the open, which gives it an exact model."""

from typing import Any

import gymnasium as gym
import numpy as np

from crm_tutorial.common.observations import State, as_tuple, bounds
from crm_tutorial.exact.explorer import build_model
from crm_tutorial.noise.belief import Belief
from crm_tutorial.noise.task import NoisyTask
from crm_tutorial.worlds.base import Outcome, TabularWorld
from crm_tutorial.worlds.product import time_limit
from crm_tutorial.worlds.unwrapping import Env, NoModel


def reveal(task: NoisyTask) -> Env:
    """Return a `NoisyTask` with the true `u` added to the end of each observation.

    That has a model, so `evaluate` and `train_many` are exact. Keep the last number
    from a learner with `view=lambda obs: obs[:-1]`.
    """
    if not isinstance(task, NoisyTask):
        raise TypeError(f"task is {task!r:.80}. Give a NoisyTask, with no wrapper.")
    if task.truth.crm.c_0:
        raise NoModel(
            "The agent's count has no bound, so it has no table. For a machine with "
            "counters, pass the task itself to train_many, which estimates values."
        )
    if task.observe == "belief" and task.tracker.decimals is None:
        raise NoModel("A table cannot hold every belief. Give the task decimals=1.")
    return gym.wrappers.TimeLimit(Revealed(task), int(time_limit(task.truth)))


class Revealed(TabularWorld):
    """A `NoisyTask` as a table. It observes `[*what the agent observes, true u]`."""

    def __init__(self, task: NoisyTask) -> None:
        self.task, self.model = task, build_model(task.truth)
        self.action_names, self.action_space = task.action_names, task.action_space
        low, high = bounds(task.observation_space)
        box = np.array([[*low, -1], [*high, max(task.truth.crm.U)]], float)
        self.observation_space = gym.spaces.Box(box[0], box[1], dtype=np.float64)
        self.state = None

    def starts(self) -> list[tuple[float, State]]:
        """Return the `(probability, obs)` pairs that an episode can start from."""
        certain: Belief = {(self.task.truth.crm.u_0,): 1.0}
        chances = enumerate(self.model.start.tolist())
        return [(p, self._join(state, certain)) for state, p in chances if p]

    def outcomes(self, obs: Any, action: int) -> list[Outcome]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        model, task, obs = self.model, self.task, as_tuple(obs)
        state, belief = model.index[self._state(obs)], self._belief(obs)
        first = model.first[state * model.actions + action]
        happenings = model.ground_outcomes[model.ground[state]][action]
        outcomes = []
        for entry, (p, *_, events) in enumerate(happenings, first):
            reached, reward = model.next_state[entry], float(model.reward[entry])
            for q, reported in task.detector.reports(events):
                after = self._join(reached, task.tracker.update(belief, reported))
                outcomes.append((p * q, after, reward, bool(model.ended[reached])))
        return outcomes

    def action_mask(self, obs: Any) -> np.ndarray:
        """Return the world's own legal actions."""
        state = self.model.index.get(self._state(as_tuple(obs)))  # None once it ends
        return np.ones(self.model.actions) if state is None else self.model.legal[state]

    def scene(self, obs: Any) -> Any:
        """Return the world's picture at an observation."""
        return self.task.scene(obs)

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this task from others of its class."""
        return self.task.fingerprint()

    def _join(self, state: int, belief: Belief) -> State:
        *ground, u = self.model.states[state]
        return tuple(map(float, (*ground, *self.task.summary(belief), u)))

    def _state(self, obs: State) -> State:
        return (*obs[: self.task.ground_size], obs[-1])

    def _belief(self, obs: State) -> Belief:
        summary = obs[self.task.ground_size : -1]
        if self.task.observe == "trusted":
            return {(int(summary[0]),): 1.0}
        return {
            (u,): p for u, p in zip(self.task.truth.crm.U, summary, strict=True) if p
        }
