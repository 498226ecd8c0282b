"""The level over the weeks, in each area and overall, as the best model has it."""

import numpy as np

from covidst_dist.analysis.crude import counts_and_sizes
from covidst_dist.analysis.levels import Levels
from covidst_dist.analysis.risk_map import on_grid
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.core.posterior import LEVELS
from covidst_dist.core.skew import quantile
from covidst_dist.report.area_curves import AreaCurves
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line


def fit_curves(panel: Panel, fit: Fit) -> AreaCurves:
    levels = Levels.of(panel, fit)
    factor = np.where(levels.weight > 0, levels.factor, np.nan)
    moments = [on_grid(fit, f"log_risk_{part}") for part in ("mean", "sd", "skew")]
    median, lower, upper = (
        factor * levels.likelihood.inverse_link(quantile(moments[0], moments[1], moments[2], p))
        for p in LEVELS
    )
    counts, sizes = counts_and_sizes(panel, levels.likelihood)
    with np.errstate(divide="ignore", invalid="ignore"):
        counted = np.where(np.isnan(panel.grid("count")), np.nan, factor * counts / sizes)
    lines = [
        Line("estimate, and its 95% interval", "effect", median, (lower, upper)),
        Line("all areas", "overall", _overall(levels, fit)),
        Line("observed, where exactly known", "dots", counted),
    ]
    return AreaCurves(levels.measure.capitalize(), lines)


def overall_curve(panel: Panel, fit: Fit) -> Chart:
    """The epidemic curve, with missing and suppressed counts filled in by the model."""
    levels = Levels.of(panel, fit)
    line = Line("the model's estimate", "effect", _overall(levels, fit))
    axis = Axis.spanning(line.values, is_ratio=False, has_neutral=levels.likelihood.discrete)
    title = f"{levels.measure.capitalize()}, over all areas"
    return Chart(title, axis, list(panel.weeks), [line], most_ticks=6)


def _overall(levels: Levels, fit: Fit) -> Array:
    with np.errstate(invalid="ignore"):
        return (levels.estimated(fit) * levels.weight).sum(axis=0) / levels.weight.sum(axis=0)
