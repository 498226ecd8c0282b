"""Tables whose columns have types: data frames, and Parquet files, read a column at a time."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from covidst_dist.core.errors import InputError
from covidst_dist.data import limits
from covidst_dist.data.cells import TEXT, Column, tidied, tidy
from covidst_dist.data.tables import Origin, Table, table_from_columns

#: Floats would round integer ids past this.
_LARGEST_EXACT = 2**53


def table_from_frame(origin: Origin, frame: pd.DataFrame) -> Table:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [
        (name, _from_series(values))
        for name, values in frame.items()
        if values.dtype.name != "geometry"
    ]
    table = table_from_columns(origin, columns, np.arange(1, len(frame) + 1))
    return replace(table, categories=frozenset(map(tidy, frame.select_dtypes("category"))))


def read_parquet(path: Path, origin: Origin) -> Table:
    import pyarrow.dataset

    def load(name: str) -> pa.Array:
        try:
            return dataset.to_table([name], use_threads=False)[name].combine_chunks()
        except (pa.ArrowException, OSError) as error:
            raise _unreadable(origin, error) from None

    def column(name: str, kind: pa.DataType) -> Column:
        is_number = pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.bool_()
        if pa.types.is_integer(kind):
            is_number = (pc.max(pc.abs(load(name))).as_py() or 0) <= _LARGEST_EXACT
        convert = _as_floats if is_number else partial(_as_text, origin)
        return Column(lambda: convert(load(name)), is_text=not is_number)

    try:
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        rows = dataset.count_rows()
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(origin, error) from None
    limits.check_limit(origin.label, rows, limits.MOST_ROWS, "rows")
    fields = [
        field
        for field in dataset.schema
        if not (pa.types.is_nested(field.type) or "binary" in str(field.type))
        and not field.name.startswith("__index_level")
    ]
    columns = ((field.name, column(field.name, field.type)) for field in fields)
    table = table_from_columns(origin, columns, np.arange(1, rows + 1, dtype=np.int32))
    coded = (tidy(field.name) for field in fields if pa.types.is_dictionary(field.type))
    return replace(table, categories=frozenset(coded))


def _from_series(values: pd.Series) -> Column:
    kind = values.dtype.kind
    if kind in "fb" or (kind in "iu" and not values.abs().gt(_LARGEST_EXACT).any()):
        return Column.of(values.to_numpy(dtype=float, na_value=np.nan))
    if kind == "M":
        codes, days = pd.factorize(values)
        return Column.of(np.asarray(days.astype(str), dtype=object)).take(codes)
    return Column.of(values.astype(str).to_numpy(dtype=object, na_value=""))


def _as_floats(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.float64(), safe=False).fill_null(np.nan)


def _as_text(origin: Origin, cells: pa.Array) -> pa.Array:
    try:
        if pa.types.is_timestamp(cells.type):
            cells = pc.local_timestamp(cells).cast(pa.date32())
        return tidied(cells.cast(TEXT).fill_null(""))
    except pa.ArrowException as error:
        raise _unreadable(origin, error) from None


def _unreadable(origin: Origin, error: Exception) -> InputError:
    return InputError(f"{origin.label} cannot be read as Parquet: {error} Check the file.")
