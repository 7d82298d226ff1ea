"""The cross-product: a world, a labelling function and a machine, stepped together.

The functions below it find those parts in any environment, wrapped or not.
"""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.wrappers import TimeLimit

from crm_tutorial.common.arguments import check_environment, check_whole, space_of
from crm_tutorial.common.observations import (
    State,
    as_tuple,
    checked_state,
    product_space,
    size_of,
    snapshot,
)
from crm_tutorial.events import members_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, Configuration, Counters, checked_reward
from crm_tutorial.machine.labels import RandomLabels, detect
from crm_tutorial.steps import (
    Experience,
    LabelledStep,
    counterfactuals,
    real_first,
    take_apart,
)
from crm_tutorial.worlds.unwrapping import (
    Env,
    check_not_overridden,
    check_only_watches,
    layers,
    plain_action,
    reset_world,
)


class CrossProduct(gym.Env[np.ndarray, Any]):
    """A Gymnasium environment whose rewards come from a counting reward machine.

    Actions: those of `ground_env`.
    Observation: the ground observation as a flat list of numbers, then the machine's
        state `u`, then its counters `c`.
    Reward: what the machine `crm` pays on the events that `lf` detects.
    End: terminated when the machine or the ground environment terminates; truncated
        after `max_steps` steps, or when the ground environment truncates.
    Info: the ground environment's, with `events`, `machine_state`, `counters` and
        `ground_reward` added.
    """

    def __init__(
        self, ground_env: Env, crm: CountingRewardMachine, lf: Any, max_steps: int = 500
    ) -> None:
        check_environment(ground_env, "ground_env")
        is_machine = isinstance(crm, CountingRewardMachine)
        if not is_machine or not callable(lf) or isinstance(lf, type):
            raise TypeError(
                f"{'lf' if is_machine else 'crm'} is the wrong kind of thing. Pass a "
                "machine as crm, and a labelling function as lf. Each is an object, "
                "not a class: write RoundTripMachine(), with the brackets."
            )
        if isinstance(lf, RandomLabels):
            members_of(crm.env_prop_enum, lf.uncertain)  # it refuses unknown names
        self.ground_env, self.crm, self.lf = ground_env, crm, lf
        self.max_steps = check_whole("max_steps", max_steps, 1, 2**63)
        self.action_space = space_of(ground_env, "action")
        self.observation_space = product_space(
            space_of(ground_env, "observation"), max(crm.U), len(crm.c_0)
        )
        self.metadata = dict(ground_env.metadata)
        self.render_mode = ground_env.render_mode
        self._last_step: tuple[Any, ...] | None = None
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start the world and the machine afresh."""
        obs, info = reset_world(self.ground_env, seed, options)
        self.ground_obs = snapshot(obs)
        self.u, self.c = self.crm.u_0, tuple(self.crm.c_0)
        self.steps, self._running = 0, True
        return self.join(obs, self.u, self.c), self._info(info, set(), 0.0)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Move in the world, label the move, and let the machine read the labels."""
        if not self._running:
            raise ResetNeeded("No episode is running. Call reset() before step().")
        obs, u, c = self.ground_obs, self.u, self.c
        action = plain_action(action, self.action_space)

        next_obs, ground_reward, ended, truncated, info = self.ground_env.step(action)
        self.ground_obs = next_obs = snapshot(next_obs)  # a world may reuse its array
        events = detect(self.lf, obs, action, next_obs, env=self)
        self.u, self.c, reward_fn = self.crm.transition(u, c, events)
        reward = checked_reward(reward_fn(obs, action, next_obs), u)

        self.steps += 1
        ended = bool(ended)
        terminated = ended or self.u == END
        truncated = bool(truncated) or (self.steps >= self.max_steps and not terminated)
        self._running = not (terminated or truncated)

        self._last_step = obs, action, next_obs, events, ended, u, c, ground_reward
        info = self._info(info, events, ground_reward)
        return self.join(next_obs, self.u, self.c), reward, terminated, truncated, info

    @property
    def last_step(self) -> LabelledStep | None:
        """The latest step with its events, or None before the first."""
        return LabelledStep(*self._last_step) if self._last_step else None

    @last_step.setter
    def last_step(self, step: LabelledStep | None) -> None:
        self._last_step = step

    def counterfactual_experience(self) -> list[Experience]:
        """Replay the last step as if the machine had been in each configuration.

        Returns `(state, action, reward, next_state, terminated)` tuples. The real
        step comes first, then each running state with each sampled counter value.
        """
        if (step := self.last_step) is None:
            raise ResetNeeded("There is no step to replay yet. Call step() first.")
        check_not_overridden(self, CrossProduct)
        configurations = real_first(step, self.imagined_configurations())
        return counterfactuals(step, self.crm, configurations)

    def imagined_configurations(self) -> list[Configuration]:
        """Return every running state paired with every sampled counter value."""
        return self.crm.imagined_configurations()

    def join(self, ground_obs: Any, u: int, c: Counters) -> np.ndarray:
        """Put an observation together: `[*ground, u, *c]`."""
        state = as_tuple(ground_obs) + (u,) + tuple(c)
        return np.array(state, self.observation_space.dtype)

    def split(self, obs: Any) -> tuple[State, int, Counters]:
        """Take an observation apart, into `(ground, u, c)`."""
        state = checked_state(obs, size_of(self.observation_space))
        ground, u, c = take_apart(state, len(self.crm.c_0))
        return ground, int(u), tuple(map(int, c))  # even among fractional numbers

    def render(self) -> Any:
        """Render the ground environment."""
        return self.ground_env.render()

    def close(self) -> None:
        """Close the ground environment."""
        self.ground_env.close()

    @property
    def np_random(self) -> np.random.Generator:
        """The world's random number generator, shared as Gymnasium's wrappers do."""
        return self.ground_env.np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self.ground_env.np_random = value

    _np_random: Any = np_random  # the name that Gymnasium's checker reads

    @property
    def np_random_seed(self) -> int:
        """The seed of `np_random`, or -1 if that was set directly."""
        return self.ground_env.np_random_seed

    def _info(
        self, ground_info: dict[str, Any], events: Any, ground_reward: Any
    ) -> dict[str, Any]:
        return {
            **ground_info,
            "events": set(events),
            "machine_state": self.u,
            "counters": self.c,
            "ground_reward": float(ground_reward),
        }


