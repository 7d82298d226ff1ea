"""Slips that would otherwise give a wrong answer, or none, without a word."""

import gymnasium as gym
import numpy as np
import pytest

from crm_tutorial import (
    CountingRewardMachine,
    Edge,
    GridWorld,
    LetterWorld,
    LetterWorldCrossProduct,
    MachineError,
    QLearningAgent,
    RoundTripMachine,
    Symbol,
    solve,
)


@pytest.mark.parametrize("samples", [[(0, 0)], [(-1,)], [0, 1]])
def test_sampled_counters_must_fit_the_machine(samples):
    class Machine(RoundTripMachine):
        def sample_counter_configurations(self):
            return samples

    env = LetterWorldCrossProduct(crm=Machine())
    env.reset()
    env.step(0)
    with pytest.raises(MachineError, match="do not fit"):
        env.counterfactual_experience()


@pytest.mark.parametrize(
    "world",
    [LetterWorld(), GridWorld("@a"), gym.wrappers.OrderEnforcing(GridWorld("@a"))],
)
def test_learning_in_a_world_that_never_ends_is_stopped(world, monkeypatch):
    monkeypatch.setattr("crm_tutorial.agents.base.LONGEST_EPISODE", 100)
    with pytest.raises(TypeError, match="never ends an episode.*CrossProduct"):
        QLearningAgent(world).learn(1, progress=False)
    limited = gym.wrappers.TimeLimit(world, 500)
    assert QLearningAgent(limited).learn(1, progress=False).tolist() == [0]
    agent = QLearningAgent(world)
    assert len(agent.learn(total_steps=500, progress=False)) == 0
    assert agent.steps == 500


def test_an_observation_of_another_environment_is_refused():
    agent = QLearningAgent(LetterWorldCrossProduct())
    with pytest.raises(ValueError, match="3 numbers.*observes 5"):
        agent.get_action([0, 1, 3])


def test_an_agent_from_a_world_with_other_probabilities_is_refused(tmp_path):
    QLearningAgent(LetterWorldCrossProduct()).save(tmp_path / "agent.json")
    other = LetterWorldCrossProduct(LetterWorld(flip_probability=0.9))
    with pytest.raises(ValueError, match="flip probability differs"):
        QLearningAgent.load(tmp_path / "agent.json", other)


def test_a_render_mode_is_never_dropped():
    with pytest.raises(ValueError, match=r"LetterWorld\(render_mode='ansi'\)"):
        LetterWorldCrossProduct(LetterWorld(), render_mode="ansi")


@pytest.mark.parametrize("c_0", [np.array([0]), np.array([0, 2])])
def test_counters_may_start_as_an_array(c_0):
    machine = CountingRewardMachine.from_edges(Symbol, [Edge(0, "", 0)], c_0=c_0)
    assert type(machine) is CountingRewardMachine and machine.c_0 == tuple(c_0)


def test_an_agent_is_not_loaded_where_the_rewards_differ(tmp_path):
    QLearningAgent(gym.make("FrozenLake-v1")).save(tmp_path / "a.json")
    lake = gym.make("FrozenLake-v1")
    lake.unwrapped.P[14][2] = [(1.0, 15, -1, True)]
    with pytest.raises(ValueError, match="the set of rewards differs"):
        QLearningAgent.load(tmp_path / "a.json", lake)


@pytest.mark.parametrize(
    "make", [LetterWorldCrossProduct, lambda: gym.make("FrozenLake-v1")]
)
def test_whatever_is_passed_for_an_observation_is_named(make):
    env = make()
    slips = [
        (env.reset(seed=0), r"reset\(\) returns a pair"),
        (env.step(0), r"step\(\) returns five things"),
        (None, "None is not an observation"),
        (env, "is not an observation"),
        ([1] * 9, "has 9 numbers"),
    ]
    for choose in (
        QLearningAgent(env).get_action,
        solve(env, 0.9, max_count=30).policy,
    ):
        for obs, message in slips:
            with pytest.raises((TypeError, ValueError, KeyError), match=message):
                choose(obs)


class Spaceless(gym.Env):
    action_space = gym.spaces.Discrete(2)


class Duck:
    step = reset = None


@pytest.mark.parametrize(
    "use",
    [
        lambda world: QLearningAgent(world).get_action(0),
        lambda world: LetterWorldCrossProduct(world),
        solve,
    ],
)
@pytest.mark.parametrize(
    ("world", "message"),
    [
        (LetterWorld, r"with brackets, as in LetterWorld\(\)"),
        ("FrozenLake-v1", "Pass an id to gymnasium.make"),
        (RoundTripMachine(), "is not an environment. Pass a world"),
        (Duck(), "Make Duck a subclass of gymnasium.Env"),
        (gym.make_vec("FrozenLake-v1"), "Pass a single one"),
        (Spaceless(), "Spaceless has no observation_space"),
    ],
)
def test_whatever_is_passed_for_a_world_is_named(use, world, message):
    with pytest.raises(TypeError, match=message):
        use(world)


def test_a_huge_world_is_not_blamed_on_counters_that_it_lacks():
    with pytest.raises(ValueError, match="over 5 states. Use a smaller world"):
        solve(GridWorld("@......"), max_states=5)
    with pytest.raises(ValueError, match="over 5 states. Lower max_count"):
        solve(LetterWorldCrossProduct(), max_states=5)


def test_split_is_given_what_reset_returned():
    env = LetterWorldCrossProduct()
    with pytest.raises(ValueError, match="returns a pair"):
        env.split(env.reset())
