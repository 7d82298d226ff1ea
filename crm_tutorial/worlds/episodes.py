"""Playing an episode with any kind of policy, and keeping every step of it."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.common.observations import State, as_tuple, snapshot
from crm_tutorial.steps import LabelledStep
from crm_tutorial.worlds.features import action_names
from crm_tutorial.worlds.masks import legal_actions
from crm_tutorial.worlds.product import product_of, time_limit
from crm_tutorial.worlds.unwrapping import Env, copy_of, reset_world

LONGEST_PLAY = 10_000
LONGEST_ESTIMATE = 100_000  # steps in an episode that nothing ends


class Step(NamedTuple):
    """One step of an episode: where it began, and all that `env.step` returned."""

    obs: Any
    action: Any
    next_obs: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Episode(list[Step]):
    """The steps played so far in `env`. `obs` and `info` are the latest.

    In a cross-product, `labelled_steps` has each step again, as its machine saw it.
    """

    def __init__(self, env: Env, seed: int) -> None:
        self.env, self._seed = env, int(seed)
        self._product = product_of(env)
        self.memory: Any = None  # of the policy that is being followed
        self.action_names = action_names(env)
        self.labelled_steps: list[LabelledStep] = []
        obs, self.info = reset_world(env, self._seed)
        self.obs = snapshot(obs)

    @property
    def over(self) -> bool:
        """Whether the episode has terminated or been truncated."""
        return bool(self) and (self[-1].terminated or self[-1].truncated)

    @property
    def total_reward(self) -> float:
        """The return so far, undiscounted."""
        return sum(step.reward for step in self)

    @property
    def legal_actions(self) -> list[int] | None:
        """The actions that may be taken next, or None if all may."""
        return None if self.over else legal_actions(self.env, self.obs, self.info)

    def take(self, action: Any) -> None:
        """Take one action, given by its number or its name, or as its space has it."""
        if isinstance(action, str):
            numbers = {name.lower(): n for n, name in enumerate(self.action_names)}
            if action.lower() not in numbers:
                names = ", ".join(self.action_names) or self.env.action_space
                raise ValueError(f"There is no action {action!r}. Use one of: {names}.")
            action = numbers[action.lower()]
        elif not self.action_names:
            action = self._as_in_space(action)
        obs, reward, terminated, truncated, self.info = self.env.step(action)
        if self.action_names:  # the world has accepted it, so it is one number
            action = int(np.asarray(action).item())
        before, self.obs = self.obs, snapshot(obs)
        ending = bool(terminated), bool(truncated)
        self.append(Step(before, action, self.obs, float(reward), *ending, self.info))
        if self._product and (labelled := self._product.last_step):
            self.labelled_steps.append(labelled)

    def follow(self, policy: Any) -> None:
        """Take the action that a policy chooses, or sample one if it is random."""
        actions, legal = len(self.action_names), self.legal_actions
        mask = None if legal is None else np.isin(range(actions), legal)
        choice, self.memory = choose_with_memory(
            as_function(policy), snapshot(self.obs), mask, self.memory
        )
        if actions and not (type(choice) is int and 0 <= choice < actions):
            probabilities = action_probabilities(choice, actions, self.obs)
            rng = np.random.default_rng([self._seed, len(self), 1])
            choice = int(rng.choice(actions, p=probabilities))
        if legal is not None and choice not in legal:
            raise IllegalAction.at(self.obs, choice)
        self.take(choice)

    def _as_in_space(self, action: Any) -> Any:
        space = self.env.action_space
        if not isinstance(space, gym.spaces.Box):
            return snapshot(action)
        if np.size(action) != math.prod(space.shape) or action is None:
            raise ValueError(
                f"{action!r} is not an action here. Give {math.prod(space.shape)} "
                f"number(s), from {space}."
            )
        return np.array(action, space.dtype).reshape(space.shape)

    def __repr__(self) -> str:
        return f"<Episode: {len(self)} steps, return {self.total_reward:.4g}>"


def play(env: Env, policy: Any, seed: int = 0, max_steps: int | None = None) -> Episode:
    """Play one episode, and return it as a list of steps with a `total_reward`.

    `policy` is anything that `evaluate` takes, or a fixed list of actions, such as
    `[1, 1, 0]` or `"left left right"`. Each step has `obs`, `action`, `next_obs`,
    `reward`, `terminated`, `truncated` and `info`. Without `max_steps`, a list is
    played to its end, and any other policy for at most 10,000 steps.
    """
    env, policy = behind_encoding(env, policy)
    episode = Episode(env, seed)
    if isinstance(policy, (str, list, tuple)):
        actions = policy.split() if isinstance(policy, str) else policy
        for action in actions[:max_steps]:
            if not episode.over:
                episode.take(action)
    else:
        policy = as_function(policy)  # once, since it copies a table
        limit = LONGEST_PLAY if max_steps is None else max_steps
        while not episode.over and len(episode) < limit:
            episode.follow(policy)
    return episode


def estimate_value(
    env: Env, policy: Any, gamma: float, episodes: int, seed: int
) -> tuple[float, float]:
    """Play in a copy of `env`. Return the mean discounted return, and its error."""
    episodes = check_whole("episodes", episodes, 2, 10**9)
    env, policy = behind_encoding(copy_of(env), policy)
    policy, returns = as_function(policy), []
    for episode_seed in np.random.SeedSequence(seed).generate_state(episodes):
        episode, total, discount = Episode(env, episode_seed), 0.0, 1.0
        while not episode.over and discount > 1e-12:
            if len(episode) == LONGEST_ESTIMATE and time_limit(env) == math.inf:
                raise ValueError(
                    f"An episode has not ended after {LONGEST_ESTIMATE:,} steps. Wrap "
                    "the world in gymnasium.wrappers.TimeLimit, or use a lower gamma."
                )
            episode.follow(policy)
            total += discount * episode[-1].reward
            discount *= gamma
        returns.append(total)
    return float(np.mean(returns)), float(np.std(returns, ddof=1) / episodes**0.5)


class Remembering:
    """A policy that carries something from one step to the next, such as a plan.

    `decide_with_memory(obs, memory, action_mask)` returns an action and the memory for
    the next step. It changes nothing itself, and an episode starts with None. Called
    as a function, this object keeps the memory between calls.
    """

    def __init__(self, decide_with_memory: Callable[..., tuple[Any, Any]]) -> None:
        self.decide_with_memory, self.memory = decide_with_memory, None

    def __call__(self, obs: Any, action_mask: Any = None) -> Any:
        action, self.memory = self.decide_with_memory(obs, self.memory, action_mask)
        return action


class IllegalAction(ValueError):
    """A policy takes an action that a mask forbids."""

    @classmethod
    def at(cls, obs: Any, action: Any) -> "IllegalAction":
        """Return the error for one such action."""
        return cls(
            f"At {as_tuple(obs)} the policy takes action {action}, which the action "
            "mask forbids. Give the policy an argument action_mask, and choose among "
            "its 1s."
        )


def as_function(policy: Any) -> Callable[[Any], Any]:
    """Return an agent, a model, a solution, a table or a function as one of `obs`."""
    if hasattr(policy, "steps_to_optimum"):
        raise TypeError("These are many seeds' results. Pick one: results.policy(0).")
    if isinstance(policy, type):
        raise TypeError(
            f"{policy.__name__} is a class, not a policy. Make one, train it, and pass "
            "that."
        )
    if hasattr(policy, "decide_with_memory"):
        return Remembering(policy.decide_with_memory)
    if hasattr(policy, "get_action"):
        return policy.get_action
    if hasattr(policy, "predict"):  # a model from Stable-Baselines3
        return partial(_predict, policy)
    policy = getattr(policy, "policy", policy)
    if callable(policy):
        return policy
    if isinstance(policy, Mapping):
        return partial(_look_up, {as_tuple(obs): policy[obs] for obs in policy})
    raise TypeError(
        f"A {type(policy).__name__} is not a policy. Pass an agent, a function of the "
        "observation, or a dictionary from observations to actions."
    )


def behind_encoding(env: Any, policy: Any) -> tuple[Any, Any]:
    """Look behind a wrapper that only re-encodes observations, as a network needs.

    Such a wrapper has `inner_policy`, which gives the same policy for the task inside.
    """
    if hasattr(env, "inner_policy"):
        return env.env, env.inner_policy(policy)
    return env, policy


def choose_with_memory(
    policy: Callable[..., Any], obs: Any, mask: np.ndarray | None, memory: Any
) -> tuple[Any, Any]:
    """Return a policy's choice, and what it remembers afterwards, if anything.

    A policy that has an argument `action_mask` is shown the mask.
    """
    if isinstance(policy, Remembering):
        return policy.decide_with_memory(obs, memory, mask)
    if mask is not None and _takes_a_mask(policy):
        return policy(obs, action_mask=mask), None
    return policy(obs), None


def _takes_a_mask(policy: Callable[..., Any]) -> bool:
    try:
        return "action_mask" in inspect.signature(policy).parameters
    except ValueError:  # some built-in functions do not tell
        return False


def _predict(model: Any, obs: Any) -> Any:
    try:
        return model.predict(obs, deterministic=True)[0]
    except (ValueError, AssertionError, IndexError) as error:
        error.add_note(
            "Pass the environment that the model was trained in, such as "
            "ForNetworks(task)."
        )
        raise


def _look_up(table: Mapping[State, Any], obs: Any) -> Any:
    if (state := as_tuple(obs)) not in table:
        raise KeyError(f"The policy has no action for {state}. Add one to its table.")
    return table[state]


def action_probabilities(choice: Any, actions: int, obs: Any) -> np.ndarray:
    """Return what a policy chose at `obs` as a probability for each action."""
    if np.shape(choice) == (1,) and actions > 1:  # as a vectorised policy gives it
        choice = choice[0]
    if np.ndim(choice) == 0 and choice in range(actions):
        return (np.arange(actions) == choice).astype(float)
    if (
        np.shape(choice) == (actions,)
        and min(choice) >= 0
        and abs(sum(choice) - 1) < 1e-6
    ):
        return np.asarray(choice, dtype=float) / sum(choice)
    raise ValueError(
        f"At {as_tuple(obs)} the policy gave {choice!r}. Return an action from 0 to "
        f"{actions - 1}, or {actions} probabilities that add up to 1."
    )
