"""Whether each area rises or falls against the whole map."""

import numpy as np
from pydantic import Field

from covidst_dist.analysis.effects import MainEffects, chance_positive
from covidst_dist.analysis.reductions import Reduction
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area, summary

TRENDS = ("decreasing", "stable", "increasing")


class AreaTrends(Request):
    name = "area_trends"
    least_weeks = 2

    probability: float = Field(0.975, ge=0.5, lt=1)
    adjusted: bool = True

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (MainEffects(self.adjusted),)

    def run(self, study: Study) -> Tables:
        slopes = study.reduced(MainEffects(self.adjusted))["slope"]
        rising = chance_positive(slopes)
        decreasing, stable, increasing = TRENDS
        table = by_area(
            study.panel,
            trend=np.select(
                [rising > self.probability, 1 - rising > self.probability],
                [increasing, decreasing],
                stable,
            ),
            probability_increasing=rising,
            measure=f"{study.scale.measure} per {study.panel.period}",
            **summary(study.scale.contrast(slopes)),
        )
        if not slopes.any():
            table["note"] = "The best model has no interaction, so all areas share one trend."
        return {"area_trends": table}
