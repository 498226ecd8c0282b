"""Every predictor that a forecaster may use. A week's values rest on that week and earlier ones."""

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import is_missing
from covidst_dist.forecast.history import History, carried_forward, lagged
from covidst_dist.forecast.levels import excess

TOP = 10
#: How far an area's excess is taken to move in a week, for each length of memory.
_DRIFTS = {"recent": 0.5, "medium": 0.1, "lasting": 0.03}
_MOST_CATEGORIES = 30
#: With less than two years to learn from, the season would only be a name for the week.
_DAYS_FOR_SEASONS = 730

Features = dict[str, Array]


def excesses(history: History, level: Array) -> Features:
    """By area and week: how far the area and its neighbours have been above the overall level."""
    own = {f"{name} excess": excess(history, level, drift) for name, drift in _DRIFTS.items()}
    around = excess(history, level, _DRIFTS["recent"], pooled=True)
    return own | {
        "change in excess": _change(own["recent excess"]),
        "neighbours' excess": around,
        "change in neighbours' excess": _change(around),
    }


def latest_values(history: History) -> Features:
    """By area and week: the target and its lags, its neighbours' plain mean, the top-ten flag."""
    values = carried_forward(history.values if history.is_share else history.count / history.size)
    adjacency = history.graph.adjacency
    neighbours = adjacency @ np.isfinite(values).astype(float)
    place = pd.DataFrame(values).rank(ascending=False, method="max").to_numpy()
    return {
        "last value": values,
        "last value, lag 1": lagged(values, 1),
        "last value, lag 2": lagged(values, 2),
        "neighbours' mean": adjacency @ np.nan_to_num(values) / _or_nan(neighbours),
        "top ten": (place <= TOP).astype(float),
    }


def testing(history: History) -> Features:
    """By area and week: the trials, and how they changed beside those of all areas."""
    if not history.is_share:
        return {}
    logs = np.log(history.latest_size)
    return {"log trials": logs, "change in trials": _change(logs - logs.mean(axis=0))}


def user_columns(history: History) -> Features:
    """By area and week. An infinite value counts as a gap, and a category gets an indicator."""
    found = {}
    for name, values in history.columns.items():
        if values.dtype.kind in "fiub":
            found[name] = carried_forward(np.where(np.isfinite(values), values, np.nan))
            continue
        blank = is_missing(values)
        labels, uses = np.unique(values[~blank].astype(str), return_counts=True)
        for label in labels[np.argsort(-uses, kind="stable")[:_MOST_CATEGORIES]]:
            found[f"{name}[{label}]"] = np.where(blank, np.nan, values == label)
    return found


def overall_signals(history: History, level: Array) -> Features:
    """By week: the course of the overall level and of testing, and the calendar."""
    growth = level - lagged(level, 1)
    found = {"overall growth": growth, "overall growth, lag 1": lagged(growth, 1)}
    if history.is_share:
        found["overall change in trials"] = _change(np.log(history.latest_size.sum(axis=0)))
    if (history.weeks[1] - history.weeks[0]).days == 1:
        found |= {f"weekday {day}": 1.0 * (history.weeks.day_of_week == day) for day in range(7)}
    if (history.weeks[-1] - history.weeks[0]).days >= _DAYS_FOR_SEASONS:
        angle = 2 * np.pi * history.weeks.day_of_year.to_numpy() / 365.25
        for cycles in (1, 2):
            found[f"season, sine {cycles}"] = np.sin(cycles * angle)
            found[f"season, cosine {cycles}"] = np.cos(cycles * angle)
    return found


def overall_changes(columns: Features) -> Features:
    """By week: the change in each column's mean, as a ratio unless the column can be negative."""
    found = {}
    for name, values in columns.items():
        before = lagged(values, 1)
        in_both = np.isfinite(values + before)
        now, before = (
            np.where(in_both, each, 0).sum(axis=0) / _or_nan(in_both.sum(axis=0))
            for each in (values, before)
        )
        change = now - before
        if not (values < 0).any():
            change = 2 * change / _or_nan(now + before)
        if (np.abs(change) > 0).any():
            found[name] = change
    return found


def within_week(values: Array) -> Array:
    """Each area's distance from the week's mean, in the week's sds; 0 where it is unknown."""
    table = pd.DataFrame(values)
    mean, sd = table.mean(), table.std()
    # A column that all areas share has an sd of rounding error.
    return ((table - mean) / sd.where(sd > 1e-9 * mean.abs())).fillna(0.0).to_numpy()


def _change(values: Array) -> Array:
    return np.nan_to_num(values - lagged(values, 1))


def _or_nan(divisor: Array) -> Array:
    return np.where(divisor > 0, divisor, np.nan)
