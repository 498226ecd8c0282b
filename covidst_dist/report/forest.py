"""The covariates' effects, for a forest plot and for the opening words."""

from dataclasses import dataclass

from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.report.axis import Axis


@dataclass(frozen=True)
class Effect:
    term: str
    increment: float
    estimate: float
    lower: float
    upper: float
    #: 1 or -1 where the interval lies wholly above or below no effect, else 0.
    direction: int


@dataclass(frozen=True)
class Forest:
    effects: list[Effect]
    axis: Axis

    @classmethod
    def of(cls, fit: Fit) -> "Forest":
        is_ratio = scale_of(fit).is_ratio
        estimate, prefix = ("relative_risk", "relative_risk_") if is_ratio else ("mean", "")
        lower, upper = f"{prefix}q025", f"{prefix}q975"
        effects = [
            Effect(
                row["term"],
                float(row["increment"]),
                float(row[estimate]),
                float(row[lower]),
                float(row[upper]),
                int(row["q025"] > 0) - int(row["q975"] < 0),
            )
            for row in fit.coefficients.to_dict("records")
            if row["term"] != "intercept"
        ]
        return cls(effects, Axis.spanning([(e.lower, e.upper) for e in effects], is_ratio))
