"""Episodes go in one at a time, and the inferred machine changes."""

import random
from collections.abc import Iterable

import ipywidgets

from crm_tutorial.inference.episodes import Seen, random_episodes, record, single_events
from crm_tutorial.inference.guess import NoMachineFound
from crm_tutorial.inference.search import MAX_COUNTERS, infer_machine
from crm_tutorial.inference.views import draw_evidence
from crm_tutorial.machine.compare import find_difference
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.traces import Trace, names_by_step
from crm_tutorial.views.diagram import draw_machine
from crm_tutorial.views.panels import counted
from crm_tutorial.views.picture import PAPER, Picture, caption, side_by_side
from crm_tutorial.widgets.base import CourseWidget, note, row, typed_trace

RANDOM_LENGTH, DEPTH = 8, 30


class InferenceExplorer(CourseWidget):
    """Teach `infer_machine` a machine, starting with an episode for each of `traces`.

    It shows the hypothesis, `guess`, and its shortest counterexample, `mistake`.
    A step is one of `event_sets`; by default it has one event or none.
    """

    def __init__(
        self,
        machine: CountingRewardMachine,
        traces: Iterable[Trace] = (),
        counters: int = 0,
        event_sets: Trace | None = None,
    ) -> None:
        super().__init__()
        self.machine, self._rng = machine, random.Random(0)
        self._steps = names_by_step(event_sets or single_events(machine))
        self._add_mistake = self.button("add the counterexample", self.add_mistake)
        self._add_mistake.button_style = "primary"
        self.typed = ipywidgets.Text(
            placeholder="or type a trace",
            continuous_update=False,  # or a click can overtake the last few letters
            layout={"width": "190px"},
        )
        self.screen, self.evidence = ipywidgets.HTML(), ipywidgets.HTML()
        self._busy = ipywidgets.HTML()
        traces = [traces] if isinstance(traces, str) else traces
        self._first = [record(machine, trace) for trace in traces]
        self._guess_from(self._first, counters)
        self.counters = ipywidgets.Dropdown(
            options=range(MAX_COUNTERS + 1),
            value=counters,
            description="counters",
            layout={"width": "150px"},
        )
        self.counters.observe(self.guarded(self._change_counters), "value")
        controls = row(
            self._add_mistake,
            self.button("add a random episode", self.add_random),
            self.typed,
            self.button("add", self._add_typed, "Enter"),
            self.button("undo", self.undo),
            self.button("reset", self.reset),
            self.counters,
            self._busy,
        )
        self.arrange(controls, self.screen, self.evidence)

    def add(self, trace: Trace) -> None:
        """Record the machine on a trace, and guess again with that episode too."""
        if not (episode := record(self.machine, trace)):
            raise ValueError('Type a trace first, with spaces between steps: "A - B".')
        self._guess_from([*self.episodes, episode], self.counters.value)

    def add_mistake(self) -> None:
        """Add the shortest trace on which the guess is wrong, if there is one."""
        if self.mistake:
            self.add(self.mistake)

    def add_random(self) -> None:
        """Add an episode of random steps."""
        seed = self._rng.getrandbits(32)
        drawn = random_episodes(self.machine, 1, RANDOM_LENGTH, seed, self._steps)
        self._guess_from(self.episodes + drawn, self.counters.value)

    def undo(self) -> None:
        """Take back the last episode."""
        self._guess_from(self.episodes[:-1], self.counters.value)

    def reset(self) -> None:
        """Go back to the episodes that it started with."""
        self._guess_from(self._first, self.counters.value)

    def still(self) -> Picture:
        """Return the guess, under the shortest trace on which it is wrong."""
        return side_by_side(*self._pictures(), per_row=1)

    def _pictures(self) -> list[Picture]:
        guess, episodes = self.guess, counted(len(self.episodes), "episode")
        title = f"From {episodes}, the hypothesis has {counted(len(guess.U), 'state')}."
        if self.mistake is None:
            verdict = [
                caption(title, f"It is right on every trace up to {DEPTH} steps.")
            ]
        else:
            both = {"true machine": self.machine, "hypothesis": guess}
            verdict = [
                caption(title, "Its shortest counterexample:"),
                draw_evidence({k: record(m, self.mistake) for k, m in both.items()}),
            ]
        gaps = [f"{e.guard or 'else'}, in state {e.source}" for e in guess.untested]
        untested = caption("Edges that no episode has tested:", *gaps or ["none"])
        return [*verdict, draw_machine(guess), untested]

    def _add_typed(self) -> None:
        self.add(typed_trace(self.typed.value))
        self.typed.value = ""

    def _change_counters(self) -> None:
        try:
            if self.counters.value != len(self.guess.c_0):
                self._guess_from(self.episodes, self.counters.value)
        finally:
            self.counters.value = len(self.guess.c_0)

    def _guess_from(self, episodes: list[list[Seen]], counters: int) -> None:
        """Change nothing until the search has succeeded."""
        self._busy.value = note("Searching…")
        try:
            events = self.machine.env_prop_enum
            guess = infer_machine(episodes, counters, events=events)
            mistake = find_difference(self.machine, guess, self._steps, DEPTH)
        except NoMachineFound:
            # The search's own advice is about arguments that this widget lacks.
            more = "choose more counters, " if counters < MAX_COUNTERS else ""
            raise NoMachineFound(
                f"No machine with few states and {counted(counters, 'counter')} was "
                f"found for these episodes, so nothing has changed. To go on, {more}"
                "add a shorter trace, or press undo."
            ) from None
        finally:
            self._busy.value = ""
        self.episodes, self.guess, self.mistake = list(episodes), guess, mistake
        self._add_mistake.disabled = mistake is None
        # Kept apart, so that a wide machine does not shrink the words around it.
        parts = "".join(part.html() for part in self._pictures())
        self.screen.value = f'<div style="background:{PAPER}">{parts}</div>'
        rows = {f"episode {n}": steps for n, steps in enumerate(episodes)}
        picture = draw_evidence(dict(reversed(rows.items()))).html()
        self.evidence.value = (
            "<b>Episodes so far, newest first:</b>"
            f'<div tabindex="0" style="max-height:150px;overflow:auto">{picture}</div>'
        )
