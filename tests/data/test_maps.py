import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist.data.example import example_map
from covidst_dist.data.geometry import crs, polygons
from covidst_dist.data.store import panel_digest
from covidst_dist.data.summary import summarise
from tests.data.samples import build, chain, links, map_of, notes, one_period, refusal, square


def test_islands_are_joined_to_nothing():
    areas = map_of(
        **{area: square(x) for area, x in zip("ABCDEF", [0, 1, 2, 4, 5, 7], strict=True)}
    )
    panel = build(counts=one_period("ABCDEF"), areas=areas)
    assert links(panel) == {"A-B", "B-C", "D-E"}
    assert "Graph: 3 pairs of neighbours, 3 components (sizes 3, 2, 1)" in summarise(panel)
    assert "Islands, with no neighbour: F" in summarise(panel)


@pytest.mark.parametrize(
    "graph",
    [{"areas": chain(*"ABC")}, {"graph": pd.DataFrame({"area": ["A", "C"], "neighbour": "B"})}],
)
def test_an_area_without_rows_stays_in_the_graph(graph):
    panel = build(counts=one_period("AC"), **graph)
    assert links(panel) == {"A-B", "B-C"}
    assert panel.is_observed[:, 0].tolist() == [True, False, True]
    assert "Unobserved areas, whose risk is only predicted: B" in summarise(panel)


@given(st.permutations(range(3)), st.permutations(range(3)))
def test_row_order_plays_no_part(map_order, table_order):
    areas, counts = chain("Z2", "Z10", "Z1"), one_period(["Z1", "Z10", "Z2"], [3, 40, 7])
    panel = build(counts=counts.iloc[table_order], areas=areas.iloc[map_order])
    assert panel.dataset["count"].sel(area=["Z1", "Z10", "Z2"]).values.tolist() == [[3], [40], [7]]
    assert links(panel) == {"Z1-Z10", "Z10-Z2"}
    assert polygons(panel)[0].equals(square(2))
    assert panel_digest(panel) == panel_digest(build(counts=counts, areas=areas))


@pytest.mark.parametrize("ids", [["4801", "17305"], ["4801.0", "17305.0"], [4801.0, 17305.0]])
def test_lost_leading_zeros_need_a_declared_width(ids):
    settings = {"counts": one_period(ids, [1, 2]), "areas": chain("04801", "17305")}
    assert "Leading zeros look lost (4801 and 04801)" in refusal(**settings)
    assert "id_width: 5" in refusal(**settings)
    assert build(**settings, id_width=5).dataset["count"].sel(area="04801") == 1


def test_a_csv_keeps_leading_zeros(tmp_path):
    one_period(["04801", "17305"]).to_csv(tmp_path / "counts.csv", index=False)
    panel = build(tmp_path, counts="counts.csv", areas=chain("04801", "17305"))
    assert list(panel.areas) == ["04801", "17305"]


def test_unmatched_names_are_listed_on_both_sides():
    message = refusal(
        counts=one_period(["Northmere", "E. Harrowby", "Unknown"]),
        areas=chain("Northmere", "East Harrowby", "Saltwick"),
    )
    assert "E. Harrowby, Unknown" in message
    assert "East Harrowby, Saltwick" in message
    assert "Is 'E. Harrowby' meant to be 'East Harrowby'?" in message


def test_an_invalid_polygon_is_refused_or_repaired():
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    settings = {"counts": one_period("PQ"), "areas": map_of(P=bow_tie, Q=shapely.box(2, 0, 4, 2))}
    assert "P (Self-intersection" in refusal(**settings)
    panel = build(**settings, repair_polygons=True)
    assert [part.area for part in polygons(panel)[0].geoms] == [1, 1]
    assert links(panel) == {"P-Q"}
    assert "repaired the invalid polygons of P" in notes(panel)
    assert settings["areas"].geometry[0] is bow_tie


@pytest.mark.parametrize("shape", [None, shapely.Polygon(), shapely.Point(0, 0)])
def test_an_area_without_a_polygon_is_refused(shape):
    assert "no polygon for B" in refusal(counts=one_period("A"), areas=map_of(A=square(0), B=shape))


def test_two_polygons_with_one_id_are_refused():
    areas = chain(*"ABC").assign(area=list("ABA"))
    assert "more than one polygon has the id A" in refusal(counts=one_period("AB"), areas=areas)


