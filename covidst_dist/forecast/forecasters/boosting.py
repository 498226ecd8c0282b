"""Gradient boosting, whose depth and number of trees are tuned on the latest weeks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.forecasters.trees import Candidate, forecast_with

_DEPTHS = (2, 4)
_TREES = (25, 50, 100, 200)
_BINS = 63


def _learn(
    x: Array, y: Array, weights: Array, seed: int, settings: dict[str, Any] | None
) -> Iterator[Candidate]:
    # A column may begin only in later weeks, and the library cannot bin one that is all gaps.
    x = np.where(np.isnan(x).all(axis=0), 0.0, x)
    edges = [_edges(column, weights) for column in x.T]
    binned = _binned(x, edges)
    for depth in [settings["max_depth"]] if settings else _DEPTHS:
        booster = HistGradientBoostingRegressor(
            learning_rate=0.03,
            max_depth=depth,
            min_samples_leaf=30,
            max_features=0.4,
            l2_regularization=20,
            max_bins=_BINS,
            early_stopping=False,
            max_iter=settings["max_iter"] if settings else _TREES[-1],
            random_state=seed,
        ).fit(binned, y, weights)
        for trees in [booster.max_iter] if settings else _TREES:
            predict = partial(_predict, booster, edges, trees)
            yield {"max_depth": depth, "max_iter": trees}, predict


def _edges(column: Array, weights: Array) -> Array:
    """The library's own bins. It would sort the column again for each edge, in most of its time."""
    is_known = ~np.isnan(column)
    if len(distinct := np.unique(column[is_known])) <= _BINS:
        return (distinct[1:] + distinct[:-1]) / 2
    shares = np.arange(1, _BINS) / _BINS
    return np.quantile(column[is_known], shares, weights=weights[is_known], method="inverted_cdf")


def _binned(x: Array, edges: list[Array]) -> Array:
    return np.where(np.isnan(x), np.nan, np.column_stack([*map(np.searchsorted, edges, x.T)]))


def _predict(
    booster: HistGradientBoostingRegressor, edges: list[Array], trees: int, x: Array
) -> Array:
    return next(islice(booster.staged_predict(_binned(x, edges)), trees - 1, None))


forecast = partial(forecast_with, _learn)
