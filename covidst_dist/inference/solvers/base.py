"""The linear algebra that the engine asks for.

With piece weights c and site precisions w, the latent vector has the posterior precision
H = sum_k c_k B_k'B_k + A' diag(w) A, and the covariance S: H's inverse where the zero sums hold.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from covidst_dist.core.arrays import Array


class Sampled(NamedTuple):
    """What comes with variances that are estimated from draws."""

    #: The same estimate of the traces under the prior, whose errors are much alike.
    prior_traces: Array
    #: The predictor's variances from each half of the draws.
    halves: Array
    #: The sum of site precision times variance: the degrees of freedom of the whole fit.
    freedom: float


class Variances(NamedTuple):
    #: diag(A S A'), by cell.
    predictor: Array
    #: tr(B_k S B_k'), by piece.
    traces: Array
    #: Of each reported term and then the coefficients, end to end.
    effects: Array
    sampled: Sampled | None = None


class Factor(Protocol):
    @property
    def log_det(self) -> float:
        """Of H where the zero sums hold, up to a constant that is the solver's own; or NaN."""

    def solve(self, right: Array) -> Array:
        """S times a vector or a matrix."""

    def variances(self) -> Variances: ...


@runtime_checkable
class Sampling(Protocol):
    """A factor that makes its own draws."""

    def centred_draws(self, count: int, rng: np.random.Generator) -> Iterator[Array]: ...


class Solver(Protocol):
    name: str
    device: str
    #: How many draws its variances rest on; 0 if they are exact.
    draws: int

    def factorise(self, weights: Array, site_precision: Array) -> Factor: ...
