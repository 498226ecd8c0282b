"""Studies whose posterior is stated outright, so that the right answers are known."""

import numpy as np
import xarray as xr
from scipy.special import ndtr

from covidst_dist.analysis.registry import parse_analyses, run_analysis
from covidst_dist.analysis.study import Study
from covidst_dist.core.fit import Fit
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

GRID = ("area", "week")


def path_panel(count, **columns):
    areas = len(count)
    graph = Graph(areas, [(area, area + 1) for area in range(areas - 1)])
    return Panel.from_arrays(graph, count, **{"expected": np.ones(areas), **columns})


def stated_fit(mean, sd=0.1, *, baseline=0.0, observed=True, coefficients=(), **settings):
    mean = np.asarray(mean, float).reshape(len(mean), -1)
    sd = np.broadcast_to(sd, mean.shape)
    in_week = mean - mean.mean(axis=0)
    variables = {
        "log_risk_mean": mean,
        "observed": np.broadcast_to(observed, mean.shape),
        "log_risk_sd": sd,
        "log_risk_skew": 0 * mean,
        "exceedance": ndtr((mean - baseline) / sd),
        "log_risk_in_week_mean": in_week,
        "log_risk_in_week_sd": sd,
        "log_risk_in_week_skew": 0 * mean,
        "exceedance_in_week": ndtr(in_week / sd),
    }
    terms = [("intercept", baseline, 1.0), *coefficients]
    attributes = {
        "model": Model().settings() | settings,
        "verdict": {"status": "ok", "problems": []},
        "baseline": baseline,
        "coefficients": [dict(zip(["term", "mean", "sd"], row, strict=True)) for row in terms],
    }
    return Fit(xr.Dataset({k: (GRID, v) for k, v in variables.items()}, attrs=attributes))


def stated_study(panel, fit=None, *, full_panel=None, from_covariates=0.0, **terms):
    """`terms` are the draws of `space`, `cluster`, `time` and `interaction`."""
    fit = fit or stated_fit(np.zeros(panel.shape))
    study = Study(panel, "best", {"best": fit}, 0, full_panel)
    dimensions = {"space": ("area",), "cluster": ("area",), "time": ("week",), "interaction": GRID}
    draws = xr.Dataset({name: (("draw", *dimensions[name]), terms[name]) for name in terms})
    fixed = np.zeros((draws.sizes.get("draw", 2), *panel.shape)) + from_covariates
    draws["log_risk"] = sum(draws.data_vars.values(), xr.DataArray(fixed, dims=("draw", *GRID)))
    # Uneven chunks, the first of one draw.
    chunks = [slice(1), slice(1, 8), slice(8, None)]
    vars(study)["draw_chunks"] = lambda: (
        draws.isel(draw=chunk) for chunk in chunks if (chunk.start or 0) < draws.sizes["draw"]
    )
    return study


def ranked_study(panel, **fits):
    """The fits by cell, the best first."""
    return Study(panel, next(iter(fits)), dict(reversed(fits.items())), 0, ranking=list(fits))


def run(name, study, **options):
    return run_analysis(parse_analyses([{name: options}])[0], study)
