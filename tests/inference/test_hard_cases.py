"""Posteriors that are far from Gaussian, against exact sums."""

import numpy as np
import pytest
from scipy import special, stats

from covidst_dist.core.panel import Panel
from covidst_dist.inference.draws import joint_draws
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import lattice, path, simulated, with_columns

LOG_SDS = np.linspace(-7, 1.5, 171)


def independent_effects(count, expected, log_prior):
    """For `space: iid`: the log density on a grid of sd and intercept, and each count's part."""
    eta, intercepts = np.arange(-9, 9, 0.01), np.arange(-0.6, 0.6, 0.01)
    likelihood = stats.poisson.pmf(count[:, None], expected * np.exp(eta))
    kernels = [
        special.softmax(-0.5 * ((eta[:, None] - intercepts) / sd) ** 2, axis=0)
        for sd in np.exp(LOG_SDS)
    ]
    each = np.log(np.array([likelihood @ kernel for kernel in kernels]) + 1e-300)
    return each.sum(axis=1) + log_prior[:, None], each


@pytest.mark.parametrize(("shape", "rate"), [(0.5, 0.0005), (1, 5e-5)])
@pytest.mark.parametrize("seed", range(4))
def test_a_gamma_prior_with_a_mode_of_its_own(shape, rate, seed):
    rng = np.random.default_rng(seed)
    count = rng.poisson(10 * np.exp(rng.normal(0, 0.22, 56)))
    log_prior = stats.gamma.logpdf(np.exp(-2 * LOG_SDS), shape, scale=1 / rate) - 2 * LOG_SDS
    mass = special.softmax(independent_effects(count, 10, log_prior)[0]).sum(axis=1)
    panel = Panel.from_arrays(path(56), count, expected=np.full(56, 10.0))
    found = evaluate(
        Model(space="iid", prior={"gamma": [shape, rate]}), panel
    ).hyperparameters.iloc[0]
    levels = np.interp(
        np.log(found[["q025", "median", "q975"]].astype(float)), LOG_SDS, mass.cumsum() - mass / 2
    )
    assert (abs(levels - [0.025, 0.5, 0.975]) < [0.015, 0.05, 0.015]).all()


def test_the_leave_one_out_score_of_a_lone_outbreak():
    count = np.append(np.random.default_rng(0).poisson(20, 35), 200)
    joint, each = independent_effects(count, 20, LOG_SDS - 4.60517 * np.exp(LOG_SDS))
    exact = special.logsumexp(joint[:, None] - each, axis=(0, 2)) - special.logsumexp(joint)
    fit = evaluate(
        Model(space="iid"), Panel.from_arrays(path(36), count, expected=np.full(36, 20.0))
    )
    assert fit.criteria["ls"] == pytest.approx(exact.sum(), abs=1)


@pytest.mark.parametrize("cases", [1, 2, 5])
def test_a_category_with_few_cases(cases):
    rare = np.arange(400) < 20
    count = np.where(rare, np.arange(400) < cases, 50)
    panel = Panel.from_arrays(path(400), count, expected=np.where(rare, 1.0, 50), rare=rare * 1.0)
    found, exact = (
        evaluate(Model(covariates=["rare"]), panel).coefficients.iloc[1],
        stats.loggamma(cases, -np.log(20)),
    )
    assert found["mean"] == pytest.approx(exact.mean(), abs=0.1 * exact.std())
    assert found["sd"] == pytest.approx(exact.std(), rel=0.07)
    np.testing.assert_allclose(
        [found["q025"], found["q975"]], exact.ppf([0.025, 0.975]), atol=0.25 * exact.std()
    )


def test_without_an_interaction_hotspots_are_the_same_in_weeks_with_no_case():
    model = Model(space="icar", time="rw1")
    panel = simulated(model, lattice(4), 10).panel
    panel = with_columns(
        panel, count=panel.grid("count") * (np.arange(10) > 2), expected=np.full((16, 10), 8.0)
    )
    fit = evaluate(model, panel)
    risk = np.exp(joint_draws(fit, panel, 4000)["log_risk"])
    from_draws = (risk > risk.mean("area")).mean("draw")
    assert abs(fit.dataset["exceedance_in_week"] - from_draws).max() < 0.05


def test_solvers_agree_on_counts_in_the_tens_of_millions():
    panel = simulated(Model(space="bym2"), lattice(7), expected=1e7, space_sd=1).panel
    dense, sparse = (evaluate(Model(space="bym2", solver=s), panel) for s in ("dense", "sparse"))
    assert sparse.criteria == pytest.approx(dense.criteria, rel=1e-6)
