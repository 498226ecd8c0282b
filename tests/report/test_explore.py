import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

import covidst_dist as covidst
from covidst_dist.api.explore import explore
from tests.data.samples import build, map_of, one_period, square, weekly
from tests.report.browser import ask, needs_chromium

IDS = [f"{x}{y}" for x in "abcd" for y in "1234"] + ["=<i>far"]
AREAS = map_of(**{id: square(*divmod(at + 20 * (at == 16), 4)) for at, id in enumerate(IDS)})


def counts(weeks=8):
    rng = np.random.default_rng(0)
    risk = np.linspace(2, 30, len(IDS)).repeat(weeks)
    table = weekly(rng.poisson(risk), IDS, risk=risk, noise=rng.normal(size=len(risk)))
    return table.assign(twin=2 * table["risk"])


def test_tables_account_for_every_cell_and_screen_the_columns():
    table = counts()
    table["count"] = table["count"].astype(object).where(table["count"] > 2, "S")
    table.loc[50, "count"] = None
    found = explore({"data": {"counts": table, "areas": AREAS, "suppressed": {"S": [0, 2]}}})
    weeks, hidden = found.tables["weeks"], (table["count"] == "S").sum()
    assert (weeks["suppressed"].sum(), weeks["missing"].sum()) == (hidden, 1)
    assert (weeks["at_most"] - weeks["at_least"]).sum() == 2 * hidden
    areas = found.tables["areas"].set_index("area")
    assert areas.loc["=<i>far", ["neighbours", "component"]].tolist() == [0, 2]
    assert found.tables["vif"].set_index("column")["kept"].to_dict() == {
        "noise": True,
        "risk": True,
        "twin": False,
    }
    pairs = found.tables["correlations"].set_index(["first", "second"])
    assert pairs.loc[("(smr)", "risk"), ["over", "rows"]].tolist() == ["areas", 17]
    assert pairs.loc[("(smr)", "risk"), "pearson"] > 0.95
    assert "in 8 of 8 weeks" in found.findings[0]


def test_the_smr_is_against_each_weeks_own_rate():
    found = explore(build(counts=weekly([1, 300, 3, 100], "AB")))
    assert_allclose(found.tables["local_moran"]["smr"], [0.5, 1.5, 1.5, 0.5])


def test_suppression_alone_is_no_pattern():
    rng = np.random.default_rng(0)
    people = np.linspace(50, 400, len(IDS)).repeat(40)
    count = rng.poisson(people / 100 * np.tile(np.geomspace(0.01, 2, 40), len(IDS)))
    table = weekly(np.where(count > 2, count, -9), IDS, population=people)
    found = explore(build(counts=table, areas=AREAS, suppressed={"-9": [0, 2]}))
    assert (found.tables["moran"]["p_value"] < 0.05).sum() <= 2
    assert (found.tables["ljung_box"]["p_value"] < 0.05).sum() <= 3


@needs_chromium
@pytest.mark.parametrize(
    ("data", "canvases"),
    [
        ({"counts": counts(), "areas": AREAS}, 5),
        ({"counts": one_period(IDS, range(17), trials=20), "areas": AREAS}, 4),
        ({"counts": counts().assign(count=lambda it: it["noise"]), "areas": AREAS}, 5),
        ({"counts": counts()}, 0),
    ],
    ids=["weekly", "one period", "measurements", "no map"],
)
def test_the_page_draws_without_errors_and_names_stay_text(tmp_path, data, canvases):
    page = explore(build(**data, continuous=True)).html
    script = """return ["canvas[data-layer]", "svg.graph circle", "td i, title i"].map(
        (it) => document.querySelectorAll(it).length)"""
    assert ask(page, script, tmp_path) == [canvases, int("areas" in data), 0]


def test_bad_options_are_refused(tmp_path):
    panel = build(counts=counts())
    (tmp_path / "file").touch()
    for options, message in [
        ({"columns": ["nois"]}, "Did you mean 'noise'"),
        ({"columns": ["population"]}, "one value"),
        ({"permutations": 10**9}, "from 19 to"),
        ({"out": tmp_path / "file"}, "Cannot write"),
    ]:
        with pytest.raises(covidst.InputError, match=message):
            explore(panel, **options)


@pytest.mark.parametrize(("period", "step"), [("day", "D"), ("month", "MS")])
def test_days_and_months_pass_through_the_commands(tmp_path, period, step):
    dates = pd.date_range("2020-01-01", periods=8, freq=step)
    counts().assign(week=np.tile(dates, len(IDS))).to_csv(tmp_path / "counts.csv", index=False)
    AREAS.set_crs(27700).to_file(tmp_path / "areas.gpkg")
    sweep = {
        "data": {"counts": "counts.csv", "areas": "areas.gpkg", "period": period},
        "model": {"space": "bym2", "time": "rw1", "covariates": ["noise"], "lag": 1},
        "analyses": ["residual_autocorrelation", "risk_classes", "inequality"],
    }
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    for command in (["explore"], ["run", "--workers", "1"]):
        line = [sys.executable, "-m", "covidst_dist.cli", *command, "sweep.yaml", "--out", "out"]
        subprocess.run(line, cwd=tmp_path, check=True, timeout=600)
    out = tmp_path / "out"
    assert list(pd.to_datetime(pd.read_csv(out / "analyses/residual_moran.csv")["week"])) == list(
        dates[1:]
    )
    assert "'=<i>far" in (out / "explore_tables/areas.csv").read_text()
    for page in ("explore.html", "report.html"):
        assert f"{period.title()} of <output>" in (out / page).read_text()
