"""The specification editor: change a machine, and see what the best agent does."""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.common.files import FilePath
from crm_tutorial.common.observations import as_tuple
from crm_tutorial.editor.edge_text import LineError, locate, read_edges, write_edges
from crm_tutorial.editor.examples import check_examples, write_examples
from crm_tutorial.editor.text_box import Note, TextBox
from crm_tutorial.editor.world import Setting
from crm_tutorial.exact.bound import Unsettled
from crm_tutorial.exact.model import TooLarge
from crm_tutorial.exact.solver import Solution, solve
from crm_tutorial.formats.machine_files import own_samples, save_machine
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.machine.traces import write_trace
from crm_tutorial.views.diagram import draw_machine
from crm_tutorial.views.grid import draw_episode, draw_world
from crm_tutorial.views.panels import amount, counted
from crm_tutorial.views.picture import Picture, caption, fit_to_page, side_by_side
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.widgets.work import KeptWork
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.product import CrossProduct
from crm_tutorial.worlds.unwrapping import Env

MAX_STEPS = 300
MAX_STATES = 30_000  # about a second's work: beyond that, typing would be no fun
MAX_CHARACTERS = 50_000
EDGES_HELP = """\
Edges:  source -> target: guard / (NZ); change +1; reward 1
Other lines:  counters: 0      start: 0      state 0: its name"""
EXAMPLES_HELP = "Examples:  a trace = the total that it should earn"
MAP_HELP = "Map:  . floor   # wall   @ start   and letters"
# The solver's advice names arguments that the editor lacks.
LIMITS: dict[type, str] = {
    TooLarge: f"This is too large to solve as you type. It has over {MAX_STATES:,} "
    "states, or its counters fall in too many ways. Use a smaller map, fewer counters "
    "or smaller changes.",
    Unsettled: "The best route keeps raising a counter, further than the editor can "
    "follow. Check whether a loop that raises a counter earns a reward.",
}

Reader = Callable[[str, type[Enum]], CountingRewardMachine]


