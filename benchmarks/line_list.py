"""A line list to a stored panel, beside pandas: `python -m benchmarks.line_list [ROWS]`.

Ten columns in no order of rows: month/day/year dates over 108 weeks, 6,789 areas, and a filter.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.ingest import append_rows, area_ids, covidst_ingest, measured, write_map

AREAS, DAYS, ROWS_AT_ONCE = 6789, 7 * 108, 500_000
SWEEP = """
data:
  counts: {path: cases.csv, line_list: true, week: onset, where: {setting: Sporadic}}
  areas: areas.gpkg
"""


def write_cases(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-03-02", periods=DAYS).strftime("%m/%d/%Y")
    choices = {
        "setting": ["Sporadic"] * 3 + ["Outbreak Associated"],
        "age": [f"{age} to {age + 9} Years" for age in range(0, 90, 10)],
        "area": area_ids(AREAS),
        "source": ["Travel", "Close contact", "Community"],
        "classification": ["CONFIRMED", "PROBABLE"],
        "onset": list(days),
        "reported": list(days),
        "sex": ["FEMALE", "MALE"],
        "outcome": ["RESOLVED", "ACTIVE", "FATAL"],
    }
    for first in range(0, rows, ROWS_AT_ONCE):
        ids = np.arange(first, min(rows, first + ROWS_AT_ONCE))
        drawn = {
            name: pa.array(values).take(rng.integers(len(values), size=len(ids)))
            for name, values in choices.items()
        }
        append_rows(folder / "cases.csv", {"id": ids} | drawn)


def pandas_counts_alone(folder: Path) -> None:
    """With no map, check or store."""
    cases = pd.read_csv(folder / "cases.csv", usecols=["setting", "area", "onset"])
    cases = cases[cases["setting"] == "Sporadic"]
    week = pd.to_datetime(cases["onset"], format="%m/%d/%Y").dt.to_period("W")
    np.save(folder / "peer.npy", cases.groupby(["area", week]).size().unstack(fill_value=0))


def main(rows: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured(write_map, folder, AREAS)
        measured(write_cases, folder, rows)
        (folder / "sweep.yaml").write_text(SWEEP)
        print(f"{rows:,} rows: {(folder / 'cases.csv').stat().st_size / 1e9:.2f} GB")
        for step in (covidst_ingest, pandas_counts_alone):
            print(measured(step, folder), flush=True)
        from covidst_dist.data.store import open_panel

        count = open_panel(folder / "panel.zarr").grid("count")
        print("Equal counts:", np.array_equal(count, np.load(folder / "peer.npy")))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
