"""What the sampler compiles in: sizes, priors and the structure of each term.

The counts and covariates are arguments instead, so lags and held-out splits share one compilation.
"""

import json
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from scipy import special
from scipy.linalg import null_space

from covidst_dist.inference.whitening import diagonals, eigenbasis
from covidst_dist.model.cells import by_area_and_week
from covidst_dist.model.field import Structure
from covidst_dist.model.groups import INCLUSION_SD, GroupedModel
from covidst_dist.model.maths import Number
from covidst_dist.model.priors import Prior
from covidst_dist.model.terms import ar1, icar

#: Stands for zero in the directions that a term lacks, which keeps its covariance invertible.
_NO_VARIANCE = 1e-10
_CARRIED_BY_DATA = ("covariates", "lag", "draws", "restricted", "solver")


class Data(NamedTuple):
    """By area and week. Cells without a count hold harmless numbers."""

    #: By area, covariate and week.
    covariates: Number
    observed: Number
    y: Number
    size: Number
    #: By step above `y`: the terms that `log_kernel` omits, relative to those at `y`, and minus
    #: infinity past the end of a count's interval.
    steps: Number
    #: The predictor that each count points to.
    peak: Number
    intercept_sd: Number

    @classmethod
    def of(cls, latent: GroupedModel) -> "Data":
        seen, likelihood = latent.observations, latent.observations.likelihood

        def grid(values: Number, elsewhere: float = 0.0) -> Number:
            return by_area_and_week(seen.on_cells(values, elsewhere), latent.shape[0]).copy()

        steps = np.arange(seen.width.max() + 1)[:, None]
        arguments = seen.y + steps, seen.size, np.zeros(len(seen)), 1.0
        omitted = likelihood.log_density(*arguments) - likelihood.log_kernel(*arguments)
        omitted = np.where(steps <= seen.width, omitted - omitted[0], -np.inf)
        return cls(
            latent.covariates,
            grid(np.ones(len(seen))) > 0,
            grid(seen.y),
            grid(seen.size, 1.0),
            np.array([grid(row) for row in omitted]),
            grid(seen.peak(0.0)[0]),
            np.sqrt(latent.coefficient_variance),
        )


