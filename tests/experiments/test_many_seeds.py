"""The compiled learner, against the readable agents and the exact solver."""

import _thread
import csv
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from collections import defaultdict

import gymnasium as gym
import joblib
import numpy as np
import pytest
from scipy import stats

from crm_tutorial import (
    CounterfactualQLearningAgent,
    CountingRewardMachine,
    CrossProduct,
    Edge,
    GridWorld,
    LabellingFunction,
    LetterWorldCrossProduct,
    QLearningAgent,
    RewardMachine,
    Symbol,
    evaluate,
    solve,
    sweep,
    train_many,
)
from crm_tutorial.common.observations import as_tuple
from crm_tutorial.exact import chains
from crm_tutorial.exact.explorer import build_model
from crm_tutorial.experiments import kernel, trainer
from crm_tutorial.views import plot_curves

PAPER = {"learning_rate": 0.5, "discount_factor": 0.9, "initial_q": 2.0}
CURVES = ("greedy_values", "episode_returns", "reward_per_step")
TAXI = max(name for name in gym.registry if name.startswith("Taxi"))


def round_trip(**options):
    return gym.make("crm_tutorial/RoundTrip-v0", **options)


def office(task=1):
    return gym.make("crm_tutorial/OfficeTask-v0", task=task)


def machine_of(*edges, **options):
    return CountingRewardMachine.from_edges(Symbol, edges, **options)


class LakeLabels(LabellingFunction):
    @LabellingFunction.event
    def letter(self, obs, action, next_obs):
        return {1: Symbol.A, 4: Symbol.B}.get(next_obs)


def lake():
    """Slippery, with holes that end the episode, and a reward that is a function."""
    machine = machine_of(
        Edge(0, "A / (Z)", 0, (1,), lambda obs, action, next_obs: 0.1 * action),
        Edge(0, "B / (NZ)", -1, (-1,), 1.0),
        Edge(0, "", 0, reward=-0.01),
        Edge(1, "", 0, (-1,)),  # imagined only, and impossible at zero
        c_0=(0,),
        samples=[(0,), (1,), (1,), (2,)],
    )
    return CrossProduct(gym.make("FrozenLake-v1"), machine, LakeLabels(), 20)


def assert_same(a, b):
    for curve in CURVES:
        np.testing.assert_allclose(getattr(a, curve), getattr(b, curve), atol=1e-12)
    assert a.q_tables == b.q_tables


class Recorder(gym.Wrapper):
    only_watches = True

    def __init__(self, env):
        super().__init__(env)
        self.log = []

    def reset(self, **options):
        self.obs, info = self.env.reset(**options)
        return self.obs, info

    def step(self, action):
        result = self.env.step(action)
        self.log.append((as_tuple(self.obs), action, as_tuple(result[0])))
        self.obs = result[0]
        return result


def assert_replay_gives_the_same_table(agent, episodes):
    agent.learn(episodes, progress=False)
    model = build_model(agent.env, counterfactual=agent.counterfactual)
    fast = trainer.Trainer(agent, model, np.array([1]), 0.9)
    q = fast.new_run(0).q
    for state, action, next_state in agent.env.log:
        row = model.index[state] * model.actions + action
        reached = model.next_state[model.first[row] : model.first[row + 1]]
        outcome = [model.states[n] for n in reached].index(next_state)
        kernel.learn(
            fast.task, q, model.index[state], action, outcome, agent.learning_rate
        )
    q[q == -np.inf] = agent.initial_q
    assert len(agent.q_table) > 5
    assert set(agent.q_table) <= set(fast.layout.keys)
    assert q.tolist() == [list(agent.q_table[key]) for key in fast.layout.keys]


