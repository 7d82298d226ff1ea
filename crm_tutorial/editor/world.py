"""The world that an editor's machine is tried in, and the map that can redraw it."""

import re
from enum import Enum
from typing import Any

from crm_tutorial.common.arguments import check_environment
from crm_tutorial.editor.edge_text import LineError
from crm_tutorial.events import make_events
from crm_tutorial.views.grid import MAX_CELLS
from crm_tutorial.worlds.grid import CellLabels, GridWorld
from crm_tutorial.worlds.unwrapping import Env, copy_of


class Setting:
    """A world, its labels and their events. `map` is None if the world is fixed."""

    def __init__(
        self, world: str | Env, labels: Any, events: type[Enum] | None
    ) -> None:
        world = GridWorld(world) if isinstance(world, str) else world
        check_environment(world, "world")
        if labels is None and isinstance(world, GridWorld):
            labels = _cell_labels(world, events or make_events(()), arrivals_only=False)
        elif labels is None and hasattr(world, "labelling_function"):
            labels = world.labelling_function()
        if labels is None:
            raise TypeError(
                f"{type(world.unwrapped).__name__} has no labelling function of its "
                "own. Pass one as labels=."
            )
        events = getattr(labels, "events", events)
        if events is None:
            raise TypeError(
                "Neither the text nor the labelling function lists the events. Pass a "
                "machine in place of the text, or set labels.events to their Enum."
            )
        # A copy, since drawing a route means walking about in it.
        self.world, self.labels, self.events = copy_of(world), labels, events
        self._first_events = events
        # Other worlds and labels have rules of their own, which a map does not show.
        self.map: str | None = None
        if type(world) is GridWorld and type(labels) is CellLabels:
            self.map, self._slip = "\n".join(world.desc), world.slip

    def redraw(self, text_map: str) -> None:
        """Change to another map, with the same slip and the same kind of labels."""
        if self.map is None or text_map == self.map:
            return
        try:
            world = GridWorld(text_map, self._slip)
        except ValueError as error:
            raise LineError(str(error), _line_blamed(str(error), text_map)) from None
        if world.rows * world.columns > MAX_CELLS:
            raise ValueError(f"Keep the map to {MAX_CELLS:,} cells, to be drawn.")
        labels = _cell_labels(world, self._first_events, self.labels.arrivals_only)
        self.world, self.labels, self.events = world, labels, labels.events
        self.map = text_map

    def key(self) -> str:
        """List the events, each with its letter on the map if that is not its name."""
        letters = {event.name: event.value for event in self._first_events}
        return ", ".join(
            f"{name} ({letter})" if isinstance(letter, str) and letter != name else name
            for name, letter in ((e.name, letters.get(e.name)) for e in self.events)
        )


def _line_blamed(message: str, text_map: str) -> int | None:
    """GridWorld counts its lines from the first that is not blank."""
    blank = text_map.removesuffix(text_map.lstrip()).count("\n")
    named = re.match(r"Map line (\d+)", message)
    return blank + int(named[1]) if named else None


def _cell_labels(
    world: GridWorld, events: type[Enum], arrivals_only: bool
) -> CellLabels:
    """Label a map. A letter that stands for none of `events` becomes a new event."""
    names = {e.name: e.name for e in events} | {e.value: e.name for e in events}
    if new := set(world.letters.values()) - set(names):
        events = make_events([*names.values(), *new])
    found = {cell: names.get(letter, letter) for cell, letter in world.letters.items()}
    return CellLabels(found, events, arrivals_only)
