"""Filling an agent's options from another agent, or from a file."""

from collections.abc import Sequence
from typing import Any

from crm_tutorial.hierarchy.options import Option
from crm_tutorial.worlds.features import fingerprint


def adopt_options(pupil: Any, teachers: Sequence[Any]) -> list[str]:
    """Copy each option's best match, and return the names of those that had one."""
    offers: list[tuple[Option, Any]] = []
    for teacher in teachers:
        _check_teacher(pupil, teacher)
        offers += zip(teacher.options, teacher.option_tables, strict=True)
    adopted = []
    for option, table in zip(pupil.options, pupil.option_tables, strict=True):
        same_subtask = [known for other, known in offers if option.is_same_as(other)]
        same_guard = [known for other, known in offers if other.guard == option.guard]
        if matches := same_subtask or same_guard:
            table.restore(max(matches, key=len).items())
            adopted.append(option.name)
    return adopted


def _check_teacher(pupil: Any, teacher: Any) -> None:
    if not hasattr(teacher, "option_tables"):
        raise TypeError(
            f"A {type(teacher).__name__} has no options. Pass trained agents of the "
            "class HierarchicalQLearningAgent, each as an argument of its own."
        )
    mine, theirs = (fingerprint(agent.product.ground_env) for agent in (pupil, teacher))
    if different := [part for part in mine if mine[part] != theirs.get(part)]:
        raise ValueError(
            f"Options carry over only within one world, but the {different[0]} "
            "differs. Train the other agent in this agent's world."
        )
    if callable(teacher.view) != callable(pupil.view):
        raise ValueError(
            "Only one of the agents has a function as its view, so their options see "
            "the world differently. Give both the same view."
        )
    if teacher.discount_factor != pupil.discount_factor:
        raise ValueError(
            "An option's values depend on the discount, but the other agent's is "
            f"{teacher.discount_factor:g}. Give this agent the same discount_factor."
        )


def restore_options(agent: Any, saved: dict[str, Any]) -> None:
    """Fill the options' tables, and put the controller's columns in their order."""
    numbers: Sequence[int | None] = range(len(agent.options))
    if "options" not in saved:
        numbers = _numbers_in_release_1_1(agent.options)
    for number, table in zip(numbers, agent.option_tables, strict=True):
        if number is not None:
            table.restore(saved["option_tables"][number])
    for key, row in agent.q_table.items():
        # A new option starts no better than any other, so the greedy policy is kept.
        agent.q_table[key] = [min(row) if n is None else row[n] for n in numbers]


def _numbers_in_release_1_1(options: Sequence[Option]) -> list[int | None]:
    """Release 1.1 ignored charges, and could wait only where it had no other choice."""
    old: list[Option] = []
    numbers: list[int | None] = []
    for option in options:
        same = [
            n
            for n, o in enumerate(old)
            if o.guard == option.guard and o.is_same_as(option)
        ]
        if not (same or option.is_alternative):
            same.append(len(old))
            old.append(option)
        numbers.append(same[0] if same else None)
    return numbers
