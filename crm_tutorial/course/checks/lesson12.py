"""Checks for exercises/12-capstone.ipynb. Each goes through a brief in its order."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any

from crm_tutorial import (
    CountingRewardMachine,
    CrossProduct,
    CumulativeCostEnv,
    Edge,
    GridWorld,
    LabelledEnv,
    evaluate,
    play,
    solve,
    within_budget_probability,
)
from crm_tutorial.course.checks.agreement import agree
from crm_tutorial.course.checks.machines import expect_task
from crm_tutorial.course.checks.traces import expect_examples
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_labels, expect_machine
from crm_tutorial.course.judging import Wrong
from crm_tutorial.course.values import show
from crm_tutorial.exact.chains import Matrices, best_policy
from crm_tutorial.exact.explorer import build_model
from crm_tutorial.exact.model import Model, TooLarge, with_policy
from crm_tutorial.exact.solver import Solution
from crm_tutorial.machine.edges import END
from crm_tutorial.machine.formulas import atoms
from crm_tutorial.machine.traces import replay
from crm_tutorial.views import draw_episode, draw_machine, draw_world
from crm_tutorial.views.source import describe_error
from crm_tutorial.worlds.episodes import IllegalAction
from crm_tutorial.worlds.product import time_limit, world_of
from crm_tutorial.worlds.unwrapping import Env, copy_of

CHOOSE = 1  # One project is full marks.

build = CountingRewardMachine.from_edges
GAMMA = 0.95
MOST_CELLS, MOST_STATES = 48, 3_000
ROUNDING = 1e-12  # A solve may be this far out, which must decide no verdict.


class Watch(Enum):
    """The events of the first project."""

    GATE = "g"
    TOWER = "t"
    BED = "b"
    DOG = "d"


class Bakery(Enum):
    """The events of the second project."""

    OVEN = "o"
    CAFE = "c"
    POTHOLE = "p"


class Diner(Enum):
    """The events of the fourth project."""

    SOUP = "s"
    PIE = "p"
    BREAD = "b"
    TABLE = "t"
    WET = "w"


def _parts(answer: Any, *keys: str) -> list[Any]:
    """Return a project's parts, in the order of `keys`."""
    if not isinstance(answer, Mapping) or not set(keys) <= set(answer):
        wanted = ", ".join(f'`"{key}"`' for key in keys)
        got = list(answer) if isinstance(answer, Mapping) else answer
        raise Wrong(
            f"The answer is a dictionary with the keys {wanted}.", got=show(got)
        )
    return [answer[key] for key in keys]


def _labelled_map(task: CrossProduct, events: type[Enum]) -> GridWorld:
    """Return the task's world, once its size, letters and labels are right."""
    world = world_of(task).unwrapped
    if not isinstance(world, GridWorld):
        raise Wrong("This project needs a `GridWorld`, with a map of your own.")
    if (cells := world.rows * world.columns) > MOST_CELLS:
        raise Wrong(f"The map has {cells} cells. Keep it to {MOST_CELLS}.")
    wanted, drawn = {event.value for event in events}, set(world.letters.values())
    if drawn != wanted:
        raise Wrong(
            "The map needs each of the brief's letters, and no others.",
            draw_world(world),
            expected=" ".join(sorted(wanted)),
            got=" ".join(sorted(drawn)) or "no letters",
        )
    leaning = (
        "An agent that pushes against a wall gets the event again. Count only arrivals."
    )
    expect_labels(
        task.lf,
        world.labelling_function(events, arrivals_only=True),
        world,
        {leaning: world.labelling_function(events)},
    )
    return world


@contextmanager
def _small_enough() -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise Wrong(
            f"The task has over {MOST_STATES:,} reachable states. Use a smaller world "
            "or smaller counts. Can one of your counters grow without limit?"
        ) from None


def _expect_a_prize(optimum: float) -> None:
    if abs(optimum) <= ROUNDING:
        raise Wrong(
            "Even the optimal policy earns nothing. Can the agent reach every place "
            "that it needs, and does every event fire?"
        )
    if optimum < 0:
        raise Wrong(
            "This project needs an optimal value above 0. Either the prize is out of "
            "reach, or the costs on the way outweigh it.",
            optimum=f"{optimum:.3g}",
        )


