import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

from covidst_dist.analysis.crude import crude_contrast
from covidst_dist.analysis.registry import check_analyses, parse_analyses
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from tests.analysis.made_up import path_panel, run, stated_fit, stated_study

RISK = np.linspace(-1, 1, 10)


def check(later_counts, risk=RISK, terms=None, **options):
    earlier = np.outer(np.round(100 * np.exp(RISK)), [1, 1])
    full = path_panel(np.column_stack([earlier, later_counts]))
    seen = Panel(full.dataset.isel(week=slice(2)))
    fit = stated_fit(np.outer(risk, [1, 1]))
    tables = run("later_weeks", stated_study(seen, fit, full_panel=full, **terms or {}), **options)
    return tables["later_weeks"], tables["later_weeks_summary"].set_index("predictor")


def test_the_map_is_scored_on_the_later_counts_alone():
    later = np.array([5, 1, 3, 90, 7, 20, 11, 30, 40, 80.0])
    areas, summary = check(later)
    assert list(areas["later"]) == pytest.approx((later + 0.5) / later.mean())
    fitted = summary.loc["fitted"]
    assert fitted["rank_correlation"] == pytest.approx(stats.spearmanr(RISK, later).statistic)
    assert list(fitted[["highest", "stayed_highest", "by_chance"]]) == [2, 1, 0.4]
    assert "trend" not in summary.index


def test_the_number_of_weeks_is_an_option_and_unobserved_areas_are_left_out():
    later = np.column_stack([np.arange(10.0), 100 * np.arange(10.0)[::-1]])
    later[0] = np.nan
    assert check(later)[1].loc["fitted", "rank_correlation"] == pytest.approx(-1)
    first_week = check(later, weeks=1)[1].loc["fitted"]
    assert list(first_week[["areas", "rank_correlation"]]) == pytest.approx([9, 1])


def test_a_flat_map_does_as_well_as_chance():
    fitted = check(np.arange(10.0)[::-1], risk=np.zeros(10))[1].loc["fitted"]
    assert fitted["stayed_highest"] == pytest.approx(fitted["by_chance"])
    assert np.isnan(fitted["rank_correlation"])


def test_trends_are_scored_on_the_change_since_the_fit():
    slopes = -0.1 * RISK
    terms = {"interaction": np.tile(np.outer(slopes, [0, 1]), (2, 1, 1))}
    summary = check(np.round(1000 * np.exp(RISK + 3 * slopes)), terms=terms)[1]
    assert list(summary.loc[["fitted", "trend"], "rank_correlation"]) == pytest.approx([1, 1])


def test_no_later_count_is_refused():
    with pytest.raises(InputError, match="after the last fitted week"):
        check(np.full(10, np.nan))
    panel = path_panel(np.ones((3, 4)))
    with pytest.raises(InputError, match="after the last fitted week"):
        check_analyses(parse_analyses(["later_weeks"]), panel, full_panel=panel)


def test_crude_contrasts_follow_the_likelihood():
    panel = path_panel([0, 30], trials=[50.0, 50.0])
    odds = logit(np.array([0.5, 30.5]) / 51) - logit(0.3)
    assert crude_contrast(panel, "binomial") == pytest.approx(odds)
    assert crude_contrast(panel, "gaussian") == pytest.approx([-0.3, 0.3])


def test_a_suppressed_count_is_neither_zero_nor_missing():
    panel = path_panel([np.nan, 7], count_lower=[[0], [np.nan]], count_upper=[[2], [np.nan]])
    rates, hidden = np.linspace(3, 5, 20_001), np.arange(3)
    rate = rates[np.argmax(stats.poisson.cdf(2, rates) * stats.poisson.pmf(7, rates))]
    mean = np.average(hidden, weights=stats.poisson.pmf(hidden, rate))
    expected = np.array([mean + 0.5, 7.5]) / rate
    assert np.exp(crude_contrast(panel, "poisson")) == pytest.approx(expected, rel=1e-4)
