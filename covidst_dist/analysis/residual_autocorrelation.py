"""Whether a fit leaves neighbours, or successive weeks, more alike than chance."""

import numpy as np
import pandas as pd
from pydantic import Field

from covidst_dist.analysis.informative import informative
from covidst_dist.analysis.ljung_box import FEWEST_WEEKS, ljung_box
from covidst_dist.analysis.moran import (
    FEWEST_PERMUTATIONS,
    MOST_PERMUTATIONS,
    PERMUTATIONS,
    global_moran,
)
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.model.check import seen_by

LEVEL = 0.05


class ResidualAutocorrelation(Request):
    name = "residual_autocorrelation"

    permutations: int = Field(PERMUTATIONS, ge=FEWEST_PERMUTATIONS, le=MOST_PERMUTATIONS)
    lags: int | None = Field(None, ge=1)

    def run(self, study: Study) -> Tables:
        return self.of_fit(study.fit, study.panel, study.seed)

    def of_fit(self, fit: Fit, panel: Panel, seed: int) -> Tables:
        panel = seen_by(fit, panel)
        # Unlike Pearson's or a normal score, this has a mean of 0 even for rare or hidden counts.
        residuals = 2 * fit.dataset["pit"].transpose("area", "week").values - 1
        count = panel.grid("count")
        moran = global_moran(informative(residuals, count, 0), panel.graph, self.permutations, seed)
        moran.insert(0, "week", panel.weeks)
        tables = {"residual_moran": moran}
        summary = [_summary("Moran's I", panel.period, moran["moran"], moran["p_value"] <= LEVEL)]
        if residuals.shape[1] >= FEWEST_WEEKS:
            serial = ljung_box(informative(residuals, count, 1), self.lags)
            serial.insert(0, "area", panel.areas)
            is_flagged = (serial["p_value"] <= LEVEL) & (serial["autocorrelation"] > 0)
            summary.append(_summary("Ljung-Box", "area", serial["autocorrelation"], is_flagged))
            tables["residual_ljung_box"] = serial
        return {"residual_autocorrelation": pd.DataFrame(summary), **tables}


def _summary(test: str, unit: str, correlation: pd.Series, is_flagged: pd.Series) -> dict:
    tests = int(correlation.notna().sum())
    return {
        "test": test,
        "one_for_each": unit,
        "tests": tests,
        "mean_correlation": correlation.mean(),
        "too_alike": int(is_flagged.sum()),
        "share_too_alike": is_flagged.sum() / tests if tests else np.nan,
    }