def _solved(task: Env) -> Solution:
    with _small_enough():
        best = solve(task, GAMMA, max_states=MOST_STATES)
    _expect_a_prize(best.value)
    return best


def _expect_time(task: Env, steps: int) -> None:
    if (limit := time_limit(task)) < steps:
        raise Wrong(
            f"The best policy needs about {steps} steps, and `max_steps` is {limit}. "
            "The solver ignores that limit, but a learner would not."
        )


@contextmanager
def _trying(policy: Any) -> Iterator[None]:
    """Explain a policy that is missing, or that the block cannot look a state up in."""
    if policy is None:
        raise Wrong('Points 1 to 4 hold. What is left is point 5, the `"policy"`.')
    try:
        yield
    except IllegalAction as error:
        raise Wrong(str(error)) from None
    except KeyError as error:
        raise Wrong(
            "Your policy does not fit this task. Was it found for another machine, "
            "such as one with a counter for a budget?",
            error=describe_error(error),
        ) from None


def _percent(share: float) -> str:
    """Round down, so that a share which falls short never prints as enough."""
    return f"{math.floor(1000 * (share + ROUNDING)) / 1000:.1%}"


def _watch(rounds: int = 3, dog: bool = True, nap: bool = False) -> Any:
    edges = [Edge(u, "DOG", END) for u in (0, 1) if dog]
    for u in (0, 1):
        edges += [
            Edge(u, "BED / (Z)", END, reward=1),
            Edge(u, "BED", u if nap else END),
        ]
    edges += [Edge(0, "GATE / (NZ)", 1), Edge(1, "TOWER / (NZ)", 0, change=(-1,))]
    return build(Watch, [*edges, Edge(0, "", 0), Edge(1, "", 1)], c_0=(rounds,))


@exercise(
    "12.1",
    "The night watch",
    variable="watch",
    hints=[
        "Get the machine right on traces before you draw anything. What must it "
        "remember within a round, and what across rounds?",
        "What should a fourth round do to your counter?",
        "The dog matters if it sits on a short cut, and there is a longer way round.",
    ],
)
def night_watch(answer: Any) -> str:
    product = expect_task(answer)
    world = _labelled_map(product, Watch)
    if world.slip:
        raise Wrong("Nothing slips in this project. Leave `slip` at 0.")
    expect_machine(
        product.crm,
        _watch(),
        ["-", *Watch],
        {
            "You pay after two rounds.": _watch(rounds=2),
            "You ask for four rounds. When does your counter reach zero?": _watch(4),
            "The dog must end the episode.": _watch(dog=False),
            "Going to bed too early must end the episode.": _watch(nap=True),
        },
    )
    labels = world.labelling_function(Watch, arrivals_only=True)
    # Playing moves the agent, so it is done on a copy of the student's world.
    tasks = (CrossProduct(copy_of(world), _watch(3, d), labels) for d in (True, False))
    careful, carefree = (play(task, _solved(task)) for task in tasks)
    if len(careful) == len(carefree):
        raise Wrong(
            f"The dog is in nobody's way: the best night takes {len(careful)} steps, "
            "with it or without.",
            draw_episode(careful),
        )
    _expect_time(answer, len(careful))
    return (
        f"The best night takes {len(careful)} steps, and would take {len(carefree)} "
        "without the dog. Your tests, experiment and report are for a person to mark."
    )


def _van(room: int = 3, order: int = 5) -> CountingRewardMachine:
    """Build the van's machine. Its state is the load."""
    edges = [Edge(load, "OVEN", load + 1) for load in range(room)]
    for load in range(1, room + 1):
        edges += [Edge(load, "CAFE / (Z)", END, reward=1)]
        edges += [Edge(load, "CAFE / (NZ)", load - 1, change=(-1,))]
    edges += [Edge(load, "", load) for load in range(room + 1)]
    return build(Bakery, edges, c_0=(order - 1,))


