"""Random walks over weeks, scaled to unit typical variance and summing to zero."""

from operator import itemgetter

import numpy as np
from scipy import sparse

from covidst_dist.model.covariates import COEFFICIENT_VARIANCE
from covidst_dist.model.field import Field, Structure, fixed_shape, sum_of_all
from covidst_dist.model.maths import log


def scale_factor(weeks: int, order: int) -> float:
    """The geometric mean of the diagonal of the pseudo-inverse of D'D."""
    # Summing steps, then removing the polynomial part, inverts D without its ill conditioning.
    paths = np.eye(weeks)[:, order:]
    for _ in range(order):
        paths = paths.cumsum(axis=0)
    polynomials = np.linalg.qr(np.vander(np.linspace(-1, 1, weeks), order))[0]
    paths -= polynomials @ (polynomials.T @ paths)
    return float(np.exp(np.log((paths**2).sum(axis=1)).mean()))


def first_order(weeks: int, prefix: str) -> list[Field]:
    structure = fixed_shape(_scaled_differences(weeks, 1), sum_of_all(weeks))
    return [Field("time", "week", structure, itemgetter(f"{prefix}_sd"))]


def second_order(weeks: int, prefix: str) -> list[Field]:
    """The linear trend is free: its slope has the vague prior of a coefficient."""
    time = np.arange(weeks) - (weeks - 1) / 2
    # Stated for the middle step alone, which keeps the precision banded.
    slope = time.std(ddof=1) * _differences(weeks, 1)[[(weeks - 1) // 2]]
    structure = Structure(
        [_scaled_differences(weeks, 2), slope],
        lambda sd, _: [sd**-2, 1 / COEFFICIENT_VARIANCE],
        lambda sd, _: -2 * (weeks - 2) * log(sd),
        sum_of_all(weeks),
        free=time[:, None],
    )
    return [Field("time", "week", structure, itemgetter(f"{prefix}_sd"))]


def _differences(weeks: int, order: int) -> sparse.csr_array:
    return sparse.csr_array(np.diff(np.eye(weeks), order, axis=0))


def _scaled_differences(weeks: int, order: int) -> sparse.csr_array:
    return scale_factor(weeks, order) ** 0.5 * _differences(weeks, order)