@pytest.mark.parametrize("make", [LetterWorldCrossProduct, round_trip, lake])
@pytest.mark.parametrize("kind", [QLearningAgent, CounterfactualQLearningAgent])
@pytest.mark.parametrize("view", ["full", "ground", "zero_test"])
@pytest.mark.parametrize("shaping", [False, True])
def test_the_same_transitions_give_the_same_q_table(make, kind, view, shaping):
    env = Recorder(gym.wrappers.TimeLimit(make(), 60))
    agent = kind(env, 0.5, 0.3, 0.9, seed=1, initial_q=0.7, view=view, shaping=shaping)
    assert_replay_gives_the_same_table(agent, 30)


def test_taxi_is_masked_as_the_readable_agent_masks_it():
    agent = QLearningAgent(Recorder(gym.make(TAXI)), seed=0, initial_q=5)
    assert_replay_gives_the_same_table(agent, 10)
    result = train_many(gym.make(TAXI), [0], 5_000, epsilon=1)
    taxi = gym.make(TAXI).unwrapped
    for (state,), values in result.q_tables[0].items():
        assert not np.any(np.array(values)[taxi.action_mask(state) == 0])
        assert taxi.action_mask(state)[result.policy(0)(state)]


@pytest.mark.slow
@pytest.mark.parametrize("counterfactual", [False, True])
def test_learning_curves_agree_statistically(counterfactual):
    class Rewards(gym.Wrapper):
        only_watches = True

        def step(self, action):
            result = self.env.step(action)
            rewards.append(result[1])
            return result

    settings = {"epsilon": 0.2, "learning_rate": 0.5, "discount_factor": 0.9}
    kind = CounterfactualQLearningAgent if counterfactual else QLearningAgent
    slow = []
    for seed in range(30 if counterfactual else 90):
        rewards = []
        agent = kind(
            Rewards(LetterWorldCrossProduct(max_steps=40)), **settings, seed=seed
        )
        while agent.steps < 3_000:
            agent.learn(1, progress=False)
        slow.append(np.reshape(rewards[:3_000], (3, -1)).mean(axis=1))

    def smallest_p_value(**changes):
        env = LetterWorldCrossProduct(max_steps=40)
        options = settings | {"counterfactual": counterfactual} | changes
        fast = train_many(env, range(200), 3_000, checkpoints=3, **options)
        return stats.ttest_ind(slow, fast.reward_per_step, equal_var=False).pvalue.min()

    assert smallest_p_value() > 0.01
    # The comparison is sharp enough to tell a different learner.
    assert smallest_p_value(counterfactual=not counterfactual) < 1e-4
    assert smallest_p_value(epsilon=0.35) < 1e-4


def slippery_grid():
    world = GridWorld("@..a\n.#..\nb...", slip=0.2)
    labels = world.labelling_function()
    edges = [
        Edge(0, "a", 1),
        Edge(0, "", 0),
        Edge(1, "b", -1, reward=1),
        Edge(1, "", 1),
    ]
    return CrossProduct(
        world, CountingRewardMachine.from_edges(labels.events, edges), labels
    )


@pytest.mark.parametrize(
    ("make", "gamma", "view"),
    [
        (LetterWorldCrossProduct, 0.99, "full"),
        (round_trip, 1, "zero_test"),
        (slippery_grid, 1, "full"),
        (lake, 0.9, "ground"),
        (lambda: gym.make("FrozenLake-v1"), 1, "full"),
        (lambda: gym.make(TAXI), 0.9, "full"),
    ],
)
def test_each_checkpoint_is_the_exact_value_of_the_policy_then(make, gamma, view):
    env = make()
    settings = PAPER | {"evaluation_gamma": gamma, "view": view}
    long = train_many(env, [3, 4], 12_000, checkpoints=3, **settings)
    assert long.optimum == pytest.approx(solve(env, gamma).value)
    for column, steps in enumerate(long.steps):
        short = train_many(env, [4], steps, checkpoints=1, **settings)
        exact = evaluate(env, short.policy(4), gamma)
        assert long.greedy_values[1, column] == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("reward", [-1.0, 1.0])
