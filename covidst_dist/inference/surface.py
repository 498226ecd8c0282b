"""The log posterior of the hyperparameters, as a function that remembers where it has been."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.checkpoint import Checkpoint, Journal
from covidst_dist.inference.propagation import TOLERANCE, Point, Propagation


class Surface:
    def __init__(self, propagation: Propagation, checkpoint: Checkpoint | None) -> None:
        self.propagation = propagation
        priors = propagation.latent.priors.values()
        self.start, self.lower, self.upper = (
            np.array([getattr(prior, name) for prior in priors])
            for name in ("start", "lower", "upper")
        )
        self.sweeps = 0
        self._journal = Journal(checkpoint, "point")

    def at(self, theta: Array, known: list[Point], tolerance: float = TOLERANCE) -> Point:
        """Evaluate theta, within its bounds, starting from what the known points suggest."""
        theta = np.clip(theta, self.lower, self.upper)

        def settle() -> Point:
            return self.propagation.settle(theta, self._sites_near(theta, known), tolerance)

        point = Point(*self._journal.step(settle, lambda saved: np.allclose(saved[0], theta)))
        self.sweeps += int(point.sweeps)
        return point

    def values(self, thetas: Array) -> Array:
        """Hyperparameters on their natural scale, for thetas in rows."""
        values = self.propagation.latent.values(thetas.T)
        return np.array(list(values.values())).T.reshape(thetas.shape)

    def _sites_near(self, theta: Array, known: list[Point]) -> Array:
        """The nearest point's sites, plus the trend among its neighbours."""
        if not known:
            return self.propagation.first_sites(theta)
        if len(known) == 1:
            return known[0].sites
        whiten = np.linalg.cholesky(known[0].information)
        offsets = (np.array([point.theta for point in known]) - theta) @ whiten
        distances = (offsets**2).sum(axis=1)
        nearest, *others = np.argsort(distances, kind="stable")[: 2 * len(theta) + 2]
        spans = offsets[others] - offsets[nearest]
        # Far points say little about the slope here, and short spans amplify unsettled sites.
        penalty = 0.02 * distances[others] ** 2 / max(distances[nearest], 1e-9) + 0.01
        shares = np.linalg.solve(spans @ spans.T + np.diag(penalty), -spans @ offsets[nearest])
        base = known[nearest]
        sites = base.sites + sum(
            share * (known[other].sites - base.sites)
            for share, other in zip(shares, others, strict=True)
        )
        plausible = (sites[0] > base.sites[0] / 3) & (sites[0] < 3 * base.sites[0])
        return np.where(plausible, sites, base.sites)
