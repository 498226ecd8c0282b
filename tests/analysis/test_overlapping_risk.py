import numpy as np
from scipy.special import ndtri

from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from tests.analysis.made_up import path_panel, run, stated_fit, stated_study


def test_the_area_and_the_mean_of_its_neighbours_must_both_be_sure():
    # A path of five, then an island.
    chances = [0.99, 0.95, 0.85, 0.99, 0.91, 0.999]
    panel = Panel.from_arrays(Graph(6, [(0, 1), (1, 2), (2, 3), (3, 4)]), np.ones(6))
    study = stated_study(panel, stated_fit(ndtri(chances), sd=1))
    table = run("overlapping_risk", study)["overlapping_risk"]
    around = [0.95, 0.92, 0.97, 0.88, 0.99, np.nan]
    np.testing.assert_allclose(table["neighbours_exceedance"], around)
    assert list(table["area"][table["overlapping"]]) == ["0", "1", "4"]
    stricter = run("overlapping_risk", study, probability=0.94)["overlapping_risk"]
    assert list(stricter["area"][stricter["overlapping"]]) == ["0"]


def test_each_week_has_its_own_overlap_whatever_the_wave():
    fit = stated_fit(np.outer([1, 1, 1, -1, -1, -1], [1, -1]) + np.array([-5, 5]))
    table = run("overlapping_risk", stated_study(path_panel(np.ones((6, 2))), fit))
    weeks = table["overlapping_risk"].query("overlapping").groupby("week")
    assert [list(week["area"]) for _, week in weeks] == [["0", "1"], ["4", "5"]]
