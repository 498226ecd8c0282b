import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from tests.data.samples import build, refusal
from tests.shared_data import DATA, REFERENCE, needs_data

pytestmark = needs_data

# The file of counts, then the shape, total count, cells without an exact count, and edges.
SETS = {
    "england_cases": ("counts.csv.gz", (6789, 35), 1_101_457, 143_933, 19_445),
    "england_districts": ("counts.csv.gz", (315, 197), 20_822_160, 55, 812),
    "england_deaths": ("areas.csv", (6791, 1), 45_433, 0, 19_455),
    "toronto": ("counts.csv", (140, 36), 13_304, 0, 418),
    "us_states": ("counts.csv", (49, 154), 98_648_147, 10, 109),
    "positivity": ("counts.csv", (50, 54), 32_276, 0, 123),
    "flu_bybw": ("counts.csv.gz", (140, 417), 21_921, 140, 336),
    "scotland_lip": ("areas.csv", (56, 1), 536, 0, 117),
}


@pytest.mark.parametrize("name", SETS)
def test_totals_and_neighbours(name):
    counts, *facts = SETS[name]
    panel = build(
        DATA / name,
        counts=counts,
        areas="areas.gpkg",
        covariates="areas.csv",
        suppressed={"": [0, 2]} if name == "england_cases" else {},
    )
    count = panel.grid("count")
    assert [panel.shape, np.nansum(count), np.isnan(count).sum(), len(panel.graph.edges)] == facts
    assert set(pd.read_csv(DATA / name / "areas.csv", nrows=0)) - {"area"} <= set(panel.columns)
    for pairs in (REFERENCE / f"edges_{name}.csv", DATA / name / "adjacency.csv"):
        if pairs.exists():
            truth = set(map(frozenset, pd.read_csv(pairs, dtype=str).to_numpy()))
            assert set(map(frozenset, panel.areas.to_numpy()[panel.graph.edges])) == truth


def test_englands_blanks_are_seen_to_be_suppressed():
    message = refusal(DATA / "england_cases", counts="counts.csv.gz")
    assert '`suppressed: {"": [0, 2]}`' in message


def test_standardising_by_age_gives_englands_expected_deaths():
    folder = DATA / "england_deaths"
    strata = {"population": "population_by_age.csv", "rates": "reference_rates.csv"}
    panel = build(folder, counts="areas.csv", strata=strata)
    published = pd.read_csv(folder / "areas.csv", index_col="area")["expected"][panel.areas]
    assert panel.dataset.attrs["expected_from"] == "reference_rates"
    np.testing.assert_allclose(panel.grid("expected")[:, 0], published, atol=1e-5)


def test_englands_points_give_the_same_distances_in_metres_and_in_degrees():
    given = {"counts": "counts.csv.gz", "covariates": "areas.csv", "suppressed": {"": [0, 2]}}
    grid = {"x": "easting", "y": "northing", "crs": "EPSG:27700"}
    degrees = {"x": "lon", "y": "lat", "crs": "EPSG:4326"}
    one = build(DATA / "england_cases", **given, areas="areas.gpkg", points=grid)
    other = build(DATA / "england_cases", **given, points=degrees)
    np.testing.assert_allclose(one.locations[:, 0] * 1000, one.grid("easting")[:, 0])
    np.testing.assert_allclose(pdist(one.locations[::20]), pdist(other.locations[::20]), rtol=5e-3)
