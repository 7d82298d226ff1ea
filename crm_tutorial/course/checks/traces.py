"""Judging the traces that a student writes, alone or as tests of a machine."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from crm_tutorial import CountingRewardMachine, run_trace
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import same, show, show_input
from crm_tutorial.machine.traces import read_trace


def total(machine: CountingRewardMachine, trace: Any) -> float:
    """Return all that a machine pays on a trace."""
    return sum(step.reward for step in run_trace(machine, trace))


def one_at_a_time(machine: CountingRewardMachine, trace: Any) -> list[Any]:
    """Read a student's trace, in which no step may have two events."""
    if not isinstance(trace, str | list | tuple):
        message = "A trace is text, with a space between one step and the next."
        raise Wrong(message, got=show(trace))
    steps = read_trace(machine, trace)
    if any(len(events) > 1 for events in steps):
        raise Wrong("At most one event comes in a step here.", trace=show_input(trace))
    return steps


def expect_examples(examples: Any, machine: CountingRewardMachine, why: str) -> None:
    """Check that a machine pays what a dictionary of traces says that it should."""
    if not isinstance(examples, Mapping) or not examples:
        message = "Tests come as a dictionary from each trace to its total reward."
        raise Wrong(message, got=show(examples))
    for trace, expected in examples.items():
        with case(trace=show_input(trace)):
            if not isinstance(expected, Real):
                raise Wrong("A total reward is a number.", got=show(expected))
            if not same(paid := total(machine, trace), expected):
                raise Wrong(why, you_expect=show(expected), it_pays=show(paid))
