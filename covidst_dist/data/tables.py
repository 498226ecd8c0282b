"""A table as the rest of the package sees it: named columns of cells that know their origin."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.data.cells import TEXT, Column, as_array, tested, tidy
from covidst_dist.data.file_settings import Spelling


@dataclass(frozen=True, eq=False)
class Origin:
    """What a format's reader is told of its source."""

    label: str
    spelling: Spelling
    #: Of the whole `data:` block: what was repaired or left out.
    notes: list[str]

    def note(self, text: str) -> None:
        self.notes.append(f"{self.label}: {text}")


@dataclass(frozen=True, eq=False)
class Table(Origin):
    cells: dict[str, Column]
    #: What a user calls each row: its line in a file, or its position from 1.
    rows: Array
    separator: str | None = None
    #: Columns that cannot be read, each with the reason.
    flaws: dict[str, str] = field(default_factory=dict)
    #: Columns that the source itself marks as categories.
    categories: frozenset[str] = frozenset()
    row_word: str | None = None

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {name_key(header): header for header in self.cells}

    def find(self, *names: str | None) -> str | None:
        """This table's spelling of the first of the names that it has."""
        found = (self._headers.get(name_key(name)) for name in names if name)
        return next(filter(None, found), None)

    def require(self, name: str, setting: str) -> str:
        if found := self.find(name):
            return found
        raise InputError(f"{self.label}, `{setting}`: {unknown('column', name, self.cells)}")

    def is_text(self, name: str) -> bool:
        return self.cells[name].is_text

    def sound(self, name: str) -> Column:
        if name in self.flaws:
            raise self.fault(name, self.flaws[name])
        return self.cells[name]

    def arrow(self, name: str) -> pa.Array:
        return self.sound(name).load()

    def arrow_text(self, name: str) -> pa.Array:
        return self.arrow(name) if self.is_text(name) else pa.array(self.text(name), TEXT)

    def column(self, name: str) -> Array:
        """Text without surrounding spaces, or floats where the source had numbers."""
        return self.text(name) if self.is_text(name) else as_array(self.arrow(name))

    def coded(self, name: str) -> tuple[Array, Array]:
        """Each cell's place among the distinct texts, and those in the order of their first use."""
        coded = self.sound(name).read()
        if pa.types.is_dictionary(coded.type):
            # Rows may have been left out since, and with them some of the texts.
            used = coded.indices.dictionary_encode()
            coded = pa.DictionaryArray.from_arrays(
                used.indices, coded.dictionary.take(used.dictionary)
            )
        coded = coded.dictionary_encode()
        distinct = coded.dictionary.to_pylist()
        texts = distinct if self.is_text(name) else list(map(number_as_text, distinct))
        return as_array(coded.indices), np.array(texts, dtype=object)

    def text(self, name: str) -> Array:
        codes, texts = self.coded(name)
        return texts[codes]

    def each(self, name: str, convert: Callable[[str], object], dtype: type = object) -> Array:
        """Convert each distinct text once, since long tables repeat themselves."""
        codes, texts = self.coded(name)
        return np.array([convert(text) for text in texts], dtype=dtype)[codes]

    def has_text(self, name: str, lower_case: Iterable[str]) -> Array:
        if not self.is_text(name):
            return np.zeros(len(self.rows), bool)
        words = pa.array(sorted(lower_case), TEXT)
        return tested(self.sound(name).read(), lambda it: pc.is_in(pc.ascii_lower(it), words))

    def take(self, kept: Array) -> "Table":
        if kept.dtype == bool and kept.all():
            return self
        cells = {name: column.take(kept) for name, column in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[kept])

    def with_columns(self, columns: dict[str, Column]) -> "Table":
        """With these columns added, each in place of any that has its name."""
        replaced = {self.find(name) for name in columns}
        table = self.only(name for name in self.cells if name not in replaced)
        return replace(table, cells=table.cells | columns)

    def with_flaws(self, flaws: dict[str, str]) -> "Table":
        return replace(self, flaws=self.flaws | flaws)

    def renamed(self, old: str, new: str) -> "Table":
        rest = self.only(name for name in self.cells if name != old)
        return rest.with_columns({new: self.cells[old]})

    def only(self, names: Iterable[str]) -> "Table":
        cells = {name: self.cells[name] for name in names}
        flaws = {name: flaw for name, flaw in self.flaws.items() if name in cells}
        return replace(self, cells=cells, flaws=flaws)

    def fault(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.label}, column '{name}': {problem}")

    def problem_in(self, name: str, fault: InputError) -> str:
        """A column's fault as a flaw, which is refused only if the column is used."""
        return str(fault).removeprefix(str(self.fault(name, "")))

    def locate(self, name: str, at_fault: Array) -> str:
        """Some of a column's cells for a message, like `'x' (line 3)`."""
        unit = self.row_word or ("line" if self.separator else "row")
        places = np.flatnonzero(at_fault)
        first = self.take(places[:5])
        found = zip(first.text(name), first.rows, strict=True)
        rest = f" and {len(places) - 5:,} more" if len(places) > 5 else ""
        return listed(f"'{text[:40]}' ({unit} {row})" for text, row in found) + rest


def table_from_columns(
    origin: Origin,
    columns: Iterable[tuple[object, Column]],
    rows: Array,
    separator: str | None = None,
) -> Table:
    if not len(rows):
        raise InputError(f"{origin.label} has no rows of data. Check that it is the right one.")
    cells: dict[str, Column] = {}
    flaws = {}
    headers: dict[str, str] = {}
    for header, column in columns:
        name = re.sub(r"\s*[\r\n]\s*", " ", tidy(header))
        if not name:
            continue
        if name_key(name) in headers:
            flaws[headers[name_key(name)]] = "two columns have this name. Rename or remove one."
        else:
            headers[name_key(name)] = name
            cells[name] = column
    return Table(origin.label, origin.spelling, origin.notes, cells, rows, separator, flaws)


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def by_distinct(values: Array, convert: Callable[..., object], dtype: type = object) -> Array:
    """Convert each distinct value once."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([convert(value) for value in distinct.tolist()], dtype=dtype)[codes]


def number_as_text(value: float) -> str:
    return "" if value != value else repr(value).removesuffix(".0")
