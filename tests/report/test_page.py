import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from covidst_dist.report.answer import findings
from covidst_dist.report.forest import Forest
from covidst_dist.report.page import render
from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit, stated_study
from tests.report.sketches import cell, results_of, strip_of_squares

PANEL = path_panel([1, 2, 3])


def words(page, section):
    """A section's text, without its tags."""
    markup = re.search(f'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(re.sub("<[^>]*>", " ", markup).split())


@pytest.mark.parametrize(
    ("cells", "pending", "expected"),
    [
        ([cell("a", 1), cell("b", 2, gap=9.0)], [], "Its lead is real"),
        ([cell("a", 1), cell("b", 2, gap=1.0, tied=True)], [], "No single model wins: 2 predict"),
        (
            [cell("a", 1), cell("b", 2, gap=5.0), cell("c", 3, gap=6.0, tied=True)],
            [],
            "ties with “c”",
        ),
        ([cell("a", 1), cell("b", 2, gap=0.5)], [], "real, but too small to matter"),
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


def with_models(results, **models):
    fit = results.fit("any")
    results.fit = lambda name: fit.as_cell(fit.model | models[name])
    return results


@pytest.mark.parametrize(
    ("best", "second", "expected"),
    [
        (
            {"interaction": "IV"},
            {"interaction": "none"},
            "The best model has local surges that last and that neighbours share. Its lead is "
            "real: it predicts the data clearly better than any other. It also has neighbouring "
            "areas that are alike (iCAR). The runner-up has no local surges instead.",
        ),
        ({}, {"dbsc_order": 2}, "The best model has no risk clusters."),
        ({"covariates": ["isol"]}, {}, "The best model has the covariate isolation."),
        ({"lag": 2}, {"lag": 1}, "has covariates from 2 weeks before."),
        ({"time": ["rw1", "iid"]}, {"time": "rw1"}, "all areas share (RW1 + IID)."),
        ({"prior": {"pc": [2, 0.1]}}, {}, "has the prior {pc: [2, 0.1]}"),
    ],
)
def test_the_headline_names_a_model_by_what_sets_it_apart(best, second, expected):
    cells = [cell("a", 1), cell("b", 2, gap=9.0)]
    results = results_of(PANEL, cells=cells, space="icar", labels={"isol": "isolation"})
    assert expected in words(render(with_models(results, a=best, b=second)), "answer")


def test_an_effect_says_how_long_before_its_covariate_was_measured():
    panel = path_panel(np.ones((2, 3)), heat=[[1, 2, 3], [3, 5, 4]], slope=[1, 3])
    results = results_of(panel, effects=[("heat", 0.5, 0.1), ("slope", 0.5, 0.1)])
    opening = words(render(with_models(results, only={"lag": 2})), "answer")
    assert "in heat 2 weeks before goes with" in opening
    assert "in slope goes with" in opening


def test_a_last_week_that_lacks_counts_is_a_reason_for_distrust():
    panel = path_panel([[1, 2], [3, np.nan], [np.nan, np.nan]])
    assert "last week there is no count for 1 area," in words(render(results_of(panel)), "answer")


def test_the_opening_names_clear_effects_and_the_highest_observed_areas():
    panel = path_panel([np.nan, 2, 3], name=["Unseen", "Low", "High"])
    effects = [("smoke", np.log(1.5), 0.01), ("parks", np.log(0.72), 0.01), ("rain", 0.1, 0.1)]
    opening = words(render(results_of(panel, [2, -1, 1], effects=effects)), "answer")
    assert "Each rise of 1 in smoke goes with 50% higher risk (95% interval 47% to 53%)" in opening
    assert "in parks goes with 28% lower risk (95% interval 27% to 29%)" in opening
    assert "No clear association with: rain" in opening
    assert "Highest: High (2) at 2.72 times; Low (1) at 0.37 times the expected level." in opening
    assert "by the model alone: 1 area" in opening


def test_an_effect_that_the_next_model_lacks_is_a_reason_for_distrust():
    effects = [("air", 0.1, 0.01), ("age", 0.3, 0.01), ("rain", 0.0, 0.1)]
    results = results_of(PANEL, cells=[cell("a", 1), cell("b", 2, gap=9.0)], effects=effects)
    assert "unclear or reversed" not in render(results)
    rival = results_of(PANEL, effects=[("air", 0.1, 0.1), ("age", 0.2, 0.01), ("rain", 1.0, 0.1)])
    results.fit = {"a": results.fit("a"), "b": rival.fit("b")}.get
    opening = words(render(results), "answer")
    assert "the next best model, these effects are unclear or reversed: air." in opening
    assert opening.index("in age goes") < opening.index("in air goes")


def test_labels_stand_for_column_names():
    effects = [("isol", 0.1, 0.01), ("ur[city]", 0.0, 1.0)]
    panel = path_panel([np.nan, 2, 3], ur=np.array(["barren", "city", "bay"], object))
    page = render(results_of(panel, effects=effects, labels={"isol": "isolation", "ur": "setting"}))
    assert "in isolation goes with" in words(page, "answer")
    assert "association with: setting “city” (against “bay”)" in words(page, "answer")
    assert "isolation 1 1.105" in words(page, "effects")


def test_a_category_has_no_increment_and_a_large_effect_is_a_multiple():
    panel = path_panel([1, 2, 3], coastal=[0, 1, 0])
    effects = [("side[west]", np.log(1.2), 0.01), ("coastal", np.log(12), 0.1)]
    opening = words(render(results_of(panel, effects=effects)), "answer")
    assert ". side[west] goes with 20% higher risk (95%" in opening
    assert "risk coastal goes with 12 times the risk (95% interval 9.8 to 15)" in opening


def test_the_opening_gives_the_overall_rate_only_where_the_model_follows_the_weeks():
    panel = path_panel(np.ones((2, 3)), expected=[10, 30], population=[1e5, 3e5])
    mean = np.log([[1, 8, 4], [1, 4, 2]]) - 0.1**2 / 2
    opening = words(render(results_of(panel, mean, interaction="I")), "answer")
    assert "people, over all areas: 25.0 in the last week, after 50.0 in the one before" in opening
    assert "The highest was 50.0, in the week of 2020-01-13" in opening
    assert "over all areas" not in render(results_of(panel, mean))


def test_the_opening_tells_the_last_week_from_the_whole_period():
    panel = path_panel(np.ones((2, 3)), name=["Early", "Late"])
    results = results_of(panel, [[2, 2, 0], [0, 0, 1]], space="icar", interaction="II")
    opening = words(render(results), "answer")
    assert "whole period: Early (0)" in opening
    assert "last week, 2020-01-20: Late (1) at 1.65 times" in opening
    assert "that are alike (iCAR), and a course of its own for each area" in opening


@pytest.mark.parametrize(
    ("likelihood", "shown"),
    [("binomial", "odds ratio 95% interval.* 1.65 "), ("gaussian", "difference 95% .* 0.50 ")],
)
def test_other_measures_are_not_called_relative_risks(likelihood, shown):
    panel = strip_of_squares(np.ones((2, 3)), trials=[5, 5])
    mean = [[0, 1, 2], [1, 3, 5]]
    page = render(results_of(panel, mean, effects=[("x", 0.5, 0.1)], likelihood=likelihood))
    assert re.search(shown, words(page, "effects"))
    assert "relative risk" not in page.lower()


def test_without_polygons_the_areas_are_listed_and_no_map_is_sent():
    page = render(results_of(PANEL, [0, 1, -1]))
    assert re.search("no polygons.* 1 2.72 .* 2 0.368 ", words(page, "maps"))
    assert "map-data" not in page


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
    assert page.count("</script>") == 3
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", page)


@pytest.mark.parametrize("names", [["a", "a restricted"], ["a restricted"]])
def test_a_restricted_estimate_stands_beside_the_ordinary_one(names):
    cells = [cell(name, rank, tied=True, fit="a") for rank, name in enumerate(names, 1)]
    effects = {"effects": [("air", 0.1, 0.1)], "restricted": [("air", 0.2, 0.01)]}
    page = render(results_of(PANEL, cells=[*cells, cell("b", 3, gap=9.0)], **effects))
    assert "air 1 ordinary 1.11 0.90 to 1.35 restricted 1.221 1.197 to 1.246" in words(
        page, "effects"
    )
    assert "too narrow" in words(page, "effects")
    assert "No clear association with: air" in words(page, "answer")
    assert "The next, “b”" in words(page, "answer")


def test_the_restricted_cell_of_another_fit_is_not_shown_with_the_best():
    cells = [cell("a", 1), cell("b restricted", 2)]
    page = render(results_of(PANEL, cells=cells, effects=[("air", 0.1, 0.1)]))
    assert "estricted" not in words(page, "effects")


def test_held_out_scores_lead_and_flattered_ones_are_marked():
    basis = {"ranked_by": "held_out_ls", "held_out_gap_se": 3.0}
    cells = [
        cell("a", 1, held_out_ls=50.0, held_out_gap=0.0, **basis),
        cell("b", 2, gap=-20.0, held_out_ls=57.0, held_out_gap=7.0, in_sample=True, **basis),
    ]
    page = render(results_of(PANEL, cells=cells))
    assert "7.00 behind in held-out log score, with a standard error of 3.00" in words(
        page, "answer"
    )
    ranking = words(page, "ranking")
    assert "The held-out log score decides" in ranking
    assert "seen them twice and flatter it" in ranking
    assert "1 a ok 50.0 0 3.00 100.0 2 b ok no 57.0 7.00 3.00 †80.0" in ranking


def test_a_stated_increment_scales_the_effect_and_keeps_its_digits():
    panel = path_panel([1, 2, 3], income=[3, 1, 2])
    results = results_of(panel, effects=[("income", 0.08, 0.02), ("air", 0.5, 0.1)])
    study = ranked_study(panel, only=results.fit("only"))
    results.analyses = run("increments", study, income=0.01)
    page = render(results)
    assert "0.01 in income goes with 0.08% higher risk" in words(page, "answer")
    assert "income 0.01 1.00080 1.00040 to 1.00120 air 1 1.65 " in words(page, "effects")
    assert "states the increment for income. Any other increment" in words(page, "effects")


def test_baselines_are_set_against_the_models_and_are_no_flaw():
    errors = {"rmse": 0.2, "mae": 0.1, "held_out_rmse": 0.6, "held_out_mae": 0.5}
    model = cell("a", 1, **errors, ls_numerical_error=0.0)
    assert not re.search("RMSE|numerical", render(results_of(PANEL, cells=[model])))
    baseline = cell("ols", ls=np.nan, **errors | {"rmse": 0.3, "held_out_rmse": 0.4})
    page = render(results_of(PANEL, cells=[model, baseline]))
    table = "ols yes 0.400 0.500 0.300 0.100 a no 0.600 0.500 0.200 0.100"
    assert table in words(page, "ranking")
    assert "ols" not in words(page, "answer")
    alone = render(results_of(PANEL, cells=[baseline]))
    assert "Baselines have no rank" in words(alone, "answer")
    assert "ols yes 0.400" in words(alone, "ranking")


def test_a_failed_cell_shows_no_score():
    cells = [cell("a", 1), cell("b", gap=-23.0, status="failed", message="No.")]
    ranking = words(render(results_of(PANEL, cells=cells)), "ranking")
    assert "100.0" in ranking
    assert "77.0" not in ranking


def test_effects_that_change_over_time_are_called_averages():
    results = results_of(PANEL, effects=[("air", 0.0, 0.1)])
    fit = results.fit("only")
    found = findings(
        results,
        fit.as_cell(fit.model | {"coefficient_clusters": 1}),
        Forest.of(PANEL, fit),
        pd.DataFrame(),
        None,
    )
    assert "What goes with risk, on average over areas and weeks" in found
    assert "on average over" not in render(results)


def test_a_numerical_error_is_stated():
    page = render(results_of(PANEL, cells=[cell("a", 1, ls_numerical_error=3.5)]))
    assert "numerical error: here at most 3.50" in words(page, "ranking")


def test_each_region_has_its_curve_on_one_axis():
    panel = path_panel(np.ones((2, 3)), side=["low", "<b>high"])
    study = stated_study(panel, from_covariates=np.log([[1, 2, 1], [4, 2, 4]]))
    page = render(results_of(panel, analyses=run("regional_risk", study, by="side")))
    assert re.search("by side.* &lt;b&gt;high .* low ", words(page, "time"))
    curves = re.findall('<polyline class="effect" points="(.*?)"', page)
    # Heights count from the top, and the axis has a margin of 5% at each end.
    assert [curve.split() for curve in curves] == [
        ["0.0,4.55", "50.0,50.00", "100.0,4.55"],
        ["0.0,95.45", "50.0,50.00", "100.0,95.45"],
    ]


def test_clusters_are_a_reason_for_distrust():
    assert "too narrow" in words(render(results_of(PANEL, [1, 1, 0], clusters=[1, 1, 2])), "answer")
    assert "too narrow" not in render(results_of(PANEL))


def test_groups_have_their_models_side_by_side():
    panel = path_panel([6, 4, 1], side=["<b>east", "<b>east", "west"])
    study = ranked_study(panel, a=stated_fit([1, 0, 0]), b=stated_fit([1, 1, 0.3], dbsc_order=1))
    analyses = run("risk_by_group", study, by="side", cells=[{}, {"dbsc_order": 1}])
    cells = [cell("a", 1), cell("b", in_sample=True)]
    shown = words(render(results_of(panel, cells=cells, analyses=analyses)), "analyses")
    assert "&lt;b&gt;east 2 10 2.00 5.00 1 6 0 2 10 2 west" in shown
    assert "All areas 3 11 3.00 3.67 1 6 0 2 10 3" in shown
    assert "too narrow" in shown


def test_the_overall_share_is_that_of_all_trials_wherever_people_live():
    trials = [[900, np.nan, 900], [100, np.nan, 100]]
    count = [[90, np.nan, 180], [50, np.nan, 50]]
    panel = path_panel(count, trials=np.array(trials), population=[1e3, 1e6])
    mean = logit([[0.1, 0.1, 0.2], [0.5, 0.9, 0.5]])
    page = render(results_of(panel, mean, likelihood="binomial", interaction="I"))
    opening = words(page, "answer")
    assert "over all areas: 0.230 in the last week, after 0.899 in the one before" in opening
    assert "a count in 1 week, whose figures come from the model alone: 2020-01-13." in opening
    assert "Where the odds are high" in opening
