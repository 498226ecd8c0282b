import numpy as np
import pytest
from scipy import stats

from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.analysis.made_up import path_panel, ranked_study, run


def test_dropping_small_counts_gives_the_mean_of_a_truncated_poisson():
    rng, means, areas = np.random.default_rng(0), np.array([1.0, 3.0, 30.0]), 2000
    count = rng.poisson(means, (areas, 3))
    hidden = np.where(count <= 2, 0.0, np.nan)
    panel = path_panel(
        np.where(count <= 2, np.nan, count),
        count_lower=hidden,
        count_upper=hidden + 2,
        population=np.full(areas, 100_000.0),
        x=rng.normal(size=areas),
    )
    study = ranked_study(panel, best=evaluate(Model(time="iid", covariates=["x"]), panel))
    tables = run("suppression_bias", study)
    weekly = tables["suppression_bias"]
    truncated = means * stats.poisson.sf(1, means) / stats.poisson.sf(2, means)
    np.testing.assert_allclose(weekly["kept"], means, rtol=0.06)
    np.testing.assert_allclose(weekly["dropped"], truncated, rtol=0.04)
    np.testing.assert_allclose(weekly["ratio"], truncated / means, rtol=0.08)
    np.testing.assert_allclose(weekly["crude_lower"], np.where(count > 2, count, 0).mean(axis=0))
    np.testing.assert_allclose(weekly["crude_upper"], np.maximum(count, 2).mean(axis=0))
    (whole,) = tables["suppression_bias_summary"].to_dict("records")
    assert whole["ratio"] == pytest.approx(truncated.sum() / means.sum(), rel=0.01)
    assert whole["suppressed_share"] == pytest.approx((count <= 2).mean())
    (effect,) = tables["suppression_bias_coefficients"].to_dict("records")
    assert [effect["estimate"], effect["estimate_dropped"]] == pytest.approx([1, 1], abs=0.01)
