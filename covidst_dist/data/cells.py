"""A column of a table, which takes memory only while it is being read."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covidst_dist.core.arrays import Array

TEXT = pa.large_string()
#: Fixed-width exports pad with NUL.
_PADDING = " \t\r\n\v\f\0"


@dataclass(frozen=True, eq=False)
class Column:
    #: Gives tidy text with "" for a blank, which may be dictionary encoded, or floats with NaN.
    read: Callable[[], pa.Array]
    is_text: bool
    #: Whether covidst worked these numbers out, so that none is a publisher's marker.
    is_computed: bool = False

    @classmethod
    def of(cls, values: Array | Sequence[str]) -> "Column":
        is_text = not (isinstance(values, np.ndarray) and values.dtype.kind == "f")
        cells = tidied(pa.array(values, TEXT)) if is_text else pa.array(values, pa.float64())
        return cls(lambda: cells, is_text)

    @classmethod
    def computed(cls, numbers: Array) -> "Column":
        return replace(cls.of(numbers.astype(float)), is_computed=True)

    def load(self) -> pa.Array:
        cells = self.read()
        return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells

    def take(self, kept: Array) -> "Column":
        """The cells under a mask, or at some positions, of which -1 gives a blank."""

        def read() -> pa.Array:
            if kept.dtype == bool:
                return self.read().filter(kept)
            if kept.min(initial=0) >= 0:
                return self.read().take(kept)
            cells = self.load().take(pa.array(kept, mask=kept < 0))
            return cells.fill_null("" if self.is_text else np.nan)

        return replace(self, read=read)


def tidy(cell: object) -> str:
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    return text.strip(_PADDING + "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}").strip()


def tidied(texts: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(texts.type):
        return tidied(texts.dictionary.cast(TEXT)).dictionary_encode().take(texts.indices)
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.ascii_trim(texts, _PADDING)
    coded = texts.dictionary_encode()
    return pa.array(map(tidy, coded.dictionary.to_pylist()), TEXT).take(coded.indices)


def tested(cells: pa.Array, test: Callable[[pa.Array], pa.Array]) -> Array:
    """A test of each cell, made once for each distinct text where those are at hand."""
    if pa.types.is_dictionary(cells.type):
        return as_array(test(cells.dictionary))[as_array(cells.indices)]
    return as_array(test(cells))


def as_array(cells: pa.Array) -> Array:
    return cells.to_numpy(zero_copy_only=False)
