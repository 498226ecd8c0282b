from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import covidst_dist
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.draws import latent_of
from covidst_dist.model import priors
from covidst_dist.model.latent import latent_fields
from covidst_dist.model.mesh import finite_elements, lengths_for, mesh_for
from covidst_dist.model.spec import Model
from covidst_dist.model.terms import matern
from covidst_dist.scoring.evaluate import evaluate
from tests import tolerances
from tests.maps import blank_panel, path, simulated, with_columns

COARSE = {"inner_edge": 25, "outer_edge": 50, "outer_margin": 30, "cutoff": 12}


def test_the_precision_of_one_triangle():
    roots = matern.roots(
        *finite_elements(np.array([[0.0, 0], [1, 0], [0, 1]]), np.array([[0, 1, 2]]))
    )
    q = sum(
        w * (b.T @ b) for w, b in zip(matern.weights(1.0, 8**0.5), roots, strict=True)
    ).toarray()
    assert [q[0, 0], q[0, 1], q[1, 1], q[1, 2]] == pytest.approx(
        [0.888615, -0.437676, 0.331573, 0.119366], abs=1e-6
    )


def test_the_joint_prior_of_range_and_sd():
    of_range, of_sd = priors.pc_range(1.5, 0.5, typical=1), priors.pc_sd(1, 0.01)
    constants = np.log(1.5 * np.log(2)) + np.log(4.605170) - np.log(0.5)
    assert of_range.log_density(0.0) + of_sd.log_density(np.log(0.5)) + constants == pytest.approx(
        -1.776174, abs=1e-5
    )


def test_the_field_has_the_matern_covariance():
    panel = blank_panel(path(40))
    model = Model(
        space="matern",
        mesh={"inner_edge": 3, "outer_edge": 10, "outer_margin": 50, "inner_margin": 10},
    )
    (field,) = latent_fields(model, panel)
    reads = field.loadings.matrix(field.size).toarray()
    precision = field.structure.precision(field.weights({"space_sd": 2.0, "space_range": 40.0}))
    covariance = reads @ np.linalg.solve(precision.toarray(), reads.T)
    scaled = (
        8**0.5 / 40 * np.linalg.norm(panel.locations[:, None] - panel.locations, axis=-1) + 1e-9
    )
    np.testing.assert_allclose(covariance / 4, scaled * special.k1(scaled), atol=0.05)


def test_the_log_determinant_over_weeks_is_the_matrixs():
    (field,) = latent_fields(Model(interaction="matern_ar1", mesh=COARSE), blank_panel(path(30), 3))
    gaps = []
    for sd, rho, reach in (0.5, 0.8, 20.0), (2.0, -0.3, 150.0), (1.0, 0.1, 3.0):
        values = {"interaction_sd": sd, "interaction_rho": rho, "interaction_range": reach}
        matrix = sum(w * (b.T @ b) for w, b in zip(field.weights(values), field.roots, strict=True))
        gaps.append(field.log_det(values) - np.linalg.slogdet(matrix.toarray())[1])
    assert np.ptp(gaps) < 0.01


@given(seed=st.integers(0, 999), count=st.integers(2, 60), height=st.sampled_from([0, 1, 100, 900]))
def test_any_mesh_keeps_its_edges_and_interpolates_a_plane(seed, count, height):
    places = np.random.default_rng(seed).uniform([400, 5000], [500, 5000 + height], (count, 2))
    mesh = mesh_for(places, {})
    corners = mesh.nodes[mesh.triangles]
    assert (
        np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=-1).max()
        <= mesh.lengths.outer_edge
    )
    assert np.isfinite(mesh.elements[1].data).all() and mesh.elements[0].min() > 0
    np.testing.assert_allclose(mesh.loadings(places).matrix(len(mesh.nodes)) @ mesh.nodes, places)


