"""Five classes of risk from exceedance probabilities (Adin et al. 2022)."""

from typing import Any

import numpy as np
from pydantic import Field

from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.risk_map import RiskMap
from covidst_dist.analysis.scale import scale_of
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area_and_week
from covidst_dist.core.fit import Fit
from covidst_dist.core.skew import exceedance

CLASSES = ("extreme low", "low", "intermediate", "elevated", "extreme high")


class SureRequest(Request):
    """An analysis that takes a risk to be surely high or low beyond some probability."""

    probability: float = Field(0.9, ge=0.5, lt=1)


class ClassRequest(SureRequest):
    extreme: float = Field(1.5, gt=1)

    def classify(self, fit: Fit) -> dict[str, Any]:
        """`risk_class` by area and week, and what decides it."""
        risk, scale = RiskMap.of(fit), scale_of(fit)
        # A ratio of 1.5 has no counterpart among differences, so they have no extreme classes.
        far_above = far_below = np.full(risk.mean.shape, np.nan)
        if scale.is_ratio:
            far_above = exceedance(risk.mean, risk.sd, risk.skew, np.log(self.extreme))
            far_below = 1 - exceedance(risk.mean, risk.sd, risk.skew, -np.log(self.extreme))
        chances = [far_above, risk.exceedance, far_below, 1 - risk.exceedance]
        steps = np.select([chance > self.probability for chance in chances], [2, 1, -2, -1], 0)
        return {
            "risk_class": np.array(CLASSES, object)[steps + len(CLASSES) // 2],
            "measure": scale.measure,
            "estimate": scale.contrast(risk.mean),
            "exceedance": risk.exceedance,
            "probability_extreme_high": far_above,
            "probability_extreme_low": far_below,
            "observed": risk.observed,
        }


class RiskClasses(ClassRequest):
    name = "risk_classes"

    def run(self, study: Study) -> Tables:
        return {"risk_classes": by_area_and_week(study.panel, **self.classify(study.fit))}
