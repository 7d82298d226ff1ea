"""Putting a formula's state in a world's observation, where every learner sees it.

The state depends only on what happens in the world. So it belongs under a task's
machine, and a step can still be replayed in each of that machine's configurations.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit

from crm_tutorial.common.arguments import count_actions, space_of
from crm_tutorial.common.observations import State, as_tuple, from_tuple, product_space
from crm_tutorial.exact.model import Model
from crm_tutorial.logic.automaton import HOPELESS, Automaton
from crm_tutorial.logic.syntax import FormulaError
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.labels import RandomLabels
from crm_tutorial.worlds.base import Scene
from crm_tutorial.worlds.features import (
    action_names,
    dynamics_of,
    fingerprint,
    scene_of,
)
from crm_tutorial.worlds.labelled import Info, LabelledEnv
from crm_tutorial.worlds.masks import legal_actions
from crm_tutorial.worlds.product import CrossProduct, product_of, time_limit, world_of
from crm_tutorial.worlds.unwrapping import Env


class WorldWithMemory(gym.Env[np.ndarray, Any]):
    """The world inside a labelled environment. It observes `[*ground, q]`."""

    def __init__(self, labelled: LabelledEnv, automaton: Automaton) -> None:
        self.labelled, self.automaton = labelled, automaton
        self.world, self.product = world_of(labelled), product_of(labelled)
        self.ground_space = space_of(self.world, "observation")
        self.observation_space = product_space(
            self.ground_space, max(automaton.moves), 0
        )
        self.action_space = self.world.action_space
        self.action_names = action_names(self.world)
        self.metadata, self.render_mode = self.world.metadata, self.world.render_mode
        self._dynamics = dynamics_of(self.world)

    def forget(self, obs: Any) -> Any:
        """Return the world's own observation."""
        return from_tuple(as_tuple(obs)[:-1], self.ground_space)

    def _arrive(self, obs: Any, action: Any, reached: Any) -> State:
        """Return the observation on reaching a ground state. At reset, obs is None."""
        ground = as_tuple(reached)
        if obs is None and self.labelled.reads_steps:
            return (*ground, 0)
        before, q = (None, 0) if obs is None else (self.forget(obs), int(obs[-1]))
        seen = from_tuple(ground, self.ground_space)
        if self.product and not self.labelled.reads_steps:
            seen = self.product.join(seen, self.product.crm.u_0, self.product.crm.c_0)
        labels = self.labelled.labels(before, action, seen)
        try:
            return (*ground, self.automaton.read(q, labels).target)
        except FormulaError:  # labels that no allowed action leads to
            return (*ground, HOPELESS)

    def starts(self) -> list[tuple[float, State]]:
        """Return the `(probability, obs)` pairs that an episode can start from."""
        return [(p, self._arrive(None, None, obs)) for p, obs in self._dynamics.starts]

    def outcomes(self, obs: Any, action: int) -> list[tuple[float, State, float, bool]]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        return [
            (p, self._arrive(obs, action, reached), reward, ended)
            for p, reached, reward, ended in self._dynamics.outcomes(
                self.forget(obs), action
            )
        ]

    def reset(self, **kwargs: Any) -> tuple[np.ndarray, Info]:
        """Reset the world and the automaton."""
        obs, info = self.world.reset(**kwargs)
        self.np_random = self.world.np_random
        self.state = self._arrive(None, None, obs)
        return np.array(self.state, self.observation_space.dtype), info

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, Info]:
        """Step the world, and let the automaton read the labels."""
        obs, reward, terminated, truncated, info = self.world.step(action)
        self.state = self._arrive(self.state, action, obs)
        obs = np.array(self.state, self.observation_space.dtype)
        return obs, reward, terminated, truncated, info

    def action_mask(self, obs: Any) -> list[bool]:
        """Return the world's own legal actions."""
        legal = legal_actions(self.world, as_tuple(obs)[:-1])
        return [not legal or action in legal for action in range(count_actions(self))]

    def scene(self, obs: State) -> Scene | None:
        """Return the world's picture, captioned with the automaton's state."""
        scene = scene_of(self.world, obs[:-1])
        return scene and replace(scene, phase=f"{scene.phase} shield {obs[-1]}".strip())

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this world from others of its class."""
        return {
            **fingerprint(self.world),
            "shield": list(self.automaton.names.values()),
        }

    def render(self) -> Any:
        """Render the world."""
        return self.world.render()

    def close(self) -> None:
        """Close the world."""
        self.world.close()


@dataclass(frozen=True)
class _WithoutMemory:
    """A labelling function or a reward function, shown the observations it expects."""

    function: Callable[[Any, Any, Any], Any]
    world: WorldWithMemory

    def __call__(self, obs: Any, action: Any, next_obs: Any) -> Any:
        return self.function(
            self.world.forget(obs), action, self.world.forget(next_obs)
        )


def with_memory(labelled: LabelledEnv, automaton: Automaton) -> Env:
    """Return the same world or task, with the automaton's state in the observation."""
    world = WorldWithMemory(labelled, automaton)
    env: Env = world
    if task := product_of(labelled):
        if isinstance(task.lf, RandomLabels):
            raise FormulaError(
                "This formula needs memory, which a shield cannot keep in a task whose "
                "labels are random. Shield a rule about single steps, such as G(!hole)."
            )
        edges = [
            edge._replace(reward_fn=_WithoutMemory(edge.reward_fn, world))
            if edge.constant_reward is None
            else edge
            for edge in task.crm.edges
        ]
        machine = task.crm
        if tuple(edges) != machine.edges:
            machine = CountingRewardMachine.from_edges(
                machine.env_prop_enum,
                edges,
                u_0=machine.u_0,
                c_0=machine.c_0,
                samples=machine.sample_counter_configurations(),
                state_names=machine.state_names,
            )
        lf: Any = _WithoutMemory(task.lf, world)
        env = CrossProduct(world, machine, lf, task.max_steps)
    limit = time_limit(labelled)
    return env if limit == time_limit(env) else TimeLimit(env, int(limit))


def check_labels_ignore_machine(labelled: LabelledEnv, model: Model) -> None:
    """Refuse labels that depend on a machine, which the world knows nothing about."""
    if labelled.reads_steps:
        return
    found: dict[int, set[str]] = {}
    for state, ground in enumerate(model.ground.tolist()):
        labels = labelled.labels(None, None, model.observation(state))
        if found.setdefault(ground, labels) != labels:
            raise FormulaError(
                "This formula needs memory, so its labels must depend on the world "
                f"alone, but at {model.states[state]} they depend on the machine. Use "
                "LabelledEnv(task, task.lf), or labels that ignore u and c."
            )