class Design:
    """Equal designs compile to the same program, so JAX takes one as a static argument."""

    def __init__(self, latent: GroupedModel) -> None:
        self.areas, self.columns, self.weeks = latent.covariates.shape
        self.groups, self.select = latent.groups, latent.model.select
        self.likelihood, self.priors = latent.observations.likelihood, latent.priors
        self.group_priors, self.values = latent.group_priors, latent.values
        graph, settings = latent.support.graph, latent.model.settings()
        kept = {name: value for name, value in settings.items() if name not in _CARRIED_BY_DATA}
        self._key = json.dumps(kept, sort_keys=True), graph.digest, latent.covariates.shape

        self._space = [field for field in latent.fields if field.axis == "area"]
        self._time = [field for field in latent.fields if field.axis == "week"]
        #: Every areal term is diagonal in the eigenvectors of its first field.
        own = eigenbasis(self._space[0].structure) if self._space else np.eye(self.areas)
        self.area_basis = np.hstack([own, null_space(own.T)])
        self._path = ar1.fields(self.weeks, "path")[0].structure
        self.path_pieces = _pieces(self._path, np.eye(self.weeks))

        membership = icar.structure(graph)
        basis = eigenbasis(membership)
        #: Times white noise, an iCAR with an sd of 1.
        self.membership_root = basis / np.sqrt(diagonals(membership, basis)[0])
        self.path_priors = [self.group_priors[name] for name in ("path_sd", "path_rho")]
        self.weight_priors = [self.group_priors[f"membership_{sd}"] for sd in ("sd", "iid_sd")]
        self._path_constant = sum(special.logsumexp(_rule(p)[1]) for p in self.path_priors)
        self.odds_prior, self.odds_inclusion = _inclusion_rule(self.group_priors["selection_sd"])

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._key == other._key

    def mask(self, *prefixes: str) -> np.ndarray:
        """1 at the hyperparameters of these terms."""
        return np.array([float(name.startswith(prefixes)) for name in self.priors])

    def log_prior(self, theta: Array) -> Number:
        return sum(_bounded(prior, theta[i]) for i, prior in enumerate(self.priors.values()))

    def log_likelihood(self, data: Data, eta: Array, theta: Array) -> Array:
        """By cell, up to a constant."""
        spread = self.values(theta).get(self.likelihood.hyperparameter or "", 0.0)
        if len(data.steps) == 1:
            terms = self.likelihood.log_kernel(data.y, data.size, eta, spread)
        else:
            counts = data.y + jnp.arange(len(data.steps))[:, None, None]
            terms = self.likelihood.log_kernel(counts, data.size, eta, spread)
            terms = logsumexp(terms + data.steps, axis=0)
        return jnp.where(data.observed, terms, 0.0)

    def area_sds(self, theta: Array) -> Array:
        """Of the spatial term along each column of `area_basis`."""
        variances = jnp.full(self.areas, _NO_VARIANCE)
        for field in self._space:
            allowed = np.abs(field.zero_sums @ self.area_basis).sum(axis=0) < 1e-8
            precisions = jnp.stack(field.weights(self.values(theta))) @ np.where(
                allowed, diagonals(field.structure, self.area_basis), 1.0
            )
            variances += allowed / precisions
        return jnp.sqrt(variances)

    def week_root(self, theta: Array) -> Array:
        """The Cholesky factor of the covariance of the time terms' sum."""
        covariance = _NO_VARIANCE * jnp.eye(self.weeks)
        for field in self._time:
            basis, weights = eigenbasis(field.structure), field.weights(self.values(theta))
            if len(weights) == 1:
                covariance += basis / diagonals(field.structure, basis) @ basis.T / weights[0]
            else:
                precision = jnp.tensordot(jnp.stack(weights), _pieces(field.structure, basis), 1)
                covariance += basis @ jnp.linalg.solve(precision, basis.T)
        return jnp.linalg.cholesky(covariance)

    def path_prior(self, theta: Array) -> tuple[Array, Number, Array]:
        """For theta of (innovation sd, rho) on the last axis: the weights of `path_pieces`,
        theta's normalised log density, and half the log determinant of that precision."""
        pairs = list(zip(self.path_priors, jnp.moveaxis(theta, -1, 0), strict=True))
        step_sd, rho = (prior.value(part) for prior, part in pairs)
        sd = step_sd / jnp.sqrt(1 - rho**2)
        log_density = sum(_bounded(*pair) for pair in pairs) - self._path_constant
        weights = jnp.stack(self._path.weights(sd, rho), axis=-1)
        return weights, log_density, self._path.log_det(sd, rho) / 2


def _bounded(prior: Prior, theta: Array) -> Array:
    inside = (prior.lower < theta) & (theta < prior.upper)
    return jnp.where(inside, prior.log_density(theta), -jnp.inf)


def _pieces(structure: Structure, basis: np.ndarray) -> np.ndarray:
    return np.array([(root @ basis).T @ (root @ basis) for root in structure.roots])


def _rule(prior: Prior, nodes: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Values across a prior's range, and their log masses."""
    edges = np.linspace(prior.lower, prior.upper, nodes + 1)
    theta = (edges[1:] + edges[:-1]) / 2
    return prior.value(theta), prior.log_density(theta) + np.log(edges[1] - edges[0])


def _inclusion_rule(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """On a grid of the sd among groups by a covariate's log odds: the log prior, and the chance
    that a group includes the covariate, with the group's own departure integrated out."""
    sds, log_masses = _rule(prior, 32)
    odds, departures = np.linspace(-5, 5, 25), np.linspace(-6, 6, 121)
    weights = special.softmax(-(departures**2) / 2)
    chance = special.expit(INCLUSION_SD * odds[:, None] + sds[:, None, None] * departures) @ weights
    return np.stack(np.broadcast_arrays(log_masses[:, None], -(odds**2) / 2)), chance