@exercise(
    "12.2",
    "The baker's van",
    variable="bakery",
    hints=[
        "A guard cannot ask whether a counter is 3. It can ask whether the room left "
        "is 0. Or let states do that part.",
        "Put potholes on a short road, and leave a clean one that is longer, though "
        "not much. A slip can carry the van sideways into a pothole.",
        "Lesson 10 gives you a penalty to tune, or an average limit to tighten. "
        "Measure each try with `within_budget_probability`.",
    ],
)
def bakers_van(answer: Any) -> str:
    task, policy = _parts(answer, "task", "policy")
    product = expect_task(task)
    if _labelled_map(product, Bakery).slip < 0.1:
        raise Wrong("The streets are icy: `slip` must be at least 0.1.")
    expect_machine(
        product.crm,
        _van(),
        ["-", *Bakery],
        {
            "You pay for the sixth loaf. A guard sees the counter before the edge "
            "changes it.": _van(order=6),
            "Your van never fills up. It holds three loaves.": _van(room=5),
            "Your van holds only two loaves.": _van(room=2),
        },
    )
    monitored = CumulativeCostEnv(
        LabelledEnv(task, product.lf), lambda labels: "POTHOLE" in labels, budget=2
    )
    best = _solved(task)
    # The only reward is 1 at the end, so the value tells how long that takes.
    _expect_time(task, round(1 + math.log(best.value, GAMMA)))
    if (hasty := within_budget_probability(monitored, best)) > 0.5 + ROUNDING:
        raise Wrong(
            "There is no dilemma on this map: the fastest policy already keeps to the "
            f"limit on {hasty:.1%} of mornings. Put potholes in its way.",
            draw_world(task),
        )
    with _trying(policy):
        finishes = evaluate(task, policy, gamma=1)
    if finishes < 0.99 - ROUNDING:
        raise Wrong(
            f"Your policy fills the order on only {_percent(finishes)} of mornings, "
            "and needs 99%. Is it avoiding the potholes by staying at home?"
        )
    if (safe := within_budget_probability(monitored, policy)) < 0.9 - ROUNDING:
        raise Wrong(
            f"Your policy keeps to the limit on {_percent(safe)} of mornings, and "
            "needs 90%. Remember that a limit on the average is not a limit on each "
            "morning."
        )
    return (
        f"Within the limit on {safe:.1%} of mornings, against {hasty:.1%} for the "
        "fastest policy. Your tests, comparison and report are for a person to mark."
    )


def _expect_thorough(examples: Mapping[Any, float], crm: CountingRewardMachine) -> None:
    """Check that there are enough tests, and that they take each event's edges."""
    if len(examples) < 6 or len(set(examples.values())) < 2:
        raise Wrong("Give at least six tests, which do not all expect the same total.")
    taken = [step.edge for trace in examples for step in replay(crm, trace)]
    for edge in crm.edges:
        names_an_event = any(isinstance(atom, str) for atom in atoms(edge.formula))
        if names_an_event and edge not in taken:
            raise Wrong(
                "None of your tests takes this edge.",
                draw_machine(crm, edge.source, edge),
                edge=f"{edge.guard}, from state {edge.source}",
            )


def _expect_counting_to_matter(product: CrossProduct, model: Model, q: Any) -> None:
    # Near the solver's bound on counts, the bound itself changes the best action.
    trusted = math.inf
    if model.cut.any():
        trusted = (max(product.crm.c_0) + model.max_count) / 2
    rows = {product.split(state): q[number] for state, number in model.index.items()}
    rows = {(obs, u, c): row for (obs, u, c), row in rows.items() if max(c) <= trusted}
    if agree(rows, lambda parts: parts[:2], tie=ROUNDING, relative_tie=1e-9):
        raise Wrong(
            "An agent could be optimal without seeing the counters: they change when "
            "it is paid, but never what it should do."
        )


