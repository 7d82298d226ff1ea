"""The monitor and its wrappers."""

import copy
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from crm_tutorial import (
    CounterfactualQLearningAgent,
    CrossProduct,
    Edge,
    GridWorld,
    LabellingFunction,
    QLearningAgent,
    RewardMachine,
    Symbol,
    solve,
)
from crm_tutorial.constraints.monitors import Constraint, CumulativeCost
from crm_tutorial.constraints.wrappers import BaseConstraintEnv, CumulativeCostEnv
from crm_tutorial.worlds.labelled import LabelledEnv


def everywhere(obs):
    return {"here"}


def round_trip():
    task = gym.make("crm_tutorial/RoundTrip-v0")
    return CumulativeCostEnv(LabelledEnv(task, task.unwrapped.lf), len, 3)


def corridor():
    world = GridWorld("@mg")
    lf = world.labelling_function()
    edges = [Edge(0, "g", -1, reward=1), Edge(0, "", 0)]
    return CrossProduct(world, RewardMachine.from_edges(lf.events, edges), lf)


def test_a_monitor_is_usable_before_its_first_reset():
    monitor = CumulativeCost(len, 2)
    assert isinstance(monitor, Constraint)
    assert (monitor.cost_fn, monitor.budget) == (len, 2)
    assert monitor.constraint_type == "cmdp"
    assert monitor.step_metric() == {"cost": 0, "violation": 0, "cum_cost": 0}
    monitor.update(label for label in "ab")
    assert monitor.episode_metric() == {"cum_cost": 2, "satisfied": 1}
    monitor.update(["a"])
    assert (monitor.step_cost, monitor.total, monitor.satisfied()) == (1, 3, False)
    monitor.reset()
    assert (monitor.step_cost, monitor.total, monitor.satisfied()) == (0, 0, True)


@pytest.mark.parametrize(("cost", "violation"), [(0.49, 0), (0.5, 1), (np.True_, 1)])
def test_a_step_is_a_violation_from_one_half(cost, violation):
    monitor = CumulativeCost(lambda labels: cost, math.inf)
    monitor.update(set())
    expected = {"cost": cost, "violation": violation, "cum_cost": cost}
    assert monitor.step_metric() == expected


def test_defaults_and_unused_keywords():
    env = CumulativeCostEnv(LabelledEnv(corridor(), everywhere), unused=1)
    env.reset()
    assert isinstance(env, BaseConstraintEnv)
    assert (env.constraint.budget, env.constraint.total) == (20.0, 0.0)


def test_each_visited_state_is_charged_once_with_the_first_and_the_last():
    env = CumulativeCostEnv(LabelledEnv(corridor(), everywhere), len, budget=2)
    for _ in range(2):
        _, info = env.reset()
        assert info["labels"] == {"here"}
        assert info["constraint_step_metrics"]["cum_cost"] == 1
        env.step(0)
        _, reward, terminated, _, info = env.step(0)
        assert (reward, terminated) == (1, True)
        assert info["constraint_episode_metrics"] == {"cum_cost": 3, "satisfied": 0}
        assert info["constraint_episode_metrics"] == env.constraint_episode_metrics()
        assert info["constraint_step_metrics"] == env.constraint_step_metrics()


def test_the_products_own_labelling_function_reports_its_events():
    env, rng, seen = round_trip(), np.random.default_rng(0), set()
    for seed in range(10):
        assert env.reset(seed=seed)[1]["labels"] == set()
        done = False
        while not done:
            *_, terminated, truncated, info = env.step(int(rng.integers(4)))
            assert info["labels"] == {event.name for event in info["events"]}
            done, seen = terminated or truncated, seen | info["labels"]
    assert seen == {"A", "B", "C"}


def test_another_labelling_function_gets_ground_observations_too():
    calls = []

    class Spy(LabellingFunction):
        @LabellingFunction.event
        def moved(self, obs, action, next_obs):
            calls.append((obs.tolist(), action, next_obs.tolist()))
            return Symbol.A

    env = LabelledEnv(corridor(), Spy())
    env.reset()
    assert env.step(0)[4]["labels"] == {"A"}
    assert calls == [([0, 0], 0, [0, 1])]


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CartPole-v1", "Blackjack-v1", None])
def test_check_env(name):
    env = round_trip()
    if name:
        env = CumulativeCostEnv(LabelledEnv(gym.make(name), everywhere), len)
    check_env(env.env, skip_render_check=True)
    check_env(env, skip_render_check=True)


def test_vector_environments_and_copies():
    envs = gym.vector.SyncVectorEnv([round_trip] * 2)
    envs.reset(seed=0)
    for _ in range(2):
        *_, info = envs.step([1, 0])
    assert info["constraint_step_metrics"]["cost"].tolist() == [1, 0]
    for env in (copy.deepcopy(round_trip()), pickle.loads(pickle.dumps(round_trip()))):
        env.reset(seed=0)
        env.step(1)
        assert env.step(1)[4]["labels"] in ({"A"}, {"B"})


@pytest.mark.parametrize("kind", [QLearningAgent, CounterfactualQLearningAgent])
def test_agents_and_the_solver_see_through(kind):
    plain, watched = kind(round_trip().unwrapped, seed=0), kind(round_trip(), seed=0)
    plain.learn(5, progress=False)
    watched.learn(5, progress=False)
    assert plain.q_table == watched.q_table
    assert solve(round_trip(), 0.9).value == pytest.approx(0.481253700)


def test_an_unlabelled_environment_is_refused():
    with pytest.raises(TypeError, match="LabelledEnv"):
        CumulativeCostEnv(corridor())


@pytest.mark.parametrize("labels", [{Symbol.A}, {"A": True, "mud": False}, ["A"]])
def test_labels_arrive_as_names(labels):
    monitor = CumulativeCost(lambda names: names == {"A"}, 1)
    monitor.update(labels)
    assert monitor.total == 1
    assert LabelledEnv(corridor(), lambda obs: labels).reset()[1]["labels"] == {"A"}


@pytest.mark.parametrize("labels", ["mud", None, b"mud", {"mud": 0.5}])
def test_labels_must_be_a_set(labels):
    with pytest.raises(ValueError, match="Give a set"):
        CumulativeCost(len, 1).update(labels)
    with pytest.raises(ValueError, match="Give a set"):
        LabelledEnv(corridor(), lambda obs: labels).reset()


@pytest.mark.parametrize("cost", [math.nan, math.inf, None, "1", [1]])
def test_a_bad_cost_is_refused_and_not_added(cost):
    monitor = CumulativeCost(lambda labels: cost, 1)
    with pytest.raises(ValueError, match=r"\['mud'\].*finite"):
        monitor.update({"mud"})
    assert monitor.total == 0


@pytest.mark.parametrize("budget", [math.nan, None, "3"])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(ValueError, match="budget is"):
        CumulativeCost(len, budget)
