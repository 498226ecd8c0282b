"""DIC, WAIC and the leave-one-out scores, for each observation. Lower is better."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Draws, Posterior
from covidst_dist.inference.quadrature import (
    NODES,
    WEIGHTS,
    Tilted,
    log_evidence_by_cell,
    normal_rule,
    over_batches,
    tilt,
)
from covidst_dist.model.maths import Number
from covidst_dist.model.observations import Batch, Observations

CRITERIA = ("dic", "p_dic", "waic", "p_waic", "ls", "dss", "dss_in_sample", "dic3", "mspe")
_DRAWS_AT_ONCE = 250


def pointwise(observations: Observations, posterior: Posterior) -> dict[str, Array]:
    """Each criterion's terms, and `pit`. A count known as an interval has no DSS or MSPE.

    `influence` is about how many posterior sds the hyperparameters would move without the count.
    """
    own = observations.likelihood.hyperparameter
    spread = posterior.hyperparameters[own][0] if own else 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        batches = list(observations.batches())
        parts = list(over_batches(lambda batch: _score(batch, posterior, spread), batches))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def ls_numerical_error(observations: Observations, posterior: Posterior) -> float:
    """Where variances come from draws: the bias that halving them shows, plus the scatter."""
    if not posterior.halves:
        return 0.0
    ls, first, second = (
        -log_evidence_by_cell(observations, half).sum() for half in posterior.halves
    )
    return float(abs((first + second) / 2 - ls) + abs(first - second) / 2)


def _score(batch: Batch, posterior: Posterior, spread: float) -> dict[str, Array]:
    plug_in = batch.log_density(posterior.predictor.mean[batch.cells], spread)
    inside, outside, log_evidence = [], [], []
    for cavity in posterior.cavities:
        centre, variance = cavity.mean[batch.cells], cavity.variance[batch.cells]
        tilted = tilt(batch, centre, variance, cavity.spread)
        log_evidence.append(tilted.log_evidence)
        eta = centre + np.sqrt(variance) * NODES
        response = WEIGHTS @ _response_powers(batch, eta, cavity.spread)
        outside.append([*response, centre, variance + centre**2])
        if not isinstance(posterior.observed, Draws):
            tilted = tilted.reshaped(*posterior.observed[:, batch.rows])
            inside.append(cavity.weight * _expectations(batch, tilted, cavity.spread, plug_in))
    if isinstance(posterior.observed, Draws):
        inside = list(_expectations_from_draws(batch, *posterior.observed, plug_in))
    gain, gain_squared, ratio, *fitted = np.sum(inside, axis=0)

    # Leaving a count out also reweights the hyperparameters, by one over its evidence.
    weights, evidence = np.array([c.weight for c in posterior.cavities]), np.array(log_evidence)
    log_shares = np.log(weights)[:, None] - evidence
    shares = np.exp(log_shares - log_shares.max(axis=0))
    ls = log_shares.max(axis=0) + np.log(shares.sum(axis=0))
    *predicted, centre, square = np.einsum("ki,kmi->mi", shares / shares.sum(axis=0), outside)
    p_waic = gain_squared - gain**2
    return {
        "dic": -2 * plug_in - 4 * gain,
        "p_dic": -2 * gain,
        "waic": -2 * (plug_in + np.log(ratio) - p_waic),
        "p_waic": p_waic,
        "dic3": -2 * plug_in - 4 * gain + 2 * np.log(ratio),
        "mspe": np.where(batch.width, np.nan, fitted[1]),
        "ls": ls,
        "influence": np.sqrt(weights @ (evidence - weights @ evidence) ** 2),
        "dss": _dss(batch, *predicted),
        "dss_in_sample": _dss(batch, *fitted),
        "pit": _mid_pit(batch, centre, np.maximum(square - centre**2, 1e-300), spread, np.exp(-ls)),
    }


def _response_powers(batch: Batch, eta: Array, spread: Number) -> Array:
    """The expected error and squared error of a replicate of y."""
    mean, variance = batch.likelihood.moments(
        batch.size, np.minimum(eta, _largest_eta(batch)), spread
    )
    error = mean - batch.y
    return np.stack([error, variance + error * error])


def _largest_eta(batch: Batch) -> float:
    # Keeps a mean that nothing constrains from overflowing when it is squared.
    return 100.0 if batch.likelihood.discrete else np.inf


def _expectations(batch: Batch, rule: Tilted, spread: Number, plug_in: Array) -> Array:
    """The log likelihood is taken relative to the plug-in's, so that no digits are lost."""
    gain = rule.log_likelihood - plug_in
    powers = (
        gain,
        gain * gain,
        np.exp(np.minimum(gain, 700)),
        *_response_powers(batch, rule.eta, spread),
    )
    return np.array([rule.expect(values) for values in powers])


def _expectations_from_draws(
    batch: Batch, predictor: Array, spreads: Array, plug_in: Array
) -> Iterator[Array]:
    for first in range(0, len(predictor), _DRAWS_AT_ONCE):
        some = slice(first, first + _DRAWS_AT_ONCE)
        eta, spread = predictor[some, batch.rows], spreads[some, None]
        equal = np.broadcast_to(1 / len(predictor), eta.shape)
        rule = Tilted(eta, equal, batch.log_density(eta, spread), np.empty(0))
        yield _expectations(batch, rule, spread, plug_in)


def _dss(batch: Batch, error: Array, squared_error: Array) -> Array:
    if batch.width:
        return np.full(len(error), np.nan)
    variance = squared_error - error**2
    return error**2 / variance + np.log(variance)


def _mid_pit(batch: Batch, mean: Array, variance: Array, spread: float, own: Array) -> Array:
    """P(a replicate < y) + P(it equals y) / 2, with y left out.

    As eta grows, P(replicate <= y) falls in a step that may be far narrower than the cavity. A
    normal step has a closed form, and what is left over is local, so a few nodes integrate it.
    """
    likelihood, top = batch.likelihood, batch.y + batch.width
    place, sharpness = likelihood.peak(top, batch.size, spread)
    step = ndtr((place - mean) / np.sqrt(variance + 1 / sharpness))
    precision = 1 / variance + sharpness / 1.5
    nodes, weights = normal_rule(9)
    offset = (place - mean) * (sharpness / 1.5) / precision + nodes / np.sqrt(precision)
    eta = mean + offset
    rest = likelihood.cdf(top, batch.size, eta, spread) - ndtr((place - eta) * np.sqrt(sharpness))
    density = np.exp((nodes**2 - offset**2 / variance) / 2) / np.sqrt(variance * precision)
    return np.clip(
        step + weights @ (rest * density) - (own / 2 if likelihood.discrete else 0), 0, 1
    )
