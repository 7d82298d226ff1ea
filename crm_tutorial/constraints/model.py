"""The tabular model, with a cost beside each reward."""

import numpy as np
from scipy import sparse

from crm_tutorial.constraints.monitors import cost_of
from crm_tutorial.constraints.wrappers import cost_wrapper
from crm_tutorial.exact.bound import HORIZON
from crm_tutorial.exact.chains import Chain, Matrices, factorise, steps_to
from crm_tutorial.exact.explorer import ask_again
from crm_tutorial.exact.labels import labels_in
from crm_tutorial.exact.model import LONGEST, Model
from crm_tutorial.worlds.unwrapping import Env

MAX_TOTALS = 20_000
NEGLIGIBLE = 1e-18


class CostModel:
    """`start_cost` for each state of a model, and `cost` for each of its outcomes."""

    def __init__(self, env: Env, model: Model) -> None:
        wrapper = cost_wrapper(env)
        self.model, self.size, self.matrices = model, len(model.states), Matrices(model)
        self.state, self.action = np.divmod(self.matrices.row_of_outcome, model.actions)
        starts, outcomes = labels_in(model, wrapper.env)

        def charge(labels: frozenset[str]) -> float:
            return cost_of(wrapper.constraint.cost_fn, set(labels))

        costs = {
            labels: charge(labels) for labels in {*starts.values(), *outcomes} - {None}
        }
        calls = [(charge, (labels,), cost) for labels, cost in costs.items()]
        ask_again(calls, "cost_fn", quiet=0)
        self.cost = np.array([costs.get(labels, 0.0) for labels in outcomes])
        self.start_cost = np.zeros(self.size)
        self.start_cost[list(starts)] = [costs[labels] for labels in starts.values()]

    @property
    def first_cost(self) -> float:
        """The expected cost of the first state, which no policy can avoid."""
        return float(self.model.start @ self.start_cost)

    def error(self, chain: Chain, gamma: float) -> float:
        """Return the cost that the cut may hide, as a share of a step's largest."""
        steps = min(1 / (1 - gamma), HORIZON) if gamma < 1 else HORIZON
        return self.matrices.at_start(chain.at_the_cut(steps * self.model.cut, gamma))

    def action_costs(self, gamma: float) -> np.ndarray:
        """Return each action's expected cost. It is paid on arrival, one step later."""
        return gamma * self.matrices.expected(self.cost)

    def chance_of_exceeding(self, budget: float, policy: np.ndarray) -> float:
        """Follow the probability from each running total to the higher ones."""
        if budget == np.inf:
            return 0.0
        # An impossible outcome has no chance, so it may as well lead to state 0.
        model, reached = self.model, np.maximum(self.model.next_state, 0)
        chance = policy[self.state, self.action] * model.probability
        paid = (chance > 0) & (self.cost != 0)
        if min(self.cost[paid].min(initial=0), self.start_cost.min()) < 0:
            raise ValueError(
                "A cost is negative, so a broken budget could be mended later. This "
                "calculation needs costs from 0 up: play some episodes instead."
            )
        # Only steps that may yet lead to a cost matter. Among those, `free` counts
        # the visits to each state before the next cost is paid.
        paying = np.isin(np.arange(self.size), self.state[paid])
        may_pay = np.isfinite(steps_to(self.matrices.follow(policy).steps, paying))
        weights = chance * ~paid * may_pay[reached]
        steps = sparse.csc_array((weights, (reached, self.state)), (self.size,) * 2)
        free = factorise(steps, gamma=1)
        prices = {k: paid & (self.cost == k) for k in np.unique(self.cost[paid])}

        arriving = {k: model.start * (self.start_cost == k) for k in {*self.start_cost}}
        for _ in range(MAX_TOTALS):
            if (total := min(arriving, default=np.inf)) > budget:
                return min(1.0, float(sum(p.sum() for p in arriving.values())))
            visits = free.solve(arriving.pop(total) * may_pay)
            if not abs(visits).sum() < LONGEST:
                raise ValueError(
                    "Under this policy, an episode can go over a billion steps between "
                    "costs, and rounding swamps the answer. Play some episodes instead."
                )
            flow = visits[self.state] * chance
            for cost, which in prices.items():
                if flow[which].sum() > NEGLIGIBLE:
                    more = np.bincount(reached[which], flow[which], self.size)
                    after = total + cost if total + cost <= budget else np.inf
                    arriving[after] = arriving.get(after, 0) + more
        raise ValueError(
            f"The total cost takes over {MAX_TOTALS:,} values within the budget. Use "
            "whole-number costs or a smaller budget."
        )
