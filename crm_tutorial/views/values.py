"""Values and policies on the grid: one layer for each machine configuration."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crm_tutorial.common.arguments import space_of
from crm_tutorial.common.observations import State, as_tuple, from_tuple
from crm_tutorial.exact.explorer import reachable_states
from crm_tutorial.views.grid import Board, arrow, scene_at
from crm_tutorial.views.panels import amount, name_configuration
from crm_tutorial.views.picture import (
    GREY,
    INK,
    PAGE_WIDTH,
    PALE_ORANGE,
    PAPER,
    RED,
    Picture,
    box,
    side_by_side,
    text,
)
from crm_tutorial.worlds.base import DIRECTIONS, Cell, Scene
from crm_tutorial.worlds.episodes import action_probabilities, as_function
from crm_tutorial.worlds.features import action_names
from crm_tutorial.worlds.product import split
from crm_tutorial.worlds.unwrapping import Env


class Layer(NamedTuple):
    """The cells that can be reached in one configuration, and their observations."""

    title: str
    configuration: State
    scene: Scene
    observations: dict[Cell, Any]
    action_names: tuple[str, ...]

    def board(self) -> Board:
        """Return a board with cells large enough to hold a number."""
        return Board(self.scene, self.title, width=max(266, 34 * self.scene.columns))


def layers_of(
    env: Env,
    configurations: Sequence[Any] | None = None,
    states: Iterable[State] | None = None,
) -> list[Layer]:
    """Sort states into layers, lowest counts first, or into those asked for.

    By default the states are all that an episode can reach.
    """
    wanted = [as_tuple(configuration) for configuration in configurations or ()]
    if states is None:
        counts = (count for _, *c in wanted for count in c)
        states = reachable_states(env, max(counts, default=0))
    names, space = action_names(env), space_of(env, "observation")
    found: dict[tuple[State, str], Layer] = {}
    for state in states:
        scene, configuration = scene_at(env, state), split(env, state)[1]
        key = (configuration, scene.phase)
        if key not in found:
            caption = configuration and name_configuration(configuration)
            title = ", ".join(part for part in (caption, scene.phase) if part)
            found[key] = Layer(title, configuration, scene, {}, names)
        found[key].observations[scene.agent] = from_tuple(state, space)
    layers = [found[key] for key in sorted(found, key=lambda k: (sum(k[0][1:]), k))]
    if not wanted:
        return layers
    if missing := set(wanted) - {layer.configuration for layer in layers}:
        raise ValueError(
            f"The configuration {min(missing)} cannot be reached. Give each as "
            f"(u, *c), such as {layers[0].configuration}."
        )
    return [layer for c in wanted for layer in layers if layer.configuration == c]


def pages_of(layers: list[Layer]) -> list[list[Layer]]:
    """Group layers into as many as fit on a screen, in order of machine state."""
    size = _per_row(layers[0]) * (2 if layers[0].scene.rows <= 4 else 1)
    pages = (layers[first : first + size] for first in range(0, len(layers), size))
    return [sorted(page, key=lambda layer: layer.configuration) for page in pages]


def _per_row(layer: Layer) -> int:
    return max(1, int(PAGE_WIDTH // layer.board().picture("", "", {}).width))


def _chosen(env: Env, source: Any, configurations: Sequence[Any] | None) -> list[Layer]:
    # A solution lists its states. An agent's table has too few, or imagined ones.
    table = getattr(source, "q_values", None)
    layers = layers_of(
        env, configurations, table if isinstance(table, Mapping) else None
    )
    return layers if configurations or len(layers) <= 4 else pages_of(layers)[0]


def draw_values(
    env: Env, source: Any, configurations: Sequence[Any] | None = None
) -> Picture:
    """Draw the value and the greedy action in each cell, for an agent or a solution.

    `configurations` lists the layers to draw, each as `(u, *c)`. By default they are
    those with the lowest counts. A dot shows a cell where all the actions tie.
    """
    if not hasattr(source, "q_values"):
        raise TypeError(
            f"A {type(source).__name__} has no q_values. Pass an agent or what solve "
            "returned, or draw a policy with draw_policy."
        )
    layers = _chosen(env, source, configurations)
    return draw_q_values(layers, partial(legal_q_values, source))


def legal_q_values(source: Any, obs: Any) -> np.ndarray:
    """Return Q-values, with NaN for each action that an agent knows is masked."""
    q = np.array(source.q_values(obs), dtype=float)
    allowed = hasattr(source, "legal_actions") and source.legal_actions(as_tuple(obs))
    if allowed:
        q[np.setdiff1d(range(len(q)), allowed)] = np.nan
    return q


def draw_q_values(
    layers: list[Layer],
    q_values: Callable[[Any], np.ndarray],
    scale: tuple[float, float] | None = None,
) -> Picture:
    """Draw layers of Q-values, shaded between the two ends of `scale`."""
    tables = [
        {cell: q_values(obs) for cell, obs in layer.observations.items()}
        for layer in layers
    ]
    values = (np.nanmax(q) for table in tables for q in table.values())
    best = [value for value in values if np.isfinite(value)]
    low, high = scale or (min(best, default=0), max(best, default=0))
    pictures = []
    for layer, table in zip(layers, tables, strict=True):
        board, shapes, fills = layer.board(), "", {}
        for cell, q in table.items():
            (x, y), value = board.centre(cell), np.nanmax(q)
            fills[cell] = _shade((value - low) / (high - low) if high > low else 0)
            name = "•" if _no_preference(q) else layer.action_names[np.nanargmax(q)]
            shift = 4 if cell in layer.scene.letters else 0
            shapes += _action(x + shift, y - 5, name, 13)
            shapes += text(x, y + board.size * 0.3, _two_figures(value), 9.5)
        alt = f"Values and greedy actions for {layer.title or 'each cell'}."
        pictures.append(board.picture(shapes + _letters(board), alt, fills))
    legend = _legend(low, high)
    return side_by_side(
        side_by_side(*pictures, per_row=_per_row(layers[0])), legend, per_row=1
    )


def _no_preference(q: np.ndarray) -> bool:
    """Say if there is a choice, and all of it ties. NaN and -inf are no choice."""
    choices = q[q > -np.inf]
    return len(choices) != 1 and np.allclose(choices, choices[:1], rtol=1e-12, atol=0)


def draw_policy(
    env: Env, policy: Any, configurations: Sequence[Any] | None = None
) -> Picture:
    """Draw a policy's action in each cell, or the probabilities where it is random.

    `policy` is anything that `evaluate` takes. `configurations` is as in `draw_values`.
    """
    return draw_choices(_chosen(env, policy, configurations), as_function(policy))


def draw_choices(layers: list[Layer], policy: Callable[[Any], Any]) -> Picture:
    """Draw a policy on layers. A cell that its table leaves out stays empty."""
    pictures, gaps = [], []
    for layer in layers:
        board, shapes = Board(layer.scene, layer.title, width=420), ""
        fills = dict.fromkeys(layer.scene.letters, PALE_ORANGE)
        for cell, obs in layer.observations.items():
            try:
                p = action_probabilities(policy(obs), len(layer.action_names), obs)
            except KeyError as gap:
                gaps.append(gap)
                continue
            x, y = board.centre(cell)
            chosen = np.flatnonzero(p > 0.005)
            if len(chosen) == 1:
                shapes += _action(x, y, layer.action_names[chosen[0]], board.size * 0.4)
                continue
            fills[cell] = _shade(0.5)
            for line, action in enumerate(chosen):
                height = y + board.size * 0.8 * ((line + 0.5) / len(chosen) - 0.5)
                shapes += _action(x - 12, height, layer.action_names[action], 10)
                shapes += text(x + 8, height, f"{p[action]:.0%}", 10, bold=True)
        alt = f"The policy's actions for {layer.title or 'each cell'}."
        pictures.append(board.picture(shapes + _letters(board), alt, fills))
    if len(gaps) == sum(len(layer.observations) for layer in layers):
        raise gaps[0]  # with no answer anywhere, the policy itself is at fault
    return side_by_side(*pictures, per_row=max(1, int(PAGE_WIDTH // pictures[0].width)))


def _action(x: float, y: float, name: str, length: float) -> str:
    if name in DIRECTIONS:
        return arrow(x, y, *DIRECTIONS[name], length, INK)
    return text(x, y, name.split()[0], 11, GREY)


def _letters(board: Board) -> str:
    """Put each letter in its cell's corner, clear of the arrow."""
    shapes, inset = "", board.size / 2 - 6
    for cell, letter in board.scene.letters.items():
        x, y = board.centre(cell)
        shapes += box(x - inset - 5, y - inset - 5, 11, 13, PALE_ORANGE, RED)
        shapes += text(x - inset, y - inset + 1, letter, 11, bold=True)
    return shapes


def _two_figures(value: float) -> str:
    figures = f"{round(value, 2) + 0:.{2 if abs(value) < 10 else 0}f}"
    return figures.replace("-", "−").replace("inf", "∞")


def _shade(share: float) -> str:
    """Blend from white to sky blue, which keeps dark text legible on every cell."""
    rgb = 255 + np.clip(share, 0, 1) * (np.array([86, 180, 233]) - 255)
    return "#{:02x}{:02x}{:02x}".format(*rgb.round().astype(int))


def _legend(low: float, high: float) -> Picture:
    body = text(92, 10, f"value {amount(round(low, 2))}", 11, GREY, "end")
    body += "".join(box(98 + 14 * i, 4, 14, 12, _shade(i / 7), PAPER) for i in range(8))
    body += text(216, 10, amount(round(high, 2)), 11, GREY, "start")
    return Picture(body, 260, 24, "Darker cells are worth more.")
