"""A shield: it takes away every action that could lead to a broken rule."""

from collections import defaultdict
from contextlib import suppress
from itertools import product as pairs
from typing import Any

import numpy as np
from gymnasium.utils import RecordConstructorArgs

from crm_tutorial.common.arguments import count_actions
from crm_tutorial.common.observations import State, as_tuple, from_tuple
from crm_tutorial.exact.explorer import build_model, default_bound
from crm_tutorial.exact.model import MAX_STATES, Model
from crm_tutorial.logic.automaton import HOPELESS
from crm_tutorial.logic.labelled_model import LabelledModel
from crm_tutorial.logic.memory import check_labels_ignore_machine, with_memory
from crm_tutorial.logic.syntax import FormulaError
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.worlds.labelled import Info, LabelledEnv
from crm_tutorial.worlds.product import product_of, split, time_limit, world_of
from crm_tutorial.worlds.unwrapping import Env, layers

Position = tuple[int, int]  # a state of the model, and a state of the automaton


class NoSafePolicy(ValueError):
    """Whatever the agent does, there is some chance that it breaks the formula."""


def safe_actions(
    model: Model, labelled: LabelledModel, actions: int
) -> dict[Position, set[int]]:
    """Remove each action that may break the rule, or may leave no safe action."""
    safe: dict[Position, set[int]] = {}
    ways_into = defaultdict(list)
    unsafe = []
    for state, q in pairs(model.index.values(), labelled.automaton.moves):
        safe[state, q] = set(np.flatnonzero(model.legal[state, :actions]).tolist())
        for column, outcomes in enumerate(labelled.outcomes[state]):
            action = column % actions  # it must be safe whatever a high count really is
            for _, reached, labels in outcomes:
                satisfied, q_next = labelled.read(q, labels)
                if not model.ended[reached]:
                    ways_into[reached, q_next].append(((state, q), action))
                elif not satisfied:
                    safe[state, q].discard(action)
        if q == HOPELESS or not safe[state, q]:
            safe[state, q].clear()
            unsafe.append((state, q))

    while unsafe:
        for position, action in ways_into[unsafe.pop()]:
            if action in safe[position]:
                safe[position].remove(action)
                if not safe[position]:
                    unsafe.append(position)
    return safe


