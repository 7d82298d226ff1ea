"""Showing code: the library's in a lesson, and the student's own line in an error."""

import inspect
import os
import sysconfig
import textwrap
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.display import Markdown

_NOT_THE_STUDENTS = (
    "<frozen",
    f"{Path(__file__).parents[1]}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)


def show_source(function: Callable[..., Any]) -> Markdown:
    """Show the source code of a function, a method or a class."""
    return Markdown(f"```python\n{textwrap.dedent(inspect.getsource(function))}```")


def describe_error(error: BaseException) -> str:
    """Return the error's message and the last line of the student's that it ran."""
    message = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.line and not frame.filename.startswith(_NOT_THE_STUDENTS):
            place = _place(frame)
            return f"{message}\nIn {place}, line {frame.lineno}:\n    {frame.line}"
    return message


def _place(frame: traceback.FrameSummary) -> str:
    if frame.name != "<module>":
        return frame.name
    # A kernel makes up a file for each cell, such as 2817.py or <ipython-input-3>.
    file = Path(frame.filename)
    return file.name if file.stem.isidentifier() else "your cell"
