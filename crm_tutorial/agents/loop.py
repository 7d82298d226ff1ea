"""The training loop that every tabular agent runs."""

import math
import random
from typing import Any

import numpy as np

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.common.observations import State
from crm_tutorial.progress import progress_bar
from crm_tutorial.steps import Experience
from crm_tutorial.worlds.product import time_limit
from crm_tutorial.worlds.unwrapping import Env, reset_world

LONGEST_EPISODE = 1_000_000  # where there is neither a time limit nor a step budget


class Agent:
    """Base class of agents that learn one step at a time.

    A subclass says how to `observe`, `explore_or_exploit` and `learn_from_step`.
    """

    def __init__(self, env: Env, seed: int | None) -> None:
        self.env = env
        self.rng = random.Random(None if seed is None else int(seed))
        self.returns: list[float] = []  # of every finished episode so far
        self.steps = 0  # taken in the environment so far
        self.step_limit = math.inf

    def learn(
        self,
        total_episodes: int | None = None,
        progress: bool = True,
        *,
        total_steps: int | None = None,
    ) -> np.ndarray:
        """Train for some more episodes or steps, and return each episode's return.

        `total_steps` can cut the last episode short. That one has no return, and the
        next call starts a new episode. An interrupt keeps all that was learned.
        """
        if (total_episodes is None) == (total_steps is None):
            raise TypeError(
                "Give either total_episodes or total_steps, as in learn(100)."
            )
        first = len(self.returns)
        try:
            if total_steps is None:
                self._learn_episodes(total_episodes, progress)
            else:
                self._learn_steps(total_steps, progress)
        finally:
            self.step_limit = math.inf
        return np.array(self.returns[first:])

    def train_one_episode(self) -> float | None:
        """Play one episode, learning from every step, and return its total reward."""
        state, total = self.begin_episode(), 0.0
        while self.steps < self.step_limit:
            action = self.explore_or_exploit(state)
            obs, reward, terminated, truncated, info = self.env.step(action)
            next_state, reward = self.observe(obs, info), float(reward)
            self.learn_from_step((state, action, reward, next_state, terminated))
            state, total = next_state, total + reward
            self.steps += 1
            if terminated or truncated:
                self.end_episode(state)
                return total
        return None  # the steps ran out first

    def begin_episode(self) -> State:
        """Reset the environment, and return the first state."""
        return self.observe(*reset_world(self.env, self.rng.getrandbits(32)))

    def observe(self, obs: Any, info: dict[str, Any]) -> State:
        """Return an observation as a state."""
        raise NotImplementedError

    def explore_or_exploit(self, state: State) -> int:
        """Choose the action to take while training."""
        raise NotImplementedError

    def learn_from_step(self, real: Experience) -> None:
        """Learn from the step that was just taken."""
        raise NotImplementedError

    def end_episode(self, state: State) -> None:
        """Do whatever waits for the end of an episode."""

    def _learn_episodes(self, count: Any, progress: bool) -> None:
        count = check_whole("total_episodes", count, 0, 10**12)
        longest = LONGEST_EPISODE if time_limit(self.env) == math.inf else math.inf
        with progress_bar(count, "episode", progress) as bar:
            for _ in range(count):
                self.step_limit = self.steps + longest
                total = self.train_one_episode()
                if total is None:
                    raise TypeError(
                        f"{type(self.env.unwrapped).__name__} has run for {longest:,} "
                        "steps, so it probably never ends an episode. Join it to a "
                        "machine in a CrossProduct, wrap it in gymnasium.wrappers."
                        "TimeLimit, or give learn a number of total_steps."
                    )
                self.returns.append(total)
                bar.update()

    def _learn_steps(self, count: Any, progress: bool) -> None:
        first, count = self.steps, check_whole("total_steps", count, 0, 10**12)
        self.step_limit = first + count
        with progress_bar(count, "step", progress) as bar:
            while self.steps < self.step_limit:
                total = self.train_one_episode()
                if total is not None:
                    self.returns.append(total)
                bar.update(self.steps - first - bar.n)
