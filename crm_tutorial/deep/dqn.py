"""Deep Q-learning: Q-learning with a network in place of the table."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from crm_tutorial.common.arguments import check_probability, check_whole, count_actions
from crm_tutorial.common.observations import checked_state
from crm_tutorial.deep.for_networks import ForNetworks
from crm_tutorial.deep.network import Adam, Network
from crm_tutorial.deep.replay import REAL_SHARE, Batch, Replay
from crm_tutorial.progress import progress_bar
from crm_tutorial.worlds.masks import states_masks
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env, copy_of

WARM_UP = 500  # steps at random before any learning
TARGET_RATE = 0.02  # how far the target network moves towards the network, each step


class DQNAgent:
    """Learns a network of Q-values from its replayed steps, in its own copy of `task`.

    task: a cross-product, or `ForNetworks(task, encode)` to choose the encoding.
    counterfactual: whether to replay steps in imagined configurations too.
    discount_factor: what a reward is worth if it comes one step later.
    seed: seeds the agent and the environment.
    epsilon: how often to explore. It falls to this from 1 over `exploration_steps`.
    hidden: the size of each layer between the input and the Q-values.
    """

    def __init__(
        self,
        task: Env,
        counterfactual: bool = False,
        discount_factor: float = 0.9,
        seed: int | None = None,
        *,
        learning_rate: float = 0.003,
        epsilon: float = 0.1,
        exploration_steps: int = 3_000,
        hidden: Sequence[int] = (64, 64),
        batch_size: int = 64,
        buffer_size: int = 100_000,
    ) -> None:
        self._given_encoded = isinstance(task, ForNetworks)
        _refuse_masks(states_masks(task))
        self.env = _flat_copy(task)
        self.actions = count_actions(task)
        self.discount_factor = check_probability("discount_factor", discount_factor)
        self.learning_rate = check_probability("learning_rate", learning_rate)
        self.epsilon = check_probability("epsilon", epsilon)
        self.exploration_steps = _count("exploration_steps", exploration_steps)
        self.batch_size = _count("batch_size", batch_size)
        self.rng = np.random.default_rng(seed)

        self._obs, info = self.env.reset(seed=int(self.rng.integers(2**32)))
        _refuse_masks("action_mask" in info)
        sizes = [len(self._obs), *(_count("hidden", n) for n in hidden), self.actions]
        self.network = Network(sizes, self.rng)
        self.target_network = copy.deepcopy(self.network)
        self.optimiser = Adam(self.network.parameters)
        self.replay = Replay(
            self.env.encoding,
            capacity=_count("buffer_size", buffer_size),
            real_share=REAL_SHARE if counterfactual else 1,
        )
        self.steps = 0  # taken in the environment so far
        self.returns: list[float] = []  # of every finished episode
        self._return = 0.0

    def learn(self, total_steps: int, progress: bool = True) -> np.ndarray:
        """Train for some more steps, and return the returns of episodes that ended."""
        first = len(self.returns)
        total_steps = check_whole("total_steps", total_steps, 0, 10**9)
        with progress_bar(total_steps, "step", progress) as bar:
            for _ in range(total_steps):
                self.act()
                if self.steps > WARM_UP:
                    self.update(self.replay.sample(self.batch_size, self.rng))
                bar.update()
        return np.array(self.returns[first:])

    def act(self) -> None:
        """Take one epsilon-greedy step, and remember it."""
        obs, self._obs = self._obs, None  # so an interrupted step starts a new episode
        if obs is None:
            (obs, _), self._return = self.env.reset(), 0.0
        epsilon = max(self.epsilon, 1 - self.steps / self.exploration_steps)
        if self.steps < WARM_UP or self.rng.random() < epsilon:
            action = int(self.rng.integers(self.actions))
        else:
            action = int(self.network(obs).argmax())

        obs, reward, terminated, truncated, info = self.env.step(action)
        _refuse_masks("action_mask" in info)
        self.replay.add(info["replay"].step, action, reward, terminated)
        self.steps += 1
        self._return += reward
        if terminated or truncated:
            self.returns.append(self._return)
        else:
            self._obs = obs

    def update(self, batch: Batch) -> None:
        """Move the Q-values of a batch of steps towards their targets."""
        future = self.target_network(batch.next_obs).max(axis=1)
        future[batch.terminated] = 0
        targets = batch.rewards + self.discount_factor * future

        gradient = self.network.gradient(batch.obs, batch.actions, targets)
        self.network.parameters += self.optimiser.step(gradient, self.learning_rate)

        gap = self.network.parameters - self.target_network.parameters
        self.target_network.parameters += TARGET_RATE * gap

    def q_values(self, obs: Any) -> list[float]:
        """Return each action's Q-value, at an observation of the task it was given."""
        if self._given_encoded:
            inputs = checked_state(obs, self.network.shapes[0][0] - 1)
        else:
            inputs = self.env.observation(obs)
        return self.network(inputs).tolist()

    def get_action(self, obs: Any) -> int:
        """Return the greedy action, at an observation of the task it was given."""
        return int(np.argmax(self.q_values(obs)))

    def __repr__(self) -> str:
        return f"<DQNAgent: {self.steps:,} steps taken>"


def _count(name: str, value: Any) -> int:
    return check_whole(name, value, 1, 10**8)


def _flat_copy(task: Env) -> ForNetworks:
    require_product(task, "DQNAgent")
    if not isinstance(task.action_space, Discrete):
        raise TypeError(
            "DQNAgent picks the best of a few numbered actions. For continuous ones, "
            "use SAC or TD3 from Stable-Baselines3."
        )
    # With a copy, playing the task between two calls of `learn` disturbs nothing.
    own = copy_of(task)
    env = own if isinstance(own, ForNetworks) else ForNetworks(own)
    if not env.encoding.flat:
        raise TypeError(
            "DQNAgent reads flat vectors, not images or Dicts. Wrap the world in "
            "gymnasium.wrappers.FlattenObservation, or use Stable-Baselines3."
        )
    return env


def _refuse_masks(has_mask: bool) -> None:
    if has_mask:
        raise TypeError(
            "This task has an action mask or a shield, which DQNAgent cannot obey. Use "
            "a tabular agent, or a version of the task in which every action is legal."
        )
