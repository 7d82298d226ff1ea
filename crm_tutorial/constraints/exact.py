"""Exact answers under a budget: the best policy, and the risk in a single episode."""

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.constraints.model import CostModel
from crm_tutorial.constraints.program import ConstrainedSolution, Program
from crm_tutorial.constraints.wrappers import cost_wrapper
from crm_tutorial.exact.bound import Bound
from crm_tutorial.exact.chains import finite
from crm_tutorial.exact.model import MAX_STATES, Model, with_policy
from crm_tutorial.exact.solver import Evaluation
from crm_tutorial.worlds.unwrapping import Env


def solve_constrained(
    env: Env,
    gamma: float = 0.99,
    *,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> ConstrainedSolution:
    """Return the best policy whose expected discounted cost is within the budget.

    `env` is a `CumulativeCostEnv`. The cost is the sum of gamma^t c(L(s_t)) from
    t = 0. The policy may be random; of equally good ones it is the cheapest. With
    gamma=1, policies that wait for ever are left out. The rest is as in `solve`.
    """
    program = Program(env, gamma, max_count, max_states)
    return program.solve(cost_wrapper(env).constraint.budget)


def expected_cost(
    env: Env,
    policy: object,
    gamma: float = 0.99,
    *,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> Evaluation:
    """Return a policy's exact expected discounted cost. See `evaluate`."""
    gamma = check_probability("gamma", gamma)
    cost_wrapper(env)  # before the slow part, in case there is none

    def attempt(model: Model) -> tuple[Evaluation, float]:
        model, table = with_policy(model, policy)
        costs = CostModel(env, model)
        chain = costs.matrices.follow(table)
        cost = finite(chain.from_start(costs.action_costs(gamma), gamma))
        answer = Evaluation(costs.first_cost + cost, chain.cut_probability())
        return answer, costs.error(chain, gamma)

    return Bound(env, max_count, max_states).settle(attempt)


def within_budget_probability(
    env: Env,
    policy: object,
    *,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
) -> Evaluation:
    """Return the exact chance that one episode's total cost is within the budget.

    The total is the monitor's, with no discount, and costs may not be negative.
    `policy` and the rest are as in `evaluate`; like it, this ignores `max_steps`.
    """
    budget = cost_wrapper(env).constraint.budget

    def attempt(model: Model) -> tuple[Evaluation, float]:
        model, table = with_policy(model, policy)
        costs = CostModel(env, model)
        within = 1 - costs.chance_of_exceeding(budget, table)
        cut = costs.matrices.follow(table).cut_probability()
        return Evaluation(within, cut), min(within, cut)

    return Bound(env, max_count, max_states).settle(attempt)
