"""Areas grouped by their course of risk in each block of weeks (Yin et al. 2023)."""

import numpy as np
import pandas as pd
from pydantic import Field

from covidst_dist.analysis.kmeans import best_partition, elbow
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.risk_classes import SureRequest
from covidst_dist.analysis.risk_map import RiskMap, mean_contrast
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area
from covidst_dist.core.arrays import Array

#: Risks that differ by less than this are the same but for rounding.
_ROUNDING = 1e-9


class Hotspots(SureRequest):
    name = "hotspots"

    weeks: int = Field(18, ge=1)
    clusters: int | None = Field(None, ge=2, le=20)
    max_clusters: int = Field(10, ge=3, le=20)
    restarts: int = Field(10, ge=1)

    def run(self, study: Study) -> Tables:
        risk, blocks = RiskMap.of(study.fit), []
        for first in range(0, study.panel.shape[1], self.weeks):
            weeks = study.panel.weeks[first : first + self.weeks]
            tables = self._block(study, risk, slice(first, first + self.weeks))
            for table in tables.values():
                table.insert(0, "start", weeks[0])
                table.insert(1, "end", weeks[-1])
            blocks.append(tables)
        return {
            name: pd.concat([tables[name] for tables in blocks], ignore_index=True)
            for name in blocks[0]
        }

    def _block(self, study: Study, risk: RiskMap, weeks: slice) -> Tables:
        contrasts = mean_contrast(risk.mean[:, weeks], risk.sd[:, weeks], study.scale)
        labels, curve = self._partition(_z_scores(contrasts), study.seed)
        exceedance = risk.exceedance[:, weeks]
        areas = by_area(
            study.panel,
            cluster=labels,
            measure=study.scale.measure,
            estimate=contrasts.mean(axis=1),
            exceedance=exceedance.mean(axis=1),
            surely_high_share=(exceedance > self.probability).mean(axis=1),
        )
        order = areas.groupby("cluster")["estimate"].mean().rank(method="first")
        areas["cluster"] = areas["cluster"].map(order.astype(int))
        members = areas.drop(columns="area").groupby(["cluster", "measure"])
        clusters = members.mean().reset_index()
        clusters.insert(1, "areas", members.size().to_numpy())
        areas["observed"] = risk.observed[:, weeks].any(axis=1)
        return {"hotspot_clusters": clusters, "hotspot_elbow": curve, "hotspots": areas}

    def _partition(self, points: Array, seed: int) -> tuple[Array, pd.DataFrame]:
        """The labels, and the sum of squares for each number of clusters."""
        distinct = len(np.unique(points.round(6), axis=0))
        counts = np.arange(1, min(max(self.max_clusters, self.clusters or 0), distinct) + 1)
        partitions = [
            best_partition(points, count, self.restarts, np.random.default_rng([seed, count]))
            for count in counts.tolist()
        ]
        within_ss = np.array([partition.within_ss for partition in partitions])
        # Two kinds of area leave no point between the ends of the chord.
        bend = distinct if distinct < 3 else elbow(within_ss)
        chosen = min(self.clusters or bend, distinct)
        curve = {"clusters": counts, "within_ss": within_ss}
        curve |= {"is_elbow": counts == bend, "is_chosen": counts == chosen}
        return partitions[chosen - 1].labels, pd.DataFrame(curve)


def _z_scores(values: Array) -> Array:
    """Across the areas, week by week. A week in which all are alike tells none apart."""
    sd = values.std(axis=0)
    return np.ascontiguousarray(
        (values - values.mean(axis=0)) / np.where(sd > _ROUNDING, sd, np.inf)
    )
