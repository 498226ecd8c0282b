"""Which weeks and areas have enough cases for a test of autocorrelation.

Where nearly all counts are zero or suppressed, a ratio or residual only traces the expected counts.
Those vary smoothly, and would pass for autocorrelation.
"""

import numpy as np

from covidst_dist.core.arrays import Array

FEWEST_WITH_CASES = 5


def informative(values: Array, count: Array, axis: int) -> Array:
    """The values, with NaN all along the axis where too few counts are known to be above 0."""
    is_enough = (np.nan_to_num(count) != 0).sum(axis, keepdims=True) >= FEWEST_WITH_CASES
    return np.where(is_enough, values, np.nan)
