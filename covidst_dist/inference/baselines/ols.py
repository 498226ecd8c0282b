"""Ordinary least squares."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError


@dataclass(frozen=True)
class LeastSquares:
    coefficients: Array
    standard_errors: Array
    degrees_of_freedom: int

    def quantile(self, probability: float) -> Array:
        reach = stdtrit(self.degrees_of_freedom, probability)
        return self.coefficients + reach * self.standard_errors


def ols(design: Array, response: Array) -> LeastSquares:
    rows, columns = design.shape
    if rows <= columns:
        raise InputError(
            f"Least squares needs more exactly known counts than its {columns} terms, and there "
            f"are {rows}. Drop covariates, or use `engine: auto`."
        )
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ (design.T @ response)
    variance = np.square(response - design @ coefficients).sum() / (rows - columns)
    return LeastSquares(coefficients, np.sqrt(variance * np.diag(inverse)), rows - columns)
