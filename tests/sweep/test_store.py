import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import covidst_dist
from covidst_dist import InputError, Model, Results, RunError
from covidst_dist.model.check import fit_id
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.store import fit_format, spreadsheet
from covidst_dist.sweep.store.folder import DiskFolder
from covidst_dist.sweep.store.results_folder import ResultsFolder
from covidst_dist.sweep.sweep_file import read_sweep
from tests.sweep.study import in_memory, snapshot

TEXT = st.text(st.sampled_from("=+-@'\t\r\n ,\"aé0"), max_size=5)


@pytest.fixture(scope="module")
def prepared():
    return prepare(read_sweep(in_memory(grid={"space": ["none", "iid"]})))


@pytest.fixture
def store(tmp_path, prepared):
    store = ResultsFolder(tmp_path / "out")
    store.begin(prepared.plan, prepared.panel, None)
    return store


@pytest.fixture
def published(store, prepared):
    cell = prepared.plan.cells[0]
    fit = covidst_dist.fit(cell.settings, prepared.panel)
    store.publish_fit(cell.fit, fit, seed=0, panel_digest=prepared.plan.panel_digest)
    return cell, fit


@given(
    values=arrays(np.float64, st.tuples(st.integers(1, 3), st.integers(1, 3))),
    names=st.lists(TEXT, min_size=3, max_size=3, unique=True),
    is_dated=st.booleans(),
)
def test_plain_xarray_reads_back_what_is_encoded(tmp_path_factory, values, names, is_dated):
    areas, weeks = values.shape
    dates = pd.date_range("2020-12-28", periods=weeks, freq="7D") if is_dated else [None] * weeks
    dataset = xr.Dataset(
        {
            "risk": (("area", "week"), values),
            "transposed": (("week", "area"), values.T),
            "observed": (("area", "week"), values > 0),
            "cluster": ("area", np.arange(areas, dtype=np.int32)),
            "empty": ("nothing", np.zeros(0)),
            "lone": ((), 1.5),
        },
        {
            "area": np.array(names[:areas], dtype=object),
            "week": pd.DatetimeIndex(dates).as_unit("ns"),
            "label": ("area", np.array(names[:areas])),
        },
        {"criteria": {"ls": 0.1 + 0.2}},
    )
    folder = DiskFolder(tmp_path_factory.mktemp("encoded"))
    files = fit_format.encode(dataset)
    folder.publish("fit.zarr", files)
    xr.testing.assert_identical(xr.open_zarr(folder.path("fit.zarr"), chunks=None), dataset)
    quick = fit_format.decode_numbers(files.__getitem__, ["risk", "absent"])
    np.testing.assert_array_equal(quick["risk"], values)


@given(rows=st.lists(st.tuples(TEXT, st.floats(allow_nan=False)), min_size=1, max_size=4))
def test_csv_holds_no_formula_and_reads_back_exactly(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["=text", "number"]).assign(week=pd.Timestamp("2021-01-04"))
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(spreadsheet.to_csv(table))
    raw = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert not raw["'=text"].str.match(r"\s*[=+\-@]|[\t\r]").any()
    assert raw["week"][0] == "2021-01-04"
    restored = spreadsheet.from_csv(path, spreadsheet.column_types(table))
    pd.testing.assert_frame_equal(restored, table, check_exact=True)


def test_one_of_many_writers_wins_whole(tmp_path):
    folder = DiskFolder(tmp_path)

    def publish(writer):
        folder.publish(
            "fits/a.zarr", dict.fromkeys(["zarr.json", "x/c.0", "y/c.0"], b"%d" % writer)
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(publish, range(32)))
    contents = list(snapshot(tmp_path).values())
    assert len(contents) == 3
    assert len(set(contents)) == 1


def test_only_long_abandoned_drafts_are_removed(tmp_path):
    drafts = tmp_path / ".covidst" / "drafts"
    for name in ("old", "recent"):
        (drafts / name).mkdir(parents=True)
    os.utime(drafts / "old", (0, 0))
    DiskFolder(tmp_path).remove_abandoned()
    assert os.listdir(drafts) == ["recent"]


def test_a_stored_fit_is_the_fit_with_its_provenance(store, prepared, published):
    cell, fit = published
    stored = xr.open_zarr(store.files.path(f"fits/{cell.fit}.zarr"))
    xr.testing.assert_equal(stored, fit.dataset)
    assert stored.attrs["format_version"] == 1
    assert stored.attrs["provenance"]["panel_digest"] == prepared.plan.panel_digest
    assert fit_id(Model(**cell.settings), store.panel(), 0) == cell.fit


def test_partial_results_give_tables_and_a_report(store, published):
    results = Results(store.location)
    assert (results.best, results.pending) == ("space=none", ["space=iid"])
    assert results.comparison["ls"][0] == published[1].criteria["ls"]
    assert covidst_dist.write_report(store.location).endswith("report.html")
    assert b"space=none" in store.files.read("report.html")


def test_a_sweep_with_nothing_finished_still_gives_a_report(store):
    covidst_dist.write_report(store.location)
    assert store.files.read("comparison.csv").startswith(b"cell,space,fit,status,message,rank,tied")


def test_a_damaged_fit_is_named(store, published):
    name = f"fits/{published[0].fit}.zarr"
    store.files.write(f"{name}/pointwise_ls/c.0.0", b"torn")
    with pytest.raises(RunError, match=f"{name} is damaged"):
        covidst_dist.write_report(store.location)


@pytest.mark.parametrize("name", ["report.html", "comparison.csv", "panel.zarr/zarr.json"])
def test_a_folder_with_somebody_elses_results_is_left_alone(tmp_path, prepared, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name.partition("/")[0]):
        ResultsFolder(tmp_path).begin(prepared.plan, prepared.panel, None)
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_analyses_replace_only_their_own_tables(store):
    table = pd.DataFrame({"area": ["007"]})
    store.files.write("analyses/mine.csv", b"mine")
    store.store_analyses("best", {"old": table}, [])
    store.store_analyses("best", {"new": table, "mine": table}, [])
    assert store.files.names("analyses") == ["mine.csv", "new.csv"]
    assert store.files.read("analyses/mine.csv") == b"mine"
    assert "mine.csv was not written" in store.stored_analyses().failures[0]
    pd.testing.assert_frame_equal(store.analysis_tables()["new"], table)


def test_a_sweep_may_not_replace_the_panel_that_it_reads(store):
    data = {"counts": store.files.path("panel.zarr"), "weeks": ["2021-01-04", "2021-01-18"]}
    with pytest.raises(InputError, match="would replace it"):
        covidst_dist.run({"data": data}, store.location, quiet=True)
    assert store.panel().shape == (12, 6)


def test_a_checkpoint_is_a_mapping_whose_progress_shows(store):
    checkpoint = store.checkpoint("fit")
    assert not checkpoint.fingerprint()
    checkpoint["../step/1"] = b"a"
    first = checkpoint.fingerprint()
    checkpoint["../step/1"] = b"b"
    assert dict(checkpoint) == {"../step/1": b"b"}
    assert checkpoint.fingerprint() not in ("", first)
