"""The gradient of the hyperparameters' log posterior, from what a sweep has at hand."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.model.latent import LatentModel

STEP = 1e-4


def prior_terms_and_slopes(
    latent: LatentModel, theta: Array, squares: Array, variances: Variances, spread_scores: Array
) -> tuple[float, Array, Array]:
    """What the priors add to the log density; its whole gradient; and a rough information."""
    fields, owner = latent.fields, latent.field_of_piece

    def parts(at: Array) -> Array:
        values = latent.values(at)
        log_dets = [field.log_det(values) for field in fields]
        log_spread = np.log(latent.spread(values) or 1.0)
        return np.array([latent.log_prior(at), log_spread, *log_dets, *latent.weights(values)])

    here, cuts = parts(theta), [1, 2, 2 + len(fields)]
    slopes = np.array([parts(theta + h) - parts(theta - h) for h in STEP * np.eye(len(theta))]) / (
        2 * STEP
    )
    log_prior, _, log_dets, weights = np.split(here, cuts)
    d_prior, d_spread, d_log_dets, d_weights = np.split(slopes.reshape(-1, len(here)), cuts, 1)

    # Under the prior, a field's traces add up to its rank and to the slope of its determinant. So
    # the error of their estimate is known, and most of it is shared by the posterior's traces.
    ranks = np.array([field.rank for field in fields])
    traces, unshared = variances.traces, np.ones(len(fields))
    if variances.sampled:
        prior_traces = variances.sampled.prior_traces
        shared = np.bincount(owner, weights * traces) / np.bincount(owner, weights * prior_traces)
        traces, unshared = traces - shared[owner] * prior_traces, 1 - shared[:-1]
        # The whole fit's degrees of freedom are known far better than the interaction's own.
        freedom = ranks @ unshared - weights[:-1] @ traces[:-1] + len(latent.regression.terms)
        cells = [field.axis for field in fields].index("cell")
        unshared[cells] += (variances.sampled.freedom - freedom) / ranks[cells]
    total_score = spread_scores.sum()
    gradient = (d_prior + d_spread * total_score).ravel()
    gradient += (d_log_dets @ unshared - d_weights @ (squares + traces)) / 2

    # A field's degrees of freedom plus its penalty: each is half the curvature at the mode.
    used = np.maximum(ranks * unshared + np.bincount(owner, weights * (squares - traces))[:-1], 0)
    information = (d_log_dets * used / (4 * ranks**2)) @ d_log_dets.T + np.eye(len(theta)) / 2
    of_spread = min(spread_scores @ spread_scores, 2 * len(spread_scores) + abs(total_score))
    information += of_spread * d_spread @ d_spread.T
    for field, amount in zip(fields, used, strict=True):
        for name in filter(None, (field.shape, field.across_shape)):
            shape = list(latent.priors).index(name)
            information[shape, shape] += amount / 200
    return log_prior[0] + log_dets.sum() / 2, gradient, information
