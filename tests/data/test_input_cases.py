"""Fourteen faults that real maps and tables have, each from the input to its result."""

import geopandas
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import covidst_dist as covidst
from covidst_dist.data.geometry import polygons
from covidst_dist.data.summary import summarise
from covidst_dist.model.laplacian import laplacian
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations
from tests.data.samples import (
    build,
    chain,
    days,
    links,
    map_of,
    notes,
    one_period,
    refusal,
    rows,
    square,
    weekly,
)


def risks(panel, **model):
    return covidst.fit(model, panel).dataset


def test_islands():
    areas = map_of(**dict(zip("ABCDEF", map(square, [0, 1, 2, 5, 6, 9]), strict=True)))
    panel = build(counts=one_period("ABCDEF", count=[5, 20, 60, 9, 40, 30]), areas=areas)
    assert links(panel) == {"A-B", "B-C", "D-E"}
    assert "3 components (sizes 3, 2, 1)" in " ".join(summarise(panel))
    assert "Islands, with no neighbour: F" in summarise(panel)
    assert_allclose(np.unique(laplacian(panel.graph).scale_factors), [0.25, 0.4093, 1], atol=1e-4)
    fit = risks(panel, space="icar")
    effect = fit["space_effect_mean"].values
    assert_allclose([effect[:3].sum(), effect[3:5].sum()], 0, atol=1e-6)
    assert abs(effect[5]) > 0.05
    assert 0 < fit["space_effect_sd"].values[5] < 1


def test_an_area_without_data():
    panel = build(counts=one_period("AC", count=[10, 30]), areas=chain(*"ABC"))
    assert (panel.graph.size, len(panel.graph.component_sizes)) == (3, 1)
    assert "Unobserved areas, whose risk is only predicted: B" in summarise(panel)
    fit = risks(panel, space="bym2")
    assert fit["observed"].values.ravel().tolist() == [True, False, True]
    assert np.diff(fit["log_risk_mean"].values.ravel()).min() > 0


def test_id_order():
    counts, areas = one_period(["Z1", "Z10", "Z2"], count=[3, 40, 7]), chain("Z2", "Z10", "Z1")
    one, other = (
        risks(build(counts=table, areas=shapes), space="bym2")["log_risk_mean"]
        .to_pandas()
        .iloc[:, 0]
        for table, shapes in ((counts, areas), (counts.iloc[[2, 0, 1]], areas.iloc[::-1]))
    )
    assert one.idxmax() == "Z10"
    assert_allclose(one, other[one.index])


@pytest.mark.parametrize("lost", ["4801", "4801.0"])
def test_ids_read_as_numbers(tmp_path, lost):
    given = {"counts": tmp_path / "counts.csv", "areas": chain("04801", "17305")}
    given["counts"].write_text("area,count,population\n04801,1,9\n17305,2,9\n")
    assert list(build(**given).areas) == ["04801", "17305"]
    given["counts"].write_text(f"area,count,population\n{lost},1,9\n17305,2,9\n")
    assert "Leading zeros look lost" in refusal(**given)
    assert build(**given, id_width=5).dataset["count"].sel(area="04801") == 1


@pytest.mark.parametrize("declared", [[], ["region"]])
def test_numeric_labels(declared):
    one, other = (
        covidst.fit(
            {"covariates": ["region"]},
            {"counts": one_period("ABCD", [3, 5, 20, 26], region=region), "categories": declared},
        ).coefficients
        for region in ([1, 1, 2, 2], ["1", "1", "2", "2"])
    )
    assert len(one) == 2
    assert one.equals(other)


def test_week_53():
    counts = weekly([4, 6, 5]).assign(week=["2020-W52", "2020-W53", "2021-W01"])
    panel = build(counts=counts)
    assert days(panel) == ["2020-12-21", "2020-12-28", "2021-01-04"]
    assert panel.grid("count").sum() == 15
    case = {"path": rows("area date", ("A", "2021-01-02")), "line_list": True}
    assert days(build(counts=case, covariates=rows("area population", ("A", 9)))) == ["2020-12-28"]
    assert "2021 has no such ISO week: '2021-W53'" in refusal(counts=counts.assign(week="2021-W53"))


@pytest.mark.parametrize(
    ("system", "tenth", "week"),
    [("iso", "2015-03-02", (2020, 53)), ("mmwr", "2015-03-08", (2021, 1))],
)
def test_iso_or_mmwr_weeks(system, tenth, week):
    counts = one_period("A", year=2015, week=10)
    assert days(build(counts=counts, week_system=system)) == [tenth]
    assert "`week_system: mmwr`" in refusal(counts=counts)
    case = {"path": rows("area date", ("A", "2021-01-03")), "line_list": True}
    numbered = rows("area year week population", ("A", *week, 9))
    assert build(counts=case, covariates=numbered, week_system=system).grid("population") == 9
    other = {
        "path": rows("year week x", (2015, 10, 1)),
        "week_system": ({"iso", "mmwr"} - {system}).pop(),
    }
    assert "no two cover the same days" in refusal(
        counts=counts, covariates=other, week_system=system
    )


