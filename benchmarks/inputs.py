"""Inputs for the benchmarks. Simulated ones need nothing but the engine's own libraries."""

import os
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.model.simulate import simulate
from covidst_dist.model.spec import Model

_TRUTH = {
    "space_sd": 0.4,
    "space_iid_sd": 0.2,
    "space_phi": 0.7,
    "time_sd": 0.8,
    "interaction_sd": 0.4,
}


def real_data() -> Path:
    if "COVIDST_DATA" not in os.environ:
        raise SystemExit("Set COVIDST_DATA to the folder of data sets, with reference/ beside it.")
    return Path(os.environ["COVIDST_DATA"])


def random_map(areas: int, seed: int = 0) -> Graph:
    """The neighbours of Voronoi cells around random points."""
    triangles = Delaunay(np.random.default_rng(seed).random((areas, 2))).simplices
    return Graph(areas, np.vstack([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]]))


def space_time(interaction: str, *covariates: str) -> Model:
    return Model(covariates=covariates, space="bym2", time="rw1", interaction=interaction)


def simulated(model: Model, areas: int, weeks: int = 1, seed: int = 0) -> Panel:
    """Counts from the model itself, about 7 to a cell, with a covariate `x` on offer."""
    rng = np.random.default_rng(seed)
    blank = Panel.from_arrays(
        random_map(areas, seed),
        np.zeros((areas, weeks)),
        expected=rng.gamma(5, 1, areas),
        x=rng.normal(size=areas),
    )
    return simulate(model, blank, _TRUTH, dict.fromkeys(model.covariates, 0.2), seed + 1).panel
