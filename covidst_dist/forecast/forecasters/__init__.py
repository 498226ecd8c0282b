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
FORECAST_VERSION = 1


class Forecaster(NamedTuple):
    takes_features: bool
    #: Roughly, for each area and horizon. It only orders the work.
    seconds_per_area: float


FORECASTERS = {
    "naive": Forecaster(False, 1e-4),
    "arima": Forecaster(False, 3e-3),
    "random_forest": Forecaster(True, 1e-2),
    "boosting": Forecaster(True, 8e-3),
    "bayes": Forecaster(True, 7e-3),
    "gaussian_bym": Forecaster(True, 4e-3),
}
#: It is made from the others' stored forecasts, so it has no module here.
ENSEMBLE = "ensemble"
NAMES = (*FORECASTERS, ENSEMBLE)


def function_of(name: str) -> Callable[..., "Forecast"]:
    return import_module(f"{__name__}.{name}").forecast
