"""How far risk moves when the suppressed counts are dropped, as if they were missing."""

import numpy as np
import pandas as pd
from pydantic import Field
from threadpoolctl import threadpool_limits

from covidst_dist.analysis.cell_choice import CellRequest, Selector, ordinary
from covidst_dist.analysis.increments import per_increment
from covidst_dist.analysis.levels import Levels
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.study import Study
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

_BOUNDS = {"crude_lower": "count_lower", "crude_upper": "count_upper"}


class SuppressionBias(CellRequest):
    name = "suppression_bias"

    cells: tuple[Selector, ...] | None = Field(None, min_length=1, max_length=1)

    def check(self, panel: Panel) -> None:
        super().check(panel)
        if not panel.is_suppressed.any() or np.isnan(panel.grid("count")).all():
            raise InputError(
                f"The analysis '{self.name}' needs both suppressed and exact counts. Declare "
                "`suppressed` under `data`, or remove the analysis."
            )

    def run(self, study: Study) -> Tables:
        (cell,) = self.chosen(study)
        kept = ordinary(study.fits[cell])
        dropped = _without_suppressed(kept, study.panel, study.seed)
        levels = Levels.of(study.panel, kept)
        sums = _weekly_sums(study.panel, levels, kept, dropped)
        whole = _compared(sums.sum().to_frame().T, levels)
        tables = {
            "suppression_bias_summary": whole.assign(cell=cell, warning=dropped.verdict.message)
        }
        if study.panel.shape[1] > 1:
            tables["suppression_bias"] = _compared(sums, levels).reset_index()
        if kept.model["covariates"]:
            first, second = (per_increment(fit, {}) for fit in (kept, dropped))
            tables["suppression_bias_coefficients"] = first.drop(columns="direction").merge(
                second.drop(columns="direction"),
                on=["term", "increment", "measure"],
                how="left",
                suffixes=("", "_dropped"),
            )
        return tables


def _without_suppressed(fit: Fit, panel: Panel, seed: int) -> Fit:
    """`expected` stays, so that both fits measure risk against the same level."""
    from covidst_dist.scoring.evaluate import evaluate

    exact = Panel(panel.dataset.drop_vars(_BOUNDS.values()))
    # As in a worker: BLAS's threads would only starve the engine's.
    with threadpool_limits(1, "blas"):
        refit = evaluate(Model.from_settings(fit.model), exact, seed)
    if refit.verdict.status == "failed":
        raise InputError(f"The fit without the suppressed counts failed. {refit.verdict.message}")
    return refit


def _weekly_sums(panel: Panel, levels: Levels, kept: Fit, dropped: Fit) -> pd.DataFrame:
    """Over the cells with a count, exact or not, so that the counts can be set beside the fits."""
    count, size = panel.grid("count"), panel.grid(str(levels.likelihood.size_column))
    counted = panel.is_observed & (size > 0)
    weight = levels.weight * counted

    def total(level: Array) -> Array:
        return (weight * level).sum(axis=0, where=counted)

    sums = {"kept": total(levels.estimated(kept)), "dropped": total(levels.estimated(dropped))}
    for name, bound in _BOUNDS.items():
        with np.errstate(divide="ignore", invalid="ignore"):
            sums[name] = total(levels.factor * np.fmax(count, panel.grid(bound)) / size)
    sums |= {"weight": weight.sum(axis=0), "cells": counted.sum(axis=0)}
    sums["suppressed"] = (panel.is_suppressed & counted).sum(axis=0)
    return pd.DataFrame(sums, panel.weeks)


def _compared(sums: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    table = sums[["kept", "dropped", *_BOUNDS]].div(sums["weight"], axis=0)
    table.insert(2, "ratio", table["dropped"] / table["kept"])
    table.insert(0, "measure", levels.measure)
    table.insert(0, "suppressed_share", sums["suppressed"] / sums["cells"])
    return table
