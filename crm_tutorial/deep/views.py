"""Pictures of the open field: a trail across it, and a network's values over it."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from crm_tutorial.common.observations import as_tuple
from crm_tutorial.deep.dqn import DQNAgent
from crm_tutorial.deep.field import HEADINGS, RADIUS, OpenField
from crm_tutorial.deep.network import Network
from crm_tutorial.machine.edges import check_configuration
from crm_tutorial.views.picture import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE_GREY,
    PALE_ORANGE,
    PAPER,
    Picture,
    box,
    side_by_side,
    text,
)
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.product import world_of
from crm_tutorial.worlds.unwrapping import Env

LEFT, TOP, SIDE = 36, 26, 240  # the square, in pixels
CELLS, ARROWS, SHADES = 30, 10, 16


def field_of(env: Env) -> OpenField:
    """Return the open field that an environment is played in."""
    field = world_of(env).unwrapped
    if not isinstance(field, OpenField):
        raise TypeError(
            f"This picture is of an OpenField, but the world is {type(field).__name__}."
            " For a grid, use draw_episode or draw_values."
        )
    return field


def draw_field(source: Episode | Env, title: str = "") -> Picture:
    """Draw an open field, a task in one, or an episode from `play` with its trail."""
    if not isinstance(source, Episode):
        return draw_trail(field_of(source), [], title)
    observations = [*(step.obs for step in source), source.obs]
    return draw_trail(field_of(source.env), observations, title)


def draw_trail(
    field: OpenField, observations: Sequence[Any], title: str = ""
) -> Picture:
    """Draw the way through some observations, each of which begins with x and y."""
    shapes = box(LEFT, TOP, SIDE, SIDE, PALE_GREY) + _places(field, PALE_ORANGE)
    points = [_pixel(*as_tuple(obs)[:2]) for obs in observations]
    if points:
        way = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        shapes += (
            f'<polyline points="{way}" fill="none" stroke="{BLUE}" stroke-width="2.5" '
            f'stroke-linejoin="round" opacity=".6"/>'
        )
        shapes += "".join(
            _disc(*point, 2, BLUE, "none") for point in sorted(set(points))
        )
        shapes += _disc(*points[0], 5, PAPER, BLUE) + _disc(*points[-1], 7, BLUE, PAPER)
    shapes += _letters(field)  # last, so that the agent hides none
    alt = f"An open field with places {', '.join(field.places)}"
    alt += ", and a trail from a hollow dot to the agent." if points else "."
    return _framed(shapes, title, alt)


def draw_field_values(
    agent: DQNAgent, configurations: Sequence[Any] | None = None
) -> Picture:
    """Draw a `DQNAgent`'s value and greedy action all over its open field.

    There is a square for each of `configurations`, given as `(u, *c)`. By default,
    that is each running state with the counters as they start.
    """
    machine = agent.env.product.crm
    if configurations is None:
        configurations = [(u, *machine.c_0) for u in machine.U]
    return draw_network(agent, agent.network, configurations)


def q_over_field(
    agent: DQNAgent, network: Network, configuration: Any, cells: int = CELLS
) -> np.ndarray:
    """Return `q[row, column, action]` at a grid of points, from the top left."""
    field, encoding = field_of(agent.env), agent.env.encoding
    if encoding.world_space != field.observation_space:
        raise TypeError(
            "The agent does not observe [x, y]. Remove the field's wrapper."
        )
    u, *c = as_tuple(configuration)
    check_configuration(u, tuple(c), encoding.machine.U, encoding.machine.c_0)
    points = np.stack(np.meshgrid(_middles(cells), -_middles(cells)), axis=-1)
    memory = np.tile(encoding.memory(u, tuple(c)), (cells, cells, 1))
    return network(encoding.join({"world": points}, memory))


def draw_network(
    agent: DQNAgent,
    network: Network,
    configurations: Sequence[Any],
    scale_by: Network | None = None,
) -> Picture:
    """Draw one of the agent's networks. Shades span its values and `scale_by`'s."""
    field, names = field_of(agent.env), agent.env.product.crm.state_names
    squares = []
    for configuration in configurations:
        values = q_over_field(agent, network, configuration).max(-1)
        span = q_over_field(agent, scale_by or network, configuration).max(-1)
        low, high = min(span.min(), values.min()), max(span.max(), values.max())
        actions = q_over_field(agent, network, configuration, ARROWS).argmax(-1)
        shapes = _shading((values - low) / (high - low or 1))
        shapes += _places(field, "none") + _arrows(field, actions) + _letters(field)
        u, *c = as_tuple(configuration)
        title = f"u = {u}" + (f" ({names[u]})" if u in names else "")
        title += f", c = {', '.join(map(str, c))}" if c else ""
        square = _framed(shapes, title, "Values and greedy actions over the field.")
        squares.append(side_by_side(square, _legend(low, high), per_row=1))
    if not squares:
        raise ValueError("configurations is empty. Give each one as (u, *c).")
    return side_by_side(*squares, per_row=3)


def _middles(cells: int) -> np.ndarray:
    return (2 * np.arange(cells) + 1) / cells - 1


def _pixel(x: float, y: float) -> tuple[float, float]:
    return LEFT + SIDE * (1 + x) / 2, TOP + SIDE * (1 - y) / 2


def _disc(x: float, y: float, radius: float, fill: str, stroke: str) -> str:
    return (
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius:.0f}" fill="{fill}" '
        f'stroke="{stroke}" stroke-width="2"/>'
    )


def _places(field: OpenField, fill: str) -> str:
    centres = (_pixel(*centre) for centre in field.places.values())
    return "".join(_disc(x, y, RADIUS * SIDE / 2, fill, ORANGE) for x, y in centres)


def _letters(field: OpenField) -> str:
    places = field.places.items()
    return "".join(text(*_pixel(*at), name, 17, bold=True) for name, at in places)


def _framed(shapes: str, title: str, alt: str) -> Picture:
    """Add the axes and the title."""
    shapes += box(LEFT, TOP, SIDE, SIDE, "none", GREY)
    for at, across, up in ((-1, "−1", "−1"), (0, "x", "y"), (1, "1", "1")):
        x, y = _pixel(at, at)
        shapes += text(x, TOP + SIDE + 11, across, 11, GREY)
        shapes += text(LEFT - 6, y, up, 11, GREY, "end")
    shapes += text(LEFT, TOP / 2, title, 12.5, INK, "start", bold=True)
    alt = f"{title}: {alt}" if title else alt
    return Picture(shapes, LEFT + SIDE + 14, TOP + SIDE + 24, alt)


def _shade(level: int) -> str:
    """Blend from white to a blue on which dark arrows still show."""
    rgb = 255 + level / (SHADES - 1) * (np.array([60, 160, 222]) - 255)
    return "#{:02x}{:02x}{:02x}".format(*rgb.round().astype(int))


def _shading(shares: np.ndarray) -> str:
    """Fill each cell by its share. One path for each shade keeps the picture small."""
    size, paths = SIDE // CELLS, dict.fromkeys(range(SHADES), "")
    levels = np.clip(np.nan_to_num(shares) * SHADES, 0, SHADES - 1).astype(int)
    for row, cells in enumerate(levels.tolist()):
        x = LEFT
        for level, run in groupby(cells):
            width = size * len(list(run))
            paths[level] += f"M{x} {TOP + row * size}h{width}v{size}h-{width}z"
            x += width
    return "".join(
        f'<path d="{path}" fill="{_shade(level)}" shape-rendering="crispEdges"/>'
        for level, path in paths.items()
        if path
    )


def _arrows(field: OpenField, actions: np.ndarray) -> str:
    path, middles, headings = "", _middles(ARROWS), list(HEADINGS.values())
    for (row, column), action in np.ndenumerate(actions):
        point = middles[column], -middles[row]
        if any(math.dist(point, centre) < 0.1 for centre in field.places.values()):
            continue  # a letter goes here
        x, y = _pixel(*point)
        dx, dy = headings[action][0], -headings[action][1]
        # The shaft, then each side of the head from the tip.
        path += f"M{x - 5 * dx:.0f} {y - 5 * dy:.0f}l{10 * dx} {10 * dy}"
        path += f"m{3 * (dy - dx)} {-3 * (dx + dy)}l{3 * (dx - dy)} {3 * (dx + dy)}"
        path += f"l{-3 * (dx + dy)} {3 * (dx - dy)}"
    return f'<path d="{path}" fill="none" stroke="{INK}" stroke-width="1.2"/>'


def _legend(low: float, high: float) -> Picture:
    # The numbers differ between processors, so they stay out of the alt text.
    lowest, highest = (f"{n:,.2f}".replace("-", "−") for n in (low, high))
    left, width = LEFT + 86, 6 * SHADES
    body = text(left - 6, 8, f"value {lowest}", 11, GREY, "end")
    for level in range(SHADES):
        body += box(left + 6 * level, 2, 6, 12, _shade(level), "none")
    body += box(left, 2, width, 12, "none")
    body += text(left + width + 6, 8, highest, 11, GREY, "start")
    return Picture(body, LEFT + SIDE, 24, "Darker is worth more.")
