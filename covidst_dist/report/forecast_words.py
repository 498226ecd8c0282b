"""What a forecast sweep found, in plain sentences for the page and the command line."""

from collections.abc import Iterator
from itertools import compress

import pandas as pd

from covidst_dist.core.errors import counted, listed
from covidst_dist.forecast.features import TOP
from covidst_dist.report.areas import area_names
from covidst_dist.report.tables import quoted, text
from covidst_dist.sweep.forecast_results import ForecastResults

_NAMED = 5
_FEW_WEEKS = 10
_LEAST_COVERAGE = 0.9
_SIGNIFICANT = 0.05
_ROUNDING = 0.05


def conclusion(results: ForecastResults) -> list[str]:
    """The lines that end a run."""
    lines = [
        f"{row['forecaster']:>14}  horizon {row['horizon']}  RMSE {row['rmse']:<8.4g} "
        f"WIS {row['wis']:<8.4g} 95% intervals cover {row['coverage_95']:.0%}"
        for row in results.forecast_scores.to_dict("records")
    ]
    return [*lines, headline(results), *(f"Caution: {words}" for words in doubts(results))]


def headline(results: ForecastResults) -> str:
    if results.best is None:
        return "There is no forecast yet."
    areas, is_share = nearest(results.forecast_ranking), results.history.is_share
    names = dict(zip(results.panel.areas, area_names(results.panel), strict=True))
    worst = [
        f"{names[area]} at {mean:.1%}" if is_share else f"{names[area]} with {text(mean)} cases"
        for area, mean in areas[["area", "mean"]].head(_NAMED).to_numpy()
    ]
    overall = (
        f"The average area is at {areas['mean'].mean():.1%}."
        if is_share
        else f"All areas together have {areas['mean'].sum():,.0f}."
    )
    return (
        f"For the {results.panel.period} of {text(areas['week'].iloc[0])}, {results.best} expects "
        f"the highest {'positivity' if is_share else 'rate of cases'} in {listed(worst)}. {overall}"
    )


def record(results: ForecastResults) -> Iterator[str]:
    """How the leading forecaster has done."""
    period, areas = results.panel.period, results.panel.shape[0]
    for row in _scores_of_best(results).to_dict("records"):
        words = (
            f"{counted(row['horizon'], period).capitalize()} ahead, over "
            f"{counted(row['weeks'], 'past ' + period)}, its 95% intervals held "
            f"{row['coverage_95']:.0%} of the outcomes."
        )
        if areas > TOP:
            by_naive = results.best != "naive" and _named_by_naive(results, row["horizon"])
            words += (
                f" It named {row['top10_named']:.1f} of the ten worst areas on average; chance "
                f"would name {TOP * TOP / areas:.1f}"
                + (f", and repeating the last value named {by_naive:.1f}." if by_naive else ".")
            )
        yield words + _against_naive(results, row["horizon"], row["relative_wis"])


def cautions(results: ForecastResults) -> Iterator[str]:
    if results.pending:
        yield f"{counted(len(results.pending), 'cell')} have not ended, so this page is partial."
    for cell, message in list(results.failed.items())[:1]:
        yield f"{counted(len(results.failed), 'cell')} failed, first {quoted(cell)}: {message}"
    yield from doubts(results)


def doubts(results: ForecastResults) -> Iterator[str]:
    if results.best is None:
        return
    period, scores = results.panel.period, _scores_of_best(results)
    origin, last = results.forecast_ranking["origin"].iloc[0], results.last_origin
    if origin < last:
        yield f"The latest forecast is from {text(origin)}, though the data runs to {text(last)}."
    seen = results.history.until(results.panel.weeks.get_loc(origin) - results.settings.provisional)
    is_silent = (seen.silence > 0) & ~seen.is_uninhabited
    if silent := list(compress(area_names(results.panel), is_silent)):
        yield (
            f"There is no count for the {period} of {text(seen.weeks[-1])} in "
            f"{counted(len(silent), 'area')}, whose forecasts rest on older counts and on other "
            f"areas: {listed(silent)}."
        )
    if _is_order_uncertain(results):
        yield (
            "The areas differ little beside their intervals: even the first on the list has more "
            "than one chance in four of ending below what is forecast for the average area."
        )
    if scores.empty:
        yield f"No past {period} was scored. Set `first` to see how far to trust the forecasts."
    elif (weeks := scores["weeks"].max()) < _FEW_WEEKS:
        yield f"The scores rest on {counted(weeks, period)} only."
    for row in scores.to_dict("records"):
        ahead = f"{counted(row['horizon'], period).capitalize()} ahead"
        if row["coverage_95"] < _LEAST_COVERAGE:
            yield f"{ahead}, the 95% intervals are too narrow: they held {row['coverage_95']:.0%}."
        if row["top10_named"] < _named_by_naive(results, row["horizon"]) - _ROUNDING:
            yield f"{ahead}, repeating the last value has named more of the ten worst areas."
        if row["relative_wis"] > 1:
            yield f"{ahead}, {results.best} has done worse than repeating the last value."
    if warned := (results.comparison["status"] == "warning").sum():
        yield f"There is a warning for {counted(warned, 'cell')}: see `comparison.csv`."


def nearest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the shortest horizon."""
    return table[table["horizon"] == table["horizon"].min()]


def _scores_of_best(results: ForecastResults) -> pd.DataFrame:
    return results.forecast_scores[results.forecast_scores["forecaster"] == results.best]


def _named_by_naive(results: ForecastResults, horizon: int) -> float:
    """Or 0 without that forecaster."""
    scores = results.forecast_scores.set_index(["forecaster", "horizon"])["top10_named"]
    return float(scores.get(("naive", horizon), 0.0))


def _is_order_uncertain(results: ForecastResults) -> bool:
    """Whether even the worst area has a fair chance of ending below the average."""
    areas = nearest(results.forecast_ranking)
    measure = areas["mean" if results.history.is_share else "rate"]
    worst = areas.iloc[0]
    return len(areas) > 1 and worst["q25"] * measure.iloc[0] < worst["mean"] * measure.mean()


def _against_naive(results: ForecastResults, horizon: int, relative_wis: float) -> str:
    tests = results.forecast_tests.set_index(["horizon", "score", "forecaster", "against"])
    key = (horizon, "wis", results.best, "naive")
    if not relative_wis < 1 or key not in tests.index:
        return ""
    is_real = (tests.loc[[key], ["wilcoxon_p", "ar1_p"]] < _SIGNIFICANT).all(axis=None)
    return (
        f" Its interval score was {1 - relative_wis:.0%} better than that of repeating the last "
        f"value, {'which is more than' if is_real else 'though that may be'} chance."
    )
