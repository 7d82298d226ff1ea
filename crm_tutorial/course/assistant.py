"""The functions that an exercise notebook calls."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from IPython.display import display

from crm_tutorial.course.assignment import CHECKS, ID, RECORD, SOLUTION, Assignment
from crm_tutorial.course.catalogue import COURSE, Catalogue
from crm_tutorial.course.feedback import HINT, PASSED, Feedback
from crm_tutorial.course.home.page import HomePage
from crm_tutorial.course.home.standing import find_course_folder, read_standing
from crm_tutorial.course.home.verdicts import note_verdict

_hints_asked: Counter[str] = Counter()
_started_in = Path.cwd()  # the notebook's folder, even if a cell has since left it


class NotPassed(AssertionError):
    """An exercise did not pass, and the notebook is being run for a mark."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through the library.
        return str(self).splitlines()


def check(id: str, answer: object) -> None:
    """Test your answer to an exercise, as in `check("03.2", my_machine)`.

    It shows "passed", "not attempted", or "failed" with the smallest case that goes
    wrong. With the environment variable `CRM_TUTORIAL_STRICT=1`, and under nbgrader,
    anything but a pass also raises an `AssertionError`.
    """
    feedback = _catalogue_of(id).find(id).mark(answer)
    if _started_in.name == "exercises" and (_started_in.parent / "home.ipynb").exists():
        note_verdict(_started_in.parent, id, feedback.status)
    _show(feedback)


def hint(id: str) -> None:
    """Show the next hint for an exercise, as in `hint("03.2")`, below earlier ones."""
    exercise = _catalogue_of(id).find(id)
    _hints_asked[id] += 1
    hints, shown = exercise.hints, exercise.hints[: _hints_asked[id]]
    lines = [f"Hint {n} of {len(hints)}. {text}" for n, text in enumerate(shown, 1)]
    if len(shown) < len(hints):
        lines.append("Run this again for the next one.")
    display(exercise.feedback(HINT, "\n".join(lines)))


def progress(lesson: str | None = None) -> None:
    """Check all your answers to a lesson afresh and sum up, as in `progress("03")`.

    It reads the notebook's variables as they stand, so a later cell that reuses a
    name can spoil an answer that passed. With no lesson, it shows the map of the whole
    course from your saved notebooks or, in an assignment, sums that up.
    """
    catalogue: Catalogue
    if lesson is not None:
        catalogue, lesson = _catalogue_of(f"{lesson}.1"), str(lesson).zfill(2)
    elif assignment := _assignment_here():
        catalogue, lesson = assignment, assignment.name
    else:
        folder = find_course_folder(Path.cwd()) or find_course_folder(_started_in)
        standing = read_standing(folder or Path.cwd())
        root = Path(os.path.relpath(standing.folder, _started_in)).as_posix()
        display(HomePage(standing, root))
        return
    names = sys._getframe(1).f_globals
    exercises = catalogue.exercises_of(lesson)
    statuses = {exercise.id: exercise.mark_in(names).status for exercise in exercises}
    _show(catalogue.overview(lesson, statuses))


def variant(name: str) -> Any:
    """In an assignment's solution, return a value that differs between students.

    A release writes each student's value in place of a call such as `variant("fee")`.
    """
    assignment = _assignment_here()
    if assignment is None or assignment.is_released:
        raise ValueError(
            "`variant` is for the solution in an instructor's folder, with the name in "
            "quotes. In your own answer, write the value that the task gives."
        )
    return assignment.value(name)


def _assignment_here() -> Assignment | None:
    # Read afresh each time, so that an instructor sees each edit of the checks.
    for folder in (Path.cwd(), _started_in):
        if (folder / CHECKS).exists() and any(
            (folder / name).exists() for name in (RECORD, SOLUTION)
        ):
            return Assignment(folder)
    return None


def _catalogue_of(id: object) -> Catalogue:
    """Return the assignment beside the notebook, unless the id is a lesson's."""
    if str(id).partition(".")[0] in COURSE.lessons():
        return COURSE
    assignment = _assignment_here()
    if assignment is None and ID.fullmatch(str(id)):
        raise ValueError(
            f"{str(id).partition('.')[0]!r} is not a lesson of the course. If it is an "
            f"assignment, keep this notebook beside the {CHECKS} and {RECORD} that "
            "came with it."
        )
    return assignment or COURSE


def _show(feedback: Feedback) -> None:
    display(feedback)
    strict = os.environ.get("CRM_TUTORIAL_STRICT", "").strip() not in ("", "0")
    if feedback.status != PASSED and (strict or "NBGRADER_EXECUTION" in os.environ):
        raise NotPassed(repr(feedback))
