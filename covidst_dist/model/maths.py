"""Lets one formula serve NumPy for the fast engine and JAX for NUTS."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

#: A float, a NumPy array or a JAX array.
Number = Any
#: Hyperparameters by name, on their natural scale.
Values = Mapping[str, Number]


def namespace(value: Number) -> Any:
    return np if isinstance(value, float | int | np.ndarray) else value.__array_namespace__()


def log(value: Number) -> Number:
    return namespace(value).log(value)


def softplus(value: Number) -> Number:
    xp = namespace(value)
    if xp is not np:
        return xp.logaddexp(value, 0.0)
    # Several times quicker than np.logaddexp, which is not vectorised.
    return np.maximum(value, 0.0) + np.log1p(np.exp(-np.abs(value)))


def logistic(value: Number) -> Number:
    return namespace(value).exp(-softplus(-value))


def log_gamma(value: Number) -> Number:
    if namespace(value) is np:
        return special.gammaln(value)
    from jax.scipy.special import gammaln

    return gammaln(value)