def test_a_return_that_diverges_is_infinite_and_still_plots(reward):
    env = LetterWorldCrossProduct(crm=machine_of(Edge(0, "", 0, reward=reward)))
    result = train_many(env, range(3), 200, evaluation_gamma=1)
    assert np.all(result.greedy_values == reward * np.inf)
    assert result.optimum == reward * np.inf
    assert "<img" in result.plot().html()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "plain", "counterfactual"),
    [(1, 23e3, 13e3), (2, 34e3, 24e3), (3, 66e3, 25e3), (4, 84.5e3, 29e3)],
)
def test_office_medians_match_the_reference(task, plain, counterfactual):
    runs = sweep(
        office(task), {"counterfactual": [False, True]}, seeds=range(20), **PAPER
    )
    medians = [np.median(run.steps_to_optimum()) for run in runs.values()]
    assert medians == pytest.approx([plain, counterfactual], rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "counterfactual", "expected"),
    [
        ("ground", False, [0.5, 0.5]),
        ("full", False, [0.5, 0.875]),
        ("full", True, [0.938, 0.984]),
        ("zero_test", True, [1, 1]),
    ],
)
def test_round_trip_success_matches_the_reference(view, counterfactual, expected):
    result = train_many(
        round_trip(),
        range(41),
        counterfactual=counterfactual,
        view=view,
        discount_factor=0.9,
        initial_q=1,
        evaluation_gamma=1,
        checkpoints=10,
    )
    medians = np.median(result.greedy_values, axis=0)[[2, 9]]
    assert medians == pytest.approx(expected, abs=0.035)


def test_a_zero_test_policy_acts_beyond_the_counter_bound():
    result = train_many(round_trip(), [0], 20_000, view="zero_test", **PAPER)
    for column in range(1, 6):
        far, near = (np.array([1, 1, column, 1, count]) for count in (1000, 1))
        assert result.policy(0)(far) == result.policy(0)(near)
    assert any(key[-1] == 1 for key in result.q_tables[0])


def test_a_seed_ignores_other_seeds_workers_and_pauses(monkeypatch):
    env, settings = round_trip(), PAPER | {"steps": 6_000, "counterfactual": True}
    together = train_many(env, iter([9, 5, 2]), workers=3, **settings)
    monkeypatch.setattr(trainer, "UPDATES_PER_CALL", 1_000)
    monkeypatch.setattr(chains, "STATES_PER_SOLVE", 200)
    alone = train_many(env, [5], workers=1, **settings)
    assert together.q_tables[1] == alone.q_tables[0] != together.q_tables[0]
    for curve in CURVES:
        np.testing.assert_allclose(
            getattr(together, curve)[1], getattr(alone, curve)[0]
        )


@pytest.mark.parametrize("where", ["product", "outside", "ground"])
def test_the_shortest_time_limit_ends_an_episode(where):
    def limited(env, place):
        return gym.wrappers.TimeLimit(env, 7 if where == place else 50)

    env = LetterWorldCrossProduct(
        limited(gym.make("crm_tutorial/LetterWorld-v0"), "ground"),
        machine_of(Edge(0, "", 0, reward=1.0)),
        max_steps=7 if where == "product" else 50,
    )
    result = train_many(limited(env, "outside"), [0], 15, checkpoints=3)
    np.testing.assert_array_equal(result.episode_returns, [[np.nan, 7, 7]])
    assert result.reward_per_step.tolist() == [[1, 1, 1]]


def test_the_counter_bound_rises_unless_it_is_given():
    machine = machine_of(Edge(0, "", 0, (1,), 1.0), c_0=(0,))
    env = LetterWorldCrossProduct(crm=machine, max_steps=60)
    results = train_many(env, range(2), 1_000, discount_factor=0.8, checkpoints=2)
    assert results.greedy_values == pytest.approx(1 / (1 - 0.8))
    with pytest.raises(ValueError, match="passed max_count = 50. Raise max_count"):
        train_many(env, range(4), 1_000, max_count=50)
    # Training now fits, but the exact values know no time limit.
    with pytest.warns(UserWarning, match="past max_count = 60"):
        train_many(env, [0], 1_000, max_count=60)


