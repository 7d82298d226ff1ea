"""The training lab: move a slider, and every seed is trained again."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import ipywidgets

from crm_tutorial import views
from crm_tutorial.experiments.many import train_many
from crm_tutorial.experiments.results import Results
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.worlds.product import product_of
from crm_tutorial.worlds.unwrapping import Env

# setting: (label, symbol, default, lowest, highest, step)
SLIDERS = {
    "epsilon": ("epsilon", "ε", 0.1, 0.0, 1.0, 0.01),
    "learning_rate": ("learning rate", "α", 0.1, 0.01, 1.0, 0.01),
    "discount_factor": ("discount", "γ", 0.99, 0.5, 1.0, 0.01),
    "initial_q": ("initial Q", "initial Q", 0.0, -1.0, 3.0, 0.1),
}
# setting: label, for each argument of `train_many` that is on or off
SWITCHES = {
    "counterfactual": "counterfactuals",
    "hierarchical": "options",
    "shaping": "shaping",
}
RIVALS = ("counterfactual", "hierarchical")  # a learner is one or the other


class _Run(NamedTuple):
    chosen: dict[str, Any]  # the value of each control
    results: Results

    def describe(self) -> str:
        numbers = [
            f"{SLIDERS[name][1]} {value:g}"
            for name, value in self.chosen.items()
            if name in SLIDERS
        ]
        on = [label for name, label in SWITCHES.items() if self.chosen[name]]
        return ", ".join(numbers + on)


class _Runs(NamedTuple):
    now: _Run
    before: _Run | None = None
    pinned: _Run | None = None

    def then(self, run: _Run) -> "_Runs":
        return self if run is self.now else _Runs(run, self.now, self.pinned)

    def chart(self) -> "views.Chart":
        curves = {}
        for run in filter(None, self):
            roles = " and ".join(n for n in self._fields if getattr(self, n) is run)
            curves[f"{roles}: {run.describe()}"] = run.results
        return views.plot_curves(curves)


class TrainingLab(CourseWidget):
    """Retrain many seeds at each change of a control, and compare with the last run.

    It takes the arguments of `train_many`, and the controls start from them. The
    results are `current`, `previous` and `pinned`; `controls` holds the widgets.
    Every run is valued at the first run's discount, so that the curves compare.
    """

    def __init__(
        self,
        env: Env,
        seeds: Iterable[int] = range(30),
        steps: int = 100_000,
        **settings: Any,
    ) -> None:
        super().__init__()
        # This first run checks the arguments, and says so if it has to compile.
        results = train_many(env, seeds, steps, **settings)
        self.controls = _make_controls(settings, product_of(env) is not None)
        self._first = _Run(self._chosen(), results)
        self._runs = _Runs(self._first)
        self._chart, self._showing = self._runs.chart().html(), False
        self._env = env
        self._settings: dict[str, Any] = settings | {"progress": False}
        if settings.get("evaluation_gamma") is None:
            self._settings["evaluation_gamma"] = self.controls["discount_factor"].value

        for control in self.controls.values():
            control.observe(self._on_change, "value")
        self._pin = self.button("pin this run", self.pin)
        self._unpin = self.button("unpin", self.unpin)
        self.status, self.screen = ipywidgets.HTML(), ipywidgets.HTML()
        sliders = [self.controls[name] for name in SLIDERS if name in self.controls]
        switches = [self.controls[name] for name in SWITCHES]
        buttons = (self._pin, self._unpin, self.button("reset", self.reset))
        panel = [row(*sliders), row(*switches, *buttons, self.status)]
        self.arrange(ipywidgets.VBox(panel), self.screen)
        self._show()

    @property
    def current(self) -> Results:
        """The run that the controls describe."""
        return self._runs.now.results

    @property
    def previous(self) -> Results | None:
        """The run before it, if there was one."""
        return self._runs.before.results if self._runs.before else None

    @property
    def pinned(self) -> Results | None:
        """The run that stays on the chart, if one has been pinned."""
        return self._runs.pinned.results if self._runs.pinned else None

    def pin(self) -> None:
        """Keep the current run on the chart, in place of any that was pinned."""
        self._go_to(lambda: self._runs._replace(pinned=self._runs.now))

    def unpin(self) -> None:
        """Let the pinned run go."""
        self._go_to(lambda: self._runs._replace(pinned=None))

    def reset(self) -> None:
        """Go back to the first run and its settings. A pinned run stays."""
        self._go_to(lambda: self._runs.then(self._first))

    def still(self) -> "views.Chart":
        """Return the curves of this run, the one before and the pinned one."""
        return self._runs.chart()

    def _chosen(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _on_change(self, _: object) -> None:
        if not self._showing:
            self.guarded(lambda: self._go_to(self._train))()

    def _train(self) -> _Runs:
        chosen = self._chosen()
        if all(chosen[name] for name in RIVALS):  # the one just ticked wins
            chosen |= {name: not self._runs.now.chosen[name] for name in RIVALS}
        settings = self._settings | chosen
        if chosen["shaping"]:  # keep to the student's own potentials, if given
            settings["shaping"] = self._settings.get("shaping") or True
        seeds, steps = self.current.seeds, self.current.steps[-1]
        self.status.value = f"<i>&emsp;Training {len(seeds)} seeds…</i>"
        results = train_many(self._env, seeds, steps, **settings)
        return self._runs.then(_Run(chosen, results))

    def _go_to(self, find_runs: Callable[[], _Runs]) -> None:
        """Change everything or nothing, wherever an error or an interrupt comes."""
        status = "&emsp;The controls are back at the run on the chart."
        try:
            runs = find_runs()
            self._runs, self._chart, status = runs, runs.chart().html(), ""
        finally:
            while True:  # to stop half way would leave the controls and chart at odds
                with suppress(KeyboardInterrupt):
                    self._show(status)
                    break

    def _show(self, status: str = "") -> None:
        """Bring the controls and the chart into line with the runs."""
        self._showing = True
        for name, control in self.controls.items():
            control.value = self._runs.now.chosen[name]
        self._showing = False
        self._pin.disabled = self._runs.pinned is self._runs.now
        self._unpin.disabled = self._runs.pinned is None
        self.screen.value, self.status.value = self._chart, status


def _make_controls(settings: dict[str, Any], has_machine: bool) -> dict[str, Any]:
    controls = {}
    for name, (label, _, default, low, high, step) in SLIDERS.items():
        value = settings.get(name, default)
        if callable(value):  # a schedule has no place on a slider
            continue
        controls[name] = ipywidgets.FloatSlider(
            value,
            min=min(low, value),
            max=max(high, value),
            step=step,
            description=label,
            continuous_update=False,
            style={"description_width": "100px"},
            layout={"width": "360px"},
        )
    for name, label in SWITCHES.items():
        controls[name] = ipywidgets.Checkbox(
            bool(settings.get(name)),
            description=label,
            disabled=not has_machine,
            indent=False,
            layout={"width": "auto", "margin": "2px 14px"},
        )
    return controls
