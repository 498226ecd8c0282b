"""The settings of one file: where it is, how it is written, and what its rows stand for."""

import codecs
import os
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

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

from covidst_dist.core.errors import listed, unknown

_IN_MEMORY = {"DataFrame", "Dataset", "DataArray", "Panel"}
_Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[str, ...] = get_args(_Weekday)
#: The settings that find a table in its file.
FINDING = ("format", "sheet", "layer", "header_rows")


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Url(str):
    @property
    def public(self) -> str:
        """Without the password and query, which may be secret."""
        parts = urlsplit(self)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def as_list(given: Any) -> Any:
    if given is None:
        return []
    return given if isinstance(given, list | tuple) else [given]


def place(given: Any) -> Any:
    """A path, a URL, or an object in memory."""
    if isinstance(given, str) and re.match(r"\w\w+://", given):
        if not re.match(r"https?://[^/\[\]]|https?://\[[\da-f:]+\]", given, re.IGNORECASE):
            raise ValueError("A URL must start with https:// or http:// and a host.")
        return Url(given)
    if isinstance(given, str | os.PathLike):
        return Path(given)
    # By name, so that checking settings imports none of these libraries.
    if _IN_MEMORY & {kind.__name__ for kind in type(given).__mro__}:
        return given
    raise ValueError("Give the path of one file, or in Python a DataFrame or an xarray Dataset.")


def _as_json(source: Any) -> Any:
    if isinstance(source, BaseModel):
        return source.model_dump(mode="json", exclude_unset=True, by_alias=True)
    if isinstance(source, str | Path):
        return source.public if isinstance(source, Url) else str(source)
    return None if source is None else f"<{type(source).__name__}>"


def _lower(given: Any) -> Any:
    return given.lower() if isinstance(given, str) else given


def _cell_text(given: Any) -> Any:
    return str(given) if isinstance(given, bool | date) else "" if given is None else given


def _known_crs(given: str) -> str:
    from pyproj.exceptions import CRSError

    from covidst_dist.data.projection import is_on_earth

    with suppress(CRSError):
        if is_on_earth(given):
            return given
    raise ValueError(f"'{given}' is no reference system for a map. Write one like EPSG:27700.")


AS_JSON = PlainSerializer(_as_json, when_used="json")
Place = Annotated[Any, BeforeValidator(place), AS_JSON]
Texts = Annotated[list[Annotated[str, BeforeValidator(_cell_text)]], BeforeValidator(as_list)]
Weekday = Annotated[_Weekday, BeforeValidator(_lower)]
Crs = Annotated[str, AfterValidator(_known_crs)]


class Spelling(Block):
    """How text, numbers and dates are written, where a file does not make that plain."""

    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    #: Further texts or numbers that mean a missing value.
    missing: Texts = []
    date_format: str | None = None
    week_system: Annotated[Literal["iso", "mmwr"] | None, BeforeValidator(_lower)] = None
    #: The year of week or month numbers, or the column that holds it.
    year: str | None = None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise unknown("encoding", encoding, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
        return codecs.lookup(encoding).name


class Condition(Block):
    """What a column must hold for its row to be kept."""

    one_of: Texts = Field([], alias="in")
    none_of: Texts = Field([], alias="not")
    min: float | date | None = None
    max: float | date | None = None
    weekday: Weekday | None = None

    @model_validator(mode="before")
    @classmethod
    def _values_alone_are_those_to_keep(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given if isinstance(given, cls) else {"in": "" if given is None else given}
        _check_keys(given, cls)
        return given


class File(Spelling):
    """One file with settings of its own, which override those of the whole block."""

    path: Place
    format: Literal["csv", "excel", "parquet"] | None = None
    layer: str | None = None
    sheet: str | None = None
    header_rows: Annotated[int, Field(ge=1, le=5)] = 1
    area: str | None = None
    week: str | None = None
    #: The map's column that this file's ids are in terms of.
    match: str | None = None
    where: dict[str, Condition] = {}
    drop: Texts = []
    wide: Literal["weeks", "areas"] | None = None
    #: The column that names the rows of a table with a column an area.
    names: str | None = None
    #: What to call the values of a wide table or line list; or, for each name, where they are.
    values: str | dict[str, str] | None = None
    derive: dict[str, str] = {}
    line_list: bool = False
    add_up: bool = False
    daily: bool = False
    sums: Texts = []
    cumulative: bool | Texts = False
    falls: Literal["refuse", "revise", "missing"] = "refuse"
    first_total: Literal["new", "earlier"] | None = None
    dissolve: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        is_combined = self.daily or self.add_up
        faults = {
            "`names` goes with `wide: areas`": self.names and self.wide != "areas",
            "`values` goes with `wide` or `line_list`": (
                self.values and not (self.wide or self.line_list)
            ),
            "`values` is one name here": (
                isinstance(self.values, dict) and not (self.names or self.wide == "weeks")
            ),
            "With `names`, write `values: {NAME: ROW}`": self.names and type(self.values) is str,
            "A line list is counted by row, with no `wide`, `daily`, `add_up`, `cumulative` or "
            "`derive`": self.line_list
            and (self.wide or is_combined or self.cumulative or self.derive),
            "`sums` goes with `daily` or `add_up`": self.sums and not is_combined,
            "`falls` goes with `cumulative` or `daily`": (
                self.falls != "refuse" and not (self.cumulative or self.daily)
            ),
            "`first_total` goes with `cumulative`": self.first_total and not self.cumulative,
        }
        for fault in filter(faults.get, faults):
            raise ValueError(f"{fault}.")
        return self


def options(source: Any) -> File:
    """The settings of any source, which are the defaults unless it has its own."""
    return source if isinstance(source, File) else File.model_construct(path=source)


def check_settings_apply(source: Any, setting: str, *own: str) -> None:
    """For a file that is not a table by area or period, and so takes few of the settings."""
    apply = {"path", *own, *Spelling.model_fields}
    if isinstance(source, File) and (idle := source.model_fields_set - apply):
        raise ValueError(
            f"`{setting}` takes no {listed(sorted(idle))}. Beside its `path` may stand: "
            f"{listed(own, 10)}."
        )


def to_source(given: Any) -> Any:
    if isinstance(given, dict):
        _check_keys(given, File)
        return File.model_validate(given)
    return given if isinstance(given, File) else place(given)


def _check_keys(given: dict[str, Any], kind: type[BaseModel]) -> None:
    valid = [field.alias or name for name, field in kind.model_fields.items()]
    for key in given.keys() - valid:
        raise unknown("key", key, valid)


#: A path, a URL, a `File`, or a table or map in memory.
Source = Annotated[Any, BeforeValidator(to_source), AS_JSON]
OptionalSource = Annotated[
    Any, BeforeValidator(lambda given: None if given is None else to_source(given)), AS_JSON
]
