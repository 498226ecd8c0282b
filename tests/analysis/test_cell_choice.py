import numpy as np
import pytest

from covidst_dist.analysis.registry import check_analyses, parse_analyses
from covidst_dist.core.errors import InputError
from covidst_dist.model.spec import Model
from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit

PANEL = path_panel([1, 2, 3])
SETTINGS = {
    "plain": {"space": "bym2"},
    "twin": {"space": "bym2", "restricted": True},
    "order_1": {"space": "bym2", "dbsc_order": 1},
    "order_2": {"space": "bym2", "dbsc_order": 2},
    "icar": {"space": "icar"},
    "icar_1": {"space": "icar", "dbsc_order": 1},
}


def study_of(*ranking):
    return ranked_study(
        PANEL, **{cell: stated_fit(np.zeros(3), **SETTINGS[cell]) for cell in ranking}
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (None, ["icar"]),
        ([{"space": "bym2"}], ["order_2"]),
        ([{"space": "bym2", "dbsc_order": None}, {"dbsc_order": 1}], ["plain", "order_1"]),
        ([{"space": "icar"}, {"dbsc_order": "none"}], ["icar"]),
    ],
)
def test_a_selector_takes_the_best_cell_that_matches(cells, expected):
    study = study_of("icar", "order_2", "plain", "twin", "order_1")
    table = run("overlapping_risk", study, cells=cells)["overlapping_risk"]
    assert list(table["cell"]) == list(np.repeat(expected, 3))


@pytest.mark.parametrize(
    ("ranking", "cells", "expected"),
    [
        ("plain twin icar_1 order_2 order_1", None, "plain order_2"),
        ("order_1 order_2 icar plain twin", None, "order_1 plain"),
        ("plain twin icar_1 icar", None, "plain icar_1"),
        ("order_1 icar plain", [{"space": "bym2"}, {"dbsc_order": 1}], "plain order_1"),
    ],
)
def test_the_pair_is_of_two_fits(ranking, cells, expected):
    table = run("class_differences", study_of(*ranking.split()), cells=cells)["class_cross_table"]
    assert list(table[["first_cell", "second_cell"]].iloc[0]) == expected.split()


def test_a_failed_fit_is_not_used():
    study = study_of("plain", "icar")
    study.fits["icar"].dataset.attrs["verdict"]["status"] = "failed"
    with pytest.raises(InputError, match="its fit failed"):
        run("overlapping_risk", study, cells=[{"space": "icar"}])


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("overlapping_risk", [{"dbsc_order": 1}], "asks for {dbsc_order: 1}.*“plain”, “twin”"),
        ("overlapping_risk", [{"spcae": "bym2"}], "Did you mean 'space'"),
        ("overlapping_risk", [{"space": "bim2"}], "Did you mean 'bym2'"),
        ("overlapping_risk", ["plain"], "'cells': Input should be a valid dictionary"),
        ("class_differences", [{"space": "bym2"}], "'cells': List should have at least 2"),
        ("class_differences", [{"space": "bym2"}, {"space": "icar"}], "asks for {space: icar}"),
        ("class_differences", [{"restricted": False}, {"restricted": True}], "two different fits"),
        ("class_differences", None, "two different fits"),
    ],
)
def test_cells_that_the_grid_lacks_are_refused_beforehand(name, cells, message):
    grid = {cell: Model(**SETTINGS[cell]).settings() for cell in ("plain", "twin")}
    with pytest.raises(InputError, match=message):
        check_analyses(parse_analyses([{name: {"cells": cells}}]), PANEL, cells=grid)


def test_a_baseline_is_never_chosen():
    fits = {"a": stated_fit([1, 0]), "ols": stated_fit([0, 1], engine="ols")}
    with pytest.raises(InputError, match="needs two different fits"):
        run("class_differences", ranked_study(path_panel([1, 1]), **fits))
