"""Areas of high risk among neighbours of high risk (Adin et al. 2022)."""

import numpy as np
import pandas as pd

from covidst_dist.analysis.cell_choice import CellRequest
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.risk_classes import SureRequest
from covidst_dist.analysis.risk_map import RiskMap
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area_and_week
from covidst_dist.core.arrays import Array
from covidst_dist.core.graph import Graph


class OverlappingRisk(CellRequest, SureRequest):
    name = "overlapping_risk"

    def run(self, study: Study) -> Tables:
        tables = []
        for cell in self.chosen(study):
            risk = RiskMap.of(study.fits[cell])
            columns = overlap(study.panel.graph, risk.exceedance, self.probability)
            tables.append(
                by_area_and_week(study.panel, cell=cell, **columns, observed=risk.observed)
            )
        return {"overlapping_risk": pd.concat(tables, ignore_index=True)}


def overlap(graph: Graph, exceedance: Array, probability: float) -> dict[str, Array]:
    """By area and week. An island has no mean over neighbours, so it never overlaps."""
    with np.errstate(invalid="ignore"):
        around = graph.adjacency @ exceedance / graph.adjacency.sum(axis=1)[:, None]
    is_high = exceedance > probability
    return {
        "overlapping": is_high & (around > probability),
        "high": is_high,
        "exceedance": exceedance,
        "neighbours_exceedance": around,
    }
