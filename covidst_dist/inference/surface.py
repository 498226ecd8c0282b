"""The log posterior of the hyperparameters, as a function that remembers where it has been."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.checkpoint import Checkpoint, Journal
from covidst_dist.inference.coordinates import Coordinates
from covidst_dist.inference.propagation import TOLERANCE, Point, Propagation


class Surface:
    def __init__(self, propagation: Propagation, checkpoint: Checkpoint | None) -> None:
        self.propagation = propagation
        self.coordinates = Coordinates(propagation.latent)
        self.lower, self.upper = self.coordinates.lower, self.coordinates.upper
        self.sweeps = 0
        self._journal = Journal(checkpoint, "point")

    def at(self, position: Array, known: list[Point], tolerance: float = TOLERANCE) -> Point:
        """Evaluate a position, within its bounds, starting from what the known points suggest."""
        position = np.clip(position, self.lower, self.upper)
        theta, jacobian = self.coordinates.theta(position), self.coordinates.jacobian(position)

        def settle() -> Point:
            sites = (
                self._sites_near(position, known) if known else self.propagation.first_sites(theta)
            )
            return self.propagation.settle(theta, sites, tolerance)

        point = Point(*self._journal.step(settle, lambda saved: np.allclose(saved[0], theta)))
        self.sweeps += int(point.sweeps)
        return point._replace(
            position=position,
            gradient=point.gradient @ jacobian,
            information=jacobian.T @ point.information @ jacobian,
        )

    def values(self, positions: Array) -> Array:
        """Hyperparameters on their natural scale, for positions in rows."""
        values = self.propagation.latent.values(self.coordinates.theta(positions).T)
        return np.column_stack(list(values.values()))

    def _sites_near(self, position: Array, known: list[Point]) -> Array:
        """The nearest point's sites, plus the trend among its neighbours."""
        if len(known) == 1:
            return known[0].sites
        whiten = np.linalg.cholesky(known[0].information)
        offsets = (np.array([point.position for point in known]) - position) @ whiten
        distances = (offsets**2).sum(axis=1)
        nearest, *others = np.argsort(distances, kind="stable")[: 2 * len(position) + 2]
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
