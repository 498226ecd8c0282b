"""What a sweep consists of once it is checked. It is stored, so a driver needs only the folder."""

from dataclasses import astuple
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from covidst_dist.core.arrays import digest
from covidst_dist.forecast.settings import ForecastSettings
from covidst_dist.scoring.splits import Split

FORMAT_VERSION = 1
#: How the id of a refit on a split begins.
SPLIT_PREFIX = "split-"
_MODEL_TABLES = ("comparison", "coefficients", "hyperparameters")
_FORECAST_TABLES = (
    "comparison",
    "forecasts",
    "forecast_scores",
    "forecast_weekly_scores",
    "forecast_tests",
    "forecast_importance",
    "forecast_weights",
    "forecast_ranking",
    "hubverse",
)


class RollingWeek(NamedTuple):
    #: How many weeks the fit has.
    weeks: int
    fit: str
    #: The refit that is scored on the following week, if that has counts.
    next_week: str | None


class Cell(BaseModel):
    """A row of the comparison: a model, or a forecaster at an origin."""

    name: str
    #: The value of each grid key, as typed.
    grid: dict[str, str]
    settings: dict[str, Any]
    fit: str
    rolling: list[RollingWeek] = []

    @property
    def rolling_fits(self) -> list[str]:
        return [fit for week in self.rolling for fit in (week.fit, week.next_week) if fit]


class ForecastPlan(BaseModel):
    #: With the target filled in.
    settings: ForecastSettings
    #: The positions of the origins that are reported. Earlier ones only warm the ensemble up.
    first_origin: int
    last_origin: int

    @property
    def is_share(self) -> bool:
        return self.settings.target == "positivity"


class Plan(BaseModel):
    format_version: int = FORMAT_VERSION
    title: str
    seed: int
    grid_keys: list[str]
    cells: list[Cell]
    #: Every cell is also fitted to each of these, and scored on what it holds out.
    splits: list[Split] = []
    #: Whether some cell learns its structure from the counts.
    learns_structure: bool = False
    forecast: ForecastPlan | None = None
    analyses: list[Any] = []
    labels: dict[str, str] = {}
    notes: list[str]
    panel_digest: str
    full_panel_digest: str | None = None

    @cached_property
    def digest(self) -> str:
        return digest(self.model_dump_json())

    @property
    def tables(self) -> tuple[str, ...]:
        """Each is a property of the results, and a CSV file beside the report."""
        if self.forecast:
            return _FORECAST_TABLES
        return _MODEL_TABLES + ("rolling",) * any(cell.rolling for cell in self.cells)

    def fits_of(self, cell: Cell) -> dict[str, Split | None]:
        """The id of each fit that decides a cell's rank, with its split."""
        return {id_on_split(cell.fit, split): split for split in (None, *self.splits)}

    def all_fits_of(self, cell: Cell) -> set[str]:
        return {*self.fits_of(cell), *cell.rolling_fits}

    @cached_property
    def fit_ids(self) -> set[str]:
        return {fit for cell in self.cells for fit in self.all_fits_of(cell)}


def id_on_split(fit: str, split: Split | None) -> str:
    return fit if split is None else SPLIT_PREFIX + digest(fit, repr(astuple(split)))[:20]
