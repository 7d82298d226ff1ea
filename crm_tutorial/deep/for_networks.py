"""The wrapper that shows a task to a neural network."""

from typing import Any, NamedTuple

import gymnasium as gym

from crm_tutorial.common.observations import (
    checked_state,
    from_tuple,
    size_of,
    snapshot,
)
from crm_tutorial.deep.encoding import Encode, Encoding
from crm_tutorial.deep.foreign import PlusWorldReward
from crm_tutorial.events import name_of
from crm_tutorial.steps import LabelledStep
from crm_tutorial.worlds.episodes import as_function
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env, layers


class Replayable(NamedTuple):
    """A step, with all that a replay buffer needs to imagine it in other ways."""

    step: LabelledStep
    encoding: Encoding

    def __deepcopy__(self, memo: Any) -> "Replayable":
        return self  # vector environments copy every info, which takes a while


class ForNetworks(gym.Wrapper[Any, Any, Any, Any]):
    """A cross-product with observations that suit a neural network.

    The machine is shown as a one-hot state, then `c / (c + 1)` for each counter, then
    1 for each counter that is zero. Or give `encode(u, c)`, which returns your own
    list of numbers.

    Observation: the world's numbers and then the machine's, as one float32 vector.
        An image stays as it is, in `{"world": image, "machine": numbers}`. A Dict
        keeps its parts, and gains "machine".
    Info: the task's, with `events` as names, and `replay` for a replay buffer.
    """

    def __init__(self, task: Env, encode: Encode | None = None) -> None:
        self.product = product = require_product(task, "ForNetworks")
        super().__init__(task)
        weights = dict.fromkeys(product.crm.U, 0.0)
        for layer in layers(task):
            if isinstance(layer, (gym.ObservationWrapper, ForNetworks)) or (
                layer.observation_space is not product.observation_space
            ):
                raise TypeError(
                    f"{type(layer).__name__} changes what the task observes. Put such "
                    "a wrapper around the world, inside the CrossProduct, and use "
                    "ForNetworks once."
                )
            if isinstance(layer, PlusWorldReward):
                weights = {u: weights[u] + layer.weights[u] for u in weights}
        world_space = product.ground_env.observation_space
        self.encoding = Encoding(product.crm, world_space, encode, weights)
        self.observation_space = self.encoding.space

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """Start the task afresh."""
        _, info = self.env.reset(**kwargs)
        return self._now(), info

    def step(self, action: Any) -> Any:
        """Take a step in the task."""
        _, reward, terminated, truncated, info = self.env.step(action)
        step: Any = self.product.last_step
        # Names can leave a subprocess. The members of a script's own Enum cannot.
        names = frozenset(map(name_of, step.events))
        replay = Replayable(step._replace(events=names), self.encoding)
        info = {**info, "events": set(names), "replay": replay}
        return self._now(), reward, terminated, truncated, info

    def _now(self) -> Any:
        product = self.product
        return self.encoding(snapshot(product.ground_obs), product.u, product.c)

    def observation(self, obs: Any) -> Any:
        """Return the task's observation, `[*ground, u, *c]`, as a network sees it."""
        state = checked_state(obs, size_of(self.product.observation_space))
        ground, u, c = self.product.split(state)
        return self.encoding(from_tuple(ground, self.encoding.world_space), u, c)

    def inner_policy(self, policy: Any) -> Any:
        """Turn a policy for this wrapper into one for the task inside it.

        A model that was trained under `VecNormalize` gets its input normalised.
        """
        if policy is None or isinstance(policy, (str, list, tuple)):
            return policy  # a list of actions looks at nothing
        choose = as_function(policy)
        normaliser = getattr(policy, "get_vec_normalize_env", lambda: None)()
        if normaliser is None:
            return lambda obs: choose(self.observation(obs))
        return lambda obs: choose(normaliser.normalize_obs(self.observation(obs)))
