"""Events: members of an Enum, or just their names."""

import copyreg
import difflib
from collections.abc import Iterable, Mapping
from enum import Enum, EnumType
from functools import cache
from typing import Any, cast

from crm_tutorial.machine.errors import MachineError

Event = Enum | str


def event_set(events: Any) -> frozenset[Any]:
    """Return the events that happened in one step. All events enter through here.

    They come as a set or a list, or as a dictionary of `{event: True or False}`.
    """
    if isinstance(events, (set, frozenset)):
        return frozenset(events)
    if isinstance(events, Mapping):
        if all(value in (True, False) for value in events.values()):
            return frozenset(event for event, value in events.items() if value)
    elif isinstance(events, Iterable) and not isinstance(events, (str, bytes)):
        return frozenset(events)
    raise MachineError(
        f"The events are {events!r:.80}. Give a set, even of one event or none, such "
        'as {Symbol.A}, {"A"} or set(), or a dictionary of {event: True or False}.'
    )


def event_names(events: Any) -> frozenset[str]:
    """Return the names of the events that happened in one step."""
    return frozenset(map(name_of, event_set(events)))


def name_of(event: Event) -> str:
    """Return the name of an event, which is a member of an Enum or a name already."""
    if not isinstance(event, Event):
        raise MachineError(
            f"{event!r:.80} is not an event. Give a member of an Enum, or its name."
        )
    return event.name if isinstance(event, Enum) else event


def members_of(known: type[Enum], events: Any) -> frozenset[Enum]:
    """Return one step's events as members of a machine's Enum, matched by name.

    A larger Enum may have events that the machine does not read. Any other unknown
    name is refused, since it may be misspelt.
    """
    members, found = known.__members__, set()
    for event in event_set(events):
        if (name := name_of(event)) in members:
            found.add(members[name])
        elif not set(members) <= set(getattr(type(event), "__members__", ())):
            raise MachineError(unknown_event(name, known, "The machine"))
    return frozenset(found)


def unknown_event(word: str, known: Iterable[Event], owner: str) -> str:
    """Return the message for a word that is no event, with the likeliest one."""
    events = list(known)
    names = [name_of(event) for event in events]
    spellings = {str(e.value).lower(): e.name for e in events if isinstance(e, Enum)}
    spellings |= {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(word.lower(), spellings, n=1)
    guess = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return f"{owner} has no event {word!r}.{guess} Its events are: {', '.join(names)}."


def as_enum(events: type[Enum] | Iterable[str]) -> type[Enum]:
    """Return the Enum of some events, which are one already or a list of names."""
    if isinstance(events, EnumType):
        return cast(type[Enum], events)
    if isinstance(events, Iterable) and not isinstance(events, str):
        names = list(events)
        if all(map(is_event_name, names)):
            return make_events(names)
    raise MachineError(
        f"The events are {events!r:.80}. Pass the Enum class of your events, such as "
        'Symbol, or a list of their names, each one word, such as ["key", "door"].'
    )


def is_event_name(name: Any) -> bool:
    """Say whether an Enum can have a member of this name."""
    return type(name) is str and name.isidentifier() and not name.startswith("_")


def make_events(names: Iterable[str]) -> type[Enum]:
    """Return an Enum with these member names. The same names give the same Enum."""
    return _events_named(tuple(sorted(set(names))))


class _MadeFromNames(EnumType):
    """The type of Enums that live in no module, so that pickle must remake them."""


class _Events(Enum, metaclass=_MadeFromNames):
    pass


@cache
def _events_named(names: tuple[str, ...]) -> Any:
    return cast(Any, _Events)("Event", [(name, name) for name in names])


copyreg.pickle(_MadeFromNames, lambda enum: (_events_named, (tuple(enum.__members__),)))
