"""Rough times and memory from a model's structure alone, for choosing solvers and scheduling."""

from typing import NamedTuple

from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

_PROCESS_BYTES = 400e6
_JAX_BYTES = 500e6
#: Below this many cells, the sparse solver ends before JAX has compiled.
_FEWEST_BLOCK_CELLS = 1500


class Cost(NamedTuple):
    seconds: float
    memory_bytes: int
    gains_from_gpu: bool


def suits_blocks(model: Model, shape: tuple[int, int], *, on_gpu: bool) -> bool:
    """Only type IV fills in so much that dense weekly blocks beat a sparse factor."""
    if model.interaction != "IV" or shape[0] * shape[1] < _FEWEST_BLOCK_CELLS:
        return False
    return _block_seconds(model, shape) / (10 if on_gpu else 1) < _sparse_seconds(model, shape)


def sweep_seconds(model: Model, shape: tuple[int, int]) -> float:
    """One sweep of the engine on one core, by the quicker solver."""
    return min(_block_seconds(model, shape), _sparse_seconds(model, shape))


def estimate(model: Model, panel: Panel) -> Cost:
    areas, weeks = panel.shape
    cells, parameters = areas * weeks, len(model.priors)
    points = 2 + 7 * parameters
    memory = _PROCESS_BYTES + cells * (1500 + 80 * points + 150 * len(model.covariates))
    seconds = 0.05 + 2.5 * points * sweep_seconds(model, panel.shape)
    on_blocks = model.solver == "block" or (
        model.solver == "auto" and suits_blocks(model, panel.shape, on_gpu=False)
    )
    if on_blocks:
        memory += _JAX_BYTES + 80 * _span(model) * weeks * areas**2 + 400 * areas**2
        seconds += 3
    else:
        memory += 40 * _factor_entries(model, panel.shape)
    if model.engine == "nuts":
        memory += _JAX_BYTES + 200 * model.draws * cells
        seconds += 10 + 4e-5 * model.draws * cells
    return Cost(seconds, int(memory), on_blocks or (model.engine == "nuts" and cells > 20_000))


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
    return areas * (40 + weeks * per_cell.get(model.interaction, 8))


def _sparse_seconds(model: Model, shape: tuple[int, int]) -> float:
    cells = shape[0] * shape[1]
    return (
        3e-4 + cells * (4e-7 + 1e-9 * shape[1]) + 3e-10 * _factor_entries(model, shape) ** 2 / cells
    )
