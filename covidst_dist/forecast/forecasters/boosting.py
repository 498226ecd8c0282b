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


def _learn(
    x: Array, y: Array, weights: Array, seed: int, settings: dict[str, Any] | None
) -> Iterator[Candidate]:
    # A column may begin only in later weeks, and the library cannot bin one that is all gaps.
    x = np.where(np.isnan(x).all(axis=0), 0.0, x)
    for depth in [settings["max_depth"]] if settings else _DEPTHS:
        booster = HistGradientBoostingRegressor(
            learning_rate=0.03,
            max_depth=depth,
            min_samples_leaf=30,
            max_features=0.4,
            l2_regularization=20,
            max_bins=63,
            early_stopping=False,
            max_iter=settings["max_iter"] if settings else _TREES[-1],
            random_state=seed,
        ).fit(x, y, weights)
        if settings:
            yield settings, booster.predict
            return
        for trees in _TREES:
            yield {"max_depth": depth, "max_iter": trees}, partial(_predict, booster, trees)


def _predict(booster: HistGradientBoostingRegressor, trees: int, x: Array) -> Array:
    return next(islice(booster.staged_predict(x), trees - 1, None))


forecast = partial(forecast_with, _learn)
