"""A few weighted eigenvalues that stand in for all those of a large sparse matrix.

Only sums like log det(R + sI) are ever needed. These are so smooth in s that weights on a grid of
eigenvalues, fitted at one sparse factorisation per factor of e in s, give them to about seven
digits for every s.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array


class Spectrum(NamedTuple):
    """Positive eigenvalues, each with the number of times that it counts."""

    values: Array
    weights: Array


def fit_spectrum(
    log_det: Callable[[float], float],
    lowest: float,
    highest: float,
    known_sums: Sequence[tuple[Callable[[Array], Array], float]],
) -> Spectrum:
    """From the sum of log(value + shift), bounds on the values, and other sums over them."""
    from scipy.optimize import nnls

    values = np.geomspace(lowest, highest, 200)
    shifts = np.exp(np.arange(np.log(lowest), np.log(highest) + 2))
    terms = [np.log(values + shift) for shift in shifts] + [of(values) for of, _ in known_sums]
    sums = [*map(log_det, shifts), *(total for _, total in known_sums)]
    weights = nnls(np.array(terms), np.array(sums), maxiter=20_000)[0]
    return Spectrum(values[weights > 0], weights[weights > 0])
