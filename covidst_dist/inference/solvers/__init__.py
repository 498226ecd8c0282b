"""Exact solvers behind one interface, and the choice among them."""

from importlib import import_module

from covidst_dist.inference import cost
from covidst_dist.inference.solvers.base import Solver
from covidst_dist.model.latent import LatentModel

#: Imported on use, so that a model which needs no JAX never waits for it.
_SOLVERS = {
    "dense": "DenseSolver",
    "sparse": "SparseSolver",
    "block": "BlockSolver",
    "matrix_free": "MatrixFreeSolver",
}


def solver_for(latent: LatentModel) -> Solver:
    name = latent.model.solver
    if name == "auto":
        name = "block" if _blocks_are_quicker(latent) else "sparse"
    return getattr(import_module(f"{__name__}.{name}"), _SOLVERS[name])(latent)


def _blocks_are_quicker(latent: LatentModel) -> bool:
    if cost.suits_blocks(latent.model, latent.shape, on_gpu=False):
        return True
    if not cost.suits_blocks(latent.model, latent.shape, on_gpu=True):
        return False
    import jax

    return jax.default_backend() != "cpu"
