"""A budget slider, with the frontier on one side and the best policy on the other."""

import math

import ipywidgets

from crm_tutorial.constraints.program import Program
from crm_tutorial.constraints.views import draw_frontier
from crm_tutorial.constraints.wrappers import cost_wrapper
from crm_tutorial.exact.model import with_policy
from crm_tutorial.views.panels import amount
from crm_tutorial.views.picture import Picture, side_by_side, text
from crm_tutorial.views.values import draw_choices, layers_of
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.worlds.unwrapping import Env


class FrontierExplorer(CourseWidget):
    """Slide the budget of a `CumulativeCostEnv`, and see `solve_constrained` answer.

    The world must be a grid. Dots on the frontier are policies with no random choice.
    The environment's own budget is where the slider starts, and is left as it is.
    """

    def __init__(self, env: Env, gamma: float = 0.99) -> None:
        super().__init__()
        self.program, layers = Program(env, gamma), layers_of(env)
        self.corners = self.program.corners()
        low, high = self.corners[0][0], self.corners[-1][0]
        span = high - low if high > low + 1e-6 else 1.0
        step = 10.0 ** (power := math.floor(math.log10(span / 15)))
        self.budget = ipywidgets.FloatSlider(
            cost_wrapper(env).constraint.budget,
            min=step * math.ceil(low / step - 1e-9),
            max=step * math.ceil((low + 1.2 * span) / step),
            step=step,
            description="budget",
            readout_format=f".{max(0, -power)}f",
            layout={"width": "440px"},
        )
        self.layer = ipywidgets.Dropdown(
            options=[(layer.title, [layer]) for layer in layers], description="layer"
        )
        self.picture = ipywidgets.HTML()
        controls = [self.budget, self.layer] if len(layers) > 1 else [self.budget]
        for control in controls:
            control.observe(self.guarded(self._redraw), "value")
        self.arrange(row(*controls), self.picture)
        self._redraw()

    def still(self) -> Picture:
        """Return the frontier and the best policy at the slider's budget."""
        budget = round(self.budget.value, 12)
        best, costs = self.program.solve(budget), self.program.cost_model
        summary = f"Expected return {amount(best.value)}, cost {amount(best.cost)}."
        if costs.start_cost.min() >= 0 and costs.cost.min() >= 0:
            _, table = with_policy(self.program.model, best)
            risk = costs.chance_of_exceeding(budget, table)
            summary += f" Episodes that break the budget: {risk:.1%}."
        return side_by_side(
            side_by_side(
                draw_frontier(self.corners, budget, self.budget.max),
                draw_choices(self.layer.value, best.policy),
            ),
            Picture(text(20, 12, summary, 14, anchor="start"), 640, 30, summary),
            per_row=1,
        )

    def _redraw(self) -> None:
        self.picture.value = self.still().html()
