"""The editor's text box, which numbers its lines and shows notes about them."""

from pathlib import Path
from typing import Literal, NamedTuple

import anywidget
import traitlets


class Note(NamedTuple):
    """A remark on a line, or on the whole text. `aside` shows at the line's end."""

    line: int | None
    kind: Literal["error", "warning", "passed", "plain"]
    text: str = ""
    aside: str = ""


class TextBox(anywidget.AnyWidget):
    """Lines of text, whose `value` changes at each pause in the typing."""

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _css = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

    caption = traitlets.Unicode().tag(sync=True)
    value = traitlets.Unicode().tag(sync=True)
    notes = traitlets.List(traitlets.Dict()).tag(sync=True)

    def show(self, notes: list[Note]) -> None:
        """Replace the notes."""
        self.notes = [note._asdict() for note in notes]
