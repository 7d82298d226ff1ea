"""The editor follows its text, and a mistake loses nothing."""

import re
import warnings
from enum import Enum

import gymnasium as gym
import pytest

from crm_tutorial import (
    Edge,
    GridWorld,
    LetterWorld,
    LetterWorldCountingRewardMachine,
    LetterWorldLabellingFunction,
    OfficeEvent,
    OfficeMachine,
    OfficeWorld,
    RewardMachine,
    find_difference,
    load_machine,
)
from crm_tutorial.widgets import SpecificationEditor

FAULTY = """\
0 -> end: PLANT
0 -> 1: COFFEE
0 -> 0: else
1 -> end: OFFICE or PLANT; reward 1
1 -> 1: else"""
MENDED = FAULTY.replace("OFFICE or PLANT", "PLANT\n1 -> end: OFFICE")
CHANGES = ["1, 0, 0, 0", "0, 1, 0, 0", "0, 0, 1, 0", "0, 0, 0, 1"]
REACH = "0 -> end: g; reward 1\n0 -> 0: else"


def marks(box):
    return [(note["line"], note["kind"]) for note in box.notes]


def walk(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from walk(child)


def screen(editor):
    return "".join(str(getattr(part, "value", "")) for part in walk(editor))


def press(editor, label):
    (button,) = (p for p in walk(editor) if getattr(p, "description", "") == label)
    assert button.layout.display != "none"
    button.click()


def test_the_agent_cheats_until_the_edge_is_mended():
    examples = {"COFFEE OFFICE": 1, "COFFEE PLANT": 0}
    editor = SpecificationEditor(OfficeWorld(), FAULTY, examples)
    assert editor.solution.value == pytest.approx(0.9**10)
    assert "COFFEE PLANT</text>" in screen(editor)
    assert marks(editor.examples_box) == [(1, "passed"), (2, "error")]
    assert "0 —COFFEE→ 1 —PLANT→ end" in editor.examples_box.notes[1]["text"]

    editor.text = MENDED
    assert editor.solution.value == pytest.approx(0.9**14)
    assert "0.9: 0.2288" in screen(editor) and "ends after 15 steps" in screen(editor)
    assert editor.episode[-1].info["events"] == {OfficeEvent.OFFICE}
    assert marks(editor.examples_box) == [(1, "passed"), (2, "passed")]
    assert find_difference(editor.machine, OfficeMachine(1)) is None


def test_every_half_typed_line_keeps_a_picture_and_raises_nothing():
    editor = SpecificationEditor("@.g", f"counters: 1\n{REACH}", ["g"])
    line, mistakes = "0 -> 0: not (g) / (NZ); change -1; reward -0.5", 0
    for typed in range(len(line) + 1):
        before = editor.still()
        editor.text = f"counters: 1\n{line[:typed]}\n{REACH}"
        assert editor.error.value == ""
        if (2, "error") in marks(editor.text_box):
            mistakes += 1
            assert editor.still() == before and "crm-stale" in screen(editor)
            assert editor.examples_box.notes == []
    assert mistakes > 20 and "crm-stale" not in screen(editor)
    assert editor.solution.value == pytest.approx(-0.5 + 0.9)


def test_a_warning_shows_at_its_line_and_the_route_is_still_drawn():
    editor = SpecificationEditor("@g", "0 -> 0: else\n0 -> end: g; reward 1")
    assert marks(editor.text_box) == [(2, "warning")]
    assert "has not ended after 300 steps" in screen(editor)


def test_a_machine_that_cannot_be_solved_says_why_and_keeps_the_route():
    editor = SpecificationEditor("@g", REACH)
    route = editor.episode
    editor.text = "counters: 0\n0 -> 0: else; change -1"
    assert "below zero" in editor.text_box.notes[0]["text"]
    assert editor.episode is route and editor.machine.c_0 == (0,)


def test_an_agent_that_counts_for_ever_is_drawn_as_far_as_it_was_solved():
    text = "counters: 0\n0 -> 0: else; change 1; reward 1"
    editor = SpecificationEditor("@g", text, gamma=0.5)
    assert len(editor.episode) == editor.solution.max_count + 1
    assert editor.solution.value == pytest.approx(2) and not editor.text_box.notes
    (note,) = SpecificationEditor("@g", text, gamma=1).text_box.notes
    assert "keeps raising a counter" in note["text"] and "max_" not in note["text"]


def test_an_edited_map_keeps_the_events_the_slip_and_the_kind_of_labels():
    events = Enum("Garden", {"GOAL": "g"})
    world = GridWorld("@.g", slip=0.2)
    machine = RewardMachine(events, [Edge(0, "GOAL", -1, reward=1), Edge(0, "", 0)])
    labels = world.labelling_function(events, arrivals_only=True)
    editor = SpecificationEditor(world, machine, labels=labels, gamma=0.5)
    editor.map = "@g"
    assert editor.solution.value == pytest.approx(0.8 / (1 - 0.2 * 0.5))
    assert editor.machine.env_prop_enum is events and editor.task.lf.arrivals_only
    assert world.state is None

    editor.map = "@g\n."
    assert "Map line 2" in editor.map_box.notes[0]["text"]
    assert marks(editor.map_box) == [(2, "error")]
    assert editor.task.ground_env.desc == ["@g"]

    editor.map = "@xg"
    editor.text = "0 -> end: x; reward 2\n0 -> 0: else"
    assert editor.solution.value == pytest.approx(2 * 0.8 / 0.9)
    assert "GOAL (g), x" in screen(editor)


def test_a_machines_samples_are_kept_while_they_fit():
    edges = [Edge(0, "", 0)]
    machine = RewardMachine.from_edges(["g"], edges, c_0=(0,), samples=[(9,)])
    editor = SpecificationEditor("@g", machine)
    assert editor.machine.sample_counter_configurations() == [(9,)]
    editor.text = "counters: 0, 0\n0 -> 0"
    assert len(editor.machine.sample_counter_configurations()) == 36


def test_other_worlds_are_fixed_and_need_their_labels():
    machine, labels = LetterWorldCountingRewardMachine(), LetterWorldLabellingFunction()
    editor = SpecificationEditor(LetterWorld(), machine, labels=labels)
    assert editor.episode[-1].reward == 1 and editor.map_box not in walk(editor)
    with pytest.raises(ValueError, match="fixed"):
        editor.map = "@"
    with pytest.raises(TypeError, match="labels="):
        SpecificationEditor(gym.make("FrozenLake-v1"), machine)


def test_examples_report_totals_early_endings_and_mistakes():
    editor = SpecificationEditor("@g", REACH, [[set(), {"g"}], "g g"])
    assert editor.examples == "- g\ng g"
    asides = [note["aside"] for note in editor.examples_box.notes]
    assert asides == ["pays 1", "pays 1, ends at step 1"]
    editor.examples = "h = 1\n\ng = one\ng = 1.0  # fine"
    assert marks(editor.examples_box) == [(1, "error"), (3, "error"), (4, "passed")]


def test_another_language_brings_its_own_errors_and_warnings():
    def reach(text, events):
        if text.endswith("!"):
            warnings.warn("No need to shout.", stacklevel=2)
        edges = [Edge(0, text.rstrip("!"), -1, reward=1), Edge(0, "", 0)]
        return RewardMachine(events, edges)

    editor = SpecificationEditor("a@.b", "nowhere", read=reach)
    assert editor.machine is None and "no event" in editor.text_box.notes[0]["text"]
    editor.text = "b!"
    assert len(editor.episode) == 2 and marks(editor.text_box) == [(None, "warning")]


def test_saving_asks_before_replacing_a_machine_from_elsewhere(tmp_path):
    path = tmp_path / "m.toml"
    first = SpecificationEditor("@g", REACH, path=path)
    for _ in range(2):
        press(first, "save machine")
        assert "Saved" in screen(first)
    second = SpecificationEditor("@g", REACH.replace("reward 1", "reward 2"), path=path)
    for _ in range(2):
        press(second, "save machine")
    assert "That file exists" in screen(second)
    assert load_machine(path).edges[0].constant_reward == 1
    press(second, "replace it")
    press(first, "save machine")  # the file is no longer the one that it wrote
    assert load_machine(path).edges[0].constant_reward == 2

    first.text = "0 ->"
    press(first, "save machine")
    assert "Mend it" in first.error.value
    assert load_machine(path).edges[0].constant_reward == 2


def advice(box):
    """Return the line to type, with which a box's first message ends."""
    return re.split("as in |such as |the line |edges with ", box.notes[0]["text"])[-1]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("0 -> 0: g; change +1\n0 -> 0: else", [1]),
        ("0 -> 0: g / (NZ, Z)\n0 -> 0: g / (Z, -)\n0 -> 0: else", [1, 2]),
        ("0 -> 1: g\n0 -> 1: not g", [1, 2]),
        ("0 -> 0: g\n# a comment\n0 -> end: g", [1, 3]),
    ],
)
def test_adding_the_line_that_a_message_gives_removes_the_message(text, lines):
    editor = SpecificationEditor("@g", text)
    assert [line for line, _ in marks(editor.text_box)] == lines
    message = editor.text_box.notes[0]["text"]
    assert not re.search(r'c_0|u_0|tuple|""', message)
    editor.text += f"\n{advice(editor.text_box)}"
    assert editor.episode and message not in str(editor.text_box.notes)
    assert "error" not in dict(marks(editor.text_box)).values()


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("0 -> 0: else\nstart: 4", "start: 4"),
        ("counters: 0, 0\n0 -> end: g; change 1\n0 -> 0", "change 1"),
        ("counters: 0, 0\n0 -> end: g / (Z)\n0 -> 0", "/ (Z)"),
        ("counters: 1, 0\n0 -> 0: g; change 0, -1\n0 -> 0", "g"),
    ],
)
def test_replacing_a_mistake_as_its_message_says_mends_it(text, mistake):
    editor = SpecificationEditor("@g", text)
    assert marks(editor.text_box) == [(2, "error")]
    editor.text = text.replace(f" {mistake}", f" {advice(editor.text_box)}").replace(
        f"\n{mistake}", f"\n{advice(editor.text_box)}"
    )
    assert editor.text_box.notes == [] and editor.episode


