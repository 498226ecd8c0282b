"""Forecast sweeps and rolling refits as users run them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

import covidst_dist as covidst
from covidst_dist.report.conclusion import conclusion
from covidst_dist.sweep.ensembles import store_ensembles
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.forecast.epidemics import as_data, epidemic, run_here
from tests.sweep.study import Study

PANEL = epidemic(4, 14)
WEEKS = PANEL.weeks
ASKED = {
    "first": WEEKS[10].date(),
    "horizons": [1, 3],
    "features": ["signal"],
    "forecasters": ["naive", "bayes", "ensemble"],
}


def cells(data=None, **forecast):
    sweep = {"data": data or as_data(PANEL), "forecast": ASKED | forecast}
    return {tuple(cell.grid.values()): cell.fit for cell in prepare(read_sweep(sweep)).plan.cells}


def changed(before, after):
    return {key for key, fit in after.items() if before.get(key) != fit}


def origins(weeks, names=("naive", "bayes", "ensemble")):
    return {(name, f"{week:%Y-%m-%d}") for name in names for week in weeks}


def revised(column, week):
    data = as_data(PANEL)
    data["counts"].loc[data["counts"].query("week == @week").index[0], column] += 1
    return data


def test_a_new_week_adds_only_its_origin_and_a_revision_only_those_that_saw_it():
    now = cells()
    assert changed(cells(as_data(PANEL, 13)), now) == origins(WEEKS[-1:])
    assert changed(now, cells(revised("count", WEEKS[11]))) == origins(WEEKS[11:])
    of_feature = changed(now, cells(revised("signal", WEEKS[11])))
    assert of_feature == origins(WEEKS[11:], ["bayes", "ensemble"])
    assert not changed(now, cells(revised("noise", WEEKS[2])))
    assert not changed(now, cells(first=WEEKS[12].date(), forecasters=ASKED["forecasters"][::-1]))
    late = cells(provisional=2)
    assert not changed(late, cells(revised("count", WEEKS[12]), provisional=2))
    assert changed(late, cells(revised("count", WEEKS[11]), provisional=2)) == origins(WEEKS[13:])


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        ({"forecasters": ["forest"]}, "Did you mean 'random_forest'"),
        ({"horizon": [1]}, "Did you mean 'horizons'"),
        ({"horizons": [0, 5]}, "less than or equal to 4"),
        ({"target": "rate"}, "positivity, count"),
        ({"features": ["signl"]}, "signal"),
        ({"features": ["expected"]}, "would give later ones away"),
        ({"features_of": {"naive": ["signal"]}}, "forecaster with features 'naive'"),
        ({"first": WEEKS[2].date()}, "must lie from 2020-02-10.* to 2020-04-13"),
        ({"first": "2031-01-01"}, "just past the data"),
        ({"provisional": 8, "horizons": [4]}, "takes at least 22"),
    ],
)
def test_a_forecast_that_means_nothing_is_refused(forecast, message):
    with pytest.raises(covidst.InputError, match=message):
        cells(**forecast)


@pytest.mark.parametrize("day", ["2021-01-01", "2021-01-31"])
def test_any_day_of_a_month_stands_for_it(day):
    data = as_data(epidemic(3, 8, is_share=False)) | {"period": "month"}
    months = dict(zip(WEEKS, pd.date_range("2020-06-30", periods=8, freq="ME"), strict=False))
    data["counts"]["week"] = data["counts"]["week"].map(months)
    made = cells(data, first=day, horizons=1, forecasters="naive")
    assert [origin for _, origin in made] == ["2020-12-01", "2021-01-01"]
    (cell,) = prepare(read_sweep({"data": data, "rolling": day})).plan.cells
    assert [week.weeks for week in cell.rolling] == [8]


def test_forecasts_need_weeks_and_trials_and_take_no_models():
    counts = as_data(epidemic(3, 8, is_share=False))
    for sweep, message in [
        ({"data": counts, "forecast": {"target": "positivity"}}, "needs the number of tests"),
        ({"data": as_data(PANEL, 2), "forecast": {}}, "too few weeks"),
        ({"data": counts, "forecast": {}, "grid": {"space": "iid"}}, "no use for 'grid'"),
        ({"data": counts, "rolling": {"first": "2030-01-01"}}, "after the last week"),
        ({"data": counts, "rolling": "2020-01-06", "model": {"time": "rw2"}}, "later `first`"),
    ]:
        with pytest.raises(covidst.InputError, match=message):
            prepare(read_sweep(sweep))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A backtest through the command line, and then its update with one more week."""
    study = Study(tmp_path_factory.mktemp("forecasts") / "study")
    sweep = {"data": {"counts": "counts.csv", "graph": "links.csv"}, "forecast": ASKED}
    study.sweep.write_text(yaml.safe_dump(sweep))
    study.runs = []
    for weeks in 13, 14:
        data = as_data(PANEL, weeks)
        data["counts"]["name"] = "=<b>" + data["counts"]["area"]
        data["counts"].to_csv(study.folder / "counts.csv", index=False)
        data["graph"].to_csv(study.folder / "links.csv", index=False)
        study.output = study.covidst("run")
        study.runs.append(study.fits())
    return study


def table(study, name):
    return pd.read_csv(study.out / f"{name}.csv", dtype={"area": str, "location": str})


def test_an_update_makes_one_origin_and_concludes_with_the_week_ahead(study):
    before, after = study.runs
    assert before.items() < after.items() and len(after) - len(before) == 3
    assert "For the week of 2020-04-13, ensemble expects the highest positivity in" in study.output
    assert covidst.status(study.out).state == "finished"
    assert xr.open_zarr(next(iter(after)))["forecast_quantiles"].shape == (2, 16, 23)


