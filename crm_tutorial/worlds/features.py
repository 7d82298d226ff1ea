"""What the library asks of a world: its table, picture, action names and fingerprint.

The course's worlds have a method for each. Gymnasium's toy-text worlds get adapters.
"""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs import toy_text
from gymnasium.spaces import Discrete

from crm_tutorial.common.arguments import count_actions, space_of
from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.guards import write_guard
from crm_tutorial.worlds.base import Scene, TabularWorld
from crm_tutorial.worlds.product import product_of, world_of
from crm_tutorial.worlds.unwrapping import (
    Env,
    NoModel,
    check_not_overridden,
    check_only_watches,
    layers,
)


class ToyText:
    """Any world that lists its transitions in `P` and `initial_state_distrib`."""

    def __init__(self, world: Any) -> None:
        self.world = world

    def starts(self) -> list[tuple[float, int]]:
        """Return the `(probability, obs)` pairs that an episode can start from."""
        return [(p, obs) for obs, p in enumerate(self.world.initial_state_distrib) if p]

    def outcomes(self, obs: int, action: int) -> Any:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        return self.world.P[obs][action]

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this world from others of its class."""
        states, actions = self.world.observation_space.n, self.world.action_space.n
        rows = (self.outcomes(*choice) for choice in np.ndindex(states, actions))
        return {
            "map": np.asarray(getattr(self.world, "desc", []), dtype=str).tolist(),
            "set of rewards": sorted({float(o[2]) for row in rows for o in row}),
        }


class FrozenLake(ToyText):
    """Holes are H, and the goal is G."""

    action_names = ("left", "down", "right", "up")

    def scene(self, obs: State) -> Scene:
        """Return what the world looks like at this observation."""
        lake = self.world
        tiles = np.ndenumerate(np.asarray(lake.desc, dtype=str))
        letters = {(r, c): str(tile) for (r, c), tile in tiles if tile in "HG"}
        return Scene(lake.nrow, lake.ncol, divmod(obs[0], lake.ncol), letters)


class CliffWalking(ToyText):
    """The cliff is C, and the goal is G."""

    action_names = ("up", "right", "down", "left")

    def scene(self, obs: State) -> Scene:
        """Return what the world looks like at this observation."""
        letters = {(3, column): "C" for column in range(1, 11)} | {(3, 11): "G"}
        return Scene(4, 12, divmod(obs[0], 12), letters)


class Taxi(ToyText):
    """The four stands are R, G, Y and B."""

    action_names = ("down", "up", "right", "left", "pick up", "drop off")

    def starts(self) -> list[tuple[float, int]]:
        """Return the starts, unless the table that goes with them is incomplete."""
        if self.world.fickle_passenger:
            raise TypeError(
                f"{type(self.world).__name__} has no model of a fickle passenger's "
                "change of mind. Make it with fickle_passenger=False."
            )
        return super().starts()

    def scene(self, obs: State) -> Scene:
        """Return what the world looks like at this observation."""
        row, column, passenger, destination = self.world.decode(obs[0])
        stands = dict(zip(self.world.locs, "RGYB", strict=True))
        fences = frozenset(
            ((r, c), (r, c + 1))
            for r, c in np.ndindex(5, 4)
            if self.world.desc[r + 1, 2 * c + 2] == b"|"
        )
        phase = f"{[*'RGYB', 'aboard'][passenger]} to {'RGYB'[destination]}"
        return Scene(5, 5, (row, column), stands, fences=fences, phase=phase)


ADAPTERS = {
    toy_text.FrozenLakeEnv: FrozenLake,
    toy_text.CliffWalkingEnv: CliffWalking,
    toy_text.TaxiEnv: Taxi,
}


def feature(world: Any, name: str) -> Any:
    """Return a world's own attribute, or else its adapter's, or else None."""
    if hasattr(world, name):
        return getattr(world, name)
    if not (hasattr(world, "P") and hasattr(world, "initial_state_distrib")):
        return None
    adapter = next((ADAPTERS[k] for k in ADAPTERS if isinstance(world, k)), ToyText)
    return getattr(adapter(world), name, None)


class Dynamics(NamedTuple):
    """Where a world starts, and what each action leads to."""

    starts: Sequence[tuple[float, Any]]
    outcomes: Callable[[Any, int], Sequence[tuple[float, Any, float, bool]]]
    layer: Env  # the world or wrapper that lists them


def dynamics_of(world: Env) -> Dynamics:
    """Return the table of the outermost layer that has one."""
    for layer in layers(world):
        starts, outcomes = feature(layer, "starts"), feature(layer, "outcomes")
        if callable(starts) and callable(outcomes):
            return Dynamics(starts(), outcomes, layer)
        if isinstance(layer, gym.Wrapper):
            check_only_watches(layer)
    raise NoModel(
        f"{type(layer).__name__} has no model of its transitions. Give it two methods: "
        "starts(), which returns a list of (probability, obs), and outcomes(obs, "
        "action), which returns a list of (probability, next_obs, reward, terminated). "
        "Gymnasium's toy-text attributes P and initial_state_distrib also work."
    )


def check_played_as_listed(layer: Env) -> None:
    """Refuse a subclass that changes how a world plays, but inherits its table."""
    classes = type(layer).__mro__
    listing = [kind for kind in classes if "outcomes" in vars(kind)]
    stepping = [
        kind for kind in classes if "step" in vars(kind) and kind is not gym.Env
    ]
    if isinstance(layer, TabularWorld):
        check_not_overridden(layer, TabularWorld)
    elif listing:
        check_not_overridden(layer, listing[0])
    elif stepping:  # a toy-text table belongs to the first class that could step
        check_not_overridden(layer, stepping[-1])


def scene_of(world: Env, obs: State) -> Scene | None:
    """Return the scene for a world's observation, or None if it is not a grid."""
    scene = feature(world.unwrapped, "scene")
    return scene(obs) if scene else None


