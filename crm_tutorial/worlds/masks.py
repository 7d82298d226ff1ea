"""Legal actions, for worlds in which not every action may be taken everywhere.

A world or a wrapper states them with a method `action_mask(obs)`, as Taxi does. It
returns a 1 for each legal action and a 0 for each other. An environment that is only
played, never solved, may put such a mask in `info["action_mask"]` instead.
"""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from crm_tutorial.common.arguments import count_actions
from crm_tutorial.common.observations import as_tuple, from_tuple
from crm_tutorial.worlds.product import CrossProduct, all_layers
from crm_tutorial.worlds.unwrapping import Env, NoModel, copy_of, only_watches


def legal_actions(
    env: Env, obs: Any, info: Mapping[str, Any] | None = None
) -> list[int] | None:
    """Return the actions that every mask allows at `obs`, or None if all are legal.

    `info` is what came with a real observation. Leave it out for an imagined one.
    """
    in_info = info is not None and "action_mask" in info
    masks = [info["action_mask"]] if info and in_info else []
    state, visible, unreadable = as_tuple(obs), True, None
    for layer in all_layers(env):
        if _has_mask_method(layer):
            if visible and _takes_an_observation(layer.action_mask):
                own_obs = from_tuple(state, layer.observation_space)
                masks.append(layer.action_mask(own_obs))
            else:
                unreadable = layer
        if isinstance(layer, CrossProduct) and visible:
            state = layer.split(state)[0]
        elif isinstance(layer, gym.Wrapper) and not _keeps_masks(layer):
            if _has_mask_method(layer):
                break  # its own mask answers for all that is inside it
            visible = False
    if unreadable and info is not None and not in_info:
        raise NoModel(
            f"The action mask of {type(unreadable).__name__} cannot be obeyed. Either "
            "it is inside a wrapper that may change observations or actions, or it "
            "does not take one observation. Give the outermost such layer a method "
            "action_mask(obs), or set only_watches = True on a wrapper that changes "
            "nothing."
        )
    return _in_all(masks, count_actions(env), obs) if masks else None


def states_masks(env: Env) -> bool:
    """Say whether any layer has a method `action_mask`."""
    return any(map(_has_mask_method, all_layers(env)))


def needs_info_for_masks(env: Env) -> bool:
    """Say whether `info` has a mask that no method gives, at reset or after a step."""
    env = copy_of(env)
    obs, info = env.reset(seed=0)
    if "action_mask" not in info:
        obs, *_, info = env.step((legal_actions(env, obs) or [0])[0])
    if "action_mask" not in info:
        return False
    stated = legal_actions(env, obs)
    return not states_masks(env) or legal_actions(env, obs, info) != stated


def actions_in(mask: Any) -> list[int] | None:
    """Return the actions that a mask allows, or None if it has no 1."""
    return None if mask is None else np.flatnonzero(mask).tolist() or None


def _in_all(masks: list[Any], actions: int, obs: Any) -> list[int] | None:
    legal = None
    for mask in masks:
        if np.shape(mask) != (actions,):
            raise ValueError(
                f"At {as_tuple(obs)}, action_mask returned {mask!r}. Return a 1 or a 0 "
                f"for each of the {actions} actions."
            )
        if allowed := actions_in(mask):
            legal = allowed if legal is None else [a for a in legal if a in allowed]
    if legal == []:
        raise ValueError(
            f"At {as_tuple(obs)}, the world and its wrappers have no legal action in "
            "common. Make their masks agree on one."
        )
    return legal


def _has_mask_method(layer: Any) -> bool:
    return callable(getattr(layer, "action_mask", None))


def _keeps_masks(wrapper: Env) -> bool:
    return only_watches(wrapper) or isinstance(wrapper, gym.RewardWrapper)


@lru_cache(maxsize=32)  # reading a signature takes longer than a step
def _takes_an_observation(method: Any) -> bool:
    try:
        inspect.signature(method).bind("obs")
    except TypeError:
        return False
    return True
