"""Regional risk and inequality, from draws whose answers can be worked out by hand."""

import numpy as np
import pytest
from scipy import stats

from tests.analysis.made_up import path_panel, run, stated_fit, stated_study


def test_regions_are_weighted_by_population_and_keep_the_correlation_of_their_areas():
    population = np.array([1000.0, 3000, 4000, 0])
    panel = path_panel(
        np.ones((4, 2)), population=population, expected=population / 1000, region=list("aabc")
    )
    shared = np.random.default_rng(0).normal(0, 0.2, (20_000, 1))
    study = stated_study(
        panel, space=np.log([6, 2, 1, 9]) + shared, time=np.log([[1, 10]] * 20_000)
    )
    table = run("regional_risk", study, by="region")["regional_risk"]
    assert list(table["group"]) == ["a", "a", "b", "b", "All areas", "All areas"]
    assert set(table["measure"]) == {"count per 100,000 people"}
    error = stats.lognorm(0.2)
    truth = np.outer([300, 3000, 100, 1000, 200, 2000], [error.mean(), *error.ppf([0.025, 0.975])])
    np.testing.assert_allclose(table[["mean", "q025", "q975"]], truth, rtol=0.01)
    # The shared error cancels against the whole map.
    np.testing.assert_allclose(table["ratio_q025"], [1.5, 1.5, 0.5, 0.5, 1, 1])
    np.testing.assert_array_equal(table["exceedance"], [1, 1, 0, 0, np.nan, np.nan])


def test_without_a_population_probabilities_are_weighted_by_trials():
    panel = path_panel([1, 1], trials=[10.0, 30.0], region=["a", "a"])
    fit = stated_fit([0, 0], likelihood="binomial")
    study = stated_study(panel, fit, space=np.log([[1, 1 / 9]] * 2))
    row = run("regional_risk", study, by="region")["regional_risk"].iloc[0]
    assert (row["measure"], row["mean"]) == ("probability", pytest.approx(0.2))


def test_a_wave_widens_the_interquartile_range_but_not_the_ratio():
    risk = np.outer([1, 2, 3, 4, 5], [1, 10])
    fit = stated_fit(np.log(risk), 1e-6)
    study = stated_study(path_panel(np.ones((5, 2))), fit, from_covariates=np.log(risk))
    table = run("inequality", study)["inequality"]
    for kind in ("mean", "of_estimates"):
        assert list(table[f"iqr_{kind}"]) == pytest.approx([2, 20])
        assert list(table[f"ratio_{kind}"]) == pytest.approx([2, 2])


def test_draws_show_the_inequality_that_shrunken_estimates_hide():
    draws = np.random.default_rng(0).normal(0, 0.5, (50, 2000))
    table = run("inequality", stated_study(path_panel(np.ones((2000, 2))), space=draws))
    first = table["inequality"].iloc[0]
    assert first["ratio_mean"] == pytest.approx(np.exp(stats.norm.ppf(0.75)), rel=0.01)
    assert first["ratio_of_estimates"] == pytest.approx(1)
