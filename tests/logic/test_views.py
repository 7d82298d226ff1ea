"""The picture of legal moves, against a corridor worked out by hand."""

import re

from crm_tutorial import GridWorld
from crm_tutorial.views import draw_allowed_moves
from crm_tutorial.worlds.features import action_names

RIGHT, LEFT = "0", "180"


class TwoCellsOnly(GridWorld):
    """From the first cell go right, and from any other go left."""

    def action_mask(self, obs):
        wanted = "left" if obs[1] else "right"
        return [int(name == wanted) for name in action_names(self)]


def angles(picture):
    return re.findall(r"rotate\((\d+)\)", picture.body)


def crosses(picture):
    return picture.body.count(">×<")


def test_only_legal_moves_are_drawn_and_cells_beyond_them_are_crossed_out():
    picture = draw_allowed_moves(TwoCellsOnly("@...a#"))
    assert angles(picture) == [RIGHT, LEFT]
    assert crosses(picture) == 2  # not the letter, nor the wall
    assert ">a<" in picture.body and "2 cells" in picture.alt


def test_without_a_mask_every_move_is_allowed():
    picture = draw_allowed_moves(GridWorld("@.a"))
    assert sorted(angles(picture)) == sorted(["0", "90", "180", "270"] * 3)
    assert crosses(picture) == 0
