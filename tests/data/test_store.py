import json

import numpy as np
import pytest
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import crs, polygons
from covidst_dist.data.store import open_panel, panel_digest, save_panel
from covidst_dist.data.summary import summarise
from tests.data.samples import build, chain, one_period, refusal, weekly

pytestmark = pytest.mark.filterwarnings("error")

SETTINGS = {
    "counts": weekly([3, 4, -9, 6, -9, 8, 9, 5], "AB", heat=range(8), phase=list("xyzzxxy ")),
    "areas": chain(*"AB").assign(name=["Åre", ""]).set_crs(27700),
    "suppressed": {"-9": [0, 2]},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "panel.zarr"


@pytest.mark.parametrize(
    "make",
    [
        lambda: build(**SETTINGS, weeks=["2020-03-09", None]),
        lambda: build(counts=one_period("A")),
        lambda: Panel.from_arrays(Graph(2, [[0, 1]]), [1, 2], expected=[1, 2], kind=["a", "b"]),
    ],
    ids=["weekly", "one area", "from arrays"],
)
def test_a_panel_comes_back_as_it_went(path, make):
    panel = make()
    save_panel(panel, path)
    stored = open_panel(path)
    xr.testing.assert_equal(stored.dataset, panel.dataset)
    assert stored.dataset["count"].chunks is not None
    assert panel_digest(stored) == panel_digest(panel) == stored.dataset.attrs["digest"]
    assert summarise(stored) == summarise(panel)


def test_plain_xarray_opens_the_store_and_the_map_is_inside(path):
    save_panel(build(**SETTINGS), path)
    plain = xr.open_zarr(path).load()
    assert plain["count"].sel(area="B", week="2020-03-09") == 8
    assert plain.attrs["format_version"] == 1
    assert plain.attrs["settings"]["suppressed"] == {"-9": [0, 2]}
    assert list(polygons(open_panel(path))) == list(SETTINGS["areas"].geometry)
    assert crs(open_panel(path)) == "EPSG:27700"


def test_weeks_of_a_stored_panel_equal_weeks_of_its_files(path):
    save_panel(build(**SETTINGS), path)
    weeks = ["2020-03-09", "2020-03-16"]
    cut = build(counts=path, weeks=weeks, used=["heat"])
    assert panel_digest(cut) == panel_digest(build(**SETTINGS, weeks=weeks))
    assert "Did you mean 'heat'" in refusal(counts=path, used=["heet"])
    assert "no effect: graph" in refusal(counts=path, graph="rook")


def test_a_stored_continuous_outcome_is_no_count(path):
    save_panel(build(counts=weekly([0.5, 1]), continuous=True), path)
    assert "fractional counts" in refusal(counts=path)


@pytest.mark.parametrize(
    "change",
    [
        {"counts": SETTINGS["counts"].replace({"count": {9: 10}})},
        {"counts": SETTINGS["counts"].assign(week=lambda t: t["week"] + np.timedelta64(1, "D"))},
        {"suppressed": {"-9": [0, 1]}},
        {"areas": SETTINGS["areas"].assign(geometry=lambda t: t.translate(1))},
    ],
)
def test_the_digest_sees_every_change(change):
    assert panel_digest(build(**SETTINGS | change)) != panel_digest(build(**SETTINGS))


def test_saving_replaces_a_panel_and_nothing_else(path, tmp_path):
    save_panel(build(**SETTINGS), path)
    save_panel(open_panel(path), path)
    save_panel(build(counts=one_period("A")), path)
    assert open_panel(path).shape == (1, 1)
    assert list(tmp_path.iterdir()) == [path]
    (tmp_path / "thesis.txt").write_text("precious")
    for taken in (tmp_path, tmp_path / "thesis.txt", tmp_path / "thesis.txt" / "inside"):
        with pytest.raises(InputError, match="Choose another place"):
            save_panel(open_panel(path), taken)
    assert (tmp_path / "thesis.txt").read_text() == "precious"


def test_a_failed_save_leaves_the_old_panel(path, tmp_path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    save_panel(build(**SETTINGS), path)
    monkeypatch.setattr(xr.Dataset, "to_zarr", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        save_panel(build(counts=one_period("A")), path)
    assert open_panel(path).shape == (2, 4)
    assert list(tmp_path.iterdir()) == [path]


def test_what_cannot_be_opened_is_refused(path, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_panel(path)
    with pytest.raises(InputError, match="is not a stored panel"):
        open_panel(tmp_path)
    save_panel(build(**SETTINGS), path)
    root = json.loads((path / "zarr.json").read_text())
    root["attributes"]["format_version"] = 2
    (path / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        open_panel(path)


@pytest.mark.parametrize("content", [None, b"junk"])
def test_a_half_copied_store_is_refused(path, content):
    save_panel(build(**SETTINGS), path)
    chunk = path / "count" / "c" / "0" / "0"
    chunk.write_bytes(content) if content else chunk.unlink()
    with pytest.raises(InputError, match="is damaged"):
        open_panel(path)


def test_small_chunks_give_the_same_panel_summary_and_copy(tmp_path, monkeypatch):
    rows = weekly([1, None, 4, 7, None, None, 0, 9, 3, 5], "ABCDE", heat=np.arange(10) / 4)
    rows.assign(level=list("uvwuvwuvwu")).to_csv(tmp_path / "counts.csv", index=False)
    given = {"counts": "counts.csv", "areas": chain(*"ABCDE"), "map_unit_km": 1}
    whole = build(tmp_path, **given)
    summary = summarise(whole)
    monkeypatch.setattr("covidst_dist.data.chunks.CHUNK_CELLS", 4)
    monkeypatch.setattr("covidst_dist.data.formats.delimited.BLOCK_CHARACTERS", 12)
    save_panel(build(tmp_path, **given), tmp_path / "one.zarr")
    save_panel(open_panel(tmp_path / "one.zarr"), tmp_path / "two.zarr")
    copy = open_panel(tmp_path / "two.zarr")
    assert copy.dataset["count"].chunks == ((2, 2, 1), (2,))
    xr.testing.assert_equal(copy.dataset, whole.dataset)
    assert summarise(copy) == summary
    assert "Counts: 29 in 7 cells; 0 suppressed, 3 missing" in summary
    assert panel_digest(copy) == panel_digest(whole)
    copy.dataset["count"][-1, -1] = 6
    assert panel_digest(copy) != panel_digest(whole)
