"""A fit's map: each area against the overall level, which for weekly data is that week's."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.analysis.scale import scale_of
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
        sd, skew = on_grid(fit, "log_risk_sd"), on_grid(fit, "log_risk_skew")
        observed = on_grid(fit, "observed")
        if fit.dataset.sizes["week"] == 1:
            mean = on_grid(fit, "log_risk_mean") - fit.baseline
            return cls(mean, sd, skew, on_grid(fit, "exceedance"), observed, mean[:, 0])
        mean, in_week_sd = (on_grid(fit, f"log_risk_in_week_{name}") for name in ("mean", "sd"))
        # The skew leaves with the share of the variance that the week's level takes.
        skew = skew * np.minimum(in_week_sd / sd, 1) ** 3
        average = mean.mean(axis=1)
        if scale_of(fit).is_ratio:
            # A mean of logs would put most of the map below its own overall level.
            average = np.log(np.exp(mean + in_week_sd**2 / 2).mean(axis=1))
        return cls(mean, in_week_sd, skew, on_grid(fit, "exceedance_in_week"), observed, average)


def on_grid(fit: Fit, name: str) -> Array:
    return fit.dataset[name].transpose("area", "week").values