def test_rook_needs_a_stretch_of_border_but_no_shared_vertex():
    areas = map_of(A=square(0), B=square(1, 1), C=square(-1, 0.5), D=square(0.2, -0.9))
    assert links(build(counts=one_period("A"), areas=areas)) == {"A-B", "A-C", "A-D"}
    assert links(build(counts=one_period("A"), areas=areas, graph="rook")) == {"A-C", "A-D"}


@pytest.mark.parametrize("rule", ["Queen", "Rook"])
def test_neighbours_equal_those_of_libpysal(rule):
    from libpysal import weights

    areas = example_map()
    panel = build(counts=areas.assign(count=1), areas=areas, graph=rule)
    truth = getattr(weights, rule).from_dataframe(areas, use_index=False)
    np.testing.assert_array_equal(panel.graph.adjacency.toarray(), truth.full()[0])
    assert crs(panel) == "EPSG:4267"


def test_a_sliver_between_polygons_is_reported_and_can_be_bridged():
    settings = {"counts": one_period("AB"), "areas": map_of(A=square(0), B=square(1 + 1e-7))}
    assert links(build(**settings)) == set()
    assert "nearly touch, and are not neighbours: A and B" in notes(build(**settings))
    assert links(build(**settings, snap=1e-4)) == {"A-B"}


def test_a_polygon_on_top_of_another_is_reported():
    panel = build(counts=one_period("AB"), areas=map_of(A=square(0), B=square(0.1)))
    assert "overlap widely, and are neighbours: A and B" in notes(panel)


def test_listed_neighbours_override_the_map():
    graph = pd.DataFrame({"area": list("ACB"), "Neighbor": list("CAB")})
    panel = build(counts=one_period("ABC"), areas=chain(*"ABC"), graph=graph)
    assert links(panel) == {"A-C"}
    assert "links of B to itself" in notes(panel)


def test_a_misspelled_neighbour_never_makes_an_island():
    graph = pd.DataFrame({"area": ["A"], "neighbour": ["b"]})
    assert links(build(counts=one_period("AB"), graph=graph)) == {"A-B"}
    counts, graph = one_period(["A", "Berg"]), graph.assign(neighbour="Bergh")
    assert "Is 'Bergh' meant to be 'Berg'?" in refusal(counts=counts, graph=graph)
    assert "not in" in refusal(counts=counts, areas=chain("A", "Berg"), graph=graph)
    with_island = pd.DataFrame({"area": ["A", "Berg"], "neighbour": ["Bergh", None]})
    assert links(build(counts=counts, graph=with_island)) == {"A-Bergh"}


def test_without_a_map_there_are_no_edges_and_no_polygons():
    panel = build(counts=one_period("AB"))
    assert (links(panel), polygons(panel), crs(panel)) == (set(), None, None)
    assert "No area has a neighbour" in notes(panel)


def test_a_map_file_has_its_own_id_column_and_layer(tmp_path):
    areas = chain(*"AB").rename(columns={"area": "GEOID"}).set_crs(27700)
    areas.to_file(tmp_path / "map.gpkg", layer="fine")
    geopandas.GeoDataFrame(areas[:1]).to_file(tmp_path / "map.gpkg", layer="coarse")
    counts = one_period("AB")
    assert "layers fine, coarse" in refusal(tmp_path, counts=counts, areas="map.gpkg")
    file = {"path": "map.gpkg", "layer": "fine"}
    assert "Its columns are: GEOID" in refusal(tmp_path, counts=counts, areas=file)
    assert links(build(tmp_path, counts=counts, areas=file | {"area": "geoid"})) == {"A-B"}


@pytest.mark.parametrize(
    ("name", "cause"), [("map.gpkg", "cannot be read as a map"), ("map.csv", "has no polygons")]
)
def test_a_file_that_is_no_map_is_refused(tmp_path, name, cause):
    (tmp_path / name).write_text("area,x\nA,1\n")
    assert cause in refusal(tmp_path, counts=one_period("A"), areas=name)


def test_without_a_map_lookalike_ids_are_reported():
    assert "separate areas: 07, 7, A, a" in notes(build(counts=one_period(["A", "a", "7", "07"])))


def test_a_neighbour_written_as_na_is_a_blank_unless_it_is_an_area():
    graph = pd.DataFrame({"area": ["A", "B"], "neighbour": "NA"})
    assert links(build(counts=one_period("AB"), graph=graph)) == set()
    assert links(build(counts=one_period(["A", "B", "NA"]), graph=graph)) == {"A-NA", "B-NA"}
