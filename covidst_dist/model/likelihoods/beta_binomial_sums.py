"""The distribution function of the beta-binomial, which has no closed form."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.compiled import kernel


@kernel()
def cumulative(columns: Array) -> Array:
    """P(Y <= y), from rows with y, the trials, the two shapes and P(Y = y).

    The sum runs away from the mean, where terms that are too small to matter stay so.
    """
    found = np.empty(columns.shape[1])
    for i in range(len(found)):
        y, size, a, b, own = columns[:, i]
        is_above = y > size * a / (a + b)
        if is_above:
            y, a, b = size - y, b, a
        term, beyond = own, 0.0
        while y > 0 and (term > 1e-17 or a < 1):
            term *= y * (size - y + b) / ((size - y + 1) * (y - 1 + a))
            beyond += term
            y -= 1
        found[i] = 1 - beyond if is_above else own + beyond
    return found
