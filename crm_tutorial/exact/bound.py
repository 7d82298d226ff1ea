"""A counter has no limit, and a model has. This raises the bound until it is harmless.

A model cuts an episode where a counter passes `max_count`. A coarse model, which knows
only whether each counter is zero, gives the most and the least that could follow the
cut. If neither would change an answer, the answer stands.
"""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from crm_tutorial.common.arguments import warn_caller
from crm_tutorial.exact.chains import Chain, Matrices, best_policy
from crm_tutorial.exact.explorer import build_model, default_bound
from crm_tutorial.exact.model import ALMOST_ONE, MAX_STATES, Model, TooLarge
from crm_tutorial.worlds.product import CrossProduct, require_product
from crm_tutorial.worlds.unwrapping import Env

# Errors are shares of the largest reward. The bound is raised until the error is
# NEGLIGIBLE. If it cannot be raised that far, a TOLERABLE error is accepted.
NEGLIGIBLE, TOLERABLE = 1e-9, 1e-6
HORIZON = 1e6  # with gamma=1, the most steps that are taken to follow the cut
PATIENCE = 3  # doublings of the bound that may pass with no gain
CURE = "Use a lower gamma, or give max_count to end episodes at that count."

Answer = TypeVar("Answer")


class Bound:
    """The counters' bound for one question. `max_count=None` lets it find its own."""

    def __init__(
        self,
        env: Env,
        max_count: int | None = None,
        max_states: int = MAX_STATES,
        counterfactual: bool = False,
    ) -> None:
        self.env, self.max_states, self.counterfactual = env, max_states, counterfactual
        self.is_given = max_count is not None
        self.model = self._build(max_count)
        self._extremes: dict[float, np.ndarray] = {}

    def settle(
        self,
        attempt: Callable[[Model], tuple[Answer, float]],
        patient: bool = False,
        cure: str = CURE,
    ) -> Answer:
        """Return an answer that the cut does not affect, doubling the bound as needed.

        `attempt(model)` returns an answer, and the most that it could be wrong by.
        Unless it is `patient`, this gives up once doubling has stopped helping.
        """
        answer, error = attempt(self.model)
        if self.is_given:
            if error > TOLERABLE:
                warn_caller(
                    f"A policy takes a counter past max_count = {self.model.max_count}"
                    ", and the answer leaves out what follows. Raise max_count."
                )
            return answer
        errors, obstacle = [error], None
        while errors[-1] > NEGLIGIBLE and (patient or not _has_stalled(errors)):
            try:
                model = self._build(2 * self.model.max_count)
                answer, error = attempt(model)
            except (TooLarge, KeyError) as caught:  # a policy's table can run out too
                obstacle = caught
                break
            self.model = model
            errors.append(error)
        if errors[-1] > TOLERABLE:
            if isinstance(obstacle, TooLarge):
                cure += " Or raise max_states."
            elif obstacle:
                cure = "The policy stops there. Solve for it with a larger max_count."
            raise Unsettled(
                f"The answer depends on counts above {self.model.max_count:,}, further "
                f"than the counters can be followed. {cure}"
            ) from obstacle
        return answer

    def uncertainty(self, model: Model, gamma: float) -> np.ndarray:
        """Return, for each cut state, the range of the returns that could follow."""
        if self.is_given or not model.cut.any():
            return model.cut.astype(float)
        least, most = self._past_the_cut(model, gamma)
        return (most - least) / self._scale

    def errors(self, chain: Chain, gamma: float) -> np.ndarray:
        """Return the most that a policy's value in each state could be wrong by."""
        return chain.at_the_cut(self.uncertainty(chain.matrices.model, gamma), gamma)

    def gains(self, matrices: Matrices, gamma: float) -> np.ndarray:
        """Return the most that passing the cut could add to each optimal value."""
        model = matrices.model
        if self.is_given or not model.cut.any():
            return np.zeros(matrices.size)
        hopeful = copy.copy(matrices)
        most = self._past_the_cut(model, gamma)[1]
        hopeful.rewards = matrices.rewards + gamma * (matrices.transitions @ most)
        return (_optimal(hopeful, gamma) - _optimal(matrices, gamma)) / self._scale

    def _past_the_cut(self, model: Model, gamma: float) -> np.ndarray:
        """Return two rows: the least and the most that could follow each cut state."""
        coarse = self._coarse
        if gamma not in self._extremes:
            worst = copy.copy(coarse)
            worst.rewards = -coarse.rewards
            least, most = -_optimal(worst, gamma), _optimal(coarse, gamma)
            limit = HORIZON * self._scale if gamma > ALMOST_ONE else np.inf
            # Each range includes 0, which is what the model itself puts after the cut.
            self._extremes[gamma] = np.array(
                [least.clip(-limit, 0), most.clip(0, limit)]
            )
        extremes = np.zeros((2, len(model.states)))
        c_0 = self._task.crm.c_0
        for state in np.flatnonzero(model.cut):
            ground, u, c = self._task.split(model.states[state])
            counts = (
                min(count, max(start, 1)) for count, start in zip(c, c_0, strict=True)
            )
            number = coarse.model.index.get((*ground, u, *counts))
            if number is not None:  # or else it is only ever imagined
                extremes[:, state] = self._extremes[gamma][:, number]
        return extremes

    @cached_property
    def _task(self) -> CrossProduct:
        # A wrapper's mask may depend on the counts, so the coarse model leaves it out.
        return require_product(self.env, "A bound on counters")

    @cached_property
    def _coarse(self) -> Matrices:
        return Matrices(build_model(self._task, 1, self.max_states, saturate=True))

    @cached_property
    def _scale(self) -> float:
        return float(abs(self._coarse.model.reward).max()) or 1.0

    def _build(self, max_count: int | None) -> Model:
        if max_count is None and self.counterfactual:
            sampled = [
                count for _, c in self._task.imagined_configurations() for count in c
            ]
            max_count = max([default_bound(self.env), *sampled])
        return build_model(self.env, max_count, self.max_states, self.counterfactual)


class Unsettled(ValueError):
    """An answer depends on higher counts than a model can hold."""


def _optimal(matrices: Matrices, gamma: float) -> np.ndarray:
    gamma = min(gamma, ALMOST_ONE)
    return matrices.follow(best_policy(matrices, gamma)).totals(matrices.rewards, gamma)


def _has_stalled(errors: list[float]) -> bool:
    return (
        len(errors) > PATIENCE and 0.999 * errors[-1 - PATIENCE] < errors[-1] < np.inf
    )
