import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from covidst_dist.data.store import panel_digest
from tests.data.samples import build, chain, notes, one_period, refusal, weekly


def table(ids="AB", **columns):
    return pd.DataFrame({"area": list(ids), **columns})


def test_columns_lie_on_the_dimensions_that_they_vary_on():
    counts = weekly([1, 2, 3, 4], "AB", income=[7, 7, 8, 8], tests=[1, 2, 3, 4])
    city = pd.DataFrame({"week": ["2020-03-09", "2020-03-02"], "heat": [21, 20]})
    panel = build(counts=counts, covariates=[city, table("BA", age=[50, 40])])
    assert_array_equal(panel.grid("heat"), [[20, 21], [20, 21]])
    assert_array_equal(panel.grid("age"), [[40, 40], [50, 50]])
    dims = {name: panel.dataset[name].dims for name in ("income", "tests", "heat")}
    assert dims == {"income": ("area",), "tests": ("area", "week"), "heat": ("week",)}


def test_a_constant_is_not_carried_into_weeks_that_its_table_lacks():
    doses = weekly([0, 0], doses=0)[["area", "week", "doses"]]
    panel = build(counts=weekly([1, 2, 3]), covariates=[doses])
    assert_array_equal(panel.grid("doses"), [[0, 0, np.nan]])


def test_roles_are_stored_under_their_own_names_from_any_table():
    panel = build(
        counts=pd.DataFrame({"code": ["A", "B"], "cases": [1, 3], "count": [9, 9]}),
        areas=chain(*"AB").assign(people=[10, 30]),
        columns={"area": "code", "count": "cases", "population": "people"},
        used=["people"],
    )
    assert_array_equal(panel.grid("count"), [[1], [3]])
    assert_array_equal(panel.grid("expected"), [[1], [3]])
    assert_array_equal(panel.grid("people"), panel.grid("population"))


@pytest.mark.parametrize("role", ["count", "expected", "population", "trials", "week"])
def test_a_role_whose_column_is_absent_is_refused(role):
    message = refusal(counts=one_period("A", cases=1), columns={role: "casez"})
    assert "Did you mean 'cases'?" in message


def test_tables_must_agree_on_a_column_that_is_used():
    settings = {"counts": one_period("AB", x=[1, 2]), "covariates": [table(x=[1, 3])]}
    assert "Column 'x' differs" in refusal(**settings, used=["x"])
    assert "B (2 against 3)" in refusal(**settings, used=["x"])
    assert "x" not in build(**settings).columns
    agreeing = build(counts=one_period("AB", x=[1, 2]), covariates=[table("B", x=2)], used=["x"])
    assert_array_equal(agreeing.grid("x"), [[1], [2]])


@pytest.mark.parametrize("cells", [["1.5", "2.5", "oops"], ["5%", "0.06", "7%"], [1, 2, np.inf]])
def test_spoilt_numbers_never_become_categories(cells):
    counts = one_period("ABC", x=cells)
    assert "column 'x': not a number" in refusal(counts=counts, used=["x"])
    assert "x" not in build(counts=counts).columns
    assert "column 'x'" in notes(build(counts=counts))


@pytest.mark.parametrize("name", ["edges", "per/km", "x__earlier", ".."])
def test_a_name_that_the_store_cannot_hold_is_a_flaw(name):
    counts = one_period("AB", **{name: [1, 2]})
    assert name in refusal(counts=counts, used=[name])
    assert name not in build(counts=counts).columns


@pytest.mark.parametrize("region", [[1, 1, 2, 2], ["1", "1", "2", "2"], ["1.0", "1", "2.0", "2"]])
def test_numeric_labels_are_the_same_however_they_are_typed(region):
    counts = one_period("ABCD", region=region)
    assert build(counts=counts).dataset["region"].values.tolist() == [1, 1, 2, 2]
    assert list(build(counts=counts, categories="region").dataset["region"].values) == list("1122")


def test_labels_codes_and_truth_values():
    counts = one_period("ABC", kind=["town", "NA", "farm"], code=["01", "10", "02"])
    counts["coastal"], counts["zone"] = ["TRUE", "false", ""], pd.Categorical([3, 4, 3])
    dataset = build(counts=counts).dataset
    assert dataset["kind"].values.tolist() == ["town", "", "farm"]
    assert dataset["code"].values.tolist() == ["01", "10", "02"]
    assert dataset["zone"].values.tolist() == ["3", "4", "3"]
    assert_array_equal(dataset["coastal"], [1, 0, np.nan])


def test_one_category_spelled_two_ways_is_refused():
    counts = one_period("ABC", kind=["Town", "town", "farm"])
    assert "'Town', 'town'" in refusal(counts=counts, used=["kind"])


def test_a_covariate_table_may_cover_more_areas_but_not_other_ones():
    panel = build(counts=one_period("AB"), covariates=[table("ABC", x=[1, 2, 3])])
    assert list(panel.areas) == ["A", "B"]
    assert "left out 1 row of ids that are not in data.counts: C" in notes(panel)
    assert "without a row here: B" in refusal(counts=one_period("AB"), covariates=[table("AC")])


def test_an_xarray_dataset_gives_the_same_panel_as_its_rows():
    counts = weekly([1, 2, 3, 4], "AB")
    dataset = xr.Dataset(
        {"count": (("week", "area"), [[1, 3], [2, 4]]), "population": ("area", [100, 100])},
        coords={"area": ["A", "B"], "week": counts["week"].unique()},
    )
    assert panel_digest(build(counts=dataset)) == panel_digest(build(counts=counts))
