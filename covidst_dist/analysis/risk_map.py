"""A fit's map: each area against the overall level, which for weekly data is that week's."""

from dataclasses import dataclass

from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit


@dataclass(frozen=True)
class RiskMap:
    """Marginals by area and week, on the scale of the predictor; zero is the overall level."""

    mean: Array
    sd: Array
    skew: Array
    exceedance: Array

    @classmethod
    def of(cls, fit: Fit) -> "RiskMap":
        if fit.dataset.sizes["week"] > 1:
            mean = on_grid(fit, "log_risk_in_week_mean")
            sd, exceedance = "log_risk_in_week_sd", "exceedance_in_week"
        else:
            mean = on_grid(fit, "log_risk_mean") - fit.baseline
            sd, exceedance = "log_risk_sd", "exceedance"
        return cls(mean, on_grid(fit, sd), on_grid(fit, "log_risk_skew"), on_grid(fit, exceedance))

    @property
    def typical(self) -> Array:
        """Each area's mean over the weeks."""
        return self.mean.mean(axis=1)


def on_grid(fit: Fit, name: str) -> Array:
    return fit.dataset[name].transpose("area", "week").values
