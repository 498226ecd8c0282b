"""The analyses that are drawn as curves over the weeks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line
from covidst_dist.report.tables import in_periods, text

MOST_GROUPS = 24


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    charts: list[Chart]
    #: Whether the charts are alike, and so share their axis and their legend.
    is_series: bool = False


def figures(analyses: Mapping[str, pd.DataFrame], is_ratio: bool, period: str) -> Iterator[Figure]:
    for figure in _figures(analyses, is_ratio):
        yield replace(figure, caption=in_periods(figure.caption, period))


def _figures(analyses: Mapping[str, pd.DataFrame], is_ratio: bool) -> Iterator[Figure]:
    if "week" in (regions := analyses.get("regional_risk", pd.DataFrame())):
        for by in regions["by"][regions["by"] != ""].unique():
            yield _regional_risk(regions, by, is_ratio)
    if "inequality" in analyses:
        yield _inequality(analyses["inequality"])
    if "suppression_bias" in analyses:
        yield _suppression_bias(analyses["suppression_bias"])


def _regional_risk(table: pd.DataFrame, by: str, is_ratio: bool) -> Figure:
    overall, rows = table[table["by"] == ""].set_index("week"), table[table["by"] == by]
    means = rows.groupby("group", sort=False)["mean"].mean()
    shown = means.nlargest(MOST_GROUPS).index
    rows = rows[rows["group"].isin(shown)]
    spanned = [*rows["q025"], *rows["q975"], *overall["mean"]]
    axis, charts = Axis.spanning(spanned, is_ratio, has_neutral=False), []
    for group in shown:
        own = rows[rows["group"] == group].set_index("week").reindex(overall.index)
        lines = [
            Line("the group, and its 95% interval", "effect", own["mean"], _interval(own)),
            Line("all areas", "overall", overall["mean"]),
        ]
        charts.append(Chart(group, axis, list(overall.index), lines))
    caption = f"The {table['measure'].iloc[0]} in each week. The highest groups come first."
    if len(means) > len(shown):
        caption += f" These are {len(shown)} of {text(len(means))}."
    return Figure(f"Over time, by {by}", caption, charts, is_series=True)


def _inequality(table: pd.DataFrame) -> Figure:
    titles = {
        "iqr": f"Interquartile range ({table['measure'].iloc[0]})",
        "ratio": "Upper quartile over lower quartile",
    }
    charts = []
    for name, title in titles.items():
        if f"{name}_mean" in table:
            mean, band = table[f"{name}_mean"], _interval(table, f"{name}_")
            lines = [
                Line("among the areas, and its 95% interval", "effect", mean, band),
                Line("among their estimates", "overall", table[f"{name}_of_estimates"]),
            ]
            axis = Axis.spanning(table.filter(regex=f"^{name}_"), is_ratio=name == "ratio")
            charts.append(Chart(title, axis, list(table["week"]), lines))
    caption = (
        "The range grows with the level, so a wave widens it even if every area rises alike; the "
        "ratio does not. Estimates are shrunk together, and understate both. In a week with few "
        "cases or few exact counts, the spread comes mostly from the model, which assumes one "
        "variance for all weeks and so flattens the ratio."
    )
    return Figure("Inequality between areas", caption, charts)


def _suppression_bias(table: pd.DataFrame) -> Figure:
    weeks, crude = list(table["week"]), (table["crude_lower"], table["crude_upper"])
    levels = [
        Line("with the suppressed counts", "effect", table["kept"], crude),
        Line("with them dropped", "second", table["dropped"]),
    ]
    axis = Axis.spanning(table.filter(regex="kept|dropped|crude"), True, has_neutral=False)
    ratio = Line("dropped, over kept", "second", table["ratio"])
    charts = [
        Chart(f"All areas ({table['measure'].iloc[0]})", axis, weeks, levels),
        Chart("The ratio of the two", Axis.spanning(table["ratio"], True), weeks, [ratio]),
    ]
    caption = (
        "One model, fitted with the suppressed counts as intervals and with them dropped. The band "
        "needs no model: it runs from every suppressed count at its least to every one at its most."
    )
    return Figure("Dropping the suppressed counts", caption, charts)


def _interval(table: pd.DataFrame, prefix: str = "") -> tuple[pd.Series, pd.Series]:
    return table[f"{prefix}q025"], table[f"{prefix}q975"]