def action_names(env: Env) -> tuple[str, ...]:
    """Return a word for each of a world's actions, or none if they are not numbered."""
    space = space_of(env, "action")
    if not isinstance(space, Discrete) or space.start != 0:
        return ()
    names = tuple(feature(world_of(env).unwrapped, "action_names") or ())
    # A wrapper may offer other actions than the world inside it has.
    return (
        names if len(names) == space.n else tuple(f"action {n}" for n in range(space.n))
    )


def fingerprint(env: Env) -> dict[str, Any]:
    """Return an environment's parts by name. Wrappers that only watch change none.

    A world adds whatever tells it from others of its class, by a method of this name.
    """
    world, product = world_of(env).unwrapped, product_of(env)
    own = feature(world, "fingerprint")
    parts = own() if callable(own) and not signature(own).parameters else {}
    return {
        "world": type(world).__name__,
        **(parts if isinstance(parts, dict) else {}),
        "number of actions": count_actions(env),
        "shape of observations": space_of(env, "observation").shape,
        "first step": _first_steps(world),
        "machine": product and _describe(product.crm),
    }


def _describe(machine: CountingRewardMachine) -> tuple[Any, ...]:
    edges = [
        (
            edge.source,
            write_guard(edge.formula, len(machine.c_0)),
            edge.target,
            edge.change,
            "function" if edge.constant_reward is None else edge.constant_reward,
        )
        for edge in machine.edges
    ]
    return machine.u_0, machine.c_0, edges


def _first_steps(world: Env) -> list[Any] | None:
    """Return the first move's outcomes, which tell a slippery world from a dry one."""
    try:
        starts, outcomes, _ = dynamics_of(world)
    except TypeError:
        return None
    return [
        (round(float(outcome[0]), 9), as_tuple(outcome[1]))
        for action in range(count_actions(world))
        for outcome in outcomes(starts[0][1], action)
    ]
