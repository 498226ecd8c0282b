"""The solver for maps too large to factorise: iterative solves, and variances from draws.

The draws reuse one stream of noise, so the estimates are smooth in the hyperparameters and the same
in every run. There is no log determinant; the engine integrates its gradient instead.
"""

from collections.abc import Iterator

import jax
import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference import jax_setup
from covidst_dist.inference.solvers.base import Sampled, Variances
from covidst_dist.inference.solvers.conjugate_gradients import ConjugateGradients, Parts
from covidst_dist.inference.solvers.lines import Lines
from covidst_dist.model.prior_draws import PriorSampler
from covidst_dist.model.vector import LatentVector

#: Sides solved together hold about this many cells.
_CELLS_AT_ONCE = {"cpu": 700_000, "gpu": 20_000_000}
#: The squared error of a solve, as a share of its square. The engine refines a mean in steps.
_ERROR, _MEAN_ERROR = 1e-4, 1e-3
#: A mean's error that is not worth another step, in squared posterior sds over all effects.
_NEGLIGIBLE = 0.003


class MatrixFreeSolver:
    name = "matrix_free"

    def __init__(self, latent: LatentVector) -> None:
        jax_setup.configure()
        self.latent, self.parts = latent, Parts(latent)
        device = next(iter(jax.numpy.zeros(1).devices()))
        self.device = device.device_kind
        cells = len(latent.regression.matrix)
        at_once = _CELLS_AT_ONCE.get(device.platform, _CELLS_AT_ONCE["gpu"]) // cells
        #: How many draws the variances rest on. The engine raises it for its last sweep.
        self.draws = 2 * int(np.clip(round(4 * (750_000 / cells) ** 0.5), 4, 64))
        self.sides = (
            max(n for n in range(1, max(at_once, 1) + 1) if self.draws % n == 0)
            if at_once < self.draws
            else self.draws
        )

    def factorise(self, weights: Array, site_precision: Array) -> "MatrixFreeFactor":
        return MatrixFreeFactor(self, weights, site_precision)


class MatrixFreeFactor:
    log_det = np.nan

    def __init__(self, solver: MatrixFreeSolver, weights: Array, site_precision: Array) -> None:
        self._solver, self._weights, self._sites = solver, weights, site_precision
        self._iteration = ConjugateGradients(solver.parts, weights, site_precision)

    def solve(self, right: Array) -> Array:
        if right.ndim == 1:
            return self._iteration.solve(right[:, None], _MEAN_ERROR, _NEGLIGIBLE)[:, 0]
        count = right.shape[1]
        sides = self._solver.sides if count > 1 else 1
        # One width is compiled once.
        padded = np.pad(right, [(0, 0), (0, -count % sides)])
        slabs = np.split(padded, padded.shape[1] // sides, axis=1)
        return np.hstack([self._iteration.solve(slab, _ERROR) for slab in slabs])[:, :count]

    def variances(self) -> Variances:
        latent, parts, iteration = self._solver.latent, self._solver.parts, self._iteration
        lines = Lines(
            parts.field,
            iteration.bands,
            iteration.across.diagonal(),
            iteration.sites,
            parts.to_areas,
        )
        halves = np.tile(lines.variance, (2, 1))
        traces, prior_traces = np.zeros((2, len(self._weights)))
        spans, share = latent.effect_spans, 1 / self._solver.draws
        effects = np.zeros(spans["coefficient"].stop)
        effects[spans["interaction"]] = lines.variance
        for numbers, prior_squares, noise in self._noise():
            draws = self.solve(noise)
            own = lines.own_part(noise[parts.span])
            for number, left in zip(numbers, (latent.predictor(draws) - own).T, strict=True):
                halves[number % 2] += 2 * share * left**2
            drawn = latent.effects(draws)
            drawn["interaction"] -= own
            effects += share * (np.concatenate(list(drawn.values())) ** 2).sum(axis=1)
            traces += share * sum(map(latent.squares, draws.T))
            prior_traces += share * prior_squares
        # A site cannot hold more than all of its cell's precision, whatever the draws say.
        sites = np.maximum(self._sites, 1e-300)
        ceiling = (1 - 0.05 * (1 - sites * lines.variance)) / sites
        predictor = np.minimum(halves.mean(axis=0), ceiling)
        return Variances(
            predictor,
            traces,
            effects,
            Sampled(prior_traces, np.minimum(halves, ceiling), self._sites @ predictor),
        )

    def _noise(self) -> Iterator[tuple[range, Array, Array]]:
        """Right-hand sides with the covariance H, made from draws of the prior and of the sites."""
        latent, solver, weights = self._solver.latent, self._solver, self._weights
        samplers = [
            PriorSampler(f, weights[latent.field_of_piece == k])
            for k, f in enumerate(latent.fields)
        ]
        by_row, of_sites = weights[latent.piece_of_row], np.sqrt(self._sites)
        for first in range(0, solver.draws, solver.sides):
            numbers = range(first, min(first + solver.sides, solver.draws))
            columns, squares = [], np.zeros(len(weights))
            for rng in map(np.random.default_rng, numbers):
                coefficients = (
                    rng.standard_normal(len(latent.regression.terms)) / weights[-1] ** 0.5
                )
                rows = latent.root @ np.concatenate(
                    [*(draw(rng) for draw in samplers), coefficients]
                )
                squares += np.bincount(latent.piece_of_row, rows**2)
                columns.append(
                    latent.root.T @ (by_row * rows)
                    + latent.gather(of_sites * rng.standard_normal(len(of_sites)))
                )
            yield numbers, squares, np.column_stack(columns)
