"""Simulated maps with planted groups of areas, each with its own covariates and paths."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from benchmarks.inputs import random_map
from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model.simulate import simulate
from covidst_dist.model.spec import Model

_TRUTH = {"space_sd": 0.3, "space_iid_sd": 0.2, "time_sd": 0.3, "time_rho": 0.7, "time_iid_sd": 0.1}
_RHO, _STEP_SD = 0.8, 0.15


class Planted(NamedTuple):
    model: Model
    panel: Panel
    group: Array
    #: By group, covariate and week.
    paths: Array


def planted(
    areas: int, weeks: int, groups: int, columns: int = 5, expected: float = 3000, seed: int = 0
) -> Planted:
    """The groups grow from areas taken at random, and each takes about half of the covariates.

    Every other covariate is fixed by area; the rest also wander from week to week. The paper's
    whole model is returned with the counts.
    """
    rng, graph = np.random.default_rng(seed), random_map(areas, seed)
    distance = shortest_path(graph.adjacency, indices=rng.choice(areas, groups, replace=False))
    group = np.full(areas, -1)
    for turn in range(areas):
        group[np.where(group < 0, distance[turn % groups], np.inf).argmin()] = turn % groups

    paths = _STEP_SD * rng.normal(size=(groups, columns, weeks))
    paths[..., 0] /= np.sqrt(1 - _RHO**2)
    for week in range(1, weeks):
        paths[..., week] += _RHO * paths[..., week - 1]
    paths *= rng.permuted(np.tile(np.arange(columns) % 2 == 0, (groups, 1)), axis=1)[..., None]

    covariates = {f"x{column}": rng.normal(size=areas) for column in range(columns)}
    for name in list(covariates)[1::2]:
        wandering = 0.3 * rng.normal(size=(areas, weeks)).cumsum(axis=1)
        covariates[name] = covariates[name][:, None] + wandering
    sizes = expected * rng.lognormal(-0.32, 0.8, areas)
    blank = Panel.from_arrays(graph, np.zeros((areas, weeks)), expected=sizes, **covariates)
    model = Model(
        covariates=list(covariates), space="bym", time=["ar1", "iid"], coefficient_clusters=groups
    )
    panel = simulate(model, blank, _TRUTH, seed=seed + 1, planted=(group, paths)).panel
    return Planted(model, panel, group, paths)
