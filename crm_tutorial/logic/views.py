"""The moves that a shield, or any other action mask, leaves to the agent."""

import itertools
from collections.abc import Sequence
from typing import Any

from crm_tutorial.views.grid import MARGIN, Board, arrow
from crm_tutorial.views.picture import (
    GREY,
    INK,
    PAGE_WIDTH,
    PALE_BLUE,
    PALE_ORANGE,
    Picture,
    side_by_side,
    text,
)
from crm_tutorial.views.values import Layer, layers_of, pages_of
from crm_tutorial.worlds.base import DIRECTIONS
from crm_tutorial.worlds.masks import legal_actions
from crm_tutorial.worlds.unwrapping import Env


def draw_allowed_moves(
    env: Env, configurations: Sequence[Any] | None = None
) -> Picture:
    """Draw the legal moves in each cell, and cross out the cells that they never reach.

    `configurations` is as in `draw_values`. Only moves in a direction are drawn.
    """
    layers = layers_of(env, configurations)
    if not configurations:
        layers = pages_of(layers)[0]
    pictures = [_draw_layer(env, layer) for layer in layers]
    return side_by_side(*pictures, per_row=max(1, int(PAGE_WIDTH // pictures[0].width)))


def _draw_layer(env: Env, layer: Layer) -> Picture:
    scene, names = layer.scene, layer.action_names
    board, shapes = Board(scene, layer.title, width=420), ""
    length = board.size * 0.38
    for cell in itertools.product(range(scene.rows), range(scene.columns)):
        x, y = board.centre(cell)
        if cell in layer.observations:
            legal = legal_actions(env, layer.observations[cell], {}) or range(
                len(names)
            )
            moves = [DIRECTIONS[names[a]] for a in legal if names[a] in DIRECTIONS]
            for down, right in moves:
                middle = (x + right * length / 2, y + down * length / 2)
                shapes += arrow(*middle, down, right, length, INK)
        elif cell not in scene.letters and cell not in scene.walls:
            shapes += text(x, y, "×", 15, GREY)
        if cell in scene.letters:
            aside = length * 0.75 if cell in layer.observations else 0  # of the arrows
            letter = scene.letters[cell]
            shapes += text(x - aside, y - aside, letter, 11 if aside else 18, bold=True)
    fills = dict.fromkeys(layer.observations, PALE_BLUE)
    fills |= dict.fromkeys(scene.letters, PALE_ORANGE)
    alt = f"The allowed moves in the {len(layer.observations)} cells within reach."
    grid = board.picture(shapes, alt, fills)
    key = text(MARGIN, grid.height + 5, "× never reached", 11, GREY, "start")
    return Picture(grid.body + key, max(grid.width, 120), grid.height + 16, alt)
