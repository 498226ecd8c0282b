"""The analyses' tables, each with a line on how to read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from covidst_dist.report.tables import Table

_TOTALS = "The latent terms alone, against the average; the total columns include the covariates."

#: In the order of the page. A table that is not here is shown after them, with no caption.
_CAPTIONS = {
    "joinpoints": "The straight segments of the time curve. They describe it and prove nothing.",
    "later_weeks_summary": (
        "The fit against counts from later weeks, which it did not see. Of the highest areas, "
        "'stayed highest' were among the highest again. The crude row uses no model."
    ),
    "prior_sensitivity": "How far each estimate moves when only the prior changes.",
    "correlation_screening": (
        "In the order given, a candidate is kept unless it is too like one already kept."
    ),
    "variable_selection": (
        "Linear models of the areas' crude rates. They ignore spatial dependence, so the evidence "
        "is overstated where neighbours are alike."
    ),
    "area_trends": (
        "Each area's slope against the whole map. Stable means no clear difference from it."
    ),
    "risk_classes": "Classes from the probabilities of lying above or below the overall level.",
    "spatial_relative_risks": _TOTALS,
    "temporal_relative_risks": _TOTALS,
    "space_time_relative_risks": _TOTALS,
    "later_weeks": "Each area in the fit and in the weeks after it.",
    "correlations": "Pairs of candidates, the most alike first.",
    "variable_selection_models": "The most probable models.",
    "joinpoint_tests": (
        "These tests assume independent errors, which a smoothed curve lacks, so they find too "
        "many joinpoints."
    ),
    "joinpoint_curve": "The time curve and the broken line through it.",
}
_SUMMARIES = list(_CAPTIONS)[: list(_CAPTIONS).index("area_trends")]


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    table: Table
    is_open: bool


def sections(analyses: Mapping[str, pd.DataFrame]) -> Iterator[Section]:
    for name in dict.fromkeys([*_CAPTIONS, *analyses]):
        if name in analyses:
            yield Section(
                title=name.replace("_", " ").capitalize(),
                caption=_CAPTIONS.get(name, ""),
                table=Table.of(analyses[name], f"analyses/{name}.csv"),
                is_open=name in _SUMMARIES,
            )
