"""The exact chance that a policy's episode satisfies a formula."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.exact.bound import Bound
from crm_tutorial.exact.chains import factorise, steps_to
from crm_tutorial.exact.model import LONGEST, MAX_STATES, Model, TooLarge, with_policy
from crm_tutorial.logic.automaton import BROKEN, Move
from crm_tutorial.logic.labelled_model import LabelledModel
from crm_tutorial.machine.traces import Names
from crm_tutorial.worlds.labelled import LabelledEnv
from crm_tutorial.worlds.product import product_of
from crm_tutorial.worlds.unwrapping import Env, layers

GIVE_MAX_STEPS = "Give max_steps, to say when the episode is judged."


class Visit(NamedTuple):
    """An action, and the observation and labels that it led to. None is the start."""

    action: int | None
    obs: Any
    labels: Names | None


class Satisfaction(float):
    """A probability. `counterexample` is a shortest way to fail, or None."""

    counterexample: list[Visit] | None

    def __new__(cls, value: float, counterexample: list[Visit] | None = None) -> Self:
        result = super().__new__(cls, value)
        result.counterexample = counterexample
        return result


class _Node(NamedTuple):
    """Where the world, the formula and any clock stand, and the way there."""

    state: int
    move: Move
    time: int
    parent: int | None
    action: int | None
    labels: Names | None


def satisfaction_probability(
    env: Env,
    policy: Any,
    formula: str,
    *,
    max_steps: int | None = None,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> Satisfaction:
    """Return the exact chance that a whole episode satisfies a formula.

    `env` is a `LabelledEnv`, or a cross-product, whose events are then the labels.
    Like `evaluate`, it ignores time limits, unless you give `max_steps`. The result's
    `counterexample` lists the `(action, obs, labels)` of a shortest way to fail.
    """
    if max_steps is not None:
        check_whole("max_steps", max_steps, 1, 10**9)
    attempt = partial(_attempt, _labelled(env), policy, formula, max_steps, max_states)
    bound = Bound(env, max_count, max_states)
    # With a time limit, some bound is certain to be high enough.
    return bound.settle(attempt, patient=max_steps is not None, cure=GIVE_MAX_STEPS)


def _attempt(
    labelled_env: LabelledEnv,
    policy: Any,
    formula: str,
    max_steps: int | None,
    max_states: int,
    whole: Model,
) -> tuple[Satisfaction, float]:
    """Return the answer in one model, and the chance that its cut leaves it open."""
    labelled = LabelledModel(labelled_env, whole, formula)
    model, table = with_policy(whole, policy)
    if model is not whole:  # the policy has memory, and this has only where it goes
        labelled = LabelledModel(labelled_env, model, formula, labelled.known_labels)
    choices = table.tolist()

    # The search is breadth-first, so the first way found to a node is a shortest one.
    nodes = [
        _Node(state, labelled.begin(labels), 0, None, None, labels)
        for _, state, labels in labelled.starts
    ]
    number = {node[:3]: index for index, node in enumerate(nodes)}
    arrows, holds, is_open, failure = [], [], [], None
    for index, (state, move, time, *_) in enumerate(nodes):
        over = model.ended[state] or time == max_steps or move == BROKEN
        # Only an episode that is over, or a broken formula, is judged at the cut.
        is_open.append(model.cut[state] and time != max_steps and move != BROKEN)
        holds.append(move.satisfied or (labelled.is_safety and not over))
        if over:
            if move == BROKEN or not (move.satisfied or is_open[-1]):
                failure = failure or nodes[index]
            continue
        for action in np.flatnonzero(choices[state]).tolist():
            for p, reached, labels in labelled.outcomes[state][action]:
                move_next = labelled.read(move.target, labels)
                key = (reached, move_next, time + 1 if max_steps else 0)
                if key not in number:
                    number[key] = len(nodes)
                    nodes.append(_Node(*key, index, action, labels))
                arrows.append((choices[state][action] * p, index, number[key]))
        if len(nodes) > max_states:
            raise TooLarge(
                f"With the formula, the model has over {max_states:,} states. Raise "
                "max_states, or lower any max_steps."
            )

    start = [p for p, *_ in labelled.starts]
    chance, cut_chance = _chances(arrows, start, np.array(holds), np.array(is_open))
    way = []
    while failure:
        way.append(
            Visit(failure.action, model.observation(failure.state), failure.labels)
        )
        failure = None if failure.parent is None else nodes[failure.parent]
    return Satisfaction(chance, way[::-1] or None), cut_chance


def _labelled(env: Env) -> LabelledEnv:
    for layer in layers(env):
        if isinstance(layer, LabelledEnv):
            return layer
    if product := product_of(env):
        return LabelledEnv(product, product.lf)
    raise TypeError("A formula needs labels to read. Pass LabelledEnv(env, label_fn).")


def _chances(
    arrows: list[tuple[float, int, int]],
    start: list[float],
    holds: np.ndarray,
    cut: np.ndarray,
) -> tuple[float, float]:
    """Return the chance that `holds` ends up true for good, and of meeting the cut."""
    p, *ends = np.reshape(arrows, (-1, 3)).T
    steps = sparse.csr_array((p, np.array(ends, int)), (len(holds),) * 2)

    def may_reach(targets: np.ndarray) -> np.ndarray:
        return np.isfinite(steps_to(steps, targets))

    def chance_of(targets: np.ndarray) -> float:
        # The graph alone settles the chances of 0 and 1, so those have no rounding.
        sure = ~may_reach(~may_reach(targets))
        unsure, chances = may_reach(targets) & ~sure, sure.astype(float)
        if unsure.any():
            factors = factorise(steps[unsure][:, unsure], gamma=1)
            if not abs(factors.solve(np.ones(unsure.sum()))).max() < LONGEST:
                raise ValueError(
                    "Under this policy, the outcome can stay open for over a billion "
                    "steps, and rounding swamps the answer. Give max_steps."
                )
            chances[unsure] = factors.solve((steps @ chances)[unsure])
        return float(np.clip(np.average(chances[: len(start)], weights=start), 0, 1))

    won, lost = ~may_reach(~holds), ~may_reach(holds)
    if not may_reach(won | lost).all():
        raise ValueError(
            "Under this policy an episode can go on for ever, with the formula true at "
            "some steps and false at others. Give max_steps, to say when it is judged."
        )
    return chance_of(won), chance_of(cut)
