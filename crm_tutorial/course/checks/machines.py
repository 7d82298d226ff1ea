"""Machines and tasks, as the inputs of checks and as their answers."""

from typing import Any, Self

import gymnasium as gym

from crm_tutorial import CountingRewardMachine, CrossProduct
from crm_tutorial.course.judging import Wrong
from crm_tutorial.course.values import show, show_input
from crm_tutorial.machine.edges import CheckedEdge
from crm_tutorial.worlds.product import product_of


class Pasteable(CountingRewardMachine):
    """A machine that prints as code, so that a student can rerun a counterexample.

    `name` is what the exercise's notebook calls it. Without one, its edges are written
    out, and `story` follows them as a comment.
    """

    def __init__(
        self, machine: CountingRewardMachine, name: str = "", story: str = ""
    ) -> None:
        super().__init__(
            machine.env_prop_enum,
            machine.edges,
            u_0=machine.u_0,
            c_0=machine.c_0,
            samples=machine.sample_counter_configurations(),
            state_names=machine.state_names,
        )
        self.name, self.story = name, story

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # A machine never changes, and a check may cache results by it.

    def __repr__(self) -> str:
        if self.name:
            return self.name
        options = f", u_0={self.u_0}" if self.u_0 else ""
        if self.c_0:
            samples = self.sample_counter_configurations()
            options += f", c_0={self.c_0}, samples={samples}"
        events = self.env_prop_enum.__name__
        comment = f"  # {self.story}" if self.story else ""
        lines = [
            f"CountingRewardMachine.from_edges({events}, [{comment}",
            *(f"    {', '.join(map(_as_code, self.leaving[u]))}," for u in self.U),
            f"]{options})",
        ]
        return "\n".join(lines)


def _as_code(edge: CheckedEdge) -> str:
    change = f", change={edge.change}" if any(edge.change) else ""
    reward = f", reward={show_input(edge.reward)}" if edge.reward else ""
    return f'Edge({edge.source}, "{edge.guard}", {edge.target}{change}{reward})'


def expect_task(answer: Any) -> CrossProduct:
    """Return the cross-product that an answer is, or that it wraps."""
    if isinstance(answer, gym.Env) and (product := product_of(answer)):
        return product
    message = "A task is a `CrossProduct` of a world, a machine and labels."
    raise Wrong(message, got=show(answer))
