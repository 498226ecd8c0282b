import numpy as np
import pytest

from tests.analysis.made_up import path_panel, run, stated_fit, stated_study

# With an sd of 0.1, a probability of 0.9 lies 0.128 past a threshold; log 1.5 is 0.405.
MEANS = np.array([0.54, 0.53, 0.13, 0.12, -0.12, -0.13, -0.53, -0.54])
CLASSES = ["extreme high", *["elevated"] * 2, *["intermediate"] * 2, *["low"] * 2, "extreme low"]


def classes(fit, **options):
    panel = path_panel(np.ones(fit.dataset["log_risk_mean"].shape))
    return run("risk_classes", stated_study(panel, fit), **options)["risk_classes"]


@pytest.mark.parametrize(
    ("likelihood", "baseline", "measure"),
    [("poisson", 0.0, "relative risk"), ("binomial", -2.0, "odds ratio")],
)
def test_classes_change_at_their_thresholds(likelihood, baseline, measure):
    table = classes(stated_fit(MEANS + baseline, likelihood=likelihood, baseline=baseline))
    assert list(table["risk_class"]) == CLASSES
    assert set(table["measure"]) == {measure}
    assert "week" not in table


def test_a_wave_in_every_area_changes_no_class():
    table = classes(stated_fit(MEANS[:, None] + [-3, 3]))
    assert [list(week["risk_class"]) for _, week in table.groupby("week")] == [CLASSES] * 2


def test_differences_have_no_extreme_classes():
    table = classes(stated_fit(MEANS, likelihood="gaussian"))
    assert set(table["risk_class"]) == {"elevated", "intermediate", "low"}


def test_the_thresholds_are_options():
    table = classes(stated_fit([0.6, 0.13]), extreme=2, probability=0.99)
    assert list(table["risk_class"]) == ["elevated", "intermediate"]
