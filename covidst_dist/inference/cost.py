"""Rough times and memory from a model's structure alone, for choosing solvers and scheduling."""

import math
from typing import NamedTuple

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.mesh import expected_nodes, lengths_for
from covidst_dist.model.spec import Model

_PROCESS_BYTES = 400e6
_JAX_BYTES = 500e6
_IN_JAX = ("block", "matrix_free")
_MOST_EXACT_BYTES = 6e9
#: Below this many cells, the sparse solver ends before JAX has compiled.
_FEWEST_BLOCK_CELLS = 1500
#: Draws times cells in a matrix-free sweep. The noise of a sum over the cells falls with both.
_DRAWN_CELLS = 800_000


def draws_for(cells: int) -> int:
    return 8 * min(max(round(_DRAWN_CELLS / 8 / cells), 1), 16)


class Cost(NamedTuple):
    seconds: float
    memory_bytes: int
    gains_from_gpu: bool


class Job(NamedTuple):
    """A model and its size. Times are for one sweep of the engine on a CPU."""

    model: Model
    areas: int
    weeks: int
    #: Of the mesh, if there is one.
    nodes: float = 0

    @classmethod
    def at(cls, model: Model, shape: tuple[int, int], locations: Array | None) -> "Job":
        if locations is None:
            return cls(model, *shape)
        lengths = lengths_for(locations, model.mesh, model.has_weekly_mesh)
        return cls(model, *shape, expected_nodes(locations, lengths))

    @classmethod
    def of(cls, latent: LatentModel) -> "Job":
        mesh = latent.support.mesh
        return cls.at(latent.model, latent.shape, mesh.locations if mesh else None)

    def solver(self, *, on_gpu: bool = False) -> str:
        """An exact solver is kept until it would take three times as long, or too much memory."""
        if self.model.solver != "auto":
            return self.model.solver
        seconds = {"sparse": self.seconds("sparse")}
        if self.model.interaction == "IV" and self.areas * self.weeks >= _FEWEST_BLOCK_CELLS:
            seconds["block"] = self.seconds("block") / (10 if on_gpu else 1)
        if self.model.has_weekly_mesh:
            seconds["kalman"] = self.seconds("kalman")
        if self.model.interaction not in ("none", "I"):
            seconds = {
                name: s for name, s in seconds.items() if self.memory(name) < _MOST_EXACT_BYTES
            }
            seconds["matrix_free"] = 3 * self.seconds("matrix_free")
        return min(seconds, key=seconds.__getitem__)

    def seconds(self, solver: str) -> float:
        areas, weeks, cells = self.areas, self.weeks, self.areas * self.weeks
        if solver == "block":
            return 1e-3 + (weeks * self._span**2 + 3) * (2.5e-10 * areas**3 + 2e-8 * areas**2)
        if solver == "kalman":
            of_weeks = 2.5e-10 * cells * (areas + self._border) ** 2
            of_weeks += 7e-10 * self._border**3
            return of_weeks + self.nodes * (2e-6 * weeks + 2e-7 * areas + 2e-10 * areas**2)
        if solver == "matrix_free":
            return 0.3 + 1.5e-6 * draws_for(cells) * max(cells, self._grid_nodes)
        of_factor = 3e-10 * self._factor_entries**2 / (cells + self._grid_nodes + self.nodes)
        return 3e-4 + cells * (4e-7 + 1e-9 * weeks) + of_factor + 2e-6 * self.nodes

    def memory(self, solver: str) -> float:
        if solver == "block":
            return _JAX_BYTES + (80 * self._span * self.weeks + 400) * self.areas**2
        if solver == "kalman":
            return (
                self.areas * self.weeks * (24 * self.areas + 80 * self._border)
                + 140 * self._border**2
                + 3000 * self._grid_nodes
            )
        if solver == "matrix_free":
            # With room for the draws of 16 threads.
            return _JAX_BYTES + 2300 * max(self.areas * self.weeks, self._grid_nodes)
        return 40 * self._factor_entries

    @property
    def _span(self) -> int:
        return 2 if "rw2" in self.model.time else 1

    @property
    def _border(self) -> float:
        """The effects beside the interaction."""
        space = self.model.space
        fields = (space != "none") + space.startswith("bym")
        in_space = self.nodes if space == "matern" else fields * self.areas
        return in_space + len(self.model.time) * self.weeks + len(self.model.covariates) + 1

    @property
    def _grid_nodes(self) -> float:
        return self.nodes * self.weeks * (self.model.interaction == "matern_ar1")

    @property
    def _factor_entries(self) -> float:
        areas, weeks, side = self.areas, self.weeks, self.nodes**0.5
        per_cell = {
            "II": 15 + weeks / 30,
            "III": 25 + min(areas / 6, 30 * weeks),
            "IV": 2 * weeks + 4 * min(0.3 * areas**0.5 * weeks, areas),
        }
        of_mesh = 100 * self.nodes + 1.5 * self._grid_nodes * side * min(weeks, side)
        return areas * (40 + weeks * per_cell.get(self.model.interaction, 8)) + of_mesh


def _of_groups(model: Model, groups: int, areas: int, weeks: int) -> Cost:
    paths = len(model.covariates) * weeks
    sweep = 1e-3 + groups * paths**2 * (1e-9 * (areas + paths) + 2e-8) + 3e-10 * areas**3
    memory = _PROCESS_BYTES + 2 * _JAX_BYTES + 250_000 * (areas * weeks + groups * paths)
    return Cost(12 + 8 * model.draws * sweep, int(memory), False)


def estimate(model: Model, panel: Panel) -> Cost:
    cells, points = math.prod(panel.shape), 2 + 5 * len(model.priors)
    if model.is_baseline:
        seconds = 0.05 + 2e-4 * cells * (model.engine == "gwr")
        return Cost(seconds, int(_PROCESS_BYTES + 500 * cells), False)
    if model.coefficient_clusters:
        return _of_groups(model, model.coefficient_clusters, *panel.shape)
    job = Job.at(model, panel.shape, panel.locations if model.needs_mesh else None)
    solver = job.solver()
    memory = _PROCESS_BYTES + cells * (1000 + 80 * points + 40 * len(model.covariates))
    memory += job.memory(solver)
    seconds = 0.05 + 2 * points * job.seconds(solver) + 3 * (solver in _IN_JAX)
    if model.engine == "nuts":
        memory += _JAX_BYTES + 500 * model.draws * (cells + job.nodes * panel.shape[1])
        seconds += 10 + 4e-5 * model.draws * cells
    gains = job.solver(on_gpu=True) in _IN_JAX or (model.engine == "nuts" and cells > 20_000)
    return Cost(seconds, int(memory), gains)
