"""The risk map and the trends, checked against weeks that the fit did not see."""

import numpy as np
import pandas as pd
from pydantic import Field

from covidst_dist.analysis.crude import crude_contrast
from covidst_dist.analysis.effects import MainEffects
from covidst_dist.analysis.reductions import Reduction
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.risk_map import RiskMap
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel

_TRENDS = MainEffects(adjusted=False)


class LaterWeeks(Request):
    name = "later_weeks"
    needs_later_weeks = True

    weeks: int | None = Field(None, ge=1)
    highest_share: float = Field(0.2, gt=0, lt=1)

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (_TRENDS,)

    def check_later_weeks(self, panel: Panel, full_panel: Panel) -> None:
        self._unseen(panel, full_panel)

    def run(self, study: Study) -> Tables:
        panel, scale = study.panel, study.scale
        unseen = self._unseen(panel, study.full_panel or panel)
        risk = RiskMap.of(study.fit)
        later = crude_contrast(unseen, study.likelihood)
        maps = {
            "fitted": risk.average,
            "last_fitted_week": risk.mean[:, -1],
            "crude": crude_contrast(panel, study.likelihood),
        }
        comparisons = {(name, "later"): (values, later) for name, values in maps.items()}
        maps |= {"later": later, "change": later - risk.average}
        if panel.shape[1] > 1 and (slopes := study.reduced(_TRENDS)["slope"]).any():
            maps["trend"] = slopes.mean(axis=0)
            comparisons["trend", "change"] = (maps["trend"], maps["change"])

        summary = pd.DataFrame(
            {"predictor": predictor, "outcome": outcome, **self._agreement(*pair)}
            for (predictor, outcome), pair in comparisons.items()
        )
        contrasts = {name: scale.contrast(values) for name, values in maps.items()}
        return {
            "later_weeks_summary": summary.assign(start=unseen.weeks[0], end=unseen.weeks[-1]),
            "later_weeks": by_area(panel, measure=scale.measure, **contrasts),
        }

    def _unseen(self, panel: Panel, full_panel: Panel) -> Panel:
        positions = np.flatnonzero(full_panel.weeks > panel.weeks[-1])[: self.weeks]
        if not full_panel.is_observed[:, positions].any():
            raise InputError(
                "The analysis 'later_weeks' needs counts after the last fitted week. End 'weeks' "
                "before the data ends, or remove the analysis."
            )
        return Panel(full_panel.dataset.isel(week=positions).reindex(area=panel.areas))

    def _agreement(self, predictor: Array, outcome: Array) -> dict[str, float]:
        # Rounding errors must not rank areas that a model treats alike.
        pairs = pd.DataFrame({"predictor": predictor, "outcome": outcome}).dropna().round(10)
        highest = max(1, round(self.highest_share * len(pairs)))
        # Areas tied at the cut share its places, so that their order cannot matter.
        above = pairs.rank(method="min", ascending=False) - 1
        tied = pairs.rank(method="max", ascending=False) - above
        is_highest = ((highest - above) / tied).clip(0, 1)
        return {
            "areas": len(pairs),
            "rank_correlation": pairs.corr("spearman").loc["predictor", "outcome"],
            "highest": highest,
            "stayed_highest": is_highest.prod(axis=1).sum(),
            "by_chance": highest**2 / max(len(pairs), 1),
        }
