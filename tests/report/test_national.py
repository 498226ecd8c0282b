"""A page for as many areas and weeks as England's study has, from a made-up fit."""

from covidst_dist.report.page import render
from tests.report.browser import ask, needs_chromium
from tests.report.sketches import national_results


@needs_chromium
def test_it_stays_small_and_draws_only_the_maps_in_sight(tmp_path):
    results = national_results()
    mean = results.fit("only").dataset["log_risk_mean"].values
    page = render(results)
    assert len(page.encode()) < 15e6

    script = """const drawn = () => maps.filter((map) => map.drawn).length;
    const atFirst = drawn();
    maps.at(-1).canvas.scrollIntoView();
    change({area: 6788, week: 50});
    return [atFirst, maps.at(-1).drawn !== null, layers[1].value(6788)];"""
    at_first, is_drawn, value = ask(page, script, tmp_path)
    assert at_first < 2
    assert is_drawn
    assert abs(value - (mean[6788, 50] - mean[:, 50].mean())) < 1e-3
