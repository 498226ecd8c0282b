"""Solvers behind one interface, and the choice among them."""

from importlib import import_module

from covidst_dist.inference import cost
from covidst_dist.inference.solvers.base import Solver
from covidst_dist.model.latent import LatentModel

#: Imported on use, so that a model which needs no JAX never waits for it.
_SOLVERS = {
    "dense": "DenseSolver",
    "sparse": "SparseSolver",
    "block": "BlockSolver",
    "kalman": "KalmanSolver",
    "matrix_free": "MatrixFreeSolver",
}


def solver_for(latent: LatentModel) -> Solver:
    job = cost.Job.of(latent)
    name, on_gpu = job.solver(), job.solver(on_gpu=True)
    # JAX is asked for its device only where that would change the choice.
    if name != on_gpu and import_module("jax").default_backend() != "cpu":
        name = on_gpu
    return getattr(import_module(f"{__name__}.{name}"), _SOLVERS[name])(latent)
