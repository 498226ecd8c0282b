"""The space-time solver: dense weekly blocks in JAX, in double precision."""

import jax
import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference import jax_setup
from covidst_dist.inference.solvers import block_kernels as kernels
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.inference.solvers.block_layout import Arrangement
from covidst_dist.model.latent import LatentModel

#: Matrices are solved in slabs of one width, which is compiled once.
_SLAB = 32


class BlockSolver:
    name = "block"
    draws = 0

    def __init__(self, latent: LatentModel) -> None:
        jax_setup.configure()
        self.latent, self.arranged = latent, Arrangement(latent)
        self.static_root = latent.root[:, self.arranged.static]
        with jax.enable_x64():
            self.layout = jax.device_put(self.arranged.layout)
        self.device = self.layout.is_week.device.device_kind

    def factorise(self, weights: Array, site_precision: Array) -> "BlockFactor":
        arranged, root = self.arranged, self.static_root
        corner = arranged.corner.copy()
        prior = root.T @ (root * weights[self.latent.piece_of_row, None])
        corner[: len(arranged.static), : len(arranged.static)] = prior.toarray()
        precision = arranged.by_block(site_precision.reshape(arranged.weeks, -1))
        with jax.enable_x64():
            factored = kernels.factorise(
                self.layout, weights[arranged.core_pieces], precision, corner, arranged.has_cells
            )
        return BlockFactor(self, factored)


class BlockFactor:
    def __init__(self, solver: BlockSolver, factored: kernels.Factored) -> None:
        self._solver, self._factored = solver, factored

    @property
    def log_det(self) -> float:
        return float(self._factored.log_det)

    def solve(self, right: Array) -> Array:
        if right.size == len(right):
            return self._solve_slab(right.reshape(-1, 1)).reshape(right.shape)
        padded = np.pad(right, [(0, 0), (0, -right.shape[1] % _SLAB)])
        slabs = np.split(padded, padded.shape[1] // _SLAB, axis=1)
        return np.hstack([self._solve_slab(slab) for slab in slabs])[:, : right.shape[1]]

    def _solve_slab(self, right: Array) -> Array:
        layout, arranged = self._solver.layout, self._solver.arranged
        of_state = arranged.by_block(right[arranged.core_entries])
        of_corner = np.zeros((len(arranged.corner), right.shape[1]))
        of_corner[: len(arranged.static)] = right[arranged.static]
        with jax.enable_x64():
            state, corner = jax.device_get(
                kernels.solve(layout, self._factored, of_state, of_corner)
            )
        solution = np.empty_like(right)
        solution[arranged.core_entries] = arranged.by_week(state)
        solution[arranged.static] = corner[: len(arranged.static)]
        return solution

    def variances(self) -> Variances:
        solver, arranged, latent = self._solver, self._solver.arranged, self._solver.latent
        with jax.enable_x64():
            found = kernels.variances(solver.layout, self._factored, arranged.has_cells)
            predictor, core_traces, interaction, time = jax.device_get(found)
        static = np.asarray(self._factored.corner_inverse)[
            : len(arranged.static), : len(arranged.static)
        ]
        by_row = solver.static_root.multiply(solver.static_root @ static).sum(axis=1)
        traces = np.bincount(latent.piece_of_row, by_row)
        traces[arranged.core_pieces] = core_traces.sum(axis=0)

        effects = {
            "time": time.ravel()[: arranged.weeks],
            "interaction": interaction.ravel()[: len(latent.regression.matrix)],
        }
        for name, spans in latent.terms.items():
            if name not in effects:
                places, field = (
                    np.searchsorted(arranged.static, [np.r_[s] for s in spans]),
                    latent.last_fields[name],
                )
                total = sum(static[np.ix_(a, b)] for a in places for b in places)
                effects[name] = field.along_axis(field.along_axis(np.asarray(total)).T).diagonal()
        effects["coefficient"] = static.diagonal()[-len(latent.regression.terms) :]
        return Variances(
            arranged.by_week(predictor).ravel(),
            traces,
            np.concatenate([effects[name] for name in latent.effect_spans]),
        )
