"""Grid worlds drawn as text."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

import numpy as np

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.events import as_enum, make_events
from crm_tutorial.machine.labels import LabellingFunction
from crm_tutorial.worlds.base import DIRECTIONS, Cell, Outcome, Scene, TabularWorld

MAX_CELLS = 2_000_000


class GridWorld(TabularWorld):
    """A world made from a text map: `#` wall, `.` floor, `@` start, and any letters.

        world = GridWorld('''
            @.#a
            ....
        ''', slip=0.1)

    Actions: 0 right, 1 left, 2 up, 3 down. A move into a wall or off the map stays
        put. With probability `slip` a move goes sideways instead, either way alike.
    Observation: `[row, column]`, from the top left.
    Reward and end: none. See `labelling_function` for turning letters into events.
    """

    def __init__(
        self, text_map: str, slip: float = 0.0, render_mode: str | None = None
    ) -> None:
        self.desc = _read_map(text_map)
        self.slip = check_probability("slip", slip)
        self.rows, self.columns = len(self.desc), len(self.desc[0])
        marks = {
            (row, column): mark
            for row, line in enumerate(self.desc)
            for column, mark in enumerate(line)
            if mark != "."
        }
        self.walls = frozenset(cell for cell, mark in marks.items() if mark == "#")
        self.letters = {cell: mark for cell, mark in marks.items() if mark.isalpha()}
        (start,) = (cell for cell, mark in marks.items() if mark == "@")
        super().__init__(start, (self.rows, self.columns), render_mode)

    def outcomes(self, obs: Any, action: int) -> list[Outcome]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        down, right = DIRECTIONS[self.action_names[action]]
        cell, slip = as_tuple(obs), self.slip
        outcomes = [(1 - slip, self._move(cell, down, right), 0.0, False)]
        if slip:
            outcomes.append((slip / 2, self._move(cell, right, down), 0.0, False))
            outcomes.append((slip / 2, self._move(cell, -right, -down), 0.0, False))
        return outcomes

    def _move(self, here: State, down: int, right: int) -> Cell:
        row, column = cell = (here[0] + down, here[1] + right)
        inside = 0 <= row < self.rows and 0 <= column < self.columns
        return cell if inside and cell not in self.walls else here

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this world from other grids."""
        return {"map": self.desc}

    def scene(self, obs: Any) -> Scene:
        """Return what the world looks like at this observation."""
        return Scene(
            self.rows, self.columns, (obs[0], obs[1]), self.letters, self.walls
        )

    def labelling_function(
        self,
        events: type[Enum] | Iterable[str] | None = None,
        arrivals_only: bool = False,
    ) -> "CellLabels":
        """Return a labelling function that reports the letter that a step ends on.

        A letter stands for the member of `events` with that value or name, as in
        `KEY = "k"`. Without `events`, each letter is its own event, and the Enum is
        the result's `.events`. With `arrivals_only`, standing still reports nothing.
        """
        known = as_enum(events) if events else make_events(self.letters.values())
        return CellLabels(self.letters, known, arrivals_only)


class CellLabels(LabellingFunction[np.ndarray, int]):
    """Reports the event of the cell that a step ends on."""

    def __init__(
        self,
        letters: Mapping[Any, str],
        events: type[Enum],
        arrivals_only: bool = False,
    ) -> None:
        named = {e.name: e for e in events} | {e.value: e for e in events}
        if unknown := set(letters.values()) - set(named):
            letter = min(unknown)
            raise ValueError(
                f"The map has the letter {letter!r}, but {events.__name__} has no "
                f'member with that value or name. Add one, such as THING = "{letter}".'
            )
        self.events, self.arrivals_only = events, arrivals_only
        self._at: dict[State, Enum] = {cell: named[x] for cell, x in letters.items()}

    @LabellingFunction.event
    def letter(self, obs: Any, action: int, next_obs: Any) -> Enum | None:
        """Return the event under the agent after the step, if there is one."""
        cell = as_tuple(next_obs)
        if self.arrivals_only and cell == as_tuple(obs):
            return None
        return self._at.get(cell)


def _read_map(text: str) -> list[str]:
    """Return a map's rows. Lines are counted from the first that is not blank."""
    if not isinstance(text, str):
        raise TypeError("Give the map as one string, with a line for each row.")
    if len(text) > 4 * MAX_CELLS:
        raise ValueError(f"The map is too long. Keep it under {MAX_CELLS:,} cells.")
    lines = [line.strip() for line in text.lstrip("\ufeff").strip().splitlines()]
    # "a . . b" is a common way to type a map, and only then is a space not a cell.
    spaced = all(len(word) == 1 for line in lines for word in line.split())
    rows: list[str] = []
    starts: list[int] = []
    for number, line in enumerate(lines, start=1):
        if not line:
            continue
        row = "".join(line.split()) if spaced else line
        place = f"Map line {number}, {line[:40]!r},"
        for mark in sorted(set(row) - set("#.@")):
            if not mark.isalpha():
                raise ValueError(
                    f"{place} has the character {mark!r}. Use . for floor, # for a "
                    "wall, @ for the start, and letters."
                )
        if rows and len(row) != len(rows[0]):
            raise ValueError(
                f"{place} has {len(row)} cells, but line 1 has {len(rows[0])}. Make "
                "every row the same length."
            )
        starts += [number] * row.count("@")
        if len(starts) > 1:
            raise ValueError(
                f"{place} has a second start; the first is on line {starts[0]}. Keep "
                "only one @."
            )
        rows.append(row)
    if not starts:
        raise ValueError(
            f"Map lines 1 to {len(lines) or 1} have no start. Mark one with @."
        )
    if len(rows) * len(rows[0]) > MAX_CELLS:
        raise ValueError(f"The map is too large. Keep it under {MAX_CELLS:,} cells.")
    return rows
