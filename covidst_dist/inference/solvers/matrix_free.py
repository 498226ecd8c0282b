"""The solver for maps too large to factorise: iterative solves, and variances from draws.

The draws reuse one stream of noise, so the estimates are smooth in the hyperparameters and the same
in every run. There is no log determinant; the engine integrates its gradient instead.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.threads import Result, in_threads, thread_count
from covidst_dist.inference import jax_setup
from covidst_dist.inference.cost import draws_for
from covidst_dist.inference.solvers.base import Sampled, Variances
from covidst_dist.inference.solvers.conjugate_gradients import ConjugateGradients, Parts
from covidst_dist.inference.solvers.lines import Lines
from covidst_dist.inference.solvers.pieces import Pieces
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
        self.latent, self.parts, self.pieces = latent, Parts(latent), Pieces(latent)
        device = self.parts.device
        self.device = device.device_kind
        cells = len(latent.regression.matrix)
        at_once = _CELLS_AT_ONCE.get(device.platform, _CELLS_AT_ONCE["gpu"]) // cells
        #: How many draws the variances rest on. The engine raises it for its last sweep.
        self.draws = draws_for(cells)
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
        self._samplers = [
            PriorSampler(field, weights[solver.latent.field_of_piece == k])
            for k, field in enumerate(solver.latent.fields)
        ]

    def solve(self, right: Array) -> Array:
        if right.size == len(right):
            bounds = (_MEAN_ERROR, _NEGLIGIBLE) if right.ndim == 1 else (_ERROR, 0.0)
            return self._iteration.solve(right.reshape(1, -1), *bounds).reshape(right.shape)
        return np.vstack(list(self._by_slab(self._solve_slab, right.T))).T

    def centred_draws(self, count: int, rng: np.random.Generator) -> Iterator[Array]:
        def draw(streams: Sequence[np.random.Generator]) -> Array:
            noise = in_threads(lambda stream: self._noise(stream)[0], streams)
            return self._solve_slab(list(noise)).T

        return self._by_slab(draw, rng.spawn(count))

    def variances(self) -> Variances:
        solver, iteration = self._solver, self._iteration
        latent, parts, pieces = solver.latent, solver.parts, solver.pieces
        lines = Lines(
            parts.field,
            iteration.bands,
            iteration.across.diagonal(),
            iteration.sites,
            parts.to_areas,
        )

        def squares(noise: Array, prior_draw: Array, draw: Array) -> list[Array]:
            """What one draw adds to the predictor's variances, the effects' and both traces."""
            own = lines.own_part(noise[parts.span, None])[:, 0]
            drawn = latent.effects(draw)
            drawn["interaction"] -= own
            return [
                (latent.predictor(draw) - own) ** 2,
                np.concatenate(list(drawn.values())) ** 2,
                pieces.squares(draw),
                pieces.squares(prior_draw),
            ]

        def of_slab(numbers: Sequence[int]) -> list[list[Array]]:
            streams = list(map(np.random.default_rng, numbers))
            noise, prior_draws = zip(*in_threads(self._noise, streams), strict=True)
            each = list(zip(noise, prior_draws, self._solve_slab(noise), strict=True))
            return list(in_threads(lambda arguments: squares(*arguments), each))

        spans = latent.effect_spans
        halves, effects = np.zeros((2, len(self._sites))), np.zeros(spans["coefficient"].stop)
        traces, prior_traces = np.zeros((2, len(self._weights)))
        slabs = self._by_slab(of_slab, range(solver.draws))
        for number, found in enumerate(chain.from_iterable(slabs)):
            totals = halves[number % 2], effects, traces, prior_traces
            for total, part in zip(totals, found, strict=True):
                total += part
        halves = lines.variance + 2 / solver.draws * halves
        effects /= solver.draws
        effects[spans["interaction"]] += lines.variance
        # A site cannot hold more than all of its cell's precision, whatever the draws say.
        sites = np.maximum(self._sites, 1e-300)
        ceiling = (1 - 0.05 * (1 - sites * lines.variance)) / sites
        predictor = np.minimum(halves.mean(axis=0), ceiling)
        sampled = Sampled(
            prior_traces / solver.draws, np.minimum(halves, ceiling), self._sites @ predictor
        )
        return Variances(predictor, traces / solver.draws, effects, sampled)

    def _by_slab(self, function: Callable[[Any], Result], items: Any) -> Iterator[Result]:
        """A slab has a thread for each side, so only so many are under way at once."""
        sides = self._solver.sides
        slabs = [items[first : first + sides] for first in range(0, len(items), sides)]
        return in_threads(function, slabs, -(-thread_count() // sides))

    def _solve_slab(self, rows: Sequence[Array]) -> Array:
        # One width is compiled once.
        padded = np.zeros((self._solver.sides, self._solver.latent.size))
        np.stack(rows, out=padded[: len(rows)])
        return self._iteration.solve(padded, _ERROR)[: len(rows)]

    def _noise(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A right-hand side with the covariance H, and the draw from the prior that is in it."""
        latent, weights = self._solver.latent, self._weights
        coefficients = rng.standard_normal(len(latent.regression.terms)) / weights[-1] ** 0.5
        draw = np.concatenate([*(sampler(rng) for sampler in self._samplers), coefficients])
        of_sites = np.sqrt(self._sites) * rng.standard_normal(len(self._sites))
        return self._solver.pieces.times(weights, draw) + latent.gather(of_sites), draw
