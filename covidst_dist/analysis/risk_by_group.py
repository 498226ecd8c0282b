"""Counts and risk classes by region, or by any other label (Adin et al. 2022, tables 7 and 8)."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from covidst_dist.analysis.cell_choice import CellRequest
from covidst_dist.analysis.overlapping_risk import overlap
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.risk_classes import CLASSES, ClassRequest
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.totals import summands, with_smr
from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel, is_missing

ALL_AREAS = "All areas"
NO_LABEL = "(no label)"


class RiskByGroup(CellRequest, ClassRequest):
    name = "risk_by_group"

    by: tuple[str, ...] = Field(min_length=1)

    @field_validator("by", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.by))

    def check(self, panel: Panel) -> None:
        super().check(panel)
        for column in self.columns:
            panel.grid(column)

    def run(self, study: Study) -> Tables:
        panel, data = study.panel, summands(study)
        # The row of all areas has no `by`, so no label of the user's can pass for it.
        groupings = {column: _groups(panel.grid(column).ravel()) for column in self.columns}
        groupings[""] = (np.zeros(len(data), int), np.array([ALL_AREAS]))
        week = np.tile(np.arange(panel.shape[1]), panel.shape[0])
        tables = []
        for cell in self.chosen(study):
            parts = data.assign(**self._by_class(study, cell, data))
            for column, (codes, labels) in groupings.items():
                sums = parts.groupby([week, codes]).sum()
                weeks, groups = (sums.index.get_level_values(level) for level in (0, 1))
                keys = {"cell": cell, "by": column, "group": labels[groups]}
                keys |= {"week": panel.weeks[weeks]} if panel.shape[1] > 1 else {}
                tables.append(pd.DataFrame(keys).join(sums.reset_index(drop=True)))
        return {"risk_by_group": with_smr(pd.concat(tables, ignore_index=True))}

    def _by_class(self, study: Study, cell: str, data: pd.DataFrame) -> dict[str, Any]:
        classified = self.classify(study.fits[cell])
        members = {name: classified["risk_class"] == name for name in reversed(CLASSES)}
        overlaps = overlap(study.panel.graph, classified["exceedance"], self.probability)
        members["overlapping"] = overlaps["overlapping"]
        return {
            f"{total}_{name.replace(' ', '_')}": data[total] * where.ravel()
            for name, where in members.items()
            for total in data.filter(["areas", "count"])
        }


def _groups(values: Array) -> tuple[Array, Array]:
    """Codes and their labels. Numbers sort as numbers, and blanks come last."""
    codes, distinct = pd.factorize(pd.Series(values).mask(is_missing(values)), sort=True)
    labels = [
        np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)
        for value in distinct
    ]
    return np.where(codes < 0, len(labels), codes), np.array([*labels, NO_LABEL], object)
