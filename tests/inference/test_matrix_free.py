from dataclasses import replace

import numpy as np
import pytest

from covidst_dist.core.fit import Fit
from covidst_dist.inference.cost import Job, estimate
from covidst_dist.inference.draws import joint_draws
from covidst_dist.inference.solvers import solver_for
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.ranking import rank
from tests import tolerances
from tests.maps import (
    SPLIT_MAP,
    blank_panel,
    lattice,
    simulated,
    suppress_small_counts,
    typical_values,
)

COARSE = {"inner_edge": 25, "outer_edge": 50, "outer_margin": 30, "cutoff": 12}


@pytest.mark.parametrize(
    ("space", "time", "interaction"),
    [
        ("bym2", "rw1", "IV"),
        ("icar", "rw2", "IV"),
        ("leroux", "ar1", "III"),
        ("iid", "rw1", "II"),
        ("none", "none", "matern_ar1"),
        ("matern", "rw1", "matern_ar1"),
    ],
)
def test_solves_and_variances_are_the_dense_solvers(space, time, interaction):
    model = Model(
        covariates=["x", "z"], space=space, time=time, interaction=interaction, mesh=COARSE
    )
    panel, rng = blank_panel(SPLIT_MAP, 5), np.random.default_rng(0)
    latent = LatentModel(replace(model, solver="matrix_free"), panel)
    sites = rng.gamma(2, 3, 40)
    sites[1::8] = sites[24:32] = 0
    solver, weights = solver_for(latent), latent.weights(typical_values(model))
    solver.draws *= 20
    ours = solver.factorise(weights, sites)
    truth = solver_for(LatentModel(replace(model, solver="dense"), panel)).factorise(weights, sites)
    right = latent.gather(np.sqrt(sites)[:, None] * rng.normal(size=(40, 2)))
    np.testing.assert_allclose(ours.solve(right), truth.solve(right), atol=0.01)
    for found, expected in zip(ours.variances()[:3], truth.variances()[:3], strict=True):
        np.testing.assert_allclose(found, expected, rtol=0.1, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        Model(space="bym2", time="rw1", interaction="IV"),
        Model(interaction="matern_ar1", mesh=COARSE),
    ],
    ids=["IV", "matern_ar1"],
)
def test_a_fit_to_suppressed_counts_is_near_the_exact_one(model):
    model = replace(model, covariates=["x"])
    panel = suppress_small_counts(simulated(model, lattice(9), 12, expected=5).panel)
    exact, ours = (evaluate(replace(model, solver=s), panel) for s in ("sparse", "matrix_free"))
    assert (ours.diagnostics["solver"], ours.verdict.status) == ("matrix_free", "ok")
    tolerances.assert_criteria_near(ours.criteria, exact.criteria)
    tolerances.assert_coefficients_near(ours.coefficients, exact.coefficients)
    tolerances.assert_hyperparameters_near(ours.hyperparameters, exact.hyperparameters)
    tolerances.assert_risks_near(ours, exact.dataset["log_risk_mean"], exact.dataset["log_risk_sd"])
    in_week = ours.dataset["exceedance_in_week"] - exact.dataset["exceedance_in_week"]
    assert tolerances.root_mean_square(in_week) < 0.02
    assert exact.criteria["ls_numerical_error"] == 0 < ours.criteria["ls_numerical_error"] < 2
    assert 0 < ours.diagnostics["log_risk_sd_error"] < 0.03
    draws = joint_draws(ours, panel, 1000)["log_risk"]
    tolerances.assert_risks_near(ours, draws.mean("draw"), draws.std("draw"))


def test_a_gap_within_the_numerical_error_is_a_tie():
    panel = simulated(Model(space="iid"), lattice(10), expected=30).panel
    best, worse = (evaluate(Model(space=space), panel) for space in ("iid", "none"))
    rough = Fit(worse.dataset.assign_attrs(criteria=worse.criteria | {"ls_numerical_error": 1e4}))
    assert rank({"best": best, "exact": worse, "rough": rough})["tied"].tolist() == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("interaction", "shape", "expected"),
    [
        ("IV", (315, 197), "block"),
        ("IV", (6789, 108), "matrix_free"),
        ("III", (6789, 108), "matrix_free"),
        ("matern_ar1", (6789, 108), "matrix_free"),
        ("II", (6789, 108), "sparse"),
        ("I", (6789, 108), "sparse"),
    ],
)
def test_it_is_chosen_where_no_exact_solver_will_do(interaction, shape, expected):
    assert Job(Model(interaction=interaction), *shape, nodes=6000).solver() == expected


def test_such_a_fit_is_sent_to_a_gpu():
    model = Model(time="rw1", interaction="IV")
    assert estimate(model, blank_panel(lattice(60), 60)).gains_from_gpu
