"""An ARIMA model for each area, chosen afresh at each origin as Hyndman and Khandakar (2008) do."""

import numpy as np
from scipy.special import ndtri

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.forecasters import naive
from covidst_dist.forecast.forecasters.arima_search import choose, predict
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, Forecast, suppression_errors
from covidst_dist.inference.quadrature import NODES, WEIGHTS

_MOST_WEEKS = 104
_FEWEST_VALUES = 5
#: Counts span orders of magnitude. This root steadies their variance, and bears zeros.
_ROOT = 4


def forecast(history: History, lead: int, rng: np.random.Generator) -> Forecast:
    """An area with too few values gets the naive forecast."""
    values = history.values[:, -_MOST_WEEKS:]
    series = values if history.is_share else (values + 1) ** (1 / _ROOT)
    mean, sd = np.array([_area(each, lead) for each in series]).T

    def restored(standard: Array) -> Array:
        points = np.maximum(mean + sd * standard, 0)
        return np.clip(points if history.is_share else points**_ROOT - 1, 0, history.largest)

    means = restored(np.zeros(1)) if history.is_share else WEIGHTS @ restored(NODES)
    quantiles = restored(ndtri(LEVELS)[:, None]).T + suppression_errors(history)
    quantiles = np.clip(quantiles, 0, history.largest)
    if (short := np.isnan(mean)).any():
        last = naive.forecast(history, lead, rng)
        means[short], quantiles[short] = last.mean[short], last.quantiles[short]
    return Forecast(means, quantiles)


def _area(series: Array, lead: int) -> tuple[float, float]:
    """Gaps within the series are bridged by straight lines; one at its end lengthens the lead."""
    known = np.flatnonzero(np.isfinite(series))
    if len(known) < _FEWEST_VALUES:
        return np.nan, np.nan
    filled = np.interp(np.arange(known[0], known[-1] + 1), known, series[known])
    return predict(choose(filled), filled, lead + len(series) - 1 - known[-1])
