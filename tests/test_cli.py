import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr

import covidst_dist
from tests.sweep.study import COVIDST, Study, finish, snapshot


def covidst(*arguments, exits=0, **options):
    process = subprocess.Popen(
        [*COVIDST, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    return finish(process, exits)


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("finished"))
    study.covidst("run")
    return study


def test_help_loads_no_numerical_library():
    assert not loaded_by("import covidst_dist.cli") & {"numpy", "pydantic", "dask"}
    assert "submit" in covidst("--help")


def test_the_engine_loads_none_of_the_sweeps_libraries():
    loaded = loaded_by("import covidst_dist.scoring.evaluate")
    assert not loaded & {"distributed", "zarr", "pydantic", "geopandas", "typer"}


def test_every_exported_name_is_what_it_says():
    for name in covidst_dist.__all__:
        assert getattr(covidst_dist, name).__name__ == name


def test_the_demo_finds_its_own_model_and_leaves_input_that_gives_the_same_fits(tmp_path):
    assert "1. space=bym2, interaction=II " in covidst("demo", cwd=tmp_path)
    out = tmp_path / "covidst-demo"
    assert "Dashboard" not in covidst("run", out / "input" / "sweep.yaml", "--out", out)
    effects = pd.read_csv(out / "coefficients.csv").set_index(["cell", "term"])
    vaccinated = effects.loc[("space=bym2, interaction=II", "vaccinated")]
    assert vaccinated["q025"] < -0.2 < vaccinated["q975"] < 0
    assert (out / "analyses" / "risk_classes.csv").exists()


def test_the_tables_have_the_documented_columns(finished):
    promised = {
        "comparison": "cell space fit status message rank tied dic p_dic waic p_waic ls dss "
        "ls_gap ls_gap_se seconds",
        "coefficients": "cell term mean sd q025 q975 increment relative_risk",
        "hyperparameters": "cell name median q025 q975",
    }
    for name, columns in promised.items():
        assert set(columns.split()) <= set(pd.read_csv(finished.out / f"{name}.csv"))
    table = pd.read_csv(finished.out / "comparison.csv")
    assert table["rank"].tolist() == [1, 2, 3, 4]
    fit = xr.open_zarr(finished.out / "fits" / f"{table['fit'][0]}.zarr")
    assert fit.attrs["criteria"]["ls"] == table["ls"][0]
    assert fit["exceedance"].sel(area="003").size == 6


def test_status_and_report_work_on_a_finished_sweep(finished):
    assert "finished\nCells: 4 done, 0 running, 0 failed" in finished.covidst("status")
    assert "Nothing was running" in finished.covidst("cancel")
    (finished.out / "report.html").unlink()
    finished.covidst("report")
    assert "space=bym2" in (finished.out / "report.html").read_text()


def test_an_ingested_panel_serves_as_the_data_of_the_same_fits(finished, tmp_path):
    assert "12 areas" in covidst("ingest", finished.sweep, "--out", tmp_path / "panel.zarr")
    (tmp_path / "sweep.yaml").write_text(
        "data: panel.zarr\nmodel: {covariates: [x]}\ngrid: {space: [none, iid, icar, bym2]}"
    )
    assert "Dashboard" not in covidst("run", tmp_path / "sweep.yaml", "--out", finished.out)


def test_bad_data_exits_2_and_leaves_earlier_results_untouched(finished, tmp_path):
    study = Study(tmp_path)
    study.out = finished.out
    counts = pd.read_csv(tmp_path / "counts.csv", dtype=str)
    counts.loc[7, "count"] = "-3"
    counts.to_csv(tmp_path / "counts.csv", index=False)
    before = snapshot(finished.out)
    output = study.covidst("run", exits=2)
    assert all(word in output for word in ("counts.csv", "count", "001"))
    assert snapshot(finished.out) == before


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run absent.yaml --out new", "Cannot read absent.yaml"),
        ("run sweep.yaml --out counts.csv", "is a file"),
        ("run sweep.yaml --out new --workers 0", "at least 1"),
        ("run sweep.yaml --out nowhere://new", "nowhere"),
        ("run sweep.yaml --out=", "empty name"),
        ("status new", "holds no sweep"),
        ("demo --out out", "holds another sweep"),
    ],
)
def test_a_wrong_argument_exits_2_and_creates_nothing(finished, arguments, said):
    assert said in covidst(*arguments.split(), cwd=finished.folder, exits=2)
    assert not (finished.folder / "new").exists()
