"""The covariates' effects, for a forest plot and for the opening words."""

from collections.abc import Iterable
from dataclasses import dataclass

from covidst_dist.analysis.cell_choice import ordinary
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
    #: The restricted estimates of the same terms, if a cell asks for them.
    restricted: list[Effect]
    axis: Axis

    @classmethod
    def of(cls, fit: Fit, twins: Iterable[Fit]) -> "Forest":
        """`twins` is the fit as seen by each of the cells that share it."""
        effects = _effects(ordinary(fit))
        restricted = next((_effects(twin) for twin in twins if twin.model["restricted"]), [])
        intervals = [(effect.lower, effect.upper) for effect in effects + restricted]
        return cls(effects, restricted, Axis.spanning(intervals, scale_of(fit).is_ratio))


def _effects(fit: Fit) -> list[Effect]:
    is_ratio = scale_of(fit).is_ratio
    estimate, prefix = ("relative_risk", "relative_risk_") if is_ratio else ("mean", "")
    return [
        Effect(
            row["term"],
            float(row["increment"]),
            float(row[estimate]),
            float(row[f"{prefix}q025"]),
            float(row[f"{prefix}q975"]),
            int(row["q025"] > 0) - int(row["q975"] < 0),
        )
        for row in fit.coefficients.to_dict("records")
        if row["term"] != "intercept"
    ]
