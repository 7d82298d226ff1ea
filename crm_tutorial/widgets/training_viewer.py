"""The training viewer: slide back and forth through an agent's training."""

import math
from collections.abc import Sequence
from functools import partial
from html import escape
from statistics import fmean
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from crm_tutorial.agents.base import TabularAgent
from crm_tutorial.common.observations import as_tuple
from crm_tutorial.exact.bound import TOLERABLE, Bound
from crm_tutorial.exact.chains import Matrices, value_policies
from crm_tutorial.exact.model import UNREACHED, with_policy
from crm_tutorial.exact.solver import solve_within
from crm_tutorial.progress import progress_bar
from crm_tutorial.views import panels as html
from crm_tutorial.views.picture import Picture, side_by_side
from crm_tutorial.views.progress_curve import draw_progress
from crm_tutorial.views.values import draw_q_values, layers_of, legal_q_values, pages_of
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.worlds.features import scene_of
from crm_tutorial.worlds.product import split, world_of

FRAMES, PAGES, RECENT = 40, 4, 20


class _Frame(NamedTuple):
    """The agent as it was after some number of episodes."""

    q: np.ndarray  # a row for each cell that is drawn
    steps: int
    rows: int
    recent_return: float


class TrainingViewer(CourseWidget):
    """Train an agent, then slide through its values and greedy arrows as they were.

    There is one grid for each machine configuration: by default those with the
    lowest counts, or else the `configurations` that you list, each as `(u, *c)`. A
    hierarchical agent gets one for each option, or for each that is offered in those.

    The curve shows `greedy_values`, the exact value of the greedy policy at each stop
    of the slider, against the `optimum`. Both use the agent's discount. In a world
    with no model they are empty and None, and the curve shows recent returns.
    """

    def __init__(
        self,
        agent: TabularAgent,
        total_episodes: int,
        configurations: Sequence[Any] | None = None,
    ) -> None:
        super().__init__()
        if total_episodes < 1:
            raise ValueError(f"total_episodes is {total_episodes}. Give 1 or more.")
        env, remark = agent.env, ""
        self._bound: Bound | None = None
        self.optimum: float | None = None
        try:
            bound = Bound(env)
            self.optimum = solve_within(bound, agent.discount_factor).value
            self._bound = bound
        except TypeError as no_model:
            remark = f"No exact values or grids. {no_model}"
        except ValueError:
            remark = "No exact values or grids: this task could not be solved."
        self._pages = []
        start = self._bound and split(env, bound.model.states[0])[0]
        if configurations or (start and scene_of(world_of(env), start)):
            layers = layers_of(env, configurations)
            self._q_values = partial(legal_q_values, agent)
            if hasattr(agent, "value_layers"):  # it keeps its values in other tables
                layers, self._q_values = agent.value_layers(layers)
            pages = pages_of(layers)
            self._pages = pages if configurations else pages[:PAGES]

        self._frames: dict[int, _Frame] = {}
        self.greedy_values: dict[int, float] = {}
        stopped = False
        try:
            self._train(agent, total_episodes)
        except KeyboardInterrupt:
            self._add_frame(agent)
            stopped = True
        if self._rows:  # one scale for all the frames, so that a colour means one thing
            best = np.nanmax([frame.q for frame in self._frames.values()], axis=2)
            self._scale = best.min(), best.max()
        if any(map(math.isnan, self.greedy_values.values())):
            remark = (
                "The curve has a gap where a policy takes a counter past "
                f"{bound.model.max_count}, since its value is then not known."
            )

        self.episode = ipywidgets.SelectionSlider(
            options=list(self._frames),
            value=len(agent.returns),
            description="episode",
            layout={"width": "520px"},
        )
        titles = [f"from {page[0].title or 'the start'}" for page in self._pages]
        self.page = ipywidgets.Dropdown(options=titles, description="layers")
        for control in (self.episode, self.page):
            control.observe(self.guarded(self._draw), "index")
        self.screen = ipywidgets.HTML()
        controls = [self.episode, self.page] if len(titles) > 1 else [self.episode]
        small_print = f'<small class="crm-note">{escape(remark)}</small>'
        remarks = [ipywidgets.HTML(small_print)] if remark else []
        self.arrange(row(*controls), self.screen, *remarks)
        self._draw()
        if stopped:
            self.show_stopped(html.counted(len(agent.returns), "episode"))

    def _train(self, agent: TabularAgent, total: int) -> None:
        """Train for `total` episodes, pausing for each frame."""
        states = [
            as_tuple(obs)
            for page in self._pages
            for layer in page
            for obs in layer.observations.values()
        ]
        self._rows = {state: number for number, state in enumerate(states)}
        # Most changes come early, but a policy can also get worse late on.
        early = np.geomspace(1, total, FRAMES)
        even = np.linspace(0, total, FRAMES + 1)
        stops = np.unique(np.r_[early, even].round()).astype(int)
        with progress_bar(total, "episode") as bar:
            for episodes in np.diff(stops, prepend=0).tolist():
                agent.learn(episodes, progress=False)
                bar.update(episodes)
                self._add_frame(agent)

    def _add_frame(self, agent: TabularAgent) -> None:
        if self._bound:
            self.greedy_values[len(agent.returns)] = _greedy_value(agent, self._bound)
        tables = [agent.q_table, *getattr(agent, "option_tables", ())]
        self._frames[len(agent.returns)] = _Frame(
            np.array([self._q_values(state) for state in self._rows]),
            agent.steps,
            sum(map(len, tables)),
            fmean(agent.returns[-RECENT:] or [math.nan]),
        )

    def _draw(self) -> None:
        at = self.episode.options[self.episode.index]
        frame = self._frames[at]
        values = {
            "episodes": f"{at:,}",
            "steps": f"{frame.steps:,}",
            "rows in the Q-table": f"{frame.rows:,}",
            "mean recent return": _score(round(frame.recent_return, 2)),
        }
        if self.optimum is not None:
            values["value of the greedy policy"] = _score(self.greedy_values[at])
            values["optimum"] = _score(self.optimum)
        self.screen.value = self.still().html() + html.readouts(values)

    def still(self) -> Picture:
        """Return the curve, and the layers at the chosen episode."""
        at = self.episode.options[self.episode.index]
        if self.greedy_values:
            scores, label = self.greedy_values, "Exact value of the greedy policy"
        else:
            scores = {n: frame.recent_return for n, frame in self._frames.items()}
            label = f"Mean return of the last {RECENT} episodes"
        curve = draw_progress(scores, at, label, self.optimum)
        if not self._pages:
            return curve
        q = self._frames[at].q
        layers = draw_q_values(
            self._pages[self.page.index],
            lambda obs: q[self._rows[as_tuple(obs)]],
            self._scale,
        )
        return side_by_side(curve, layers, per_row=1)


def _greedy_value(agent: TabularAgent, bound: Bound) -> float:
    """Return the greedy policy's exact value, or NaN if it counts past the bound."""
    gamma = agent.discount_factor
    model, probabilities = with_policy(bound.model, agent)
    actions = np.where(probabilities.any(1), probabilities.argmax(1), UNREACHED)
    actions[model.ended] = 0  # it is never taken, but each end must be listed
    uncertainty = bound.uncertainty(model, gamma)
    value, error = value_policies(Matrices(model), actions[None], gamma, uncertainty)[0]
    return math.nan if error > TOLERABLE else float(value)


def _score(number: float) -> str:
    return "–" if math.isnan(number) else html.amount(number)
