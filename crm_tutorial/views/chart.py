"""Charts in the course's style, and learning over many seeds as a chart or a table."""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import StrMethodFormatter

from crm_tutorial.common.files import FilePath, write_whole
from crm_tutorial.experiments.results import STATISTICS, Results, bootstrap_interval
from crm_tutorial.views.panels import Table
from crm_tutorial.views.picture import (
    BLUE,
    GREEN,
    GREY,
    IMAGES,
    LINE,
    ORANGE,
    PAPER,
    PURPLE,
    RED,
    kind_of_file,
)

# Each line differs in its dashes too, so that no chart relies on colour alone.
LINE_STYLES = cycler(
    color=[BLUE, ORANGE, GREEN, RED, PURPLE],
    linestyle=["-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1))],
)
PIXELS_PER_INCH = 96
CURVES = {
    "greedy_values": "Value of the greedy policy",
    "episode_returns": "Return per training episode",
    "reward_per_step": "Reward per training step",
}


class Chart(Figure):
    """A figure that shows itself in a notebook, without pyplot and with alt text."""

    def __init__(self, alt: str, width: float = 7.2, height: float = 3.2) -> None:
        super().__init__((width, height), facecolor=PAPER, layout="constrained")
        self.alt = alt

    def panel(self, x_label: str, y_label: str, position: int = 111) -> Axes:
        """Add labelled axes. `position` is matplotlib's: rows, columns, index."""
        axes = self.add_subplot(position, xlabel=x_label, ylabel=y_label)
        axes.set_prop_cycle(LINE_STYLES)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=LINE, linewidth=0.5)
        axes.set_axisbelow(True)
        return axes

    def save(self, path: FilePath) -> None:
        """Write the chart to a file whose name ends in .svg, .png or .pdf."""
        kind, image = kind_of_file(path, IMAGES), io.BytesIO()
        # Many publishers refuse the Type 3 fonts that matplotlib would put in a PDF.
        with rc_context({"pdf.fonttype": 42}):
            self.savefig(image, format=kind, dpi=2 * PIXELS_PER_INCH)
        write_whole(path, image.getvalue())

    def _png(self) -> tuple[str, int]:
        """Return the image in base 64, finer than it is shown, and its shown width."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=1.25 * PIXELS_PER_INCH)
        width = round(self.get_figwidth() * PIXELS_PER_INCH)
        return base64.b64encode(image.getvalue()).decode("ascii"), width

    def html(self) -> str:
        """Return the chart as an image tag, for use in a widget."""
        png, width = self._png()
        return (
            f'<img alt="{escape(self.alt)}" width="{width}" style="max-width:100%" '
            f'src="data:image/png;base64,{png}">'
        )

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        png, width = self._png()
        return {"image/png": png}, {"image/png": {"alt": self.alt, "width": width}}

    def __repr__(self) -> str:
        return f"<Chart: {self.alt}>"


def plot_curves(
    results: Mapping[Any, Any],
    y_label: str | None = None,
    curve: str = "greedy_values",
    x_label: str | None = None,
    statistic: str = "median",
) -> Chart:
    """Draw `{label: results}` from `train_many` or `sweep` on one pair of axes.

    Each line is the median over seeds, and its band holds the middle half of them.
    With `statistic` "mean" or "iqm" (the interquartile mean), the band is a 95%
    bootstrap confidence interval.

    `curve` is "greedy_values", drawn with the optimum, "episode_returns" or
    "reward_per_step". A value that is infinite or missing leaves a gap.

    In place of results, give a tuple `(steps, curves)` of plain arrays, with a row of
    `curves` for each seed. Curves without steps are drawn against 1, 2, 3 and so on.
    """
    if curve not in CURVES:
        raise ValueError(f"curve is {curve!r}. Use one of {', '.join(CURVES)}.")
    if not (isinstance(results, Mapping) and results):
        raise TypeError('Label each result, as in plot_curves({"Q-learning": result}).')
    ours = [result for result in results.values() if isinstance(result, Results)]
    curves = [_read(label, result, curve) for label, result in results.items()]
    stepped = [steps is not None for steps, _ in curves]
    if any(stepped) and not all(stepped):
        raise ValueError(
            f"{list(results)[stepped.index(False)]!r} has no steps, so it cannot share "
            "an axis with curves that have. Give it as a tuple, (steps, curves)."
        )
    x_label = x_label or ("Environment steps" if all(stepped) else "Checkpoint")
    y_label = y_label or (_name_of(curve, ours) if ours else "Score")
    if statistic == "median":
        bands: list[Any] = [_quartiles(by_seed) for _, by_seed in curves]
        line, band = "median", "the middle half of the seeds"
    elif statistic in STATISTICS:
        bands = [bootstrap_interval(by_seed, statistic) for _, by_seed in curves]
        line = STATISTICS[statistic]
        band = f"95% confidence intervals of the {line}"
    else:
        raise ValueError(f'statistic is {statistic!r}. Use "median", "mean" or "iqm".')
    chart = Chart(
        f"{y_label} against {x_label.lower()}: {'; '.join(map(str, results))}. "
        f"Lines are {line}s over seeds, and bands hold {band}."
    )
    banded = any(len(by_seed) > 1 for _, by_seed in curves)
    note = f" (bands: {band})" if banded else ""
    axes = chart.panel(f"{x_label}{note}", y_label)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    lines, labels = [], [str(label) for label in results]
    for (steps, _), (middle, low, high) in zip(curves, bands, strict=True):
        steps = np.arange(1, len(middle) + 1) if steps is None else steps
        lines += axes.plot(steps, middle, linewidth=2)
        colour = lines[-1].get_color()
        axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set_xlim(0, max(np.max(line.get_xdata()) for line in lines) or 1)
    optima = {f"{result.optimum:.3g}": result.optimum for result in ours}
    for shown, optimum in optima.items():
        if curve == "greedy_values" and np.isfinite(optimum):
            lines.append(axes.axhline(optimum, color=GREY, linewidth=1, zorder=1))
            labels.append(f"optimum, {shown}")
    columns = max(1, min(3, 72 // (max(map(len, labels)) + 4)))
    legend = chart.legend(
        lines, labels, loc="outside upper center", ncols=columns, frameon=False
    )
    for words in (*legend.get_texts(), axes.xaxis.label, axes.yaxis.label):
        words.set_parse_math(False)
    return chart


def results_table(results: Mapping[Any, Results], statistic: str = "mean") -> Table:
    """Tabulate `{label: results}` at the last checkpoint, with 95% intervals."""
    rows = []
    for label, result in results.items():
        estimate, low, high = (row[-1] for row in result.interval(statistic))
        interval = f"{low:.3f} to {high:.3f}"
        rows.append(
            [label, len(result.seeds), f"{estimate:.3f}", interval, result.method]
        )
    headings = ["", "seeds", f"{STATISTICS[statistic]} value", "95% interval", "values"]
    return Table(headings, rows)


def _name_of(curve: str, results: list[Results]) -> str:
    if curve != "greedy_values":
        return CURVES[curve]
    methods = " or ".join(sorted({result.method for result in results}))
    return f"{methods.capitalize()} {CURVES[curve].lower()}"


def _read(label: Any, result: Any, curve: str) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the steps, if known, and a row for each seed."""
    if isinstance(result, Results):
        return result.steps, getattr(result, curve)
    paired = isinstance(result, tuple) and len(result) == 2
    try:
        steps = np.asarray(result[0], dtype=float) if paired else None
        by_seed = np.atleast_2d(np.asarray(result[1] if paired else result, float))
    except (TypeError, ValueError):
        by_seed = np.empty(0)
    if by_seed.ndim != 2 or by_seed.size == 0:
        raise ValueError(
            f"{label!r} is neither results from train_many nor a table of numbers. "
            "Give (steps, curves), with a row of curves for each seed. Fill out the "
            "shorter rows with NaN."
        )
    if steps is not None and steps.shape != by_seed.shape[1:]:
        raise ValueError(
            f"{label!r} has steps of shape {steps.shape} and curves of shape "
            f"{by_seed.shape}. Give a row for each seed, and a column for each step."
        )
    if steps is not None and not np.all(np.diff(steps, prepend=0) >= 0):
        raise ValueError(
            f"The steps of {label!r} do not count upwards from 0 or more. A tuple is "
            "read as (steps, curves): put two seeds' curves in a list."
        )
    return steps, by_seed


def _quartiles(curves: np.ndarray) -> np.ndarray:
    """Return the median and the quartiles. NumPy's own cannot rank infinities."""
    ranked = np.sort(curves, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(curves), axis=0) - 1, 0)
    ranks = np.outer([0.5, 0.25, 0.75], last)
    below, above = (
        np.take_along_axis(ranked, rounded(ranks).astype(int), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):
        quartiles = below + (above - below) * (ranks % 1)
    return np.where(np.isfinite(quartiles), quartiles, np.nan)
