"""Workbooks, Parquet, archives, other maps, URLs, and tables too large to hold."""

import pickle
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covidst_dist.data import limits
from covidst_dist.data.formats import delimited
from covidst_dist.data.store import open_panel, panel_digest, save_panel
from tests.data.samples import build, chain, links, notes, one_period, refusal, weekly

TABLE = weekly([5, None, 0, 7], ["01", "02"], heat=[1.234, -2, 0.5, 1e-7], kind=list("xxyy"))
DIGEST = panel_digest(build(counts=TABLE))


@pytest.mark.parametrize("name", ["t.csv.bz2", "t.csv.xz", "t.zip", "t.xlsx", "t.parquet"])
def test_every_format_gives_the_same_panel(tmp_path, name):
    path = tmp_path / name
    if name == "t.zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("t.csv", TABLE.to_csv(index=False))
    else:
        getattr(TABLE, {".xlsx": "to_excel", ".parquet": "to_parquet"}.get(path.suffix, "to_csv"))(
            path
        )
    assert panel_digest(build(counts=path)) == DIGEST
    path.write_bytes(path.read_bytes()[:60])
    assert "cannot be read" in refusal(counts=path)


def test_parquet_keeps_long_ids_and_local_days(tmp_path):
    week = pd.Timestamp("2020-03-02 00:30", tz="Asia/Tokyo")
    one_period([2**60 + 1], week=week).to_parquet(tmp_path / "t.parquet")
    panel = build(counts=tmp_path / "t.parquet")
    assert (panel.areas[0], str(panel.weeks[0].date())) == (str(2**60 + 1), "2020-03-02")


def test_a_workbook_with_sheets_titles_and_notes(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Contents": ["Table 1"]}).to_excel(book, sheet_name="Cover")
        TABLE.to_excel(book, sheet_name="Table 1", startrow=3, index=False)
        book.sheets["Table 1"]["A1"] = "Cases by area and week"
        book.sheets["Table 1"]["A10"] = "Source: the registry"
    assert panel_digest(build(counts=path)) == DIGEST
    with pd.ExcelWriter(path, mode="a") as book:
        TABLE[:2].to_excel(book, sheet_name="Table 2")
    assert "has the sheets Table 1, Table 2" in refusal(counts=path)
    assert "Did you mean 'Table 1'" in refusal(counts={"path": path, "sheet": "Tabel 1"})
    for decimal in (None, ","):
        panel = build(counts={"path": path, "sheet": "table 1"}, decimal=decimal)
        assert panel_digest(panel) == DIGEST


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#VALUE!", "#N/A"])
def test_an_error_in_a_workbook_is_no_suppressed_count(tmp_path, error):
    weekly([5, None, error]).to_excel(tmp_path / "t.xlsx", index=False)
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["C4"].data_type == "e"
    data = {"counts": tmp_path / "t.xlsx", "suppressed": {"": [0, 2]}, "absent_rows": "zero"}
    if error != "#N/A":
        assert f"'{error}' (row 4)" in refusal(**data)
        data["missing"] = [error]
    panel = build(**data)
    np.testing.assert_array_equal(panel.grid("count_upper"), [[np.nan, 2, np.nan]])
    np.testing.assert_array_equal(panel.grid("count"), [[5, np.nan, np.nan]])


@pytest.mark.parametrize("name", ["table.xls", "table.ods"])
def test_older_and_open_workbooks(name):
    """`TABLE`, as xlwt and odfpy wrote it."""
    assert panel_digest(build(counts=Path(__file__).parent / "workbooks" / name)) == DIGEST


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_takes_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "area", 1
    book.save(tmp_path / "t.xlsx")
    assert "past the limit of 50,000,000 cells" in refusal(counts=tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["m.shp", "m.shp.zip", "m.geojson", "m.fgb", "m.gml", "m.parquet"])
def test_polygon_formats(tmp_path, name):
    areas = chain("A", "B", "C").set_crs(4326)
    (areas.to_parquet if name == "m.parquet" else areas.to_file)(tmp_path / name)
    assert links(build(tmp_path, counts=one_period("ABC"), areas=name)) == {"A-B", "B-C"}


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path != "/cut.csv":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "999")
        self.end_headers()
        self.wfile.write(b"area,count,population\nA,1,10\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=tmp_path)) as running:
        running.asked, running.host = [], f"127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_a_url_is_fetched_once_and_its_secrets_are_not_stored(server, tmp_path):
    TABLE.to_parquet(tmp_path / "export")
    chain("01", "02").set_crs(27700).to_file(tmp_path / "m.gpkg")
    source = {"path": f"http://me:hush@{server.host}/export?token=hush", "format": "parquet"}
    panel = build(counts=source, covariates=[source], areas=f"http://{server.host}/m.gpkg")
    assert (np.nansum(panel.grid("count")), links(panel)) == (12, {"01-02"})
    assert server.asked == ["/export?token=hush", "/m.gpkg"]
    assert "hush" not in str(panel.dataset.attrs)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("no.csv?key=hush", "404"), ("", "web page"), ("cut.csv", "failed"), ("big.csv", "limit")],
)
def test_a_bad_download_is_refused(server, tmp_path, monkeypatch, name, cause):
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 2000)
    (tmp_path / "big.csv").write_text("x" * 3000)
    message = refusal(counts=f"http://{server.host}/{name}")
    assert cause in message
    assert "hush" not in message


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab,"\n ', max_size=6), min_size=6, max_size=6), st.integers(1, 90))
def test_where_blocks_end_plays_no_part(tmp_path, monkeypatch, texts, block):
    labels = [f"<{text}>" for text in texts]
    weekly(range(6), "AB", label=labels).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    assert build(counts=tmp_path / "t.csv").grid("label").ravel().tolist() == labels


def test_a_fault_in_a_late_block_is_placed_on_its_line(tmp_path, monkeypatch):
    lines = ["area,count,population", *(f"A{row},1,10" for row in range(300))]
    lines[150], lines[200], lines[250] = "", lines[0], "X,oops,10"
    (tmp_path / "t.csv").write_text("\n".join(lines))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    assert "'oops' (line 251)" in refusal(counts=tmp_path / "t.csv")
    panel = build(counts=tmp_path / "t.csv", missing=["oops"])
    assert "repeated header 'area' (line 201)" in notes(panel)


def test_large_columns_wait_on_disk_and_give_the_same_panel(tmp_path, monkeypatch):
    table = weekly(range(12), "ABC", heat=np.arange(12) / 7)
    given = {"counts": table, "weeks": ["2020-03-09", None]}
    whole = build(**given)
    monkeypatch.setattr("covidst_dist.data.chunks.CHUNK_CELLS", 4)
    chunked = build(**given)
    assert chunked.dataset["heat"].chunks == ((1, 1, 1), (3,))
    save_panel(chunked, tmp_path / "p.zarr")
    for panel in (chunked, open_panel(tmp_path / "p.zarr"), pickle.loads(pickle.dumps(chunked))):
        assert panel_digest(panel) == panel_digest(whole)
