"""Where further sections and pages plug in."""

from collections.abc import Callable
from typing import Any

from covidst_dist.core.fit import Fit
from covidst_dist.report.forecast_page import forecast_page
from covidst_dist.report.html import Page, Part
from covidst_dist.report.rolling import rolling_part
from covidst_dist.sweep.forecast_results import ForecastResults
from covidst_dist.sweep.results import Results

#: Each sees the results and the best fit, and gives None if it has nothing to show.
PARTS: list[Callable[[Results, Fit], Part | None]] = [rolling_part]

#: By the type of the results. Those of a model sweep have their page in `page.py`.
PAGES: dict[type, Callable[[Any], Page]] = {ForecastResults: forecast_page}
