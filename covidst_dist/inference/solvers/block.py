"""The space-time solver: dense weekly blocks in JAX, in double precision."""

import jax
import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference import jax_setup
from covidst_dist.inference.solvers import block_kernels as kernels
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.inference.solvers.block_layout import Split
from covidst_dist.model.latent import LatentModel

#: Matrices are solved in slabs of one width, which is compiled once.
_SLAB = 32


class BlockSolver:
    name = "block"

    def __init__(self, latent: LatentModel) -> None:
        jax_setup.configure()
        self.latent, self.split = latent, Split(latent)
        self.static_root = latent.root[:, self.split.static]
        with jax.enable_x64():
            self.layout = jax.device_put(self.split.layout)
        self.device = self.layout.is_week.device.device_kind

    def factorise(self, weights: Array, site_precision: Array) -> "BlockFactor":
        split, root = self.split, self.static_root
        corner = split.corner.copy()
        prior = root.T @ (root * weights[self.latent.piece_of_row, None])
        corner[: len(split.static), : len(split.static)] = prior.toarray()
        precision = split.by_block(site_precision.reshape(split.weeks, -1))
        with jax.enable_x64():
            factored = kernels.factorise(
                self.layout, weights[split.core_pieces], precision, corner, split.has_cells
            )
        return BlockFactor(self, factored)


class BlockFactor:
    def __init__(self, solver: BlockSolver, factored: kernels.Factored) -> None:
        self._solver, self._factored = solver, factored

    @property
    def log_det(self) -> float:
        return float(self._factored.log_det)

    def solve(self, right: Array) -> Array:
        if right.ndim == 1:
            return self._solve_slab(right[:, None])[:, 0]
        padded = np.pad(right, [(0, 0), (0, -right.shape[1] % _SLAB)])
        slabs = np.split(padded, padded.shape[1] // _SLAB, axis=1)
        return np.hstack([self._solve_slab(slab) for slab in slabs])[:, : right.shape[1]]

    def _solve_slab(self, right: Array) -> Array:
        layout, split = self._solver.layout, self._solver.split
        of_state = split.by_block(right[split.core_entries])
        of_corner = np.zeros((len(split.corner), right.shape[1]))
        of_corner[: len(split.static)] = right[split.static]
        with jax.enable_x64():
            state, corner = jax.device_get(
                kernels.solve(layout, self._factored, of_state, of_corner)
            )
        solution = np.empty_like(right)
        solution[split.core_entries] = split.by_week(state)
        solution[split.static] = corner[: len(split.static)]
        return solution

    def variances(self) -> Variances:
        solver, split, latent = self._solver, self._solver.split, self._solver.latent
        with jax.enable_x64():
            found = kernels.variances(solver.layout, self._factored, split.has_cells)
            predictor, core_traces, interaction, time = jax.device_get(found)
        static = np.asarray(self._factored.corner_inverse)[: len(split.static), : len(split.static)]
        by_row = solver.static_root.multiply(solver.static_root @ static).sum(axis=1)
        traces = np.bincount(latent.piece_of_row, by_row)
        traces[split.core_pieces] = core_traces.sum(axis=0)

        areas, terms = latent.shape[0], len(latent.regression.terms)
        parts = len(latent.terms.get("space", []))
        among_areas = static[:-terms, :-terms].reshape(parts, areas, parts, areas)
        effects = {
            "space": np.einsum("aibi->i", among_areas),
            "time": time.ravel()[: split.weeks],
            "interaction": interaction.ravel()[: split.weeks * areas],
            "coefficient": static.diagonal()[-terms:],
        }
        return Variances(
            split.by_week(predictor).ravel(),
            traces,
            np.concatenate([effects[name] for name in latent.effect_spans]),
        )
