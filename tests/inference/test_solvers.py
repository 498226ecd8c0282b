"""Each fast solver against the dense one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist.core.graph import Graph
from covidst_dist.inference.cost import Job
from covidst_dist.inference.solvers import solver_for
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model
from covidst_dist.model.terms import SPACE, TIME
from tests.maps import SPLIT_MAP, blank_panel, lattice, with_columns

TERMS = [
    *((space, "rw1", "none") for space in ["none", *SPACE] if space != "bym2"),
    *(("bym2", time, "none") for time in [*TIME, ("rw1", "iid"), ("ar1", "rw2")]),
    *(("bym2", time, kind) for time in ("rw1", "rw2", "ar1") for kind in ("I", "II", "III", "IV")),
    ("none", "none", "IV"),
    ("none", "iid", "II"),
    ("leroux", ("rw1", "iid"), "IV"),
    ("icar", "none", "III"),
]


COARSE = {"inner_edge": 60, "outer_edge": 90, "outer_margin": 40}


def assert_equals_dense(model, panel, solver, seed, clusters=None):
    rng = np.random.default_rng(seed)
    latent = LatentModel(replace(model, solver=solver), panel, clusters)
    fast, dense = (
        solver_for(latent),
        solver_for(LatentModel(replace(model, solver="dense"), panel, clusters)),
    )
    assert (fast.name, dense.name) == (solver, "dense")
    gaps = []
    for _ in range(2):
        weights = latent.weights(latent.values(rng.normal(size=len(latent.priors))))
        sites = latent.observations.on_cells(rng.gamma(2, 3, len(latent.observations)), 0.0)
        ours, truth = fast.factorise(weights, sites), dense.factorise(weights, sites)
        for right in rng.normal(size=latent.size), rng.normal(size=(latent.size, 3)):
            expected = truth.solve(right)
            np.testing.assert_allclose(ours.solve(right), expected, atol=1e-7 * abs(expected).max())
        for found, expected in zip(ours.variances()[:3], truth.variances()[:3], strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)
        gaps.append(ours.log_det - truth.log_det)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-7)


@pytest.mark.parametrize("solver", ["sparse", "block"])
@pytest.mark.parametrize(("space", "time", "interaction"), TERMS, ids=str)
def test_every_term_on_a_split_map_with_gaps(space, time, interaction, solver):
    panel = blank_panel(SPLIT_MAP, weeks=5)
    count = panel.grid("count").copy()
    count[[1, 5, 6]] = count[:, 3] = count[0, 0] = np.nan
    model = Model(
        covariates=["x", "z"], space=space, time=time, interaction=interaction, mesh=COARSE
    )
    assert_equals_dense(model, with_columns(panel, count=count), solver, seed=1)


@pytest.mark.parametrize("solver", ["sparse", "block"])
@pytest.mark.parametrize(
    ("side", "weeks", "interaction"), [(8, 4, "IV"), (3, 2, "IV"), (3, 3, "III")]
)
def test_wide_blocks_and_few_weeks(side, weeks, interaction, solver):
    model = Model(space="bym2", time="rw1", interaction=interaction)
    assert_equals_dense(model, blank_panel(lattice(side), weeks), solver, seed=2)


@pytest.mark.parametrize("graph", [SPLIT_MAP, lattice(9)])
@pytest.mark.parametrize("space", ["none", *SPACE])
def test_one_period(space, graph):
    assert_equals_dense(
        Model(covariates=["x"], space=space, mesh=COARSE), blank_panel(graph), "sparse", seed=3
    )


@pytest.mark.parametrize("solver", ["sparse", "block"])
@pytest.mark.parametrize(
    ("space", "interaction"), [("bym2", "IV"), ("none", "II"), ("leroux", "III")]
)
def test_with_a_cluster_term(space, interaction, solver):
    model = Model(space=space, time="rw1", interaction=interaction, dbsc_order=1)
    clusters = np.array([0, 0, 1, 1, 2, 3, 3, 4])
    assert_equals_dense(model, blank_panel(SPLIT_MAP, 4), solver, 4, clusters)


@pytest.mark.parametrize("solver", ["sparse", "kalman"])
@pytest.mark.parametrize(("space", "time"), [("none", "none"), ("matern", "rw1"), ("bym2", "ar1")])
@pytest.mark.parametrize(
    ("graph", "weeks", "cutoff"), [(SPLIT_MAP, 4, 1), (lattice(9), 3, 30)], ids=["own", "shared"]
)
def test_a_matern_field_over_weeks(graph, weeks, cutoff, space, time, solver):
    """Each area has its own node, or many share a few."""
    mesh, panel = COARSE | {"cutoff": cutoff}, blank_panel(graph, weeks)
    count = panel.grid("count").copy()
    count[[1, 5]] = count[:, 1] = np.nan
    model = Model(covariates=["z"], space=space, time=time, interaction="matern_ar1", mesh=mesh)
    assert_equals_dense(model, with_columns(panel, count=count), solver, seed=5)


@given(
    pairs=st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=14),
    terms=st.sampled_from(TERMS),
    weeks=st.integers(3, 6),
    seed=st.integers(0, 1000),
)
def test_the_sparse_solver_on_any_graph(pairs, terms, weeks, seed):
    space, time, interaction = terms
    panel = blank_panel(Graph(9, [(0, 1), *pairs]), weeks)
    model = Model(covariates=["z"], space=space, time=time, interaction=interaction, mesh=COARSE)
    assert_equals_dense(model, panel, "sparse", seed)


@pytest.mark.parametrize(
    ("side", "weeks", "interaction", "expected"),
    [
        (12, 30, "IV", "block"),
        (12, 30, "II", "sparse"),
        (4, 6, "IV", "sparse"),
        (50, 2, "IV", "sparse"),
        (12, 30, "matern_ar1", "kalman"),
    ],
)
def test_the_choice_follows_structure_and_size(side, weeks, interaction, expected):
    model = Model(space="icar", time="rw1", interaction=interaction)
    assert solver_for(LatentModel(model, blank_panel(lattice(side), weeks))).name == expected


def test_a_large_mesh_in_space_too_is_no_dense_border():
    model = Model(space="matern", interaction="matern_ar1")
    assert Job(model, 16, 6, nodes=2900).solver() == "sparse"
