from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist.analysis.joinpoints import Joinpoints
from covidst_dist.analysis.knots import best_knots, most_knots
from tests.analysis.made_up import path_panel, run, stated_fit, stated_study

WORKED_EXAMPLE = np.array([0, 0.3, 0.5, 0.9, 1.2, 1.4, 1.3, 1.1, 1, 0.7, 0.6, 0.4])


def least_squares(series, knots):
    weeks = np.arange(series.shape[-1])
    design = np.column_stack([weeks**0, weeks, *(np.maximum(weeks - knot, 0) for knot in knots)])
    return ((series - series @ design @ np.linalg.pinv(design)) ** 2).sum(axis=-1)


def exhaustive(series, count, spacing):
    places = combinations(range(spacing, series.shape[1] - spacing), count)
    allowed = [knots for knots in places if (np.diff(knots) > spacing).all()]
    return np.min([least_squares(series, knots) for knots in allowed], axis=0)


def study_of(curve, likelihood="poisson"):
    panel = path_panel(np.ones((2, len(curve))))
    fit = stated_fit(np.zeros(panel.shape), likelihood=likelihood)
    return stated_study(panel, fit, time=np.tile(curve, (2, 1)))


def test_the_worked_example():
    assert best_knots(WORKED_EXAMPLE[None], 0, 2)[1] == pytest.approx([1.967366], abs=1e-6)
    assert best_knots(WORKED_EXAMPLE[None], 1, 2)[1] == pytest.approx([0.020311], abs=1e-6)
    study = study_of(WORKED_EXAMPLE)
    segments = run("joinpoints", study)["joinpoints"]
    assert list(segments["end"]) == list(study.panel.weeks[[5, 11]])
    assert list(segments["weekly_change_percent"]) == pytest.approx([34.03, -15.97], abs=0.005)


@pytest.mark.parametrize(("count", "spacing"), [(1, 2), (2, 2), (2, 4), (3, 2), (4, 3), (5, 2)])
def test_the_search_matches_exhaustive_search(count, spacing):
    noise = np.random.default_rng(count).normal(size=(200, 24))
    series = np.vstack([noise, noise.cumsum(axis=1)])
    excess = best_knots(series, count, spacing)[1] / exhaustive(series, count, spacing) - 1
    assert excess.min() > -1e-9
    assert (excess > 1e-9).mean() <= (0 if count <= 2 else 0.02)
    assert excess.max() < 0.05


@given(st.integers(0, 10**6), st.integers(9, 60), st.integers(2, 4), st.integers(1, 8))
def test_knots_keep_their_distance_and_give_the_stated_error(seed, length, spacing, count):
    count = min(count, most_knots(length, spacing))
    series = 1000 + np.random.default_rng(seed).normal(size=(1, length)).cumsum(axis=1)
    (knots,), (error,) = best_knots(series, count, spacing)
    assert (np.diff([-1, *knots, length]) > spacing).all()
    assert error == pytest.approx(least_squares(series[0], knots), rel=1e-6)


def test_five_clear_joinpoints_are_found():
    knots = [11, 30, 36, 69, 75]
    curve = np.interp(np.arange(89), [0, *knots, 88], [-5, 1, -1, 1.5, 2.5, 0, 1.5])
    noisy = curve + np.random.default_rng(0).normal(0, 0.05, 89)
    line, tests = Joinpoints(permutations=199).select(noisy, seed=0)
    assert list(line.knots) == knots
    assert list(tests["level"]) == pytest.approx([0.05 / k for k in (5, 4, 3, 2, 1)])
    assert list(tests["p_value"]) == pytest.approx([1 / 200] * 5)


def test_the_test_holds_its_level_on_a_noisy_straight_line():
    series = 0.1 * np.arange(30) + np.random.default_rng(1).normal(size=(200, 30))
    request = Joinpoints(max_joinpoints=3, permutations=199)
    outcomes = [request.select(row, seed) for seed, row in enumerate(series)]
    assert np.mean([len(line.knots) > 0 for line, _ in outcomes]) < 0.08
    assert np.mean([tests["p_value"][0] for _, tests in outcomes]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("curve", "segments"),
    [(np.zeros(20), 1), (0.1 * np.arange(20), 1), (0.1 * np.abs(np.arange(20) - 7), 2)],
)
def test_rounding_errors_make_no_joinpoints(curve, segments):
    assert len(run("joinpoints", study_of(curve), permutations=499)["joinpoints"]) == segments


def test_a_gaussian_curve_changes_by_differences():
    segments = run("joinpoints", study_of(-3.0 * np.arange(9), "gaussian"))["joinpoints"]
    assert list(segments["weekly_change"]) == pytest.approx([-3])


def test_a_change_is_named_after_the_panels_period():
    study = study_of(np.log(2) * np.arange(9))
    study.panel.dataset.attrs["period"] = "month"
    segments = run("joinpoints", study)["joinpoints"]
    assert list(segments["monthly_change_percent"]) == pytest.approx([100])
    assert set(run("area_trends", study)["area_trends"]["measure"]) == {"relative risk per month"}