def test_memory_does_not_grow_with_steps():
    def peak(steps):
        tracemalloc.start()
        train_many(office(), [0], steps, **PAPER)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(100)
    assert peak(5_000_000) < 1.5 * peak(50_000)


def test_the_stop_button_ends_every_thread():
    train_many(office(), [0], 1)
    timer = threading.Timer(0.5, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        train_many(office(), range(50), 10**11)
    assert not [t for t in threading.enumerate() if t.name.startswith("train_many")]


def first_call(tmp_path, prelude=""):
    code = (
        "import crm_tutorial as c\n"
        "print(c.train_many(c.LetterWorldCrossProduct(), [0], 9))"
    )
    done = subprocess.run(
        [sys.executable, "-c", prelude + code],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
    )
    assert b"<Results: 1 seed(s)" in done.stdout, done.stderr
    return done.stderr


@pytest.mark.slow
def test_it_says_when_it_compiles_and_compiles_once(tmp_path):
    assert b"Compiling" in first_call(tmp_path)
    second = first_call(tmp_path)
    assert b"Training" in second and b"Compiling" not in second


@pytest.mark.slow
def test_it_works_where_nothing_can_be_written(tmp_path):
    # Permissions do not bind an administrator, so refuse numba's own trial write.
    read_only = (
        "import tempfile\n"
        "def refuse(**options): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse\n"
    )
    assert b"Compiling" in first_call(tmp_path, read_only)
    assert not list(tmp_path.rglob("*.nb?"))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_sweep():
    from distributed import Client, LocalCluster

    grid = {"epsilon": [0.1, 0.3], "shaping": [False, True]}
    here = sweep(lake(), grid, seeds=iter(range(3)), steps=2_000)
    assert_same(
        here[0.3, True], train_many(lake(), range(3), 2_000, epsilon=0.3, shaping=True)
    )
    with (
        LocalCluster(
            n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        there = sweep(lake(), grid, seeds=range(3), steps=2_000)
        assert any(client.run(lambda: "numba" in sys.modules).values())
    assert list(here) == list(there)
    for key in here:
        assert_same(here[key], there[key])


def test_results_survive_pickle_and_csv(tmp_path):
    result = train_many(round_trip(), [7, 3], 1_000, checkpoints=4, view="ground")
    assert_same(result, pickle.loads(pickle.dumps(result)))
    path = tmp_path / "curves é.csv"
    result.to_csv(path)
    result.to_csv(path)
    columns = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            assert line.pop("method") == "exact"
            for name, value in line.items():
                columns[name].append(float(value))
    assert columns.pop("seed") == [7] * 4 + [3] * 4
    assert columns.pop("step") == [250, 500, 750, 1000] * 2
    for curve, column in zip(CURVES, columns.values(), strict=True):
        np.testing.assert_array_equal(column, getattr(result, curve).ravel())

    path.write_text("my essay", encoding="utf-8")
    with pytest.raises(FileExistsError, match="other work"):
        result.to_csv(path)
    assert path.read_text(encoding="utf-8") == "my essay"


def test_the_plot_shows_the_median_the_quartiles_and_the_optimum():
    result = train_many(LetterWorldCrossProduct(), range(10), 5_000, checkpoints=5)
    chart = plot_curves({"_cost $1 ^ $<b>": result}, y_label="$ ^ $")
    axes = chart.axes[0]
    low, median, high = np.quantile(result.greedy_values, [0.25, 0.5, 0.75], axis=0)
    assert axes.lines[0].get_ydata() == pytest.approx(median)
    assert axes.lines[1].get_ydata()[0] == pytest.approx(0.064316329)
    outline = axes.collections[0].get_paths()[0].vertices
    for step, bottom, top in zip(result.steps, low, high, strict=True):
        edge = outline[outline[:, 0] == step, 1]
        assert (edge.min(), edge.max()) == pytest.approx((bottom, top))
    assert chart.legends[0].get_texts()[0].get_text() == "_cost $1 ^ $<b>"
    assert "<b>" not in chart.html()
    assert len(plot_curves({"a": result}, curve="episode_returns").axes[0].lines) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seeds": 30}, r"range\(30\)"),
        ({"seeds": []}, "number of seeds"),
        ({"seeds": range(10**12)}, "number of seeds"),
        ({"seeds": [-1]}, "A seed is -1"),
        ({"steps": 1e5}, "whole number"),
        ({"checkpoints": 10**6}, "checkpoints"),
        ({"workers": 0}, "workers"),
        ({"epsilon": 2}, "epsilon"),
        ({"evaluation_gamma": 2}, "evaluation_gamma"),
        ({"view": "all"}, "view"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train_many(office(), **settings)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"view": "ground"}, "List the values"),
        ({"steps": [5]}, "keyword too"),
        ({"shaping": [{0: 1}]}, "as a keyword"),
    ],
)
def test_bad_grids_are_named(grid, message):
    with pytest.raises(TypeError, match=message):
        sweep(office(), grid, steps=5)


