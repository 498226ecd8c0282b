"""The reference engine: NUTS on the same declaration."""

import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Cavities, Posterior
from covidst_dist.inference import jax_setup
from covidst_dist.inference.chains import run_chains
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.from_draws import evenly, posterior_of, shuffled
from covidst_dist.inference.integration import representatives
from covidst_dist.inference.propagation import Propagation
from covidst_dist.inference.solvers import solver_for
from covidst_dist.inference.whitening import Whitening
from covidst_dist.model.latent import LatentModel

_STORED_DRAWS = 1000


class _Target:
    """The posterior over one vector: theta, scaled coefficients, then each field's white noise."""

    def __init__(self, latent: LatentModel) -> None:
        self._latent = latent
        self._whitenings = [Whitening(field) for field in latent.fields]
        sizes = [len(latent.priors), len(latent.regression.terms)]
        sizes += [math.prod(whitening.shape) for whitening in self._whitenings]
        self._cuts = np.cumsum(sizes)
        self.start = np.zeros(self._cuts[-1])
        self.start[: sizes[0]] = [prior.start for prior in latent.priors.values()]
        self._lower, self._upper = (
            np.array([[p.lower, p.upper] for p in latent.priors.values()]).reshape(-1, 2).T
        )
        self._centre = np.eye(sizes[1])[0] * latent.observations.baseline

    def record(self, position: jax.Array) -> jax.Array:
        """Theta, and then the latent vector."""
        return jnp.concatenate(self._unpack(position)[:2])

    def potential(self, position: jax.Array) -> jax.Array:
        latent, observations = self._latent, self._latent.observations
        theta, vector, log_density = self._unpack(position)
        coefficients = vector[latent.coefficients]
        log_density += latent.log_prior(theta)
        log_density -= coefficients @ coefficients / (2 * latent.coefficient_variance)
        eta = latent.regression.matrix[observations.cells] @ coefficients
        for field, span in zip(latent.fields, latent.spans, strict=True):
            entries, weights = (part[observations.cells] for part in field.by_cell(latent.shape))
            eta += (weights * vector[span][entries]).sum(axis=1)
        spread = latent.spread(latent.values(theta))
        for batch in observations.batches(len(observations)):
            log_density += batch.log_density(eta[batch.rows], spread).sum()
        return -log_density

    def _unpack(self, position: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        free, scaled, *whites = jnp.split(position, self._cuts[:-1])
        # A hard bound on theta would show up as divergences, so it is approached smoothly.
        above, below = free - self._lower, free - self._upper
        theta = self._lower + jax.nn.softplus(above) - jax.nn.softplus(below)
        log_density = (jax.nn.log_sigmoid(above) + jax.nn.log_sigmoid(-below)).sum()
        values, parts = self._latent.values(theta), []
        for whitening, white in zip(self._whitenings, whites, strict=True):
            part, own = whitening(white.reshape(whitening.shape), values)
            parts.append(part)
            log_density += own
        coefficients = self._centre + self._latent.observations.unit * scaled
        return theta, jnp.concatenate([*parts, coefficients]), log_density


def fit(latent: LatentModel, seed: int, checkpoint: Checkpoint | None) -> Posterior:
    jax_setup.configure()
    target = _Target(latent)
    chains, divergences = run_chains(
        target.potential, target.record, target.start, latent.model.draws, seed, checkpoint
    )
    thetas, vectors = np.split(chains.reshape(-1, chains.shape[-1]), [len(latent.priors)], axis=1)
    predictor, values = latent.predictor(vectors.T).T, latent.values(thetas.T)
    watched = np.column_stack([*values.values(), vectors[:, latent.coefficients], predictor])
    watched = watched.reshape(*chains.shape[:2], -1)
    kept = evenly(len(vectors), _STORED_DRAWS)
    pieces = np.array_split(watched, -(-watched.shape[-1] // 1000), axis=-1)
    diagnostics = {
        "engine": "nuts",
        "solver": "none",
        "device": jax.devices()[0].device_kind,
        "draws": len(vectors),
        "r_hat": float(max(split_gelman_rubin(piece).max() for piece in pieces)),
        # Antithetic chains can make the estimate negative; they are better than independent.
        "ess": float(min(abs(effective_sample_size(piece)).min() for piece in pieces)),
        "divergences": divergences,
    }
    return posterior_of(
        latent,
        thetas,
        vectors,
        predictor,
        _cavities(latent, thetas, kept),
        diagnostics,
        {"latent_draws": (("latent_entry", "draw"), vectors[kept].T)},
    )


def draw(
    latent: LatentModel, stored: xr.Dataset, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    vectors = stored["latent_draws"].values
    return (vectors[:, chosen] for chosen in shuffled(vectors.shape[1], count, rng))


def _cavities(latent: LatentModel, thetas: Array, candidates: Array) -> list[Cavities]:
    """Leave-one-out predictors by site removal, at a few draws that stand for all of theta.

    Reweighting the draws instead fails whenever an effect rests on one count.
    """
    chosen, weights = np.zeros(1, int), np.ones(1)
    if latent.priors:
        sample = np.column_stack(list(latent.values(thetas.T).values()))
        equal = np.full(len(sample), 1 / len(sample))
        chosen, weights = representatives(sample[candidates], sample, equal)
    propagation = Propagation(latent, solver_for(latent))
    found, sites = [], propagation.first_sites(thetas[0])
    for theta, weight in zip(thetas[candidates[chosen]], weights, strict=True):
        point = propagation.settle(theta, sites)
        found.append(propagation.cavities(point, weight))
        sites = point.sites
    return found
