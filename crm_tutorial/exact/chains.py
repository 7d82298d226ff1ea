"""A model as sparse matrices: the returns of a fixed policy, and policy iteration."""

import threading
from concurrent.futures import CancelledError

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu

from crm_tutorial.exact.model import ALMOST_ONE, IMPOSSIBLE, LONGEST, UNREACHED, Model

LOOKAHEAD = 100
STATES_PER_SOLVE = 100_000  # when many policies are valued together

# The diagonal dominates, so pivots can stay on it, in the sparsest order. Rows are so
# short that grouping columns, as SuperLU does by default, only costs time.
FACTORING = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "relax": 1,
    "panel_size": 1,
}


class Matrices:
    """`transitions[state * actions + action]` is a distribution over next states."""

    def __init__(self, model: Model) -> None:
        self.model, self.size = model, len(model.states)
        rows = self.size * model.actions
        self.row_of_outcome = np.repeat(np.arange(rows), np.diff(model.first))
        real = model.next_state != IMPOSSIBLE
        self.transitions = sparse.csr_array(
            (
                model.probability[real],
                (self.row_of_outcome[real], model.next_state[real]),
            ),
            shape=(rows, self.size),
        )
        self.rewards = self.expected(model.reward)
        self._illegal = np.flatnonzero(~model.legal)

    def expected(self, per_outcome: np.ndarray) -> np.ndarray:
        """Average an amount over the outcomes of each state and action."""
        weighted = self.model.probability * per_outcome
        return np.bincount(
            self.row_of_outcome, weighted, minlength=self.transitions.shape[0]
        )

    def q_values(self, values: np.ndarray, gamma: float) -> np.ndarray:
        """Look one step ahead: a row per state, a column per action.

        An action that is not legal is worth minus infinity.
        """
        q = self.rewards + self.transitions @ (gamma * values)
        q[self._illegal] = -np.inf
        return q.reshape(self.size, -1)

    def at_start(self, values: np.ndarray) -> float:
        """Average the states' values over where an episode may start."""
        start = self.model.start
        return float(start[start > 0] @ values[start > 0])

    def follow(self, policy: np.ndarray) -> "Chain":
        """Fix an action for each state, or a row of probabilities for each."""
        if policy.ndim == 1:
            states, actions, weights = np.arange(self.size), policy, np.ones(self.size)
        else:
            states, actions = np.nonzero(policy)
            weights = policy[states, actions]
        choices = sparse.csr_array(
            (weights, (states, states * self.model.actions + actions)),
            shape=self.transitions.shape[::-1],
        )
        return Chain(self, choices)


class Chain:
    """The Markov chain that is left once a policy has made every choice."""

    def __init__(self, matrices: Matrices, choices: sparse.csr_array) -> None:
        self.matrices, self.choices = matrices, choices
        self.steps = choices @ matrices.transitions

    def totals(self, amounts: np.ndarray, gamma: float) -> np.ndarray:
        """Return, from each state, the expected discounted sum of some amounts.

        `amounts` has a row per state and action, and may have several columns. The
        result is NaN where the sum has no limit, and infinite where it takes so long
        to settle that rounding would swamp it.
        """
        per_step = self.choices @ amounts
        paying = (per_step != 0).reshape(len(per_step), -1).any(axis=1)
        totals = np.zeros(per_step.shape)
        unknown = np.isfinite(steps_to(self.steps, paying))
        if gamma == 1:
            # A state that can never get clear of all payments is paid for ever.
            trapped = np.isinf(steps_to(self.steps, ~unknown))
            endless = np.isfinite(steps_to(self.steps, trapped))
            totals[endless], unknown[endless] = np.nan, False
        if unknown.any():
            steps = self.steps[unknown][:, unknown]
            factors = factorise(steps, gamma)
            sums = factors.solve(per_step[unknown])
            if gamma > ALMOST_ONE:
                slow = ~(abs(factors.solve(np.ones(len(sums)))) < LONGEST)
                sums[np.isfinite(steps_to(steps, slow))] = np.inf
            totals[unknown] = sums
        return totals

    def settled_totals(self, amounts: np.ndarray, gamma: float) -> np.ndarray:
        """Return `totals`, with the faintest discount on those too slow to settle."""
        totals = self.totals(amounts, gamma)
        if (slow := np.isinf(totals)).any():
            totals[slow] = self.totals(amounts, ALMOST_ONE)[slow]
        return totals

    def from_start(self, amounts: np.ndarray, gamma: float) -> float:
        """Return the expected discounted sum of some amounts over a whole episode."""
        return self.matrices.at_start(self.totals(amounts, gamma))

    def at_the_cut(self, amounts: np.ndarray, gamma: float) -> np.ndarray:
        """Return, from each state, the discounted amount at the cut state it meets."""
        return self.settled_totals(self.matrices.transitions @ amounts, gamma)

    def cut_probability(self) -> float:
        """Return the chance that an episode meets the cut."""
        chances = self.at_the_cut(self.matrices.model.cut.astype(float), gamma=1)
        return min(max(self.matrices.at_start(chances), 0.0), 1.0)


def factorise(steps: sparse.sparray, gamma: float) -> SuperLU:
    """Prepare to solve `x = b + gamma * steps @ x` for any `b`."""
    identity = sparse.eye_array(steps.shape[0])
    try:
        return splu((identity - gamma * steps).tocsc(), **FACTORING)
    except RuntimeError:
        # Rounding has lost a very unlikely way out. With a leak far beyond LONGEST,
        # the states caught there show up as slow, and the others can be solved.
        return splu((identity - (gamma - 1e-14) * steps).tocsc(), **FACTORING)


