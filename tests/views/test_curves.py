"""Plain arrays are plotted as our own results are."""

import numpy as np
import pytest

from crm_tutorial import LetterWorldCrossProduct, train_many
from crm_tutorial.views import plot_curves


def lines(chart):
    return [line.get_xydata().tolist() for line in chart.axes[0].lines]


def test_arrays_give_their_median_and_their_middle_half():
    curves = np.random.default_rng(0).normal(size=(9, 3))
    curves[0, 2] = np.nan
    chart = plot_curves({"theirs": ([10, 20, 40], curves)})
    low, median, high = np.nanquantile(curves, [0.25, 0.5, 0.75], axis=0)
    assert np.allclose(lines(chart), [np.column_stack([[10, 20, 40], median])])
    band = chart.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert np.unique(band) == pytest.approx(np.sort([*low, *high]))


def test_curves_without_steps_are_numbered():
    chart = plot_curves({"one": [5, 7], "two": [[0, 2], [2, 4]]}, x_label="Episode")
    assert lines(chart) == [[[1, 5], [2, 7]], [[1, 1], [2, 3]]]
    assert chart.alt.startswith("Score against episode: one; two.")


@pytest.mark.slow
def test_arrays_stand_beside_our_results():
    ours = train_many(LetterWorldCrossProduct(), seeds=range(3), steps=200)
    chart = plot_curves({"ours": ours, "copy": (ours.steps, ours.greedy_values)})
    first, second, optimum = lines(chart)
    assert first == second and optimum[0][1] == ours.optimum


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (([1, 2], [[1, 2], [1]]), "NaN"),
        (([1, 2], []), "neither"),
        ("curves.csv", "neither"),
        (([1, 2, 3], np.zeros((3, 2))), "a row for each seed"),
        (([0.5, 0.2], [0.4, 0.1]), "two seeds' curves in a list"),
        ([1, 2], "has no steps"),
    ],
)
def test_arrays_that_do_not_fit_are_named(theirs, message):
    with pytest.raises(ValueError, match=f"'theirs'.*{message}"):
        plot_curves({"fine": ([1, 2], [0, 1]), "theirs": theirs})


def test_an_unknown_statistic_is_told_all_three():
    with pytest.raises(ValueError, match='"median", "mean" or "iqm"'):
        plot_curves({"one": [[0, 2], [2, 4]]}, statistic="mode")
