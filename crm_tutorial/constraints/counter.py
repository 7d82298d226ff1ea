"""A budget for every single episode, kept by a counter of the reward machine."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from crm_tutorial.constraints.monitors import CostFn, check_budget, cost_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, MAX_EDGES_PER_STATE, Counters, Edge
from crm_tutorial.machine.formulas import TooHard, all_of, first_matches
from crm_tutorial.worlds.product import (
    CrossProduct,
    require_product,
    see_through,
    time_limit,
)
from crm_tutorial.worlds.unwrapping import copy_of, layers

MAX_EVENTS, MAX_EDGES, MAX_SAMPLED = 16, 5_000, 50
EFFORT = 1_000_000  # on finding the edges that one state needs
Case = tuple[tuple[str, ...], int]  # the events that must be present, and the cost


def with_budget(
    task: Any, cost_fn: CostFn, budget: float, overspend_reward: float = 0.0
) -> Any:
    """Return a copy of a machine or a cross-product that counts down a budget.

        limited = with_budget(task, lambda labels: "MUD" in labels, budget=2)

    `cost_fn` turns a set of event names into a whole number from 0 up. The step that
    takes the total over the budget ends the episode and pays `overspend_reward`
    alone. Make that worse than finishing, or overspending becomes a way out.

    The new counter comes last. A guard can only ask whether it is zero, so it counts
    in units of the largest cost of a step, and the state holds the remainder.
    """
    if not isinstance(task, CountingRewardMachine):
        product = require_product(see_through(task), "A budget for every episode")
        if any(hasattr(layer, "action_mask") for layer in layers(task)):
            raise TypeError(
                "with_budget copies the task without its wrappers, so a mask would be "
                "lost. Add the budget first, then put the shield or the wrapper around "
                "that."
            )
        limited = with_budget(product.crm, cost_fn, budget, overspend_reward)
        world = copy_of(product.ground_env)
        return CrossProduct(world, limited, product.lf, int(time_limit(task)))

    names = [event.name for event in task.env_prop_enum]
    if len(names) > MAX_EVENTS:
        raise ValueError(f"with_budget takes at most {MAX_EVENTS} events. Use fewer.")
    cases = _cases(cost_fn, names, set())
    first = cases[-1][1]  # the first state has no events, and is charged too
    if not first <= check_budget(budget) < math.inf:
        raise ValueError(f"budget is {budget}. Give a finite number from {first} up.")
    unit = max(1, *(cost for _, cost in cases))
    units, first_remainder = divmod(int(budget) - first, unit)
    # Paying changes the remainder only by multiples of this.
    stride = math.gcd(unit, *(cost for _, cost in cases))
    if unit // stride * len(cases) * len(task.edges) > MAX_EDGES:
        raise ValueError(
            f"These costs would need over {MAX_EDGES:,} edges: cost_fn tells "
            f"{len(cases):,} combinations of events apart, and charges up to {unit}. "
            "Use smaller whole numbers, or charge for fewer events."
        )
    remainders = [(first_remainder + n) % unit for n in range(0, unit, stride)]
    number = {
        (u, remainder): u + layer * (max(task.U) + 1)
        for layer, remainder in enumerate(remainders)
        for u in task.U
    }

    def edges_from(u: int, remainder: int) -> Iterator[Edge]:
        source, counter = number[u, remainder], len(task.c_0)  # the new counter's index
        for events, cost in cases:
            borrows, left = cost > remainder, (remainder - cost) % unit
            if borrows:
                overspent = ("and", *events, ("not", counter))
                yield Edge(source, overspent, END, reward=overspend_reward)
            for edge in task.leaving[u]:
                tests = [counter] if borrows else []
                yield Edge(
                    source,
                    all_of(*events, edge.formula, *tests),
                    number.get((edge.target, left), END),
                    (*edge.change, -1 if borrows else 0),
                    edge.reward,
                    edge.success,
                )

    edges = [edge for key in number for edge in _needed([*edges_from(*key)], cases)]
    with_remainder = {
        new: f"{task.state_names.get(u, u)} +{remainder}"
        for (u, remainder), new in number.items()
    }
    names_of_states = with_remainder if len(remainders) > 1 else task.state_names
    return BudgetMachine(task, edges, units, names_of_states)


class BudgetMachine(CountingRewardMachine):
    """A copy of the machine `unlimited`, with a last counter for what is left."""

    def __init__(
        self,
        unlimited: CountingRewardMachine,
        edges: list[Edge],
        units: int,
        state_names: Mapping[int, str],
    ) -> None:
        super().__init__(
            unlimited.env_prop_enum,
            edges,
            u_0=unlimited.u_0,
            c_0=(*unlimited.c_0, units),
            state_names=state_names,
        )
        self.unlimited = unlimited

    def sample_counter_configurations(self) -> list[Counters]:
        """Pair the original's samples with each amount that may be left."""
        amounts = range(min(self.c_0[-1], MAX_SAMPLED) + 1)
        samples = self.unlimited.sample_counter_configurations()
        return [(*c, left) for c in samples for left in amounts]


def _cases(cost_fn: CostFn, names: list[str], present: set[str]) -> list[Case]:
    """Split on each event that changes the cost. The first case that fits is right."""
    if not names:
        cost = cost_of(cost_fn, set(present))
        if cost < 0 or not cost.is_integer():
            raise ValueError(
                f"cost_fn returned {cost:g} for {sorted(present)}, but a counter holds "
                "whole numbers from 0 up. Scale the costs and the budget alike."
            )
        return [((), int(cost))]
    without = _cases(cost_fn, names[1:], present)
    within = _cases(cost_fn, names[1:], present | {names[0]})
    if within == without:
        return without
    return [((names[0], *events), cost) for events, cost in within] + without


def _needed(edges: list[Edge], cases: list[Case]) -> list[Edge]:
    """Leave out the edges of a state that could never be taken."""
    try:
        taken = first_matches([edge.guard for edge in edges], budget=EFFORT)
        edges = [edge for index, edge in enumerate(edges) if (index,) in taken]
    except TooHard:
        raise _too_many_edges(cases) from None
    if len(edges) > MAX_EDGES_PER_STATE:
        raise _too_many_edges(cases)
    return edges


def _too_many_edges(cases: list[Case]) -> ValueError:
    return ValueError(
        f"cost_fn tells {len(cases):,} combinations of events apart, and each needs "
        f"its own copy of every edge. That is too many: a state may have "
        f"{MAX_EDGES_PER_STATE}. Charge for fewer events, or only for the "
        "costliest of a step."
    )
