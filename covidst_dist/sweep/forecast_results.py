"""A forecast sweep's results as they stand, finished or not."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from covidst_dist.forecast import significance, tables
from covidst_dist.forecast.forecasters import ENSEMBLE
from covidst_dist.forecast.history import History
from covidst_dist.forecast.scores import overall_scores
from covidst_dist.forecast.settings import ForecastSettings
from covidst_dist.sweep.plan import ForecastPlan
from covidst_dist.sweep.results import Results


class ForecastResults(Results):
    """What `Results` gives for a forecast sweep, where a cell is a forecaster at an origin."""

    @property
    def settings(self) -> ForecastSettings:
        return self._forecast_plan.settings

    @property
    def last_origin(self) -> pd.Timestamp:
        return self.panel.weeks[self._forecast_plan.last_origin]

    @cached_property
    def history(self) -> History:
        """All the data, the provisional weeks included."""
        return History.of(self.panel, self._forecast_plan.is_share)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row for each cell that has ended. Forecasters are compared in `forecast_scores`."""
        rows = [
            {"cell": name, **cell.grid, "fit": cell.fit, **self._outcomes[name]}
            for name, cell in self._ended.items()
        ]
        columns = ["cell", *self.grid_keys, "fit", "status", "message", "seconds"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def best(self) -> str | None:
        """The forecaster to act on: the ensemble, or without it the one with the lowest WIS.

        Only those count that have a forecast from the latest origin that any has.
        """
        latest = self.forecasts["origin"] == self.forecasts["origin"].max()
        present = list(self.forecasts.loc[latest, "forecaster"].unique())
        unscored = sorted(present, key=lambda name: (name != "bayes", name == "naive"))
        preferred = [ENSEMBLE, *self.forecast_scores["forecaster"], *unscored]
        return next((name for name in preferred if name in present), None)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return self._over_origins.forecasts

    @cached_property
    def forecast_weekly_scores(self) -> pd.DataFrame:
        return self._over_origins.weekly_scores

    @cached_property
    def forecast_scores(self) -> pd.DataFrame:
        return overall_scores(self.forecast_weekly_scores)

    @cached_property
    def forecast_tests(self) -> pd.DataFrame:
        return significance.paired_tests(self.forecast_weekly_scores)

    @cached_property
    def forecast_importance(self) -> pd.DataFrame:
        return self._over_origins.importance

    @cached_property
    def forecast_weights(self) -> pd.DataFrame:
        details = self._over_origins.details
        weights = details[details["forecaster"] == ENSEMBLE].drop(columns="forecaster")
        return weights.rename(columns={"name": "forecaster", "value": "weight"}).reset_index(
            drop=True
        )

    @cached_property
    def forecast_ranking(self) -> pd.DataFrame:
        """The areas from the worst, by the latest forecast of the `best` forecaster."""
        own = self.forecasts[self.forecasts["forecaster"] == self.best]
        panel = self.panel
        names = panel.names if "name" in panel.columns else panel.areas.to_numpy()
        return tables.ranking(own[own["origin"] == own["origin"].max()], self.history, names)

    @cached_property
    def hubverse(self) -> pd.DataFrame:
        """The quantiles of the latest origin, or of all, as a hub's table of model output."""
        latest = self._forecast_plan.last_origin
        return self._tables.hubverse(self._made(0 if self.settings.hubverse == "all" else latest))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return pd.DataFrame()

    @cached_property
    def hyperparameters(self) -> pd.DataFrame:
        """What each forecaster tuned or estimated at each origin."""
        details = self._over_origins.details
        return details[details["forecaster"] != ENSEMBLE].reset_index(drop=True)

    @property
    def _forecast_plan(self) -> ForecastPlan:
        assert self.plan.forecast is not None
        return self.plan.forecast

    @cached_property
    def _tables(self) -> tables.Tables:
        final = self.history.until(self._forecast_plan.last_origin - self.settings.provisional)
        ahead = self.panel.weeks_after(max(self.settings.horizons))
        return tables.Tables(final, self.panel.weeks.append(ahead))

    @cached_property
    def _over_origins(self) -> tables.OverOrigins:
        return self._tables.over_origins(self._made())

    def _made(self, since: int = 0) -> Iterator[tables.Made]:
        """Read one at a time, since all the quantiles of a large sweep would not fit in memory."""
        since = max(since, self._forecast_plan.first_origin)
        for name in self._fitted:
            cell = self._ended[name].settings
            if name in self.failed or cell["origin"] < since:
                continue
            stored = self._read(name, "forecast_mean", "forecast_quantiles").dataset
            for place, horizon in enumerate(self.settings.horizons):
                yield tables.Made(
                    cell["forecaster"],
                    cell["origin"],
                    horizon,
                    stored.variables["forecast_mean"].values[place],
                    stored.variables["forecast_quantiles"].values[place],
                    stored.attrs["importance"][place],
                    stored.attrs["details"][place],
                )
