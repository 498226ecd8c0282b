import numpy as np
import pytest
from scipy import stats

from covidst_dist.model import priors
from covidst_dist.model.laplacian import Laplacian
from covidst_dist.model.spec import Model
from tests.maps import path


def density(prior, value):
    """On the natural scale, up to the prior's constant."""
    theta = np.linspace(prior.lower, prior.upper, 200_001)
    at = float(np.interp(value, prior.value(theta), theta))
    slope = (prior.value(at + 1e-6) - prior.value(at - 1e-6)) / 2e-6
    return np.exp(prior.log_density(at)) / slope


def test_the_pc_prior_of_phi_on_a_path():
    prior = priors.pc_phi(0.5, 0.5, Laplacian(path(4)).scaled_spectrum, 1)
    assert density(prior, 0.5) == pytest.approx(0.699598, abs=1e-5)


def test_the_pc_prior_of_a_correlation():
    assert density(priors.pc_correlation(0, 0.9), 0.5) == pytest.approx(0.395084, abs=1e-5)


@pytest.mark.parametrize(
    ("prior", "truth"),
    [
        (priors.pc_sd(1, 0.01), stats.expon(scale=1 / 4.605170).pdf),
        (priors.gamma_precision(2, 0.5), lambda sd: stats.gamma(2, scale=2).pdf(sd**-2) / sd**3),
        (priors.uniform_sd(0.1, 5), lambda sd: 1),
        (priors.uniform_share(), lambda share: 1),
        (priors.uniform_correlation(), lambda rho: 1),
    ],
)
def test_densities_have_their_jacobians(prior, truth):
    ratios = [density(prior, value) / truth(value) for value in (0.3, 0.6, 0.9)]
    assert ratios == pytest.approx([ratios[0]] * 3, rel=1e-4)


def test_a_general_prior_sets_the_sds_and_a_named_one_wins():
    prior = {"uniform_sd": ["1e-4", 10], "time_sd": {"pc": [2, 0.01]}, "space_lambda": "uniform"}
    assert Model(space="bym2", time=["iid", "ar1"], prior=prior).priors == {
        "space_sd": ("uniform_sd", (1e-4, 10)),
        "space_phi": ("pc", ()),
        "time_sd": ("pc", (2, 0.01)),
        "time_rho": ("pc", ()),
        "time_iid_sd": ("uniform_sd", (1e-4, 10)),
    }