def test_suppressed_counts():
    counts = one_period("ABCD", count=["12", "-99", "<5", "0"], expected=2)
    assert "'-99' (row 2), '<5' (row 3)" in refusal(counts=counts)
    panel = build(counts=counts, suppressed={"-99": [0, 2], "<5": [0, 4]})
    assert_array_equal(panel.grid("count")[:, 0], [12, np.nan, np.nan, 0])
    batches = Observations(LIKELIHOODS["poisson"], panel).batches()
    found = np.concatenate([batch.log_density(np.zeros(len(batch.y)), 0.0) for batch in batches])
    assert_allclose(found[1:], [-2, -0.3906, -0.0541], atol=1e-4)


def test_falling_cumulative_counts():
    counts = {"path": weekly([10, 14, 13, 18]), "cumulative": True}
    assert "A in week 2020-03-16 (1)" in refusal(counts=counts)
    panel = build(counts=counts | {"falls": "revise"})
    assert_array_equal(panel.grid("count"), [[10, 3, 0, 5]])
    assert "earlier totals are lowered: A in week 2020-03-16 (1)" in notes(panel)
    assert_array_equal(
        build(counts=counts | {"falls": "missing"}).grid("count"), [[10, 4, np.nan, 5]]
    )


def test_unmatched_names():
    given = {
        "counts": one_period(["Northmere", "E. Harrowby", "Unknown"], count=[4, 9, 7]),
        "areas": chain("Northmere", "East Harrowby", "Saltwick"),
    }
    message = refusal(**given)
    assert "not in data.areas: E. Harrowby, Unknown." in message
    assert "without a row here: East Harrowby, Saltwick." in message
    assert "Is 'E. Harrowby' meant to be 'East Harrowby'?" in message
    panel = build(**given, aliases={"E. Harrowby": "East Harrowby"}, exclude=["Unknown"])
    assert "left out 1 row, with 7 cases, of the ids under `exclude`: Unknown" in notes(panel)
    assert risks(panel, space="iid")["observed"].sum() == 2


def test_missing_or_zero():
    counts = weekly([5, None, 9, 0]).drop(2)
    fit = risks(build(counts=counts), time="rw1")
    assert fit["observed"].values.tolist() == [[True, False, False, True]]
    assert np.isfinite(fit["log_risk_mean"]).all()
    assert_array_equal(build(counts=counts, absent_rows="zero").grid("count"), [[5, np.nan, 0, 0]])


def test_an_invalid_polygon():
    areas = map_of(P=shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)]), Q=shapely.box(2, 0, 4, 2))
    assert "P (Self-intersection" in refusal(counts=one_period("PQ"), areas=areas)
    panel = build(counts=one_period("PQ"), areas=areas, repair_polygons=True)
    repaired = polygons(panel)[0]
    assert (len(repaired.geoms), repaired.area, links(panel)) == (2, 2, {"P-Q"})
    assert "repaired the invalid polygons of P" in notes(panel)


def test_coordinates_in_degrees():
    counts, points = (
        one_period("ABC", lon=[10, 11, 10], lat=[60, 60, 60.75]),
        {"x": "lon", "y": "lat"},
    )
    places = build(counts=counts, points=points | {"crs": "EPSG:4326"}).locations
    assert_allclose(np.linalg.norm(places[1:] - places[0], axis=1), [56, 84], atol=0.6)
    assert "no reference system" in refusal(counts=counts, points=points)
    with pytest.raises(covidst.InputError, match="no reference system"):
        risks(build(counts=one_period("ABC"), areas=chain(*"ABC")), space="matern")


def test_mixed_units():
    x, y = 20.0 * np.indices((5, 5)).reshape(2, -1)
    ids = [f"A{at}" for at in range(25)]
    areas = geopandas.GeoDataFrame({"area": ids}, geometry=shapely.box(x, y, x + 20, y + 20))
    panel = build(counts=one_period(ids, count=20 + x // 2), areas=areas, map_unit_km=1)
    model = {"space": "matern", "mesh": {"inner_edge": 10}}
    fit = covidst.fit(model | {"prior": {"space_range": {"pc": [0.02, 0.5]}}}, panel)
    assert fit.verdict.status == "warning"
    assert "0.02 km" in fit.verdict.message
    assert "10 km" in fit.verdict.message
    with pytest.raises(covidst.InputError, match=r"outside the mesh.*metres"):
        covidst.predict(fit, panel, [(52_000, 47_000)])
