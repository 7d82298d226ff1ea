"""Checks for exercises/01-letter-world.ipynb."""

from functools import partial
from itertools import product
from typing import Any

from crm_tutorial import LetterWorld
from crm_tutorial.course.checks.walks import (
    ACROSS,
    AGAIN,
    DOWN,
    LEFT,
    RIGHT,
    TO_A,
    UP,
    observe_walk,
)
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import plain, show
from crm_tutorial.views import draw_path
from crm_tutorial.worlds.letter import A_CELL, C_CELL, COLUMNS, ROWS


@exercise(
    "01.1",
    "Where does it end?",
    variable="last_obs",
    hints=[
        "An observation is `[flipped, row, column]`, and row 0 is at the top.",
        "Two of the nine moves run into the edge of the grid. Which two?",
    ],
)
def where_it_ends(answer: Any) -> str:
    flipped, row, column = observe_walk([UP, UP, *[RIGHT] * 4, DOWN, LEFT, LEFT])[-1]
    expect_prediction(
        answer,
        [flipped, row, column],
        {
            "The row comes before the column.": [flipped, column, row],
            "That leaves out `flipped`, which comes first.": [row, column],
            "A move off the grid leaves the agent where it is.": [0, 0, 5],
            "Only arriving at A can flip it. C flips nothing.": [1, row, column],
        },
        "That is not it. Follow the moves one by one, and give three numbers.",
    )
    return "The agent crossed C on the way, and the observation does not record that."


@exercise(
    "01.2",
    "Keep off the A",
    variable="route_to",
    hints=[
        "A list times a negative number is empty, so `[LEFT] * n` is safe for any n.",
        "Is it safer to change row first, or column first?",
        "One cell is hidden behind A. Go round by another row.",
    ],
)
def keep_off_the_a(answer: Any) -> None:
    cells = [cell for cell in product(range(ROWS), range(COLUMNS)) if cell != A_CELL]
    for goal in sorted(cells, key=lambda cell: abs(cell[0] - 1) + abs(cell[1] - 3)):
        with case(given=f"row = {goal[0]}\ncolumn = {goal[1]}"):
            route = plain(answer(*goal))
            if not isinstance(route, list) or any(a not in range(4) for a in route):
                raise Wrong("Return a list of actions from 0 to 3.", got=show(route))
            history = observe_walk(route)
            path = [obs[1:] for obs in history]
            draw = partial(draw_path, LetterWorld(), history)
            if A_CELL in path:
                raise Wrong("This route steps on A.", draw(), route=show(route))
            if path[-1] != goal:
                why = f"This route ends at {path[-1]}."
                if path[-1] == (2 - goal[0], goal[1]):
                    why += " Row 0 is the top row, so `UP` makes the row smaller."
                raise Wrong(why, draw(), route=show(route))


def _cs_left(history: Any, early_cs: bool = False, b_counts: bool = False) -> int:
    letters = [(flipped, (row, column)) for flipped, row, column in history]
    ups = letters.count((0, A_CELL)) + b_counts * letters.count((1, A_CELL))
    downs = letters.count((1, C_CELL)) + early_cs * letters.count((0, C_CELL))
    return 1 + ups - downs


@exercise(
    "01.3",
    "A faulty tally",
    variable="cs_left",
    hints=[
        "Read the three rules again. Which of them has no line of code?",
        "Try the faulty function on a walk that goes right before it goes left.",
    ],
)
def faulty_tally(answer: Any) -> str:
    walks = [
        observe_walk([]),
        observe_walk(TO_A),
        observe_walk(TO_A, flip_at=1),
        observe_walk([RIGHT] * 2),
        observe_walk(TO_A + AGAIN, flip_at=1),
        observe_walk(TO_A + AGAIN, flip_at=2),
        observe_walk(TO_A + ACROSS, flip_at=1),
        observe_walk(TO_A + ACROSS + TO_A * 2 + ACROSS, flip_at=2),
        observe_walk(TO_A + AGAIN + ACROSS + TO_A * 2, flip_at=2),
        observe_walk(TO_A + AGAIN * 3 + ACROSS + AGAIN, flip_at=4),
    ]
    # Every cell, before and after the flip, since no other may pass for A or for C.
    for row, column in product(range(ROWS), range(COLUMNS)):
        route = [UP] * (1 - row) + [DOWN] * (row - 1)
        route += [LEFT] * (3 - column) + [RIGHT] * (column - 3)
        walks.append(observe_walk(route))
        walks.append(observe_walk(TO_A + AGAIN + [RIGHT] * 2 + route, flip_at=2))
    expect_function(
        answer,
        lambda history: _cs_left(history),
        [(walk,) for walk in sorted(walks, key=len)],
        {
            "The bug is still there: a visit to C counts though B has not appeared.": (
                partial(_cs_left, early_cs=True)
            ),
            "You count B as one more A.": partial(_cs_left, b_counts=True),
            "You are one short: after n As, it is C number n + 1 that pays.": (
                lambda history: _cs_left(history) - 1
            ),
        },
        draw=partial(draw_path, LetterWorld()),
    )
    return "One number, updated step by step, replaces the whole history."


@exercise(
    "01.4",
    "What is the game worth?",
    variable="best_return",
    hints=[
        "Write down the return of an episode with n As. The lesson counted its steps.",
        "The return is a straight line in n, so you need only the average of n.",
        "A coin that lands heads with probability p takes 1/p tosses on average to do "
        "so. The last of those tosses gives B, not A.",
    ],
)
def worth_of_the_game(answer: Any) -> str:
    def worth(steps: float) -> float:
        return 1 - 0.1 * (steps - 1)

    expect_function(
        answer,
        lambda p: worth(6 + 4 * (1 / p - 1)),
        [(1.0,), (0.5,), (0.25,), (0.8,), (0.1,), (0.3,), (0.07,)],
        {
            "The arrival that flips the letter shows B. It is not an A.": (
                lambda p: worth(6 + 4 / p)
            ),
            "The last step pays 1 in place of the cost of 0.1, not on top of it.": (
                lambda p: worth(7 + 4 * (1 / p - 1))
            ),
            "Each A costs steps twice: once at A, and once more at C.": (
                lambda p: worth(6 + 2 * (1 / p - 1))
            ),
        },
    )
    return "Keep `best_return(0.5)` in mind: no agent can average more."
