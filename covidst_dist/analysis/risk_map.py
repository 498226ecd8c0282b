"""A fit's map: each area against the overall level, which for weekly data is that week's."""

from dataclasses import dataclass

import numpy as np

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

    @classmethod
    def of(cls, fit: Fit) -> "RiskMap":
        sd, skew = on_grid(fit, "log_risk_sd"), on_grid(fit, "log_risk_skew")
        observed = on_grid(fit, "observed")
        if fit.dataset.sizes["week"] == 1:
            mean = on_grid(fit, "log_risk_mean") - fit.baseline
            return cls(mean, sd, skew, on_grid(fit, "exceedance"), observed)
        mean, in_week_sd = (on_grid(fit, f"log_risk_in_week_{name}") for name in ("mean", "sd"))
        # The skew leaves with the share of the variance that the week's level takes.
        skew = skew * np.minimum(in_week_sd / sd, 1) ** 3
        return cls(mean, in_week_sd, skew, on_grid(fit, "exceedance_in_week"), observed)

    @property
    def typical(self) -> Array:
        """Each area's mean over the weeks."""
        return self.mean.mean(axis=1)


def on_grid(fit: Fit, name: str) -> Array:
    return fit.dataset[name].transpose("area", "week").values
