"""Small maps and simulated panels for tests."""

import numpy as np

from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.model.simulate import simulate

#: A triangle with a tail, a pair and an island.
SPLIT_MAP = Graph(8, [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (5, 6)])
_TYPICAL = {"sd": 0.4, "phi": 0.6, "lambda": 0.7, "rho": 0.6, "range": 40.0}


def path(size):
    return Graph(size, [(i, i + 1) for i in range(size - 1)])


def lattice(side):
    index = np.arange(side * side).reshape(side, side)
    across = zip(index[:, 1:].ravel(), index[:, :-1].ravel(), strict=True)
    down = zip(index[1:].ravel(), index[:-1].ravel(), strict=True)
    return Graph(side * side, [*across, *down])


def blank_panel(graph, weeks=1, seed=0, expected=8.0):
    """With a covariate by area, `x`, and one by area and week, `z`."""
    rng = np.random.default_rng(seed)
    shape = (graph.size, weeks)
    panel = Panel.from_arrays(
        graph,
        np.zeros(shape),
        expected=expected * rng.uniform(0.5, 1.5, shape),
        x=rng.normal(size=graph.size),
        z=rng.normal(size=shape),
    )
    places = rng.uniform(0, 100, (graph.size, 2))
    return Panel(panel.dataset.assign(location_km=(("area", "axis"), places)))


def with_columns(panel, **columns):
    by_name = {name: (("area", "week")[: np.ndim(v)], v) for name, v in columns.items()}
    return Panel(panel.dataset.assign(by_name))


def typical_values(model):
    return {name: _TYPICAL[name.rpartition("_")[2]] for name in model.priors}


def simulated(model, graph, weeks=1, seed=0, expected=8.0, **values):
    panel = blank_panel(graph, weeks, seed, expected)
    if model.likelihood == "binomial":
        panel = with_columns(panel, trials=np.ceil(3 * panel.grid("expected")))
    slopes = dict.fromkeys(model.covariates, 0.3)
    return simulate(model, panel, typical_values(model) | values, slopes, seed + 1)


def planted(side, contrast=1.0, expected=20.0, seed=0):
    """Counts on a lattice with a level for each of nine squares, and each area's square."""
    rng = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(side * side), side)
    square = 3 * (3 * row // side) + 3 * column // side
    level = contrast * np.array([1, -1, 0.3, -0.4, 1.5, -1.2, 0.8, -0.8, 0])[square]
    sizes = expected * rng.uniform(0.6, 1.4, side * side)
    return Panel.from_arrays(
        lattice(side), rng.poisson(sizes * np.exp(level)), expected=sizes
    ), square


def hide(panel, where):
    return with_columns(panel, count=np.where(where, np.nan, panel.grid("count")))


def suppress_small_counts(panel):
    small = panel.grid("count") <= 2
    bounds = {"count_lower": np.where(small, 0, np.nan), "count_upper": np.where(small, 2, np.nan)}
    return with_columns(hide(panel, small), **bounds)
