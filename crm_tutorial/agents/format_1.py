"""Reading agents saved in format version 1."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import CheckedEdge
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.machine.formulas import TooHard, first_matches
from crm_tutorial.machine.guards import parse_guard
from crm_tutorial.worlds.product import product_of
from crm_tutorial.worlds.unwrapping import Env

# Version 1 hashed its keys in the order that it wrote them, which a formatter may lose.
KEY_ORDER = {
    "agent": "counterfactual, environment, settings, potentials, q_table, allowed, "
    "returns, steps, rng, lagrangian",
    "environment": "world, map, number of actions, shape of observations, first step, "
    "flip probability, variant, set of rewards, machine",
    "settings": "epsilon, learning_rate, discount_factor, initial_q, view",
    "lagrangian": "budget, multiplier_rate, multiplier, multipliers, costs, "
    "cost_table, taken",
}
MAX_READINGS = 50


def checksum(content: dict[str, Any]) -> str:
    """Return the checksum that version 1 gave this content."""
    return hashlib.sha256(json.dumps(_in_order("agent", content)).encode()).hexdigest()


def _in_order(name: str, value: Any) -> Any:
    if name not in KEY_ORDER:
        return value
    keys = sorted(value, key=KEY_ORDER[name].split(", ").index)
    return {key: _in_order(key, value[key]) for key in keys}


def upgraded(content: dict[str, Any], env: Env) -> dict[str, Any]:
    """Return the content as version 2 holds it, for loading in this environment."""
    prefix = "Counterfactual" if content["counterfactual"] else ""
    prefix = "Lagrangian" if "lagrangian" in content else prefix
    saved, product = dict(content["environment"]), product_of(env)
    if product and saved.get("machine") and _describes(saved["machine"], product.crm):
        del saved["machine"]  # it is checked here, since version 2 words it otherwise
    new = {"kind": f"{prefix}QLearningAgent", "environment": saved, "functions": []}
    return content | new


def _describes(saved: list[Any], machine: CountingRewardMachine) -> bool:
    u_0, c_0, edges = saved
    if (u_0, tuple(c_0), len(edges)) != (
        machine.u_0,
        tuple(machine.c_0),
        len(machine.edges),
    ):
        return False
    return all(
        (u, target, tuple(change)) == (edge.source, edge.target, edge.change)
        # Version 1 took any reward with an attribute `value` for that number.
        and paid == getattr(edge.reward_fn, "value", "function")
        and _is_guard_of(guard, edge, machine)
        for (u, guard, target, change, paid), edge in zip(
            edges, machine.edges, strict=True
        )
    )


def _is_guard_of(
    squeezed: str, edge: CheckedEdge, machine: CountingRewardMachine
) -> bool:
    """Compare by meaning with a guard that version 1 kept less its spaces."""
    if squeezed == "".join(edge.guard.split()):
        return True
    events, slash, tests = squeezed.partition("/")
    readings = _spaced(events, list(machine.env_prop_enum.__members__))
    for text in itertools.islice(readings, MAX_READINGS):
        with suppress(MachineError, TooHard):
            saved = parse_guard(
                text + slash + tests, machine.env_prop_enum, len(machine.c_0)
            )
            if all(a == b for a, b in first_matches([saved], [edge.formula])):
                return True
    return False


def _spaced(squeezed: str, names: list[str]) -> Iterator[str]:
    """Yield the ways to cut text into names, operators and signs, long words first."""
    pending = [("", squeezed)]
    for _ in range(MAX_READINGS * (1 + len(squeezed))):
        if not pending:
            return
        done, rest = pending.pop()
        if not rest:
            yield done
        words = [name for name in names if rest.startswith(name)]
        words += re.findall(r"^(?:and|or|not|\W)", rest, re.IGNORECASE)
        for word in sorted(words, key=len):
            pending.append((f"{done} {word}", rest[len(word) :]))
