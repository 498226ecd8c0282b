"""Tables as CSV in which no text can run as a spreadsheet formula."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

# Text that already starts with apostrophes gets one more, so that reading can undo it.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_ROWS_AT_ONCE = 200_000
#: A longer table keeps its text as categories, in a tenth of the memory.
_MOST_ROWS_OF_TEXT = 1_000_000


def to_csv(table: pd.DataFrame) -> bytes:
    return b"".join(csv_chunks(table))


def csv_chunks(table: pd.DataFrame) -> Iterator[bytes]:
    for first in range(0, max(len(table), 1), _ROWS_AT_ONCE):
        rows = _guarded(table.iloc[first : first + _ROWS_AT_ONCE])
        # With CRLF as the line end, a bare carriage return in a text is quoted too.
        yield rows.to_csv(index=False, header=not first, lineterminator="\r\n").encode()


def column_types(table: pd.DataFrame) -> dict[str, str]:
    """What `from_csv` needs to restore a table; CSV alone would turn the id 04801 into 4801."""
    return {
        _guard(str(name)): "str" if _holds_text(column) else str(column.dtype)
        for name, column in table.items()
    }


def from_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    texts, columns = [name for name, kind in types.items() if kind == "str"], defaultdict(list)
    for chunk in _read_chunks(path, types):
        for name, column in chunk.items():
            columns[name].append(column.astype("category") if name in texts else column)

    def joined(parts: list[pd.Series]) -> pd.Series:
        if parts[0].name not in texts:
            return pd.concat(parts, ignore_index=True)
        coded = pd.Series(pd.api.types.union_categoricals(parts)).cat.rename_categories(_unguard)
        return coded if len(coded) > _MOST_ROWS_OF_TEXT else coded.astype("str")

    return pd.DataFrame({_unguard(it): joined(columns.pop(it)) for it in list(columns)}, copy=False)


def _read_chunks(path: Path, types: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    dates = [name for name, kind in types.items() if kind.startswith("datetime")]
    chunks = pd.read_csv(
        path,
        dtype={name: "str" if name in dates else kind for name, kind in types.items()},
        keep_default_na=False,
        na_values={name: [""] for name, kind in types.items() if kind != "str"},
        chunksize=_ROWS_AT_ONCE,
    )
    return (chunk.astype({name: types[name] for name in dates}) for chunk in chunks)


def _guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguard(value: Any) -> Any:
    return value.removeprefix("'") if isinstance(value, str) and _FORMULA.match(value) else value


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O"


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    changed = table.copy(deep=False)
    for name, column in table.items():
        if _holds_text(column):
            changed[name] = column.map(_guard)
    return changed.rename(columns=_guard)
