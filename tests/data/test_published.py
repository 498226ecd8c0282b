"""The sweep files of configs/raw give the cleaned tables from the publishers' own files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covidst_dist as covidst
from tests.shared_data import DATA, needs_data

pytestmark = needs_data
CONFIGS = Path(__file__).parents[2] / "configs" / "raw"


@pytest.fixture(autouse=True)
def data_folder(monkeypatch):
    monkeypatch.setenv("COVIDST_DATA", str(DATA))


def cleaned(file, column, areas, time="week"):
    table = pd.read_csv(DATA / file, dtype={"area": str})
    return table.pivot(index="area", columns=time, values=column).loc[areas]


def by_area(name):
    return pd.read_csv(DATA / name / "areas.csv", dtype={"area": str}, index_col="area")


def test_torontos_line_list_and_census_profile():
    panel = covidst.ingest(CONFIGS / "toronto.yaml")
    for name, total in {"count": 13_304, "count_all": 19_416}.items():
        assert_array_equal(panel.grid(name), cleaned("toronto/counts.csv", name, panel.areas))
        assert panel.grid(name).sum() == total
    assert panel.dataset["population"].sum() == 2_731_571
    for name in ("pop_density", "pct_low_income", "pct_immigrants", "pct_higher_education"):
        assert_allclose(panel.dataset[name], by_area("toronto")[name][panel.areas], atol=0.01)


def test_the_running_totals_of_the_us_states():
    panel = covidst.ingest(CONFIGS / "us_states.yaml")
    assert_array_equal(panel.grid("count"), cleaned("us_states/counts.csv", "count", panel.areas))
    assert np.nansum(panel.grid("count")) == 98_648_147
    deaths = cleaned("us_states/counts.csv", "deaths", panel.areas)
    assert_array_equal(panel.grid("deaths"), deaths.where(deaths >= 0))


def test_englands_wide_table():
    panel = covidst.ingest(CONFIGS / "england_wide.yaml")
    assert (panel.shape, np.nansum(panel.grid("count"))) == ((6789, 37), 450_044)
    assert (panel.grid("count_upper") == 2).sum() == 190_680


def test_englands_rolling_sums():
    panel = covidst.ingest(CONFIGS / "england_rolling.yaml")
    truth = cleaned("england_cases/counts.csv.gz", "count", panel.areas)
    assert_array_equal(panel.grid("count"), truth)
    assert (panel.grid("count_upper") == 2).sum() == 143_933


def test_the_ons_table_of_deaths():
    panel = covidst.ingest(CONFIGS / "england_deaths.yaml")
    for name, total in {"count": 69_041, "deaths_all_causes": 475_967}.items():
        truth = cleaned("england_deaths/counts_monthly.csv.gz", name, panel.areas, "month")
        assert_array_equal(panel.grid(name), truth)
        assert panel.grid(name).sum() == total


def test_uppsalas_table():
    panel = covidst.ingest(CONFIGS / "uppsala.yaml")
    codes = by_area("positivity").reset_index().set_index("name")["area"][panel.areas]
    for name, column, total in (("count", "count", 32_276), ("trials", "tests", 351_565)):
        truth = cleaned("positivity/counts.csv", column, codes)
        assert_array_equal(panel.grid(name), truth)
        assert panel.grid(name).sum() == total
    assert list(panel.weeks) == list(pd.to_datetime(truth.columns))
    assert len(panel.graph.edges) == 123
    assert not [name for name in panel.columns if "nextweek" in name]
