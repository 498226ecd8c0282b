"""How forecasts fared, week by week and over all weeks."""

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.features import TOP
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, PLACES

SCORES = ["rmse", "mae", "wis", "coverage_50", "coverage_95", "top10_named"]


def quantile_losses(observed: Array, quantiles: Array) -> Array:
    """The weighted interval score of each forecast, from the reported quantiles."""
    errors = observed[:, None] - quantiles
    return 2 * ((LEVELS[PLACES] - (errors < 0)) * errors).mean(axis=1)


def week_scores(history: History, week: int, mean: Array, quantiles: Array) -> dict[str, float]:
    """Over the areas with a count in that week; empty if there is none.

    Where counts are suppressed, every value and forecast up to the top of their range counts as
    that top. Leaving those areas out instead would reward a forecaster for aiming high.
    """
    known = history.is_known[:, week]
    if not known.any():
        return {}
    size = history.size[known, week]
    unit = size if history.is_share else 1.0
    floor = np.minimum(history.suppressed_up_to / unit, history.largest) * np.ones(len(size))
    observed = np.maximum(history.upper[known, week] / unit, floor)
    errors = np.maximum(mean[known], floor) - observed
    reported = np.maximum(quantiles[known][:, PLACES], floor[:, None])
    per_head = 1.0 if history.is_share else size
    return {
        "areas": len(size),
        "rmse": np.sqrt((errors**2).mean()),
        "mae": np.abs(errors).mean(),
        "wis": quantile_losses(observed, reported).mean(),
        "coverage_50": ((reported[:, 1] <= observed) & (observed <= reported[:, 3])).mean(),
        "coverage_95": ((reported[:, 0] <= observed) & (observed <= reported[:, 4])).mean(),
        "top10_named": _among_top(mean[known] / per_head)
        @ _among_top(history.count[known, week] / size),
    }


def on_shared_weeks(weekly: pd.DataFrame) -> pd.DataFrame:
    """The rows of those weeks that every forecaster has at that horizon, so that none is spared."""
    present = weekly.groupby(["horizon", "week"])["forecaster"].transform("size")
    return weekly[present == weekly.groupby("horizon")["forecaster"].transform("nunique")]


def overall_scores(weekly: pd.DataFrame) -> pd.DataFrame:
    """By forecaster and horizon. RMSE and `top10_named` are means of weeks, the rest of areas."""
    rows = []
    for (name, horizon), weeks in on_shared_weeks(weekly).groupby(["forecaster", "horizon"]):
        scores = {score: np.average(weeks[score], weights=weeks["areas"]) for score in SCORES}
        scores |= {score: weeks[score].mean() for score in ("rmse", "top10_named")}
        rows.append({"forecaster": name, "horizon": horizon, **scores, "weeks": len(weeks)})
    table = pd.DataFrame(rows, columns=["forecaster", "horizon", *SCORES, "weeks"])
    of_naive = table[table["forecaster"] == "naive"].set_index("horizon")["wis"]
    table["relative_wis"] = table["wis"] / table["horizon"].map(of_naive[of_naive > 0])
    return table.sort_values(["horizon", "wis"], kind="stable", ignore_index=True)


def _among_top(values: Array) -> Array:
    """The chance of being among the highest ten, if ties are broken by lot."""
    ordered = np.sort(-values)
    above, last = ordered.searchsorted(-values, "left"), ordered.searchsorted(-values, "right")
    return np.clip((TOP - above) / (last - above), 0, 1)
