"""Office World and its four tasks, after Toro Icarte et al. (JAIR 2022)."""

from enum import Enum
from functools import cache
from typing import Any

from crm_tutorial.machine.core import RewardMachine
from crm_tutorial.machine.edges import END, Edge
from crm_tutorial.worlds.base import DIRECTIONS, Cell, Outcome, Scene, TabularWorld
from crm_tutorial.worlds.grid import CellLabels
from crm_tutorial.worlds.product import CrossProduct

WIDTH, HEIGHT = 12, 9
PLACES = {
    "a": [(1, 1)],
    "b": [(1, 7)],
    "c": [(10, 7)],
    "d": [(10, 1)],
    "e": [(7, 4)],
    "f": [(8, 2), (3, 6)],
    "g": [(4, 4)],
    "n": [(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)],
}
LETTERS = {xy: letter for letter, places in PLACES.items() for xy in places}
DOORS = {
    *(((x, y), (x + 1, y)) for x in (2, 5, 8) for y in (1, 7)),
    *(((x, 5), (x, 6)) for x in (1, 4, 7, 10)),
    *(((x, 2), (x, 3)) for x in (1, 10)),
}


class OfficeEvent(Enum):
    """The events of Office World. Each value is the event's letter on the map."""

    A = "a"
    B = "b"
    C = "c"
    D = "d"
    MAIL = "e"
    COFFEE = "f"
    OFFICE = "g"
    PLANT = "n"


class OfficeWorld(TabularWorld):
    """Twelve rooms of 3 by 3 cells, with walls between the cells and some doors.

    Actions: 0 up, 1 right, 2 down, 3 left. A move into a wall stays put.
    Observation: `[x, y]`, from the bottom left. The agent starts at (2, 1).
    Reward and end: none. See `OfficeEvent` and `OfficeMachine`.
    """

    action_names = ("up", "right", "down", "left")

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__((2, 1), (WIDTH, HEIGHT), render_mode)

    def outcomes(self, obs: Any, action: int) -> list[Outcome]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        down, right = DIRECTIONS[self.action_names[action]]
        here, there = (obs[0], obs[1]), (obs[0] + right, obs[1] - down)
        return [(1.0, there if _connected(here, there) else here, 0.0, False)]

    def scene(self, obs: Any) -> Scene:
        """Return what the world looks like at this observation."""
        letters = {_cell(xy): letter for xy, letter in LETTERS.items()}
        return Scene(
            HEIGHT, WIDTH, _cell(obs), letters, fences=_fences(), y_points_up=True
        )

    def labelling_function(self) -> CellLabels:
        """Return the labelling function that reports each `OfficeEvent`."""
        return CellLabels(LETTERS, OfficeEvent)


def _connected(a: Cell, b: Cell) -> bool:
    same_room = (a[0] // 3, a[1] // 3) == (b[0] // 3, b[1] // 3)
    return same_room or (a, b) in DOORS or (b, a) in DOORS


def _cell(xy: Any) -> Cell:
    return HEIGHT - 1 - xy[1], xy[0]


@cache
def _fences() -> frozenset[tuple[Cell, Cell]]:
    return frozenset(
        (_cell((x, y)), _cell(neighbour))
        for x in range(WIDTH)
        for y in range(HEIGHT)
        for neighbour in ((x + 1, y), (x, y - 1))
        if neighbour[0] < WIDTH and neighbour[1] >= 0
        if not _connected((x, y), neighbour)
    )


# For each task and state: the events that make progress, and where they lead.
TASKS = {
    1: {0: {"COFFEE": 1}, 1: {"OFFICE": END}},
    2: {0: {"MAIL": 1}, 1: {"OFFICE": END}},
    3: {
        0: {"MAIL": 1, "COFFEE": 2},
        1: {"COFFEE": 3},
        2: {"MAIL": 3},
        3: {"OFFICE": END},
    },
    4: {0: {"A": 1}, 1: {"B": 2}, 2: {"C": 3}, 3: {"D": END}},
}


class OfficeMachine(RewardMachine):
    """The machine for an Office World task. Success pays 1; a plant ends it with 0.

    Task 1: fetch coffee, then go to the office.
    Task 2: fetch the mail, then go to the office.
    Task 3: fetch both, in either order, then go to the office.
    Task 4: patrol A, B, C and D in that order.
    """

    u_0 = 0

    def __init__(self, task: int = 1) -> None:
        if task not in TASKS:
            raise ValueError(f"There is no Office task {task!r}. Use 1, 2, 3 or 4.")
        edges = []
        for u, progress in TASKS[task].items():
            edges.append(Edge(u, "PLANT", END))
            for event, target in progress.items():
                edges.append(Edge(u, event, target, reward=float(target == END)))
            edges.append(Edge(u, "", u))
        super().__init__(OfficeEvent, edges)


class OfficeTask(CrossProduct):
    """The environment `crm_tutorial/OfficeTask-v0`. It observes `[x, y, u]`."""

    metadata = OfficeWorld.metadata

    def __init__(
        self, task: int = 1, max_steps: int = 1000, render_mode: str | None = None
    ) -> None:
        world = OfficeWorld(render_mode)
        lf = world.labelling_function()
        super().__init__(world, OfficeMachine(task), lf, max_steps)
