"""Checks for exercises/11-algebra.ipynb."""

from collections.abc import Iterator
from typing import Any

from crm_tutorial import CountingRewardMachine, Edge
from crm_tutorial.algebra import (
    AddExpression,
    AlgebraGymEnv,
    BaseRule,
    ExpressionParser,
    MathExpression,
    MathyEnv,
    MathyEnvState,
    MultiplyExpression,
    RuleLabellingFunction,
    SubtractExpression,
    VariableExpression,
    envs,
)
from crm_tutorial.algebra.terms import is_simplified
from crm_tutorial.algebra.values import find_disagreement
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_machine, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import same, show
from crm_tutorial.machine.edges import END

MOST_NODES = 15


def _expect_subclass(answer: Any, base: type) -> None:
    if not (isinstance(answer, type) and issubclass(answer, base)):
        raise Wrong(
            f"The answer is a subclass of `{base.__name__}`. Pass its name, with no "
            "brackets after it.",
            got=show(answer),
        )


@exercise(
    "11.1",
    "When does farming pay?",
    variable="break_even",
    hints=[
        "Compare two winning episodes that differ by one trip round the loop.",
        "The trip earns two step rewards. What does it do to the reward for winning?",
    ],
)
def when_farming_pays(answer: Any) -> str:
    fine, move = 0.03, 1 / 20
    expect_prediction(
        answer,
        fine + 2 * move,
        {
            (
                "That repays the penalty, but the loop also uses up moves, and a "
                "slower win pays less."
            ): fine,
            "The loop takes two moves, not one.": fine + move,
            "That makes up for the slower win, but not for the penalty.": 2 * move,
            "The penalty is a cost, so it raises the reward needed.": 2 * move - fine,
            "The move limit here is 20, not the lesson's 8.": fine + 2 / 8,
        },
    )
    return (
        "Raise the limit to 200 moves, and anything over 0.04 makes the loop "
        "profitable."
    )


def _fewest_moves(text: str, most: int) -> int | None:
    """Search breadth first for the shortest win, if it takes at most `most` moves."""
    env, start = MathyEnv(), MathyEnvState(text, most)
    if is_simplified(start.expression):
        return 0
    states, seen = [start], {start.agent.problem}
    for state in states:
        for action in env.get_valid_actions(state):
            after, step, _ = env.get_next_state(state, action)
            if is_simplified(after.expression):
                return most - after.agent.moves_remaining
            if not step.terminal and after.agent.problem not in seen:
                seen.add(after.agent.problem)
                states.append(after)
    return None


def _telling_seeds(kind: type[MathyEnv]) -> list[int]:
    """Return ten seeds, and a few more whose letters repeat in a new pattern.

    Searching is slow, so the rare draw is looked for by its text first.
    """
    first_with: dict[tuple[int, ...], int] = {}
    for seed in range(200):
        with case(seed=seed):
            text = kind(seed=seed).get_initial_state()[1].text
        letters = [*filter(str.isalpha, text)]
        first_with.setdefault(tuple(map(letters.index, letters)), seed)
    return [*range(10), *[seed for seed in first_with.values() if seed >= 10][:5]]


@exercise(
    "11.2",
    "Set the homework",
    variable="ThreeMoves",
    hints=[
        "Find one problem first, with `AlgebraExplorer`. Then see which of its numbers "
        "and letters can vary without changing the moves.",
        "`self.rng` is a `random.Random`. Its `sample` method picks without repeats.",
    ],
)
def set_the_homework(answer: Any) -> str:
    _expect_subclass(answer, MathyEnv)
    texts = []
    for seed in _telling_seeds(answer):
        with case(seed=seed):
            state, problem = answer(seed=seed).get_initial_state()
        with case(seed=seed, problem=problem.text):
            if answer(seed=seed).get_initial_state()[1].text != problem.text:
                raise Wrong(
                    "The same seed gave two different problems. Draw every random "
                    "choice from `self.rng`."
                )
            if len(state.expression.nodes) > MOST_NODES:
                raise Wrong(f"This problem has over {MOST_NODES} nodes.")
            if not state.expression.shape.letters:
                raise Wrong("This problem has no letter in it.")
            moves = _fewest_moves(problem.text, 3)
            if moves is None:
                raise Wrong("This problem cannot be won in three moves.")
            if moves < 3:
                raise Wrong("This problem is too easy.", won_in=f"{moves} move(s)")
            if state.max_moves != 6:
                raise Wrong(
                    "The move limit is wrong. Which method decides it?",
                    expected=6,
                    got=state.max_moves,
                )
        texts.append(problem.text)
    if len(set(texts)) < len(texts) / 2:
        raise Wrong(
            "Too many seeds give the same problem. Let more of it vary.",
            problems=", ".join(texts),
        )
    return f"Yours include `{texts[0]}` and `{texts[1]}`."


