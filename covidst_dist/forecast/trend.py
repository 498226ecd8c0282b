"""Where the overall level goes next: a Bayesian ridge regression of its changes, a row a week.

All areas share a week's change, so it has as many observations as there are weeks. A model with a
row for each area would take fifty times the evidence from it, and learn its accidents by heart.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.features import overall_changes, overall_signals, user_columns
from covidst_dist.forecast.history import History
from covidst_dist.forecast.levels import level_variance

#: The scales that the evidence weighs, on the link scale: of the change that our own signals
#: explain, or that the user's columns do; and of the change that both leave.
_EXPLAINED_SDS = (0.1, 0.3, 0.9)
_RESIDUAL_SDS = np.geomspace(0.02, 2, 12)
#: Cases come in clumps, so a level is up to this many times as noisy as sampling would make it.
_CLUMPING = (1, 3, 9)
_TAIL_DEGREES = 4
#: The half-life over which a calm or a turbulent spell fades.
_SPELL_WEEKS = 4
_PASSES = 3
_FARTHEST_SIGNAL = 3.0


class Trend(NamedTuple):
    level: float
    sd: float

    def ahead(self, level: Array, lead: int) -> Array:
        """By week: the level that came `lead` weeks later, and at the end this forecast."""
        return np.r_[level[lead:], np.full(lead, self.level)]


def forecast_level(history: History, level: Array, lead: int) -> Trend:
    own = overall_signals(history, level) | {"level": level - np.nanmean(level)}
    given = overall_changes(user_columns(history))
    signals = _scaled(np.column_stack([*own.values(), *given.values()]))
    is_given = np.arange(signals.shape[1]) >= len(own)

    counted = history.counted
    noise = level_variance(history)
    rows = np.flatnonzero(counted[lead:] & counted[:-lead])
    x, change = signals[rows], level[rows + lead] - level[rows]
    grid = np.array(list(product(_EXPLAINED_SDS, _EXPLAINED_SDS, _RESIDUAL_SDS, _CLUMPING)))
    precisions = np.where(is_given, len(given) / grid[:, 1:2] ** 2, len(own) / grid[:, :1] ** 2)
    precisions /= lead
    variances = grid[:, 2:3] ** 2 + grid[:, 3:] * (noise[rows] + noise[rows + lead])
    # Where few weeks have been seen, a change of about a fifth a week is expected.
    log_prior = -0.5 * np.log(grid[:, 2] / (0.2 * lead**0.5)) ** 2

    # Each pass weighs the weeks by the errors of the last: calm spells count more, outliers less.
    nearness = 0.5 ** (np.abs(np.r_[rows, len(level)][:, None] - rows) / _SPELL_WEEKS)
    trust = np.ones(len(rows))
    for _ in range(_PASSES):
        means, covariances, log_evidence = _regress(x, change, trust / variances, precisions, lead)
        shares = np.exp(log_evidence + log_prior - (log_evidence + log_prior).max())
        shares /= shares.sum()
        squares = (change - x @ (shares @ means)) ** 2 / (shares @ variances)
        tempered = np.minimum(squares, _FARTHEST_SIGNAL**2)
        volatility = (nearness @ tempered + 1) / (nearness.sum(axis=1) + 1)
        trust = (_TAIL_DEGREES + 1) / (_TAIL_DEGREES * volatility[:-1] + squares)
    now = signals[-1]
    steps = means @ now
    step = shares @ steps
    # The level stands still over weeks without counts, though the epidemic does not.
    stale = len(counted) - 1 - np.flatnonzero(counted)[-1]
    # Of the two weeks' noise, that of the sampling ahead is left to the likelihood.
    unexplained = grid[:, 2] ** 2 * (1 + stale / lead) + (2 * grid[:, 3] - 1) * noise[-1 - stale]
    variance = shares @ (
        volatility[-1] * unexplained + covariances @ now @ now + (steps - step) ** 2
    )
    return Trend(float(level[-1] + step), float(variance**0.5))


def _regress(
    x: Array, y: Array, weights: Array, precisions: Array, lead: int
) -> tuple[Array, Array, Array]:
    """For each row of weights and prior precisions: the posterior, and the log evidence.

    Changes over several weeks overlap, so each counts as that fraction of an observation.
    """
    weighted = x.T * weights[:, None, :] / lead
    posterior = weighted @ x + precisions[:, :, None] * np.eye(x.shape[1])
    covariances = np.linalg.inv(posterior)
    pull = weighted @ y
    means = np.einsum("gij,gj->gi", covariances, pull)
    log_evidence = (
        (np.log(weights).sum(axis=1) - weights @ y**2) / lead
        + (means * pull).sum(axis=1)
        + np.log(precisions).sum(axis=1)
        - np.linalg.slogdet(posterior)[1]
    )
    return means, covariances, log_evidence / 2


def _scaled(signals: Array) -> Array:
    """Not centred, so that no change in any signal forecasts no change in the level."""
    known = np.isfinite(signals)
    signals = np.where(known, signals, 0.0)
    size = np.sqrt((signals**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return np.clip(signals / np.where(size > 1e-9, size, 1), -_FARTHEST_SIGNAL, _FARTHEST_SIGNAL)
