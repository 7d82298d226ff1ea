"""An assignment's folder, read as a catalogue. docs/assignments.md lists its files."""

import copy
import hmac
import inspect
import json
import random
import re
import runpy
import sys
import traceback
import unicodedata
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from crm_tutorial.common.files import FilePath
from crm_tutorial.course.catalogue import Catalogue
from crm_tutorial.course.judging import (
    BrokenCheck,
    Exercise,
    Test,
    Unexplained,
    case,
    declared_checks,
)
from crm_tutorial.course.time_limit import TooSlow
from crm_tutorial.views.source import describe_error

SOLUTION, CHECKS, HIDDEN = "solution.ipynb", "checks.py", "hidden.py"
VARIANTS, SECRET, HANDOUTS = "variants.py", "secret.txt", "files"
RECORD, FORMAT = "assignment.json", 1  # The record is in a student's copy only.
SHORTEST_SECRET = 16
MORE_TO_COME = "Marking runs further checks, so test your answer yourself too."
ID = re.compile(r"[A-Za-z][A-Za-z0-9_-]+\.\d+")
PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}")
FORMULA = re.compile(r"\$\$.*?\$\$|\$[^$\n]*\$|\\begin\{(.*?)\}.*?\\end\{\1\}", re.S)


class AssignmentError(ValueError):
    """Something is wrong in an assignment's folder. The message says what."""


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Let the block open a folder's files and import its modules, then forget those.

    Another assignment, or a student, may have modules of the same names.
    """
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        with chdir(folder):
            yield
    finally:
        sys.path.remove(str(folder))
        own = {HANDOUTS, *(path.stem for path in folder.glob("*.py"))}
        for name in set(sys.modules) - before:
            if name.partition(".")[0] in own:
                del sys.modules[name]


class Assignment(Catalogue):
    """The instructor's folder, or a student's copy of it. It holds a single lesson.

    `variant` is the one for a release with no roster; `for_student` gives the others.
    The instructor's folder is read here too, so that `check` works in the solution.
    """

    kind = "Assignment"

    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(folder).resolve()
        if not (self.folder / CHECKS).is_file():
            raise AssignmentError(
                f"{folder} is not an assignment: it has no {CHECKS}. "
                "`crm-tutorial assignment new DIR` writes one to start from."
            )
        self.is_released = (self.folder / RECORD).is_file()
        self.has_variants = (self.folder / VARIANTS).is_file() and not self.is_released
        self.student = ""
        self.kept_back: list[str] = []  # in a copy, the ids that have hidden checks
        self.variant = self._recorded() if self.is_released else {}
        declared_checks.clear()
        self._public = self._run(CHECKS)
        if declared_checks:
            raise AssignmentError(
                f"Students get {CHECKS}. Move each `@hidden_check` to {HIDDEN}."
            )
        self._run(HIDDEN)
        self.hidden = list(declared_checks)
        if self.has_variants:
            self._variants = self._run(VARIANTS)
            self.variant = self._draw("")
        self.name = self._only_lesson()

    def lessons(self) -> list[str]:
        return [self.name]

    def solutions(self) -> list[Path]:
        return list(self.folder.glob(SOLUTION))

    def exercises_of(self, lesson: str) -> list[Exercise]:
        return [
            replace(
                exercise,
                title=self.fill(exercise.title),
                hints=[self.fill(hint) for hint in exercise.hints],
                test=partial(self._run_public, exercise),
                hidden=[
                    partial(self._run_test, check.test, is_hidden=True)
                    for check in self.hidden
                    if check.id == exercise.id
                ],
            )
            for exercise in super().exercises_of(lesson)
        ]

    def for_student(self, id: str) -> Self:
        if not self.has_variants:
            return self
        own = copy.copy(self)
        own.student = unicodedata.normalize("NFC", id).strip().casefold()
        own.variant = self._draw(own.student)
        return own

    def stamp(self, lesson: str) -> dict[str, Any]:
        digest = sha256(json.dumps(self.variant, sort_keys=True).encode()).hexdigest()
        return super().stamp(lesson) | {"student": self.student, "variant": digest[:12]}

    def handouts(self) -> dict[str, bytes]:
        top = self.folder
        paths = (path.relative_to(top) for path in sorted(top.glob(f"{HANDOUTS}/**/*")))
        return {
            path.as_posix(): (top / path).read_bytes()
            for path in paths
            if (top / path).is_file()
            and not any(part.startswith((".", "__pycache__")) for part in path.parts)
        }

    def value(self, name: str) -> Any:
        """Return one of the variant's values."""
        if name not in self.variant:
            known = ", ".join(map(repr, self.variant)) or "nothing"
            raise AssignmentError(
                f"The variant has no {name!r}. `draw` in {VARIANTS} gives {known}."
            )
        return copy.deepcopy(self.variant[name])

    def fill(self, text: str) -> str:
        """Put the variant's value in place of each `{{name}}` that it has."""
        formulas = [formula.span() for formula in FORMULA.finditer(text)]

        def filled(found: re.Match[str]) -> str:
            if found[1] not in self.variant:
                return found[0]
            value, at = self.variant[found[1]], found.start()
            words = (
                ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            )
            in_formula = any(start < at < end for start, end in formulas)
            if in_formula and re.fullmatch(r"[\w^}]", text[at - 1]):
                return "{" + words + "}"  # LaTeX would raise only the 1 of 2^12.
            return words

        return PLACEHOLDER.sub(filled, text)

    def _checks(self, lesson: str) -> dict[str, Any]:
        return self._public

    def _run(self, file: str) -> dict[str, Any]:
        """Return the names that one of the folder's Python files defines."""
        path = self.folder / file
        if not path.is_file():
            return {}
        try:
            with _working_in(self.folder):
                return runpy.run_path(str(path))
        except Exception as error:
            raise AssignmentError(f"{path}: {describe_error(error)}") from None

    def _run_public(self, exercise: Exercise, answer: object) -> str | None:
        remark = self._run_test(exercise.test, answer, is_hidden=False)
        if exercise.id in self.kept_back:
            return f"{remark or ''}\n{MORE_TO_COME}".strip()
        return remark

    def _run_test(self, test: Test, answer: object, is_hidden: bool) -> str | None:
        """Run a check, without blaming the answer for an error of the check's own."""
        if "variant" in inspect.signature(test).parameters:
            test = partial(test, variant=copy.deepcopy(self.variant))
        try:
            with case():
                return test(answer)
        except Unexplained as failure:
            error = failure.error
            if error is None:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if self._holds_checks(frame.filename)]
            if frames[-1] in own and not isinstance(error, AssertionError | TooSlow):
                certain = isinstance(error, NameError | ImportError | OSError)
                if certain or is_hidden:
                    file = Path(frames[-1].filename).name
                    message = f"{file} raised {describe_error(error)}"
                    raise BrokenCheck(message, certain) from None
            shown = str(failure.facts.get("error"))
            if is_hidden and any(shown.endswith(f" {frame.line}") for frame in own):
                failure.facts["error"] = f"{type(error).__name__}: {error}"
            raise

    def _holds_checks(self, filename: str) -> bool:
        if self.is_released:  # A student's own modules lie in the same folder.
            return Path(filename) == self.folder / CHECKS
        return Path(filename).is_relative_to(self.folder)

    def _only_lesson(self) -> str:
        """Return the name that the ids share, and refuse ids that do not fit."""
        ids = [e.id for e in self._public.values() if isinstance(e, Exercise)]
        names = {id.partition(".")[0] for id in ids}
        if (
            len(names) != 1
            or not all(map(ID.fullmatch, ids))
            or len(set(ids)) < len(ids)
        ):
            raise AssignmentError(
                f"{CHECKS} needs an `@exercise` for each id. The ids share one name "
                f"and differ in number, like 'courier.1' and 'courier.2'. Found {ids}."
            )
        hidden = [check.id for check in self.hidden]
        if not hidden and (self.folder / HIDDEN).exists():
            raise AssignmentError(
                f"{HIDDEN} has no `@hidden_check`. Add one, or delete it."
            )
        if strays := [id for id in hidden if id not in ids]:
            raise AssignmentError(f"{HIDDEN} checks {strays}, but {CHECKS} has {ids}.")
        if self._public.get("CHOOSE", 1) not in range(1, len(ids) + 1):
            raise AssignmentError(f"`CHOOSE` is a whole number from 1 to {len(ids)}.")
        return names.pop()

    def _recorded(self) -> dict[str, Any]:
        path = self.folder / RECORD
        try:
            record = json.loads(path.read_bytes())
            format, variant = record["format"], dict(record["variant"])
            self.kept_back = list(record.get("hidden", []))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise AssignmentError(f"{path} is damaged. Download it again.") from None
        if format != FORMAT:
            raise AssignmentError(f"{path} needs a newer crm-tutorial. Upgrade it.")
        return variant

    def _draw(self, student: str) -> dict[str, Any]:
        seed = hmac.digest(self._secret().encode(), student.encode(), "sha256")
        try:
            draw = self._variants["draw"]
            # Through JSON, since that is how the student's checks will get it.
            first = json.dumps(dict(draw(random.Random(seed))))
            second = json.dumps(dict(draw(random.Random(seed))))
        except Exception as error:
            raise AssignmentError(
                f"{VARIANTS} needs a `draw(rng)` that returns a dictionary of numbers, "
                f"text and lists. {describe_error(error)}"
            ) from None
        if first != second:
            raise AssignmentError(
                f"`draw` in {VARIANTS} gives one student a new variant each time. "
                "Take every random choice from its argument, `rng`."
            )
        return json.loads(first)

    def _secret(self) -> str:
        path = self.folder / SECRET
        secret = path.read_text("utf-8-sig", "replace").strip() if path.exists() else ""
        if len(secret) < SHORTEST_SECRET or not secret.isascii() or "\0" in secret:
            raise AssignmentError(
                f"{path} must hold the secret that variants are drawn from: at least "
                f"{SHORTEST_SECRET} ASCII characters, saved as UTF-8. If students "
                "have their copies, restore the file, since another secret gives "
                "other variants."
            )
        return secret
