"""The level over the weeks, in each area and overall, as the best model has it."""

from functools import cached_property

import numpy as np

from covidst_dist.analysis.crude import exact_counts_and_sizes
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


class FitCurves:
    def __init__(self, panel: Panel, fit: Fit) -> None:
        self._panel, self._fit, self._levels = panel, fit, Levels.of(panel, fit)

    def by_area(self) -> AreaCurves:
        levels = self._levels
        factor = np.where(levels.weight > 0, levels.factor, np.nan)
        mean, sd, skew = (on_grid(self._fit, f"log_risk_{it}") for it in ("mean", "sd", "skew"))
        median, lower, upper = (
            factor * levels.likelihood.inverse_link(quantile(mean, sd, skew, p)) for p in LEVELS
        )
        counts, sizes = exact_counts_and_sizes(self._panel, levels.likelihood)
        lines = [
            Line("estimate, and its 95% interval", "effect", median, (lower, upper)),
            Line("all areas", "overall", self._all_areas),
            Line("observed, where exactly known", "dots", factor * counts / sizes),
        ]
        return AreaCurves(levels.measure.capitalize(), lines)

    def overall(self) -> Chart:
        """The epidemic curve, with missing and suppressed counts filled in by the model."""
        line, levels = Line("the model's estimate", "effect", self._all_areas), self._levels
        axis = Axis.spanning(line.values, is_ratio=False, has_neutral=levels.likelihood.discrete)
        title = f"{levels.measure.capitalize()}, over all areas"
        return Chart(title, axis, list(self._panel.weeks), [line], most_ticks=6)

    @cached_property
    def _all_areas(self) -> Array:
        weight = self._levels.weight
        if self._levels.likelihood.size_column == "trials":
            # The share of all trials, which the maps compare with, and not that of all residents.
            trials = np.where(weight > 0, np.nan_to_num(self._panel.grid("trials")), 0)
            weight = np.where(trials.any(axis=0), trials, weight)
        with np.errstate(invalid="ignore"):
            return (self._levels.estimated(self._fit) * weight).sum(axis=0) / weight.sum(axis=0)
