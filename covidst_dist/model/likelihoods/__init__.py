"""The likelihoods, by the names that sweep files use."""

from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.likelihoods.beta_binomial import BetaBinomial
from covidst_dist.model.likelihoods.binomial import Binomial
from covidst_dist.model.likelihoods.gaussian import Gaussian
from covidst_dist.model.likelihoods.negative_binomial import NegativeBinomial
from covidst_dist.model.likelihoods.poisson import Poisson

LIKELIHOODS: dict[str, Likelihood] = {
    "poisson": Poisson(),
    "negative_binomial": NegativeBinomial(),
    "binomial": Binomial(),
    "beta_binomial": BetaBinomial(),
    "gaussian": Gaussian(),
}
