"""The log posterior of the hyperparameters, as a function that remembers where it has been."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import FitError
from covidst_dist.inference.checkpoint import Checkpoint, Journal
from covidst_dist.inference.coordinates import Coordinates
from covidst_dist.inference.gradient import STEP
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
            if not known:
                return self.propagation.settle(
                    theta, self.propagation.first_sites(theta), tolerance
                )
            sites, mean = self._start_near(position, known)
            return self.propagation.settle(theta, sites, tolerance, mean)

        point = Point(*self._journal.step(settle, lambda saved: np.allclose(saved[0], theta)))
        self.sweeps += int(point.sweeps)
        point = point._replace(
            position=position,
            gradient=point.gradient @ jacobian,
            information=jacobian.T @ point.information @ jacobian,
        )
        if self.propagation.solver.draws:
            return self.anchored(point, known[0]) if known else point._replace(log_density=0.0)
        if not np.isfinite(point.log_density):
            raise FitError(
                "The evidence is not finite. Check for extreme counts, or simplify the model."
            )
        return point

    def values(self, positions: Array) -> Array:
        """Hyperparameters on their natural scale, for positions in rows."""
        values = self.propagation.latent.values(self.coordinates.theta(positions).T)
        return np.column_stack(list(values.values()))

    def anchored(self, point: Point, start: Point) -> Point:
        """Where the solver has no determinant, give a point its log density from another's.

        The prior is exact, and the evidence follows from the gradients at both. It is taken as
        quadratic in the position, but over a long step along a plateau in the share itself.
        """
        if not self.propagation.solver.draws:
            return point
        coordinates, steps = self.coordinates, STEP * np.eye(len(point.position))
        is_long = (np.abs(point.position - start.position) > 1) & coordinates.is_share

        def prior_and_values(position: Array) -> Array:
            log_prior = self.propagation.latent.log_prior(coordinates.theta(position))
            natural = list(map(coordinates.natural, range(len(position)), position))
            return np.append(log_prior, np.where(is_long, natural, position))

        slopes = []
        for end in start, point:
            local = np.array(
                [
                    prior_and_values(end.position + h) - prior_and_values(end.position - h)
                    for h in steps
                ]
            ) / (2 * STEP)
            slopes.append((end.gradient - local[:, 0]) / local[:, 1:].diagonal())
        change = prior_and_values(point.position) - prior_and_values(start.position)
        rise = change[0] + np.mean(slopes, axis=0) @ change[1:]
        return point._replace(log_density=start.log_density + rise)

    def _start_near(self, position: Array, known: list[Point]) -> tuple[Array, Array]:
        """The nearest point's sites and mean, plus the trend among its neighbours."""
        if len(known) == 1:
            return known[0].sites, known[0].mean
        whiten = np.linalg.cholesky(known[0].information)
        offsets = (np.array([point.position for point in known]) - position) @ whiten
        distances = (offsets**2).sum(axis=1)
        nearest, *others = np.argsort(distances, kind="stable")[: 2 * len(position) + 2]
        spans = offsets[others] - offsets[nearest]
        # Far points say little about the slope here, and short spans amplify unsettled sites.
        penalty = 0.02 * distances[others] ** 2 / max(distances[nearest], 1e-9) + 0.01
        shares = np.linalg.solve(spans @ spans.T + np.diag(penalty), -spans @ offsets[nearest])
        base = known[nearest]
        sites, mean = base.sites.copy(), base.mean.copy()
        for share, other in zip(shares, others, strict=True):
            sites += share * (known[other].sites - base.sites)
            mean += share * (known[other].mean - base.mean)
        plausible = (sites[0] > base.sites[0] / 3) & (sites[0] < 3 * base.sites[0])
        return np.where(plausible, sites, base.sites), mean
