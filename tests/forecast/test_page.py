import geopandas
import numpy as np
import pandas as pd
import pytest
from shapely import box

from covidst_dist.report.forecast_words import conclusion
from covidst_dist.report.page import page_of, render
from tests.forecast.epidemics import as_data, epidemic, run_here
from tests.report.browser import ask, needs_chromium

PANEL = epidemic(4, 12, is_share=False)


def on_a_map(**more):
    squares = [box(i % 4, i // 4, i % 4 + 1, i // 4 + 1) for i in range(16)]
    areas = geopandas.GeoDataFrame({"area": PANEL.areas}, geometry=squares, crs="EPSG:27700")
    return {"counts": as_data(PANEL)["counts"], "areas": areas, **more}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    asked = {"first": PANEL.weeks[8], "horizons": [1, 2], "forecasters": ["naive", "arima"]}
    return run_here({"data": on_a_map(), "forecast": asked}, tmp_path_factory.mktemp("page"))


def test_the_map_and_the_list_show_the_coming_weeks_rates(results):
    latest = results.forecasts.query("forecaster == @results.best and origin >= '2020-03-23'")
    rates = 1e5 * latest.query("horizon == 1")["mean"].to_numpy() / PANEL.grid("population")[:, 0]
    context = page_of(results).context
    np.testing.assert_allclose(context["maps"].layers[0].values, rates)
    assert [row[1] for row in context["worst"].rows] == list(PANEL.areas[np.argsort(-rates)])
    assert context["maps"].weeks[-1] == "2020-04-06"
    assert "The scores rest on 4 weeks only." in context["cautions"]


def test_a_stored_forecast_shows_in_a_notebook(results):
    shown = [repr(fit) for fit in results.fits.values() if fit._repr_html_()]
    assert "Forecast by naive, from data up to 2020-03-23\nVerdict: ok." in shown


@needs_chromium
def test_it_draws_in_a_browser(results, tmp_path):
    count = "document.querySelectorAll('{}').length".format
    found = ask(render(results), f"return [{count('canvas')}, {count('polygon.band')}]", tmp_path)
    assert found == [4, 20]


def test_without_a_backtest_it_says_that_nothing_was_scored(tmp_path):
    results = run_here({"data": as_data(PANEL), "forecast": {"forecasters": "naive"}}, tmp_path)
    results.write_tables()
    assert len(results.forecasts) == 16 and results.forecast_scores.empty
    assert "No past week was scored" in conclusion(results)[-1]
    assert "there are no maps" in render(results)


def test_provisional_weeks_are_neither_repeated_nor_scored(tmp_path):
    asked = {"first": PANEL.weeks[8], "forecasters": "naive", "provisional": 2, "hubverse": "all"}
    results = run_here({"data": as_data(PANEL), "forecast": asked}, tmp_path)
    by_week = results.forecasts.pivot(index="area", columns="week")
    np.testing.assert_array_equal(by_week["mean"], PANEL.grid("count")[:, 5:10])
    assert by_week["observed"].notna().all().tolist() == [True, True, False, False, False]
    assert results.hubverse["origin_date"].nunique() == 5


def test_months_are_forecast_as_months(tmp_path):
    data = as_data(PANEL) | {"period": "month"}
    months = dict(zip(PANEL.weeks, pd.date_range("2020-01", periods=12, freq="MS"), strict=True))
    data["counts"]["week"] = data["counts"]["week"].map(months)
    results = run_here(
        {"data": data, "forecast": {"horizons": 2, "forecasters": "bayes"}}, tmp_path
    )
    assert "For the month of 2021-02-01" in render(results)