class SpecificationEditor(CourseWidget):
    """Edit a machine as text, and watch its diagram and the optimal route follow.

    world: a text map or a `GridWorld`, whose map can be edited too, or any other grid
        world that `solve` takes.
    machine: a machine, or the text to start from.
    examples: `{trace: total reward}`, or a list of traces, to replay at each change.
    labels: the labelling function, by default the world's own.
    read: for a language other than edges, a function from the text and the Enum of
        events to a machine. `caption` then goes above the text.
    path: where the button saves the machine.

    `text`, `map` and `examples` are what the boxes hold, and can be assigned. What
    is typed is saved with the notebook, and comes back when the cell is run again.
    `machine` is the last one that could be read. `task`, `solution` and `episode` are
    the last cross-product that could be solved, its solution, and the route drawn.
    """

    def __init__(
        self,
        world: str | Env,
        machine: CountingRewardMachine | str,
        examples: Mapping[Any, float] | Iterable[Any] = (),
        *,
        labels: Any = None,
        gamma: float = 0.9,
        read: Reader | None = None,
        caption: str | None = None,
        path: FilePath = "machine.toml",
    ) -> None:
        super().__init__()
        self.gamma = check_probability("gamma", gamma)
        if isinstance(machine, str):
            text, events, samples = _tidy(machine), None, None
        else:
            text, events = write_edges(machine), machine.env_prop_enum
            samples = own_samples(machine)
        self._read: Reader = read or partial(read_edges, samples=samples)
        self._setting = Setting(world, labels, events)
        self.machine: CountingRewardMachine | None = None
        self.task: CrossProduct | None = None
        self.solution: Solution | None = None
        self.episode: Episode | None = None
        self._route = draw_world(self._setting.world)
        self._diagram: Picture | None = None
        self._saved: dict[Path, bytes] = {}  # what this editor last wrote to each file
        self._is_edges = read is None

        caption = caption or ("Specification" if read else EDGES_HELP)
        traces = (
            _tidy(examples) if isinstance(examples, str) else write_examples(examples)
        )
        self.text_box = TextBox(value=text, caption=caption)
        self.examples_box = TextBox(value=traces, caption=EXAMPLES_HELP)
        self.map_box = TextBox(value=self._setting.map or "", caption=MAP_HELP)
        self.text_box.observe(self.guarded(self._update), "value")
        self.map_box.observe(self.guarded(self._update), "value")
        self.examples_box.observe(self.guarded(self._replay_examples), "value")
        self.path = ipywidgets.Text(str(path), description="file")
        self.path.observe(lambda _: self._say(""), "value")
        self._replace = self.button("replace it", self.save)
        self.work = KeptWork(
            map=self.map_box, text=self.text_box, examples=self.examples_box
        )
        self._key, self._route_view, self._diagram_view, self._status = (
            ipywidgets.HTML() for _ in range(4)
        )
        self._lay_out()
        self._update()

    def _lay_out(self) -> None:
        left = ipywidgets.VBox(
            [self.text_box, self._key, self.examples_box],
            layout={"flex": "6 1 400px", "min_width": "0"},
        )
        right = ipywidgets.VBox(
            [self._route_view, self.map_box]
            if self._setting.map
            else [self._route_view],
            layout={"flex": "1 1 380px", "min_width": "0"},
        )
        columns = ipywidgets.HBox([left, right], layout={"flex_flow": "row wrap"})
        save = self.button("save machine", self._save_with_care)
        buttons = row(self.work, self.path, save, self._status, self._replace)
        self.arrange(columns, self._diagram_view, buttons)

    @property
    def text(self) -> str:
        """The machine's text."""
        return self.text_box.value

    @text.setter
    def text(self, text: str) -> None:
        self.text_box.value = _tidy(text)

    @property
    def map(self) -> str:
        """The world's map, or nothing if the world is fixed."""
        return self.map_box.value

    @map.setter
    def map(self, text: str) -> None:
        if not self._setting.map:
            raise ValueError("This world is fixed. Only a GridWorld has a map to edit.")
        self.map_box.value = _tidy(text)

    @property
    def examples(self) -> str:
        """The example traces, a line each."""
        return self.examples_box.value

    @examples.setter
    def examples(self, text: str) -> None:
        self.examples_box.value = _tidy(text)

    def _update(self) -> None:
        """Take each stage as far as it goes. What fails keeps its last picture."""
        self._is_read = self._is_solved = False
        map_notes: list[Note] = []
        text_notes: list[Note] = []
        try:
            with _noting(map_notes):
                self._setting.redraw(self.map)
            with _noting(text_notes):
                self._read_machine()
            self._replay_examples()
            if self._is_read and not map_notes:
                with _noting(text_notes, "There is no route to draw. "):
                    self._solve()
        finally:
            self.map_box.show(map_notes)
            # A missing edge is both a warning and, if the route meets it, an error.
            errors = [note for note in text_notes if note.kind == "error"]
            self.text_box.show(errors or text_notes)
            self._draw()

    def _read_machine(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise ValueError(f"Keep the text under {MAX_CHARACTERS:,} characters.")
        self.machine = self._read(self.text, self._setting.events)
        self._is_read = True
        try:
            self._diagram = draw_machine(self.machine)
        except ValueError as too_large:
            self._diagram = caption(str(too_large))

    def _replay_examples(self) -> None:
        # A tick from an earlier machine would vouch for text that it has never seen.
        current = self.machine if self._is_read else None
        self.examples_box.show(
            check_examples(current, self.examples) if current else []
        )

    def _solve(self) -> None:
        assert self.machine
        task = CrossProduct(
            self._setting.world, self.machine, self._setting.labels, MAX_STEPS
        )
        try:
            solution = solve(task, self.gamma, max_states=MAX_STATES)
        except MachineError as error:
            raise locate(error, self.text if self._is_edges else "") from None
        episode = Episode(task, seed=0)
        # The solution stops where a counter passes its max_count.
        while not episode.over and as_tuple(episode.obs) in solution.policy:
            episode.follow(solution)
        summary = _summary(episode, solution.value, self.gamma)
        self._route = side_by_side(draw_episode(episode), summary, per_row=1)
        self.task, self.solution, self.episode = task, solution, episode
        self._is_solved = True

    def _draw(self) -> None:
        self._route_view.value = _shown(self._route, current=self._is_solved)
        if self._diagram:
            self._diagram_view.value = _shown(self._diagram, current=self._is_read)
        self._key.value = f"<small>Events: {escape(self._setting.key())}</small>"
        self._say("")

    def _say(self, words: str, offer_to_replace: bool = False) -> None:
        self._status.value = words
        self._replace.layout.display = None if offer_to_replace else "none"

    def save(self, path: FilePath | None = None) -> None:
        """Save the machine as `save_machine` does, by default to the file named."""
        if not (self._is_read and self.machine):
            raise ValueError("The text has a mistake. Mend it, and then save.")
        path = Path(self.path.value.strip() if path is None else path)
        save_machine(self.machine, path)
        self._saved[path.resolve()] = path.read_bytes()
        code = "from crm_tutorial import load_machine\n"
        code += f"machine = load_machine({path.as_posix()!r})"
        self._say(f"Saved. To read it, run:<pre>{escape(code)}</pre>")

    def _save_with_care(self) -> None:
        """Ask before replacing a file from elsewhere: editors share a default name."""
        path = Path(self.path.value.strip()).resolve()
        if path.is_dir():
            raise ValueError("Type a name for the file, such as machine.toml.")
        if (
            self._is_read
            and path.exists()
            and path.read_bytes() != self._saved.get(path)
        ):
            self._say("That file exists. Type another name, or", offer_to_replace=True)
        else:
            self.save()

    def still(self) -> Picture:
        """Return the optimal route and the machine's diagram."""
        return fit_to_page(self._route, *filter(None, [self._diagram]))


@contextmanager
def _noting(notes: list[Note], opening: str = "") -> Iterator[None]:
    """Turn warnings, and a complaint about the input, into notes."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            yield
        except ValueError as error:
            notes += _notes_on(error, "error", opening)
    for warning in caught or ():
        if issubclass(warning.category, UserWarning):
            notes += _notes_on(warning.message, "warning")


def _notes_on(fault: object, kind: Any, opening: str = "") -> list[Note]:
    words = LIMITS.get(type(fault), str(fault))
    notes = [Note(getattr(fault, "line", None), kind, opening + words)]
    others: list[LineError] = getattr(fault, "others", [])
    return notes + [Note(other.line, kind, str(other)) for other in others]


def _summary(episode: Episode, value: float, gamma: float) -> Picture:
    """Put a route into words. Its events show any reward hacking."""
    met = write_trace(step for step in episode if step.info["events"]) or "none"
    steps = counted(len(episode), "step")
    earned = amount(episode.total_reward)
    if episode and episode[-1].terminated:
        outcome = f"It ends after {steps}, and earns {earned}."
    else:
        outcome = f"It has not ended after {steps}, and has earned {earned}."
    return caption(
        f"The optimal agent. Value at γ = {gamma:g}: {amount(value)}",
        outcome,
        *textwrap.wrap(f"Events: {met}", 40, max_lines=3, placeholder=" …"),
    )


def _shown(picture: Picture, current: bool) -> str:
    if current:
        return picture.html()
    words = "This is the last picture that could be drawn."
    return f'<div class="crm-stale" title="{words}">{picture.html()}</div>'


def _tidy(text: str) -> str:
    """Take off the indentation and the blank ends of a string in triple quotes."""
    return textwrap.dedent("\n".join(text.splitlines())).strip("\n")
