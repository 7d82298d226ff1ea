"""What all the widgets share: a look, keys, a still picture and visible errors."""

import re
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.core.formatters import DisplayFormatter
from IPython.display import display

from crm_tutorial import views
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.views.picture import ORANGE, PALE_ORANGE, Picture, box, text
from crm_tutorial.views.source import describe_error
from crm_tutorial.widgets.work import KeptWork

NOT_RUNNING = "Not running: this is only a picture of the widget."
# Its own cell is not enough: in a new kernel, that needs the cells above it.
HOW_TO_RUN = "Click it, choose Run > Run All Above Selected Cell, then Ctrl+Enter."
BANNER_HEIGHT = 48


class _PageScript(anywidget.AnyWidget):
    """Runs page.js in the browser, for the widget that has the id `widget_id`."""

    _esm = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    widget_id = traitlets.Unicode().tag(sync=True)
    kept_boxes = traitlets.Dict().tag(sync=True)


class TrainingStopped(KeyboardInterrupt):
    """The user stopped a widget's training. IPython shows it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class CourseWidget(ipywidgets.VBox):
    """A widget whose callbacks show their errors, which Jupyter would swallow.

    It keeps the keys while it has the focus, and is saved as its `still()` picture.
    """

    def __init__(self) -> None:
        super().__init__()
        self.add_class("crm-widget")
        self.error = ipywidgets.HTML()
        self.work: KeptWork | None = None
        self._script = _PageScript(widget_id=self.model_id, layout={"display": "none"})

    def arrange(self, *rows: ipywidgets.Widget) -> None:
        """Stack the rows, with the place for errors below the first."""
        self.children = (self._script, rows[0], self.error, *rows[1:])

    def guarded(self, callback: Callable[[], object]) -> Callable[..., None]:
        """Return a handler that runs `callback` and shows what it raises."""

        def handler(*_: object) -> None:
            self.error.value = ""
            try:
                callback()
            except KeyboardInterrupt:
                self.error.value = note("Interrupted.")
                raise  # so that a cell which works the controls stops too
            except Exception as error:
                message = escape(describe_error(error))
                self.error.value = (
                    f'<div class="crm-error" role="alert">{message}</div>'
                )

        return handler

    def button(
        self, label: str, callback: Callable[[], object], key: str | None = None
    ) -> ipywidgets.Button:
        """Return a button, as wide as its label, that runs `callback` guarded.

        A `key`, such as "u" or "ArrowUp", presses it too. "Enter" does so from a
        text box.
        """
        button = ipywidgets.Button(description=label, layout={"width": "auto"})
        button.on_click(self.guarded(callback))
        if key:
            button.add_class(f"crm-key-{key.lower()}")
        return button

    def show_stopped(self, how_far: str) -> None:
        """Show what an interrupted training has to show, and then stop the cell."""
        display(self)
        raise TrainingStopped(
            f"You stopped the training after {how_far}. The lesson expects all of it, "
            "so run this cell again before you go on."
        )

    def still(self) -> "Picture | views.Chart":
        """Return the picture that stands in for the widget where no kernel runs."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.work and not self._script.kept_boxes:  # it is shown for the first time
            self._script.kept_boxes = self.work.restore()
        images = ["image/svg+xml", "image/png"]
        still, metadata = DisplayFormatter().format(_with_banner(self.still()), images)
        return {**still, **super()._repr_mimebundle_(**kwargs)}, metadata

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run this cell in JupyterLab to use it>"


def _with_banner(still: "Picture | views.Chart") -> "Picture | views.Chart":
    words = f"{NOT_RUNNING} {HOW_TO_RUN}"
    if not isinstance(still, Picture):
        frame = {"facecolor": PALE_ORANGE, "edgecolor": ORANGE}
        still.supxlabel(f"{NOT_RUNNING}\n{HOW_TO_RUN}", size=10, bbox=frame)
        return still
    width = max(still.width, 490)
    body = (
        f'<g class="banner">{box(1, 1, width - 2, 42, PALE_ORANGE, ORANGE)}'
        f"{text(12, 13, NOT_RUNNING, anchor='start', bold=True)}"
        f"{text(12, 31, HOW_TO_RUN, anchor='start')}</g>"
        f'<g transform="translate(0 {BANNER_HEIGHT})">{still.body}</g>'
    )
    return Picture(body, width, still.height + BANNER_HEIGHT, f"{words} {still.alt}")


def typed_trace(typed: str) -> str:
    """Return a trace that a student has typed, unless a comma makes it ambiguous."""
    if pair := re.search(r"(\w+)\s*,\s*(\w+)", typed):
        first, second = pair.groups()
        raise MachineError(
            f'"{pair[0]}" could be one step or two. Write {first}+{second} for one '
            f"step with both events, or {first} {second} for two steps."
        )
    return typed


def note(words: str) -> str:
    """Return a line of HTML that tells the student what has just happened."""
    return f'<div role="status"><b>{escape(words)}</b></div>'


def row(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    """Lay widgets out left to right, wrapping where the window is narrow."""
    layout = {"flex_flow": "row wrap", "align_items": "center"}
    return ipywidgets.HBox(children, layout=layout)
