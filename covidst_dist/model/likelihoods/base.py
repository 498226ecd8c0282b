"""What a likelihood must state."""

from abc import ABC, abstractmethod

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.model.maths import Number


class Likelihood(ABC):
    """The distribution of a response y, given its size, the predictor eta and a spread.

    The size is the panel's `size_column`, and the spread is the likelihood's own hyperparameter.
    `log_density` must take JAX arrays for eta and the spread too.
    """

    size_column: str | None = "expected"
    hyperparameter: str | None = None
    discrete = True
    #: What the exponential of a coefficient is, or else the coefficient itself.
    measure = "relative risk"

    @abstractmethod
    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number: ...

    def log_kernel(self, y: Number, size: Number, eta: Number, spread: Number) -> Number:
        """`log_density` less its terms in y and the size alone. All four may be JAX arrays."""
        return self.log_density(y, size, eta, spread)

    @abstractmethod
    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array: ...

    @abstractmethod
    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        """The mean and the variance of y."""

    @abstractmethod
    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        """Roughly, and finite even for a zero: the eta that y points to, and its precision."""

    def inverse_link(self, eta: Array) -> Array:
        return np.exp(eta)

    def link(self, level: Array) -> Array:
        return np.log(level)

    def baseline(self, y: Array, size: Array) -> float:
        """The predictor at a relative risk of 1."""
        return 0.0