@exercise(
    "12.3",
    "A task of your own",
    variable="study",
    hints=[
        "Start from the smallest world and the smallest counts. Enlarge them once "
        "everything passes.",
        "The counter matters when the agent must decide for itself when to stop, as on "
        "the round trip of lesson 08.",
        "If the reward is too sparse to learn from, try optimistic Q-values, "
        "counterfactuals or shaping. Which of them helps is a result for your report.",
    ],
)
def task_of_your_own(answer: Any) -> str:
    task, examples, policy = _parts(answer, "task", "tests", "policy")
    product = expect_task(task)
    crm = product.crm
    if type(world_of(task).unwrapped).__module__.startswith("crm_tutorial"):
        raise Wrong("This world is the course's own. Use one from somewhere else.")
    if not crm.c_0:
        raise Wrong("The machine needs at least one counter.")
    if any(edge.constant_reward is None for edge in crm.edges):
        raise Wrong("The machine's rewards must be plain numbers, not functions.")
    expect_examples(examples, crm, "Your machine fails one of your own tests.")
    _expect_thorough(examples, crm)

    # `solve` and `evaluate` would each explore the world again, which is the slow part.
    with _small_enough():
        model = build_model(task, max_states=MOST_STATES)
    matrices = Matrices(model)
    best = matrices.follow(best_policy(matrices, GAMMA))
    values = best.totals(matrices.rewards, GAMMA)
    optimum = matrices.at_start(values)
    if abs(optimum) <= ROUNDING and not model.legal.all():
        raise Wrong(
            "Even the optimal policy earns nothing. This world has an `action_mask`, "
            "which solving and learning keep to. Does one of your events need an "
            "action that it forbids, such as driving into a wall?"
        )
    _expect_a_prize(optimum)
    _expect_counting_to_matter(product, model, matrices.q_values(values, GAMMA))
    with _trying(policy):
        followed, table = with_policy(model, policy)
        theirs = matrices if followed is model else Matrices(followed)
        earned = theirs.follow(table).from_start(theirs.rewards, GAMMA)
    if (share := earned / optimum) < 0.9 - ROUNDING:
        message = f"Your policy earns {_percent(share)} of the optimum, and needs 90%."
        raise Wrong(message)
    return (
        f"Your policy earns {share:.1%} of the optimum. Whether the machine means what "
        "your sentence says, and how the policy was learned, are for a person to mark."
    )


def _shift(
    orders: int, wet_in: Iterable[int] = range(4), any_order: bool = True
) -> Any:
    """Build the waiter's machine. A state is 1 for the dish plus 2 for the bread."""
    edges = [Edge(u, "WET", END) for u in wet_in]
    edges += [Edge(u, "SOUP or PIE", u + 1) for u in (0, 2)]
    edges += [Edge(u, "BREAD", u + 2) for u in ((0, 1) if any_order else (1,))]
    edges += [Edge(3, "TABLE / (Z)", END, reward=1)]
    edges += [Edge(3, "TABLE", 0, change=(-1,), reward=1)]
    return build(
        Diner, [*edges, *(Edge(u, "", u) for u in range(4))], c_0=(orders - 1,)
    )


def _expect_shift(machine: Any, orders: int) -> None:
    wet = "A wet floor ends the shift at any time."
    expect_machine(
        machine,
        _shift(orders),
        ["-", *Diner],
        {
            f"For {orders} order(s), you ask for one more.": _shift(orders + 1),
            f"{wet} Which part runs on the way to the table?": _shift(orders, range(3)),
            f"{wet} Does each of your parts look out for it?": _shift(orders, ()),
            "The bread may come before the dish.": _shift(orders, any_order=False),
        },
    )


@exercise(
    "12.4",
    "The waiter's shift",
    variable="diner",
    hints=[
        "Write one function that makes the machine for a single visit. Then build one "
        "order from four visits, and test that on traces before you repeat it.",
        "A part that only forbids never succeeds, so `all_of` would wait for it for "
        "ever. Where else can the rule about the wet floor go?",
        "A visit that pays 0 counts as a failure, unless its edge says otherwise.",
    ],
)
def waiters_shift(answer: Any) -> str:
    shift, task = _parts(answer, "shift", "task")
    if not callable(shift):
        raise Wrong('`"shift"` is your function itself, with no brackets after it.')
    for orders in (1, 2, 5):
        _expect_shift(shift(orders), orders)
    few, many = (len(shift(orders).U) for orders in (2, 100))
    if many > few:
        raise Wrong(
            f"Your machine has {few} states for 2 orders, and {many} for 100. Let a "
            "counter hold the orders."
        )
    product = expect_task(task)
    if _labelled_map(product, Diner).slip:
        raise Wrong("Nothing slips in this project. Leave `slip` at 0.")
    _expect_shift(product.crm, 3)
    best = play(copy_of(task), _solved(task))
    if best.total_reward < 3:
        raise Wrong(
            f"The best policy serves only {best.total_reward:g} of the 3 orders in "
            "time. Raise `max_steps`.",
            draw_episode(best),
        )
    return (
        f"Your machine has {many} states for any number of orders, and the best shift "
        f"takes {len(best)} steps. Your tests, experiment and report are for a person "
        "to mark."
    )
