"""Whether the chains agree, judged only on quantities that no relabelling changes."""

import numpy as np
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from scipy.special import ndtri
from scipy.stats import rankdata

from covidst_dist.core.arrays import Array
from covidst_dist.inference.groups.labels import together
from covidst_dist.inference.groups.sweep import Record

#: By measure: past the first value the chains have not converged, and past the second the draws
#: are of no use.
LIMITS = {"r_hat": (1.05, 1.2), "geweke": (5.0, np.inf), "partition_gap": (0.5, 0.9)}
LEAST_ESS = 100
_MOST_WATCHED = 600


def area_coefficients(draws: Record) -> Array:
    """By draw, area and covariate: the coefficient, averaged over the weeks."""
    return _by_area(draws, draws.coefficients.mean(axis=-1))


def measures(draws: Record) -> dict[str, float]:
    """The worst of each over the quantities that are watched."""
    own = area_coefficients(draws)
    overall = np.dstack([draws.log_likelihood, draws.intercept, draws.theta, own.mean(axis=2)])
    # An excluded effect ranks in the middle of one that spans zero, so selection is watched too.
    parts = overall, *map(_some, (own, _by_area(draws, draws.included), draws.predictor))
    scores = list(map(normal_scores, parts))
    watched = np.dstack(scores)
    return {
        "r_hat": float(split_gelman_rubin(watched).max()),
        "ess": float(sample_sizes(watched).min()),
        "geweke": float(np.abs(geweke(scores[0])).max()),
        "partition_gap": partition_gap(draws.group),
    }


def partition_gap(partitions: Array) -> float:
    """The most that two chains differ in how often a pair of areas shares a group."""
    return float(np.ptp([together(chain) for chain in partitions], axis=0).max())


def is_usable(found: dict[str, float]) -> bool:
    return all(found[name] <= limit for name, (_, limit) in LIMITS.items())


def has_converged(found: dict[str, float]) -> bool:
    is_within = all(found[name] <= limit for name, (limit, _) in LIMITS.items())
    return is_within and found["ess"] >= LEAST_ESS


def normal_scores(values: Array) -> Array:
    """For values by chain, draw and quantity. Ranks tame heavy tails (Vehtari et al. 2021).

    Ties, such as the zeros of an excluded covariate, are broken at random.
    """
    flat = values.reshape(-1, values.shape[-1])
    order = np.random.default_rng(0).permutation(len(flat))
    ranks = rankdata(flat[order], "ordinal", axis=0)[np.argsort(order)]
    return ndtri((ranks - 0.5) / len(flat)).reshape(values.shape)


def sample_sizes(scores: Array) -> Array:
    # Antithetic chains can make the estimate negative; they are better than independent.
    return np.abs(effective_sample_size(scores))


def geweke(scores: Array) -> Array:
    """By chain and quantity: the first tenth's mean less the last half's, in standard errors."""
    first, last = scores[:, : scores.shape[1] // 10], scores[:, scores.shape[1] // 2 :]
    centred = last - last.mean(axis=1, keepdims=True)
    # The chains' last halves together give the variance of a mean, times its length.
    sizes = np.minimum(sample_sizes(centred), centred[..., 0].size)
    spectrum = centred.var(axis=(0, 1)) * centred[..., 0].size / sizes
    error = np.sqrt(spectrum * (1 / first.shape[1] + 1 / last.shape[1]))
    return (first.mean(axis=1) - last.mean(axis=1)) / error


def _by_area(draws: Record, by_group: Array) -> Array:
    return np.take_along_axis(by_group, draws.group[..., None], axis=-2)


def _some(values: Array) -> Array:
    flat = values.reshape(*values.shape[:2], -1)
    return flat[..., np.random.default_rng(0).permutation(flat.shape[-1])[:_MOST_WATCHED]]
