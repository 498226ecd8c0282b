"""Stored forecasts as the tables that users get."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, REPORTED
from covidst_dist.forecast.scores import SCORES, week_scores

_FORECASTS = ["forecaster", "area", "origin", "week", "horizon", "mean", *REPORTED, "observed"]
_SCORES = ["forecaster", "horizon", "origin", "week", "areas", *SCORES]
_CELL = ["forecaster", "origin", "horizon"]
_HUBVERSE = [
    *("model_id", "origin_date", "target", "horizon", "location", "target_end_date"),
    *("output_type", "output_type_id", "value"),
]


class Made(NamedTuple):
    """One forecaster's forecast of one week."""

    forecaster: str
    #: A position among the weeks.
    origin: int
    horizon: int
    mean: Array
    quantiles: Array
    importance: dict[str, float]
    details: dict[str, float]


class OverOrigins(NamedTuple):
    """The tables that need every stored forecast."""

    forecasts: pd.DataFrame
    weekly_scores: pd.DataFrame
    importance: pd.DataFrame
    #: What each forecaster tuned or estimated, and the ensemble's weights.
    details: pd.DataFrame


class Tables:
    def __init__(self, history: History, weeks: pd.DatetimeIndex) -> None:
        """`history` has the weeks whose counts are final, and `weeks` runs on past the data."""
        self._history, self._weeks = history, weeks

    def over_origins(self, made: Iterable[Made]) -> OverOrigins:
        """In one pass, since each forecast is read from storage."""
        forecasts, scores, importance, details = [], [], [], []
        for each in made:
            keys, week = self._keys(each), each.origin + each.horizon
            forecasts.append(pd.DataFrame(keys | self._by_area(each)))
            if week < len(self._history.weeks) and (
                scored := week_scores(self._history, week, each.mean, each.quantiles)
            ):
                scores.append(keys | scored)
            cell = each.forecaster, keys["origin"], each.horizon
            importance += [(*cell, *pair) for pair in each.importance.items()]
            details += [(*cell, *pair) for pair in each.details.items()]
        return OverOrigins(
            _stacked(forecasts, _FORECASTS),
            pd.DataFrame(scores, columns=_SCORES).astype(dict.fromkeys(SCORES, float)),
            _mean_importance(pd.DataFrame(importance, columns=[*_CELL, "feature", "importance"])),
            pd.DataFrame(details, columns=[*_CELL, "name", "value"]),
        )

    def hubverse(self, made: Iterable[Made]) -> pd.DataFrame:
        areas = self._history.areas.to_numpy()

        def columns(each: Made) -> dict[str, Any]:
            return {
                "model_id": f"covidst-{each.forecaster}",
                "origin_date": self._weeks[each.origin],
                "target": "positivity" if self._history.is_share else "count",
                "horizon": each.horizon,
                "location": np.repeat(areas, len(LEVELS)),
                "target_end_date": self._weeks[each.origin + each.horizon],
                "output_type": "quantile",
                "output_type_id": np.tile(LEVELS, len(areas)),
                "value": each.quantiles.ravel(),
            }

        return _stacked([pd.DataFrame(columns(each)) for each in made], _HUBVERSE)

    def _keys(self, each: Made) -> dict[str, Any]:
        return {
            "forecaster": each.forecaster,
            "horizon": each.horizon,
            "origin": self._weeks[each.origin],
            "week": self._weeks[each.origin + each.horizon],
        }

    def _by_area(self, each: Made) -> dict[str, Any]:
        return {
            "area": self._history.areas.to_numpy(),
            "mean": each.mean,
            **{name: each.quantiles[:, place] for name, place in REPORTED.items()},
            "observed": self._observed(each.origin + each.horizon),
        }

    def _observed(self, week: int) -> Array | float:
        history = self._history
        if week >= len(history.weeks):
            return np.nan
        is_exact = history.lower[:, week] == history.upper[:, week]
        return np.where(is_exact, history.values[:, week], np.nan)


def ranking(forecasts: pd.DataFrame, history: History, names: Array) -> pd.DataFrame:
    """Of one forecaster and origin: the areas from the worst, and for counts by their rate."""
    place = history.areas.get_indexer(forecasts["area"])
    table = forecasts.drop(columns="observed").assign(name=names[place])
    by = "mean"
    if not history.is_share:
        by = "rate"
        table[by] = table["mean"] / history.latest_size[place, -1]
    table["rank"] = table.groupby("horizon")[by].rank(method="min", ascending=False).astype(int)
    first = ["horizon", "week", "rank", "area", "name"]
    table = table[first + [name for name in table.columns if name not in first]]
    return table.sort_values(["horizon", "rank"], kind="stable", ignore_index=True)


def _mean_importance(table: pd.DataFrame) -> pd.DataFrame:
    """Over the origins: the mean importance, and the mean rank, 1 for the most important."""
    keys, table = ["forecaster", "horizon", "feature"], table.astype({"importance": float})
    table["mean_rank"] = table.groupby(_CELL)["importance"].rank(ascending=False)
    table = table.groupby(keys, as_index=False)[["importance", "mean_rank"]].mean()
    return table.sort_values([*keys[:2], "mean_rank"], kind="stable", ignore_index=True)


def _stacked(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    table = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    return table.reindex(columns=columns)
