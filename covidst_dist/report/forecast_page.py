"""The report of a forecast sweep."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted
from covidst_dist.data.summary import summarise
from covidst_dist.forecast.features import TOP
from covidst_dist.forecast.history import exposure_column
from covidst_dist.report import forecast_words
from covidst_dist.report.area_curves import AreaCurves
from covidst_dist.report.areas import area_names
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line
from covidst_dist.report.forecast_words import nearest
from covidst_dist.report.html import Page
from covidst_dist.report.layers import Layer, level_layer
from covidst_dist.report.maps import Maps
from covidst_dist.report.score_charts import score_chart
from covidst_dist.report.tables import Table, text
from covidst_dist.sweep.forecast_results import ForecastResults

_WEEKS_SHOWN = 60
_WEEKS_BEFORE_FIRST = 12
_AREAS_LISTED = 200
_FEATURES_SHOWN = 12
#: By what the counts are set against: the name of their rate, and its multiplier.
_RATES = {
    "population": ("cases per 100,000 people", 100_000),
    None: ("cases", 1),
}
_HEADINGS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "wis": "WIS",
    "relative_wis": "WIS over naive's",
    "coverage_50": "in 50% interval",
    "coverage_95": "in 95% interval",
    "top10_named": "worst ten named",
    "wilcoxon_p": "p (Wilcoxon)",
    "ar1_p": "p (autocorrelation allowed for)",
}


def forecast_page(results: ForecastResults) -> Page:
    context: dict[str, Any] = {
        "title": results.title,
        "period": results.panel.period,
        "headline": forecast_words.headline(results),
        "record": list(forecast_words.record(results)),
        "cautions": list(forecast_words.cautions(results)),
        "notes": results.notes,
        "best": results.best,
        "data": summarise(results.panel),
    }
    if results.best is not None:
        context |= _Outlook(results).context() | _track_record(results)
    return Page("forecast.html", context)


class _Outlook:
    """The leading forecaster's latest forecasts, after those that it made for earlier weeks."""

    def __init__(self, results: ForecastResults) -> None:
        self._results, self._panel, self._history = results, results.panel, results.history
        own = results.forecasts[results.forecasts["forecaster"] == results.best]
        self._rows = own.sort_values("horizon", kind="stable").drop_duplicates(["area", "week"])
        weeks = self._panel.weeks.append(self._panel.weeks_after(max(results.settings.horizons)))
        first, last = weeks.get_indexer(own["week"].agg(["min", "max"]))
        self._weeks = weeks[max(first - _WEEKS_BEFORE_FIRST, last + 1 - _WEEKS_SHOWN, 0) : last + 1]
        self._names = pd.Series(area_names(self._panel), self._panel.areas)
        self._is_share = self._history.is_share
        self._quantity = "Positivity (%)" if self._is_share else "Cases"
        #: From the target to what the charts and the list show.
        self._scale = 100 if self._is_share else 1
        self._rate, self._per = _RATES.get(exposure_column(self._panel), ("cases over expected", 1))

    def context(self) -> dict[str, Any]:
        worst = nearest(self._results.forecast_ranking)
        observed = pd.DataFrame(self._history.values, columns=self._panel.weeks)
        observed = observed.reindex(columns=self._weeks).to_numpy()
        mean, *edges = map(self._by_area_and_week, ["mean", "q025", "q975", "q25", "q75"])

        def lines(areas: slice | int) -> list[Line]:
            centre, seen, lowest, highest, low, high = (
                self._scale * each[areas] for each in (mean, observed, *edges)
            )
            label = "forecast, with its 50% and 95% intervals"
            return [
                Line(label, "effect", centre, (lowest, highest), inner_band=(low, high)),
                Line("observed", "dots", seen),
            ]

        def fan(area: str) -> Chart:
            drawn = lines(self._panel.areas.get_loc(area))
            axis = Axis.spanning(np.array([each for line in drawn for each in line.series]), False)
            return Chart(self._names[area], axis, list(self._weeks), drawn, most_ticks=2)

        curves = AreaCurves(self._quantity, lines(slice(None)))
        layers = self._layers(worst.set_index("area").loc[self._panel.areas], mean, observed)
        return {
            "week": text(worst["week"].iloc[0]),
            "quantity": self._quantity,
            "ranked_by": "positivity" if self._is_share else self._rate,
            "maps": Maps.of(self._panel, layers, weeks=list(self._weeks), curves=curves),
            "worst": Table.of(self._listed(worst), "forecast_ranking.csv", _AREAS_LISTED),
            "forecasts_by_area": [fan(area) for area in worst["area"].head(TOP)],
        }

    def _by_area_and_week(self, column: str) -> Array:
        table = self._rows.pivot(index="area", columns="week", values=column)
        return table.reindex(index=self._panel.areas, columns=self._weeks).to_numpy()

    def _layers(self, ahead: pd.DataFrame, mean: Array, observed: Array) -> list[Layer]:
        what = "positivity" if self._is_share else self._rate
        factor = np.ones(len(ahead)) * (
            1 if self._is_share else self._per / self._history.latest_size[:, -1]
        )
        titles = {"mean": f"Forecast {what}", "q975": f"Forecast {what}: top of the 95% interval"}
        layers = [
            level_layer(title, factor * ahead[column].to_numpy(), self._is_share)
            for column, title in titles.items()
        ]
        weekly = {"Forecast": factor[:, None] * mean, "Observed": factor[:, None] * observed}
        # These two share their classes, so that colours can be compared.
        both = level_layer("", np.array(list(weekly.values())), self._is_share)
        return layers + [
            replace(both, title=f"{kind} {what} by {self._panel.period}", values=values)
            for kind, values in weekly.items()
        ]

    def _listed(self, worst: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame({"rank": worst["rank"], "area": worst["area"].map(self._names)})
        if not self._is_share:
            table[self._rate] = self._per * worst["rate"]
        table[self._quantity.lower()] = self._scale * worst["mean"]
        return table.join(self._scale * worst[["q025", "q975"]])


def _track_record(results: ForecastResults) -> dict[str, Any]:
    scores, tests = results.forecast_scores, results.forecast_tests
    charts = []
    for horizon, weeks in results.forecast_weekly_scores.groupby("horizon"):
        in_order = scores.loc[scores["horizon"] == horizon, "forecaster"]
        for score in ("rmse", "wis"):
            by_week = weeks.pivot(index="week", columns="forecaster", values=score)
            ahead = counted(int(str(horizon)), results.panel.period)
            order = [*in_order, *by_week.columns.difference(in_order)]
            charts.append(score_chart(f"{_HEADINGS[score]}, {ahead} ahead", by_week[order]))
    involved = tests[["forecaster", "against"]].isin(["naive", results.best]).any(axis=1)
    tests = tests.loc[involved & (tests["score"] == "wis")]
    tests = tests[["horizon", "forecaster", "against", "mean_difference", "wilcoxon_p", "ar1_p"]]
    weights = results.forecast_weights
    weights = weights[weights["origin"] == weights["origin"].max()].drop(columns="origin")
    return {
        "scores": Table.of(scores.rename(columns=_HEADINGS), "forecast_scores.csv", len(scores)),
        "charts": charts,
        "tests": Table.of(tests.rename(columns=_HEADINGS), "forecast_tests.csv", len(tests)),
        "weights": Table.of(weights, "forecast_weights.csv"),
        "importance": Table.of(_importance(results), "forecast_importance.csv", _FEATURES_SHOWN),
    }


def _importance(results: ForecastResults) -> pd.DataFrame:
    rises = nearest(results.forecast_importance).pivot(
        index="feature", columns="forecaster", values="importance"
    )
    rises = 100 * rises.loc[rises.mean(axis=1).sort_values(ascending=False).index]
    return rises.rename(index=results.labels).rename_axis(columns=None).reset_index()
