"""One forecaster at one origin: the unit of work, and the form in which it is stored."""

import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array, digest
from covidst_dist.core.fit import Fit, Verdict
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.forecasters import FORECAST_VERSION, FORECASTERS, function_of
from covidst_dist.forecast.history import History, first_weeks
from covidst_dist.forecast.predictive import LEVELS, Forecast
from covidst_dist.inference.cost import Cost
from covidst_dist.model.check import ENGINE_VERSION

#: A forecaster needs this many examples of a week and the one a lead later.
_FEWEST_EXAMPLES = 2


@dataclass(frozen=True)
class OriginForecast:
    forecaster: str
    is_share: bool
    features: tuple[str, ...]
    #: The position of the last week that it sees: the origin, less the provisional weeks.
    last_seen: int
    leads: tuple[int, ...]

    @property
    def family(self) -> str:
        return self.forecaster

    def id(self, panel: Panel, seed: int) -> str:
        return self.id_on(self.history(panel), seed)

    def id_on(self, history: History, seed: int) -> str:
        """A hash of all that decides it. No later week plays a part."""
        about = repr([FORECAST_VERSION, ENGINE_VERSION, seed, astuple(self)])
        return digest(about, history.digest)[:20]

    def history(self, panel: Panel) -> History:
        return History.of(first_weeks(panel, self.last_seen + 1), self.is_share, self.features)

    def cost(self, panel: Panel) -> Cost:
        areas, cells = panel.shape[0], panel.shape[0] * (self.last_seen + 1)
        entry = FORECASTERS[self.forecaster]
        seconds = 0.02 + entry.seconds * (areas / 50) ** entry.growth * len(self.leads)
        return Cost(seconds, int(4e8 + cells * (1000 + 40 * len(self.features))), False)

    def compute(self, panel: Panel, seed: int, checkpoint: object = None) -> Fit:
        started = time.perf_counter()
        history, forecast = self.history(panel), function_of(self.forecaster)
        made = [
            forecast(history, lead, np.random.default_rng([seed, self.last_seen, lead]))
            for lead in self.leads
        ]
        return stored(self.forecaster, history, self.leads, made, time.perf_counter() - started)


def stored(
    forecaster: str,
    history: History,
    leads: Sequence[int],
    forecasts: Sequence[Forecast],
    seconds: float,
) -> Fit:
    means = np.array([each.mean for each in forecasts], dtype=float)
    quantiles = np.array([each.quantiles for each in forecasts], dtype=float)
    means[:, history.is_uninhabited] = quantiles[:, history.is_uninhabited] = 0
    # Hubs refuse quantiles that fall, even by rounding.
    quantiles = np.maximum.accumulate(quantiles, axis=-1)
    warnings = tuple(dict.fromkeys(text for each in forecasts for text in each.warnings))
    verdict = Verdict("warning" if warnings else "ok", warnings)
    if not (np.isfinite(means).all() and np.isfinite(quantiles).all()):
        verdict = Verdict("failed", ("Some forecasts are not finite. Check for extreme counts.",))
    return Fit(
        xr.Dataset(
            {
                "forecast_mean": (("lead", "area"), means),
                "forecast_quantiles": (("lead", "area", "level"), quantiles),
            },
            {"lead": list(leads), "area": history.areas.to_numpy(object), "level": LEVELS},
            {
                "forecaster": forecaster,
                "last_week_seen": f"{history.weeks[-1]:%Y-%m-%d}",
                "importance": [each.importance for each in forecasts],
                "details": [each.details for each in forecasts],
                "diagnostics": {"device": "cpu"},
                "verdict": verdict.stored(),
                "seconds": seconds,
            },
        )
    )


def can_forecast(history: History, leads: Sequence[int]) -> Array:
    """By week: whether the history up to it is long enough to learn from."""
    counted = history.counted
    examples = [
        np.r_[np.zeros(lead), np.cumsum(counted[lead:] & counted[:-lead])][: len(counted)]
        for lead in leads
    ]
    return np.min(examples, axis=0) >= _FEWEST_EXAMPLES