def test_every_faulty_line_is_marked_at_once():
    editor = SpecificationEditor("@g", "0 -> 0: x\n0 -> 0: g and\n0 -> 0\n0 => 0")
    assert marks(editor.text_box) == [(1, "error"), (2, "error"), (4, "error")]


def test_too_many_states_are_explained_without_the_solvers_arguments():
    loops = [f"0 -> 0: {e}; change {c}" for e, c in zip("abcd", CHANGES, strict=True)]
    text = "\n".join(["counters: 0, 0, 0, 0", *loops, "0 -> 0"])
    (note,) = SpecificationEditor("ab@cd" + "." * 200, text).text_box.notes
    assert "30,000 states" in note["text"] and "max_" not in note["text"]


def test_starting_again_can_be_undone():
    editor = SpecificationEditor("@g", REACH, ["g"])
    editor.text, editor.map = "0 ->", "@.g"
    press(editor, "start again")
    assert (editor.text, editor.map, len(editor.episode)) == (REACH, "@g", 1)
    press(editor, "bring my work back")
    assert (editor.text, editor.map, editor.examples) == ("0 ->", "@.g", "g")


def test_a_comma_in_an_example_is_refused_as_ambiguous():
    editor = SpecificationEditor("a@b", "0 -> 0", {"a,b": 0})
    assert editor.examples == "a b = 0"
    editor.examples = "a, b = 0"
    assert "one step or two" in editor.examples_box.notes[0]["text"]


def test_a_count_too_large_to_solve_is_marked_at_its_line():
    editor = SpecificationEditor("a@b", f"0 -> 0\ncounters: {10**30}")
    assert [note["line"] for note in editor.text_box.notes] == [2]
