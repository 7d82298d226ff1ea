"""A composed machine does what its parts do when each is run by itself."""

import pickle
import random
from collections import Counter

import pytest

from crm_tutorial import (
    CounterfactualQLearningAgent,
    CountingRewardMachine,
    CrossProduct,
    Edge,
    GridWorld,
    HierarchicalQLearningAgent,
    MachineError,
    RoundTripMachine,
    Symbol,
    all_of,
    any_of,
    evaluate,
    find_difference,
    in_order,
    load_machine,
    repeat,
    run_trace,
    save_machine,
    solve,
)
from crm_tutorial.views import draw_machine

build = CountingRewardMachine.from_edges
pytestmark = pytest.mark.filterwarnings("error::crm_tutorial.MachineWarning")


def visit(event, reward=1, **more):
    return build([event], [Edge(0, event, -1, reward=reward, **more), Edge(0, "", 0)])


def rewards(machine, trace):
    return [step.reward for step in run_trace(machine, trace)]


def random_part(rng):
    states, counts = rng.randint(1, 2), rng.random() < 0.4
    edges = []
    for u in range(states):
        first, second = rng.sample("ABC", 2)
        guards = [rng.choice([first, f"{first} and not {second}"])]
        guards += [rng.choice([second, f"{first} or {second}"]), ""]
        if counts:
            guards[0] += rng.choice([" / (Z)", " / (NZ)"])
        for guard in guards:
            target = (
                rng.choice([-1, *range(states)]) if guard else rng.randrange(states)
            )
            change = (-1 if "NZ" in guard else rng.choice([0, 0, 1]),) if counts else ()
            success = rng.choice([None, None, True, False]) if target == -1 else None
            reward = rng.choice([-0.5, 0, 1, 2])
            edges.append(Edge(u, guard, target, change, reward, success))
    return build(Symbol, edges, c_0=(rng.randint(0, 2),) if counts else ())


def random_task(rng, depth):
    """Return a machine, or a tuple of a function and its arguments."""
    if depth == 0:
        return random_part(rng)
    how = rng.choice([in_order, all_of, any_of, repeat])
    parts = [random_task(rng, rng.randrange(depth)) for _ in range(rng.randint(2, 3))]
    if how is repeat:
        return repeat, parts[0], rng.randint(1, 3)
    return how, *rng.choices(parts, k=2 if depth > 1 else len(parts))


def composed(task):
    return task[0](*map(composed, task[1:])) if isinstance(task, tuple) else task


def separately(task, trace):
    """Return the rewards, and True or False for the ending, or None if none came."""
    if not isinstance(task, tuple):
        u, c, paid = task.u_0, task.c_0, []
        for events in trace:
            edge = task.edge_taken(u, c, events)
            u, c, _ = task.transition(u, c, events)
            paid.append(edge.reward)
            if u == -1:
                return paid, edge.reward > 0 if edge.success is None else edge.success
        return paid, None
    how, *parts = task
    if how in (in_order, repeat):
        paid = []
        for part in [parts[0]] * parts[1] if how is repeat else parts:
            more, verdict = separately(part, trace[len(paid) :])
            paid += more
            if not verdict:
                break
        return paid, verdict
    runs, decisive = [separately(part, trace) for part in parts], how is any_of
    if ends := [len(paid) for paid, verdict in runs if verdict is decisive]:
        length, verdict = min(ends), decisive
    else:
        length = max(len(paid) for paid, _ in runs)
        verdict = None if any(v is None for _, v in runs) else not decisive
    return [sum(sum(p[t : t + 1]) for p, _ in runs) for t in range(length)], verdict


def test_random_tasks_agree_with_their_parts_run_separately():
    seen = Counter()
    for seed in range(120):
        rng = random.Random(seed)
        task = random_task(rng, rng.randint(1, 3))
        try:
            machine = composed(task)
        except MachineError as error:
            assert "resetting" in str(error) or "would have over" in str(error)
            continue
        for _ in range(15):
            trace = [{e for e in "ABC" if rng.random() < 0.35} for _ in range(14)]
            expected = separately(task, trace)
            assert separately(machine, trace) == expected, seed
            seen[task[0], expected[1]] += 1
    assert len(seen) == 12 and min(seen.values()) > 10