def _is_sum_times_difference(node: MathExpression) -> bool:
    kinds = {type(node.left), type(node.right)}
    wanted = {AddExpression, SubtractExpression}
    return isinstance(node, MultiplyExpression) and kinds == wanted


@exercise(
    "11.3",
    "A difference of squares",
    variable="DifferenceOfSquaresRule",
    hints=[
        "Draw the tree for `x^2 - y^2`. Which node gets replaced, and how do you get "
        "from there to x and to y?",
        "The rule is asked about every node, including the leaves. Test what kind a "
        "node is before you look below it.",
    ],
)
def difference_of_squares(answer: Any) -> None:
    _expect_subclass(answer, BaseRule)
    # An expression, the nodes where the rule belongs, and why it belongs at no other.
    cases = [
        ("x^2 - y^2", [3], "The rule replaces the whole subtraction."),
        ("x - y", [], "Neither side is a square."),
        ("x^2 + y^2", [], "A sum of squares does not factorise like this."),
        ("x^2 - y", [], "Both sides must be squares."),
        ("x - y^2", [], "Both sides must be squares."),
        ("x^2 - y^3", [], "Both exponents must be 2."),
        ("x^3 - y^2", [], "Both exponents must be 2."),
        ("x^4 - y^4", [], "Both exponents must be 2."),
        ("2^x - 2^y", [], "The 2 must be the exponent, not the base."),
        ("x^2 * y^2", [], "A product of squares does not factorise like this."),
        ("x^n - y^n", [], "Both exponents must be 2."),
        ("x * 2 - y * 2", [], "Doubling is not squaring."),
        ("2x^2 - y^2", [], "The left side is a product, not a square."),
        ("x^2 - 3^2", [3], ""),
        ("(x + 1)^2 - (2y)^2", [5], ""),
        ("z * (x^2 - (y - 1)^2)", [5], ""),
    ]
    rule = answer()
    for text, places, advice in cases:
        expression = ExpressionParser().parse(text)
        for place, node in enumerate(expression.nodes):
            with case(expression=text, node=f"{place}, which is {node}"):
                if bool(rule.can_apply_to(node)) != (place in places):
                    raise Wrong(
                        "Your rule should apply here, and does not."
                        if place in places
                        else f"Your rule should not apply here. {advice}"
                    )
                if place in places:
                    _expect_factorised(rule.apply_to(node), expression)


def _expect_factorised(change: Any, before: MathExpression) -> None:
    if not hasattr(change, "expression"):
        raise Wrong("`apply_to` must return what the change's `done` method returns.")
    if evidence := find_disagreement(before, change.expression):
        raise Wrong(f"The value changed: {evidence}.", got=change.expression)
    if not _is_sum_times_difference(change.result):
        message = "The value is right, but it is not a sum times a difference."
        raise Wrong(message, got=change.result)


def _moves(env: MathyEnv, start: MathyEnvState) -> Iterator[tuple[Any, Any, Any]]:
    """Yield `(state, action, next_state)` for each way to play on, shortest first."""
    states = [start]
    for state in states:
        for action in env.get_valid_actions(state):
            after, step, _ = env.get_next_state(state, action)
            yield state, action, after
            if not step.terminal and _repeats_a_letter(after.expression):
                states.append(after)


