import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.inference import dbsc
from covidst_dist.inference.draws import joint_draws
from covidst_dist.model.check import check
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests import tolerances
from tests.maps import lattice, path, planted, simulated

Z = np.array([0, 0.1, 0.13, 0.5, 0.9, 2, 2.05, 2.12, 1.6, 1.15])


def test_the_worked_example_on_a_path():
    scores = dbsc.centre_scores(Z, path(10), 1)
    assert scores == pytest.approx(
        [1, 30, 0.15, 0.961, 0.3333, 0.087, 32.5, 0.2373, 0.9278, 1.4444], abs=1e-4
    )
    assert dbsc.centres(scores).tolist() == [1, 6]
    assert dbsc.partition(Z, path(10), 1).tolist() == [0] * 5 + [1] * 5


def by_the_definition(z, graph, order):
    n, steps = len(z), shortest_path(graph.adjacency)
    near, distance = (steps >= 1) & (steps <= order), abs(z[:, None] - z)
    density = near.sum(axis=1) / ((distance * near).sum(axis=1) + 1e-10)
    ordered, delta = sorted(range(n), key=lambda i: (density[i], i)), np.zeros(n)
    for place, area in enumerate(ordered[:-1]):
        delta[area] = distance[area, ordered[place + 1 :]].min()
    delta[ordered[-1]] = delta.max()
    centres = dbsc.centres(density * delta)
    labels = dict(zip(centres, range(n), strict=False))
    while touching := [
        (distance[area, centres[cluster]], area, cluster)
        for member, cluster in labels.items()
        for area in np.flatnonzero(steps[member] == 1)
        if area not in labels
    ]:
        _, area, labels[area] = min(touching)
    return [labels.get(area, -1) for area in range(n)]


@given(seed=st.integers(0, 10_000), order=st.integers(1, 8))
def test_any_map_follows_the_definition(seed, order):
    rng = np.random.default_rng(seed)
    graph = Graph(49, rng.permutation(lattice(7).edges)[:60])
    # Eighths add up exactly, so ties are real and their rules are tested.
    z = rng.integers(0, 60, 49) / 8
    expected, found = np.array(by_the_definition(z, graph, order)), dbsc.partition(z, graph, order)
    if found is None:
        assert len(set(expected)) == 1
        return
    reached = expected >= 0
    assert found[reached].tolist() == expected[reached].tolist()
    pairs = set(zip(found[~reached], graph.component[~reached], strict=True))
    assert len(pairs) == len(set(graph.component[~reached])) == len(set(found) - set(expected))


def test_an_area_without_a_count_joins_the_commonest_cluster_around_it():
    graph = Graph(13, [*path(10).edges, (10, 0), (10, 7), (10, 8), (11, 10)])
    assert dbsc.partition(np.append(Z, [np.nan] * 3), graph, 1).tolist() == [0] * 5 + [1] * 7 + [2]


def test_residuals_are_those_of_a_poisson_regression():
    model = Model(covariates=["x"], space="iid")
    observations, fixed = check(model, simulated(model, path(60), expected=2).panel)
    y, expected = observations.y, observations.size
    slopes = sm.GLM(y, fixed.matrix, sm.families.Poisson(), exposure=expected).fit().params
    found = dbsc.residuals(observations, fixed, 60)
    np.testing.assert_allclose(
        found, np.log(y / expected + 1e-4) - fixed.matrix @ slopes, atol=1e-8
    )


def test_without_a_centre_the_plain_model_is_fitted():
    panel = Panel.from_arrays(path(12), np.full(12, 5), expected=np.full(12, 5.0))
    fit = evaluate(Model(space="icar", dbsc_order=1), panel)
    assert "cluster" not in fit.dataset and "No clusters were found" in fit.verdict.message
    assert fit.criteria == evaluate(Model(space="icar"), panel).criteria


@pytest.mark.parametrize(
    ("space", "names"),
    [
        ("none", ["cluster_sd"]),
        ("leroux", ["space_sd", "space_lambda", "cluster_sd", "cluster_lambda"]),
        ("bym", ["space_sd", "space_iid_sd", "cluster_sd", "cluster_iid_sd"]),
    ],
)
def test_the_cluster_term_is_of_the_spatial_family_and_is_stored(space, names):
    panel, _ = planted(12)
    fit = evaluate(Model(space=space, dbsc_order=2), panel)
    assert fit.hyperparameters["name"].tolist() == names
    stored = fit.dataset
    assert stored["cluster"].dims == ("area",) and stored["cluster"].min() == 1
    assert stored["cluster_effect_mean"].groupby(stored["cluster"]).std().max() < 1e-12
    draws = joint_draws(fit, panel, 2000)
    gaps = (draws["cluster"].mean("draw") - stored["cluster_effect_mean"]) / stored[
        "cluster_effect_sd"
    ]
    assert abs(gaps).max() < 0.15


def test_nuts_agrees_on_a_model_with_clusters_and_on_restricted_regression():
    settings = {"covariates": ["x"], "space": "bym2", "dbsc_order": 1, "restricted": True}
    panel = simulated(Model(covariates=["x"], space="bym2"), lattice(8)).panel
    fast, nuts = (
        evaluate(Model(**settings), panel),
        evaluate(Model(**settings, engine="nuts"), panel),
    )
    assert "cluster_phi" in set(fast.hyperparameters["name"])
    tolerances.assert_criteria_near(fast.criteria, nuts.criteria)
    tolerances.assert_hyperparameters_near(fast.hyperparameters, nuts.hyperparameters)
    tolerances.assert_coefficients_near(fast.coefficients, nuts.coefficients)
