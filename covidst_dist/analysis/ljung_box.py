"""The Ljung-Box test of autocorrelation, for many series at once."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from covidst_dist.core.arrays import Array

FEWEST_WEEKS = 5
_MOST_LAGS = 10


def ljung_box(series: Array, lags: int | None = None) -> pd.DataFrame:
    """A row for each row of `series`. By default, lags up to a fifth of its length, or 10.

    With gaps, each lag is weighed by the pairs of known values that it has.
    """
    is_known = np.isfinite(series)
    known = is_known.sum(axis=1)
    lags = min(lags or min(_MOST_LAGS, max(1, series.shape[1] // 5)), series.shape[1] - 1)
    filled = np.where(is_known, series, 0)
    centred = is_known * (filled - (filled.sum(axis=1) / np.maximum(known, 1))[:, None])
    squares = np.square(centred).sum(axis=1)
    is_testable = (known >= FEWEST_WEEKS) & (squares > 1e-24 * np.square(filled).sum(axis=1))
    squares[~is_testable] = np.nan
    statistic, used, first = squares * 0, np.zeros(len(series), int), squares * np.nan
    for lag in range(1, lags + 1):
        correlation = np.einsum("at,at->a", centred[:, lag:], centred[:, :-lag]) / squares
        pairs = (is_known[:, lag:] & is_known[:, :-lag]).sum(axis=1)
        statistic += known * (known + 2) * correlation**2 / np.maximum(pairs, 1)
        used += pairs > 0
        first = correlation if lag == 1 else first
    return pd.DataFrame(
        {
            "weeks": known,
            "lags": used,
            "autocorrelation": first,
            "ljung_box": statistic,
            "p_value": np.where(used > 0, chdtrc(np.maximum(used, 1), statistic), np.nan),
        }
    )
