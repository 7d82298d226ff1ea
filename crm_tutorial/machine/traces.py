"""Running a machine on a trace of events, with no world around it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any, NamedTuple

from crm_tutorial.events import Event, event_names, event_set, members_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge, Configuration, Counters
from crm_tutorial.machine.errors import MachineError

Names = frozenset[str]
EventSet = Event | Collection[Event]
Trace = str | Iterable[Any]  # of event sets, or of steps that were read or played


class TraceStep(NamedTuple):
    """The events that a machine read, where it went, and what it paid."""

    events: frozenset[Enum]
    u: int
    c: Counters
    reward: float


class Reading(NamedTuple):
    """A `TraceStep` with its edge. A reward that needs observations is None."""

    events: frozenset[Enum]
    u: int
    c: Counters
    reward: float | None
    edge: CheckedEdge


def replay(
    machine: CountingRewardMachine,
    trace: Trace,
    start: Configuration | None = None,
) -> Iterator[Reading]:
    """Yield each step of a machine on a trace, until one of the two ends."""
    u, c = start or (machine.u_0, machine.c_0)
    for events in read_trace(machine, trace):
        if u == END:
            return
        edge = machine.edge_taken(u, c, events)
        u, c, _ = machine.transition(u, c, events)
        yield Reading(events, u, c, edge.constant_reward, edge)


def run_trace(machine: CountingRewardMachine, trace: Trace) -> list[TraceStep]:
    """Feed a machine one set of events per step, until the trace or the machine ends.

    A trace is a list of event sets, an episode from `play`, or text: in "A A+B - C",
    `+` joins the events of one step and `-` is a step with none. Each step of the
    result has `events`, `u`, `c` and `reward`.
    """
    return [
        TraceStep(step.events, step.u, step.c, amount_paid(step.edge))
        for step in replay(machine, trace)
    ]


def amount_paid(edge: CheckedEdge) -> float:
    """Return an edge's reward, which must be a number for events alone to tell it."""
    if (reward := edge.constant_reward) is None:
        raise MachineError(
            "This edge's reward is a function of observations, and a trace of events "
            "has none. Give the edge a number, or run the machine in a CrossProduct."
        )
    return reward


def read_trace(machine: CountingRewardMachine, trace: Trace) -> list[frozenset[Enum]]:
    """Return a trace as sets of the machine's own events."""
    steps = events_by_step(trace)
    try:
        return [members_of(machine.env_prop_enum, events) for events in steps]
    except MachineError as error:
        if not isinstance(trace, str):
            raise
        advice = 'Put spaces between steps, as in "A A+B - C".'
        raise MachineError(f"{error} {advice}") from None


def events_by_step(trace: Trace) -> list[frozenset[Event]]:
    """Return a trace, in any of its forms, as a set of events for each step."""
    if isinstance(trace, str):
        trace = "+".join(map(str.strip, trace.split("+"))).replace(",", " ").split()
    if not isinstance(trace, Iterable) or isinstance(trace, Mapping):
        raise MachineError(f'{trace!r:.80} is not a trace. Write one as "A A+B - C".')
    return [event_set(_events_of(step)) for step in trace]


def names_by_step(trace: Trace) -> list[Names]:
    """Return a trace as a set of event names for each step."""
    return [event_names(events) for events in events_by_step(trace)]


def write_trace(trace: Trace) -> str:
    """Return a trace as text, such as "A A+B - C"."""
    return " ".join("+".join(sorted(names)) or "-" for names in names_by_step(trace))


def _events_of(step: Any) -> Any:
    if isinstance(step, Enum):
        return [step]
    if isinstance(step, str):
        return [] if step == "-" else step.split("+")
    if isinstance(step, Reading | TraceStep):
        return step.events
    if hasattr(step, "info"):  # a step of an episode from play
        if "events" not in step.info and "labels" not in step.info:
            raise MachineError(
                "This episode has no events. Play it in a CrossProduct or a "
                "LabelledEnv, which detect them."
            )
        return step.info.get("events", step.info.get("labels"))
    return step
