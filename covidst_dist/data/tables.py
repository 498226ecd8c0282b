"""A table as the rest of the package sees it: named columns of cells that know their origin."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.settings import Spelling


@dataclass(frozen=True, eq=False)
class Table:
    label: str
    #: Each column is text without surrounding spaces, or floats where the source had numbers.
    cells: dict[str, Array]
    #: What a user calls each row: its line in a file, or its position from 1.
    rows: Array
    spelling: Spelling
    separator: str | None = None
    #: Columns that cannot be read, each with the reason.
    flaws: dict[str, str] = field(default_factory=dict)
    #: Columns that the source itself marks as categories.
    categories: frozenset[str] = frozenset()

    def find(self, *names: str | None) -> str | None:
        """This table's spelling of the first of the names that it has."""
        headers = {name_key(header): header for header in self.cells}
        return next(filter(None, (headers.get(name_key(name)) for name in names if name)), None)

    def column(self, name: str) -> Array:
        if name in self.flaws:
            raise self.fault(name, self.flaws[name])
        return self.cells[name]

    def text(self, name: str) -> Array:
        values = self.column(name)
        return values if values.dtype == object else by_distinct(values, _number_as_text)

    def take(self, kept: Array) -> "Table":
        cells = {name: values[kept] for name, values in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[kept])

    def fault(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.label}, column '{name}': {problem}")

    def locate(self, name: str, at_fault: Array) -> str:
        """Some of a column's cells for a message, like `'x' (line 3)`."""
        unit = "line" if self.separator else "row"
        found = zip(self.text(name)[at_fault], self.rows[at_fault], strict=True)
        return listed((f"'{text[:40]}' ({unit} {row})" for text, row in found), 5)


def table_from_columns(
    label: str,
    columns: Iterable[tuple[object, Array]],
    rows: Array,
    spelling: Spelling,
    separator: str | None = None,
) -> Table:
    cells: dict[str, Array] = {}
    flaws = {}
    headers: dict[str, str] = {}
    for header, values in columns:
        name = tidy(header)
        if not name:
            continue
        if name_key(name) in headers:
            flaws[headers[name_key(name)]] = "two columns have this name. Rename or remove one."
        else:
            headers[name_key(name)] = name
            cells[name] = by_distinct(values, tidy) if values.dtype == object else values
    return Table(label, cells, rows, spelling, separator, flaws)


def table_from_frame(label: str, frame: pd.DataFrame, spelling: Spelling) -> Table:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [(name, _cells(values)) for name, values in frame.items() if not _is_shapes(values)]
    table = table_from_columns(label, columns, np.arange(1, len(frame) + 1), spelling)
    return replace(table, categories=frozenset(map(tidy, frame.select_dtypes("category"))))


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def tidy(cell: object) -> str:
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    return text.strip()


def by_distinct(values: Array, convert: Callable[..., object], dtype: type = object) -> Array:
    """Convert each distinct value once, since long tables repeat themselves."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([convert(value) for value in distinct.tolist()], dtype=dtype)[codes]


def _number_as_text(value: float) -> str:
    return "" if value != value else repr(value).removesuffix(".0")


def _is_shapes(values: pd.Series) -> bool:
    return values.dtype.name == "geometry"


def _cells(values: pd.Series) -> Array:
    # Floats would round the longest integer ids.
    if values.dtype.kind in "fb" or (
        values.dtype.kind in "iu" and not values.abs().gt(2**53).any()
    ):
        return values.to_numpy(dtype=float, na_value=np.nan)
    return values.astype(str).to_numpy(dtype=object, na_value="")
