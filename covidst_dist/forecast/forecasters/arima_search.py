"""The choice of an ARIMA model: differences by KPSS tests, then orders by a stepwise AICc search.

A backtest fits tens of thousands of such models, which would take a library many minutes.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.forecasters.arma import filtered, fit_arma

_MOST_DIFFERENCES, _HIGHEST_ORDER = 2, 5
#: The 5% point of the KPSS statistic for level stationarity.
_KPSS_LIMIT = 0.463
#: A model with a root nearer to the unit circle is as good as unstable.
_SMALLEST_ROOT = 1.01
_STEPS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


class Arima(NamedTuple):
    ar: Array
    differences: int
    ma: Array
    #: Of the differenced series.
    mean: float
    variance: float
    aicc: float


def choose(series: Array) -> Arima:
    differences, changes = 0, series
    while differences < _MOST_DIFFERENCES and len(changes) > 4 and kpss(changes) > _KPSS_LIMIT:
        differences, changes = differences + 1, np.diff(changes)
    if np.ptp(changes) <= 1e-12 * np.abs(series).max():
        return Arima(np.empty(0), differences, np.empty(0), changes[0], 0.0, -np.inf)
    may_have_mean = differences < 2
    highest = min(_HIGHEST_ORDER, len(series) // 3)
    tried: dict[tuple[int, int, bool], Arima] = {}

    def aicc(key: tuple[int, int, bool]) -> float:
        if not 0 <= min(key[:2]) <= max(key[:2]) <= highest:
            return np.inf
        if key not in tried:
            tried[key] = fit(changes, differences, *key)
        return tried[key].aicc

    starts = [(p, q, may_have_mean) for p, q in ((0, 0), (2, 2), (1, 0), (0, 1))]
    best: tuple[int, int, bool] | None = min([(0, 0, False), *starts], key=aicc)
    while best:
        p, q, has_mean = found = best
        near = [(p + dp, q + dq, has_mean) for dp, dq in _STEPS]
        near += [(p, q, not has_mean)] * may_have_mean
        best = next((key for key in near if aicc(key) < aicc(found)), None)
    return tried[found]


def fit(changes: Array, differences: int, p: int, q: int, has_mean: bool) -> Arima:
    """By exact maximum likelihood."""
    size, parameters = len(changes), p + q + has_mean + 1
    if size - parameters < 2:
        return Arima(np.zeros(p), differences, np.zeros(q), 0.0, float(changes.var()), np.inf)
    ar, ma, mean, squares, deviance, is_stable = fit_arma(changes, p, q, has_mean, _SMALLEST_ROOT)
    aicc = deviance + 2 * parameters * size / (size - parameters - 1) if is_stable else np.inf
    return Arima(ar, differences, ma, mean, squares / (size - parameters + 1), aicc)


def predict(model: Arima, series: Array, lead: int) -> tuple[float, float]:
    """The mean and the sd of the value `lead` steps after the series."""
    changes = np.diff(series, model.differences) - model.mean
    path = model.mean + filtered(changes, model.ar, model.ma, lead)[2]
    impulse = lfilter(np.r_[1, model.ma], np.r_[1, -model.ar], np.arange(lead) == 0)
    for order in reversed(range(model.differences)):
        path, impulse = np.diff(series, order)[-1] + path.cumsum(), impulse.cumsum()
    return float(path[-1]), float(np.sqrt(model.variance * impulse @ impulse))


def kpss(series: Array) -> float:
    errors, size = series - series.mean(), len(series)
    lags = int(3 * size**0.5 / 13)
    long_run = errors @ errors + 2 * sum(
        (1 - lag / (lags + 1)) * (errors[lag:] @ errors[:-lag]) for lag in range(1, lags + 1)
    )
    return float((errors.cumsum() ** 2).sum() / (size * long_run)) if long_run > 0 else 0.0
