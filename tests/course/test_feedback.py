"""check, hint and progress, whatever the student's code does."""

import sys
import time

import numpy as np
import pytest

from crm_tutorial import (
    Edge,
    LabellingFunction,
    LetterWorld,
    RewardMachine,
    RoundTripMachine,
    Symbol,
)
from crm_tutorial.course import assistant, check, hint, progress
from crm_tutorial.course.catalogue import COURSE
from crm_tutorial.course.exercise import find_exercise
from crm_tutorial.course.expect import expect_function, expect_trace, transitions_of
from crm_tutorial.course.judging import Exercise, Wrong
from crm_tutorial.course.values import same, show, show_input


@pytest.fixture(autouse=True)
def relaxed(monkeypatch):
    monkeypatch.delenv("CRM_TUTORIAL_STRICT", raising=False)


def call_it(answer, seconds=0.1):
    return Exercise("00.1", "Call it", "f", [], lambda f: f()).mark(answer, seconds)


def test_an_error_shows_the_input_and_the_students_line():
    def best_return(p):
        return 1 / (1 - p)

    feedback = find_exercise("01.4").mark(best_return)
    assert feedback.facts["Given"] == "p = 1.0"
    assert feedback.facts["Error"].startswith("ZeroDivisionError")
    assert "In best_return" in feedback.facts["Error"]
    assert feedback.facts["Error"].endswith("return 1 / (1 - p)")


def spin():
    while True:
        pass


def sleep():
    while True:
        time.sleep(0.01)


def swallow():
    while True:
        try:  # noqa: SIM105
            abs(0)
        except:  # noqa: E722
            pass


@pytest.mark.parametrize("endless", [spin, sleep, swallow])
def test_an_endless_loop_is_stopped_once(endless):
    assert call_it(lambda: None).status == "passed"
    feedback = call_it(endless)
    assert "did not finish in time" in feedback.message
    assert f"In {endless.__name__}" in feedback.facts["Error"]
    time.sleep(0.15)  # A stray second interruption would land here.


def test_exit_fails_but_an_interrupt_gets_through():
    def interrupted():
        raise KeyboardInterrupt

    assert call_it(sys.exit).status == "failed"
    with pytest.raises(KeyboardInterrupt):
        call_it(interrupted)


def test_printing_is_kept_out_of_the_feedback(capsys):
    check("01.4", lambda p: print("noise"))
    shown = capsys.readouterr().out
    assert "noise" not in shown
    assert "Is a `return` missing?" in shown and "call it in a cell" in shown


def test_the_students_text_stays_text_and_short():
    def shout():
        raise Wrong("<b>`<i>`", got="<script>" * 10_000)

    html = call_it(shout)._repr_html_()
    assert "<script>" not in html and "<i>" not in html and len(html) < 3000


def test_wrong_labels_and_machines_get_a_picture():
    labels = find_exercise("02.3").mark(lambda *step: set())
    assert "row 0, column 3" in labels.alt and "after up" in labels.alt
    machine = find_exercise("03.4").mark(RoundTripMachine())
    assert machine.facts["Events"] == "B"
    assert machine.svg.count("</text>") >= len(RoundTripMachine().edges)


def test_a_wrong_prediction_does_not_give_the_answer_away():
    assert "4" not in repr(find_exercise("01.1").mark([0, 0, 0]))


@pytest.mark.parametrize("variable", ["CRM_TUTORIAL_STRICT", "NBGRADER_EXECUTION"])
def test_strict_checks_raise_unless_they_pass(variable, monkeypatch):
    monkeypatch.setenv(variable, "1")
    check("01.1", [0, 1, 4])
    for answer, words in [(..., "not attempted"), ([0, 4, 1], "row comes before")]:
        with pytest.raises(AssertionError, match=words):
            check("01.1", answer)
    with pytest.raises(AssertionError, match="0 of 4 passed"):
        progress("01")


def test_progress_reads_the_variables_as_they_stand(capsys, monkeypatch):
    check("01.4", lambda p: 0.9 - 0.4 / p)
    monkeypatch.setitem(globals(), "last_obs", [0, 1, 4])
    monkeypatch.setitem(globals(), "best_return", abs)
    capsys.readouterr()
    progress("01")
    heading, *rows = capsys.readouterr().out.splitlines()
    assert heading == "Lesson 01: 1 of 4 passed"
    assert [row.split()[1] for row in rows] == ["passed", "not", "not", "failed"]