def _repeats_a_letter(expression: MathExpression) -> bool:
    count = sum(isinstance(node, VariableExpression) for node in expression.nodes)
    return count > len(expression.shape.letters)


@exercise(
    "11.4",
    "Too easy to please",
    variable="Tidy",
    hints=[
        "Try to win `x + x + y` without collecting anything. Then try to lose.",
        "Which letters does the faulty class compare with which?",
        "The environment already deals with running out of moves, unless "
        "`transition_fn` has ended the episode first.",
    ],
)
def too_easy_to_please(answer: Any) -> str:
    _expect_subclass(answer, MathyEnv)
    plain_env, theirs = MathyEnv(), answer()
    problems = {"x + 2x + y": 3, "2x + 2y + 3x": 2, "y * x * x + y": 2, "b + k + k": 2}
    for text, limit in problems.items():
        for state, action, after in _moves(plain_env, MathyEnvState(text, limit)):
            usual = plain_env.get_state_transition(after)
            reward, ends = usual.reward, usual.terminal
            if not _repeats_a_letter(after.expression):
                reward, ends = plain_env.get_win_signal(after), True
                why = "No letter appears twice, so this is a win. Pay it as usual."
            elif ends:
                why = "The moves ran out with a letter still repeated. That is a loss."
            else:
                why = "A letter still appears twice, so this is an ordinary step."
            with case(
                working=" → ".join(step.problem for step in after.agent.history),
                moves_left=after.agent.moves_remaining,
            ):
                step = theirs.get_next_state(state, action)[1]
                if not same((step.reward, step.terminal), (reward, ends)):
                    raise Wrong(
                        why,
                        expected=_describe(reward, ends),
                        got=_describe(step.reward, step.terminal),
                    )
    return "An agent would have found both bugs, and told you about neither."


def _describe(reward: float, ends: bool) -> str:
    return f"reward {show(reward)}, and the episode {'ends' if ends else 'goes on'}"


def _marker(
    events: Any, repay: int = -1, debt: str = "", both: bool = True
) -> CountingRewardMachine:
    """Build the fair marker. `debt` adds a counter test to the edge that runs it up."""
    earned = "DISTRIBUTIVE_FACTOR_OUT {} / (Z)".format
    edges = []
    for ending, reward in [("WON", 1), ("LOST", -1)]:
        edges += [Edge(0, earned(f"and {ending}"), END, reward=reward + 0.5)] * both
        edges += [Edge(0, ending, END, reward=reward)]
    edges += [
        Edge(0, earned(""), 0, reward=0.5),
        Edge(0, "DISTRIBUTIVE_FACTOR_OUT / (NZ)", 0, change=(repay,)),
        Edge(0, f"DISTRIBUTIVE_MULTIPLY {debt}", 0, change=(1,)),
        Edge(0, "", 0),
    ]
    return CountingRewardMachine.from_edges(events, edges, c_0=(0,))


@exercise(
    "11.5",
    "Marks for working",
    variable="fair_marker",
    hints=[
        "Debts can pile up without limit. What can hold such a number?",
        "One step takes one edge. A step that both collects and ends the episode needs "
        "an edge that pays for both.",
    ],
)
def marks_for_working(answer: Any) -> str:
    events = RuleLabellingFunction(AlgebraGymEnv(envs.PolySimplify())).events
    moves = [event.name for event in events if event.name not in ("WON", "LOST")]
    expect_machine(
        answer,
        _marker(events),
        [move + ending for ending in ("", "+WON", "+LOST") for move in moves],
        {
            (
                "The last move can earn its 0.5 too, on top of the reward for the "
                "ending."
            ): _marker(events, both=False),
            "A debt is never cleared. Each unpaid collecting move clears one.": (
                _marker(events, repay=0)
            ),
            (
                "You remember only one debt, so multiplying out twice and collecting "
                "twice still earns a reward."
            ): _marker(events, debt="/ (Z)"),
        },
    )
    return "Useful steps earn their reward, and the lesson's loop earns nothing."
