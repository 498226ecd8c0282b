import base64

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist.data.geometry import with_polygons
from covidst_dist.report.axis import Axis
from covidst_dist.report.layers import level_layer
from covidst_dist.report.maps import Maps
from covidst_dist.report.outlines import outlines
from covidst_dist.report.packing import quantised
from tests.analysis.made_up import path_panel


def unpacked(text, dtype):
    return np.frombuffer(base64.b64decode(text), dtype)


@given(st.lists(st.floats(-50, 50, allow_subnormal=False), min_size=1))
def test_values_survive_packing(values):
    stored = quantised(np.array([*values, np.nan]))
    *codes, missing = unpacked(stored["codes"], f"<u{stored['size']}")
    assert missing == 256 ** stored["size"] - 1
    assert stored["low"] + stored["step"] * np.array(codes) == pytest.approx(values, abs=1e-3)


@given(st.floats(-12, 12), st.floats(-12, 12), st.booleans())
def test_an_axis_has_a_few_ticks_each_where_its_label_says(first, second, is_ratio):
    ends = np.round([first, second], 3)
    axis = Axis.spanning(np.exp(ends) if is_ratio else ends, is_ratio)
    positions, labels = zip(*axis.ticks, strict=True)
    assert 2 <= len(labels) <= 11
    assert axis.percent([float(it.replace(",", "")) for it in labels]) == pytest.approx(
        positions, abs=0.02
    )


@pytest.mark.parametrize(
    ("crs", "boxes", "ratio"),
    [
        ("EPSG:4326", [(10, 59.5, 11, 60.5), (11, 59.5, 12, 60.5)], 1),
        ("EPSG:4326", [(179, 59.5, 180, 60.5), (-180, 59.5, -179, 60.5)], 1),
        ("EPSG:4326", [(-1, 59.5, 0, 60.5), (0, 59.5, 1, 60.5)], 1),
        ("EPSG:27700", [(10, 59.5, 11, 60.5), (11, 59.5, 12, 60.5)], 2),
    ],
)
def test_a_map_keeps_its_proportions_on_the_ground(crs, boxes, ratio):
    panel = with_polygons(path_panel([1, 1]), shapely.box(*np.transpose(boxes)), crs)
    drawn = Maps.of(panel, []).outlines.payload
    assert drawn["width"] / drawn["height"] == pytest.approx(ratio, rel=1e-3)


def test_classes_of_whole_numbers_do_not_overlap():
    assert level_layer("", np.repeat([3.0, 5, 6, 7, 7, 9], 9)).labels == [
        "under 5", "5", "6", "7 to 8", "9 or more"
    ]  # fmt: skip


def test_simplifying_keeps_holes_parts_and_tiny_areas():
    disc = shapely.Point(0, 0).buffer(1000, quad_segs=2000)
    ring = disc.difference(shapely.box(-300, -300, 300, 300))
    islands = shapely.MultiPolygon([shapely.box(0, 0, 100, 100), shapely.box(-200, 0, -100, 100)])
    drawn = outlines(np.array([ring, islands, shapely.Point(200, 200).buffer(0.1)]), False).payload
    assert list(unpacked(drawn["ringAreas"], "<u4")) == [0, 0, 1, 1, 2]
    points = unpacked(drawn["points"], "<u2").reshape(-1, 2) * (2000 / drawn["width"])
    assert len(points) < 600
    rings = np.split(points, np.cumsum(unpacked(drawn["ringSizes"], "<u4"))[:-1])
    *large, tiny = (shapely.Polygon(ring).area for ring in rings)
    assert large == pytest.approx([disc.area, 600**2, 100**2, 100**2], rel=2e-3)
    assert tiny > 0
