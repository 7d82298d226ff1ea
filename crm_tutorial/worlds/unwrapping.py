"""Working with any Gymnasium environment: its wrappers, its subclasses, its copies."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from crm_tutorial.common.arguments import check_environment

Env = gym.Env[Any, Any]

_ONLY_WATCH = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RenderCollection,
)


class NoModel(TypeError):
    """An environment can be played, but its steps cannot be predicted or replayed."""


def layers(env: Env) -> Iterator[Any]:
    """Yield an environment's wrappers from the outside in, then what they wrap."""
    check_environment(env)
    yield env
    while isinstance(env, gym.Wrapper):
        env = env.env
        yield env


def only_watches(wrapper: Env) -> bool:
    """Say whether this is a wrapper that changes no observation, action or reward."""
    return isinstance(wrapper, _ONLY_WATCH) or getattr(wrapper, "only_watches", False)


def check_only_watches(wrapper: Env) -> None:
    """Refuse to look past a wrapper that may change what is inside."""
    if not only_watches(wrapper):
        raise NoModel(
            f"The wrapper {type(wrapper).__name__} may change observations, actions or "
            "rewards, so the environment inside would give wrong answers. Remove it, "
            "or, if it changes none of them, set only_watches = True on it."
        )


def check_not_overridden(env: Env, kind: type) -> None:
    """Refuse to predict the steps of a subclass of `kind` that takes them otherwise."""
    subclass: Any = type(env)
    base: Any = kind
    if subclass.step is base.step and subclass.reset is base.reset:
        return
    if not only_watches(env):
        raise NoModel(
            f"{subclass.__name__} has its own step() or reset(), which exact answers "
            "and counterfactuals would miss. Make the change in the machine's edges, "
            "or in the world's outcomes() or starts(). If those methods change no "
            "observation, reward or ending, set only_watches = True on the class."
        )


def reset_world(env: Env, seed: int | None, options: Any = None) -> tuple[Any, Any]:
    """Return `(obs, info)` from a reset, or explain what old Gym did differently."""
    cure = (
        "If this world was written for old Gym, update it: reset(self, *, seed=None, "
        "options=None) returns (obs, info), and step returns (obs, reward, "
        "terminated, truncated, info)."
    )
    try:
        result: Any = env.reset(seed=seed, options=options)
    except TypeError as error:
        error.add_note(cure)
        raise
    if not (type(result) is tuple and len(result) == 2 and isinstance(result[1], dict)):
        raise TypeError(f"reset() returned {result!r:.80}, not (obs, info). {cure}")
    return result


def plain_action(action: Any, space: gym.Space[Any]) -> Any:
    """Return a numbered action as an int, if it comes as an array of one number."""
    if type(action) is int or not isinstance(action, np.ndarray):
        return action
    is_numbered = action.size == 1 and isinstance(space, gym.spaces.Discrete)
    return action.item() if is_numbered else action


def copy_of(env: Env) -> Env:
    """Return a deep copy, less any window and sprites that rendering has left in it."""
    check_environment(env)
    # They cannot be copied, and Gymnasium's worlds make them again if they are None.
    return copy.deepcopy(env, dict.fromkeys(map(id, _graphics(env))))


def _graphics(env: Env) -> Iterator[object]:
    for value in vars(env).values():
        first = value[0] if isinstance(value, list) and value else value
        if type(first).__module__.startswith("pygame"):
            yield value
        elif isinstance(value, gym.Env) and value is not env:
            yield from _graphics(value)
