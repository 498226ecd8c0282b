import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.baselines import evaluate_baseline, score_baseline_held_out
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.splits import Split
from covidst_dist.sweep.store.fit_format import encode
from tests.maps import blank_panel, lattice, with_columns

OLS = Model(engine="ols", covariates=["x", "z"])
GWR = Model(engine="gwr", covariates=["x", "z"])


def drifting(side=16, expected=300.0):
    """Three weeks in which the slope of x rises to the east, and that slope."""
    panel = blank_panel(lattice(side), 3, expected=expected)
    points = np.column_stack(np.divmod(np.arange(side * side), side)).astype(float)
    slope = points[:, :1] / side
    risk = np.exp(slope * panel.grid("x") + 0.2 * panel.grid("z") + [0, 0.5, -0.5])
    count = np.random.default_rng(1).poisson(panel.grid("expected") * risk).astype(float)
    panel = with_columns(panel, count=count, population=np.full(side * side, 5000.0))
    return Panel(panel.dataset.assign(location_km=(("area", "axis"), points))), slope


def suppress(panel, hidden):
    return with_columns(
        panel,
        count=np.where(hidden, np.nan, panel.grid("count")),
        count_lower=np.where(hidden, 0, np.nan),
        count_upper=np.where(hidden, 2, np.nan),
    )


def reference_ols(panel):
    x, z, count = panel.grid("x"), panel.grid("z"), panel.grid("count")
    design = np.stack([np.ones(panel.shape), x, z], axis=-1)
    response = np.log(np.where(count == 0, 0.5, count) / panel.grid("expected"))
    known = ~np.isnan(count)
    truth = sm.OLS(response[known], design[known]).fit()
    return truth, design @ truth.params


def test_ols_agrees_with_statsmodels_and_owns_up_to_zeros_and_suppressed_counts():
    panel, _ = drifting(expected=2)
    panel = suppress(panel, panel.grid("count") == 1)
    truth, log_risk = reference_ols(panel)
    fit = evaluate_baseline(OLS, panel)
    slopes = fit.coefficients[1:]
    per_unit = slopes[["mean", "sd", "q025", "q975"]].div(slopes["increment"], axis=0)
    expected = np.column_stack([truth.params, truth.bse, truth.conf_int()])[1:]
    np.testing.assert_allclose(per_unit, expected)
    np.testing.assert_allclose(fit.dataset["log_risk_mean"], log_risk)
    errors = (panel.grid("expected") * np.exp(log_risk) - panel.grid("count")) / 5000
    assert fit.criteria == pytest.approx(
        {"rmse": np.nanmean(errors**2) ** 0.5, "mae": np.nanmean(abs(errors))}
    )
    assert (fit.dataset["observed"] == ~np.isnan(errors)).all()
    assert fit.verdict.status == "warning"
    assert f"leaves out {np.isnan(errors).sum()} suppressed counts" in fit.verdict.message
    assert "half a case" in fit.verdict.message


def test_a_baseline_has_the_attributes_and_columns_of_any_fit():
    panel, _ = drifting(7)
    bayesian = evaluate(Model(covariates=["x"]), panel)
    for model in (OLS, GWR):
        fit = evaluate_baseline(model, panel)
        assert fit.dataset.attrs.keys() >= bayesian.dataset.attrs.keys()
        assert list(fit.coefficients) == list(bayesian.coefficients)


def test_gwr_recovers_a_drifting_slope_and_survives_storing(tmp_path):
    panel, slope = drifting()
    fit = evaluate_baseline(GWR, panel)
    for name, content in encode(fit.dataset).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    local = xr.open_zarr(tmp_path)["local_coefficient"].sel(term="x").values
    assert np.abs(local / panel.grid("x")[:, 0].std(ddof=1) - slope).mean() < 0.04
    assert fit.verdict.status == "ok" and fit.coefficients.empty


def test_a_week_with_few_counts_takes_the_pooled_slopes_at_its_own_level():
    panel, _ = drifting()
    panel = suppress(panel, (np.arange(256) >= 45)[:, None] & [False, True, False])
    fit = evaluate_baseline(GWR, panel)
    _, pooled = reference_ols(panel)
    level = np.nanmean((np.log(panel.grid("count") / panel.grid("expected")) - pooled)[:, 1])
    np.testing.assert_allclose(fit.dataset["log_risk_mean"][:, 1], pooled[:, 1] + level)
    assert np.isnan(fit.dataset["bandwidth"]).values.tolist() == [False, True, False]
    assert "In 1 week too few counts" in fit.verdict.message


def test_a_national_series_is_absorbed_by_each_weeks_intercept():
    panel, _ = drifting(9)
    panel = Panel(panel.dataset.assign(heat=("week", [3.0, 9, 4])))
    fit = evaluate_baseline(Model(engine="gwr", covariates=["x", "z", "heat"]), panel).dataset
    xr.testing.assert_allclose(
        fit["log_risk_mean"], evaluate_baseline(GWR, panel).dataset["log_risk_mean"]
    )
    assert fit["local_coefficient"].sel(term="heat").isnull().all()


def test_gwr_warns_when_it_extrapolates_wildly():
    panel, _ = drifting(9)
    x = panel.grid("x")[:, 0].copy()
    x[-1] = 40
    fit = evaluate_baseline(
        GWR, suppress(with_columns(panel, x=x), panel.grid("x") == panel.grid("x")[-1])
    )
    assert "In 3 cells, GWR extrapolates" in fit.verdict.message


def test_with_trials_the_risk_is_relative_to_the_overall_share():
    panel = Panel.from_arrays(
        lattice(2), [10, 20, 40, 80], trials=[100, 200, 100, 200], x=[0, 0, 1, 1]
    )
    fit = evaluate_baseline(Model(engine="ols", likelihood="binomial", covariates="x"), panel)
    np.testing.assert_allclose(np.exp(fit.dataset["log_risk_mean"][:, 0]), [0.4, 0.4, 1.6, 1.6])
    assert fit.criteria["rmse"] == pytest.approx(0)


def test_held_out_errors_come_from_a_fit_that_never_saw_those_counts():
    panel, _ = drifting()
    split = Split("cells", 0, 4, 0, 0)
    training = split.training(panel)
    errors = panel.grid("expected") * np.exp(reference_ols(training)[1]) - panel.grid("count")
    errors = errors[~training.is_observed] / 5000
    ols, gwr = (score_baseline_held_out(m, panel, split, training).criteria for m in (OLS, GWR))
    assert ols == pytest.approx(
        {
            "held_out_rmse": np.mean(errors**2) ** 0.5,
            "held_out_mae": abs(errors).mean(),
            "held_out_cells": 192,
        }
    )
    assert gwr["held_out_mae"] < ols["held_out_mae"] / 3


def test_gwr_is_refused_without_locations_or_enough_counts():
    panel, _ = drifting(6)
    with pytest.raises(InputError, match="needs 46 exactly known counts"):
        evaluate_baseline(GWR, panel)
    with pytest.raises(InputError, match="points"):
        evaluate_baseline(GWR, Panel(panel.dataset.drop_vars("location_km")))


def test_baselines_import_without_jax():
    code = "import sys, covidst_dist.scoring.baselines; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
