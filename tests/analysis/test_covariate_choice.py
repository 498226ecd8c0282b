from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import hyp2f1

from covidst_dist.analysis.bayes_factors import log_bayes_factor
from covidst_dist.analysis.registry import check_analyses, parse_analyses
from covidst_dist.analysis.variable_selection import VariableSelection
from covidst_dist.core.errors import InputError
from tests.analysis.made_up import path_panel, run, stated_study

# Hald's cement data: four ingredients, then the heat given off.
HALD = np.array([
    [7, 26, 6, 60, 78.5], [1, 29, 15, 52, 74.3], [11, 56, 8, 20, 104.3], [11, 31, 8, 47, 87.6],
    [7, 52, 6, 33, 95.9], [11, 55, 9, 22, 109.2], [3, 71, 17, 6, 102.7], [1, 31, 22, 44, 72.5],
    [2, 54, 18, 22, 93.1], [21, 47, 4, 26, 115.9], [1, 40, 23, 34, 83.8], [11, 66, 9, 12, 113.3],
    [10, 68, 8, 12, 109.4],
])  # fmt: skip


@pytest.mark.parametrize(
    ("rows", "included", "unexplained", "expected"),
    [(20, 2, 0.5, 2.820929), (140, 1, 0.99, -2.127430), (12460, 3, 0.5, 4303.294227)],
)
def test_known_bayes_factors(rows, included, unexplained, expected):
    assert log_bayes_factor(rows, included, unexplained) == pytest.approx(expected, abs=1e-6)


def test_bayes_factors_are_finite_for_useless_and_perfect_fits():
    useless, perfect = log_bayes_factor(7000, 22, [1.0, 0.0])
    assert useless == pytest.approx(-11 * np.log(7001 / 23) - np.log(23), abs=1e-4)
    assert 1e4 < perfect < np.inf


def test_the_hald_data_give_the_published_probabilities():
    tables = VariableSelection(candidates=list("abcd")).select(HALD[:, :4], HALD[:, 4])
    table = tables["variable_selection"]
    expected = [0.9762, 0.7563, 0.2624, 0.4153]
    assert list(table["inclusion_probability"]) == pytest.approx(expected, abs=5e-5)
    assert list(table["selected"]) == [True, True, False, False]
    assert tables["variable_selection_models"]["covariates"][0] == "a + b"


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from(["uniform", "uniform_size"]))
def test_selection_equals_one_regression_a_model(seed, count, model_prior):
    rng, n = np.random.default_rng(seed), 25
    values = rng.normal(size=(n, count)) + rng.normal(size=(n, 1))
    response = 0.4 * values[:, 0] + rng.normal(size=n)
    weights = {(): 1.0}
    for q in range(1, count + 1):
        for model in combinations(range(count), q):
            design = np.column_stack([np.ones(n), values[:, model]])
            share = np.linalg.lstsq(design, response)[1][0] / (n * response.var())
            a, z = (q + 1) / 2, (1 / share - 1) * (q + 1) / (n + 1)
            factor = ((n + 1) / (q + 1)) ** (-q / 2) * share ** (-(n - 1) / 2) / (q + 1)
            prior = 1 if model_prior == "uniform" else 1 / comb(count, q)
            weights[model] = prior * factor * hyp2f1(a, (n - 1) / 2, a + 1, -z)
    expected = [sum(w for model, w in weights.items() if j in model) for j in range(count)]
    request = VariableSelection(candidates=list("abcde"[:count]), model_prior=model_prior)
    found = request.select(values, response)["variable_selection"]["inclusion_probability"]
    np.testing.assert_allclose(found, np.divide(expected, sum(weights.values())), rtol=1e-6)


def test_the_covariate_behind_the_counts_is_selected_despite_missing_weeks():
    rng = np.random.default_rng(0)
    cause, bystander = rng.normal(size=(2, 120))
    count = rng.poisson(np.outer(np.exp(0.3 * cause), [10, 200, 10])).astype(float)
    count[bystander > 0, 1] = np.nan
    count[0] = np.nan
    study = stated_study(path_panel(count, cause=cause, bystander=bystander))
    tables = run("variable_selection", study, candidates=["bystander", "cause"])
    assert list(tables["variable_selection"]["selected"]) == [False, True]


def test_screening_keeps_the_earlier_of_two_alike_candidates():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 60))
    mirror, count = 0.3 * noise - a, np.ones((60, 3))
    count[:30, 0] = np.nan
    study = stated_study(path_panel(count, a=a, b=b, mirror=mirror))
    tables = run("correlation_screening", study, candidates=["mirror", "b", "a"])
    screening = tables["correlation_screening"].set_index("candidate")
    assert screening["kept"].to_dict() == {"mirror": True, "b": True, "a": False}
    assert screening.loc["a", "closest_kept"] == "mirror"
    assert tables["correlations"]["correlation"][0] == pytest.approx(np.corrcoef(a, mirror)[0, 1])
    alone = run("correlation_screening", study, candidates=["a"])
    assert list(alone["correlation_screening"]["kept"]) == [True]


def test_weekly_candidates_are_correlated_over_areas_and_weeks():
    a, b = np.random.default_rng(0).normal(size=(2, 10, 6))
    study = stated_study(path_panel(np.ones((10, 6)), a=a, b=b))
    pairs = run("correlation_screening", study, candidates=["a", "b"])["correlations"]
    assert pairs["correlation"][0] == pytest.approx(np.corrcoef(a.ravel(), b.ravel())[0, 1])


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        (["x0", "x0"], "listed twice"),
        (["regoin"], "Did you mean 'region'"),
        (["region"], "holds text"),
        (["gappy"], "missing in the areas 03"),
        (["expected"], "is constant"),
        (["weather"], "same mean in every area"),
        (["x0", "x1", "total"], "'total' .* follows from those before it"),
        ([f"x{j}" for j in range(23)], "at most 22"),
    ],
)
def test_unusable_candidates_are_refused_by_name(candidates, message):
    values = np.random.default_rng(0).normal(size=(23, 40))
    panel = path_panel(
        np.ones((40, 2)),
        region=np.full(40, "north"),
        gappy=np.where(np.arange(40) == 3, np.nan, values[0]),
        weather=np.tile([1.0, 2.0], (40, 1)),
        total=values[0] + values[1],
        **{f"x{j}": column for j, column in enumerate(values)},
    )
    with pytest.raises(InputError, match=message):
        check_analyses(parse_analyses([{"variable_selection": {"candidates": candidates}}]), panel)
