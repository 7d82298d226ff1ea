"""The machine explorer: feed a machine events, with no world around it."""

from functools import partial

import ipywidgets

from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, Counters
from crm_tutorial.machine.traces import Reading, Trace, read_trace, replay
from crm_tutorial.views import panels as html
from crm_tutorial.views.diagram import draw_machine
from crm_tutorial.views.episodes import reading_cells
from crm_tutorial.views.picture import Picture
from crm_tutorial.widgets.base import CourseWidget, note, row, typed_trace


class MachineExplorer(CourseWidget):
    """Feed events to a machine and watch which edge fires, starting with `trace`.

    A button feeds one event. The text box takes a trace, such as `A A+B - C`, where
    `+` joins the events of one step and `-` is a step with none. Enter feeds it.
    """

    def __init__(self, machine: CountingRewardMachine, trace: Trace = ()) -> None:
        super().__init__()
        self.machine = machine
        self._readings: list[Reading] = []
        names = [event.name for event in machine.env_prop_enum]
        self._feeders = [self.button(n, partial(self.feed, [n])) for n in names]
        self._feeders.append(self.button("no event", partial(self.feed, "-")))
        for button in self._feeders:
            button.button_style = "primary"
        self.typed = ipywidgets.Text(
            placeholder=f"or type: {'+'.join(names[:2])} - {''.join(names[-1:])}",
            continuous_update=False,  # or a click can overtake the last few letters
            layout={"width": "210px"},
        )
        self._feeders.append(self.button("feed", self._feed_typed, "Enter"))
        *events, feed = self._feeders
        undo, reset = self.button("undo", self.undo), self.button("reset", self.reset)
        self.screen = ipywidgets.HTML()
        self.arrange(row(*events, self.typed, feed, undo, reset), self.screen)
        self.feed(trace)

    @property
    def configuration(self) -> tuple[int, Counters]:
        """The machine's state and counters now."""
        if not self._readings:
            return self.machine.u_0, self.machine.c_0
        return self._readings[-1].u, self._readings[-1].c

    def feed(self, trace: Trace) -> None:
        """Let the machine read some more steps, until it ends."""
        steps, before = read_trace(self.machine, trace), len(self._readings)
        try:
            for reading in replay(self.machine, steps, self.configuration):
                self._readings.append(reading)
        finally:
            self._draw(unread=before + len(steps) - len(self._readings))

    def undo(self) -> None:
        """Take back the last step."""
        del self._readings[-1:]
        self._draw()

    def reset(self) -> None:
        """Go back to the starting configuration."""
        self._readings.clear()
        self._draw()

    def _feed_typed(self) -> None:
        self.feed(typed_trace(self.typed.value))
        self.typed.value = ""

    def _draw(self, unread: int = 0) -> None:
        u, c = self.configuration
        for button in self._feeders:
            button.disabled = u == END
        rewards = [reading.reward for reading in self._readings]
        total = "?" if None in rewards else html.amount(sum(filter(None, rewards)))
        now = html.name_configuration((u, *c))
        if u == END:
            now += " (ended)"
        rows = []
        for number, step in enumerate(self._readings, start=1):
            events, after, reward = reading_cells(step)
            guard = step.edge.guard.strip() or "else"
            rows.append((number, events, guard, after, reward))
        headings = ("step", "events", "edge taken", "machine afterwards", "reward")
        log = html.scrolling(html.Table(headings, rows[::-1]))
        readouts = html.readouts({"configuration": now, "return": total})
        if unread and u == END:
            steps = "1 more step was" if unread == 1 else f"{unread} more steps were"
            readouts += note(f"The machine had ended, so {steps} not read.")
        self.screen.value = self.still().html() + html.two_columns(readouts, log)

    def still(self) -> Picture:
        """Return the machine, with its state and its last edge lit up."""
        taken = self._readings[-1].edge if self._readings else None
        return draw_machine(self.machine, self.configuration[0], taken)
