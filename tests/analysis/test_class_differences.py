import numpy as np

from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit

FIRST = np.array([0, 0, 0.3, 0, -1, 1, -0.3])
SECOND = np.array([1, 0.3, 1, -0.3, -1, 0, -0.3])


def differences(count, first, second):
    panel = path_panel(count, expected=np.arange(1.0, 1 + len(count)))
    study = ranked_study(panel, a=stated_fit(first), b=stated_fit(second, space="iid"))
    return run("class_differences", study)


def test_the_areas_that_differ_with_their_totals():
    tables = differences([5, 4, 9, 1, 0, 18, 3], FIRST, SECOND)
    assert list(tables["class_differences"]["area"]) == ["0", "1", "2", "3", "5"]
    totals = tables["class_differences_summary"].set_index("difference")
    assert totals[["areas", "count", "expected"]].T.to_dict("list") == {
        "high under the second only": [2, 9, 3],
        "low under the second only": [1, 1, 4],
        "high under the first only": [1, 18, 6],
        "low under the first only": [0, 0, 0],
        "extreme under one only, on the same side": [1, 9, 3],
        "any difference": [5, 37, 16],
    }
    np.testing.assert_allclose(totals["smr"], [3, 0.25, 3, np.nan, 3, 37 / 16])
    cross = tables["class_cross_table"].set_index("first_class").select_dtypes(int)
    assert list(cross.loc["intermediate"]) == [1, 1, 0, 1, 0, 3]
    assert list(cross.loc["total"]) == [2, 1, 1, 2, 1, 7]


def test_weekly_classes_ignore_the_wave():
    first = np.array([[1, 1], [0, 0], [-1, -1]])
    second = np.array([[1, 0], [0, 1], [-1, -1]]) + np.array([3, -3])
    tables = differences([[1, 6], [1, 4], [1, 2]], first, second)
    listed = tables["class_differences"]
    assert list(listed["area"]) == ["0", "1"]
    assert set(listed["week"].astype(str)) == {"2020-01-13"}
    total = tables["class_differences_summary"].iloc[-1]
    assert list(total[["area_weeks", "count", "expected"]]) == [2, 10, 6]
