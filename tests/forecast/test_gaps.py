"""Areas that report late, in ranges or not at all, and the days of the week."""

import numpy as np
import pandas as pd
import pytest

from covidst_dist.core.panel import Panel
from covidst_dist.forecast.forecasters import function_of
from covidst_dist.forecast.levels import level_variance, overall_level
from covidst_dist.forecast.origins import OriginForecast
from covidst_dist.forecast.trend import forecast_level
from tests.forecast.epidemics import history_of
from tests.maps import hide, lattice, path, suppress_small_counts

#: Of 16 areas, the first four have four times the others' risk, in every week.
RISKS = np.where(np.arange(16) < 4, 0.4, 0.1)


def steady(absent, weeks, is_share=True):
    """The history in which those areas have no count in the last weeks."""
    sizes = np.full((16, 14), 1000)
    count = np.random.default_rng(0).binomial(sizes, RISKS[:, None])
    panel = Panel.from_arrays(lattice(4), count, **{"trials" if is_share else "population": sizes})
    gaps = np.zeros(panel.shape, bool)
    gaps[absent, -weeks:] = True
    return history_of(hide(panel, gaps), ())


def made(name, history):
    return function_of(name)(history, 1, np.random.default_rng(0))


@pytest.mark.parametrize("is_share", [True, False])
@pytest.mark.parametrize("absent", [slice(4), slice(2, None)])
@pytest.mark.parametrize("weeks", [1, 6])
def test_the_overall_level_does_not_move_with_who_reports(absent, weeks, is_share):
    history = steady(absent, weeks, is_share)
    rates = history.likelihood.inverse_link(overall_level(history))
    np.testing.assert_allclose(rates, RISKS.mean(), rtol=0.08)
    assert level_variance(history)[-1] > 2 * level_variance(history)[0]


@pytest.mark.parametrize("name", ["boosting", "bayes"])
@pytest.mark.parametrize("absent", [slice(3), slice(2, None)])
def test_an_area_that_reports_late_keeps_its_risk(name, absent):
    np.testing.assert_allclose(made(name, steady(absent, 1)).mean, RISKS, rtol=0.2)


@pytest.mark.parametrize("name", ["boosting", "bayes"])
def test_an_area_that_never_reported_may_be_like_any_other(name):
    quantiles = made(name, steady([0], 14)).quantiles[0]
    assert quantiles[1] < RISKS.min() and quantiles[-2] > 0.9 * RISKS.max()


def test_naive_takes_the_changes_over_as_many_weeks_as_have_passed():
    count = np.tile(100.0 + np.arange(12), (2, 1))
    count[1, -3:] = np.nan
    forecast = made("naive", history_of(Panel.from_arrays(path(2), count), ()))
    assert forecast.quantiles[:, [0, -1]].tolist() == [[110, 112], [104, 112]]


@pytest.mark.parametrize("name", ["naive", "arima"])
def test_an_area_that_is_always_suppressed_may_have_any_count_in_the_range(name):
    count = np.array([np.ones(8), np.full(8, 50)])
    history = history_of(suppress_small_counts(Panel.from_arrays(path(2), count)), ())
    hidden, exact = made(name, history).quantiles[:, [1, -2]]
    assert hidden[0] == 0 and 2 <= hidden[1] < 3 and exact == pytest.approx(50)


def test_no_case_is_forecast_where_nobody_lives():
    count = np.array([np.full(5, np.nan), np.full(5, np.nan), np.full(5, 50)])
    panel = Panel.from_arrays(path(3), count, population=[0, 2000, 1000])
    found = OriginForecast("naive", False, (), 4, (1,)).compute(panel, 0).dataset
    assert found["forecast_mean"].values.tolist() == [[0, 100, 50]]
    assert not found["forecast_quantiles"][0, 0].any()


@pytest.mark.parametrize("lead", [1, 3])
def test_daily_counts_are_forecast_with_their_weekday(lead):
    days = pd.date_range("2021-03-01", periods=70)
    means = 200 * np.array([1.5, 1.2, 1.1, 1.0, 1.0, 0.6, 0.4])[days.day_of_week]
    count = np.random.default_rng(0).poisson(means, (9, 70))
    whole = history_of(Panel.from_arrays(lattice(3), count, weeks=days), ())
    for origin in range(60, 67):
        history = whole.until(origin)
        trend = forecast_level(history, overall_level(history), lead)
        assert np.exp(trend.level) == pytest.approx(means[origin + lead], rel=0.1)
        assert trend.sd < 0.1
