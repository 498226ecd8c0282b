import numpy as np
import pytest

from covidst_dist.analysis.study import Study
from tests.analysis.made_up import path_panel, run, stated_fit


def shifts(fits, best):
    return run("prior_sensitivity", Study(path_panel([1, 1, 1]), best, fits, 0))[
        "prior_sensitivity"
    ]


def test_shifts_are_measured_from_the_best_cell_and_within_its_family():
    fits = {
        "gamma": stated_fit(
            [0.01, 0.02, -0.3], coefficients=[("x", 0.25, 0.2)], prior={"gamma": [1, 0.5]}
        ),
        "other terms": stated_fit([9, 9, 9], space="iid"),
        "pc": stated_fit([0, 0, 0], coefficients=[("x", 0.2, 0.1)]),
    }
    table = shifts(fits, "pc").set_index("quantity")
    assert set(table["cell"]) == {"gamma"}
    assert set(table["prior"]) == {"{gamma: [1, 0.5]}"}
    assert table["shift_in_sds"].to_dict() == pytest.approx(
        {"intercept": 0, "x": 0.5, "risk (median shift)": 0.2, "risk (largest shift)": -3}
    )
    assert list(table.loc["x", ["sd_ratio", "reference_estimate", "estimate"]]) == pytest.approx(
        [2, np.exp(0.2), np.exp(0.25)]
    )


def test_one_prior_gives_an_empty_table_with_its_columns():
    table = shifts({"pc": stated_fit([0, 0, 0])}, "pc")
    assert table.empty
    assert "shift_in_sds" in table
