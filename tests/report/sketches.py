"""Results stated outright, to reach each state of a sweep without running one."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import shapely

from covidst_dist.core.fit import Fit
from covidst_dist.data.geometry import with_polygons
from tests.analysis.made_up import path_panel, stated_fit


def strip_of_squares(count, **columns):
    """Unit squares side by side, from left to right."""
    left = np.arange(len(count))
    return with_polygons(path_panel(count, **columns), shapely.box(left, 0, left + 1, 1))


def cell(name, rank=None, *, gap=0.0, tied=False, status="ok", message=""):
    scores = {"ls": 100 + gap, "ls_gap": gap, "ls_gap_se": 2.0}
    return {"cell": name, "rank": rank, "tied": tied, "status": status, "message": message} | scores


def results_of(panel, mean=None, *, cells=None, effects=(), likelihood="poisson", **fields):
    """`effects` holds a term, its mean and its sd. The first ranked cell is the best."""
    cells = [cell("only", 1)] if cells is None else cells
    mean = np.zeros(panel.shape) if mean is None else mean
    fit = stated_fit(
        mean, observed=panel.is_observed, coefficients=effects, likelihood=likelihood, covariates=[]
    )
    terms = fit.coefficients.eval("q025 = mean - 2 * sd\nq975 = mean + 2 * sd\nincrement = 1.0")
    for suffix, column in {"": "mean", "_q025": "q025", "_q975": "q975"}.items():
        terms[f"relative_risk{suffix}"] = np.exp(terms[column])
    fit = Fit(fit.dataset.assign_attrs(coefficients=terms.to_dict("records"), hyperparameters=[]))
    comparison = pd.DataFrame(cells, columns=list(cell(""))).astype({"rank": "Int64"})
    defaults = {"title": "Test", "grid_keys": [], "analyses": {}, "pending": [], "notes": []}
    return SimpleNamespace(
        panel=panel,
        comparison=comparison.assign(fit="id"),
        best=next((row["cell"] for row in cells if row["rank"]), None),
        fit=lambda _: fit,
        **defaults | fields,
    )