def product_of(env: Env) -> CrossProduct | None:
    """Return the cross-product inside any wrappers, or None for a plain world."""
    check_environment(env)
    inner = env.unwrapped
    return inner if isinstance(inner, CrossProduct) else None


def require_product(env: Env, what: str) -> CrossProduct:
    """Return the cross-product inside any wrappers, which `what` cannot do without."""
    if product := product_of(env):
        return product
    raise TypeError(
        f"{what} needs a machine, but {type(env.unwrapped).__name__} has none. Join "
        "the world to a machine in a CrossProduct, and pass that."
    )


def see_through(env: Env) -> Env:
    """Return the environment inside the wrappers, provided that nothing changes it."""
    *outer, inner = layers(env)
    for wrapper in outer:
        check_only_watches(wrapper)
    if isinstance(inner, CrossProduct):
        check_not_overridden(inner, CrossProduct)
    return inner


def all_layers(env: Env) -> Iterator[Any]:
    """Yield `layers(env)`, and then those of the world inside a cross-product."""
    for layer in layers(env):
        yield layer
    if isinstance(layer, CrossProduct):
        yield from all_layers(layer.ground_env)


def world_of(env: Env) -> Env:
    """Return a cross-product's ground environment, or else the environment itself."""
    product = product_of(env)
    return product.ground_env if product else env


def split(env: Env, obs: Any) -> tuple[State, State]:
    """Return an observation's ground part, and its `(u, *c)` if it has one."""
    if product := product_of(env):
        ground, u, c = product.split(obs)
        return ground, (u, *c)
    return as_tuple(obs), ()


def time_limit(env: Env) -> float:
    """Return the most steps that an episode may take, or infinity."""
    limits: list[float] = []
    for layer in all_layers(env):
        if isinstance(layer, TimeLimit):
            limits.append(layer._max_episode_steps)  # it has no public name
        elif isinstance(layer, CrossProduct):
            limits.append(layer.max_steps)
    return min(limits, default=math.inf)
