"""A hierarchical agent on the grid: a map for each option, and its route by option."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.hierarchy.agent import HierarchicalQLearningAgent
from crm_tutorial.hierarchy.options import Commitment, Options
from crm_tutorial.views.grid import Board, scene_at
from crm_tutorial.views.panels import counted
from crm_tutorial.views.picture import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALE_ORANGE,
    PAPER,
    PURPLE,
    RED,
    Picture,
    side_by_side,
    text,
)
from crm_tutorial.views.values import Layer, draw_q_values, layers_of
from crm_tutorial.worlds.base import Cell
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env

# Each option's line differs in its dashes too, and each leg is numbered.
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE)
DASHES = ("none", "7 3", "2 3", "9 3 2 3")
MAX_NUMBERED = 10


class Leg(NamedTuple):
    """The cells that an episode passed through while one option was active."""

    option: int
    style: int  # options get theirs in the order in which they first become active
    cells: list[Cell]


def draw_options(agent: Any, names: Sequence[str] | None = None) -> Picture:
    """Draw each option's values and greedy arrows, on a map of its own.

    `names` lists the options to draw, by default all. An option sees only the world,
    so one map holds for every machine state and count.
    """
    if not isinstance(agent, HierarchicalQLearningAgent):
        raise TypeError(
            f"A {type(agent).__name__} has no options. Pass a "
            "HierarchicalQLearningAgent, or draw this one with draw_values."
        )
    known = [option.name for option in agent.options]
    wanted = [names] if isinstance(names, str) else names or known
    if unknown := [name for name in wanted if name not in known]:
        raise ValueError(f"There is no option {unknown[0]!r}. Choose from {known}.")
    layers = option_layers(agent, [known.index(name) for name in wanted])
    return draw_q_values(layers, partial(option_q_values, agent))


def offered_layers(
    agent: HierarchicalQLearningAgent, layers: list[Layer]
) -> tuple[list[Layer], Callable[[State], np.ndarray]]:
    """Return the layers of the options offered in `layers`, and their Q-values."""
    states = (as_tuple(obs) for layer in layers for obs in layer.observations.values())
    offered = {option for state in states for option in agent.options.offered(state)}
    return option_layers(agent, sorted(offered)), partial(option_q_values, agent)


def option_layers(
    agent: HierarchicalQLearningAgent, options: Sequence[int]
) -> list[Layer]:
    """Return each option's layers. A cell holds the option's number, then a state."""
    phases: dict[str, Layer] = {}
    for layer in layers_of(agent.env):  # every cell in which any option can learn
        merged = phases.setdefault(layer.scene.phase, layer)
        merged.observations.update(layer.observations | merged.observations)
    return [
        layer._replace(
            title=f"option {agent.options[option].name}, {phase}".removesuffix(", "),
            configuration=(),
            observations={
                cell: (option, *as_tuple(obs))
                for cell, obs in layer.observations.items()
            },
        )
        for option in options
        for phase, layer in phases.items()
    ]


def option_q_values(agent: HierarchicalQLearningAgent, place: State) -> np.ndarray:
    """Return the Q-values in a cell of `option_layers`, with NaN where masked."""
    table, state = agent.option_tables[place[0]], place[1:]
    legal = np.isin(agent.actions, agent.legal_actions(state) or agent.actions)
    return np.where(legal, table[table.see(state)], np.nan)


def draw_option_route(
    env: Env, policy: Any, title: str = "", seed: int = 0, max_steps: int = 1_000
) -> Picture:
    """Play one episode, and draw each leg in the style of the active option.

    `policy` is a hierarchical agent, or `results.policy(seed)` of a hierarchical run.
    """
    options = Options(require_product(env, "A route by options").crm)
    episode = Episode(env, seed)
    start = scene_at(env, episode.obs)
    legs = _play_legs(episode, policy, check_whole("max_steps", max_steps, 1, 10**6))
    board, lanes = Board(start, title), 1 + max(leg.style for leg in legs)
    shapes = ""
    for leg in legs:
        # Each option keeps to a lane of its own, so that a shared corridor shows both.
        shapes += _trail(
            board, leg, ((leg.style + 0.5) / lanes - 0.5) * board.size * 0.6
        )
    for cell, letter in start.letters.items():
        shapes += text(*board.centre(cell), letter, board.size * 0.3 + 6, bold=True)
    begun: Counter[Cell] = Counter()
    for number, leg in enumerate(legs[:MAX_NUMBERED], start=1):
        x, y = (n - board.size * 0.45 for n in board.centre(leg.cells[0]))
        shapes += _number(x + 16 * begun[leg.cells[0]], y, number, leg)
        begun[leg.cells[0]] += 1
    fills = dict.fromkeys(start.letters, PALE_ORANGE)
    grid = board.picture(shapes, f"{title or 'The route'}, by option:", fills)
    return side_by_side(grid, _key(legs, options, episode[-1].terminated))


def _play_legs(episode: Episode, policy: Any, max_steps: int) -> list[Leg]:
    legs: list[Leg] = []
    styles: dict[int, int] = {}
    while not episode.over and len(episode) < max_steps:
        here = scene_at(episode.env, episode.obs).agent
        episode.follow(policy)
        if not isinstance(episode.memory, Commitment):
            raise TypeError(
                "This policy has no options. Pass a HierarchicalQLearningAgent, or use "
                "draw_episode(play(env, policy))."
            )
        option = episode.memory.option
        if not legs or legs[-1].option != option:
            legs.append(Leg(option, styles.setdefault(option, len(styles)), [here]))
        legs[-1].cells.append(scene_at(episode.env, episode.obs).agent)
    return legs


def _trail(board: Board, leg: Leg, shift: float) -> str:
    """Return a leg's line, with an arrowhead on each move to a neighbouring cell."""
    line = heads = ""
    pen_at = None
    for here, there in dict.fromkeys(itertools.pairwise(leg.cells)):
        down, right = there[0] - here[0], there[1] - here[1]
        if abs(down) + abs(right) != 1:
            continue
        x, y = (n + shift for n in board.centre(here))
        if pen_at != here:
            line += f"M{x:.0f} {y:.0f}"
        line += f"l{right * board.size} {down * board.size}"
        pen_at = there
        x, y = x + right * board.size * 0.75, y + down * board.size * 0.75
        heads += (
            f"M{x:.0f} {y:.0f}l{4 * down - 7 * right} {-4 * right - 7 * down}"
            f"l{-8 * down} {8 * right}z"
        )
    return _line(line, leg) + f'<path d="{heads}" fill="{_colour(leg)}"/>'


