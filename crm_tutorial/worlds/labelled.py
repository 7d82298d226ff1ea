"""The wrapper that gives each step a set of labels, for monitors and formulas."""

from typing import Any

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs

from crm_tutorial.common.arguments import check_environment
from crm_tutorial.common.observations import snapshot
from crm_tutorial.events import event_names
from crm_tutorial.machine.labels import LabellingFunction, RandomLabels, detect
from crm_tutorial.worlds.product import product_of
from crm_tutorial.worlds.unwrapping import Env, plain_action

Info = dict[str, Any]


class LabelledEnv(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Puts a set of strings in `info["labels"]`, at reset and at every step.

    `label_fn` is a function from an observation of `env` to its labels. Or it is a
    `LabellingFunction`: then the labels are the names of a step's events, and there
    are none at reset. Around a cross-product, a `LabellingFunction` is given ground
    observations, so `LabelledEnv(task, task.lf)` sees just what the machine sees.
    """

    only_watches = True

    def __init__(self, env: Env, label_fn: Any) -> None:
        if not callable(label_fn) or isinstance(label_fn, type):
            raise TypeError(
                f"label_fn is {label_fn!r}. Give a function from an observation to a "
                "set of strings, or a LabellingFunction object, made with brackets."
            )
        check_environment(env)
        RecordConstructorArgs.__init__(self, label_fn=label_fn, _disable_deepcopy=True)
        super().__init__(env)
        self.label_fn = label_fn
        self._last: Any = None
        is_products = label_fn is getattr(product_of(env), "lf", None)
        self.reads_steps = is_products or isinstance(label_fn, LabellingFunction)
        # A second draw would differ from the one that the machine read.
        self.shares_draws = is_products and isinstance(label_fn, RandomLabels)

    def labels(self, obs: Any, action: Any, next_obs: Any) -> set[str]:
        """Return the labels on reaching `next_obs`. At reset, `action` is None."""
        if not self.reads_steps:
            return set(event_names(self.label_fn(next_obs)))
        if action is None:
            return set()
        events = detect(self.label_fn, obs, action, next_obs, self)
        return set(event_names(events))

    def reset(self, **kwargs: Any) -> tuple[Any, Info]:
        """Reset the environment, and label the first state."""
        obs, info = self.env.reset(**kwargs)
        return obs, self._labelled(info, None, obs)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        """Step the environment, and label the state that it reaches."""
        action = plain_action(action, self.action_space)
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated, truncated, self._labelled(info, action, obs)

    def _labelled(self, info: Info, action: Any, obs: Any) -> Info:
        if self.shares_draws:
            return {**info, "labels": set(event_names(info["events"]))}
        if self.reads_steps and (product := product_of(self.env)):
            obs = product.ground_obs
        before, self._last = self._last, snapshot(obs)
        return {**info, "labels": self.labels(before, action, obs)}
