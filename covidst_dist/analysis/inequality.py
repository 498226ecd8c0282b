"""How far the areas' risks lie apart in each week (Yin et al. 2023)."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.analysis.levels import Levels
from covidst_dist.analysis.reductions import Reducer, Reduction
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_week, summary
from covidst_dist.core.arrays import Array


@dataclass(frozen=True)
class Quartiles(Reduction):
    def reducer(self, study: Study) -> Reducer:
        levels = Levels.of(study.panel, study.fit)
        return lambda draws: _quartiles(levels.drawn(draws), levels)


class Inequality(Request):
    name = "inequality"
    least_weeks = 2

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (Quartiles(),)

    def run(self, study: Study) -> Tables:
        levels, drawn = Levels.of(study.panel, study.fit), study.reduced(Quartiles())
        estimated = _quartiles(levels.estimated(study.fit)[None], levels)
        gaps = {"iqr": np.subtract} | ({"ratio": np.divide} if study.scale.is_ratio else {})
        columns = {name: values.mean(axis=0) for name, values in drawn.items()}
        for name, gap in gaps.items():
            columns |= summary(gap(drawn["q3"], drawn["q1"]), f"{name}_")
            columns[f"{name}_of_estimates"] = gap(estimated["q3"], estimated["q1"])[0]
        exact_share = (~np.isnan(study.panel.grid("count"))).mean(axis=0)
        table = by_week(study.panel, measure=levels.measure, **columns, exact_share=exact_share)
        return {"inequality": table}


def _quartiles(values: Array, levels: Levels) -> dict[str, Array]:
    """By draw and week, over the areas with someone at risk."""
    quartiles = np.full((3, len(values), values.shape[2]), np.nan)
    for week, at_risk in enumerate(levels.weight.T > 0):
        if at_risk.any():
            quartiles[..., week] = np.quantile(values[:, at_risk, week], [0.25, 0.5, 0.75], axis=1)
    return dict(zip(("q1", "median", "q3"), quartiles, strict=True))
