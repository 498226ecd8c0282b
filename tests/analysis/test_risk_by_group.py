import numpy as np
import pytest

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
    assert list(north[["areas", "expected", "missing", "suppressed"]]) == [3, 14, 1, 1]
    assert 12 < north["count"] < 15


def test_suppressed_counts_do_not_swell_the_total_of_a_quiet_week():
    truth = np.random.default_rng(0).poisson(0.3, 5000).astype(float)
    hidden = np.where((truth > 0) & (truth < 5), 1, np.nan)
    truth[:20], hidden[:20] = 5, np.nan
    bounds = {"count_lower": hidden, "count_upper": 4 * hidden}
    panel = path_panel(np.where(hidden > 0, np.nan, truth), region=np.ones(5000), **bounds)
    study = ranked_study(panel, only=stated_fit(np.zeros(5000)))
    total = run("risk_by_group", study, by="region")["risk_by_group"]["count"].iloc[-1]
    assert total == pytest.approx(truth.sum(), rel=0.03)
