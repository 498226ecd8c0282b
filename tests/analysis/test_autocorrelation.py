import itertools

import esda
import libpysal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.outliers_influence import variance_inflation_factor

from covidst_dist.analysis.collinearity import correlations, vif_screening
from covidst_dist.analysis.ljung_box import ljung_box
from covidst_dist.analysis.moran import CLUSTERS, global_moran, local_moran
from covidst_dist.api.explore import residual_autocorrelation
from covidst_dist.core.graph import Graph
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import lattice, path, simulated, suppress_small_counts


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_morans_i_equals_esdas_with_islands_and_gaps(seed):
    rng = np.random.default_rng(seed)
    graph, values = Graph(30, rng.integers(0, 28, (45, 2))), rng.gamma(1, size=(30, 4))
    values[:, 2:][rng.random((30, 2)) < 0.2] = np.nan
    overall, local = global_moran(values, graph, 19), local_moran(values, graph)[0]
    for week, column in enumerate(values.T):
        known = np.flatnonzero(~np.isnan(column))
        adjacency = graph.adjacency[known][:, known].toarray()
        weights = libpysal.weights.full2W(adjacency, silence_warnings=True)
        truth = esda.Moran(column[known], weights, permutations=0)
        assert_allclose(overall.loc[week, ["moran", "expected"]], [truth.I, truth.EI])
        truth = esda.Moran_Local(column[known], weights, permutations=0).Is
        assert_allclose(local[known, week], np.where(adjacency.any(axis=1), truth, np.nan))


def test_p_values_equal_those_of_every_permutation():
    values, graph = np.array([0.0, 0, 1, 3, 1, 6]), Graph(6, [*path(6).edges, (2, 5)])
    weights = graph.adjacency.toarray() / graph.adjacency.sum(axis=1)[:, None]
    z = values - values.mean()
    shuffles = np.array(list(itertools.permutations(range(6))))
    null = np.einsum("pi,ij,pj->p", z[shuffles], weights, z[shuffles])
    padded = Graph(8, graph.edges + 1), np.array([np.nan, *values, np.nan])
    for on, column in ((graph, values), padded):
        found = global_moran(column[:, None], on, 40_000)["p_value"][0]
        assert found == pytest.approx(np.mean(null >= null[0] - 1e-9), abs=0.01)
    local = local_moran(values[:, None], graph)[1][:, 0]
    for area in range(6):
        lags = z[shuffles[shuffles[:, area] == area]] @ weights[area]
        tail = min(np.mean(lags >= lags[0] - 1e-9), np.mean(lags <= lags[0] + 1e-9))
        assert local[area] == pytest.approx(min(1, 2 * tail), abs=0.035)


def test_a_planted_cluster_is_found_and_noise_has_next_to_none():
    values = np.random.default_rng(0).normal(size=(15, 15, 41))
    values[3:8, 3:8, 0] += 5
    clusters = local_moran(values.reshape(225, -1), lattice(15))[2].reshape(values.shape)
    assert (clusters[4:7, 4:7, 0] == CLUSTERS.index("high among high")).all()
    assert (clusters[..., 1:] != CLUSTERS.index("none")).any(axis=(0, 1)).sum() <= 5


def test_weeks_without_variation_or_links_have_no_statistic():
    values = np.column_stack([np.full(5, 0.1), np.full(5, np.nan), [1, np.nan, 2, np.nan, 4]])
    assert global_moran(values, path(5))["moran"].isna().all()
    assert np.isnan(local_moran(values, path(5))).all()


def test_ljung_box_equals_statsmodels_and_keeps_its_level_with_gaps():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(3000, 60))
    for row, found in zip(series[:3], ljung_box(series[:3]).itertuples(), strict=True):
        assert_allclose([found.ljung_box, found.p_value], acorr_ljungbox(row, [10]).iloc[0])
    series[rng.random(series.shape) < 0.3] = np.nan
    assert 0.03 < (ljung_box(series)["p_value"] < 0.05).mean() < 0.09
    assert ljung_box(np.array([[0.1] * 9, [np.nan] * 9]))["p_value"].isna().all()


def test_correlations_and_inflation_equal_their_peers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    table["d"] = table["a"] + table["b"] + rng.normal(0, 0.2, 80)
    screening = vif_screening(table)
    with_intercept = table.assign(one=1).to_numpy()
    assert_allclose(
        screening["vif"], [variance_inflation_factor(with_intercept, k) for k in range(4)]
    )
    assert screening["kept"].tolist() == [True, True, True, False]
    twins = vif_screening(table[["a", "b"]].assign(twice=2 * table["a"]))
    assert np.isinf(twins["vif"]).tolist() == [True, False, True]
    assert twins["kept"].tolist() == [True, True, False]
    table.loc[:9, "a"] = np.nan
    pair, known = correlations(table).iloc[2], table.dropna()
    truth = [test(known["a"], known["d"]).statistic for test in (stats.pearsonr, stats.spearmanr)]
    assert_allclose(pair[["pearson", "spearman", "rows"]].tolist(), [*truth, 70])


def shares_too_alike(model, panel):
    tables = residual_autocorrelation(evaluate(model, panel), panel, permutations=199)
    return tables["residual_autocorrelation"]["share_too_alike"]


def test_residuals_show_a_missing_term_and_no_other():
    model = Model(space="icar", interaction="II")
    panel = simulated(model, lattice(8), 30, expected=30, space_sd=0.6, interaction_sd=0.25).panel
    assert (shares_too_alike(Model(), panel) > 0.4).all()
    assert (shares_too_alike(model, panel) < 0.1).all()


def test_rare_and_suppressed_counts_alone_are_no_autocorrelation():
    model = Model(space="icar", time="rw1")
    panel = simulated(model, lattice(12), 40, expected=1, space_sd=0.7, time_sd=1).panel
    assert (shares_too_alike(model, suppress_small_counts(panel)) < 0.15).all()
