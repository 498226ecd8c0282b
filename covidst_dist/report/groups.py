"""The table of risk by group, with its models side by side."""

from collections.abc import Iterator

import pandas as pd

from covidst_dist.report.tables import text

_OF_THE_DATA = ["group", "areas", "count", "expected", "smr", "suppressed", "missing"]
_OF_A_MODEL = {
    "areas_extreme_high": "extreme high areas",
    "count_extreme_high": "count in them",
    "areas_overlapping": "overlapping areas",
}
#: Measurements have no counts and no extreme classes.
_OF_A_GAUSSIAN_MODEL = {
    "areas_elevated": "elevated areas",
    "areas_overlapping": "overlapping areas",
}


def side_by_side(table: pd.DataFrame, period: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each grouping, its name and its rows. Weekly data shows the last week."""
    when, shown = "", _OF_A_MODEL if "count" in table else _OF_A_GAUSSIAN_MODEL
    if "week" in table:
        last = table["week"].max()
        table, when = table[table["week"] == last], f" in the last {period}, {text(last)}"
    for by in table["by"][table["by"] != ""].unique():
        cells = {
            cell: rows.reset_index(drop=True)
            for cell, rows in table[table["by"].isin([by, ""])].groupby("cell", sort=False)
        }
        data = next(iter(cells.values())).filter(_OF_THE_DATA)
        models = {
            cell: rows.filter(list(shown)).rename(columns=shown) for cell, rows in cells.items()
        }
        yield by + when, pd.concat({"": data} | models, axis=1)