class Shield(LabelledEnv):
    """Allows only the actions after which a safety formula can be kept for certain.

    The agents, `train_many`, `solve` and the stepper keep to `action_mask(obs)`, which
    is also in `info["action_mask"]`. Taking any other action is an error.

    If the formula needs memory, as `G(a -> WX(!b))` does, `has_memory` is true and the
    world's observation gains a last number, the state of the formula's automaton.
    Counts from `max_count` up are treated alike, and an action must be safe for all.
    """

    def __init__(
        self,
        labelled_env: LabelledEnv,
        formula: str,
        *,
        max_count: int | None = None,
        max_states: int = MAX_STATES,
    ) -> None:
        if not isinstance(labelled_env, LabelledEnv):
            raise TypeError(
                f"labelled_env is a {type(labelled_env).__name__}, but a shield reads "
                "labels from a LabelledEnv. Pass LabelledEnv(env, label_fn), and put "
                "any monitor around the shield."
            )
        RecordConstructorArgs.__init__(
            self, formula=formula, max_count=max_count, max_states=max_states
        )
        # A counterfactual learner also asks about configurations that it only imagines.
        imagine = False
        if product := product_of(labelled_env):
            with suppress(MachineError):  # with no samples, there is no such learner
                imagine = bool(product.imagined_configurations())
        if max_count is None:
            max_count = _enough_counts(labelled_env)
        max_count = max(max_count, 1)  # since guards tell 0 from the other counts
        model = build_model(labelled_env, max_count, max_states, imagine, saturate=True)
        self._bounds = [max(max_count, n) for n in product.crm.c_0] if product else []
        labelled = LabelledModel(labelled_env, model, formula)
        _check_formula(model, labelled, max_states)
        safe = safe_actions(model, labelled, count_actions(labelled_env))
        for _, state, labels in labelled.starts:
            if not safe[state, labelled.begin(labels).target]:
                raise _no_safe_policy(model, state, formula)

        self.formula, self._labelled_env = formula, labelled_env
        self.known_labels = labelled.known_labels
        self.has_memory = max(labelled.automaton.moves) > 0
        self._safe = {(model.states[s], q): safe[s, q] for s, q in safe}
        self._allowed: list[int] | None = None
        env: Env = labelled_env
        if self.has_memory:
            check_labels_ignore_machine(labelled_env, model)
            env = with_memory(labelled_env, labelled.automaton)
        super().__init__(env, labelled_env.label_fn)
        self.reads_steps = labelled_env.reads_steps

    def action_mask(self, obs: Any) -> np.ndarray:
        """Return a 1 for each action that is safe at this observation, else a 0."""
        state, q = self._position(obs)
        first_count = len(state) - len(self._bounds)
        counts = map(min, state[first_count:], self._bounds)
        safe = self._safe.get(((*state[:first_count], *counts), q), ())
        return np.array([a in safe for a in range(count_actions(self))], np.int8)

    def reset(self, **kwargs: Any) -> tuple[Any, Info]:
        """Reset the environment, and say which actions are safe."""
        obs, info = super().reset(**kwargs)
        return obs, self._masked(obs, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        """Take a safe action, and say which are safe next."""
        if self._allowed is not None and action not in self._allowed:
            raise ValueError(
                f"The shield for {self.formula} does not allow action {action} here. "
                f'Choose from {self._allowed}, as info["action_mask"] says.'
            )
        obs, reward, terminated, truncated, info = super().step(action)
        info = self._masked(obs, info)
        if terminated:
            self._allowed = None  # the environment will ask for a reset
        return obs, reward, terminated, truncated, info

    def labels(self, obs: Any, action: Any, next_obs: Any) -> set[str]:
        """Return the labels of the environment that is being shielded."""
        if self.has_memory:
            world: Any = world_of(self).unwrapped
            if self.reads_steps:
                obs = None if obs is None else world.forget(obs)
                next_obs = world.forget(next_obs)
            else:
                space = self._labelled_env.observation_space
                next_obs = from_tuple(self._position(next_obs)[0], space)
        return self._labelled_env.labels(obs, action, next_obs)

    def _position(self, obs: Any) -> tuple[State, int]:
        """Return the state that the bare environment is in, and the automaton's."""
        if not self.has_memory:
            return as_tuple(obs), 0
        (*ground, q), configuration = split(self, obs)
        return (*ground, *configuration), int(q)

    def _masked(self, obs: Any, info: Info) -> Info:
        mask = self.action_mask(obs)
        self._allowed = np.flatnonzero(mask).tolist()
        return {**info, "action_mask": mask}


def _check_formula(model: Model, labelled: LabelledModel, max_states: int) -> None:
    if not labelled.is_safety:
        raise FormulaError(
            "This is not a safety formula: it asks for something to happen in the end, "
            "which taking actions away cannot ensure. Shield the part that forbids, "
            "such as G(!hole), and pay for the rest with from_ltlf. To forbid a until "
            "b, whether or not b comes, write !a W b."
        )
    if len(model.index) * (len(labelled.automaton.moves) - 1) > max_states:
        raise ValueError(
            f"With the formula, the model has over {max_states:,} states. Raise "
            "max_states, or use a smaller world."
        )


def _enough_counts(env: LabelledEnv) -> int:
    """Return a bound from which labels and masks cannot tell the counts apart."""
    product = product_of(env)
    has_masks = any(hasattr(layer, "action_mask") for layer in layers(env))
    if product is None or (env.reads_steps and not has_masks):
        return default_bound(env)
    # These functions see the counts, so follow each that an episode has time to reach.
    crm = product.crm
    jump = max([0, *(change for edge in crm.edges for change in edge.change)])
    return default_bound(env) + jump * int(time_limit(env))


def _no_safe_policy(model: Model, state: int, formula: str) -> NoSafePolicy:
    return NoSafePolicy(
        f"No safe policy exists. From the start, {model.states[state]}, every policy "
        f"has some chance of breaking {formula}. Weaken the formula, or accept a risk "
        "and measure it with satisfaction_probability."
    )