def steps_to(graph: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Return the fewest steps from each state to a target, or infinity."""
    if not targets.any():
        return np.full(len(targets), np.inf)
    # SciPy's graph routines want 32-bit indices, which this conversion picks.
    backwards = sparse.csr_matrix(graph.T.tocoo())
    indices = np.flatnonzero(targets)
    return csgraph.dijkstra(backwards, indices=indices, unweighted=True, min_only=True)


def best_policy(matrices: Matrices, gamma: float) -> np.ndarray:
    """Run policy iteration, looking many steps ahead between evaluations."""
    # Without discounting, waiting for ever looks as good as finishing.
    gamma = min(gamma, ALMOST_ONE)
    policy = _head_for_reward(matrices)
    amounts = np.column_stack([matrices.rewards, abs(matrices.rewards)])
    values = np.full(matrices.size, -np.inf)
    while True:
        latest, size = matrices.follow(policy).totals(amounts, gamma).T
        # Rounding error grows with the size of the sum, so less than this is a tie.
        if not np.any(latest > values + 1e-12 * size + 1e-300):
            return policy
        values = ahead = np.maximum(values, latest)
        for _ in range(LOOKAHEAD):
            q = matrices.q_values(ahead, gamma)
            ahead, before = np.maximum.reduce(list(q.T)), ahead
            if np.array_equal(ahead, before):
                break
        greedy = np.argmax(q >= (ahead - 1e-12 * abs(ahead))[:, None], axis=1)
        if np.array_equal(greedy, policy):
            return policy
        policy = greedy


def _head_for_reward(matrices: Matrices) -> np.ndarray:
    """Make a first guess. Without one, value creeps down a long corridor slowly."""
    rewards = matrices.rewards.reshape(matrices.size, -1)
    paying = rewards.max(axis=1) > 0
    graph = matrices.follow(np.ones(rewards.shape)).steps
    distance = steps_to(graph, paying if paying.any() else matrices.model.ended)
    farthest = distance[np.isfinite(distance)].max(initial=0)
    after = matrices.transitions @ np.minimum(distance, farthest + 1)
    after = np.where(matrices.model.legal, after.reshape(rewards.shape), np.inf)
    nearest = after.argmin(axis=1)
    return np.where(paying, rewards.argmax(axis=1), nearest)


def finite(value: float) -> float:
    """Return a sum from `Chain.totals`, or say why there is none to return."""
    if np.isinf(value):
        raise ValueError(
            "Without discounting, this cannot be worked out: under this policy, an "
            "episode can get stuck for over a billion steps, and rounding swamps the "
            "answer. Use a gamma below 1, or a policy that finishes sooner."
        )
    if np.isnan(value):
        raise ValueError(
            "The return diverges: with gamma=1, an episode can go on for ever while "
            "rewards or costs keep coming. Use a gamma below 1, such as 0.99."
        )
    return value


def value_policies(
    matrices: Matrices,
    policies: np.ndarray,
    gamma: float,
    uncertainty: np.ndarray,
    stop: threading.Event | None = None,
) -> np.ndarray:
    """Return each policy's value, and its error given each cut state's `uncertainty`.

    A policy is an action for each state that it reaches. A value that diverges comes
    back as plus or minus infinity.
    """
    is_new = np.r_[True, (policies[1:] != policies[:-1]).any(axis=1)]
    new = policies[is_new]
    parts = min(len(new), 1 + int(np.sum(new != UNREACHED)) // STATES_PER_SOLVE)
    totals = []
    for part in np.array_split(new, parts):
        if stop and stop.is_set():
            raise CancelledError
        totals.append(_solve(matrices, part, gamma, uncertainty))
    return np.concatenate(totals)[np.cumsum(is_new) - 1]


def _solve(
    matrices: Matrices, policies: np.ndarray, gamma: float, uncertainty: np.ndarray
) -> np.ndarray:
    """Lay the policies' chains side by side, since a solve costs most to set up."""
    model = matrices.model
    reached = np.flatnonzero(policies != UNREACHED)
    (policy, state), size = np.divmod(reached, matrices.size), len(reached)
    rows = state * model.actions + policies.ravel()[reached]
    choices = (np.ones(size), rows, np.arange(size + 1))
    chain = Chain(matrices, sparse.csr_array(choices, (size, len(matrices.rewards))))
    steps = chain.steps  # its columns are the model's states: give each policy its own
    offsets = np.repeat(policy * matrices.size, np.diff(steps.indptr))
    columns = np.searchsorted(reached, offsets + steps.indices)
    chain.steps = sparse.csr_array((steps.data, columns, steps.indptr), (size, size))

    amounts = np.column_stack([matrices.rewards, matrices.transitions @ uncertainty])
    start = model.start[state]

    def from_start(gamma: float) -> np.ndarray:
        totals = chain.settled_totals(amounts, gamma)[start > 0].T * start[start > 0]
        return np.column_stack([np.bincount(policy[start > 0], t) for t in totals])

    totals = from_start(gamma)
    if np.isnan(totals).any():
        limits = from_start(ALMOST_ONE)
        limits[:, 0] = np.copysign(np.inf, limits[:, 0])
        totals = np.where(np.isnan(totals), limits, totals)
    return totals
