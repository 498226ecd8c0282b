"""Data frames as short tables of text."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

MOST_ROWS = 25

_HEADINGS = {
    "ls": "LS (leave-one-out)",
    "held_out_ls": "held-out LS",
    "held_out_gap": "held-out gap",
    "held_out_gap_se": "se of held-out gap",
    "ls_numerical_error": "numerical error of LS",
    "rmse": "RMSE (in-sample)",
    "mae": "MAE (in-sample)",
    "held_out_rmse": "held-out RMSE",
    "held_out_mae": "held-out MAE",
    "smr": "SMR",
    "tied": "tied with best",
    "ls_gap": "LS gap",
    "ls_gap_se": "se of LS gap",
    "dic": "DIC",
    "dic3": "DIC3",
    "mpl": "MPL",
    "mspe": "MSPE",
    "p_dic": "pD",
    "waic": "WAIC",
    "p_waic": "pWAIC",
    "dss": "DSS (leave-one-out)",
    "dss_in_sample": "DSS (in-sample)",
}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    is_numeric: list[bool]
    rows: list[tuple[str, ...]]
    length: int
    #: The file that holds every row, if one does.
    source: str
    #: Headings over runs of columns, with the length of each run.
    spans: list[tuple[str, int]]

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "", most: int = MOST_ROWS) -> "Table":
        """Columns of two levels give spans: the first level, as it is, over the second."""
        over = frame.columns.get_level_values(0) if frame.columns.nlevels > 1 else []
        columns = [_whole_if_counts(column) for _, column in frame.head(most).items()]
        return cls(
            headings=[_heading(str(name)) for name in frame.columns.get_level_values(-1)],
            is_numeric=[column.dtype.kind in "fiu" for column in columns],
            rows=list(zip(*(map(text, column) for column in columns), strict=True)),
            length=len(frame),
            source=source,
            spans=[(name, len(list(run))) for name, run in groupby(over)],
        )


def text(value: Any) -> str:
    """A value for reading: three significant digits, and a decimal to compare large scores."""
    if isinstance(value, list | dict):
        return str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        if size == 0:
            return "0"
        if 99.95 <= size < 1e9:
            return f"{value:,.1f}"
        # Ratios near 1 need their third decimal.
        return f"{value:.3f}" if 0.9995 <= size < 1.1 else f"{value:#.3g}"
    return str(value)


def in_periods(words: str, period: str) -> str:
    """Our own words on weekly data, for data by day or by month too."""
    return words.replace("weekly", f"{period}ly".replace("dayly", "daily")).replace("week", period)


def quoted(cell: str) -> str:
    # A cell's name may hold commas, and would run into the sentence.
    return f"“{cell}”"


def _whole_if_counts(column: pd.Series) -> pd.Series:
    """Counts are stored as floats, so that some can be missing."""
    name = str(column.name[-1] if isinstance(column.name, tuple) else column.name)
    is_count = name.startswith(("count", "observed", "trials", "population"))
    if is_count and column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        return column.astype("Int64")
    return column


def _heading(column: str) -> str:
    plain = column.replace("q025", "2.5%").replace("q975", "97.5%").replace("_", " ")
    return _HEADINGS.get(column, plain)
