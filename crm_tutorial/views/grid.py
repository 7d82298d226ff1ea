"""Pictures of a grid world, with the agent and the way it came."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crm_tutorial.common.observations import State
from crm_tutorial.views.panels import name_configuration
from crm_tutorial.views.picture import (
    BLUE,
    GREY,
    INK,
    PALE_BLUE,
    PALE_GREY,
    PALE_ORANGE,
    PAPER,
    Picture,
    box,
    side_by_side,
    text,
)
from crm_tutorial.worlds.base import Cell, Scene, fence_ends
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.features import dynamics_of, scene_of
from crm_tutorial.worlds.product import split, world_of
from crm_tutorial.worlds.unwrapping import Env

MAX_CELLS = 2_500
MARGIN, TITLE = 20, 22
Move = tuple[Cell, Cell]


class Board:
    """A scene's geometry: where each cell lies in a picture."""

    def __init__(self, scene: Scene, title: str = "", width: int = 340) -> None:
        if scene.rows * scene.columns > MAX_CELLS:
            raise ValueError(f"Only grids of up to {MAX_CELLS:,} cells can be drawn.")
        self.scene, self.title = scene, title
        self.size = max(16, min(46, width // max(scene.columns, scene.rows)))
        self.top = TITLE + 4 if title else 8

    def centre(self, cell: Cell) -> tuple[float, float]:
        """Return the (x, y) of a cell's middle."""
        row, column = cell
        return MARGIN + (column + 0.5) * self.size, self.top + (row + 0.5) * self.size

    def picture(self, shapes: str, alt: str, fills: Mapping[Cell, str]) -> Picture:
        """Draw the cells, their numbers and the walls, and put `shapes` on top."""
        scene, size = self.scene, self.size
        width, height = scene.columns * size, scene.rows * size
        parts = [box(MARGIN, self.top, width, height, PALE_GREY)]
        for cell, fill in {**fills, **dict.fromkeys(scene.walls, GREY)}.items():
            x, y = self.centre(cell)
            parts.append(box(x - size / 2, y - size / 2, size, size, fill))
        for column in range(scene.columns):
            x = self.centre((0, column))[0]
            parts.append(box(x - size / 2, self.top, size, height, "none"))
            parts.append(text(x, self.top + height + 10, column, 10, GREY))
        for row in range(scene.rows):
            y = self.centre((row, 0))[1]
            number = scene.rows - 1 - row if scene.y_points_up else row
            parts.append(box(MARGIN, y - size / 2, width, size, "none"))
            parts.append(text(MARGIN - 10, y, number, 10, GREY))
        walls = "".join(
            f"M{MARGIN + x1 * size} {self.top + y1 * size}"
            f"L{MARGIN + x2 * size} {self.top + y2 * size}"
            for x1, y1, x2, y2 in map(fence_ends, sorted(scene.fences))
        )
        parts.append(f'<path d="{walls}" stroke="{INK}" stroke-width="2.5"/>')
        parts.append(text(MARGIN, TITLE / 2 + 2, self.title, 12.5, INK, "start", True))
        full_width = MARGIN + max(width, 7 * len(self.title)) + 10
        return Picture("".join(parts) + shapes, full_width, self.top + height + 22, alt)


def arrow(x: float, y: float, down: int, right: int, length: float, colour: str) -> str:
    """Return an arrow centred on (x, y)."""
    angle = {(0, 1): 0, (1, 0): 90, (0, -1): 180, (-1, 0): 270}[down, right]
    return (
        f'<path transform="translate({x:.0f} {y:.0f})rotate({angle})" fill="none" '
        f'd="M{-length / 2:.0f} 0h{length:.0f}m-4-4 4 4-4 4" stroke="{colour}" '
        f'stroke-width="2"/>'
    )


def draw_scene(
    scene: Scene,
    moves: Iterable[Move] | None = None,
    title: str = "",
    agent: bool = True,
) -> Picture:
    """Draw a scene, with arrows for moves and a count of the steps that stayed put."""
    board, ribbon, shapes, badges = Board(scene, title), "", "", ""
    size = board.size
    for ((row, column), (next_row, next_column)), times in Counter(moves or ()).items():
        down, right = next_row - row, next_column - column
        x, y = board.centre((row, column))
        if down == right == 0:
            badges += _badge(x, max(y - size / 2, board.top + 4), f"↺{times}")
        elif abs(down) + abs(right) == 1:
            ribbon += f"M{x:.0f} {y:.0f}l{size * right} {size * down}"
            # Each direction keeps to its own lane, so that a return trip shows.
            x, y = x + size * (right / 2 - down / 6), y + size * (down / 2 + right / 6)
            shapes += arrow(x, y, down, right, size * 0.42, BLUE)
    if ribbon:
        shapes = (
            f'<path d="{ribbon}" stroke="{BLUE}" stroke-width="{size * 0.6:.0f}" '
            f'stroke-linecap="round" opacity=".13"/>{shapes}'
        )
    if agent:
        x, y = board.centre(scene.agent)
        fill = PALE_BLUE if scene.agent in scene.letters else BLUE
        shapes += (
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{size * 0.2 + 3:.0f}" fill="{fill}" '
            f'stroke="{BLUE}" stroke-width="3"/>'
        )
    for cell, letter in scene.letters.items():
        shapes += text(*board.centre(cell), letter, round(size * 0.3 + 6), bold=True)
    alt = f"A grid of {scene.rows} by {scene.columns}"
    if title:
        alt = f"{title}: {alt}"
    if agent:
        alt += f", with the agent in row {scene.agent[0]}, column {scene.agent[1]}"
    fills = dict.fromkeys(scene.letters, PALE_ORANGE)
    picture = board.picture(shapes + badges, alt + ".", fills)
    return picture if moves is None else _with_key(picture, needed=bool(badges))


def _with_key(grid: Picture, needed: bool) -> Picture:
    """Explain the badge below a trail. Its room is kept, so that nothing jumps."""
    y = grid.height + 5
    key = _badge(MARGIN + 10, y, "↺n")
    key += text(MARGIN + 25, y, "stayed put for n steps", 10.5, GREY, "start")
    body = grid.body + key if needed else grid.body
    return Picture(body, max(grid.width, 160), y + 11, grid.alt)


def _badge(x: float, y: float, words: str) -> str:
    width = 6 * len(words) + 8
    card = box(x - width / 2, y - 7, width, 13, PAPER, BLUE)
    return card + text(x, y - 1, words, 10, BLUE)


def scene_at(env: Env, obs: Any) -> Scene:
    """Return the scene for an observation of a grid world or its cross-product."""
    scene = scene_of(world_of(env), split(env, obs)[0])
    if scene is None:
        name = type(world_of(env).unwrapped).__name__
        raise TypeError(f"{name} is not a grid world, so there is no grid to draw.")
    return scene


def draw_world(env: Env, obs: Any = None, title: str = "") -> Picture:
    """Draw a grid world at an observation, by default at its start."""
    if obs is None:
        env = world_of(env).unwrapped
        obs = dynamics_of(env).starts[0][1]
    return draw_scene(scene_at(env, obs), title=title)


def draw_path(env: Env, observations: Sequence[Any], title: str = "") -> Picture:
    """Draw a grid world at the last observation, with the trail through them all."""
    scenes = [scene_at(env, obs) for obs in observations]
    moves = itertools.pairwise(scene.agent for scene in scenes)
    return draw_scene(scenes[-1], moves, title)


def draw_episode(episode: Episode, title: str = "") -> Picture:
    """Draw where an episode from `play` has got to, and the trail behind it."""
    return draw_path(episode.env, [*(s.obs for s in episode), episode.obs], title)


def draw_layers(episode: Episode, per_row: int = 3) -> Picture:
    """Draw an episode on one copy of the grid per machine configuration it visited."""
    env = episode.env
    layers: dict[State, list[tuple[Scene, Scene]]] = {}
    for step in episode:
        moves = layers.setdefault(split(env, step.obs)[1], [])
        moves.append((scene_at(env, step.obs), scene_at(env, step.next_obs)))
    if not layers or () in layers:
        raise ValueError("Layers need at least one step played in a CrossProduct.")
    pictures = [
        draw_scene(
            moves[0][0],
            [(before.agent, after.agent) for before, after in moves],
            f"{number}. {name_configuration(configuration)}",
            agent=False,
        )
        for number, (configuration, moves) in enumerate(layers.items(), start=1)
    ]
    return side_by_side(*pictures, per_row=per_row)
