"""Pictures and tables say what their data says, and users' text stays text."""

import json
import re
from collections import Counter
from enum import Enum
from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pygraphviz
import pytest

from crm_tutorial import (
    CrossProduct,
    Edge,
    GridWorld,
    LetterWorld,
    LetterWorldCrossProduct,
    QLearningAgent,
    RewardMachine,
    RoundTripMachine,
    Symbol,
    play,
    solve,
    views,
)
from crm_tutorial.exact.explorer import build_model, reachable_states
from crm_tutorial.exact.solver import Lookup
from crm_tutorial.views.values import layers_of

NASTY = "</svg><script>\"&'\\N"


def words(picture):
    """Parse the SVG, which also shows that it is well formed, and list its text."""
    root = ElementTree.fromstring(picture.svg())
    return [node.text.strip() for node in root.iterfind(".//{*}text") if node.text]


def arrows(picture):
    """Count a picture's arrows by the way that they point."""
    ways = {"0": "right", "90": "down", "180": "left", "270": "up"}
    return Counter(ways[turn] for turn in re.findall(r"rotate\((\d+)\)", picture.body))


def test_a_diagram_shows_every_guard_change_and_reward():
    shown = words(views.draw_machine(RoundTripMachine()))
    assert {"A / (-)", "C / (NZ)", "B / (Z)", "c +1", "c −1", "r = 1"} <= set(shown)


def test_guards_that_share_an_arrow_each_show_their_own_reward():
    shown = " ".join(filter(None, words(views.draw_machine(RoundTripMachine()))))
    assert "2. C / (Z) r = 0 3. B / (Z) r = 1 4. B / (NZ) r = 0" in shown


def test_arrows_that_join_keep_their_labels_clear_of_the_loop_there():
    moves = [(0, "A", 1), (0, "B", 2), (1, "A", 3), (1, "B", 4), (2, "C", -1)]
    moves += [(2, "A or B", 2), (3, "C", 4), (3, "A", 3), (4, "C", 2), (4, "A or B", 4)]
    moves += [(u, "", u) for u in range(5)]
    edges = [Edge(*move, reward=-0.1) for move in moves]
    dot = views.draw_machine(RewardMachine.from_edges(Symbol, edges)).dot()
    layout = json.loads(pygraphviz.AGraph(string=dot).draw(format="json", prog="dot"))
    texts = [
        (number, *drawn["pt"], drawn["width"])
        for number, edge in enumerate(layout["edges"])
        for drawn in edge.get("_ldraw_", [])
        if drawn["op"] == "T"
    ]
    assert len(texts) >= len(edges)
    for (a, ax, ay, a_width), (b, bx, by, b_width) in combinations(texts, 2):
        assert a == b or abs(ay - by) >= 11 or not -b_width < bx - ax < a_width


def test_drawing_a_diagram_prints_nothing(capfd):
    RoundTripMachine()._repr_svg_()
    assert capfd.readouterr() == ("", "")


def test_users_text_stays_text():
    edges = [Edge(0, "", 0)]
    machine = RewardMachine.from_edges(Symbol, edges, state_names={0: NASTY})
    assert NASTY in words(views.draw_machine(machine))
    assert NASTY in words(views.draw_world(LetterWorld(), title=NASTY))
    assert "<script>" not in views.Table([NASTY], [[NASTY]]).html()
    assert "<script>" not in views.Chart(NASTY).html()


def test_event_names_that_graphviz_reserves_are_drawn():
    events = Enum("Events", ["node", "edge", "graph", "été"])
    edges = [Edge(0, "node & !edge | été", -1), Edge(0, "", 0)]
    shown = words(views.draw_machine(RewardMachine.from_edges(events, edges)))
    assert "node & !edge | été" in shown


def test_values_in_a_corridor_are_powers_of_gamma():
    world = GridWorld("@..g")
    labels = world.labelling_function()
    edges = [Edge(0, "g", -1, reward=1), Edge(0, "", 0)]
    env = CrossProduct(world, RewardMachine.from_edges(labels.events, edges), labels)
    picture = views.draw_values(env, solve(env, gamma=0.5))
    assert [w for w in words(picture) if re.fullmatch(r"\d\.\d\d", w)][:3] == [
        "0.25",
        "0.50",
        "1.00",
    ]
    assert arrows(picture) == {"right": 3}


@pytest.mark.parametrize(
    "name",
    ["FrozenLake-v1", "CliffWalking-v1", "crm_tutorial/OfficeTask-v0"],
)
def test_values_and_policies_can_be_drawn_on_each_world(name):
    env = gym.make(name)
    solution = solve(env, gamma=0.9)
    start = max(solution.q_values[env.reset(seed=0)[0]])
    assert f"{start:.2f}".replace("-", "−") in words(views.draw_values(env, solution))
    layers = layers_of(env)
    assert arrows(views.draw_policy(env, solution)) == Counter(
        layer.action_names[solution.policy[obs]]
        for layer in layers
        for obs in layer.observations.values()
    )


@pytest.mark.parametrize(
    "name", ["FrozenLake-v1", "Taxi-v4", "crm_tutorial/OfficeTask-v0", "letters"]
)
def test_the_states_drawn_for_an_agent_are_those_of_the_solver(name):
    env = LetterWorldCrossProduct() if name == "letters" else gym.make(name)
    assert sorted(reachable_states(env)) == sorted(build_model(env).index)


def test_an_agents_values_are_drawn_at_any_count():
    env = LetterWorldCrossProduct()
    picture = views.draw_values(env, QLearningAgent(env), [(1, 70)])
    assert "u = 1, c = 70, flipped" in words(picture)


