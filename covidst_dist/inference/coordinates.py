"""The coordinates in which the hyperparameters' posterior is explored.

Where two sds explain the same variation, the data fix the sum of their squares and little else. In
their logs that is an L whose arms a search would miss; in the log of the total and the logit of
the share it is a straight ridge. The change has a constant Jacobian.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.maths import logistic, softplus

_SHARE_LIMIT = 16.0
#: With still less noise than this, rounding would swamp the cavities of a Gaussian response.
_LEAST_NOISE_SHARE = -10.0
_LEAST_TOTAL = -7.0


class Coordinates:
    def __init__(self, latent: LatentModel) -> None:
        self._priors = list(latent.priors.values())
        self._origin, lower, upper = (
            np.array([getattr(prior, name) for prior in self._priors])
            for name in ("start", "lower", "upper")
        )
        self.lower, self.upper = lower - self._origin, upper - self._origin
        names = list(latent.priors)
        #: The first of each pair holds the total, and the second its own share.
        self._pairs = [
            (names.index(a), names.index(b))
            for a, b in _rivals(latent)
            if a in names and b in names
        ]
        self.is_share = np.array([name.endswith(("_phi", "_lambda")) for name in names], bool)
        for total, share in self._pairs:
            self.is_share[share] = True
            self.lower[[total, share]] = _LEAST_TOTAL, -_SHARE_LIMIT
            self.upper[share] = _SHARE_LIMIT
            if names[share] == "noise_sd":
                self.lower[share] = _LEAST_NOISE_SHARE

    def theta(self, positions: Array) -> Array:
        """For one position, or for positions in rows. Zero is where the search starts."""
        theta = positions.T.copy()
        for total, share in reversed(self._pairs):
            own = theta[total] - softplus(-theta[share]) / 2
            theta[total], theta[share] = own - theta[share] / 2, own
        return theta.T + self._origin

    def jacobian(self, position: Array) -> Array:
        """Of theta, in rows, by the position."""
        jacobian = np.eye(len(position))
        for total, share in reversed(self._pairs):
            own = jacobian[total] + logistic(-position[share]) / 2 * jacobian[share]
            jacobian[total], jacobian[share] = own - jacobian[share] / 2, own
        return jacobian

    def natural(self, axis: int, along: Array) -> Array:
        """One coordinate as an sd, a share or a correlation, which levels off at its bounds."""
        if any(axis == share for _, share in self._pairs):
            return logistic(along)
        return self._priors[axis].value(self._origin[axis] + along)

    def mean(self, positions: Array, weights: Array) -> Array:
        """The position at which each natural value has its mean. A plateau would skew any other."""
        found = []
        for axis, along in enumerate(positions.T):
            grid = np.linspace(along.min(), along.max(), 1000)
            found.append(
                np.interp(weights @ self.natural(axis, along), self.natural(axis, grid), grid)
            )
        return np.array(found)


def _rivals(latent: LatentModel) -> list[tuple[str, str]]:
    pairs = [(f"{term}_sd", f"{term}_iid_sd") for term in latent.terms]
    if own := latent.observations.likelihood.hyperparameter:
        pairs.append(("space_sd" if latent.shape[1] == 1 else "interaction_sd", own))
    return pairs
