"""The `data:` block of a sweep file."""

import codecs
import os
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    field_validator,
    model_validator,
)

from covidst_dist.core.errors import unknown
from covidst_dist.data.limits import LARGEST_SUPPRESSED

CONTIGUITIES = ("queen", "rook")
_IN_MEMORY = {"DataFrame", "Dataset", "Panel"}


class _Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Spelling(_Block):
    """How text, numbers and dates are written, where a file does not make that plain."""

    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise unknown("encoding", encoding, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
        return codecs.lookup(encoding).name


class File(Spelling):
    """One file with settings of its own, which override those of the whole block."""

    path: Path
    area: str | None = None
    week: str | None = None
    layer: str | None = None


def _source(given: Any) -> Any:
    if isinstance(given, dict):
        for key in given.keys() - File.model_fields.keys():
            raise unknown("key", key, File.model_fields)
        return File.model_validate(given)
    if isinstance(given, str | os.PathLike):
        return Path(given)
    # By name, so that checking settings imports none of these libraries.
    if isinstance(given, File) or _IN_MEMORY & {kind.__name__ for kind in type(given).__mro__}:
        return given
    raise ValueError("Give the path of one file, or in Python a DataFrame or an xarray Dataset.")


def _optional_source(given: Any) -> Any:
    return None if given is None else _source(given)


def _graph(given: Any) -> Any:
    if not isinstance(given, str) or "." in given or "/" in given:
        return _source(given)
    if given.lower() not in CONTIGUITIES:
        raise unknown("graph", given, [*CONTIGUITIES, "neighbours.csv"])
    return given.lower()


def _as_json(source: Any) -> Any:
    if isinstance(source, File):
        return source.model_dump(mode="json", exclude_unset=True)
    if isinstance(source, str | Path):
        return str(source)
    return None if source is None else f"<{type(source).__name__}>"


def _as_list(given: Any) -> Any:
    if given is None:
        return []
    return given if isinstance(given, list | tuple) else [given]


_JSON = PlainSerializer(_as_json, when_used="json")
#: A path, a `File`, or a table or map in memory.
Source = Annotated[Any, BeforeValidator(_source), _JSON]
OptionalSource = Annotated[Any, BeforeValidator(_optional_source), _JSON]
#: The first and last date to keep. None leaves that end open.
Window = tuple[date | None, date | None]
Texts = Annotated[list[str], BeforeValidator(_as_list)]


def _known_crs(given: str) -> str:
    from pyproj.exceptions import CRSError

    from covidst_dist.data.projection import is_on_earth

    with suppress(CRSError):
        if is_on_earth(given):
            return given
    raise ValueError(f"'{given}' is no reference system for a map. Write one like EPSG:27700.")


Crs = Annotated[str, AfterValidator(_known_crs)]


class Points(_Block):
    """The columns that place each area. Without `crs`, they are in the map's system."""

    x: str
    y: str
    crs: Crs | None = None

    @model_validator(mode="after")
    def _has_two_columns(self) -> Self:
        if self.x == self.y:
            raise ValueError("`x` and `y` name one column. Give that of east and that of north.")
        return self


class Columns(_Block):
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


class Strata(_Block):
    """Indirect standardisation: by reference `rates`, or else by those of the counts themselves."""

    population: OptionalSource = None
    rates: OptionalSource = None
    by: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.by is None and (self.population is None or self.rates is None):
            raise ValueError(
                "Give the tables `population` and `rates`, or name the counts' stratum column "
                "with `by`."
            )
        return self


class Variant(_Block):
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


class DataSettings(Spelling):
    counts: Source
    areas: OptionalSource = None
    covariates: Annotated[list[Source], BeforeValidator(_as_list)] = []
    graph: Annotated[Any, BeforeValidator(_graph), _JSON] = "queen"
    columns: Columns = Columns()
    weeks: Window | None = None
    suppressed: dict[str, tuple[int, int]] = {}
    missing: Texts = []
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
        if self.snap and not (isinstance(self.graph, str) and self.graph == "queen"):
            raise ValueError("`snap` works with `graph: queen` only.")
        if self.map_unit_km and (self.crs or (self.points and self.points.crs)):
            raise ValueError("`crs` already gives the unit. Remove it or `map_unit_km`.")
        if (self.crs or self.map_unit_km) and self.areas is None and self.points is None:
            raise ValueError("`crs` and `map_unit_km` describe `areas` or `points`. Add one.")
        return self
