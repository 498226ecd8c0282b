"""The exact likelihood of a stationary ARMA model, and its maximum.

All is in plain loops, which Numba compiles far sooner than array expressions.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.compiled import kernel

_kernel = kernel()
_MOST_STEPS = 60
#: In the deviance.
_TOLERANCE = 1e-3


@_kernel
def filtered(series: Array, ar: Array, ma: Array, lead: int) -> tuple[Array, float, Array]:
    """By Kalman's filter: the standardised errors, the log determinant, and the path ahead."""
    size = max(len(ar), len(ma) + 1)
    carry, shock, state = np.zeros(size), np.ones(size), np.zeros(size + 1)
    for i in range(size):
        carry[i] = ar[i] if i < len(ar) else 0.0
        if i:
            shock[i] = ma[i - 1] if i <= len(ma) else 0.0
    covariance = _stationary(carry, shock)
    errors, gain, log_det = np.empty(len(series)), np.zeros(size + 1), 0.0
    is_settled, variance = False, 1.0
    for t in range(len(series)):
        if not is_settled:
            variance = covariance[0, 0]
            log_det += np.log(variance)
            for i in range(size):
                gain[i] = covariance[0, i] / variance
            for i in range(size):
                for j in range(i, size):
                    left = covariance[i + 1, j + 1] - gain[i + 1] * gain[j + 1] * variance
                    covariance[i, j] = left + shock[i] * shock[j]
            is_settled = variance < 1 + 1e-9
        error = series[t] - state[0]
        errors[t] = error / np.sqrt(variance)
        for i in range(size):
            state[i] = carry[i] * series[t] + state[i + 1] + gain[i + 1] * error
    path = np.empty(lead)
    for t in range(lead):
        path[t] = state[0]
        for i in range(size):
            state[i] = carry[i] * path[t] + state[i + 1]
    return errors, log_det, path


@_kernel
def _stationary(carry: Array, shock: Array) -> Array:
    """The upper triangle of the state's covariance, with a border of zeros.

    Each entry follows from the next along its diagonal and the first row, which a small system
    then gives.
    """
    size = len(carry)
    system = np.zeros((size, size + 1))
    for k in range(size):
        system[k, k] += 1.0
        for i in range(size - k):
            j = i + k
            system[k, 0] -= carry[i] * carry[j]
            if j + 1 < size:
                system[k, j + 1] -= carry[i]
            if i + 1 < size:
                system[k, i + 1] -= carry[j]
            system[k, size] += shock[i] * shock[j]
    first = _solve(system)
    found = np.zeros((size + 1, size + 1))
    for i in range(size - 1, -1, -1):
        for j in range(i, size):
            found[i, j] = found[i + 1, j + 1] + shock[i] * shock[j] + carry[i] * carry[j] * first[0]
            found[i, j] += carry[i] * first[j + 1] + carry[j] * first[i + 1]
    return found


@_kernel
def _solve(system: Array) -> Array:
    """With the right side as the last column, and a zero after the answer. At this size, calling
    LAPACK would cost more than the elimination."""
    size = len(system)
    for k in range(size):
        pivot = k
        for i in range(k, size):
            if abs(system[i, k]) > abs(system[pivot, k]):
                pivot = i
        for j in range(size + 1):
            system[k, j], system[pivot, j] = system[pivot, j], system[k, j]
        for i in range(size):
            share = system[i, k] / system[k, k] if i != k else 0.0
            for j in range(k, size + 1):
                system[i, j] -= share * system[k, j]
    found = np.zeros(size + 1)
    for k in range(size):
        found[k] = system[k, size] / system[k, k]
    return found


@_kernel
def _coefficients(unbounded: Array, sign: float) -> Array:
    """From partial autocorrelations, so that any values give a stationary or invertible model."""
    found = np.zeros(len(unbounded))
    for k in range(len(found)):
        partial = np.tanh(unbounded[k])
        for i in range((k + 1) // 2):
            a, b = found[i], found[k - 1 - i]
            found[i], found[k - 1 - i] = a - partial * b, b - partial * a
        found[k] = sign * partial
    return found


@_kernel
def _roots_beyond(coefficients: Array, sign: float, radius: float) -> bool:
    """Whether 1 - sign (c1 z + c2 z^2 + ...) has no root within the radius, by Schur's test."""
    scaled = np.empty(len(coefficients))
    for i in range(len(scaled)):
        scaled[i] = sign * coefficients[i] * radius ** (i + 1)
    for k in range(len(scaled) - 1, -1, -1):
        partial = scaled[k]
        if not abs(partial) < 1:
            return False
        for i in range((k + 1) // 2):
            a, b, rest = scaled[i], scaled[k - 1 - i], 1 - partial**2
            scaled[i], scaled[k - 1 - i] = (a + partial * b) / rest, (b + partial * a) / rest
    return True


@_kernel
def _residuals(series: Array, theta: Array, p: int, q: int) -> tuple[Array, float, float]:
    """Terms whose sum of squares the likelihood falls with; that sum; and the errors' own."""
    centred = series.copy()
    if len(theta) > p + q:
        for t in range(len(series)):
            centred[t] -= theta[p + q]
    ar, ma = _coefficients(theta[:p], 1.0), _coefficients(theta[p : p + q], -1.0)
    # A literal would have the filter compiled a second time.
    errors, log_det, _ = filtered(centred, ar, ma, np.int64(0))
    scale, squares = np.exp(log_det / (2 * len(series))), 0.0
    for t in range(len(errors)):
        squares += errors[t] ** 2
        errors[t] *= scale
    return errors, squares * scale**2, squares


@_kernel
def fit_arma(
    series: Array, p: int, q: int, has_mean: bool, radius: float
) -> tuple[Array, Array, float, float, float, bool]:
    """By Levenberg and Marquardt's steps: the coefficients, the mean, the errors' sum of squares,
    the deviance, and whether all roots lie beyond the radius."""
    size, count = len(series), p + q + has_mean
    theta = np.zeros(count)
    if has_mean:
        theta[p + q] = series.sum() / size
    errors, loss, squares = _residuals(series, theta, p, q)
    slopes, damping, unit = np.empty((count + 1, size)), 0.1, np.sqrt(loss / size)
    for _ in range(_MOST_STEPS if p + q else 0):
        for k in range(count):
            step, moved = 1e-6 * (unit if k == p + q else 1.0), theta.copy()
            moved[k] += step
            shifted = _residuals(series, moved, p, q)[0]
            for t in range(size):
                slopes[k, t], slopes[count, t] = (shifted[t] - errors[t]) / step, -errors[t]
        before = loss
        while damping < 1e8:
            system = np.zeros((count, count + 1))
            for i in range(count):
                for j in range(count + 1):
                    for t in range(size):
                        system[i, j] += slopes[i, t] * slopes[j, t]
                system[i, i] += damping * (size if i == p + q else loss)
            trial = _solve(system)[:count]
            for k in range(count):
                trial[k] += theta[k]
            found = _residuals(series, trial, p, q)
            if found[1] < loss:
                theta, damping = trial, damping / 5
                errors, loss, squares = found
                break
            damping *= 5
        if size * np.log(before / loss) < _TOLERANCE:
            break
    ar, ma = _coefficients(theta[:p], 1.0), _coefficients(theta[p : p + q], -1.0)
    deviance = size * (np.log(2 * np.pi * loss / size) + 1)
    is_stable = _roots_beyond(ar, 1.0, radius) and _roots_beyond(ma, -1.0, radius)
    return ar, ma, theta[p + q] if has_mean else 0.0, squares, deviance, is_stable
