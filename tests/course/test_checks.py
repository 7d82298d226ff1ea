"""What must hold of the checks in lessons 01 to 12, beyond their verdicts."""

import ast
import inspect
import runpy
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from crm_tutorial import CrossProduct, OfficeWorld, solve
from crm_tutorial.course import checks
from crm_tutorial.course.checks.lesson07 import mix_ups
from crm_tutorial.course.exercise import find_exercise
from crm_tutorial.course.values import same
from crm_tutorial.exact import explorer

NOTEBOOKS = runpy.run_path(str(Path(__file__).with_name("test_exercise_notebooks.py")))
ANSWERS, run, solved = (NOTEBOOKS[name] for name in ("ANSWERS", "run", "solved"))
FUNCTIONS = "01.3 01.4 04.2 04.4 05.2 05.4 05.5 06.2 06.4 08.3 09.2 09.3 09.4 10.1 10.5"


@pytest.mark.parametrize(
    "id", [*FUNCTIONS.split(), pytest.param("07.4", marks=pytest.mark.slow)]
)
def test_a_counterexample_fails_when_pasted_back(id):
    exercise, notebook = find_exercise(id), solved(id[:2])
    solution = notebook[exercise.variable]
    for wrong in ANSWERS[id]["wrong"] + ANSWERS[id]["constant"]:
        if "in time" in wrong["says"]:
            continue
        code = wrong.get("code") or NOTEBOOKS["answer_cell"](id).replace(*wrong["edit"])
        names = run(code, dict(notebook))
        run(exercise.mark_in(names).facts["Given"], names)
        given = [names[name] for name in inspect.signature(solution).parameters]
        expected = solution(*given)
        try:
            got = names[exercise.variable](*given)
        except Exception as error:
            got = error
        assert not same(got, expected), wrong


def test_no_loss_depends_on_which_optimal_walk_is_taken():
    office = OfficeWorld()
    labels = office.labelling_function()

    def returns(written, meant, gamma):
        task = CrossProduct(office, written, labels)
        q_values = solve(task, gamma).q_values

        @cache
        def onwards(obs, u, v):
            if -1 in (u, v):
                return {0.0}
            found, q = set(), q_values[(*obs, u)]
            for action in np.flatnonzero(q > q.max() - 1e-9):
                ((_, after, _, _),) = office.outcomes(obs, action)
                events = labels(obs, action, after)
                u_next = written.transition(u, (), events)[0]
                v_next, _, paid = meant.transition(v, (), events)
                found |= {paid() + gamma * x for x in onwards(after, u_next, v_next)}
            return found

        return onwards(office.start, written.u_0, meant.u_0)

    for case in mix_ups():
        assert np.ptp([*returns(*case)]) < 1e-9, case


@pytest.mark.slow
def test_the_open_project_builds_its_model_once(monkeypatch):
    study, built = solved("12")["study"], Mock(wraps=explorer.Model)
    monkeypatch.setattr(explorer, "Model", built)
    assert find_exercise("12.3").mark(study).status == "passed"
    assert built.call_count == 1


@pytest.mark.slow
def test_the_capstone_summary_has_no_nan_when_seeds_fall_short():
    cells = NOTEBOOKS["code_cells"]("solutions", "12")
    (cell,) = (code for code in cells if "watch_rows = []" in code)
    cell = cell.replace("16_000", "1_400")
    table = str(run(cell, dict(solved("12")))["watch_rows"])
    assert "over 1,400" in table and "0 got there" in table
    assert "nan" not in table and "inf" not in table


def test_no_lesson_takes_helpers_from_another():
    for path in Path(checks.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert ".checks.lesson" not in node.module, path.name
