import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covidst_dist.analysis.effects import Effects
from covidst_dist.analysis.registry import parse_analyses, run_analysis
from tests.analysis.made_up import path_panel, run, stated_fit, stated_study


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 5))
def test_what_only_the_prior_tells_apart_changes_no_effect(seed, areas, weeks):
    rng, panel = np.random.default_rng(seed), path_panel(np.ones((areas, weeks)))
    space, time = rng.normal(size=(3, areas)), rng.normal(size=(3, weeks))
    interaction = rng.normal(size=(3, areas, weeks))
    apart = stated_study(panel, space=space, time=time, interaction=interaction)
    merged = stated_study(panel, interaction=7 + interaction + space[..., None] + time[:, None])
    first, second = (Effects.of(next(it.draw_chunks()), adjusted=True) for it in (apart, merged))
    for part in ("space", "time", "interaction"):
        np.testing.assert_allclose(getattr(first, part), getattr(second, part), atol=1e-12)


def test_relative_risks_match_a_lognormal_with_and_without_covariates():
    shared = np.random.default_rng(0).normal(0.2, 0.3, size=(20_000, 1))
    study = stated_study(
        path_panel(np.ones((2, 2))),
        space=shared * [1, -1],
        interaction=np.broadcast_to([0.5, -0.5], (20_000, 2, 2)),
        from_covariates=np.array([[1.0], [-1.0]]),
    )
    tables = run("relative_risks", study)
    first = tables["spatial_relative_risks"].iloc[0]
    truth = stats.lognorm(0.3, scale=np.exp(0.2))
    assert list(first[["mean", "q025", "q975", "exceedance"]]) == pytest.approx(
        [truth.mean(), *truth.ppf([0.025, 0.975]), truth.sf(1)], rel=0.02
    )
    assert first["total_mean"] == pytest.approx(np.e * first["mean"])
    assert list(tables["temporal_relative_risks"]["mean"]) == pytest.approx(np.exp([0.5, -0.5]))
    assert (tables["space_time_relative_risks"]["mean"] == 1).all()
    assert tables["space_time_relative_risks"]["exceedance"].isna().all()


def test_space_time_intervals_from_moments_match_a_skewed_truth():
    truth = stats.gamma(8, scale=1 / 8)
    logs = np.log(truth.rvs((50_000, 1, 1), random_state=0))
    study = stated_study(path_panel(np.ones((2, 2))), interaction=logs * [[1, -1], [-1, 1]])
    first = run("relative_risks", study)["space_time_relative_risks"].iloc[0]
    assert list(first[["mean", "q025", "q975", "exceedance"]]) == pytest.approx(
        [1, *truth.ppf([0.025, 0.975]), truth.sf(1)], rel=0.02
    )


def test_planned_analyses_share_one_pass_over_the_draws():
    panel = path_panel(np.ones((3, 6)), side=["a", "a", "b"])
    study = stated_study(panel, interaction=np.random.default_rng(0).normal(size=(20, 3, 6)))
    chunks, passes = study.draw_chunks, []
    vars(study)["draw_chunks"] = lambda: passes.append("pass") or chunks()
    entries = ["area_trends", "inequality", "relative_risks", {"regional_risk": {"by": "side"}}]
    requests = parse_analyses(entries)
    study.plan(*requests)
    assert all(run_analysis(request, study) for request in requests)
    assert passes == ["pass"]


def test_one_period_has_only_spatial_effects_in_the_likelihoods_own_measure():
    fit = stated_fit([0, 0], likelihood="gaussian")
    study = stated_study(path_panel([1, 1]), fit, space=np.array([[3.0, -3.0]] * 2))
    ((name, table),) = run("relative_risks", study).items()
    assert name == "spatial_relative_risks"
    assert list(table["mean"]) == [3, -3]
    assert set(table["measure"]) == {"difference"}


def test_trends_are_relative_to_the_whole_map():
    slopes = 0.3 + np.array([0.1, 0.0, -0.1])
    noise = np.random.default_rng(0).normal(0, 0.1, size=(2000, 3, 10))
    study = stated_study(
        path_panel(np.ones((3, 10))), interaction=np.outer(slopes, range(10)) + noise
    )
    table = run("area_trends", study)["area_trends"]
    assert list(table["trend"]) == ["increasing", "stable", "decreasing"]
    assert list(table["probability_increasing"]) == pytest.approx([1, 0.5, 0], abs=0.04)
    assert list(table["mean"]) == pytest.approx(np.exp([0.1, 0, -0.1]), abs=0.002)


def test_a_model_with_no_interaction_claims_no_trend():
    rng = np.random.default_rng(0)
    study = stated_study(
        path_panel(np.ones((7, 9))), space=rng.normal(size=(50, 7)), time=rng.normal(size=(50, 9))
    )
    table = run("area_trends", study)["area_trends"]
    assert set(table["trend"]) == {"stable"}
    assert table["probability_increasing"].isna().all()
    assert "no interaction" in table["note"][0]
