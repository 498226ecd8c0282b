"""Files that would read without an error, and give a wrong panel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from covidst_dist.data.settings import DataSettings
from tests.data.samples import build, chain, links, one_period, refusal, rows, weekly


@pytest.mark.parametrize("spoilt", ["2020-03-16*", "2020-03-16 (provisional)", "2020-03-61"])
def test_no_week_of_a_wide_table_passes_for_a_column_by_area(spoilt):
    table = rows("area population 2020-03-02 2020-03-09", ("A", 100, 1, 2))
    counts = {"path": table.assign(**{spoilt: 3, "2020 income": 9}), "wide": "weeks"}
    assert f"name none: {spoilt}." in refusal(counts=counts)
    assert_array_equal(build(counts=counts | {"drop": spoilt}).grid("count"), [[1, 2]])


def test_an_undeclared_marker_is_no_measurement():
    counts = weekly([1, 2, 3], heat=[-4.5, -999, 12], depth=[-999, -800, 0])
    assert "`missing: [-999]`" in refusal(counts=counts, used=["heat"])
    assert_array_equal(build(counts=counts, missing=[-999]).grid("heat"), [[-4.5, np.nan, 12]])
    assert_array_equal(build(counts=counts).grid("depth"), [[-999, -800, 0]])


def test_a_list_of_neighbours_is_filtered_and_matched_like_any_table():
    pairs = rows("area neighbour touches", ("a", "B", 1), ("A", "C", 0), ("B", "c", 1))
    graph = {"path": pairs, "where": {"touches": 1}}
    for areas in (None, chain(*"ABC")):
        assert links(build(counts=one_period("ABC"), areas=areas, graph=graph)) == {"A-B", "B-C"}


def test_one_series_for_all_areas_may_call_its_weeks_dates():
    series = rows("date heat", ("2020-03-02", 5), ("2020-03-09", 6))
    assert_array_equal(build(counts=weekly([1, 2]), covariates=series).grid("heat"), [[5, 6]])


def test_reference_rates_are_filtered():
    rates = rows("age year rate", ("y", 1, 1), ("o", 1, 1), ("y", 2, 1), ("o", 2, 3))
    population = rows("area y o", ("A", 10, 0), ("B", 0, 10))
    strata = {"population": population, "rates": {"path": rates, "where": {"year": 2}}}
    assert_allclose(build(counts=one_period("AB", 2), strata=strata).grid("expected"), [[1], [3]])


@pytest.mark.parametrize("setting", ["areas", "graph"])
def test_a_setting_that_would_do_nothing_is_refused(setting):
    with pytest.raises(ValidationError, match=f"`{setting}` takes no match"):
        DataSettings(counts="a.csv", **{setting: {"path": "b.csv", "match": "name"}})
