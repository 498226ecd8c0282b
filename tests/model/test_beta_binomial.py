import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from covidst_dist import Model, simulate
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import blank_panel, lattice, with_columns

OURS = LIKELIHOODS["beta_binomial"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.floats(0, 1), st.floats(-8, 8), st.floats(0.003, 3))
def test_probabilities_equal_scipys_in_the_tails_and_for_u_shapes(size, share, eta, spread):
    y, mean = round(share * size), special.expit(eta)
    theirs = stats.betabinom(size, mean / spread**2, (1 - mean) / spread**2)
    arguments = np.array([float(y)]), np.array([float(size)]), np.array([eta]), spread
    assert OURS.log_density(*arguments)[0] == pytest.approx(theirs.logpmf(y), abs=1e-7)
    assert OURS.cdf(*arguments)[0] == pytest.approx(theirs.cdf(y), abs=1e-7)


def test_it_ends_in_the_binomial():
    y, size, eta = np.array([0.0, 7, 50]), np.array([9.0, 30, 50]), np.array([-2, 0.1, 3])
    binomial = stats.binom(size.astype(int), special.expit(eta)).logpmf(y)
    np.testing.assert_allclose(OURS.log_density(y, size, eta, 1e-7), binomial, atol=1e-9)


def overdispersed(side, weeks):
    model = Model(likelihood="beta_binomial", covariates=["z"], space="iid")
    panel = blank_panel(lattice(side), weeks, expected=80.0)
    panel = with_columns(panel, trials=np.ceil(panel.grid("expected")))
    truth = {"space_sd": 0.4, "dispersion_sd": 0.2}
    return model, simulate(model, panel, truth, {"z": 0.3}, 1).panel, truth


def test_a_fit_recovers_the_dispersion_and_beats_the_binomial():
    model, panel, truth = overdispersed(6, 20)
    fit = evaluate(model, panel)
    assert fit.verdict.status == "ok"
    for row in fit.hyperparameters.itertuples():
        assert row.q025 < truth[row.name] < row.q975
    binomial = evaluate(Model(likelihood="binomial", covariates=["z"], space="iid"), panel)
    assert fit.criteria["ls"] < binomial.criteria["ls"] - 200


def test_the_fast_engine_agrees_with_nuts():
    model, panel, _ = overdispersed(3, 4)
    fast = evaluate(model, panel)
    nuts = evaluate(Model(**model.settings() | {"engine": "nuts"}), panel)
    sd = nuts.dataset["log_risk_sd"]
    assert abs((fast.dataset["log_risk_mean"] - nuts.dataset["log_risk_mean"]) / sd).max() < 0.15
    np.testing.assert_allclose(fast.dataset["log_risk_sd"], sd, rtol=0.1)
    np.testing.assert_allclose(
        fast.hyperparameters["median"], nuts.hyperparameters["median"], rtol=0.08
    )
