"""Checks for exercises/05-q-learning.ipynb."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import (
    expect_function,
    expect_prediction,
    expect_updates,
)
from crm_tutorial.course.values import plain, same

ROUNDING = 0.006  # answers are given to two decimal places
TERMINAL = (
    "You bootstrap from a terminal state. Nothing follows the end of the task, so the "
    "target there is the reward alone."
)
TRUNCATED = (
    "You treat running out of time as finishing. After a truncated step the future "
    "still counts."
)


@exercise(
    "05.1",
    "Three updates by hand",
    variable="new_values",
    hints=[
        "For each step, work out the target first. Then move the value half way to it.",
        "Only one of the three targets leaves out the future. Each update sees the "
        "table as the one before left it.",
    ],
)
def three_updates(answer: Any) -> None:
    def values(after_end: float = 0, after_cut: float = 1, first: Any = None) -> Any:
        door = 2 + 0.5 * (10 + after_end * 0.9 * 4 - 2)
        hall = 1 + 0.5 * (-1 + 0.9 * (first or door) - 1)
        porch = 0 + 0.5 * (-1 + after_cut * 0.9 * hall - 0)
        return [door, hall, porch]

    otherwise = "That is not it. Give the three new values, in the order of the steps."
    if isinstance(said := plain(answer), list) and len(said) == 3:
        right = [same(a, b, ROUNDING) for a, b in zip(said, values(), strict=True)]
        if not all(right):
            step = right.index(False) + 1
            otherwise = f"Look again at step {step}, the first to differ."
    expect_prediction(
        answer,
        values(),
        {
            TERMINAL: values(after_end=1),
            TRUNCATED: values(after_cut=0),
            "Step 2 reads the row that step 1 has just changed.": values(first=3),
        },
        otherwise,
        tolerance=ROUNDING,
    )


def _chances(values: Any, epsilon: float, ties: bool = True) -> list[float]:
    best = [a for a, value in enumerate(values) if value == max(values)]
    best = best if ties else best[:1]
    share = (1 - epsilon) / len(best)
    return [epsilon / len(values) + share * (a in best) for a in range(len(values))]


@exercise(
    "05.2",
    "The probability of each action",
    variable="action_probabilities",
    hints=[
        "The probability has two parts, epsilon and 1 - epsilon. Which actions share "
        "each part?",
        "A random action can turn out to be a greedy one.",
    ],
)
def odds_of_each_action(answer: Any) -> None:
    def only_the_others(values: Any, epsilon: float) -> list[float]:
        greedy = _chances(values, 0)
        return [p * (1 - epsilon) if p else epsilon / greedy.count(0) for p in greedy]

    inputs = [
        ([0.0, 1.0], 0.0),
        ([0.0, 1.0], 0.2),
        ([1.0, 0.0, 1.0], 0.0),
        ([-3.0, -1.0, -2.0], 0.3),
        ([2.0, 5.0, 5.0, 1.0], 0.4),
        ([0.5, 0.25, 0.0, 0.0], 1.0),
        ([1.0, 2.0, 0.0], 0.1),
        ([0.0, 0.0, 0.0, 0.0], 0.1),
    ]
    expect_function(
        answer,
        lambda values, epsilon: _chances(values, epsilon),
        inputs,
        {
            (
                "Your first best action gets all the greedy probability. Actions that "
                "tie should share it."
            ): (partial(_chances, ties=False)),
            "Exploring picks among all the actions, the greedy ones included.": (
                lambda v, e: (
                    only_the_others(v, e) if len(set(v)) > 1 else _chances(v, e)
                )
            ),
            "You leave out exploration.": lambda values, epsilon: _chances(values, 0),
        },
    )


def _rule(
    stops: Callable[[bool, bool], bool] = lambda terminated, truncated: terminated,
    epsilon: float = 0.2,
    gamma: float = 0.9,
    keep: float = 0.5,
) -> Callable[..., None]:
    def update(
        q: Any,
        state: str,
        action: int,
        reward: float,
        next_state: str,
        terminated: bool,
        truncated: bool,
    ) -> None:
        row = q[next_state]
        future = (1 - epsilon) * max(row) + epsilon * sum(row) / len(row)
        target = reward + (0 if stops(terminated, truncated) else gamma * future)
        q[state][action] = keep * q[state][action] + 0.5 * target

    return update


@exercise(
    "05.3",
    "Expected SARSA",
    variable="expected_sarsa",
    hints=[
        "Only the target differs from Q-learning's. The step towards it is the same.",
        "One of the two flags matters to the target, and the other does not.",
    ],
)
def expected_sarsa(answer: Any) -> str:
    expect_updates(
        answer,
        _rule(),
        {"hall": [1.0, 0.0], "door": [2.0, 4.0], "out": [-5.0, -10.0]},
        [
            ("hall", 0, -1.0, "door", False, False),
            ("door", 1, 10.0, "out", True, False),
            ("hall", 1, -1.0, "door", False, True),
            ("door", 0, 0.0, "door", False, False),
            ("hall", 0, 2.0, "out", False, False),
            ("door", 1, 1.0, "hall", True, True),
        ],
        {
            TERMINAL: _rule(lambda terminated, truncated: False),
            TRUNCATED: _rule(lambda terminated, truncated: terminated or truncated),
            "That is Q-learning's target, the best next value alone.": _rule(epsilon=0),
            "The future is not discounted.": _rule(gamma=1),
            (
                "Move by alpha times the TD error (the target minus the old value), "
                "not by alpha times the target."
            ): _rule(keep=1),
        },
    )
    expect_updates(
        answer,
        _rule(),
        {"hall": [1.0, 0.0, 0.0], "door": [2.0, 4.0, 7.0]},
        [("hall", 2, -1.0, "door", False, False)],
    )
    return (
        "Q-learning is off-policy: it values the greedy policy. This rule is "
        "on-policy: it values the policy that explores."
    )


def _backwards(episode: Any, shared: bool = False) -> Any:
    states = [state for step in episode for state in (step[0], step[3])]
    row = [0.0, 0.0]
    q = {state: row if shared else [0.0, 0.0] for state in states}
    for state, action, reward, next_state, ended in reversed(episode):
        future = 0 if ended else max(q[next_state])
        q[state][action] += 0.5 * (reward + 0.9 * future - q[state][action])
    return q


@exercise(
    "05.4",
    "Learning backwards",
    variable="learn_backwards",
    hints=[
        "Run the faulty function on an episode of one step. How many numbers should "
        "change, and how many do?",
        "The update is correct. How many lists does the first line of the table make?",
    ],
)
def learning_backwards(answer: Any) -> str:
    def forwards(episode: Any) -> Any:
        return _backwards(episode[::-1])

    step, win = ("hall", 0, 0.0, "door", False), ("door", 1, 1.0, "out", True)
    back, home = ("door", 0, -1.0, "hall", False), ("door", 1, 1.0, "hall", True)
    episodes = [[win], [step, win], [step, back, step, win], [step, back, step]]
    expect_function(
        answer,
        lambda episode: _backwards(episode),
        [(episode,) for episode in (*episodes, [step, back, step, home])],
        {
            "The bug is still there: every state has the very same list for its row, "
            "so one update changes them all.": partial(_backwards, shared=True),
            "You replay the steps forwards, so the reward travels back only one "
            "step.": forwards,
        },
    )
    return (
        "One pass carried the reward to the start. Going forwards, it would move only "
        "one step in each pass."
    )


@exercise(
    "05.5",
    "The wrong flag, the wrong choice",
    variable="safe_limit",
    hints=[
        "The lesson has the careless value for a limit of 5 steps. Where in its "
        "equation is the 5?",
        "Solve that equation for Q. Then try limits 1, 2, 3 and so on, or rearrange.",
    ],
)
def wrong_choice(answer: Any) -> str:
    def first(worth: Callable[[float, int], float]) -> Callable[..., int]:
        return lambda prize, gamma: next(t for t in count(1) if worth(gamma, t) > prize)

    careless = first(lambda gamma, limit: 1 / (1 - gamma * (1 - 1 / limit)))
    expect_function(
        answer,
        careless,
        [
            (0.5, 0.9),
            (1.5, 0.9),
            (3.3, 0.9),
            (1.7, 0.5),
            (9.3, 0.9),
            (93.0, 0.99),
            (1.0, 0.5),  # a tie, but an exact one: both are powers of two
        ],
        {
            (
                "You use the return of one episode from its first step. The agent "
                "does not see the time, so all the steps share one Q-value."
            ): (first(lambda gamma, limit: (1 - gamma**limit) / (1 - gamma))),
            "That is the last limit at which the agent still leaves. Round up.": (
                lambda prize, gamma: careless(prize, gamma) - 1
            ),
        },
    )
    return "The bug acts as a second discount, and makes the agent short-sighted."