def test_repeating_adds_a_counter_and_no_states():
    trip = in_order(visit("a", 0, success=True), visit("b"))
    assert len(repeat(trip, 1000).U) == len(repeat(trip, 2).U) == 2
    steps = run_trace(repeat(trip, 1000), "a b " * 1001)
    assert len(steps) == 2000 and sum(step.reward for step in steps) == 1000


@pytest.mark.parametrize(
    "part",
    [
        RoundTripMachine(),
        repeat(visit("A"), 3),
        in_order(repeat(visit("A"), 2), visit("B")),
        all_of(repeat(visit("A"), 2), repeat(visit("B"), 3)),
    ],
)
def test_counters_with_known_values_are_put_back(part):
    assert find_difference(repeat(part, 3), in_order(part, part, part)) is None


def test_a_counter_that_would_need_resetting_is_refused():
    edges = [Edge(0, "A", 0, (1,)), Edge(0, "B / (NZ)", -1, reward=1), Edge(0, "", 0)]
    with pytest.raises(MachineError, match=r"c\[0\].*resetting.*in_order"):
        repeat(build(Symbol, edges, c_0=(0,)), 2)


def test_guards_are_short_and_states_have_names():
    def careful(event):
        edges = [Edge(0, "x", -1), Edge(0, event, -1, reward=1), Edge(0, "", 0)]
        return build(["x", event], [*edges, Edge(7, "", 7)])

    both = all_of(careful("a"), careful("b"))
    assert [edge.guard for edge in both.leaving[0]] == ["x", "a and b", "a", "b", ""]
    names = in_order(both, visit("c")).state_names
    assert list(names.values()) == ["1. a & b", "2. c", "1. b", "1. a"]
    assert "2. c" in draw_machine(in_order(both, visit("c"))).svg()


def test_a_parts_own_enum_is_kept():
    assert all_of(visit("A"), RoundTripMachine()).env_prop_enum is Symbol


def test_reward_functions_are_added_and_must_say_how_they_end():
    part = visit("a", max, success=True)
    machine = pickle.loads(pickle.dumps(all_of(part, part, visit("a", 0.5))))
    assert machine.transition(0, (), {"a"})[2](1, 2, 3) == 6.5
    assert rewards(in_order(visit("b"), machine), "b") == [1]
    with pytest.raises(MachineError, match="success=True or False"):
        in_order(visit("a", max), part)


def test_a_saved_task_still_knows_its_successes(tmp_path):
    failure = all_of(visit("a"), visit("a", 0))  # it pays 1, and fails
    save_machine(any_of(failure, repeat(visit("b"), 2)), tmp_path / "m.toml")
    assert load_machine(tmp_path / "m.toml").c_0 == (1,)
    save_machine(failure, tmp_path / "m.toml")
    assert rewards(in_order(load_machine(tmp_path / "m.toml"), visit("b")), "a b") == [
        1
    ]


def test_a_result_that_is_too_large_is_refused():
    assert len(all_of(*map(visit, "abcdefg")).U) == 127
    with pytest.raises(MachineError, match="200 edges out of one state"):
        all_of(*(visit(f"e{n}") for n in range(40)))
    with pytest.raises(MachineError, match="10,000 edges"):
        all_of(*(in_order(*[visit(event)] * 50) for event in "abcd"))


@pytest.mark.parametrize("parts", [(), ([visit("a")],), (RoundTripMachine,)])
def test_what_is_no_part_is_refused(parts):
    with pytest.raises(MachineError, match="Give one or more machines"):
        in_order(*parts)


@pytest.mark.parametrize(
    "kind", [CounterfactualQLearningAgent, HierarchicalQLearningAgent]
)
def test_a_composed_task_is_solved_and_learned(kind):
    world = GridWorld("a.@.b.c")
    a, b = (visit(event, 0, success=True) for event in "ab")
    machine = in_order(repeat(in_order(a, b), 2), any_of(visit("c"), visit("a", 0)))
    task = CrossProduct(world, machine, world.labelling_function(), max_steps=100)
    assert solve(task, 0.9).value == pytest.approx(0.9**15)
    agent = kind(task, discount_factor=0.9, learning_rate=0.5, epsilon=0.3, seed=0)
    agent.learn(300, progress=False)
    assert evaluate(task, agent, 0.9) == pytest.approx(0.9**15)
