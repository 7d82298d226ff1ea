"""A task in which the true events pay, and the agent sees only a faulty detector."""

from typing import Any, Literal, NoReturn

import gymnasium as gym
import numpy as np

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.common.observations import State, as_tuple, bounds
from crm_tutorial.events import members_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.noise.belief import Belief, Tracker
from crm_tutorial.noise.labels import Chances, NoisyLabels
from crm_tutorial.worlds.base import Scene
from crm_tutorial.worlds.features import action_names, fingerprint, scene_of
from crm_tutorial.worlds.labelled import Info
from crm_tutorial.worlds.masks import legal_actions, states_masks
from crm_tutorial.worlds.product import CrossProduct
from crm_tutorial.worlds.unwrapping import Env, NoModel


class NoisyTask(gym.Env[np.ndarray, Any]):
    """A world whose true events drive the machine, which the agent cannot see.

    Actions, reward and end: those of `truth`, the cross-product with faultless labels.
    Observation: the world's, and then what `observe` chooses.
        "trusted": `(u, *c)` of a copy of the machine that reads the detector's reports.
        "belief": the chance of each running state, then the chance that each counter
            is zero, then each counter's mean. It needs a `prior`: the share of steps
            on which each uncertain event happens. With `decimals`, the belief is
            rounded after every step, so that a table can hold it.
    Info: that of `truth`, with `reported` and `belief` added.

    The agent can see that an episode goes on, so what it observes never has an ending.
    """

    def __init__(
        self,
        world: Env,
        machine: CountingRewardMachine,
        detector: NoisyLabels,
        observe: Literal["trusted", "belief"] = "trusted",
        *,
        prior: Chances | None = None,
        decimals: int | None = None,
        max_steps: int = 500,
    ) -> None:
        if not isinstance(detector, NoisyLabels):
            raise TypeError(
                f"detector is {detector!r:.80}. Give NoisyLabels(labels, miss=..., "
                "false_alarm=...)."
            )
        if observe not in ("trusted", "belief"):
            raise ValueError(f'observe is {observe!r}. Use "trusted" or "belief".')
        if decimals is not None:
            check_whole("decimals", decimals, 0, 9)
        self.truth = CrossProduct(world, machine, detector.labels, max_steps)
        members_of(
            machine.env_prop_enum, detector.uncertain
        )  # it refuses unknown names
        self.detector, self.observe = detector, observe
        self.action_space, self.action_names = world.action_space, action_names(world)
        self.metadata, self.render_mode = self.truth.metadata, world.render_mode

        low, high = bounds(world.observation_space)
        self.ground_size = len(low)
        if observe == "trusted":
            self.tracker = Tracker(machine, detector)
            self.observation_space = self.truth.observation_space
        else:
            prior = detector.checked_prior({} if prior is None else prior)
            self.tracker = Tracker(machine, detector, prior, decimals)
            counters = len(machine.c_0)
            most = [1] * (len(machine.U) + counters) + [2**53] * counters
            box = np.array([[*low, *[0] * len(most)], [*high, *most]], float)
            self.observation_space = gym.spaces.Box(box[0], box[1], dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start the world and the machine afresh. The agent knows where that starts."""
        _, info = self.truth.reset(seed=seed, options=options)
        self.np_random = self.truth.np_random
        # With its own stream, the detector leaves the world's luck as it is in `truth`.
        (self._detector_rng,) = self.np_random.spawn(1)
        self.belief: Belief = {(self.truth.u, *self.truth.c): 1.0}
        return self._observation(), self._info(info, set())

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Step the true task, and update the agent's belief from a noisy report."""
        _, reward, terminated, truncated, info = self.truth.step(action)
        reported = self.detector.report(info["events"], self._detector_rng)
        self.belief = self.tracker.update(self.belief, reported)
        info = self._info(info, reported)
        return self._observation(), reward, terminated, truncated, info

    def outcomes(self, *_: Any) -> NoReturn:
        """Refuse to list a model, since an observation is not the whole state."""
        raise NoModel(
            "A NoisyTask hides its machine, so it has no model. Use reveal(task), from "
            "crm_tutorial.noise, which adds the true state to each observation."
        )

    starts = outcomes

    def summary(self, belief: Belief) -> State:
        """Return the numbers that the agent observes of a belief."""
        if self.observe == "trusted":
            return next(iter(belief))
        crm, items = self.truth.crm, belief.items()
        counters = range(1, 1 + len(crm.c_0))
        numbers = (
            *(sum(p for key, p in items if key[0] == u) for u in crm.U),
            *(sum(p for key, p in items if key[i] == 0) for i in counters),
            *(sum(p * key[i] for key, p in items) for i in counters),
        )
        return tuple(round(number, 10) for number in numbers)  # no sum passes 1

    def _observation(self) -> np.ndarray:
        numbers = (*as_tuple(self.truth.ground_obs), *self.summary(self.belief))
        return np.array(numbers, self.observation_space.dtype)

    def _info(self, info: Info, reported: set[Any]) -> Info:
        if states_masks(self.truth):
            legal = legal_actions(self.truth.ground_env, self.truth.ground_obs, info)
            actions = range(len(self.action_names))
            info["action_mask"] = np.isin(actions, legal or actions).astype(np.int8)
        return {**info, "reported": reported, "belief": dict(self.belief)}

    def scene(self, obs: State) -> Scene | None:
        """Return the world's picture at an observation."""
        ground = tuple(map(int, obs[: self.ground_size]))
        return scene_of(self.truth.ground_env, ground)

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this task from others of its class."""
        return {"task": fingerprint(self.truth), "observation": self.observe}

    def render(self) -> Any:
        """Render the world."""
        return self.truth.render()

    def close(self) -> None:
        """Close the world."""
        self.truth.close()
