"""Population-weighted risk by region and week (Yin et al. 2023, equation 6)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from covidst_dist.analysis.groupings import Grouping, GroupRequest
from covidst_dist.analysis.levels import Levels
from covidst_dist.analysis.reductions import Reduced, Reducer, Reduction
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import summary

#: A group that holds everyone differs from the whole map by no more than this share.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class GroupLevels(Reduction):
    """For each grouping, the weighted level by draw, group and week; NaN for nobody."""

    request: "RegionalRisk"

    def reducer(self, study: Study) -> Reducer:
        levels, weeks = Levels.of(study.panel, study.fit), study.panel.shape[1]
        sums = {
            column: _weighted_sums(grouping, levels)
            for column, grouping in self.request.groupings(study.panel).items()
        }
        totals = {column: matrix.sum(axis=1) for column, matrix in sums.items()}

        def reduce(draws: xr.Dataset) -> Reduced:
            drawn = levels.drawn(draws).reshape(draws.sizes["draw"], -1)
            with np.errstate(invalid="ignore"):
                return {
                    column: ((matrix @ drawn.T).T / totals[column]).reshape(len(drawn), -1, weeks)
                    for column, matrix in sums.items()
                }

        return reduce


class RegionalRisk(GroupRequest):
    name = "regional_risk"

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (GroupLevels(self),)

    def run(self, study: Study) -> Tables:
        panel, drawn = study.panel, study.reduced(GroupLevels(self))
        measure, overall, tables = Levels.of(panel, study.fit).measure, drawn[""], []
        for column, (_, labels) in self.groupings(panel).items():
            draws = drawn[column]
            differs = (np.abs(draws - overall) > _ROUNDING * np.abs(overall)).any(axis=0)
            grids = summary(draws)
            if study.scale.is_ratio:
                grids |= summary(draws / overall, "ratio_")
            grids["exceedance"] = np.where(differs, (draws > overall).mean(axis=0), np.nan)
            keys = {"by": column, "group": labels.repeat(panel.shape[1])}
            if panel.shape[1] > 1:
                keys["week"] = np.tile(panel.weeks, len(labels))
            values = {name: grid.ravel() for name, grid in grids.items()}
            tables.append(pd.DataFrame({**keys, "measure": measure, **values}))
        table = pd.concat(tables).dropna(subset="mean").reset_index(drop=True)
        return {"regional_risk": table}


def _weighted_sums(grouping: Grouping, levels: Levels) -> sparse.csc_array:
    """From area-weeks to group-weeks."""
    weeks = levels.weight.shape[1]
    rows = (grouping.codes * weeks + np.arange(weeks)).ravel()
    parts = levels.weight.ravel(), rows, np.arange(rows.size + 1)
    return sparse.csc_array(parts, shape=(len(grouping.labels) * weeks, rows.size))