def test_a_chance_of_success_stays_a_chance_under_policies_that_dawdle():
    world = GridWorld(
        "\n".join(["@" + "." * 13, *["." * 14] * 12, "." * 13 + "g"]), 0.01
    )
    lf = world.labelling_function()
    edges = [Edge(0, "g", -1, reward=1), Edge(0, "", 0)]
    env = CrossProduct(world, CountingRewardMachine.from_edges(lf.events, edges), lf)
    options = {"evaluation_gamma": 1, "initial_q": 1, "discount_factor": 0.9}
    values = train_many(env, range(10), 20_000, **options).greedy_values
    assert -1e-6 < values.min() < values.max() < 1 + 1e-6


def test_results_are_not_a_policy():
    with pytest.raises(TypeError, match=r"results.policy\(0\)"):
        evaluate(office(1), train_many(office(1), [0], 10))


def test_a_sweep_over_lists_of_seeds():
    results = sweep(office(), {"seeds": [[0, 1], [2]]}, steps=5)
    assert {key: run.seeds for key, run in results.items()} == {
        (0, 1): [0, 1],
        (2,): [2],
    }


@pytest.mark.parametrize("text", ["\nname,mark\n", "\n", " \nseed,step\n", "name\n"])
def test_an_export_never_replaces_other_work(tmp_path, text):
    path = tmp_path / "marks.csv"
    path.write_bytes(text.encode())
    with pytest.raises(FileExistsError, match="other work"):
        train_many(office(), [0], 10, progress=False).to_csv(path)
    assert path.read_bytes() == text.encode()


@pytest.mark.slow
def test_a_sweep_under_the_multiprocessing_backend():
    def swept():
        grid = {"epsilon": [0.1, 0.3]}
        return sweep(
            office(),
            grid,
            seeds=[0],
            steps=2_000,
            progress=False,
            view=lambda obs: obs[:2],
        )

    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        apart = swept()
    for epsilon, results in swept().items():
        assert_same(apart[epsilon], results)


@pytest.mark.slow
@pytest.mark.parametrize("hierarchical", [False, True])
def test_schedules_are_followed_by_episode(hierarchical):
    world = GridWorld("@g")
    lf = world.labelling_function()
    machine = RewardMachine(lf.events, [Edge(0, "", -1, reward=1)])  # one step each

    def run(steps, **rates):
        env = CrossProduct(world, machine, lf)
        return train_many(
            env,
            [0, 1],
            steps,
            hierarchical=hierarchical,
            epsilon=0,
            progress=False,
            **rates,
        )

    # It makes no sense after episode 100, which is no fault until that is reached.
    falling = {"learning_rate": lambda n: 0.01 - n / 10_000}
    expected = 1 - np.prod([1 - falling["learning_rate"](n) for n in range(100)])
    for table in run(100, **falling).q_tables:
        assert max(table[0, 0, 0]) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"learning_rate\(101\) is -"):
        run(200, **falling)
