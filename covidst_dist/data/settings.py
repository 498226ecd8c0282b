"""The `data:` block of a sweep file."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from covidst_dist.core.errors import unknown
from covidst_dist.data.file_settings import (
    AS_JSON,
    FINDING,
    Block,
    Crs,
    OptionalSource,
    Source,
    Spelling,
    Texts,
    Weekday,
    as_list,
    check_settings_apply,
    to_source,
)
from covidst_dist.data.limits import LARGEST_SUPPRESSED
from covidst_dist.data.rasters.settings import Raster

CONTIGUITIES = ("queen", "rook")
#: The first and last date to keep. None leaves that end open.
Window = tuple[date | None, date | None]


def _graph(given: Any) -> Any:
    if not isinstance(given, str) or "." in given or "/" in given:
        return to_source(given)
    if given.lower() not in CONTIGUITIES:
        raise unknown("graph", given, [*CONTIGUITIES, "neighbours.csv"])
    return given.lower()


class Points(Block):
    """The columns that place each area. Without `crs`, they are in the map's system."""

    x: str
    y: str
    crs: Crs | None = None

    @model_validator(mode="after")
    def _has_two_columns(self) -> Self:
        if self.x == self.y:
            raise ValueError("`x` and `y` name one column. Give that of east and that of north.")
        return self


class Columns(Block):
    """The user's column for each role. `none` ignores a column that has the role's own name."""

    area: str = "area"
    week: str = "week"
    count: str = "count"
    expected: str | None = "expected"
    population: str | None = "population"
    trials: str | None = "trials"

    @field_validator("expected", "population", "trials")
    @classmethod
    def _none_is_no_column(cls, name: str | None) -> str | None:
        return None if name == "none" else name


class Strata(Block):
    """Indirect standardisation: by reference `rates`, or else by those of the counts themselves."""

    population: OptionalSource = None
    rates: OptionalSource = None
    by: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        check_settings_apply(self.rates, "rates", *FINDING, "where", "drop")
        if self.by is None and (self.population is None or self.rates is None):
            raise ValueError(
                "Give the tables `population` and `rates`, or name the counts' stratum column "
                "with `by`."
            )
        return self


class Variant(Block):
    """The columns with a variant's `share` of cases, or with the genomes `found` to be of it."""

    share: str | None = None
    found: str | None = None
    sequenced: str | None = None
    #: A cell with fewer genomes than this is missing.
    fewest: Annotated[int, Field(ge=1)] = 1

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.share, self.found, self.sequenced) if name]

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if len(self.columns) != (1 if self.share else 2) or (self.share and self.fewest > 1):
            raise ValueError("Give `share` alone, or both `found` and `sequenced`.")
        return self


class DataSettings(Spelling, BaseModel):
    counts: Source
    areas: OptionalSource = None
    covariates: Annotated[list[Source], BeforeValidator(as_list)] = []
    graph: Annotated[Any, BeforeValidator(_graph), AS_JSON] = "queen"
    columns: Columns = Columns()
    rasters: dict[str, Raster] = {}
    period: Literal["day", "week", "month"] = "week"
    week_starts: Weekday | None = None
    week_ends: Weekday | None = None
    weeks: Window | None = None
    aliases: dict[str, str] = {}
    exclude: Texts = []
    suppressed: dict[str, tuple[int, int]] = {}
    absent_rows: Literal["missing", "zero"] = "missing"
    categories: Texts = []
    id_width: Annotated[int, Field(ge=1, le=64)] | None = None
    repair_polygons: bool = False
    snap: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    strata: Strata | None = None
    standardise: Literal["overall", "weekly"] = "overall"
    variant: Variant | None = None
    points: Points | None = None
    crs: Crs | None = None
    map_unit_km: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def stated(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON values."""
        defaults = DataSettings(counts="").model_dump(mode="json")
        given = self.model_dump(mode="json")
        return {key: value for key, value in given.items() if value != defaults[key]}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for_map = ("layer", "area", "where", "drop", "derive", "dissolve")
        check_settings_apply(self.areas, "areas", *for_map)
        check_settings_apply(self.graph, "graph", *FINDING, "area", "where", "drop")
        first, last = self.weeks or (None, None)
        if first and last and first > last:
            raise ValueError("`weeks` ends before it starts. Write [first, last].")
        for marker, (lower, upper) in self.suppressed.items():
            if not 0 <= lower <= upper <= LARGEST_SUPPRESSED:
                raise ValueError(
                    f'`suppressed` gives "{marker}" the range [{lower}, {upper}]. Write [least, '
                    f"most], between 0 and {LARGEST_SUPPRESSED:,}."
                )
            if marker in self.missing:
                raise ValueError(f'"{marker}" is both `suppressed` and `missing`. Keep one.')
        if self.week_starts and self.week_ends:
            raise ValueError("Give `week_starts` or `week_ends`: the day that dates each week.")
        if (self.week_starts or self.week_ends) and self.period != "week":
            raise ValueError("`week_starts` and `week_ends` go with `period: week`.")
        if self.rasters and self.areas is None:
            raise ValueError("`rasters` are averaged over polygons. Add a map as `areas`.")
        if self.snap and not (isinstance(self.graph, str) and self.graph == "queen"):
            raise ValueError("`snap` works with `graph: queen` only.")
        if self.map_unit_km and (self.crs or (self.points and self.points.crs)):
            raise ValueError("`crs` already gives the unit. Remove it or `map_unit_km`.")
        if (self.crs or self.map_unit_km) and self.areas is None and self.points is None:
            raise ValueError("`crs` and `map_unit_km` describe `areas` or `points`. Add one.")
        return self
