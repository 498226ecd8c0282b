"""The chart of the overall level by week, with its joinpoints."""

from collections.abc import Mapping

import pandas as pd

from covidst_dist.analysis.risk_map import on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line


def time_curve(panel: Panel, fit: Fit, analyses: Mapping[str, pd.DataFrame]) -> Chart:
    scale = scale_of(fit)
    weekly = on_grid(fit, "log_risk_mean").mean(axis=0)
    curves = pd.DataFrame({"overall": scale.contrast(weekly - weekly.mean())})
    lines = [Line("the average area, covariates included", "overall", curves["overall"])]
    table = analyses.get("joinpoint_curve", analyses.get("temporal_relative_risks"))
    if table is not None:
        curves = curves.join(table.filter(["mean", "q025", "q975", "line"]))
        relation = "after" if "adjusted" not in table or table["adjusted"].all() else "with"
        label = f"time effect {relation} the covariates, and its 95% interval"
        lines.insert(0, Line(label, "effect", table["mean"], (table["q025"], table["q975"])))
        if "line" in table:
            label = "broken line and joinpoints"
            lines.append(Line(label, "second", table["line"], marked=table["is_joinpoint"]))
    title = f"{scale.measure.capitalize()} against the average {panel.period}"
    axis = Axis.spanning(curves, scale.is_ratio)
    return Chart(title, axis, list(panel.weeks), lines, most_ticks=6)
