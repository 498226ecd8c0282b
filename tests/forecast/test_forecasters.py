from dataclasses import replace

import numpy as np
import pytest

from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.forecast import features
from covidst_dist.forecast.forecasters import FORECASTERS, function_of, gaussian_bym, latent
from covidst_dist.forecast.levels import overall_level
from covidst_dist.forecast.scores import week_scores
from covidst_dist.forecast.trend import forecast_level
from tests.forecast.epidemics import epidemic, history_of
from tests.maps import hide, path, suppress_small_counts, with_columns


def made(name, history, lead=1):
    return function_of(name)(history, lead, np.random.default_rng(0))


@pytest.mark.parametrize("is_share", [True, False])
@pytest.mark.parametrize("name", ["random_forest", "boosting", "bayes"])
def test_a_leading_signal_is_used_and_intervals_are_honest(name, is_share):
    found = []
    for seed in range(2):
        whole = history_of(epidemic(9, 21, seed, is_share))
        own, naive = (made(each, whole.until(19)) for each in (name, "naive"))
        found.append([week_scores(whole, 20, each.mean, each.quantiles) for each in (own, naive)])
        if own.importance:
            assert own.importance["signal"] > 0.1 > abs(own.importance["noise"])
    assert sum(own["wis"] for own, _ in found) < 0.8 * sum(naive["wis"] for _, naive in found)
    assert np.mean([own["coverage_95"] for own, _ in found]) > 0.9
    assert 0.35 < np.mean([own["coverage_50"] for own, _ in found]) < 0.75


def awkward(kind):
    panel = epidemic(3, 10, is_share=kind in ("all positive", "gaps"))
    count = panel.grid("count")
    if kind == "gaps":
        gaps = np.zeros(panel.shape, bool)
        gaps[0] = gaps[1, :-1] = gaps[:, [0, 4, -1]] = True
        unknown = {name: np.where(gaps, np.nan, panel.grid(name)) for name in ("trials", "signal")}
        begins_late = np.where(np.arange(10) < 7, np.nan, panel.grid("noise"))
        return with_columns(hide(panel, gaps), **unknown, noise=begins_late)
    if kind == "one area":
        columns = {name: panel.grid(name)[:1, :3] for name in ("signal", "noise", "population")}
        return Panel.from_arrays(Graph(1, []), count[:1, :3], **columns)
    if kind == "suppressed":
        return suppress_small_counts(with_columns(panel, count=count // 15))
    if kind == "all positive":
        return with_columns(panel, count=panel.grid("trials"))
    return with_columns(panel, count=count * {"no case": 0, "millions": 10**5}[kind])


@pytest.mark.parametrize("name", FORECASTERS)
@pytest.mark.parametrize(
    "kind", ["gaps", "one area", "suppressed", "all positive", "no case", "millions"]
)
def test_awkward_data_gets_ordered_quantiles_within_the_range(name, kind):
    history = history_of(awkward(kind))
    forecast = made(name, history)
    assert (np.diff(forecast.quantiles) >= 0).all()
    for values in forecast.mean, forecast.quantiles:
        assert len(values) == len(history.areas)
        assert (np.isfinite(values) & (values >= 0) & (values <= history.largest)).all()
    usual = np.nanmean(history.values[:, -3:])
    assert usual / 3 <= forecast.mean.mean() <= max(3 * usual, 0.3)


def test_an_area_with_few_tests_is_shrunk_and_gets_a_wide_interval():
    panel = epidemic(5, 20)
    count, trials = panel.grid("count").copy(), panel.grid("trials").copy()
    trials[:2], count[:2] = [[10], [1000]], [[1], [100]]
    count[:2, -1] *= 4
    forecast = made("bayes", history_of(with_columns(panel, count=count, trials=trials), ()))
    few, many = np.ptp(forecast.quantiles[:2], axis=1)
    assert forecast.mean[0] < forecast.mean[1] - 0.05 and few > many


def test_the_overall_level_follows_a_leading_column_and_not_an_idle_one():
    rng = np.random.default_rng(0)
    steps, idle = rng.normal(0, 0.2, (2, 41))
    steps[-1], idle[-1] = 0.3, -0.4
    level = np.r_[0, steps[:-1]].cumsum()
    count = rng.poisson(1000 * np.exp(level), (5, 41))
    columns = {"signal": np.tile(np.exp(steps.cumsum()), (5, 1))}
    columns["noise"] = np.tile(idle.cumsum(), (5, 1))
    history = history_of(Panel.from_arrays(path(5), count, **columns))
    now = overall_level(history)
    informed = forecast_level(history, now, 1)
    assert informed.level - now[-1] == pytest.approx(0.3, abs=0.04) and informed.sd < 0.06
    blind = forecast_level(replace(history, columns={}), now, 1)
    assert blind.sd == pytest.approx(0.2, abs=0.07)


def test_the_papers_features():
    count = np.array([np.arange(12.0), np.arange(12.0)[::-1]]).T
    count[3, 1] = np.nan
    found = features.latest_values(history_of(Panel.from_arrays(path(12), count), ()))
    assert found["last value"][:5, 1].tolist() == [11, 10, 9, 3, 7]
    assert found["neighbours' mean"][:3, 1].tolist() == [10, 10, 6.5]
    assert found["top ten"][:, 0].tolist() == [0, 0] + [1] * 10
    np.testing.assert_array_equal(found["last value, lag 1"][:, 1], count[:, 0])


def test_the_papers_model_equals_a_dense_gaussian_process():
    areas, weeks = 6, 9
    rng = np.random.default_rng(0)
    slopes = rng.normal(0, 0.01, (areas, 1))
    y = 0.1 + slopes * np.arange(weeks) + rng.normal(0, 0.02, (areas, weeks))
    y[:, -1] = np.nan
    fit = latent.fit_at_mode(gaussian_bym.latent_model(Panel.from_arrays(path(areas), y), []))
    at, (area, week) = fit.hyperparameters, np.indices(y.shape).reshape(2, -1)
    adjacency = path(areas).adjacency.toarray()
    icar = np.linalg.pinv(np.diag(adjacency.sum(axis=1)) - adjacency)
    icar /= np.exp(np.log(icar.diagonal()).mean())
    same_area, apart = area[:, None] == area, abs(week[:, None] - week)
    prior = 1000 + at["space_sd"] ** 2 * icar[area][:, area] + at["space_iid_sd"] ** 2 * same_area
    prior += at["time_sd"] ** 2 * at["time_rho"] ** apart + at["time_iid_sd"] ** 2 * (apart == 0)
    prior += at["slope_sd"] ** 2 * same_area * np.outer(week + 1, week + 1)
    seen = week < weeks - 1
    total = prior[seen][:, seen] + at["noise_sd"] ** 2 * np.eye(seen.sum())
    gain = np.linalg.solve(total, prior[seen][:, ~seen]).T
    np.testing.assert_allclose(fit.mean[:, -1], gain @ y.ravel()[seen], atol=1e-6)
    variance = (prior[~seen][:, ~seen] - gain @ prior[seen][:, ~seen]).diagonal()
    np.testing.assert_allclose(fit.variance[:, -1], variance, rtol=1e-3)
    assert at["slope_sd"] == pytest.approx(slopes.std(), rel=0.4)
