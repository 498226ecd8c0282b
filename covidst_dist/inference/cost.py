"""Rough times and memory from a model's structure alone, for choosing solvers and scheduling."""

import math
from typing import NamedTuple

from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

_PROCESS_BYTES = 400e6
_JAX_BYTES = 500e6
_MOST_EXACT_BYTES = 6e9
#: About how many nodes the default mesh has besides those at the areas.
_MESH_FILL = 2500
#: Below this many cells, the sparse solver ends before JAX has compiled.
_FEWEST_BLOCK_CELLS = 1500


class Cost(NamedTuple):
    seconds: float
    memory_bytes: int
    gains_from_gpu: bool


def quickest_solver(model: Model, shape: tuple[int, int], *, on_gpu: bool = False) -> str:
    """An exact solver is kept until it would take three times as long, or too much memory."""
    if model.solver != "auto":
        return model.solver
    seconds = {"sparse": _sparse_seconds(model, shape)}
    if model.interaction == "IV" and shape[0] * shape[1] >= _FEWEST_BLOCK_CELLS:
        seconds["block"] = _block_seconds(model, shape) / (10 if on_gpu else 1)
    if model.interaction not in ("none", "I"):
        seconds = {
            name: s
            for name, s in seconds.items()
            if _solver_bytes(name, model, shape) < _MOST_EXACT_BYTES
        }
        seconds["matrix_free"] = 3 * _matrix_free_seconds(shape)
    return min(seconds, key=seconds.__getitem__)


def sweep_seconds(model: Model, shape: tuple[int, int]) -> float:
    """One sweep of the engine on a CPU, by the quickest solver."""
    return min(
        _block_seconds(model, shape) if model.interaction == "IV" else math.inf,
        _sparse_seconds(model, shape),
        _matrix_free_seconds(shape),
    )


def estimate(model: Model, panel: Panel) -> Cost:
    cells, points = math.prod(panel.shape), 2 + 5 * len(model.priors)
    if model.is_baseline:
        return Cost(
            0.05 + 1e-4 * cells * (model.engine == "gwr"), int(_PROCESS_BYTES + 500 * cells), False
        )
    solver = quickest_solver(model, panel.shape)
    memory = _PROCESS_BYTES + cells * (1000 + 80 * points + 40 * len(model.covariates))
    memory += _solver_bytes(solver, model, panel.shape)
    seconds = (
        0.05
        + 2 * points * sweep_seconds(model, panel.shape)
        + 3 * (solver in ("block", "matrix_free"))
    )
    if model.engine == "nuts":
        memory += _JAX_BYTES + 200 * model.draws * cells
        seconds += 10 + 4e-5 * model.draws * cells
    return Cost(
        seconds, int(memory), solver == "block" or (model.engine == "nuts" and cells > 20_000)
    )


def _solver_bytes(solver: str, model: Model, shape: tuple[int, int]) -> float:
    areas, weeks = shape
    if solver == "block":
        return _JAX_BYTES + (80 * _span(model) * weeks + 400) * areas**2
    if solver == "matrix_free":
        return _JAX_BYTES + 2000 * areas * weeks
    return 40 * _factor_entries(model, shape)


def _matrix_free_seconds(shape: tuple[int, int]) -> float:
    return 0.3 + 10 * (math.prod(shape) / 750_000) ** 0.6


def _span(model: Model) -> int:
    return 2 if "rw2" in model.time else 1


def _block_seconds(model: Model, shape: tuple[int, int]) -> float:
    areas, weeks = shape
    return 1e-3 + (weeks * _span(model) ** 2 + 3) * (2.5e-10 * areas**3 + 2e-8 * areas**2)


def _factor_entries(model: Model, shape: tuple[int, int]) -> float:
    areas, weeks = shape
    per_cell = {
        "II": 15 + weeks / 30,
        "III": 25 + min(areas / 6, 30 * weeks),
        "IV": 2 * weeks + 4 * min(0.3 * areas**0.5 * weeks, areas),
    }
    if model.interaction == "matern_ar1":
        nodes = _MESH_FILL + 0.7 * areas
        return nodes * weeks * 1.5 * nodes**0.5 * min(weeks, nodes**0.5)
    return areas * (40 + weeks * per_cell.get(model.interaction, 8))


def _sparse_seconds(model: Model, shape: tuple[int, int]) -> float:
    cells = shape[0] * shape[1]
    columns = cells + (_MESH_FILL * shape[1] if model.interaction == "matern_ar1" else 0)
    return (
        3e-4
        + cells * (4e-7 + 1e-9 * shape[1])
        + 3e-10 * _factor_entries(model, shape) ** 2 / columns
        + 3e-3 * model.needs_mesh
    )
