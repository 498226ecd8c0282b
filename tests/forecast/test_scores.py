from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy.signal import lfilter
from scipy.special import ndtri
from statsmodels.tsa.arima.model import ARIMA

from covidst_dist.core.panel import Panel
from covidst_dist.forecast import scores, significance
from covidst_dist.forecast.ensemble import Members, combine
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, REPORTED
from tests.maps import path
from tests.shared_data import DATA, needs_data

PLACES = list(REPORTED.values())


def history_of(count, **columns):
    return History.of(Panel.from_arrays(path(len(count)), count, **columns), False)


def normal(mean, sd):
    return np.asarray(mean, float)[..., None] + sd * ndtri(LEVELS)


def test_the_columns_name_their_levels():
    assert LEVELS[PLACES].tolist() == [0.025, 0.25, 0.5, 0.75, 0.975]


def test_wis_is_the_weighted_sum_of_a_peers_interval_scores():
    rng = np.random.default_rng(0)
    y, q = rng.normal(size=50) * 2, np.sort(rng.normal(size=(50, 5)))
    outer = scoringrules.interval_score(y, q[:, 0], q[:, 4], 0.05, backend="numpy")
    inner = scoringrules.interval_score(y, q[:, 1], q[:, 3], 0.5, backend="numpy")
    theirs = (abs(y - q[:, 2]) / 2 + 0.025 * outer + 0.25 * inner) / 2.5
    np.testing.assert_allclose(scores.quantile_losses(y, q), theirs)


def test_the_worst_ten_are_by_rate_and_ties_earn_only_their_chance():
    count, population = np.arange(40.0) + 1, np.r_[np.ones(10), np.full(30, 1000)]
    history = history_of(count, population=population)

    def named(mean):
        return scores.week_scores(history, 0, mean, normal(mean, 1))["top10_named"]

    assert named(count) == 10
    assert named(population * np.arange(40)) == 0
    assert named(np.zeros(40)) == pytest.approx(10 * 10 / 40)


def test_suppression_does_not_reward_a_forecast_that_is_too_high():
    rng = np.random.default_rng(0)
    count = rng.poisson(1.5, 4000).astype(float)
    hidden = count <= 2
    history = history_of(
        np.where(hidden, np.nan, count),
        count_lower=np.where(hidden, 0, np.nan),
        count_upper=np.where(hidden, 2, np.nan),
    )

    def wis(mean):
        quantiles = np.tile(np.quantile(rng.poisson(mean, 10**5), LEVELS), (4000, 1))
        return scores.week_scores(history, 0, np.full(4000, mean), quantiles)["wis"]

    assert wis(1.5) < min(wis(0.3), wis(3.5))


def test_forecasters_are_compared_on_the_weeks_that_all_have():
    weekly = pd.DataFrame(
        {"forecaster": ["naive", "naive", "bayes"], "horizon": 1, "week": [1, 2, 1], "areas": 5}
    ).assign(**dict.fromkeys(scores.SCORES, (2.0, 100.0, 1.0)))
    table = scores.overall_scores(weekly)
    assert table[["wis", "relative_wis", "weeks"]].values.tolist() == [[1, 0.5, 1], [2, 1, 1]]


def test_the_autocorrelation_test_equals_a_fit_by_statsmodels_and_holds_its_level():
    series = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(1000, 90)))[:, 30:]
    theirs = ARIMA(long := series[:10].ravel() + 1, order=(1, 0, 0)).fit(cov_type="approx")
    ours = significance.compare(long, "two-sided")
    assert ours["autocorrelation"] == pytest.approx(theirs.arparams[0], abs=0.01)
    assert ours["ar1_statistic"] == pytest.approx(theirs.tvalues[0], rel=0.03)
    found = pd.DataFrame([significance.compare(each, "two-sided") for each in series])
    assert (found["ar1_p"] < 0.05).mean() < 0.09 < 0.3 < (found["wilcoxon_p"] < 0.05).mean()


@needs_data
def test_the_published_forecasts_get_the_published_score_and_p_value():
    table = pd.read_csv(DATA / "positivity" / "published_forecasts.csv")
    grid = table.pivot(index="area", columns="week")
    history = history_of(grid["positivity"].to_numpy())
    weekly = pd.DataFrame(
        {"forecaster": name, "horizon": 1, "week": week}
        | scores.week_scores(history, week, mean, normal(mean, 0))
        for name in ("naive", "rf")
        for week, mean in enumerate(grid[name].to_numpy().T)
    )
    rmse = scores.overall_scores(weekly).set_index("forecaster")["rmse"]
    assert rmse.round(6).to_dict() == {"naive": 0.045791, "rf": 0.040468}
    test = significance.paired_tests(weekly).iloc[0]
    assert (test["wilcoxon_statistic"], f"{test['wilcoxon_p']:.4e}") == (62, "1.3786e-05")


def test_the_ensemble_finds_the_best_mix_and_waits_for_four_weeks():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 10, (2, 200, 17))
    history = history_of(500 + 0.7 * first + 0.3 * second + rng.normal(size=first.shape))
    means = 500 + np.array([first, second, rng.normal(30, 10, first.shape)])
    *past, now = (Members(t, means[..., t], normal(means[..., t], 1)) for t in range(17))
    made = combine("abc", now, past, history)
    assert made.details == pytest.approx({"a": 0.7, "b": 0.3, "c": 0}, abs=0.02)
    np.testing.assert_allclose(made.mean, list(made.details.values()) @ now.means)
    unknown = replace(history, lower=np.where(np.arange(17) < 3, history.lower, np.nan))
    assert set(combine("abc", now, past, unknown).details.values()) == {1 / 3}
