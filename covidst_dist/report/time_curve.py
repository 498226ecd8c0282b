"""The chart of the overall level by week, with its joinpoints."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covidst_dist.analysis.risk_map import on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.report.axis import Axis
from covidst_dist.report.tables import text

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class TimeCurve:
    """Points are percentages of the chart's width and height, from the lower left."""

    axis: Axis
    weeks: list[tuple[float, str]]
    #: The average area's fitted level, covariates included.
    overall: Points
    #: What the analyses add, where they have run.
    effect: Points
    band: Points
    line: Points
    joinpoints: Points
    is_adjusted: bool

    @classmethod
    def of(cls, fit: Fit, weeks: pd.Index, analyses: Mapping[str, pd.DataFrame]) -> "TimeCurve":
        scale = scale_of(fit)
        weekly = on_grid(fit, "log_risk_mean").mean(axis=0)
        curves = pd.DataFrame({"overall": scale.contrast(weekly - weekly.mean())})
        table = analyses.get("joinpoint_curve", analyses.get("temporal_relative_risks"))
        if table is not None:
            curves = curves.join(table.filter(["mean", "q025", "q975", "line"]))
        axis = Axis.spanning(curves, scale.is_ratio)
        across = np.linspace(0, 100, len(weeks)).round(2)
        points = {
            name: list(zip(across, axis.percent(values), strict=True))
            for name, values in curves.items()
        }
        columns = {} if table is None else dict(table.items())
        labelled = np.unique(np.linspace(0, len(weeks) - 1, 6).round().astype(int))
        return cls(
            axis,
            weeks=[(float(across[week]), text(weeks[week])) for week in labelled],
            overall=points["overall"],
            effect=points.get("mean", []),
            band=points.get("q025", []) + points.get("q975", [])[::-1],
            line=points.get("line", []),
            joinpoints=[points["line"][k] for k in np.flatnonzero(columns.get("is_joinpoint", []))],
            is_adjusted=bool(np.all(columns.get("adjusted", True))),
        )
