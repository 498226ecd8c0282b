import re

import numpy as np
import pandas as pd
import pytest

from covidst_dist.report.page import render
from tests.analysis.made_up import path_panel
from tests.report.sketches import cell, results_of, strip_of_squares

PANEL = path_panel([1, 2, 3])


def words(page, section):
    """A section's text, without its tags."""
    markup = re.search(f'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(re.sub("<[^>]*>", " ", markup).split())


@pytest.mark.parametrize(
    ("cells", "pending", "expected"),
    [
        ([cell("a", 1), cell("b", 2, gap=9.0)], [], "“a” is the best model, and its lead is real"),
        ([cell("a", 1), cell("b", 2, gap=1.0, tied=True)], [], "No single model wins. “a” scores"),
        (
            [cell("a", 1), cell("b", 2, gap=5.0), cell("c", 3, gap=6.0, tied=True)],
            [],
            "ties with “c”",
        ),
        ([cell("a", 1)], [], "no comparison"),
        ([cell("a", 1)], ["b", "c"], "Still to fit: 2 of 3 models"),
        ([cell("a", 1, status="warning", message="Shaky.")], [], "About the best model: Shaky."),
        ([cell("a", 1), cell("b", status="failed", message="No.")], [], "not ranked: “b”"),
        (
            [cell("a", 1), cell("b", message="A density.")],
            [],
            "cannot be compared with the rest: “b”",
        ),
        ([cell("a", status="failed", message="No.")], [], "no model could be ranked"),
        ([], ["a"], "no result yet"),
    ],
)
def test_the_opening_states_the_outcome(cells, pending, expected):
    assert expected in words(render(results_of(PANEL, cells=cells, pending=pending)), "answer")


def test_the_opening_names_clear_effects_and_the_highest_observed_areas():
    panel = path_panel([np.nan, 2, 3], name=["Unseen", "Low", "High"])
    effects = [("smoke", np.log(1.5), 0.01), ("parks", np.log(0.72), 0.01), ("rain", 0.1, 0.1)]
    opening = words(render(results_of(panel, [2, -1, 1], effects=effects)), "answer")
    assert "Higher risk with: smoke (+50% per 1)" in opening
    assert "Lower risk with: parks (-28% per 1)" in opening
    assert "No clear association with: rain" in opening
    assert "Highest risk: High (2), Low (1)." in opening
    assert "by the model alone: 1 area" in opening


@pytest.mark.parametrize(
    ("likelihood", "shown"),
    [("binomial", "odds ratio 95% interval.* 1.65 "), ("gaussian", "difference 95% .* 0.500 ")],
)
def test_other_measures_are_not_called_relative_risks(likelihood, shown):
    panel = strip_of_squares(np.ones((2, 3)))
    mean = [[0, 1, 2], [1, 3, 5]]
    page = render(results_of(panel, mean, effects=[("x", 0.5, 0.1)], likelihood=likelihood))
    assert re.search(shown, words(page, "effects"))
    assert "relative risk" not in page.lower()


def test_without_polygons_the_areas_are_listed_and_no_script_is_sent():
    page = render(results_of(PANEL, [0, 1, -1]))
    assert re.search("no polygons.* 1 2.72 .* 2 0.368 ", words(page, "maps"))
    assert "<script" not in page


def test_a_long_table_is_cut_and_points_to_its_file():
    analyses = {"new_kind": pd.DataFrame({"value": [f"row{k}" for k in range(3000)]})}
    shown = words(render(results_of(PANEL, analyses=analyses)), "analyses")
    assert "row24 The first 25 of 3,000 rows. All are in analyses/new_kind.csv" in shown


def test_a_sensitive_prior_is_a_reason_for_distrust():
    shifts = {"reference_cell": "only", "quantity": ["x", "y"], "shift_in_sds": [-0.8, 0.1]}
    page = render(results_of(PANEL, analyses={"prior_sensitivity": pd.DataFrame(shifts)}))
    assert "more than 0.5 posterior sd: x." in words(page, "answer")


def test_text_from_users_stays_text():
    markup = "</script><b id=mine>"
    results = results_of(
        strip_of_squares([1, 2], name=[markup, "b"]),
        [1, 0],
        cells=[cell(markup, 1, message=markup)],
        effects=[(markup, 1.0, 0.1)],
        title=markup,
        notes=[markup],
        analyses={markup: pd.DataFrame({markup: [markup]})},
    )
    page = render(results)
    assert "<b id=mine" not in page
    assert page.count("</script>") == 2
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", page)
