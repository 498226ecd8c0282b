"""A random forest, whose leaf size and features per split are tuned on the latest weeks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sklearn.ensemble import RandomForestRegressor

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.forecasters.trees import Candidate, forecast_with

_CHOICES = (
    {"min_samples_leaf": 10, "max_features": 0.3},
    {"min_samples_leaf": 25, "max_features": 0.15},
    {"min_samples_leaf": 60, "max_features": 0.3},
)
_TREES_TO_TUNE, _TREES = 40, 150
_MOST_ROWS_IN_A_TREE = 3000


def _learn(
    x: Array, y: Array, weights: Array, seed: int, settings: dict[str, Any] | None
) -> Iterator[Candidate]:
    for choice in [settings] if settings else _CHOICES:
        forest = RandomForestRegressor(
            _TREES if settings else _TREES_TO_TUNE,
            max_samples=min(len(y), _MOST_ROWS_IN_A_TREE),
            random_state=seed,
            **choice,
        )
        yield choice, forest.fit(x, y, weights).predict


forecast = partial(forecast_with, _learn)
