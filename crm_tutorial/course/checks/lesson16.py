"""Checks for exercises/16-beyond-tables.ipynb."""

from collections.abc import Callable
from itertools import combinations, product
from math import dist, isclose
from typing import Any

import numpy as np

from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import same, show
from crm_tutorial.deep.encoding import one_hot


@exercise(
    "16.1",
    "Through the network's eyes",
    variable="seen",
    hints=[
        "Follow the four events through the diagram first. Which state does the "
        "machine reach, and what do its two counters hold?",
        "How many running states are there? What they are called makes no difference.",
    ],
)
def through_its_eyes(answer: Any) -> str:
    expect_prediction(
        answer,
        one_hot([0, 4, 9], 4, (3, 0)),
        {
            "That is what the task itself shows. `ForNetworks` rewrites it.": [4, 3, 0],
            "A count c is first replaced by c / (c + 1).": [0, 1, 0, 3, 0, 0, 1],
            "A zero test is 1 when its counter is zero.": [0, 1, 0, 0.75, 0, 1, 0],
            "The terminal state has no one-hot input.": [0, 1, 0, 0, 0.75, 0, 0, 1],
            "There is one input for each running state, not for each number up to 9.": (
                one_hot(list(range(10)), 4, (3, 0))
            ),
        },
        "That is not it. List a one-hot input for each running state, then c / (c + "
        "1) for each counter, then their zero tests. Leave out the world's own "
        "numbers.",
    )
    return "Call the states 0, 1 and 2, and the network would see just the same."


def _targets(
    ends: Callable[[Any, Any], Any] = lambda terminated, truncated: terminated,
    axis: int | None = 1,
) -> Callable[..., Any]:
    def targets(
        rewards: Any, next_q: Any, terminated: Any, truncated: Any, gamma: float
    ) -> Any:
        return rewards + gamma * next_q.max(axis) * ~ends(terminated, truncated)

    return targets


@exercise(
    "16.2",
    "A batch of targets",
    variable="targets",
    hints=[
        "Work out a batch of two steps by hand. Which numbers may the first step's "
        "target depend on?",
        "There are two faults. One is in the `max`, and lesson 05 warned of the other.",
    ],
)
def batch_of_targets(answer: Any) -> None:
    def batch(*steps: tuple[float, list[float], bool, bool], gamma: float = 0.5) -> Any:
        return *map(np.array, zip(*steps, strict=True)), gamma

    usual, poor = (
        (1.0, [2.0, 4.0, 0.0], False, False),
        (0.0, [-2.0, -4.0, -3.0], False, False),
    )
    out_of_time, over = (
        (0.0, [6.0, 2.0, 1.0], False, True),
        (1.0, [8.0, 8.0, 9.0], True, False),
    )
    expect_function(
        answer,
        _targets(),
        [
            batch(usual),
            batch(usual, poor),
            batch(out_of_time),
            batch(over),
            batch(
                over, poor, out_of_time, (2.0, [1.0, 1.0, 5.0], True, True), gamma=0.9
            ),
        ],
        {
            "Both bugs are still there.": _targets(np.logical_or, None),
            "Every step gets the best Q-value of the whole batch. Each needs the best "
            "of its own row.": _targets(axis=None),
            "A step that only ran out of time still has a future.": _targets(
                np.logical_or
            ),
            "A step that terminated has no future.": _targets(lambda t, _: t & False),
        },
        # `axis=0` raises on most batches, so it cannot be matched as a mistake.
        "There should be one target for each step, from the best of that step's row "
        "of `next_q`. (`axis=0` would take the best of each column.)",
    )


@exercise(
    "16.3",
    "One, two, three, many",
    variable="encode",
    hints=[
        "Deal with the state and the count separately, and join the two lists.",
        "Which count should the network be shown in place of 1,000? Change the count "
        "first, and encode it afterwards.",
    ],
)
def one_two_three_many(answer: Any) -> str:
    def code(u: int, count: int) -> list[float]:
        with case(given=f"u = {u}, c = ({count},)"):
            given = answer(u, (count,))
            try:
                numbers = np.array(given, float)
            except (TypeError, ValueError):
                numbers = np.empty(0)
            if numbers.ndim != 1 or not numbers.size:
                raise Wrong("Return a flat list of numbers.", got=show(given))
            if not np.all((numbers >= 0) & (numbers <= 1)):
                raise Wrong("Every number must be from 0 to 1.", got=show(given))
        return numbers.tolist()

    if not callable(answer):
        raise Wrong("The answer is a function of `(u, c)`.", got=show(answer))
    counts = (0, 1, 2, 3, 4, 5, 6, 17, 1000)
    codes = {(u, n): code(u, n) for n, u in product(counts, range(3))}
    for (u, n), (v, m) in combinations(codes, 2):
        one, other = codes[u, n], codes[v, m]
        with case(given=f"u = {u}, c = ({n},) and u = {v}, c = ({m},)"):
            got = f"{show(one)} and {show(other)}"
            if len(one) != len(other):
                raise Wrong("A network needs equally many numbers each time.", got=got)
            alike = (u, min(n, 4)) == (v, min(m, 4))
            if alike and not same(one, other):
                raise Wrong("All counts from 4 up must look the same.", got=got)
            if same(one, other) and not alike:
                raise Wrong("The network could not tell these two apart.", got=got)
    for n in counts:
        gaps = [dist(codes[u, n], codes[v, n]) for u, v in combinations(range(3), 2)]
        if not isclose(min(gaps), max(gaps), abs_tol=1e-6):
            raise Wrong(
                "Some states look more alike than others, but their numbers are only "
                "names.",
                given=f"c = ({n},)",
                got=f"distances {show(gaps)} between states 0 and 1, 0 and 2, 1 and 2",
            )
    return "Once it has learned about 4, such a network has met every count there is."


def _upsets(
    wins: Callable[[Any, Any], bool] = lambda weak, strong: sum(weak) >= sum(strong),
    choose: Callable[..., Any] = combinations,
    pair: Callable[..., Any] = product,
) -> Callable[..., float]:
    def upsets(strong: list[int], weak: list[int], k: int) -> float:
        studies = list(pair(choose(weak, k), choose(strong, k)))
        return sum(wins(*study) for study in studies) / len(studies)

    return upsets


@exercise(
    "16.4",
    "How often would you be fooled?",
    variable="upsets",
    hints=[
        "`itertools.combinations(scores, k)` gives every way to choose k seeds.",
        "A study pairs a choice for `strong` with one for `weak`. Try each with each.",
    ],
)
def how_often_fooled(answer: Any) -> str:
    expect_function(
        answer,
        _upsets(),
        [
            ([3, 3], [0, 1], 1),
            ([2, 5], [0, 3], 1),
            ([3, 3], [3, 0], 1),
            ([3, 2, 3], [0, 3, 3], 2),
            ([9, 4, 7, 8, 5], [0, 9, 1, 8], 3),
            ([9, 4, 7, 8], [0, 9, 1, 8], 4),
        ],
        {
            "A tie counts too: it also hides the difference.": _upsets(
                lambda weak, strong: sum(weak) > sum(strong)
            ),
            "That is the share of studies that get it right.": _upsets(
                lambda weak, strong: sum(weak) < sum(strong)
            ),
            "Pair every choice of one learner's seeds with every choice of the "
            "other's, not only the first with the first.": _upsets(pair=zip),
            "A study never uses one seed twice.": _upsets(
                choose=lambda scores, k: product(scores, repeat=k)
            ),
        },
    )
    return "Run this on a pilot study before you decide how many seeds to pay for."
