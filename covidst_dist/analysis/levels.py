"""The predictor as a level that can be averaged over areas: a rate, where people are counted."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from covidst_dist.analysis.risk_map import on_grid
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.quadrature import normal_rule
from covidst_dist.model.likelihoods import LIKELIHOODS, Likelihood

PEOPLE = 100_000


@dataclass(frozen=True)
class Levels:
    measure: str
    likelihood: Likelihood
    #: By area and week: from the inverse link to the level, and each cell's weight in an average.
    #: Both are zero where nobody is known to be at risk.
    factor: Array
    weight: Array

    @classmethod
    def of(cls, panel: Panel, fit: Fit) -> "Levels":
        likelihood = LIKELIHOODS[fit.model["likelihood"]]
        size, has_people = likelihood.size_column, "population" in panel.columns
        column = "population" if has_people else size
        weight = panel.grid(column) if column else np.ones(panel.shape)
        measure = {"expected": "relative risk", "trials": "probability", None: "value"}[size]
        factor: Array | float = 1.0
        if has_people and size == "expected":
            measure = f"count per {PEOPLE:,} people"
            with np.errstate(divide="ignore", invalid="ignore"):
                factor = PEOPLE * panel.grid("expected") / weight
        at_risk = (weight > 0) & np.isfinite(factor)
        return cls(measure, likelihood, np.where(at_risk, factor, 0), np.where(at_risk, weight, 0))

    def drawn(self, draws: xr.Dataset) -> Array:
        """By draw, area and week."""
        predictor = draws["log_risk"].transpose("draw", "area", "week").values
        return self.factor * self.likelihood.inverse_link(predictor)

    def estimated(self, fit: Fit) -> Array:
        """The posterior mean, by area and week."""
        mean, sd = on_grid(fit, "log_risk_mean"), on_grid(fit, "log_risk_sd")
        return self.factor * sum(
            weight * self.likelihood.inverse_link(mean + node * sd)
            for node, weight in zip(*map(np.ravel, normal_rule(9)), strict=True)
        )
