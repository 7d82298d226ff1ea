"""An exercise, and how it judges an answer."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any
from warnings import catch_warnings

from crm_tutorial.course.feedback import FAILED, NOT_ATTEMPTED, PASSED, Feedback
from crm_tutorial.course.time_limit import TooSlow, run_limited
from crm_tutorial.views.picture import Picture
from crm_tutorial.views.source import describe_error

SECONDS = 1.5  # Leaves time to draw a picture and still answer within two.
LONGEST_FACT = 600
HIDDEN_FAILURE = "This passes the check in your notebook, but not a hidden one."

Test = Callable[..., str | None]


class Wrong(Exception):
    """Raised by a check to fail an answer: `Wrong("Why.", expected=1, got=0)`.

    Each keyword becomes a labelled line of the feedback.
    """

    def __init__(self, message: str, picture: Picture | None = None, **facts: object):
        super().__init__(message)
        self.message, self.picture, self.facts = message, picture, facts


class Unexplained(Wrong):
    """A failure whose message names no mistake, so a class's report leaves it out."""

    error: BaseException | None = None  # what was raised, if that is the failure


class BrokenCheck(Exception):
    """A line of an assignment's own checks raised an error, so there is no verdict.

    Unless it is `certain`, an answer of a kind that they don't expect may be the cause.
    """

    def __init__(self, message: str, certain: bool) -> None:
        super().__init__(message)
        self.certain = certain


def _failure(error: BaseException) -> Unexplained:
    message = "Your answer raised an error."
    if isinstance(error, TooSlow):
        message = "Your code did not finish in time. Can every loop in it end?"
    failure = Unexplained(message, error=describe_error(error))
    failure.error = error
    return failure


@contextmanager
def case(draw: Callable[[], Picture] | None = None, **facts: object) -> Iterator[None]:
    """Name the input being tried, so that any failure in the block shows it.

    `draw` makes the picture, and is called only on a failure.
    """
    try:
        yield
    except (NotImplementedError, BrokenCheck):
        raise
    except (Exception, SystemExit, TooSlow) as error:
        wrong = error if isinstance(error, Wrong) else _failure(error)
        wrong.facts = facts | wrong.facts
        wrong.picture = wrong.picture or (draw() if draw else None)
        raise wrong from None


@dataclass(frozen=True)
class Exercise:
    """One exercise. `test` takes the value of `variable` and may raise `Wrong`.

    The `hidden` tests are like it. Students do not get them, and a pass needs them all.
    """

    id: str
    title: str
    variable: str
    hints: Sequence[str]
    test: Test
    points: float = 1
    hidden: Sequence[Test] = ()

    @property
    def lesson(self) -> str:
        """The part of the id before the dot: "03", or an assignment's name."""
        return self.id.partition(".")[0]

    def feedback(self, status: str, message: str = "", *details: Any) -> Feedback:
        """Return a card headed with this exercise's number and title."""
        heading = f"Exercise {self.id} ({self.title}): {status}"
        return Feedback(heading, status, message, *details)

    def mark(self, answer: object, seconds: float = SECONDS) -> Feedback:
        """Test an answer. Whatever the answer does, the result is feedback."""
        if answer is ...:
            return self.feedback(NOT_ATTEMPTED, f"`{self.variable}` is still `...`.")
        card = self._try(self.test, answer, seconds)
        if card.status != PASSED:
            return card
        for test in self.hidden:
            verdict = self._try(test, answer, seconds)
            if verdict.status != PASSED:
                return replace(verdict, message=f"{HIDDEN_FAILURE}\n{verdict.message}")
        return card

    def _try(self, test: Test, answer: object, seconds: float) -> Feedback:
        remarks, printed = [], io.StringIO()
        try:
            # The answer is called hundreds of times: its prints would bury the card.
            with redirect_stdout(printed), catch_warnings(action="ignore"), case():
                run_limited(lambda: remarks.append(test(answer)), seconds)
        except NotImplementedError:
            message = "Put your code in place of `raise NotImplementedError`."
            return self.feedback(NOT_ATTEMPTED, message)
        except Wrong as wrong:
            message, picture = wrong.message, wrong.picture
            if printed.tell():
                message += "\nTo see what your code prints, call it in a cell."
            facts = {
                label.replace("_", " ").capitalize(): _clipped(label, str(fact))
                for label, fact in wrong.facts.items()
            }
            drawing = (picture.svg(), picture.alt) if picture else ("", "")
            mistake = "" if isinstance(wrong, Unexplained) else wrong.message
            return self.feedback(FAILED, message, facts, *drawing, mistake)
        return self.feedback(PASSED, remarks[0] or "")

    def mark_in(self, names: Mapping[str, Any], seconds: float = SECONDS) -> Feedback:
        """Test the answer among a notebook's variables."""
        if self.variable not in names:
            message = f"`{self.variable}` is not defined. Did its cell run to the end?"
            return self.feedback(NOT_ATTEMPTED, message)
        return self.mark(names[self.variable], seconds)


def _clipped(label: str, fact: str) -> str:
    """Shorten what an answer gave. The input stays whole, to be pasted into a cell."""
    half = LONGEST_FACT // 2
    if label == "given" or len(fact) <= LONGEST_FACT:
        return fact
    return f"{fact[:half]} … {fact[-half:]}"


@dataclass(frozen=True)
class HiddenCheck:
    """A further test for the exercise with this id."""

    id: str
    test: Test


# `hidden_check` adds to this, so that a check counts even if its name is used again.
declared_checks: list[HiddenCheck] = []