def test_nuts_agrees():
    model = Model(covariates=["x"], space="matern", mesh=COARSE)
    panel = simulated(model, path(120), expected=8, space_sd=0.7).panel
    fast, nuts = evaluate(model, panel), evaluate(replace(model, engine="nuts"), panel)
    tolerances.assert_criteria_near(fast.criteria, nuts.criteria)
    tolerances.assert_hyperparameters_near(fast.hyperparameters, nuts.hyperparameters)
    tolerances.assert_risks_near(fast, nuts.dataset["log_risk_mean"], nuts.dataset["log_risk_sd"])


@pytest.fixture(scope="module")
def fitted():
    model = Model(covariates=["x", "kind"], interaction="matern_ar1", mesh=COARSE)
    panel = simulated(
        replace(model, covariates=["x"]), path(150), 8, expected=30, interaction_sd=0.7
    ).panel
    panel = with_columns(panel, kind=np.array(["a", "b", "c"] * 50, dtype=object))
    return evaluate(model, panel), panel


def test_range_and_correlation_are_recovered(fitted):
    found = fitted[0].hyperparameters.set_index("name")
    for name, truth in {
        "interaction_sd": 0.7,
        "interaction_rho": 0.6,
        "interaction_range": 40,
    }.items():
        width = found.loc[name, "q975"] - found.loc[name, "q025"]
        assert abs(found.loc[name, "median"] - truth) < 0.75 * width < 0.5 * truth


def test_prediction_at_the_areas_own_places_gives_their_risks(fitted):
    fit, panel = fitted
    columns = {name: panel.dataset[name].values[:9] for name in ("x", "kind")}
    found = covidst_dist.predict(fit, panel, panel.locations[:9], columns, draws=4000)
    mean, sd = (fit.dataset[name].values[:9] for name in ("log_risk_mean", "log_risk_sd"))
    assert abs((found["log_risk_mean"].values - mean) / sd).max() < 0.08
    np.testing.assert_allclose(found["log_risk_sd"], sd, rtol=0.06)


@pytest.mark.parametrize(
    ("place", "columns", "words"),
    [
        ((52_000, 47_000), {"x": [0], "kind": ["a"]}, "outside the mesh.*like metres"),
        ((50, 50), {"kind": ["a"]}, "'x' a value for each place"),
        ((50, 50), {"x": [0], "kind": ["d"]}, "Unknown category of kind"),
    ],
)
def test_a_prediction_that_cannot_be_made_is_refused(fitted, place, columns, words):
    with pytest.raises(InputError, match=words):
        covidst_dist.predict(*fitted, [place], columns)


def test_a_stored_fit_keeps_the_mesh_that_it_was_made_on():
    model = Model(interaction="matern_ar1")
    panel = simulated(replace(model, mesh=COARSE), path(200), 2).panel
    fine = lengths_for(panel.locations, {})
    fit = evaluate(replace(model, mesh=fine._replace(outer_margin=1.0)._asdict()), panel)
    stored = fit.dataset.assign_attrs(model=model.settings())
    assert latent_of(Fit(stored), panel)[0].support.mesh.lengths.outer_margin == 1
    del stored.attrs["mesh"]
    assert latent_of(Fit(stored), panel)[0].support.mesh.lengths == fine
    assert lengths_for(panel.locations, {}, weekly=True) != fine


def test_a_range_prior_far_below_the_mesh_is_reported_with_both_numbers():
    model = Model(space="matern", mesh=COARSE | {"inner_edge": 10})
    panel = simulated(model, path(60)).panel
    verdict = evaluate(replace(model, prior={"space_range": {"pc": [0.02, 0.5]}}), panel).verdict
    assert "is 0.02 km, below the mesh's edges of up to 10 km" in verdict.message


def test_distances_need_locations_and_a_mesh_has_a_limit():
    panel = blank_panel(path(9))
    with pytest.raises(InputError, match="Distances need a place"):
        evaluate(Model(space="matern"), Panel(panel.dataset.drop_vars("location_km")))
    with pytest.raises(InputError, match="lengths are in km"):
        evaluate(Model(space="matern", mesh={"inner_edge": 0.01}), panel)
