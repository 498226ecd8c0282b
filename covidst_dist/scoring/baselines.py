"""Fit OLS or weekly GWR, score it, judge it, and lay the result out for storing."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted, listed
from covidst_dist.core.fit import Fit, Verdict
from covidst_dist.core.panel import Panel
from covidst_dist.inference.baselines.log_rates import BaselineFit, fit_baseline
from covidst_dist.model.cells import by_area_and_week, labelled
from covidst_dist.model.check import without_weeks_lost_to_lag
from covidst_dist.model.likelihoods import Likelihood
from covidst_dist.model.spec import Model
from covidst_dist.scoring.coefficients import coefficient_table
from covidst_dist.scoring.rate_errors import held_out_errors, rate_errors
from covidst_dist.scoring.splits import Split

#: A prediction more than this many times beyond every rate that was seen is not credible.
_WILD = 10


def evaluate_baseline(model: Model, panel: Panel, seed: int = 0) -> Fit:
    """Nothing here is random: the seed is only recorded."""
    started = time.perf_counter()
    panel = without_weeks_lost_to_lag(model, panel)
    fit = fit_baseline(model, panel)
    errors = rate_errors(panel, _predicted_counts(fit, panel))
    variables = {
        "log_risk_mean": labelled("cell", fit.log_risk, panel),
        "observed": labelled("cell", ~np.isnan(fit.response), panel),
    }
    coords: dict[str, Any] = panel.labels
    if local := fit.local:
        by_term = local.coefficients.reshape(len(fit.log_risk), -1).T
        variables["local_coefficient"] = labelled("cell", by_term, panel, "term")
        variables["bandwidth"] = labelled("week", local.neighbours, panel)
        variables["bandwidth_km"] = labelled("cell", local.radius.ravel(), panel)
        coords["term"] = np.array(fit.regression.terms, dtype=object)
    coefficients = _coefficients(fit)
    attributes = {
        "seed": seed,
        "observations_id": fit.observations.digest,
        "discrete": False,
        "baseline": 0.0,
        "criteria": {name: errors[name] for name in ("rmse", "mae")},
        "in_sample": False,
        "coefficients": coefficients,
        "restricted_coefficients": coefficients,
        "hyperparameters": [],
        **_record(model, fit, [*_data_problems(fit, panel), *_fit_problems(fit)], started),
    }
    return Fit(xr.Dataset(variables, coords, attributes))


def score_baseline_held_out(model: Model, panel: Panel, split: Split, training: Panel) -> Fit:
    """Fit on the split's training panel, and measure the errors on the counts that it lacks."""
    started = time.perf_counter()
    fit = fit_baseline(model, training)
    attributes = {
        "split": vars(split),
        "criteria": held_out_errors(panel, split, training, _predicted_counts(fit, training)),
        **_record(model, fit, list(_sparse_weeks(fit)), started),
    }
    return Fit(xr.Dataset({}, panel.labels, attributes))


def _predicted_counts(fit: BaselineFit, panel: Panel) -> Array:
    return by_area_and_week(fit.expected * np.exp(fit.log_risk), panel.shape[0])


def _record(model: Model, fit: BaselineFit, problems: list[str], started: float) -> dict[str, Any]:
    verdict = Verdict("warning" if problems else "ok", tuple(problems))
    if not np.isfinite(np.exp(fit.log_risk)).all():
        verdict = Verdict("failed", ("Some predictions are not finite. Drop covariates.",))
    return {
        "model": model.settings(),
        "diagnostics": {"engine": model.engine, "solver": "dense", "device": "cpu"},
        "verdict": verdict.stored(),
        "seconds": time.perf_counter() - started,
    }


def _coefficients(fit: BaselineFit) -> dict[str, list[Any]]:
    pooled = fit.pooled
    mean, sd = pooled.coefficients, pooled.standard_errors
    quantiles = np.array([mean, pooled.quantile(0.025), pooled.quantile(0.975)])
    table = coefficient_table(
        fit.regression, mean, sd, quantiles, Likelihood.measure, is_ratio=True
    )
    # GWR has no coefficient for the whole map.
    return {name: [] for name in table} if fit.local else table


def _data_problems(fit: BaselineFit, panel: Panel) -> Iterator[str]:
    if hidden := int(panel.is_suppressed.sum()):
        yield (
            f"This baseline leaves out {counted(hidden, 'suppressed count')} "
            f"({hidden / panel.is_observed.sum():.0%} of all). If those are the small ones, it "
            "overstates risk. `engine: auto` uses them."
        )
    if (zeros := np.mean(fit.observations.y == 0)) > 0.05:
        yield (
            f"{zeros:.0%} of the counts are 0, which has no logarithm. Each is taken as half a "
            "case, and the estimates depend on that choice. `engine: auto` needs none."
        )
    if fit.regression.incomplete:
        yield (
            f"Cells that are not fitted and lack {listed(fit.regression.incomplete)} get the "
            "average value."
        )


def _fit_problems(fit: BaselineFit) -> Iterator[str]:
    if fit.local is None:
        if len(fit.regression.terms) > 1:
            yield (
                "OLS takes all cells as independent, so its intervals are too narrow wherever "
                "neighbours or successive weeks are alike."
            )
        return
    yield from _sparse_weeks(fit)
    if cells := int(fit.local.undetermined.sum()):
        yield (
            f"Around {counted(cells, 'cell')} the covariates vary too little to be told apart, so "
            "the local coefficients are blank. Drop categories that cover whole regions."
        )
    seen, margin = fit.response[fit.observations.cells], np.log(_WILD)
    wild = (fit.log_risk < seen.min() - margin) | (fit.log_risk > seen.max() + margin)
    if wild.any():
        yield (
            f"In {counted(int(wild.sum()), 'cell')}, GWR extrapolates to a risk more than {_WILD} "
            "times beyond any that was seen. Drop covariates that are skewed or much alike."
        )


def _sparse_weeks(fit: BaselineFit) -> Iterator[str]:
    if fit.local and (weeks := int(np.isnan(fit.local.neighbours).sum())):
        yield (
            f"In {counted(weeks, 'week')} too few counts are exactly known for GWR, so OLS over "
            "all weeks predicts there."
        )
