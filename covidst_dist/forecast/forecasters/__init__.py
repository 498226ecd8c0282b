"""The forecasters, by the names that sweep files use.

Each module has `forecast(history, lead, rng)`, which gives a `Forecast` of the week that lies
`lead` weeks after the history's last.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from covidst_dist.forecast.predictive import Forecast

#: Raise this with any change that alters a forecast, so that stored ones are made again.
FORECAST_VERSION = 2


class Forecaster(NamedTuple):
    takes_features: bool
    #: Roughly, for one horizon and 50 areas, and the power of the areas by which that grows.
    seconds: float
    growth: float


FORECASTERS = {
    "naive": Forecaster(False, 0.005, 0.5),
    "arima": Forecaster(False, 0.07, 1.0),
    "random_forest": Forecaster(True, 0.6, 0.35),
    "boosting": Forecaster(True, 0.15, 0.45),
    "bayes": Forecaster(True, 0.25, 0.8),
    "gaussian_bym": Forecaster(True, 0.05, 1.0),
}
#: It is made from the others' stored forecasts, so it has no module here.
ENSEMBLE = "ensemble"
NAMES = (*FORECASTERS, ENSEMBLE)


def function_of(name: str) -> Callable[..., "Forecast"]:
    return import_module(f"{__name__}.{name}").forecast
