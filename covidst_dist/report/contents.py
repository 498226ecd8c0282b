"""Where further sections and pages plug in."""

from collections.abc import Callable
from typing import Any

from covidst_dist.core.fit import Fit
from covidst_dist.report.coefficient_groups import groups_part
from covidst_dist.report.forecast_page import forecast_page
from covidst_dist.report.group_grid import grid_part
from covidst_dist.report.html import Page, Part
from covidst_dist.report.rolling import rolling_part
from covidst_dist.sweep.forecast_results import ForecastResults
from covidst_dist.sweep.results import Results

#: Each sees the results and the best fit, if any, and gives None if it has nothing to show.
PARTS: list[Callable[[Results, Fit | None], Part | None]] = [
    grid_part,
    groups_part,
    lambda results, best: None if best is None else rolling_part(results, best),
]

#: By the type of the results. Those of a model sweep have their page in `page.py`.
PAGES: dict[type, Callable[[Any], Page]] = {ForecastResults: forecast_page}
