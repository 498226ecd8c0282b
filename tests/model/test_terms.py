"""Precisions against their textbook matrices."""

import numpy as np
import pytest
from scipy.linalg import null_space

from covidst_dist.core.graph import Graph
from covidst_dist.model.laplacian import Laplacian
from covidst_dist.model.latent import latent_fields
from covidst_dist.model.mesh import lengths_for
from covidst_dist.model.prior_draws import PriorSampler
from covidst_dist.model.spec import Model
from covidst_dist.model.terms.random_walk import scale_factor
from tests.maps import SPLIT_MAP, blank_panel, lattice, path, typical_values

MODELS = [
    *(Model(space=space) for space in ("iid", "icar", "leroux", "bym", "bym2")),
    *(Model(time=time) for time in ("iid", "rw1", "rw2", "ar1")),
    *(
        Model(time=t, interaction=i)
        for t in ("rw1", "rw2", "ar1")
        for i in ("I", "II", "III", "IV")
    ),
]


def precision(field, values):
    pieces = zip(field.weights(values), field.roots, strict=True)
    return sum(weight * (root.T @ root) for weight, root in pieces).toarray()


def allowed(field):
    sums = field.zero_sums.toarray()
    return null_space(sums) if len(sums) else np.eye(field.size)


def test_scale_factors():
    found = [Laplacian(path(size)).scale_factors[0] for size in (2, 3, 4)]
    assert found == pytest.approx([0.25, 0.409337, 0.572822], abs=1e-6)
    assert [scale_factor(5, 1), scale_factor(5, 2)] == pytest.approx([0.730037, 0.277582], abs=1e-6)
    assert scale_factor(30, 1) == pytest.approx(4.53051, abs=1e-4)
    islands = Laplacian(Graph(6, [(0, 1), (1, 2), (3, 4)]))
    assert islands.scale_factors == pytest.approx([0.409337, 0.25, 1], abs=1e-6)


def test_leroux_on_a_path():
    (field,) = latent_fields(Model(space="leroux"), blank_panel(path(4)))
    matrix = precision(field, {"space_sd": 1.0, "space_lambda": 0.5})
    assert np.linalg.slogdet(matrix)[1] == pytest.approx(0.271934, abs=1e-6)


@pytest.mark.parametrize("weeks", [2, 6])
@pytest.mark.parametrize("rho", [-0.7, 0.0, 0.9])
def test_ar1_has_its_marginal_sd_and_correlations(rho, weeks):
    (field,) = latent_fields(Model(time="ar1"), blank_panel(path(2), weeks))
    covariance = np.linalg.inv(precision(field, {"time_sd": 2.0, "time_rho": rho}))
    gaps = abs(np.subtract.outer(range(weeks), range(weeks)))
    np.testing.assert_allclose(covariance, 4 * rho**gaps, atol=1e-12)


@pytest.mark.parametrize(
    ("interaction", "ranks", "sums"),
    [("I", (20, 20), 1), ("II", (16, 12), 4), ("III", (15, 15), 5), ("IV", (12, 9), 8)],
)
def test_ranks_and_zero_sums_of_the_interactions(interaction, ranks, sums):
    for time, rank in zip(("rw1", "rw2"), ranks, strict=True):
        field = latent_fields(Model(time=time, interaction=interaction), blank_panel(path(4), 5))[
            -1
        ]
        assert np.linalg.matrix_rank(field.roots[0].toarray()) == rank
        assert field.zero_sums.shape[0] == np.linalg.matrix_rank(field.zero_sums.toarray()) == sums


def test_type_iv_is_the_product_of_the_scaled_structures():
    model = Model(space="icar", time="rw1", interaction="IV")
    ones = dict.fromkeys(model.priors, 1.0)
    space, time, both = (
        precision(f, ones) for f in latent_fields(model, blank_panel(SPLIT_MAP, 4))
    )
    np.testing.assert_allclose(both, np.kron(time, space))
    for block in space[:5, :5], space[5:7, 5:7], space[7:, 7:], time:
        assert np.log(np.linalg.pinv(block, 1e-10).diagonal()).mean() == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("model", MODELS, ids=lambda m: f"{m.space}-{m.time}-{m.interaction}")
def test_log_determinants_follow_the_constrained_matrix(model):
    first = typical_values(model)
    second = {name: value / 3 for name, value in first.items()}
    for field in latent_fields(model, blank_panel(SPLIT_MAP, 6)):
        basis = allowed(field)
        a, b = (
            np.linalg.slogdet(basis.T @ precision(field, v) @ basis)[1] for v in (first, second)
        )
        assert field.log_det(first) - field.log_det(second) == pytest.approx(a - b, abs=1e-6)


def test_a_large_graph_gets_a_spectrum_with_the_true_determinants():
    graph = Graph(405, [*lattice(20).edges, (400, 401), (401, 402)])
    laplacian = Laplacian(graph)
    matrix = (laplacian.root.T @ laplacian.root).toarray()
    for spectrum, scale in [
        (laplacian.spectrum, np.ones(405)),
        (laplacian.scaled_spectrum, laplacian.scale_factors[graph.component]),
    ]:
        assert len(spectrum.values) < 40
        exact = np.linalg.eigvalsh(scale[:, None] * matrix)[4:]
        for shift in np.geomspace(1e-6, 1e5, 30):
            found = spectrum.weights @ np.log(spectrum.values + shift)
            assert found == pytest.approx(np.log(exact + shift).sum(), abs=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        Model(space="icar"),
        Model(space="leroux"),
        Model(time="ar1", interaction="IV"),
        Model(interaction="IV"),
    ],
    ids=str,
)
def test_simulated_fields_have_the_stated_covariance(model):
    field = latent_fields(model, blank_panel(SPLIT_MAP, 3))[-1]
    values, rng, basis = typical_values(model), np.random.default_rng(0), allowed(field)
    sampler = PriorSampler(field, field.weights(values))
    draws = np.array([sampler(rng) for _ in range(300)])
    assert abs(field.zero_sums @ draws.T).max(initial=0) < 1e-8
    white = draws @ basis @ np.linalg.cholesky(basis.T @ precision(field, values) @ basis)
    assert white.var() == pytest.approx(1, abs=0.1)
    assert abs(np.cov(white.T) - np.eye(field.rank)).max() < 0.3


@pytest.mark.parametrize(("areas", "stretch"), [(600, 2), (1600, 1.25), (2600, 1)])
def test_a_weekly_mesh_on_few_areas_has_longer_default_edges(areas, stretch):
    places = np.random.default_rng(0).uniform(0, 400, (areas, 2))
    share = np.ptp(places[:, 0]) / 5 / 8
    weekly = Model(interaction="matern_ar1").has_weekly_mesh
    assert lengths_for(places, {}, weekly).inner_edge == pytest.approx(stretch * share)
    assert lengths_for(places, {"inner_edge": 9}, weekly).inner_edge == 9
    assert not Model(space="matern", interaction="IV").has_weekly_mesh
