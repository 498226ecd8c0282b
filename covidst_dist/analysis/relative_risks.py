"""Spatial, temporal and space-time relative risks (Nazia et al. 2022)."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from covidst_dist.analysis.effects import Effects, MainEffects, chance_positive
from covidst_dist.analysis.reductions import Reduced, Reducer, Reduction
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area, by_area_and_week, by_week, summary
from covidst_dist.core.arrays import Array
from covidst_dist.core.skew import quantile

#: Whether the columns with each prefix are adjusted for the covariates.
_ADJUSTED = {"": True, "total_": False}


@dataclass(frozen=True)
class InteractionSums(Reduction):
    """Sums by area and week, where the draws themselves would be too many to keep."""

    is_summed = True

    adjusted: bool

    def reducer(self, study: Study) -> Reducer:
        def reduce(draws: xr.Dataset) -> Reduced:
            values = Effects.of(draws, adjusted=self.adjusted).interaction
            squares = values * values
            return {
                "draws": np.array(len(values)),
                "values": values.sum(axis=0),
                "squares": squares.sum(axis=0),
                "cubes": (squares * values).sum(axis=0),
                "contrasts": study.scale.contrast(values).sum(axis=0),
                "positive": (values > 0).sum(axis=0, dtype=np.int32),
            }

        return reduce


class RelativeRisks(Request):
    name = "relative_risks"

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        kinds = (MainEffects, InteractionSums)
        return tuple(kind(adjusted) for kind in kinds for adjusted in _ADJUSTED.values())

    def run(self, study: Study) -> Tables:
        parts = {"spatial": (by_area, "space")}
        if study.panel.shape[1] > 1:
            parts |= {"temporal": (by_week, "time"), "space_time": (by_area_and_week, "")}
        tables = {}
        for name, (table, effect) in parts.items():
            columns = {
                prefix + column: values
                for prefix, adjusted in _ADJUSTED.items()
                for column, values in (
                    _main_effect(study, effect, adjusted) if effect else _remainder(study, adjusted)
                ).items()
            }
            tables[f"{name}_relative_risks"] = table(
                study.panel, measure=study.scale.measure, **columns
            )
        return tables


def _main_effect(study: Study, effect: str, adjusted: bool) -> dict[str, Array]:
    draws = study.reduced(MainEffects(adjusted))[effect]
    return summary(study.scale.contrast(draws)) | {"exceedance": chance_positive(draws)}


def _remainder(study: Study, adjusted: bool) -> dict[str, Array]:
    sums = study.reduced(InteractionSums(adjusted))
    count = sums["draws"]
    mean, square = sums["values"] / count, sums["squares"] / count
    sd = np.sqrt(np.maximum(square - mean**2, 0))
    third = sums["cubes"] / count - mean * (3 * square - 2 * mean**2)
    skew = np.divide(third, sd**3, out=np.zeros_like(sd), where=sd > 0)
    return {
        "mean": sums["contrasts"] / count,
        "q025": study.scale.contrast(quantile(mean, sd, skew, 0.025)),
        "q975": study.scale.contrast(quantile(mean, sd, skew, 0.975)),
        "exceedance": np.where(square > 0, sums["positive"] / count, np.nan),
    }
