"""Counts and risk classes by region, or by any other label (Adin et al. 2022, tables 7 and 8)."""

from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.analysis.cell_choice import CellRequest
from covidst_dist.analysis.groupings import GroupRequest
from covidst_dist.analysis.overlapping_risk import overlap
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.risk_classes import CLASSES, ClassRequest
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.totals import summands, with_smr


class RiskByGroup(CellRequest, ClassRequest, GroupRequest):
    name = "risk_by_group"

    def run(self, study: Study) -> Tables:
        panel, data = study.panel, summands(study)
        groupings = self.groupings(panel)
        week = np.tile(np.arange(panel.shape[1]), panel.shape[0])
        tables = []
        for cell in self.chosen(study):
            parts = data.assign(**self._by_class(study, cell, data))
            for column, (codes, labels) in groupings.items():
                sums = parts.groupby([week, codes.ravel()]).sum()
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
