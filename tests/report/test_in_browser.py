import numpy as np
import pytest

from covidst_dist.report.page import render
from tests.analysis.made_up import ranked_study, run, stated_fit
from tests.report.browser import ask, needs_chromium
from tests.report.sketches import results_of, strip_of_squares

pytestmark = needs_chromium

BLUE, WHITE, RED = "2166ac", "f7f7f7", "b2182b"
PURPLE, ORANGE = "5e3c99", "e66101"

# For each map and each of its three squares: the colour, or "hatched", and the tooltip.
LOOK = """
const look = () => [...document.querySelectorAll("canvas")].map((canvas) => [1, 3, 5].map((k) => {
  const box = canvas.getBoundingClientRect();
  const at = {clientX: box.left + box.width * k / 6, clientY: box.top + box.height / 2};
  canvas.dispatchEvent(new PointerEvent("pointermove", at));
  const patch = canvas.getContext("2d").getImageData(canvas.width * k / 6, 100, 20, 1).data;
  const hex = [...patch.slice(0, 3)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const isPlain = new Set(new Uint32Array(patch.buffer)).size === 1;
  return [isPlain ? hex : "hatched", document.getElementById("tooltip").textContent];
}));
"""


def colours(squares):
    return [colour for colour, _ in squares]


def test_each_area_gets_its_colour_and_its_name(tmp_path):
    name = "<img src=x onerror=fail()> & Åre"
    panel = strip_of_squares([1, np.nan, 3], name=[name, "", "East"])
    page = render(results_of(panel, np.log([0.2, 1, 5])))
    risk, exceedance = ask(page, LOOK + "return look();", tmp_path)
    assert risk == [
        [BLUE, f"{name} (0)\n0.20"],
        ["hatched", "1\n1.00 (no count: from the model alone)"],
        [RED, "East (2)\n5.00"],
    ]
    assert colours(exceedance) == [PURPLE, "hatched", ORANGE]


def test_the_slider_redraws_the_weekly_maps(tmp_path):
    count = np.ones((3, 2))
    count[1, 0] = np.nan
    # The second week reverses the first, under a wave that lifts every area.
    page = render(results_of(strip_of_squares(count), [[-3, 8], [0, 5], [3, 2]]))
    move = """const before = look(), slider = document.querySelector(".slider input");
    slider.value = 0;
    slider.dispatchEvent(new Event("input"));
    return [before, look(), document.querySelector("output").textContent];"""
    last, first, label = ask(page, LOOK + move, tmp_path)
    assert list(map(colours, last)) == [
        [RED, WHITE, RED],
        [RED, WHITE, BLUE],
        [ORANGE, WHITE, PURPLE],
    ]
    assert list(map(colours, first[1:])) == [[BLUE, "hatched", RED], [PURPLE, "hatched", ORANGE]]
    assert label == "2020-01-06"


def test_clusters_that_touch_differ_in_colour(tmp_path):
    page = render(results_of(strip_of_squares([1, 2, 3]), [1, 1, -1], clusters=[2, 2, 1]))
    *_, clusters, effect = ask(page, LOOK + "return look();", tmp_path)
    assert clusters[0][0] == clusters[1][0] != clusters[2][0]
    assert clusters[0][1] == "0\ncluster 2: 2 areas"
    assert colours(effect) == ["ef8a62", "ef8a62", "67a9cf"]


def test_hotspots_stand_beside_their_probabilities(tmp_path):
    panel, mean = strip_of_squares(np.ones((3, 2))), [[1, -1], [0, 0], [-1, 1]]
    analyses = run("hotspots", ranked_study(panel, a=stated_fit(mean)), weeks=1, clusters=3)
    page = render(results_of(panel, mean, analyses=analyses))
    *_, first, chance, second, _ = ask(page, LOOK + "return look();", tmp_path)
    assert colours(first) == colours(second)[::-1] == ["bd0026", "fd8d3c", "ffffb2"]
    assert first[0][1] == "0\nrelative risk 2.73 in 1 area"
    assert colours(chance) == [ORANGE, WHITE, PURPLE]


@pytest.mark.parametrize("weeks", [1, 2])
def test_overlap_and_class_differences_are_mapped(weeks, tmp_path):
    panel = strip_of_squares(np.ones((3, weeks)))
    # The slider starts at the last week.
    first, second = (np.outer(mean, [0, 1][-weeks:]) for mean in ([1, 1, -2], [0, 1, -1]))
    study = ranked_study(panel, a=stated_fit(first), b=stated_fit(second, space="iid"))
    analyses = run("overlapping_risk", study) | run("class_differences", study)
    page = render(results_of(panel, analyses=analyses))
    *_, overlap, differences = ask(page, LOOK + "return look();", tmp_path)
    assert colours(overlap) == [RED, "fdb863", WHITE]
    assert colours(differences) == [BLUE, WHITE, WHITE]
