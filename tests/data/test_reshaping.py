"""Wide tables, other names for areas, and derived columns."""

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from covidst_dist.data.store import panel_digest
from tests.data.samples import build, chain, links, notes, one_period, refusal, rows, weekly

PEOPLE = rows("area population", ("A", 100), ("B", 100))
LONG = panel_digest(build(counts=weekly([1, 2, 3, 4], "AB")))


@pytest.mark.parametrize(
    ("headers", "own"),
    [
        ("2020-03-02 2020-03-09", {}),
        ("3/2/20 3/9/20", {"date_format": "%m/%d/%y"}),
        ("2020-W10 2020-W11", {}),
        ("wk_10 wk_11", {"year": 2020, "week_system": "iso"}),
        ("Cases_2020-03-02 cases_2020-03-09", {"values": {"count": "cases"}}),
    ],
)
def test_a_column_a_week(headers, own):
    table = rows(f"area population {headers}", ("B", 100, 3, 4), ("A", 100, 1, 2))
    assert panel_digest(build(counts={"path": table, "wide": "weeks", **own})) == LONG


def test_a_column_an_area():
    table = rows("date B A Total", ("2020-03-02", 3, 1, 4), ("2020-03-09", 4, 2, 6))
    assert panel_digest(build(counts={"path": table, "wide": "areas"}, covariates=PEOPLE)) == LONG
    assert "`week: NAME`" in refusal(counts={"path": table.drop(columns="date"), "wide": "areas"})


@pytest.mark.parametrize("keys", [("Code", ""), ("", "Code")])
def test_headings_above_blocks_of_months(tmp_path, keys):
    (tmp_path / "t.csv").write_text(
        f'Deaths,,,,,,\n"Note: a title, with a comma",,,,,,\n{keys[0]},All,,,,Flu,\n'
        f'{keys[1]},March,April,"Total\n(both)",,March,April\nA,9,8,17,,1,2\nB,7,6,13,,3,4\n'
        "\nSource: registry,,,,,,\n"
    )
    own = {"area": "code", "header_rows": 2, "values": {"count": "Flu", "all": "All"}}
    counts = {"path": "t.csv", "wide": "weeks", "year": 2020, **own}
    panel = build(tmp_path, counts=counts, covariates=PEOPLE, period="month")
    assert_array_equal(
        [panel.grid("count"), panel.grid("all")], [[[1, 2], [3, 4]], [[9, 8], [7, 6]]]
    )
    assert "2 rows above the header, 1 empty row, 1 footnote" in notes(panel)


def test_a_profile_with_a_row_a_variable():
    profile = rows(
        "item City B A",
        ("Population", "3,000", "2,000", "1,000"),
        ("Growth", "2.0%", "-1.5%", "8.0%"),
        ("Other", "1", "x", "y"),
        ("Other", "1", "x", "y"),
    )
    source = {"path": profile, "wide": "areas", "names": "item", "decimal": "."}
    counts = one_period("AB").drop(columns="population")
    values = {"population": "population", "growth": "Growth"}
    panel = build(counts=counts, covariates=[source | {"values": values}])
    assert_array_equal(
        [panel.grid("population"), panel.grid("growth")], [[[1e3], [2e3]], [[8], [-1.5]]]
    )
    assert "2 rows are called 'Other'" in refusal(counts=counts, covariates=[source])


def test_ids_may_be_the_maps_names_in_any_case():
    areas = chain("1", "2").assign(name=["North End", "South"])
    counts = {"path": one_period(["SOUTH", "north  end"], count=[5, 7]), "match": "name"}
    panel = build(counts=counts, areas=areas)
    assert dict(zip(panel.areas, panel.grid("count")[:, 0], strict=True)) == {"1": 7, "2": 5}
    assert "read 'SOUTH' as 'South'" in notes(panel)
    assert "repeat: Same" in refusal(counts=counts, areas=areas.assign(name="Same"))


@pytest.mark.parametrize("graph", ["queen", rows("area neighbour", ("A", "B"), ("B", "W1"))])
def test_an_excluded_area_leaves_the_map_and_the_graph(graph):
    panel = build(
        counts=one_period(["A", "B", "W1"]), areas=chain("A", "B", "W1"), exclude="W*", graph=graph
    )
    assert (list(panel.areas), links(panel)) == (["A", "B"], {"A-B"})


def test_a_maps_parts_can_be_chosen_and_dissolved():
    areas = chain("A", "B", "C", "D").assign(area=["A", "B", "A", "D"], land=[1, 1, 1, 0])
    areas.loc[1, "geometry"] = shapely.GeometryCollection([areas.geometry[1]])
    given = {"path": areas, "where": {"land": 1}}
    assert "`dissolve: true`" in refusal(counts=one_period("AB"), areas=given)
    assert links(build(counts=one_period("AB"), areas=given | {"dissolve": True})) == {"A-B"}


def test_derived_columns():
    table = one_period(
        "AB", count=0, **{"rate per k": [20.4, 50], "x": [0, 1], "label": ["p", "q"]}
    )
    derive = {"count": "round(`rate per k` * population / 1e3)", "y": "-log(x)**2", "z": "label"}
    panel = build(counts={"path": table, "derive": derive})
    assert_allclose([panel.grid("count"), panel.grid("y")], [[[2], [5]], [[np.nan], [0]]])
    assert list(panel.dataset["z"].values) == ["p", "q"]
    assert "'y' has no finite value in 1 row" in notes(panel)


@pytest.mark.parametrize("formula", ["open('x')", "x.real", "x +", "[x]", "x if x else 1", "'a'"])
def test_a_formula_is_arithmetic_and_nothing_else(formula):
    counts = {"path": one_period("A", x=1), "derive": {"y": formula}}
    assert "cannot work out 'y'" in refusal(counts=counts)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"line_list": True, "cumulative": True}, "counted by row"),
        ({"falls": "revise"}, "goes with `cumulative`"),
        ({"where": {"x": {"mni": 1}}}, "Did you mean 'min'"),
        ({"values": "x"}, "goes with `wide`"),
    ],
)
def test_settings_without_effect_are_refused(own, message):
    with pytest.raises(ValidationError, match=message):
        build(counts={"path": pd.DataFrame(), **own})
