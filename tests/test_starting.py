"""`covidst init`, the schema, and dry runs."""

import json
import re
from pathlib import Path

import geopandas
import jsonschema
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import covidst_dist as covidst
from covidst_dist.sweep.settings_file import read_yaml
from covidst_dist.sweep.starter.draft import _typed
from tests.shared_data import DATA, needs_data
from tests.sweep.study import Study, snapshot
from tests.test_cli import covidst as command

ROOT = Path(__file__).parents[1]
CODES = [f"0{area}7" for area in range(1, 7)]
NAMES = ["Åre", "Bro", "Eda", "Hjo", "Kil", "Nora"]
WEEKS = pd.date_range("2021-01-04", periods=5, freq="7D")
COUNTS = np.random.default_rng(0).poisson(4, (6, 5))
TIDY = pd.DataFrame(
    {"Kommun": np.repeat(CODES, 5), "Week start": np.tile(WEEKS, 6), "Cases": COUNTS.ravel()}
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With a map whose row numbers look as much like ids as its ids do."""
    left = np.arange(6) * 1000
    columns = {"OBJECTID": range(1, 7), "KNKOD": CODES, "Namn": NAMES, "Pop": 1000 + left}
    shapes = shapely.box(left, 0, left + 1000, 1000)
    geopandas.GeoDataFrame(columns, geometry=shapes, crs=3006).to_file(tmp_path / "map.gpkg")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def faults(sweep):
    as_json = json.loads(json.dumps(sweep, default=str))
    return list(jsonschema.Draft202012Validator(covidst.schema()).iter_errors(as_json))


def line_list():
    cases = TIDY.loc[TIDY.index.repeat(TIDY["Cases"])]
    days = pd.to_timedelta(np.arange(len(cases)) % 7, "D")
    return pd.DataFrame(
        {"Sex": "F", "Onset date": cases["Week start"] + days, "Home": cases["Kommun"]}
    )


def daily():
    days = TIDY.loc[TIDY.index.repeat(7)]
    offset = np.arange(len(days)) % 7
    dates = days["Week start"] + pd.to_timedelta(offset, "D")
    return days.assign(Cases=days["Cases"] * (offset == 2), **{"Week start": dates})


LAYOUTS = {
    "tidy": lambda: TIDY.to_csv(index=False),
    "as saved by hand": lambda: (
        "\ufeffCases by week\n\n" + TIDY.to_csv(index=False, sep=";", date_format="%d.%m.%Y")
    ),
    "by name": lambda: TIDY.assign(Kommun=np.repeat(NAMES, 5)).to_csv(index=False),
    "a column a week": lambda: pd.DataFrame(COUNTS, pd.Index(CODES, name="k"), WEEKS.date).to_csv(),
    "a column an area": lambda: pd.DataFrame(COUNTS.T, WEEKS.rename("date"), NAMES).to_csv(),
    "line list": lambda: line_list().to_csv(index=False),
    "daily": lambda: daily().to_csv(index=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_a_file_that_reads_the_same_counts(folder, layout):
    Path("cases.csv").write_text(LAYOUTS[layout](), "utf-8")
    started = covidst.init("cases.csv", "map.gpkg", out="study/first.yaml")
    assert started.problem is None
    panel = covidst.ingest(started.path)
    ids = NAMES if layout in ("by name", "a column an area") else CODES
    assert panel.grid("count").tolist() == COUNTS[np.argsort(ids)].tolist()
    assert panel.grid("population")[:, 0].sum() == 21_000
    assert list(panel.grid("name")[:, 0] if ids == CODES else panel.areas) == list(
        np.array(NAMES)[np.argsort(ids)]
    )
    assert faults(read_yaml(started.path)) == []


def test_the_command_writes_a_sweep_whose_offered_covariates_run(folder):
    TIDY.to_csv("cases.csv", index=False)
    odd = 'rent: "high" #1'
    census = pd.DataFrame({"place": NAMES, odd: [1.5, 3, 2, 8, 5, 4], "kind": ["a", "b"] * 3})
    census.to_csv("census.csv", index=False)
    assert "6 areas" in command(
        "init", "cases.csv", "--areas", "map.gpkg", "--covariates", "census.csv"
    )
    text = Path("sweep.yaml").read_text()
    assert json.loads(Path(re.search(r"\$schema=(.*)", text)[1]).read_text()) == covidst.schema()
    assert "# - kind" in text
    assert "# - Namn" not in text
    Path("sweep.yaml").write_text(text := text.replace('# - "rent', '- "rent'))
    assert "4 fits: roughly" in command("run", "sweep.yaml", "--dry-run")
    assert covidst.ingest("sweep.yaml").grid(odd)[:, 0].tolist() == [1.5, 3, 2, 8, 5, 4]
    assert "exists already" in command("init", "cases.csv", exits=2)
    assert Path("sweep.yaml").read_text() == text


def test_of_two_outcomes_neither_is_chosen_for_the_user(folder):
    TIDY.assign(Deaths=1).to_csv("cases.csv", index=False)
    assert "CHOOSE_ONE" in covidst.init("cases.csv", "map.gpkg").problem
    assert "one of Cases, Deaths" in Path("sweep.yaml").read_text()
    with pytest.raises(covidst.InputError):
        covidst.ingest("sweep.yaml")
    chosen = covidst.init("cases.csv", "map.gpkg", count="deaths", out="deaths.yaml")
    assert covidst.ingest(chosen.path).grid("count").sum() == 30


def test_an_age_is_not_taken_for_the_count_of_a_line_list(folder):
    line_list().assign(Age=30).to_csv("cases.csv", index=False)
    assert "--line-list" in covidst.init("cases.csv", "map.gpkg").problem
    started = covidst.init("cases.csv", "map.gpkg", line_list=True, out="cases.yaml")
    assert covidst.ingest(started.path).grid("count").sum() == COUNTS.sum()


def test_a_windows_table_is_read_once_its_encoding_is_named(folder):
    Path("cases.csv").write_text(LAYOUTS["by name"](), "cp1252")
    with pytest.raises(covidst.InputError, match="--encoding"):
        covidst.init("cases.csv", "map.gpkg")
    assert (
        "Åre" in covidst.ingest(covidst.init("cases.csv", "map.gpkg", encoding="cp1252").path).areas
    )


def test_a_marker_of_suppression_is_pointed_out_and_not_guessed(folder):
    TIDY.assign(Cases=TIDY["Cases"].astype(str).mask(TIDY["Cases"] < 3, "<3")).to_csv("cases.csv")
    assert "suppressed" in covidst.init("cases.csv", "map.gpkg").problem


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8"), min_size=1) | st.sampled_from(["null", "007", "a\nb: c"])
)
def test_any_name_survives_the_file(tmp_path_factory, name):
    file = tmp_path_factory.getbasetemp() / "name.yaml"
    file.write_text(f"a: {_typed({'b': [name]})}  # {_typed(name)}", "utf-8")
    assert read_yaml(file) == {"a": {"b": [name]}}


@needs_data
@pytest.mark.parametrize(
    ("name", "counts", "total"),
    [("toronto", "counts.csv", 13_304), ("scotland_lip", "areas.csv", 536)],
)
def test_real_tables_need_no_editing(tmp_path, name, counts, total):
    files = (DATA / name / file for file in (counts, "areas.gpkg", "areas.csv"))
    started = covidst.init(*files, out=tmp_path / "sweep.yaml")
    assert covidst.ingest(started.path).grid("count").sum() == total


@pytest.mark.parametrize("file", sorted(ROOT.glob("configs/**/*.yaml")), ids=lambda file: file.stem)
def test_the_schema_accepts_each_study(file):
    jsonschema.Draft202012Validator.check_schema(covidst.schema())
    assert faults(read_yaml(file)) == []


def test_the_schema_accepts_short_forms():
    data = {
        "counts": {"path": "a.csv", "where": {"year": 2020}},
        "covariates": "b.csv",
        "missing": -1,
    }
    grid = {"time": ["rw1", ["rw1", "iid"], None], "space": "icar", "covariates": [[], ["x"]]}
    analyses = [{"increments": {"x": 2}}, {"hotspots": None}]
    assert faults({"data": data, "grid": grid, "held_out": False, "analyses": analyses}) == []
    assert faults({"data": "panel.zarr", "model": None}) == []
    model = {"mesh": {"cutoff": 2}, "prior": {"gamma": [1, 1], "time_rho": {"pc": [0, 0.9]}}}
    for held_out in ("blocks", {"folds": 3}):
        assert faults({"data": "panel.zarr", "model": model, "held_out": held_out}) == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"modle": {}},
        {"forecast": {"forecasters": ["naive", "forest"]}},
        {"model": {"space": "bym3"}},
        {"model": {"prior": {"gama": [1, 1]}}},
        {"grid": {"prior": ["pc", {"space_phi": "unifrom"}]}},
        {"model": {"mesh": {"inner": 5}}},
        {"grid": {"dbsc_order": ["non", 1]}},
        {"held_out": "block"},
        {"grid": [{"interaction": ["I", "V"]}]},
        {"data": {"counts": {"path": "a.csv", "shet": "x"}}},
        {"data": {"counts": "a.csv", "columns": {"cases": "n"}}},
        {"analyses": ["hotspot"]},
        {"analyses": [{"hotspots": {"week": 3}}]},
    ],
    ids=str,
)
def test_the_schema_marks_what_a_run_refuses(wrong):
    assert faults({"data": {"counts": "a.csv"}} | wrong)


def test_a_dry_run_counts_the_fits_that_a_run_then_makes_and_writes_nothing(tmp_path):
    study = Study(tmp_path)
    sweep = read_yaml(study.sweep)
    sweep |= {"grid": {"restricted": [False, True]}, "held_out": {"folds": 2}}
    study.sweep.write_text(json.dumps(sweep))
    before = snapshot(tmp_path)
    table = covidst.estimate(study.sweep, study.out)
    assert table[["fits", "to_fit"]].to_numpy().tolist() == [[3, 3], [3, 0]]
    assert snapshot(tmp_path) == before
    assert len(covidst.run(study.sweep, study.out, workers=1, quiet=True).stored_fits) == 3
    assert "fitted already" in command("run", study.sweep, "--out", study.out, "--dry-run")
    assert "--out" in command("run", study.sweep, exits=2)


def test_a_dry_run_marks_the_cells_that_a_run_would_refuse(tmp_path):
    sweep = {"data": covidst.example_data(), "grid": {"engine": ["auto", "nuts"]}}
    small = {"backend": "local", "memory": "1GB"}
    table = covidst.estimate(sweep, cluster=small, workers=1)
    assert table["too_large"].tolist() == [False, True]
    with pytest.raises(covidst.InputError, match=r"GB: \[engine=nuts\]"):
        covidst.run(sweep, tmp_path, cluster=small, workers=1)
