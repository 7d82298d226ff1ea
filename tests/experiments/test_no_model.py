"""Many seeds in worlds that list no probabilities, and with any agent."""

import csv

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from tiny_tasks import corridor

from crm_tutorial import (
    CounterfactualQLearningAgent,
    HierarchicalQLearningAgent,
    QLearningAgent,
    evaluate,
    solve,
    sweep,
    train_many,
)
from crm_tutorial.deep import DQNAgent
from crm_tutorial.experiments.results import bootstrap_interval
from crm_tutorial.inference import InferringAgent
from crm_tutorial.views import plot_curves, results_table

QUIET = {"progress": False, "workers": 1}


def blackjack(**options):
    options = {"seeds": range(3), "steps": 600, "checkpoints": 2} | QUIET | options
    return train_many(gym.make("Blackjack-v1"), **options)


def test_each_seed_is_the_readable_agent_valued_in_a_copy():
    results, env = blackjack(), gym.make("Blackjack-v1")
    agent = QLearningAgent(env, seed=2)
    agent.learn(total_steps=600, progress=False)
    assert results.q_tables[2] == agent.q_table
    expected = evaluate(env, agent, episodes=50, seed=2)
    assert results.greedy_values[2, -1] == pytest.approx(expected)


def test_the_result_its_plot_and_its_csv_say_estimated(tmp_path):
    results = blackjack()
    assert not results.exact and "estimated" in repr(results)
    assert "Estimated value" in results.plot().alt
    assert "estimated" in repr(results_table({"mine": results}))
    results.to_csv(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        assert {row["method"] for row in csv.DictReader(file)} == {"estimated"}
    with pytest.raises(ValueError, match="optimum is not known"):
        results.steps_to_optimum()


@pytest.mark.slow
def test_workers_change_nothing():
    alone, together = blackjack(), blackjack(workers=2)
    assert alone.q_tables == together.q_tables
    assert alone.greedy_values.tolist() == together.greedy_values.tolist()


def test_a_sweep_needs_no_model():
    settings = {"seeds": [0, 1], "steps": 100, "checkpoints": 1} | QUIET
    results = sweep(gym.make("Blackjack-v1"), {"epsilon": [0.1, 1]}, **settings)
    assert [row[-1] for row in results_table(results).lines[1:]] == ["estimated"] * 2


class AlwaysRight:
    """All that `train_many` asks of a student's own class."""

    discount_factor = 0.5

    def __init__(self, env, seed, stop_at=None):
        self.env, self.seed, self.stop_at = env, seed, stop_at

    def learn(self, total_steps, progress):
        if self.seed == self.stop_at:
            raise KeyboardInterrupt
        over = True
        for _ in range(total_steps):
            if over:
                self.env.reset(seed=self.seed)
            over = any(self.env.step(0)[2:4])

    def get_action(self, obs):
        return 0


def test_an_own_agent_is_valued_exactly_where_there_is_a_model():
    env = corridor("@kkd")
    results = train_many(env, [0], 9, agent=AlwaysRight, checkpoints=3, **QUIET)
    assert results.exact and results.optimum == pytest.approx(0.25)
    assert results.greedy_values == pytest.approx(0.25)
    assert results.episode_returns.tolist() == [[1, 1, 1]]


def test_an_interrupt_keeps_the_finished_seeds():
    with pytest.warns(UserWarning, match="hold 2 of 5 seeds"):
        results = blackjack(seeds=range(5), agent=AlwaysRight, stop_at=2)
    assert results.seeds == [0, 1] and results.interrupted


@pytest.mark.slow
def test_the_dqn_runs_as_it_does_alone():
    env = corridor()
    results = train_many(
        env, [1], 600, agent=DQNAgent, counterfactual=True, checkpoints=2, **QUIET
    )
    agent = DQNAgent(env, counterfactual=True, seed=1)
    agent.learn(600, progress=False)
    assert results.greedy_values[0, -1] == pytest.approx(evaluate(env, agent, 0.9))
    assert results.policy(1).__self__.q_values((0, 1, 0, 2)) == pytest.approx(
        agent.q_values((0, 1, 0, 2))
    )


@pytest.mark.parametrize(
    "kind",
    [
        QLearningAgent,
        CounterfactualQLearningAgent,
        HierarchicalQLearningAgent,
        DQNAgent,
    ],
)
def test_every_agent_takes_a_budget_of_steps(kind):
    agent = kind(corridor(), seed=0)
    for total in (37, 74):
        agent.learn(total_steps=37, progress=False)
        assert agent.steps == total


def test_so_does_the_inferring_agent():
    agent = InferringAgent(gym.make("crm_tutorial/OfficeTask-v0", task=1), seed=0)
    agent.learn(total_steps=37, progress=False)
    assert sum(map(len, agent.episodes)) == agent.steps == 37


def test_an_estimate_has_the_standard_error_of_a_coin():
    lake = gym.make("FrozenLake-v1", max_episode_steps=10_000)
    found = evaluate(lake, solve(lake, 1), 1, episodes=300)
    assert found.standard_error == pytest.approx((found * (1 - found) / 299) ** 0.5)
    assert abs(found - 14 / 17) < 4 * found.standard_error
    assert evaluate(lake, solve(lake, 1), 1).standard_error == 0


def test_intervals_agree_with_theory():
    values = np.random.default_rng(0).normal(size=(200, 1))
    mean = bootstrap_interval(values, "mean")
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values[:, 0]))
    assert (*mean.low, *mean.high) == pytest.approx(expected, abs=0.015)
    iqm = bootstrap_interval(values, "iqm")
    assert iqm.estimate == pytest.approx(np.sort(values[:, 0])[50:150].mean())
    chart = plot_curves({"a": np.tile(values, 2)}, statistic="iqm")
    assert "95% confidence intervals of the interquartile mean" in chart.alt
    with pytest.raises(ValueError, match="at least two seeds"):
        bootstrap_interval(values[:1], "mean")


def test_no_seeds_result_carries_a_copy_of_the_model():
    options = {"agent": QLearningAgent, "checkpoints": 1} | QUIET
    results = train_many(corridor(), [0], 9, **options)
    assert results.exact and b"exact.model" not in cloudpickle.dumps(results)
