import numpy as np
import pytest

from covidst_dist.analysis.registry import check_analyses, parse_analyses
from covidst_dist.core.errors import InputError
from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit

# Extreme high twice, elevated, intermediate, extreme low.
MEANS = np.array([1, 1, 0.3, 0, -1])
LABELS = {
    "region": np.array(["north", "north", "All areas", "", "north"], object),
    "band": [10.0, 2.0, 2.0, np.nan, 0.5],
}


def groups(count, mean=MEANS, by="region", likelihood="poisson", **columns):
    panel = path_panel(count, **{"expected": [2.0, 4, 4, 5, 10]} | LABELS | columns)
    study = ranked_study(panel, only=stated_fit(mean, likelihood=likelihood))
    return run("risk_by_group", study, by=by)["risk_by_group"]


def test_totals_by_text_and_by_number():
    table = groups([8, 12, 6, 5, 1], by=["region", "band"])
    columns = ["by", "group", "areas", "count", "expected", "smr"]
    columns += ["areas_extreme_high", "count_extreme_high", "areas_elevated", "areas_overlapping"]
    assert table[columns].to_numpy().tolist() == [
        ["region", "All areas", 1, 6, 4, 1.5, 0, 0, 1, 0],
        ["region", "north", 3, 21, 16, 21 / 16, 2, 20, 0, 2],
        ["region", "(no label)", 1, 5, 5, 1, 0, 0, 0, 0],
        ["band", "0.5", 1, 1, 10, 0.1, 0, 0, 0, 0],
        ["band", "2", 2, 18, 8, 2.25, 1, 12, 1, 1],
        ["band", "10", 1, 8, 2, 4, 1, 8, 0, 1],
        ["band", "(no label)", 1, 5, 5, 1, 0, 0, 0, 0],
        ["", "All areas", 5, 32, 25, 1.28, 2, 20, 1, 2],
    ]


def test_a_missing_count_is_not_a_zero_and_a_suppressed_one_is_declared():
    bounds = {"count_lower": [np.nan] * 4 + [0], "count_upper": [np.nan] * 4 + [3]}
    north = groups([np.nan, 12, 6, 5, np.nan], **bounds).set_index("group").loc["north"]
    assert list(north[["areas", "count", "expected", "missing", "suppressed"]]) == [
        3,
        13.5,
        14,
        1,
        1,
    ]


def test_a_wave_in_every_area_changes_no_smr():
    table = groups(np.outer([8, 12, 6, 5, 1], [1, 10]), MEANS[:, None] + [0, np.log(10)])
    north = table[table["group"] == "north"]
    assert list(north["count"]) == [21, 210]
    assert list(north["areas_extreme_high"]) == [2, 2]
    np.testing.assert_allclose(north["smr"], (21 / 16) / (32 / 25))


def test_binomial_counts_are_expected_at_the_overall_rate():
    table = groups([8, 12, 6, 5, 1], likelihood="binomial", trials=np.full(5, 100.0))
    np.testing.assert_allclose(table["expected"], [6.4, 19.2, 6.4, 32])


def test_measurements_have_no_totals():
    table = groups([0.5, 1, 2, 3, 4], likelihood="gaussian")
    assert list(table["areas_elevated"]) == [1, 2, 0, 3]
    assert table.filter(regex="count|smr").columns.empty


def test_an_unknown_column_is_refused_beforehand():
    requests = parse_analyses([{"risk_by_group": {"by": "regoin"}}])
    with pytest.raises(InputError, match="Did you mean 'region'"):
        check_analyses(requests, path_panel(np.ones(5), **LABELS))
