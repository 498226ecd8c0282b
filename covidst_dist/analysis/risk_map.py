"""A fit's map: each area against the overall level, which for weekly data is that week's."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.analysis.scale import Scale, scale_of
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit


@dataclass(frozen=True)
class RiskMap:
    """Marginals by area and week, on the scale of the predictor; zero is the overall level."""

    mean: Array
    sd: Array
    skew: Array
    exceedance: Array
    #: Where a count informed the fit.
    observed: Array
    #: By area: the contrast averaged over the weeks, on the same scale.
    average: Array

    @classmethod
    def of(cls, fit: Fit) -> "RiskMap":
        is_weekly = fit.dataset.sizes["week"] > 1
        suffix = "_in_week" if is_weekly else ""
        mean, sd, skew = (
            on_grid(fit, f"log_risk{suffix}_{part}") for part in ("mean", "sd", "skew")
        )
        mean = mean if is_weekly else mean - fit.baseline
        average = mean.mean(axis=1)
        if is_weekly and scale_of(fit).is_ratio:
            # A mean of logs would put most of the map below its own overall level.
            average = np.log(mean_contrast(mean, sd, scale_of(fit)).mean(axis=1))
        exceedance = on_grid(fit, f"exceedance{suffix}")
        return cls(mean, sd, skew, exceedance, on_grid(fit, "observed"), average)


def mean_contrast(mean: Array, sd: Array, scale: Scale) -> Array:
    """The posterior mean of a contrast, from the moments of the predictor."""
    return np.exp(mean + sd**2 / 2) if scale.is_ratio else mean


def on_grid(fit: Fit, name: str) -> Array:
    return fit.dataset[name].transpose("area", "week").values