def _key(legs: list[Leg], options: Options, ended: bool) -> Picture:
    rows = []
    for leg in legs[:MAX_NUMBERED]:
        rows.append(
            f"{options[leg.option].name}: {counted(len(leg.cells) - 1, 'step')}"
        )
    notes = []
    if len(legs) > len(rows):
        notes.append(f"and {len(legs) - len(rows):,} more")
    if not ended:
        notes.append("stopped before the end")
    body = text(4, 10, "active option", 11, GREY, "start")
    for number, (leg, words) in enumerate(zip(legs, rows, strict=False), start=1):
        y = 10 + 22 * number
        body += _number(12, y, number, leg) + _line(f"M24 {y}h30", leg)
        body += text(60, y, words, 12, INK, "start")
    for number, words in enumerate(notes, start=len(rows) + 1):
        body += text(4, 10 + 22 * number, words, 11, GREY, "start")
    width = 70 + 7.5 * max(map(len, rows))
    return Picture(
        body, width, 22 * (len(rows + notes) + 1), "; ".join(rows + notes) + "."
    )


def _colour(leg: Leg) -> str:
    return COLOURS[leg.style % len(COLOURS)]


def _line(path: str, leg: Leg) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{_colour(leg)}" stroke-width="2.5" '
        f'stroke-dasharray="{DASHES[leg.style % len(DASHES)]}"/>'
    )


def _number(x: float, y: float, number: int, leg: Leg) -> str:
    return (
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="7.5" fill="{PAPER}" '
        f'stroke="{_colour(leg)}" stroke-width="1.5"/>'
    ) + text(x, y, number, 10, bold=True)