def test_the_tables_agree_with_the_data_and_with_each_other(study):
    forecasts = table(study, "forecasts")
    assert len(forecasts) == 3 * 5 * 2 * 16
    assert forecasts["week"].agg(["min", "max"]).tolist() == ["2020-03-16", "2020-04-27"]
    shares = (PANEL.dataset["count"] / PANEL.dataset["trials"]).to_series()

    def share_at(rows, column):
        return shares.reindex(zip(rows["area"], pd.to_datetime(rows[column]), strict=True))

    np.testing.assert_allclose(forecasts["observed"], share_at(forecasts, "week"))
    naive = forecasts.query("forecaster == 'naive'")
    np.testing.assert_allclose(naive["mean"], share_at(naive, "origin"))

    known = forecasts.dropna().eval(
        "square = (mean - observed) ** 2\n inside = q025 <= observed <= q975"
    )
    keys = ["forecaster", "horizon"]
    scores = table(study, "forecast_scores").set_index(keys).sort_index()
    weekly = known.groupby([*keys, "week"])["square"].mean() ** 0.5
    np.testing.assert_allclose(scores["rmse"], weekly.groupby(keys).mean())
    np.testing.assert_allclose(scores["coverage_95"], known.groupby(keys)["inside"].mean())

    latest = forecasts.query("origin == '2020-04-06'")
    weights = table(study, "forecast_weights").query("origin == '2020-04-06' and horizon == 3")
    means = latest.query("horizon == 3").pivot(index="area", columns="forecaster", values="mean")
    mixed = means[weights["forecaster"]] @ weights["weight"].to_numpy()
    np.testing.assert_allclose(means["ensemble"], mixed)
    worst = table(study, "forecast_ranking").query("horizon == 3")
    assert worst["area"].tolist() == means["ensemble"].sort_values(ascending=False).index.tolist()
    assert worst["name"].str.startswith("'=").all()

    hub = table(study, "hubverse")
    assert hub.groupby(["model_id", "location", "horizon"]).size().tolist() == [23] * 96
    np.testing.assert_allclose(hub.query("output_type_id == 0.975")["value"], latest["q975"])


def test_the_page_names_areas_as_text(study):
    page = (study.out / "report.html").read_text()
    assert "=&lt;b&gt;" in page and "<b>0" not in page
    assert all(f'id="{section}"' in page for section in ("ahead", "areas", "scores", "drivers"))


def test_partial_and_failed_cells_show_and_are_made_again(study, tmp_path):
    out = shutil.copytree(study.out, tmp_path / "out")
    results = covidst.Results(out)
    fits = results.comparison.query("origin == '2020-04-06'").set_index("forecaster")["fit"]
    for name in "bayes", "ensemble":
        shutil.rmtree(out / "fits" / f"{fits[name]}.zarr")
    assert "2 cells have not ended" in Path(covidst.write_report(out)).read_text()
    results.store.record_failure(fits["bayes"], "Planted.")
    covidst.write_report(out)
    without = covidst.Results(out)
    assert list(without.failed.values()) == ["Planted."]
    assert without.comparison["message"].iloc[-1] == "It is made without bayes, which failed."
    latest = without.forecasts.query("origin == origin.max()").set_index("forecaster")
    np.testing.assert_array_equal(latest.loc["ensemble", "q975"], latest.loc["naive", "q975"])
    again = covidst.run(study.sweep, out, workers=1, quiet=True)
    assert not again.failed
    pd.testing.assert_frame_equal(again.forecasts, covidst.Results(study.out).forecasts)


def test_an_earlier_failure_only_costs_the_ensemble_that_week_until_it_is_mended(tmp_path):
    asked = {"first": WEEKS[-1].date(), "forecasters": ["naive", "arima", "ensemble"]}
    whole = run_here({"data": as_data(PANEL), "forecast": asked}, tmp_path)
    weights, store = whole.forecast_weights, whole.store
    fits = whole.comparison.set_index(["forecaster", "origin"])["fit"]
    lost = fits["arima", "2020-03-16"]
    kept = store.open_fit(lost)
    kept.dataset.load()
    for fit in lost, *fits["ensemble"]:
        store.remove_fit(fit)
    store.record_failure(lost, "Planted.")
    store_ensembles(store, whole.plan, whole.panel)
    without = covidst.Results(tmp_path)
    assert list(without.failed) == ["forecaster=arima, origin=2020-03-16"] and not without.pending
    assert len(without.forecast_weights) == 4 and not without.forecast_weights.equals(weights)
    store.publish_fit(lost, kept, seed=0, panel_digest="")
    store_ensembles(store, whole.plan, whole.panel)
    pd.testing.assert_frame_equal(covidst.Results(tmp_path).forecast_weights, weights)


def test_areas_without_a_latest_count_are_named(tmp_path):
    data = as_data(PANEL, 5)
    data["counts"] = data["counts"].iloc[:-1]
    results = run_here({"data": data, "forecast": {"forecasters": "naive"}}, tmp_path)
    (said,) = (line for line in conclusion(results) if "no count" in line)
    assert "week of 2020-02-03 in 1 area" in said and said.endswith(": 15.")


def test_a_table_of_the_users_is_never_overwritten(tmp_path):
    (tmp_path / "forecasts.csv").write_text("mine")
    with pytest.raises(covidst.InputError, match=r"already holds forecasts\.csv"):
        covidst.run({"data": as_data(PANEL), "forecast": ASKED}, tmp_path, quiet=True)
    assert (tmp_path / "forecasts.csv").read_text() == "mine"
