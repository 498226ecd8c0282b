"""Revised totals hold later knowledge, which no test of prediction may see."""

import pytest

from covidst_dist.core.errors import InputError
from covidst_dist.data.store import save_panel
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.data.samples import build, chain, weekly

TOTALS = [2, 5, 9, 14, 13, 18, 25, 27, 33, 40, 42, 50]
PREDICTING = [
    {"forecast": {"forecasters": ["naive"]}},
    {"rolling": "2020-05-11"},
    {"held_out": "last_weeks"},
]


def data(falls, totals=TOTALS):
    table = weekly(totals * 2, "AB").rename(columns={"count": "Cases"})
    counts = {"path": table, "cumulative": True, "falls": falls}
    return {"counts": counts, "areas": chain(*"AB"), "columns": {"count": "cases"}}


@pytest.mark.parametrize("sweep", PREDICTING)
def test_revised_totals_are_refused_from_files_and_from_a_stored_panel(tmp_path, sweep):
    save_panel(build(**data("revise")), tmp_path / "panel.zarr")
    for source in (data("revise"), {"counts": tmp_path / "panel.zarr"}):
        with pytest.raises(InputError, match="Use `falls: missing`"):
            prepare(read_sweep({"data": source, **sweep}))
    for source in (data("missing"), data("revise", sorted(TOTALS))):
        assert prepare(read_sweep({"data": source, **sweep})).plan.cells


def test_revised_totals_serve_a_fit_of_the_past():
    assert prepare(read_sweep({"data": data("revise")})).panel.grid("count").sum() == 100
