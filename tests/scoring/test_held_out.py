import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covidst_dist.core.errors import InputError
from covidst_dist.core.graph import Graph
from covidst_dist.inference.draws import joint_draws
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.held_out import score_held_out
from covidst_dist.scoring.ranking import rank
from covidst_dist.scoring.splits import SCHEMES, blocks, make_splits
from tests.maps import lattice, planted, simulated, with_columns

MODEL = Model(space="bym2", time="rw1", interaction="I")
PANEL = simulated(MODEL, lattice(6), 5).panel


def ranking(models, panel):
    splits = make_splits("auto", list(models.values()), panel, seed=0)
    fits = {key: evaluate(model, panel) for key, model in models.items()}
    scores = {
        key: [score_held_out(model, panel, s, s.training(panel)) for s in splits]
        for key, model in models.items()
    }
    return rank(fits, scores, learned=True), fits


@given(scheme=st.sampled_from(SCHEMES[:3]), folds=st.integers(2, 6), seed=st.integers(0, 99))
def test_every_case_is_held_out_exactly_once(scheme, folds, seed):
    count = PANEL.grid("count")
    kept = [
        s.training(PANEL).grid("count") for s in make_splits(scheme, [MODEL], PANEL, seed, folds)
    ]
    np.testing.assert_array_equal(sum(count - np.nan_to_num(part) for part in kept), count)


@given(size=st.integers(1, 12), seed=st.integers(0, 99))
def test_blocks_are_connected_and_no_larger_than_asked(size, seed):
    graph = lattice(9)
    block = blocks(graph, size, np.random.default_rng(seed))
    inside = Graph(81, graph.edges[np.equal(*block[graph.edges].T)])
    assert len(inside.component_sizes) == block.max() + 1
    assert np.bincount(block).max() == size


@pytest.mark.parametrize("scheme", SCHEMES)
def test_scores_are_those_of_posterior_draws(scheme):
    split = make_splits(scheme, [MODEL], PANEL, seed=1)[0]
    training = split.training(PANEL)
    found = score_held_out(MODEL, PANEL, split, training).dataset["pointwise_ls"].values
    risks = np.exp(joint_draws(evaluate(MODEL, training), training, 20_000)["log_risk"].values)
    share = 0.2 if scheme == "thinning" else np.where(training.is_observed, np.nan, 1)
    rest = PANEL.grid("count") - np.nan_to_num(training.grid("count"))
    expected = -np.log(stats.poisson.pmf(rest, share * PANEL.grid("expected") * risks).mean(axis=0))
    np.testing.assert_allclose(found, expected, atol=0.03, rtol=0.03)


@pytest.mark.parametrize("scheme", ["cells", "blocks", "last_weeks"])
def test_held_out_counts_reach_neither_the_clusters_nor_the_fit(scheme):
    model = Model(space="icar", time="rw1", dbsc_order=1)
    split = make_splits(scheme, [model], PANEL, seed=0)[0]
    changed = ~split.training(PANEL).is_observed & (np.arange(36) % 2 == 0)[:, None]
    other = with_columns(PANEL, count=PANEL.grid("count") + 50 * changed)
    a, b = (
        score_held_out(model, p, split, split.training(p)).dataset["pointwise_ls"].values
        for p in (PANEL, other)
    )
    np.testing.assert_allclose(a[~changed], b[~changed], atol=1e-6)
    assert (b[changed] > a[changed]).all()


def test_thinning_is_only_for_exact_poisson_counts():
    assert make_splits("auto", [MODEL], PANEL, 0)[0].scheme == "thinning"
    mixed = [MODEL, Model(likelihood="negative_binomial")]
    assert make_splits("auto", mixed, PANEL, 0)[0].scheme == "cells"
    hidden = np.where(np.eye(36, 5), 0, np.nan)
    suppressed = with_columns(
        PANEL,
        count=np.where(np.eye(36, 5), np.nan, PANEL.grid("count")),
        count_lower=hidden,
        count_upper=hidden + 2,
    )
    assert make_splits("auto", [MODEL], suppressed, 0)[0].scheme == "cells"
    with pytest.raises(InputError, match="held_out: cells"):
        make_splits("thinning", mixed, PANEL, 0)
    with pytest.raises(InputError, match="no count to fit"):
        make_splits("last_weeks", mixed, PANEL, 0, size=5)


@pytest.mark.parametrize("seed", range(5))
def test_on_pure_noise_clusters_flatter_themselves_but_do_not_win(seed):
    panel, _ = planted(20, contrast=0, expected=7, seed=seed)
    table, fits = ranking({"true": Model(), "clustered": Model(dbsc_order=1)}, panel)
    assert fits["clustered"].criteria["ls"] < fits["true"].criteria["ls"]
    assert table["rank"].tolist() == [1, 2]
    assert table["ranked_by"].eq("held_out_ls").all() and table["in_sample"].tolist() == [
        False,
        True,
    ]
    assert rank(fits, learned=True)["rank"].isna().tolist() == [False, True]


@pytest.mark.parametrize("space", ["none", "bym2"])
def test_planted_clusters_win_and_are_found(space):
    panel, square = planted(21, expected=60)
    table, fits = ranking(
        {"plain": Model(space=space), "clustered": Model(space=space, dbsc_order=1)}, panel
    )
    assert table["rank"].tolist() == [2, 1] and not table.loc["plain", "tied"]
    found = fits["clustered"].dataset["cluster"].values
    # DBSC may split a square, but should seldom join two.
    purity = sum(np.bincount(square[found == label]).max() for label in set(found)) / len(found)
    assert purity > 0.95 and len(set(found)) < len(found) / 6
