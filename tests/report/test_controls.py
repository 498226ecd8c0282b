"""Sorting, zooming, choosing an area and printing, in a browser."""

import numpy as np
import pytest

from covidst_dist.report.area_curves import AreaCurves
from covidst_dist.report.chart import Line
from covidst_dist.report.html import Page
from covidst_dist.report.layers import level_layer
from covidst_dist.report.maps import Maps
from covidst_dist.report.page import render
from tests.report.browser import ask, needs_chromium
from tests.report.sketches import cell, results_of, strip_of_squares

pytestmark = needs_chromium

TOOLS = """
const canvas = document.querySelector("canvas");
const send = (Kind, name, share, more) => {
  const box = canvas.getBoundingClientRect();
  const at = {clientX: box.left + box.width * share, clientY: box.top + box.height / 2};
  const event = new Kind(name, {...at, pointerId: 1, cancelable: true, ...more});
  canvas.dispatchEvent(event);
  return event.defaultPrevented;
};
const nameAt = (share) => {
  send(PointerEvent, "pointermove", share);
  return document.getElementById("tooltip").textContent.split("\\n")[0];
};
const ends = () => [nameAt(0.02), nameAt(0.98)];
const colours = (share) => new Set(new Uint32Array(canvas.getContext("2d")
  .getImageData(canvas.width * share, canvas.height / 2, 20, 20).data.buffer)).size;
// The values of a drawn shape, read against the chart's own ticks.
const readOff = (heights) => {
  const [a, b] = [...document.querySelectorAll(".curve text.left")]
    .map((tick) => [+tick.getAttribute("y"), +tick.textContent.replaceAll(",", "")]);
  return heights.map((y) => a[1] + (y - a[0]) * (b[1] - a[1]) / (b[0] - a[0]));
};
const valuesOf = (shape) => readOff([...document.querySelector(shape).points].map((p) => p.y));
"""


def test_the_comparison_sorts_by_number_with_blanks_last(tmp_path):
    dics = {"a": 1200.0, "b": np.nan, "c": -30.0, "d": 95.0}
    cells = [cell(name, rank, dic=dic) for rank, (name, dic) in enumerate(dics.items(), 1)]
    script = """const table = document.querySelector("#ranking table");
    const sortBy = (name) => {
      [...table.querySelectorAll("button")].find((it) => it.textContent === name).click();
      return [...table.tBodies[0].rows].map((row) => row.cells[1].textContent).join("");
    };
    return ["DIC", "DIC", "rank"].map(sortBy);"""
    page = render(results_of(strip_of_squares([1, 2]), cells=cells))
    assert ask(page, script, tmp_path) == ["cdab", "adcb", "abcd"]


def test_the_map_zooms_moves_and_comes_back(tmp_path):
    script = """const seen = {whole: ends()};
    seen.takesPlainWheel = send(WheelEvent, "wheel", 0, {deltaY: -100});
    send(WheelEvent, "wheel", 0, {deltaY: -100, ctrlKey: true});
    seen.zoomed = ends();
    send(PointerEvent, "pointerdown", 0.9);
    send(PointerEvent, "pointermove", 0.4, {buttons: 1});
    send(PointerEvent, "click", 0.4);
    seen.moved = ends();
    seen.dragChoosesNothing = document.getElementById("area").hidden;
    document.querySelector('[aria-label="Show the whole map"]').click();
    return {...seen, again: ends()};"""
    seen = ask(render(results_of(strip_of_squares(np.ones(8)))), TOOLS + script, tmp_path)
    assert seen == {
        "whole": ["0", "7"],
        "takesPlainWheel": False,
        "zoomed": ["0", "3"],
        "moved": ["2", "5"],
        "dragChoosesNothing": True,
        "again": ["0", "7"],
    }


def test_a_click_shows_the_areas_rates_with_their_interval_and_its_counts(tmp_path):
    count = np.array([[1, 1, 1], [30, np.nan, 10]])
    panel = strip_of_squares(count, expected=[10, 10], population=[2e5, 2e5], name=["", "<b>"])
    script = """send(PointerEvent, "click", 0.75);
    const dots = [...document.querySelectorAll(".curve .dot")].map((it) => it.cy.baseVal.value);
    return [document.querySelector("#area h3").textContent, valuesOf(".curve polyline"),
      valuesOf(".curve polygon"), readOff(dots)];"""
    page = render(results_of(panel, np.log([[1, 1, 1], [2.5, 2, 1.2]])))
    name, estimate, band, dots = ask(page, TOOLS + script, tmp_path)
    rates = np.array([12.5, 10, 6])
    assert name == "<b> (1)"
    assert estimate == pytest.approx(rates, abs=0.03)
    assert band == pytest.approx([*rates * np.exp(-0.196), *rates[::-1] * np.exp(0.196)], abs=0.03)
    assert dots == pytest.approx([15, 5], abs=0.03)


def test_an_area_is_found_by_part_of_its_name(tmp_path):
    panel = strip_of_squares(np.ones(40), name=["Elsewhere"] * 30 + ["Åre"] + ["Elsewhere"] * 9)
    script = """const input = document.querySelector(".finder input");
    input.value = "åre";
    input.dispatchEvent(new Event("change"));
    return [nameAt(0.5), document.querySelector("#area td + td").textContent];"""
    page = render(results_of(panel, np.log(np.arange(1, 41))))
    assert ask(page, TOOLS + script, tmp_path) == ["Åre (30)", "31.00"]


def test_print_unfolds_the_tables_and_marks_low_areas_for_grey_ink(tmp_path):
    script = """const folded = document.querySelector("details");
    const look = () => [colours(0.2), colours(0.7), folded.open];
    const before = look();
    dispatchEvent(new Event("beforeprint"));
    const printed = look();
    dispatchEvent(new Event("afterprint"));
    return [before, printed, look()];"""
    results = results_of(strip_of_squares([1, 2]), [-1, 1])
    results.analyses = {"more": results.comparison}
    before, (low, high, is_open), after = ask(render(results), TOOLS + script, tmp_path)
    assert before == after == [1, 1, False]
    assert (low > 1, high, is_open) == (True, 1, True)


def test_any_page_can_map_amounts_and_draw_curves_with_gaps(tmp_path):
    amounts = np.array([[0, 0.012], [np.nan, np.nan], [5, 123_456]])
    curves = AreaCurves("Count", [Line("count", "effect", amounts)], is_ratio=True)
    maps = Maps.of(strip_of_squares(amounts), [level_layer("Count", amounts)], curves=curves)
    script = """return [0, 1, 2].map((area) => {
      change({area});
      return [document.querySelector("#area td + td").textContent,
        document.querySelector(".curve").innerHTML.includes("NaN")];
    });"""
    page = Page("base.html", {"title": "", "maps": maps}).html()
    shown = [["0.012", False], ["no value", False], ["123,000", False]]
    assert ask(page, script, tmp_path) == shown
