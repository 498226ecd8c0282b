import geopandas
import numpy as np
import pytest
import shapely
from pydantic import ValidationError
from pyproj import Geod
from scipy.spatial.distance import pdist

from covidst_dist.core.errors import InputError
from covidst_dist.data.geometry import crs
from covidst_dist.data.locations import to_km
from covidst_dist.data.store import open_panel, save_panel
from tests.data.samples import build, chain, map_of, notes, one_period, refusal, weekly

LON, LAT = [10, 11, 10], [60, 60, 60.75]
DEGREES = {"x": "lon", "y": "lat", "crs": "EPSG:4326"}


def nordic_map():
    return map_of(**dict(zip("ABC", shapely.buffer(shapely.points(LON, LAT), 0.01), strict=True)))


def geodesics(lon, lat):
    one, other = np.triu_indices(len(lon), 1)
    lon, lat = np.array(lon), np.array(lat)
    return Geod(ellps="WGS84").inv(lon[one], lat[one], lon[other], lat[other])[2] / 1000


def test_degrees_become_kilometres():
    panel = build(counts=one_period("ABC", lon=LON, lat=LAT), points=DEGREES)
    assert pdist(panel.locations)[:2].round().tolist() == [56, 84]
    assert "location_km" not in panel.columns


@pytest.mark.parametrize("system", ["EPSG:4326", "EPSG:25832", "EPSG:3857", "EPSG:27700"])
def test_distances_are_true_in_any_system_even_one_that_stretches_them(system):
    panel = build(counts=one_period("ABC"), areas=nordic_map().set_crs(4326).to_crs(system))
    np.testing.assert_allclose(pdist(panel.locations), geodesics(LON, LAT), rtol=0.012)
    is_kept = system in {"EPSG:25832", "EPSG:27700"}
    assert (panel.dataset.attrs["location_crs"] == system) == is_kept


def test_points_on_both_sides_of_the_180th_meridian_are_close():
    lon, lat = [179.5, -179.5, 178], [-17, -17, -18]
    panel = build(counts=one_period("ABC", lon=lon, lat=lat), points=DEGREES)
    np.testing.assert_allclose(pdist(panel.locations), geodesics(lon, lat), rtol=1e-3)


def test_a_map_too_wide_for_a_plane_says_so():
    panel = build(counts=one_period("ABC", lon=[-60, 0, 60], lat=0), points=DEGREES)
    assert "distances on it are up to 21% off" in notes(panel)


def test_feet_are_converted():
    counts = one_period("AB", x=[1_000_000, 1_005_280], y=200_000)
    panel = build(counts=counts, points={"x": "x", "y": "y", "crs": "EPSG:2263"})
    assert pdist(panel.locations) == pytest.approx(1.609347, abs=1e-5)


def test_a_location_lies_inside_its_polygon_though_the_centroid_does_not():
    ring = shapely.box(0, 0, 9, 9).difference(shapely.box(1, 1, 8, 8))
    panel = build(counts=one_period("A"), areas=map_of(A=ring), map_unit_km=2)
    assert ring.contains(shapely.Point(panel.locations[0] / 2))


def test_a_map_without_a_system_has_no_locations_until_one_is_declared(tmp_path):
    given = {"counts": one_period("ABC"), "areas": nordic_map()}
    save_panel(build(**given), tmp_path / "p.zarr")
    with pytest.raises(InputError, match=r"no reference system.*`crs: .*map_unit_km"):
        _ = open_panel(tmp_path / "p.zarr").locations
    save_panel(build(**given, crs="EPSG:4326"), tmp_path / "p.zarr")
    panel = open_panel(tmp_path / "p.zarr")
    np.testing.assert_allclose(pdist(panel.locations), geodesics(LON, LAT), rtol=1e-3)
    assert crs(panel) == "EPSG:4326"


def test_metres_labelled_as_degrees_stop_only_what_needs_distances():
    areas = map_of(A=shapely.box(4e5, 3e5, 5e5, 4e5)).set_crs(4326)
    panel = build(counts=one_period("A"), areas=areas)
    with pytest.raises(InputError, match="no place on Earth"):
        _ = panel.locations


def test_without_a_map_the_remedy_is_named():
    panel = build(counts=one_period("A"))
    with pytest.raises(InputError, match="`points: "):
        _ = panel.locations


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"points": {"x": "lon", "y": "lat"}}, "no reference system"),
        ({"points": DEGREES | {"x": "long"}}, "Did you mean 'lon'"),
        ({"counts": one_period("ABC", lon=[1, None, 2], lat=3)}, "blank or changes by week for B"),
        ({"counts": weekly([1, 2], lon=[1, 2], lat=3)}, "changes by week for A"),
        ({"counts": one_period("A", lon="east", lat=3)}, "holds labels"),
        ({"counts": one_period("A", lon=52000, lat=47000)}, "no place on Earth"),
        (
            {"areas": nordic_map().set_crs(4326), "points": DEGREES | {"x": "lat", "y": "lon"}},
            "far from their polygons",
        ),
        ({"areas": nordic_map().set_crs(4326), "crs": "EPSG:27700"}, "its own reference system"),
    ],
)
def test_faulty_points_are_refused(settings, expected):
    sound = {"counts": one_period("ABC", lon=LON, lat=LAT), "points": DEGREES}
    assert expected in refusal(**sound | settings)


@pytest.mark.parametrize(
    "settings", [{"crs": "EPSG:0"}, {"crs": "EPSG:4326", "map_unit_km": 1}, {"map_unit_km": 0}]
)
def test_a_meaningless_system_is_refused(settings):
    with pytest.raises(ValidationError):
        build(counts=one_period("A"), areas=chain("A"), **settings)


def test_new_places_land_on_the_panels_plane():
    panel = build(counts=one_period("ABC", lon=LON, lat=LAT), points=DEGREES)
    places = geopandas.GeoSeries.from_xy(LON, LAT)
    with pytest.raises(InputError, match="set_crs"):
        to_km(places, panel)
    elsewhere = places.set_crs(4326).to_crs(3857)
    np.testing.assert_allclose(to_km(elsewhere, panel), panel.locations, atol=1e-5)
    np.testing.assert_allclose(to_km(elsewhere[:1], panel), panel.locations[:1], atol=1e-5)


def test_new_places_on_a_plain_drawing_are_in_its_units():
    panel = build(counts=one_period("AB"), areas=chain("A", "B"), map_unit_km=10)
    assert to_km(chain("A", "B"), panel).tolist() == [[5, 5], [15, 5]] == panel.locations.tolist()
    with pytest.raises(InputError, match="areas have no reference system"):
        to_km(chain("A").set_crs(4326), panel)
