"""Files that would read without an error, and give a wrong panel."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from covidst_dist.data.settings import DataSettings
from tests.data.samples import build, chain, links, notes, one_period, refusal, rows, weekly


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


@pytest.mark.parametrize(
    ("cells", "markers", "expected"),
    [
        (["99,000", "99", "1,234.5"], [99], [99000, np.nan, 1234.5]),
        (["99.000", "99", "1.234,5"], [99], [99000, np.nan, 1234.5]),
        (["99.000", "99.00", "1.5"], [99], [np.nan, np.nan, 1.5]),
        (["99,000", "99,0", "1,5"], [99], [np.nan, np.nan, 1.5]),
        (["-9,999", "-9 999", "1,234.5"], [-9999], [np.nan, np.nan, 1234.5]),
        (["99,000", "99", "1,234.5"], ["99,000"], [np.nan, 99, 1234.5]),
        (["-99,9", "-99,90", "1,5"], [-99.9], [np.nan, np.nan, 1.5]),
        (["0.00", "10.0", "100"], [0], [np.nan, 10, 100]),
        ([9.999, 9999, 1], [9.999], [np.nan, 9999, 1]),
        (["09", "9", "10"], [9], None),
    ],
)
def test_a_marker_is_found_by_its_value_and_takes_no_other(cells, markers, expected):
    found = build(counts=one_period("ABC", income=cells), missing=markers).grid("income")
    assert_array_equal(found[:, 0], expected or ["09", "", "10"])


@given(
    st.lists(st.sampled_from([1, 9, 99, 990, 999, 9_999, 99_000, 999_000]), min_size=3), st.data()
)
@settings(max_examples=30, deadline=None, derandomize=True)
def test_markers_do_not_depend_on_how_numbers_are_spelled(values, data):
    marker = data.draw(st.sampled_from(values))
    form = data.draw(st.sampled_from(["{}", "{:,}", "{:.3f}", "{:,.2f}", "{:e}"]))
    decimal = data.draw(st.sampled_from(".,"))
    swap = str.maketrans(".,", ",." if decimal == "," else ".,")
    cells = [form.format(value).translate(swap) for value in values]
    counts = one_period(map(str, range(len(values))), 2, income=cells)
    panel = build(counts=counts, missing=[marker], decimal=decimal, id_width=3)
    assert_array_equal(
        panel.grid("income")[:, 0], np.where(np.equal(values, marker), np.nan, values)
    )


def test_a_thousand_is_not_suppressed_filtered_or_labelled_as_one():
    counts = one_period("ABC", ["1,000", "1", "25"], 10_000, band=["1.000", "1", "5.0"])
    panel = build(counts=counts, suppressed={"1": [1, 4]}, categories=["band"])
    assert_array_equal(panel.grid("count")[:, 0], [1000, np.nan, 25])
    assert list(panel.grid("band")[:, 0]) == ["1.000", "1", "5"]
    for value, areas in {1: "B", 1000: "A"}.items():
        chosen = {"path": counts, "where": {"count": value}}
        assert list(build(counts=chosen, decimal=".").areas) == [areas]


def test_a_code_with_a_point_is_filtered_by_its_text():
    counts = one_period("ABC", code=["1.1", "1.10", "1.100"])
    for area, code in zip("ABC", counts["code"], strict=True):
        assert list(build(counts={"path": counts, "where": {"code": code}}).areas) == [area]


def test_counts_are_whole_so_their_commas_group_thousands():
    assert build(counts=one_period("AB", ["1,980", "35"], 9999)).grid("count")[0] == 1980
    assert "decimal mark" in refusal(counts=one_period("AB", ["1,980", "35,000"]))
    assert "fractional" in refusal(counts=one_period("AB", ["1,980", "35"], heat=["1,5", "2"]))
    assert "decimal mark" in refusal(counts=one_period("AB", ["1,980", "35"]), continuous=True)


def test_a_marker_that_could_be_a_value_is_noted_and_can_be_kept_to_one_file():
    counts, survey = one_period(["7", "99"], [99, 5]), rows("area score", ("7", 3), ("99", 99))
    graph = rows("area neighbour", ("7", "99"))
    everywhere = build(counts=counts, covariates=[survey], graph=graph, missing=[99])
    assert "`missing: [99]` blanks 1 cell of 'count'" in notes(everywhere)
    assert links(everywhere) == {"7-99"}
    panel = build(counts=counts, covariates=[{"path": survey, "missing": 99}])
    assert_array_equal(
        np.hstack([panel.grid("count"), panel.grid("score")]), [[99, 3], [5, np.nan]]
    )


def test_an_excluded_id_leaves_the_map_and_the_graph_though_they_lost_its_zero():
    given = {"counts": one_period(["01", "02", "03"]), "id_width": 2, "exclude": "03"}
    graph = rows("area neighbour", (1, 2), (2, 3))
    for more in ({"areas": chain("1", "2", "3")}, {"graph": graph}):
        assert links(build(**given, **more)) == {"01-02"}


def test_padding_with_nul_makes_no_other_area(tmp_path):
    weekly([1, 2]).assign(area=["A\0", "A"]).to_csv(tmp_path / "counts.csv", index=False)
    assert_array_equal(build(tmp_path, counts="counts.csv").grid("count"), [[1, 2]])


@pytest.mark.parametrize("marker", [-999.9, -9999.9, -3.4e38])
@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_marker_is_found_after_single_precision_has_rounded_it(tmp_path, marker, form):
    heat = np.array([marker, 1, 2], np.float32).astype(float)
    getattr(one_period("ABC", heat=heat), f"to_{form}")(tmp_path / f"counts.{form}", index=False)
    given = {"counts": f"counts.{form}", "used": ["heat"]}
    advised = re.search(r"`missing: \[(.*?)\]`", refusal(tmp_path, **given))[1]
    for missing in [advised, marker] if form == "parquet" else [advised]:
        assert_array_equal(
            build(tmp_path, **given, missing=missing).grid("heat").T, [[np.nan, 1, 2]]
        )


@pytest.mark.parametrize("separator", ["\t", ","])
def test_points_that_group_thousands_are_no_decimals_without_semicolons(tmp_path, separator):
    def saved(count=1, population=9999, **columns):
        table = one_period("ABC", count, population, **columns)
        table.to_csv(tmp_path / "counts.csv", sep=separator, index=False)
        return {"counts": "counts.csv"}

    grouped = ["12.500", "950", "3.021"]
    assert "decimal mark" in refusal(tmp_path, **saved(population=grouped))
    panel = build(tmp_path, **saved(population=grouped, heat=["1,5", "2", "3"]))
    assert_array_equal(panel.grid("population").T, [[12500, 950, 3021]])
    assert_array_equal(
        build(tmp_path, **saved(["1.000", "2", "35"])).grid("count").T, [[1000, 2, 35]]
    )
    for decimals in (["12.500", "0", "3.021"], ["12.501", "950", "3.021"], ["12.500", "9", "3.1"]):
        found = build(tmp_path, **saved(heat=decimals)).grid("heat")
        assert_array_equal(found[:, 0], np.array(decimals, float))


def test_an_area_is_called_by_its_latest_name():
    counts = weekly([1] * 9, "ABC", name=["", "Bree", "", "Old", "New", "New", "", "", ""])
    assert list(build(counts=counts).names) == ["Bree", "New", ""]
    assert list(build(counts=one_period("AB", name=[12, np.nan])).names) == ["12", ""]
    assert list(build(counts=weekly([1, 2], name="Bree")).names) == ["Bree"]


def test_a_column_with_a_slash_can_be_used_as_its_refusal_advises():
    counts = one_period("AB", **{"PM (µg/m3)": [3, 4]})
    assert "`derive: {NEW_NAME: 'PM (µg/m3)'}`" in refusal(counts=counts, used=["PM (µg/m3)"])
    panel = build(counts={"path": counts, "derive": {"pm": "PM (µg/m3)"}}, used=["pm"])
    assert_array_equal(panel.grid("pm").T, [[3, 4]])
