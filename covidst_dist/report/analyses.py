"""The analyses' tables, each with a line on how to read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from covidst_dist.report.groups import side_by_side
from covidst_dist.report.tables import Table, in_periods, quoted
from covidst_dist.sweep.results import Results

CLUSTER_CAVEAT = (
    "Intervals from such a fit ignore the clustering step and are too narrow, so its probabilities "
    "and classes are too sure."
)
_TOTALS = "The latent terms alone, against the average; the total columns include the covariates."

#: In the order of the page. A table that is not here is shown after them, with no caption.
_CAPTIONS = {
    "risk_by_group": (
        "SMR is the count over the expected count, which in weekly data is at the week's overall "
        "rate. The file has every class."
    ),
    "suppression_bias_summary": (
        "The level over all areas and weeks, with the suppressed counts kept as intervals and with "
        "them dropped. The crude columns put each of them at its least and at its most."
    ),
    "suppression_bias_coefficients": "The effects with the suppressed counts kept, then dropped.",
    "hotspot_clusters": (
        "Clusters from the lowest to the highest. The estimate is against the week's overall "
        "level, and the exceedance is the probability of being above it: both are means over the "
        "cluster's areas and weeks."
    ),
    "class_cross_table": (
        "How many areas, or area-weeks in weekly data, fall in each pair of classes."
    ),
    "class_differences_summary": (
        "Where they disagree. High means elevated or extreme high. The same counts set the "
        "classes, so a telling SMR here does not show which model is right: held-out scores do."
    ),
    "joinpoints": "The straight segments of the time curve. They describe it and prove nothing.",
    "later_weeks_summary": (
        "The fit against counts from later weeks, which it did not see. Of the highest areas, "
        "'stayed highest' were among the highest again. The crude row uses no model."
    ),
    "residual_autocorrelation": (
        "Tests that find neighbours, or successive weeks, more alike in their residuals than "
        "chance. A share well above 0.05 points to a missing term; a negative correlation is usual "
        "once a term is in."
    ),
    "prior_sensitivity": "How far each estimate moves when only the prior changes.",
    "correlation_screening": (
        "In the order given, a candidate is kept unless it is too like one already kept."
    ),
    "variable_selection": (
        "Linear models of the areas' crude rates. They ignore spatial dependence, so the evidence "
        "is overstated where neighbours are alike."
    ),
    "group_selection": (
        "By group: the probability that a covariate matters, and its effect averaged over time."
    ),
    "occupied_groups": "How many groups have an area.",
    "area_trends": (
        "Each area's slope against the whole map. Stable means no clear difference from it."
    ),
    "increments": "The covariates' effects, per the stated increment or else the usual one.",
    "regional_risk": (
        "Weighted by population, where the data has it. The ratio and the exceedance are against "
        "all areas in the same week."
    ),
    "inequality": "The quartiles of the areas' levels, their difference and their ratio.",
    "suppression_bias": "The level of all areas by week, with the suppressed counts and without.",
    "hotspots": "Each area's cluster in each block of weeks; 1 is the lowest.",
    "hotspot_elbow": "The sum of squares within clusters, for each number of them.",
    "risk_classes": "Classes from the probabilities of lying above or below the overall level.",
    "overlapping_risk": (
        "An area overlaps if its probability of being above the overall level is high, and so is "
        "the mean of its neighbours' probabilities. An island never does."
    ),
    "class_differences": "Each area that they put in different classes.",
    "spatial_relative_risks": _TOTALS,
    "temporal_relative_risks": _TOTALS,
    "space_time_relative_risks": _TOTALS,
    "later_weeks": "Each area in the fit and in the weeks after it.",
    "residual_moran": "Moran's I of the leave-one-out residuals, by week.",
    "residual_ljung_box": "The Ljung-Box test of each area's leave-one-out residuals.",
    "group_membership": "Each area's likeliest group, and its probability of each.",
    "coefficient_paths": "Each group's effects by week, on the link scale.",
    "correlations": "Pairs of candidates, the most alike first.",
    "variable_selection_models": "The most probable models.",
    "joinpoint_tests": (
        "These tests assume independent errors, which a smoothed curve lacks, so they find too "
        "many joinpoints."
    ),
    "joinpoint_curve": "The time curve and the broken line through it.",
}
_SUMMARIES = list(_CAPTIONS)[: list(_CAPTIONS).index("area_trends")]
_OF_CHOSEN_CELLS = (
    "risk_by_group", "overlapping_risk", "class_cross_table", "class_differences_summary",
    "class_differences",
)  # fmt: skip
_PAIR = ["first_cell", "second_cell"]


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    table: Table
    is_open: bool


def has_risk_clusters(model: Mapping[str, Any]) -> bool:
    """Whether `CLUSTER_CAVEAT` holds. Groups of coefficients are sampled, so not for them."""
    return model["dbsc_order"] != "none"


def sections(results: Results) -> Iterator[Section]:
    analyses, period = results.analyses, results.panel.period
    for name in dict.fromkeys([*_CAPTIONS, *analyses]):
        if name not in analyses:
            continue
        table, caption = analyses[name], in_periods(_CAPTIONS.get(name, ""), period)
        title = name.replace("_", " ").capitalize()
        cells = (
            pd.unique(table.filter(regex="cell$").to_numpy().ravel())
            if name in _OF_CHOSEN_CELLS
            else []
        )
        if any(has_risk_clusters(results.fit(cell).model) for cell in cells):
            caption += f" A model here has clusters. {CLUSTER_CAVEAT}"
        if name in _OF_CHOSEN_CELLS and "first_cell" in table:
            first, second = analyses["class_cross_table"][_PAIR].iloc[0]
            caption = f"The first model is {quoted(first)}, the second {quoted(second)}. {caption}"
            table = table.drop(columns=_PAIR)
        source = f"analyses/{name}.csv"
        if name == "risk_by_group":
            for grouping, shown in side_by_side(table, period):
                yield Section(f"Risk by {grouping}", caption, Table.of(shown, source), is_open=True)
        else:
            yield Section(title, caption, Table.of(table, source), is_open=name in _SUMMARIES)
