"""Results stated outright, to reach each state of a sweep without running one."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import shapely

from covidst_dist.core.fit import Fit
from covidst_dist.data.geometry import with_polygons
from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit


def strip_of_squares(count, **columns):
    """Unit squares side by side, from left to right."""
    left = np.arange(len(count))
    return with_polygons(path_panel(count, **columns), shapely.box(left, 0, left + 1, 1))


def cell(name, rank=None, *, gap=0.0, tied=False, status="ok", message="", **more):
    scores = {"ls": 100 + gap, "ls_gap": gap, "ls_gap_se": 2.0}
    outcome = {"rank": rank, "tied": tied, "status": status, "message": message}
    basis = {"ranked_by": "ls", "in_sample": False}
    return {"cell": name, "fit": name} | outcome | scores | basis | more


def coefficients(effects):
    terms = pd.DataFrame([("intercept", 0.0, 1.0), *effects], columns=["term", "mean", "sd"])
    terms = terms.eval("q025 = mean - 2 * sd\nq975 = mean + 2 * sd\nincrement = 1.0")
    for suffix, column in {"": "mean", "_q025": "q025", "_q975": "q975"}.items():
        terms[f"relative_risk{suffix}"] = np.exp(terms[column])
    return terms.to_dict("list")


def results_of(
    panel,
    mean=None,
    *,
    cells=None,
    effects=(),
    restricted=(),
    clusters=None,
    likelihood="poisson",
    space="none",
    interaction="none",
    **fields,
):
    """`effects` and `restricted` hold a term, its mean and its sd.

    The first ranked cell is the best. A cell is restricted if its name says so.
    """
    cells = [cell("only", 1)] if cells is None else cells
    mean = np.zeros(panel.shape) if mean is None else mean
    model = {"likelihood": likelihood, "space": space, "interaction": interaction}
    dataset = stated_fit(mean, observed=panel.is_observed, **model).dataset
    if clusters is not None:
        dataset["cluster"] = ("area", clusters)
        dataset["cluster_effect_mean"] = ("area", mean)
    tables = {
        "coefficients": coefficients(effects),
        "restricted_coefficients": coefficients(restricted),
    }
    fit = Fit(dataset.assign_attrs(**tables, hyperparameters=[]))
    comparison = pd.DataFrame(cells, columns=list(cells[0] if cells else cell("")))
    defaults = {"title": "Test", "grid_keys": [], "analyses": {}, "pending": [], "notes": []}
    learners = [row["cell"] for row in cells if row["in_sample"]]
    return SimpleNamespace(
        panel=panel,
        comparison=comparison.astype({"rank": "Int64"}),
        best=next((row["cell"] for row in cells if row["rank"]), None),
        fit=lambda name: fit.as_cell(
            fit.model
            | {"restricted": "restricted" in name}
            | ({"dbsc_order": 1} if clusters is not None or name in learners else {})
        ),
        **defaults | {"labels": {}} | fields,
    )


def national_results(shapes=None, crs=None, analyses=("risk_classes",)):
    """6,789 areas by 108 weeks: by default on discs of 49 points each."""
    rng, areas = np.random.default_rng(0), np.arange(6789)
    if shapes is None:
        shapes = shapely.buffer(shapely.points(*np.divmod(areas, 80)), 0.5, quad_segs=12)
    mean = rng.normal(0, 0.06, (len(areas), 108)).cumsum(axis=1)
    names = [f"A neighbourhood {area}" for area in areas]
    panel = path_panel(rng.poisson(np.exp(mean)), population=8000 + areas, name=names)
    results = results_of(with_polygons(panel, shapes, crs), mean, interaction="I")
    study = ranked_study(panel, only=results.fit("only"))
    for name in analyses:
        results.analyses |= run(name, study)
    return results