def test_a_solutions_values_are_drawn_without_building_a_model(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a model was built")

    env = LetterWorldCrossProduct()
    solution = solve(env)
    monkeypatch.setattr(type(build_model(env)), "__init__", refuse)
    assert "u = 1, c = 2, flipped" in words(views.draw_values(env, solution))
    with pytest.raises(AssertionError, match="a model was built"):
        solve(LetterWorldCrossProduct())


def test_a_long_machine_is_laid_out_downwards():
    edges = [Edge(u, "A and not B", u + 1 if u < 11 else -1) for u in range(12)]
    edges += [Edge(u, "", u) for u in range(12)]
    diagram = views.draw_machine(RewardMachine.from_edges(Symbol, edges))
    assert diagram.width < 900 < diagram.height and "rankdir=TB" in diagram.dot()


def test_an_action_worth_minus_infinity_is_no_choice():
    never = float("-inf")
    rows = [[never, 2, never, never], [1, 1, never, never], [never] * 4]
    source = SimpleNamespace(q_values=Lookup({(0, n): n for n in range(3)}, rows))
    picture = views.draw_values(GridWorld("@.."), source)
    assert arrows(picture) == {"left": 1} and words(picture).count("•") == 2
    assert {"2.00", "1.00", "−∞", "value 1"} <= set(words(picture))


def test_drawing_values_leaves_the_agent_as_it_was():
    agent = QLearningAgent(LetterWorldCrossProduct(), seed=0)
    assert "•" in words(views.draw_values(agent.env, agent))
    assert agent.q_table == {}


def test_a_random_policy_is_drawn_with_its_odds():
    picture = views.draw_policy(GridWorld("@."), lambda obs: [0.7, 0.3, 0, 0])
    assert {"70%", "30%"} <= set(words(picture))


def test_an_unreachable_configuration_is_named():
    env = LetterWorldCrossProduct()
    with pytest.raises(ValueError, match=r"\(7, 0\) cannot be reached"):
        views.draw_values(env, solve(env), [(7, 0)])


def test_layers_follow_the_episode():
    env = LetterWorldCrossProduct()
    shown = words(views.draw_layers(play(env, solve(env), seed=8)))
    assert [w for w in shown if "u =" in w] == [
        "1. u = 0, c = 0",
        "2. u = 0, c = 1",
        "3. u = 1, c = 1",
        "4. u = 1, c = 0",
    ]


def test_the_fan_has_one_real_step():
    episode = play(LetterWorldCrossProduct(), "left left")
    shown = words(views.draw_counterfactuals(episode))
    assert (shown.count("real"), shown.count("counterfactual")) == (1, 11)


def test_the_fan_shows_the_episodes_own_step_whatever_was_played_since():
    env = LetterWorldCrossProduct()
    episode = play(env, "left left")
    before = views.draw_counterfactuals(episode)
    play(env, "up")
    assert views.draw_counterfactuals(episode) == before
    assert before.alt == "One step, left with events {B}, gives 12 updates."
    with pytest.raises(ValueError, match="no step"):
        views.draw_counterfactuals(play(env, []))


def test_steps_into_a_wall_are_counted_and_the_badge_is_explained():
    stuck, free = (
        views.draw_episode(play(LetterWorld(), w)) for w in ("up " * 3, "up")
    )
    assert {"↺2", "↺n", "stayed put for n steps"} <= set(words(stuck))
    assert "↺n" not in words(free) and free.height == stuck.height


def test_a_huge_grid_is_refused():
    with pytest.raises(ValueError, match="2,500 cells"):
        views.draw_world(GridWorld("@" + "." * 2500))


def test_a_masked_action_never_counts_as_the_best():
    class OneWay(GridWorld):
        def reset(self, **kwargs):
            return super().reset(**kwargs)[0], {"action_mask": [1, 0, 0, 0]}

        def step(self, action):
            return *super().step(action)[:4], {"action_mask": [1, 0, 0, 0]}

    world = OneWay("@.g")
    lf = world.labelling_function()
    edges = [Edge(0, "g", -1, reward=-1), Edge(0, "", 0, reward=-1)]
    env = CrossProduct(world, RewardMachine.from_edges(lf.events, edges), lf)
    agent = QLearningAgent(env, learning_rate=1, discount_factor=1, seed=0)
    agent.learn(2, progress=False)
    assert {"−2.00", "−1.00"} <= set(words(views.draw_values(env, agent)))


def test_an_action_is_named_in_any_case_and_logged_whatever_its_type():
    class Compass(LetterWorld):
        action_names = ("Right", "Left", "Up", "Down")

        def outcomes(self, obs, action):
            return [(1.0, (0, 1, action), 0.0, False)]

    episode = play(Compass(), ["Left", "up", np.array([3]), 0.0])
    logged = [line[1] for line in views.episode_table(episode).lines[1:]]
    assert logged == ["Left", "Up", "Down", "Right"]


def test_a_list_of_actions_is_cut_short_only_on_request():
    assert len(play(LetterWorld(), [0] * 10, max_steps=3)) == 3
    assert len(play(LetterWorld(), [0] * 10_001)) == 10_001
    assert len(play(LetterWorld(), lambda obs: 0)) == 10_000


def test_a_policy_may_have_gaps_but_one_that_never_answers_shows_its_error():
    world = GridWorld("@..")
    assert arrows(views.draw_policy(world, {(0, 1): 0})) == {"right": 1}
    with pytest.raises(KeyError, match="misspelt"):
        views.draw_policy(world, lambda obs: {}["misspelt"])
