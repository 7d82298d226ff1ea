"""An agent's life on disk."""

import json
import random
from pathlib import Path

import gymnasium as gym
import pytest
from tiny_tasks import AGENTS, OneStep, corridor, trained

from crm_tutorial import (
    CounterfactualQLearningAgent,
    LetterWorld,
    QLearningAgent,
    evaluate,
    machine_potential,
)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "agent é.json"
    trained().save(path)
    return path


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize("options", [{}, {"view": "zero_test", "initial_q": 2}])
def test_a_loaded_agent_learns_on_as_if_never_saved(saved, kind, options):
    trained(kind, 5, epsilon=0.4, **options).save(saved)
    agent = kind.load(str(saved), gym.wrappers.OrderEnforcing(corridor(slip=0.2)))
    agent.learn(5, progress=False)
    unsaved = trained(kind, 10, epsilon=0.4, **options)
    assert (agent.q_table, agent.returns) == (unsaved.q_table, unsaved.returns)
    assert list(saved.parent.iterdir()) == [saved]


def test_action_masks_are_saved(saved):
    agent = QLearningAgent(OneStep(mask=[1, 1, 0]), 1, 1, seed=0, initial_q=50)
    agent.learn(20, progress=False)
    agent.save(saved)
    assert QLearningAgent.load(saved, agent.env).get_action(0) == 1


def test_format_version_1_still_loads():
    """Students keep such files. If this fails, mend the reader, not the file."""
    path = Path(__file__).parents[1] / "release/agent-format-1.json"
    assert json.loads(path.read_bytes())["version"] == 1
    agent = CounterfactualQLearningAgent.load(path, corridor())
    assert (agent.epsilon, agent.discount_factor, len(agent.returns)) == (1, 0.5, 30)
    assert agent.q_table[(0, 1, 0, 2)] == [0.5**6, 0.5**4, 0.5**5, 0.5**5]
    assert evaluate(agent.env, agent, gamma=0.5) == pytest.approx(0.5**4)
    assert len(agent.learn(1, progress=False)) == 1


def test_a_reformatted_file_loads(saved):
    text = json.dumps(json.loads(saved.read_bytes()), indent=2)
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert QLearningAgent.load(saved, corridor(slip=0.2)).q_table == trained().q_table


def test_a_damaged_file_is_never_misread(saved):
    whole, rng, env = saved.read_bytes(), random.Random(0), corridor(slip=0.2)
    digits = [i for i in range(100, len(whole)) if whole[i : i + 1] == b"1"]
    damaged = [whole[:i] + b"2" + whole[i + 1 :] for i in rng.sample(digits, 20)]
    damaged += [whole[:i] for i in range(0, len(whole), 1000)]
    for content in [*damaged, b"[]", b"null", b"{}", b"\x80\x04", b"[" * 100_000]:
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="agent é.json is damaged.*Restore"):
            QLearningAgent.load(saved, env)


def test_a_file_from_a_later_release_or_the_other_agent(saved):
    with pytest.raises(ValueError, match="Read it with QLearningAgent.load"):
        CounterfactualQLearningAgent.load(saved, corridor(slip=0.2))
    content = json.loads(saved.read_bytes()) | {"version": 99}
    saved.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(ValueError, match="version 99.*Upgrade"):
        QLearningAgent.load(saved, corridor(slip=0.2))


@pytest.mark.parametrize(
    "env",
    [corridor(), corridor("d@.k", 0.2), corridor(slip=0.2, prize=2), LetterWorld()],
    ids=["no slipping", "map", "machine", "world"],
)
def test_another_environment_is_refused(saved, env):
    with pytest.raises(ValueError, match="another environment: the .* differs"):
        QLearningAgent.load(saved, env)


@pytest.mark.parametrize("stage", ["os.fsync", "os.replace"])
def test_a_failed_save_leaves_the_earlier_one_whole(saved, monkeypatch, stage):
    def fail(*args):
        raise OSError("The disk is full.")

    before = saved.read_bytes()
    monkeypatch.setattr(stage, fail)
    with pytest.raises(OSError, match="full"):
        trained(episodes=9).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_never_replaces_other_work(tmp_path):
    essay = tmp_path / "essay.txt"
    essay.write_bytes(b"My essay")
    with pytest.raises(FileExistsError, match="Choose another name"):
        trained().save(essay)
    assert essay.read_bytes() == b"My essay"
    with pytest.raises(FileNotFoundError, match="no folder"):
        trained().save(tmp_path / "missing" / "agent.json")


def test_formatters_may_sort_keys_and_drop_decimal_points(saved):
    def as_jq_would(digits):
        return int(float(digits)) if float(digits).is_integer() else float(digits)

    content = json.loads(saved.read_bytes(), parse_float=as_jq_would)
    saved.write_text(json.dumps(content, sort_keys=True, indent="\t"), "utf-8")
    agent = QLearningAgent.load(saved, corridor(slip=0.2))
    assert agent.q_table == trained().q_table
    agent.save(saved)  # and it is still recognised as an earlier save


def test_functions_are_not_saved_and_must_be_passed_again(saved):
    functions = {"view": lambda obs: obs[1:], "epsilon": lambda n: 1 / (n + 1)}
    trained(episodes=4, **functions).save(saved)
    env = corridor(slip=0.2)
    with pytest.raises(ValueError, match="function as view. Pass .* view="):
        QLearningAgent.load(saved, env, epsilon=0.1)
    forgetful = QLearningAgent.load(saved, env, view=functions["view"])
    assert forgetful.get_action(env.reset()[0]) in range(4)
    with pytest.raises(ValueError, match="epsilon was a function.*pass it to load"):
        forgetful.learn(1, progress=False)
    agent = QLearningAgent.load(saved, env, **functions)
    agent.learn(4, progress=False)
    assert agent.q_table == trained(episodes=8, **functions).q_table


def test_a_function_is_neither_slipped_in_nor_lost(saved):
    with pytest.raises(ValueError, match="not trained with a function as view"):
        QLearningAgent.load(saved, corridor(slip=0.2), view=lambda obs: obs[:1])
    agent = trained()
    agent.epsilon = lambda episode: episode / 10
    agent.save(saved)
    loaded = QLearningAgent.load(saved, agent.env)
    with pytest.raises(ValueError, match="epsilon was a function.*set agent.epsilon"):
        loaded.learn(1, progress=False)
    loaded.epsilon = 0.5
    assert len(loaded.learn(1, progress=False)) == 1


def test_loaded_shaping_follows_a_new_discount_unless_it_was_a_table(saved):
    def loaded_with_new_discount(shaping):
        QLearningAgent(corridor(), discount_factor=0.9, shaping=shaping).save(saved)
        agent = QLearningAgent.load(saved, corridor())
        agent.discount_factor = 0.5
        return agent.shaper.table

    crm = corridor().crm
    old, new = machine_potential(crm, 0.9), machine_potential(crm, 0.5)
    assert old != pytest.approx(new)
    assert loaded_with_new_discount(True) == pytest.approx(new)
    assert loaded_with_new_discount(old) == pytest.approx(old)


def test_a_schedule_that_is_passed_again_is_where_it_was(saved):
    def schedule(episode):
        return 1 / (episode + 1)

    agent = QLearningAgent(corridor(), epsilon=schedule, seed=0)
    agent.learn(10, progress=False)
    agent.save(saved)
    loaded = QLearningAgent.load(saved, corridor(), epsilon=schedule)
    assert loaded.epsilon == pytest.approx(0.1)
