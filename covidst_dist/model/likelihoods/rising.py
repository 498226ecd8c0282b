"""The factor by which overdispersion changes the probability of a count."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.model.maths import Number, log, log_gamma, namespace

_STIRLING_FROM = 100.0
#: Up to here, the difference of two log gammas is still right to about 1e-10.
_DIRECT_UP_TO = 2e4


def log_rising_ratio(shape: Number, y: Array) -> Number:
    """log(Gamma(shape + y) / (Gamma(shape) shape^y)), which must vanish as the shape grows."""
    xp = namespace(shape)
    direct = log_gamma(shape + y) - log_gamma(shape) - y * log(shape)
    if xp is np and np.max(shape) < _DIRECT_UP_TO:
        return direct
    total = shape + y
    series = (1 / total - 1 / shape) / 12 - (total**-3 - shape**-3) / 360
    stirling = (total - 0.5) * xp.log1p(y / shape) - y + series
    return xp.where(shape < _STIRLING_FROM, direct, stirling)
