"""How far the answers move between cells that differ in their prior alone."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.analysis.cell_choice import ordinary
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.risk_map import on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.analysis.study import Study
from covidst_dist.core.fit import Fit

COLUMNS = [
    "cell", "prior", "reference_cell", "reference_prior", "quantity", "shift_in_sds", "sd_ratio",
    "measure", "reference_estimate", "estimate",
]  # fmt: skip


class PriorSensitivity(Request):
    name = "prior_sensitivity"

    def run(self, study: Study) -> Tables:
        rows = [
            {
                "cell": cell,
                "prior": _prior(fit),
                "reference_cell": reference_cell,
                "reference_prior": _prior(reference),
                **row,
            }
            for (reference_cell, reference), *others in _families(study)
            for cell, fit in others
            for row in _shifts(reference, fit)
        ]
        return {"prior_sensitivity": pd.DataFrame(rows, columns=COLUMNS)}


def _families(study: Study) -> Iterator[list[tuple[str, Fit]]]:
    """Cells that agree in all but the prior. The best cell leads its family, and comes first."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for cell in sorted(study.fits, key=lambda cell: cell != study.best):
        if cell not in study.cells:
            continue
        fit = ordinary(study.fits[cell])
        family = json.dumps(fit.model | {"prior": None}, sort_keys=True)
        # A restricted cell would only repeat the fit of its twin.
        families[family].setdefault(_prior(fit), cell)
    # Stored fits open on use, so only one family is in memory at a time.
    for cells in families.values():
        yield [(cell, ordinary(study.fits[cell])) for cell in cells.values()]


def _prior(fit: Fit) -> str:
    return json.dumps(fit.model["prior"]).replace('"', "")


def _shifts(reference: Fit, other: Fit) -> Iterator[dict[str, Any]]:
    """A row for each coefficient, then for the risks that move by a median and the most."""
    scale = scale_of(reference)

    def row(quantity: str, before: Any, after: Any) -> dict[str, Any]:
        return {
            "quantity": quantity,
            "shift_in_sds": (after["mean"] - before["mean"]) / before["sd"],
            "sd_ratio": after["sd"] / before["sd"],
            "measure": scale.measure,
            "reference_estimate": scale.contrast(before["mean"]),
            "estimate": scale.contrast(after["mean"]),
        }

    before, after = (fit.coefficients.set_index("term") for fit in (reference, other))
    for table in (before, after):
        table.loc[table.index == "intercept", "mean"] -= reference.baseline
    for term in before.index:
        yield row(term, before.loc[term], after.loc[term])

    before, after = _risks(reference), _risks(other)
    order = np.argsort(((after["mean"] - before["mean"]).abs() / before["sd"]).to_numpy())
    for label, position in [("median", order[len(order) // 2]), ("largest", order[-1])]:
        yield row(f"{scale.quantity} ({label} shift)", before.iloc[position], after.iloc[position])


def _risks(fit: Fit) -> pd.DataFrame:
    mean, sd = (on_grid(fit, name).ravel() for name in ("log_risk_mean", "log_risk_sd"))
    return pd.DataFrame({"mean": mean - fit.baseline, "sd": sd})
