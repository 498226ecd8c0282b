import numpy as np
import pytest
from scipy import special, stats

from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Batch

Y, SIZE, ETA = (
    np.array([0.0, 3, 40, 90]),
    np.array([4.0, 3, 70, 90]),
    np.array([-1, 0.2, -0.4, 0.5]),
)


def peer(name, spread):
    mean = SIZE * np.exp(ETA)
    return {
        "poisson": stats.poisson(mean),
        "negative_binomial": stats.nbinom(spread**-2, 1 / (1 + mean * spread**2)),
        "binomial": stats.binom(SIZE.astype(int), special.expit(ETA)),
        "beta_binomial": stats.betabinom(
            SIZE.astype(int), special.expit(ETA) / spread**2, special.expit(-ETA) / spread**2
        ),
        "gaussian": stats.norm(ETA, spread),
    }[name]


@pytest.mark.parametrize("spread", [0.02, 0.099, 0.7])
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_each_likelihood_equals_scipys(name, spread):
    ours, theirs = LIKELIHOODS[name], peer(name, spread)
    log_density = theirs.logpmf if ours.discrete else theirs.logpdf
    np.testing.assert_allclose(ours.log_density(Y, SIZE, ETA, spread), log_density(Y), rtol=1e-9)
    np.testing.assert_allclose(ours.cdf(Y, SIZE, ETA, spread), theirs.cdf(Y), atol=1e-10)
    np.testing.assert_allclose(ours.moments(SIZE, ETA, spread), theirs.stats("mv"))
    draws = ours.sample(SIZE, np.tile(ETA, (20_000, 1)), spread, np.random.default_rng(0))
    np.testing.assert_allclose((draws.mean(axis=0) - theirs.mean()) / theirs.std(), 0, atol=0.03)
    np.testing.assert_allclose(draws.std(axis=0), theirs.std(), rtol=0.04)


def test_the_negative_binomial_ends_in_the_poisson():
    limit = LIKELIHOODS["negative_binomial"].log_density(Y, SIZE, ETA, 1e-7)
    np.testing.assert_allclose(limit, peer("poisson", 1).logpmf(Y), atol=1e-9)


@pytest.mark.parametrize(
    ("top", "mean", "expected"),
    [(2, 1.5, -0.212146), (2, 800, -787.321424), (2, 2, -0.3906), (4, 2, -0.0541)],
)
def test_a_suppressed_count_has_the_probability_of_its_range(top, mean, expected):
    batch = Batch(LIKELIHOODS["poisson"], slice(1), np.arange(1), np.zeros(1), np.ones(1), top)
    assert batch.log_density(np.log([mean]), 0.0)[0] == pytest.approx(expected, abs=5e-5)
