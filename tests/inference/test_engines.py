"""The fast engine against NUTS, exact sums, refits and the truth of simulations."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

from covidst_dist.core import skew
from covidst_dist.core.errors import InputError
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.inference import checkpoint
from covidst_dist.inference.draws import joint_draws
from covidst_dist.inference.propagation import Propagation
from covidst_dist.inference.solvers import solver_for
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests import tolerances
from tests.maps import (
    SPLIT_MAP,
    hide,
    lattice,
    path,
    simulated,
    suppress_small_counts,
    with_columns,
)


@pytest.mark.parametrize(
    ("model", "graph", "weeks", "change"),
    [
        (Model(space="bym2"), lattice(7), 1, suppress_small_counts),
        (Model(space="leroux", likelihood="negative_binomial"), lattice(5), 4, None),
        (
            Model(space="icar", time="rw2", interaction="I", likelihood="binomial"),
            SPLIT_MAP,
            8,
            None,
        ),
        (
            Model(space="iid", time="ar1", likelihood="gaussian"),
            SPLIT_MAP,
            40,
            None,
        ),
        (
            Model(space="bym", time="rw1", interaction="IV"),
            SPLIT_MAP,
            8,
            lambda p: hide(p, np.eye(8)),
        ),
    ],
    ids=["suppressed", "negative_binomial", "binomial", "gaussian", "missing"],
)
def test_the_two_engines_agree(model, graph, weeks, change):
    model = replace(model, covariates=["x"])
    panel = simulated(model, graph, weeks, expected=5).panel
    panel = change(panel) if change else panel
    fast, nuts = evaluate(model, panel), evaluate(replace(model, engine="nuts", draws=1500), panel)
    assert nuts.diagnostics["r_hat"] < 1.03 and nuts.diagnostics["ess"] > 150
    tolerances.assert_criteria_near(fast.criteria, nuts.criteria)
    tolerances.assert_coefficients_near(fast.coefficients, nuts.coefficients, slack=2)
    tolerances.assert_hyperparameters_near(fast.hyperparameters, nuts.hyperparameters)
    tolerances.assert_risks_near(fast, nuts.dataset["log_risk_mean"], nuts.dataset["log_risk_sd"])
    for name in ("exceedance", "exceedance_in_week"):
        assert tolerances.root_mean_square(fast.dataset[name] - nuts.dataset[name]) < 0.02
    drawn = joint_draws(nuts, panel, 1000)["log_risk"]
    tolerances.assert_risks_near(nuts, drawn.mean("draw"), drawn.std("draw"))


def test_two_sds_that_explain_the_same_variation_equal_a_fine_grid():
    model = Model(covariates=["x"], space="icar", likelihood="gaussian")
    panel = simulated(model, lattice(8), seed=5).panel
    latent, axis = LatentModel(model, panel), np.log(np.linspace(0.002**0.5, 1.1, 70) ** 2)
    propagation = Propagation(latent, solver_for(latent))
    points = [propagation.settle(np.array([a, b]), None) for a in axis for b in axis]
    sizes = np.log(np.outer(np.gradient(axis), np.gradient(axis))).ravel()
    weights = special.softmax([point.log_density for point in points] + sizes)
    means, variances, _ = np.stack([point.predictor for point in points], axis=1)
    mean = weights @ means
    fit = evaluate(model, panel)
    tolerances.assert_risks_near(
        fit, mean[:, None], np.sqrt(weights @ (variances + (means - mean) ** 2))[:, None]
    )
    for index, found in enumerate(fit.hyperparameters[["q025", "median", "q975"]].values):
        mass = weights.reshape(70, 70).sum(axis=1 - index)
        exact = np.exp(np.interp([0.025, 0.5, 0.975], mass.cumsum() - mass / 2, axis))
        np.testing.assert_allclose(found, exact, atol=0.1 * np.ptp(exact))


def test_a_regression_equals_statsmodels():
    model = Model(covariates=["x", "z"])
    panel = simulated(model, path(40), 5).panel
    observations, design = (
        LatentModel(model, panel).observations,
        LatentModel(model, panel).regression,
    )
    peer = sm.GLM(
        observations.y, design.matrix, sm.families.Poisson(), exposure=observations.size
    ).fit()
    fit = evaluate(model, panel)
    np.testing.assert_allclose(fit.coefficients["mean"], peer.params, atol=0.05 * peer.bse.min())
    np.testing.assert_allclose(fit.coefficients["sd"], peer.bse, rtol=0.01)
    np.testing.assert_allclose(fit.coefficients[["q025", "q975"]], peer.conf_int(), atol=0.002)
    assert fit.criteria["dic"] == pytest.approx(peer.aic, abs=0.05)


def test_gaussian_evidence_is_the_closed_form():
    model = Model(
        likelihood="gaussian", covariates=["x"], space="bym2", time="ar1", interaction="II"
    )
    latent = LatentModel(model, simulated(model, SPLIT_MAP, 4).panel)
    propagation, rng, gaps = Propagation(latent, solver_for(latent)), np.random.default_rng(0), []
    dense = solver_for(
        LatentModel(replace(model, solver="dense"), simulated(model, SPLIT_MAP, 4).panel)
    )
    for theta in rng.normal(size=(3, len(latent.priors))):
        values = latent.values(theta)
        prior = dense.factorise(latent.weights(values), np.zeros(32))
        covariance = latent.predictor(prior.solve(latent.gather(np.eye(32))))
        covariance += values["noise_sd"] ** 2 * np.eye(32)
        exact = stats.multivariate_normal(cov=covariance).logpdf(latent.observations.y)
        point = propagation.settle(theta, propagation.first_sites(theta))
        gaps.append(point.log_density - exact - latent.log_prior(theta))
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(
    "model",
    [
        Model(space="leroux", time="ar1", interaction="IV", likelihood="negative_binomial"),
        Model(space="bym2", time="rw2", interaction="II", prior={"uniform_sd": [0, 5]}),
    ],
    ids=str,
)
def test_the_gradient_is_that_of_the_density(model):
    latent = LatentModel(model, simulated(model, SPLIT_MAP, 6).panel)
    propagation = Propagation(latent, solver_for(latent))

    def at(theta):
        return propagation.settle(theta, propagation.first_sites(theta), 1e-14)

    theta = np.random.default_rng(0).normal(-1, 0.5, len(latent.priors))
    steps = 1e-3 * np.eye(len(theta))
    slopes = [(at(theta + h).log_density - at(theta - h).log_density) / 2e-3 for h in steps]
    np.testing.assert_allclose(at(theta).gradient, slopes, atol=2e-3)


def test_leave_one_out_scores_are_those_of_refits():
    model = Model(covariates=["x"], space="bym2")
    panel = simulated(model, lattice(6), expected=20).panel
    fit, (y, expected) = (
        evaluate(model, panel).dataset,
        (panel.grid(c)[:, 0] for c in ("count", "expected")),
    )
    for area in range(0, 36, 4):
        without = hide(panel, np.arange(36)[:, None] == area)
        draws = joint_draws(evaluate(model, without), without, 20_000)["log_risk"].values[
            :, area, 0
        ]
        mean = expected[area] * np.exp(draws)
        own, variance = stats.poisson.pmf(y[area], mean).mean(), mean.mean() + mean.var()
        dss = (y[area] - mean.mean()) ** 2 / variance + np.log(variance)
        assert fit["pointwise_ls"][area, 0] == pytest.approx(-np.log(own), abs=0.06)
        assert fit["pointwise_dss"][area, 0] == pytest.approx(dss, abs=0.15)
        pit = stats.poisson.cdf(y[area], mean).mean() - own / 2
        assert fit["pit"][area, 0] == pytest.approx(pit, abs=0.015)


@pytest.mark.parametrize(
    ("model", "side", "weeks"),
    [(Model(space="bym2"), 14, 1), (Model(space="icar", time="rw1", interaction="II"), 6, 10)],
    ids=["space", "space-time"],
)
def test_95_percent_intervals_cover_the_truth(model, side, weeks):
    model, risks, slopes, sds = replace(model, covariates=["x"]), [], [], []
    for seed in range(0, 120, 2):
        truth = simulated(model, lattice(side), weeks, seed, expected=4)
        fit = evaluate(model, hide(truth.panel, np.eye(side * side, weeks)))
        moments = [fit.dataset[f"log_risk_{name}"].values for name in ("mean", "sd", "skew")]
        low, high = (skew.quantile(*moments, p) for p in (0.025, 0.975))
        risks.append(((low < truth.predictor) & (truth.predictor < high)).mean())
        slope, sd = fit.coefficients.iloc[1], fit.hyperparameters.iloc[0]
        slopes.append(slope["q025"] < 0.3 < slope["q975"])
        sds.append(sd["q025"] < 0.4 < sd["q975"])
    assert 0.935 < np.mean(risks) < 0.965
    assert np.mean(slopes) > 0.86 and np.mean(sds) > 0.86


def test_draws_have_the_stored_marginals_and_keep_the_zero_sums():
    model = Model(covariates=["z"], space="icar", time="rw1", interaction="IV")
    panel = simulated(model, SPLIT_MAP, 6).panel
    fit = evaluate(model, panel)
    draws = joint_draws(fit, panel, 8000)
    tolerances.assert_risks_near(fit, draws["log_risk"].mean("draw"), draws["log_risk"].std("draw"))
    for term in ("space", "time", "interaction"):
        sd = fit.dataset[f"{term}_effect_sd"]
        assert abs(draws[term].std("draw") / sd - 1).max() < 0.06
        assert (
            abs((draws[term].mean("draw") - fit.dataset[f"{term}_effect_mean"]) / sd).max() < 0.06
        )
    for component in slice(0, 5), slice(5, 7):
        for term in ("space", "interaction"):
            assert abs(draws[term].isel(area=component).sum("area")).max() < 1e-8
    assert abs(draws["interaction"].sum("week")).max() < 1e-8
    assert draws["space"].isel(area=7).std() > 0.05
    with pytest.raises(InputError, match="not the one that the fit saw"):
        joint_draws(fit, simulated(model, SPLIT_MAP, 6, seed=5).panel, 10)


def test_solvers_give_the_same_criteria_and_the_same_draws():
    model = Model(covariates=["x"], space="bym2", time="rw1", interaction="IV")
    panel = simulated(model, SPLIT_MAP, 5).panel
    dense, *others = (
        evaluate(replace(model, solver=s), panel) for s in ("dense", "sparse", "block")
    )
    assert [fit.diagnostics["solver"] for fit in others] == ["sparse", "block"]
    for fit in others:
        assert fit.criteria == pytest.approx(dense.criteria, rel=1e-6)
        ours, theirs = (joint_draws(each, panel, 20, seed=3)["log_risk"] for each in (fit, dense))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_an_area_without_a_count_borrows_from_its_neighbours():
    counts = [[300, 280], [np.nan, np.nan], [250, 310], [90, 100], [40, 30], [20, 25]]
    panel = Panel.from_arrays(path(6), counts, expected=np.full(6, 100.0))
    fit = evaluate(Model(space="icar", time="iid"), panel).dataset
    assert fit["observed"].values[:, 0].tolist() == [True, False, True, True, True, True]
    assert 0.8 < fit["log_risk_mean"][1, 0] < 1.3
    assert fit["log_risk_sd"][1, 0] > 3 * fit["log_risk_sd"][0, 0]
    assert np.isnan(fit["pointwise_ls"][1]).all()


@pytest.mark.parametrize("expected", [0.01, 1e7])
def test_very_small_and_very_large_counts(expected):
    model = Model(covariates=["x"], space="bym2", time="rw1", interaction="I")
    truth = simulated(model, lattice(10), 8, expected=expected)
    fit = evaluate(model, truth.panel)
    assert fit.verdict.status != "failed"
    errors = (fit.dataset["log_risk_mean"] - truth.predictor) / fit.dataset["log_risk_sd"]
    assert 0.5 < tolerances.root_mean_square(errors) < 1.6


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_a_gaussian_response_may_have_any_unit(unit):
    model = Model(covariates=["x"], space="icar", likelihood="gaussian")
    panel = simulated(model, lattice(12)).panel
    plain = evaluate(model, panel).coefficients.iloc[1]
    scaled = evaluate(model, with_columns(panel, count=unit * (panel.grid("count") + 50)))
    assert scaled.verdict.status == "ok"
    slope = scaled.coefficients.iloc[1]
    assert slope["mean"] / unit == pytest.approx(plain["mean"], abs=0.1 * plain["sd"])
    assert slope["sd"] / unit == pytest.approx(plain["sd"], rel=0.05)


def test_a_map_in_many_pieces():
    graph = Graph(3000, [(i, i + 1) for i in range(2999) if i % 3 < 2])
    truth = simulated(Model(space="bym2"), graph, expected=30)
    found = evaluate(Model(space="bym2"), truth.panel).hyperparameters["median"]
    assert found.tolist() == pytest.approx([0.4, 0.6], abs=0.06)


@pytest.mark.parametrize("engine", ["auto", "nuts"])
def test_a_fit_resumes_from_its_checkpoint_to_the_same_answer(engine, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    model = Model(space="icar", engine=engine, draws=100)
    panel, saved = simulated(model, lattice(4)).panel, {}
    whole = evaluate(model, panel, checkpoint=saved)

    class Recording(dict):
        written = 0

        def __setitem__(self, key, value):
            self.written += 1
            super().__setitem__(key, value)

    early = Recording({key: value for key, value in saved.items() if key[-2:] in ("-0", "-1")})
    to_do = len(saved) - len(early)
    assert early and to_do
    assert evaluate(model, panel, checkpoint=early).criteria == whole.criteria
    assert early.written == to_do