def test_hints_come_one_at_a_time(capsys):
    assistant._hints_asked.clear()
    for shown in (1, 2, 2):
        hint("01.1")
        assert capsys.readouterr().out.count("Hint ") == shown


@pytest.mark.parametrize("id", ["1.1", 1.1, "01.9"])
def test_an_unknown_id_lists_the_real_ones(id):
    with pytest.raises(ValueError, match="'01.1', '01.2'"):
        check(id, 0)


def test_same_ignores_form_but_not_content():
    assert same({"s": np.array([0.1 + 0.2, 1])}, {"s": (0.3, np.int8(1))})
    assert not same([1], [1, 1]) and not same([[1]], [1]) and not same({}, [])
    assert not same(float("nan"), 0.0) and not same(np.ones(2), 1)


def test_every_transition_of_letter_world_is_tried():
    # Four actions from 42 observations, and a second outcome from A's four neighbours.
    assert len(transitions_of(LetterWorld())) == 42 * 4 + 4


def judged_by(test, answer):
    return Exercise("00.1", "Any", "answer", [], test).mark(answer)


def pasted(code):
    names = {"np": np, "Symbol": Symbol}
    exec(code, names)  # noqa: S102
    return names


def test_an_input_is_written_so_that_it_can_be_pasted_back():
    values = [0.1 + 0.2, -np.inf, 1e-12, set(), {Symbol.A}, {(0,): ["a", np.int8(1)]}]
    assert pasted(f"x = {show_input(values)}")["x"] == values
    array = pasted(f"x = {show_input(np.array([0.7 - 0.4]))}")["x"]
    assert isinstance(array, np.ndarray) and array[0] == 0.7 - 0.4


def test_an_empty_set_is_not_shown_as_a_dict():
    assert show([set(), frozenset(), {}, {Symbol.A}]) == "[set(), set(), {}, {A}]"


def test_the_printed_counterexample_fails_again():
    def exactly_equal(steps, values, optimum):
        settled = (s for i, s in enumerate(steps) if (values[i:] == optimum).all())
        return next(settled, np.inf)

    facts = find_exercise("09.3").mark(exactly_equal).facts
    *_, steps, values, optimum = pasted(facts["Given"]).values()
    assert str(exactly_equal(steps, values, optimum)) == facts["Got"]
    assert facts["Got"] != facts["Expected"]


def test_a_long_input_is_shown_whole():
    numbers = list(range(500))
    card = judged_by(lambda f: expect_function(f, lambda x: 0, [(numbers,)]), len)
    assert pasted(card.facts["Given"])["x"] == numbers


def test_a_class_is_told_of_its_missing_base():
    class Mine:
        @LabellingFunction.event
        def enter(self, obs, action, next_obs):
            return None

    for answer in (Mine, Mine()):
        card = find_exercise("02.4").mark(answer)
        assert card.facts["Write"] == "class Mine(LabellingFunction):"
    assert "`CountingRewardMachine`" in find_exercise("03.2").mark(Mine).message
    assert "base" not in find_exercise("02.4").mark(np.zeros(2)).message


def test_only_a_named_mistake_is_recorded_for_the_class_report():
    def test(answer):
        expect_function(answer, lambda x: x, [(1,), (2,)], {"Sign.": lambda x: -x})

    answers = (lambda x: -x, lambda x: 7, lambda x: x / 0)
    assert [judged_by(test, f).mistake for f in answers] == ["Sign.", "", ""]


def test_a_trace_is_checked_for_its_rewards_and_its_ending():
    machine = RewardMachine.from_edges(
        Symbol, [Edge(0, "A and B", -1, reward=1), Edge(0, "", 0)]
    )

    def status(*expected):
        return judged_by(lambda m: expect_trace(m, *expected), machine).status

    assert status("A - A+B", [0, 0, 1], True) == "passed"
    assert status("A - A+B", [0, 0, 1], False) == "failed"
    assert status("A - A+B", [0, 1, 1], True) == "failed"
    assert status("A+B A", [1, 0], True) == "failed"  # It ends a step early.


def test_one_project_completes_the_capstone():
    assert COURSE.full_marks("12") == COURSE.score("12", ["12.1", "12.3"]) == 1
    assert COURSE.summary("12", ["12.2"]) == "1 of 1 passed (choose 1 of 4)"
    assert COURSE.summary("03", ["03.2", "12.2"]) == "1 of 4 passed"
