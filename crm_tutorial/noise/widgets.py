"""Two sliders for a detector's mistakes, over a picture of what they do."""

from dataclasses import replace
from typing import Any

import ipywidgets

from crm_tutorial.common.arguments import check_probability
from crm_tutorial.events import event_names
from crm_tutorial.noise.labels import NoisyLabels
from crm_tutorial.noise.task import NoisyTask
from crm_tutorial.noise.views import MAX_STEPS, draw_beliefs
from crm_tutorial.views.picture import Picture, caption, side_by_side
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.worlds.episodes import play
from crm_tutorial.worlds.product import require_product
from crm_tutorial.worlds.unwrapping import Env, copy_of


class BeliefExplorer(CourseWidget):
    """Follow a route with a faulty detector, and slide how often it is wrong.

    `task` is a cross-product with faultless labels, and `route` is a list of actions or
    a policy for it. Both rates apply to each event that happens on the route, and that
    event's prior is its share of the steps.
    """

    def __init__(
        self,
        task: Env,
        route: Any,
        miss: float = 0.1,
        false_alarm: float = 0.1,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._task = require_product(copy_of(task), "BeliefExplorer")
        steps = play(self._task, route, seed, MAX_STEPS)
        self._actions, self.seed = [step.action for step in steps], seed
        names = [name for step in steps for name in event_names(step.info["events"])]
        self.prior = {n: min(names.count(n) / len(steps), 0.99) for n in sorted(names)}
        if not names:
            raise ValueError(
                "No event happens on this route. Choose one that has some."
            )
        self.miss = self._slider("miss", "misses (%)", miss)
        self.false_alarm = self._slider("false_alarm", "false alarms (%)", false_alarm)
        self.again = self.button("new run", self._run_again, "n")
        self.picture = ipywidgets.HTML()
        self.arrange(row(self.miss, self.false_alarm, self.again), self.picture)
        self._redraw()

    def still(self) -> Picture:
        """Return the run at the sliders' rates. The seed places the mistakes."""
        task = self._task
        miss = dict.fromkeys(self.prior, self.miss.value / 100)
        false_alarm = dict.fromkeys(self.prior, self.false_alarm.value / 100)
        detector = NoisyLabels(task.lf, miss, false_alarm)
        noisy = NoisyTask(
            task.ground_env, task.crm, detector, "belief", prior=self.prior
        )
        picture = draw_beliefs(play(noisy, self._actions, self.seed))
        heading = caption(f"Run with seed {self.seed}", picture.alt, size=12)
        return replace(side_by_side(heading, picture, per_row=1), alt=picture.alt)

    def _slider(self, name: str, label: str, rate: float) -> ipywidgets.FloatSlider:
        # In percent, so that a number typed beside the slider means what it shows.
        percent = 100 * check_probability(name, rate)
        slider = ipywidgets.FloatSlider(
            percent,
            max=max(50, percent),
            step=1,
            description=label,
            readout_format=".1f",
            style={"description_width": "initial"},
            layout={"width": "340px"},
        )
        slider.observe(self.guarded(self._redraw), "value")
        return slider

    def _run_again(self) -> None:
        self.seed += 1
        self._redraw()

    def _redraw(self) -> None:
        self.picture.value = self.still().html()
