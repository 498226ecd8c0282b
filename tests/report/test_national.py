"""A page for as many areas and weeks as England's study has, from a made-up fit."""

import numpy as np
import shapely

from covidst_dist.data.geometry import with_polygons
from covidst_dist.report.page import render
from tests.analysis.made_up import path_panel, ranked_study, run
from tests.report.browser import ask, needs_chromium
from tests.report.sketches import results_of

AREAS, WEEKS = 6789, 108


@needs_chromium
def test_it_stays_small_and_draws_only_the_maps_in_sight(tmp_path):
    rng = np.random.default_rng(0)
    centres = shapely.points(np.column_stack(np.divmod(np.arange(AREAS), 80)))
    panel = path_panel(rng.poisson(9, (AREAS, WEEKS)), population=np.full(AREAS, 8000))
    panel = with_polygons(panel, shapely.buffer(centres, 0.5, quad_segs=12))
    mean = rng.normal(0, 0.5, panel.shape)
    results = results_of(panel, mean, interaction="I")
    results.analyses = run("risk_classes", ranked_study(panel, only=results.fit("only")))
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
