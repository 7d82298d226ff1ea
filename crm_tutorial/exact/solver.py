"""Exact answers: the best policy for a task, and the true value of any policy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.common.observations import State, checked_state
from crm_tutorial.exact.bound import TOLERABLE, Bound
from crm_tutorial.exact.chains import Chain, Matrices, best_policy, finite
from crm_tutorial.exact.model import MAX_STATES, Model, with_policy
from crm_tutorial.worlds.episodes import behind_encoding, estimate_value
from crm_tutorial.worlds.unwrapping import Env, NoModel

Value = TypeVar("Value")


class Lookup(Mapping[State, Value]):
    """A read-only table by observation. `table[obs]` and `table(obs)` are the same."""

    def __init__(self, index: Mapping[State, int], values: Sequence[Value]) -> None:
        self._index, self._values = index, values

    def __getitem__(self, obs: Any) -> Value:
        try:
            state = checked_state(obs, len(next(iter(self._index))))
        except ValueError as error:
            raise KeyError(str(error)) from None
        if state not in self._index:
            raise KeyError(
                f"{state} is not in the table: the episode is over there, no action "
                "leads there, or a counter is too high. For higher counts, give a "
                "larger max_count."
            )
        return self._values[self._index[state]]

    __call__ = __getitem__

    def __iter__(self) -> Iterator[State]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    def __repr__(self) -> str:
        return f"<Lookup of {len(self)} observations>"


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """What `solve` found.

    value: the best expected return from the start.
    policy: `policy[obs]` or `policy(obs)` is an optimal action.
    q_values: `q_values[obs]` holds the optimal Q-value of each action, and minus
        infinity for one that is not legal. States whose counts are so high that the
        bound affects their values are left out.
    max_count: how far the counters were followed.
    cut_probability: how likely the policy is to take a counter further.
    """

    value: float
    policy: Lookup[int]
    q_values: Lookup[np.ndarray]
    max_count: int
    cut_probability: float

    def __repr__(self) -> str:
        text = f"value {self.value:.6f} over {len(self.policy)} states"
        return f"<Solution: {text}{cut_note(self.cut_probability)}>"


def cut_note(probability: float) -> str:
    """Return the words that a solution adds if its policy may pass the bound."""
    if probability > TOLERABLE:
        return f", cut at max_count with probability {probability:.2g}"
    return ""


class Evaluation(float):
    """An expectation. `standard_error` is 0 if it is exact, and not an estimate.

    `cut_probability` is as in `Solution`.
    """

    cut_probability: float
    standard_error: float

    def __new__(
        cls, value: float, cut_probability: float = 0.0, standard_error: float = 0.0
    ) -> Self:
        evaluation = super().__new__(cls, value)
        evaluation.cut_probability = cut_probability
        evaluation.standard_error = standard_error
        return evaluation


def solve(
    env: Env,
    gamma: float = 0.99,
    *,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> Solution:
    """Return the optimal value, policy and Q-values of a cross-product or a world.

    It ignores `max_steps`. Counters are followed as far as they can change the value.
    If you give `max_count`, episodes end where a counter passes it.
    """
    gamma = check_probability("gamma", gamma)
    return solve_within(Bound(env, max_count, max_states), gamma)


def solve_within(bound: Bound, gamma: float) -> Solution:
    """Do the work of `solve`, starting from a model that is already built."""

    def attempt(model: Model) -> tuple[Solution, float]:
        matrices = Matrices(model)
        policy = best_policy(matrices, gamma)
        chain = matrices.follow(policy)
        value, q = optimal_values(chain, gamma)
        errors = bound.errors(chain, gamma) + bound.gains(matrices, gamma)
        settled = model.index
        if not bound.is_given and errors.max() > TOLERABLE:
            settled = {s: n for s, n in settled.items() if errors[n] <= TOLERABLE}
        solution = Solution(
            value,
            Lookup(model.index, policy.tolist()),
            Lookup(settled, list(q)),
            model.max_count,
            chain.cut_probability(),
        )
        return solution, matrices.at_start(errors)

    return bound.settle(attempt)


def optimal_values(best: Chain, gamma: float) -> tuple[float, np.ndarray]:
    """Return the value at the start and every Q-value, given the best policy."""
    matrices = best.matrices
    values = best.totals(matrices.rewards, gamma)
    value = finite(matrices.at_start(values))
    if np.isinf(values).any():
        values = best.settled_totals(matrices.rewards, gamma)
    # As the start has a finite value, any state without one is a trap to avoid.
    values[np.isnan(values)] = -np.inf
    return value, matrices.q_values(values, gamma)


def evaluate(
    env: Env,
    policy: Any,
    gamma: float = 0.99,
    *,
    episodes: int | None = None,
    seed: int = 0,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> Evaluation:
    """Return the exact expected return of a policy, without playing an episode.

    `policy` is an agent, a function of the observation, or a table keyed by it. It
    gives an action, or a probability for each action. The rest is as in `solve`.

    With `episodes`, it plays that many in a copy of any environment, time limit
    included, and returns their mean discounted return with a `standard_error`.
    """
    gamma = check_probability("gamma", gamma)
    if episodes is not None:
        mean, error = estimate_value(env, policy, gamma, episodes, seed)
        return Evaluation(mean, standard_error=error)
    env, policy = behind_encoding(env, policy)
    try:
        bound = Bound(env, max_count, max_states)
    except NoModel as error:
        error.add_note("For an estimate instead, call evaluate with episodes=1000.")
        raise
    return evaluate_within(bound, policy, gamma)


def evaluate_within(bound: Bound, policy: Any, gamma: float) -> Evaluation:
    """Do the work of `evaluate`, starting from a model that is already built."""

    def attempt(model: Model) -> tuple[Evaluation, float]:
        model, table = with_policy(model, policy)
        matrices = Matrices(model)
        chain = matrices.follow(table)
        value = finite(chain.from_start(matrices.rewards, gamma))
        error = matrices.at_start(bound.errors(chain, gamma))
        return Evaluation(value, chain.cut_probability()), error

    return bound.settle(attempt)
