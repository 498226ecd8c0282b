"""The hyperparameters' posterior, traced along one ridge for each of them.

A ridge moves one hyperparameter, holds the less certain ones, and lets the more certain ones
follow to their best values. Positions along different ridges are then close to independent, and
each ridge has its own shape: the long plateau of a share near 1 is followed to its end.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.mode import Mode, climb
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.surface import Surface

#: A fall in log density past which a tail no longer matters.
_NEGLIGIBLE_DROP = 5.0
_LONGEST_FIRST_STEP = 2.0
#: In squared sds: how far one Newton step is trusted, and how near a search must come.
_OFF_THE_RIDGE = 1.0
_NEAR_THE_CREST = 0.02


class _Knot(NamedTuple):
    """A place on a ridge, relative to the mode."""

    along: float
    log_density: float
    slope: float
    offset: Array


@dataclass(frozen=True)
class Ridge:
    """A fine table along the ridge."""

    positions: Array
    log_density: Array
    offsets: Array

    @property
    def log_mass(self) -> float:
        highest = self.log_density.max()
        return highest + np.log(np.trapezoid(np.exp(self.log_density - highest), self.positions))

    def at(self, probabilities: Array) -> tuple[Array, Array]:
        """The offsets from the mode at these quantiles, and the log density there."""
        density = np.exp(self.log_density - self.log_density.max())
        mass = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(self.positions)))
        places = np.interp(probabilities, mass / mass[-1], self.positions)
        *offsets, log_density = (
            np.interp(places, self.positions, column)
            for column in (*self.offsets.T, self.log_density)
        )
        return np.array(offsets).T, log_density


class Tracer:
    """Traces every ridge on construction, the best-determined hyperparameter first."""

    def __init__(self, surface: Surface, mode: Mode) -> None:
        self._surface, self._centre = surface, mode.point
        self.points = [mode.point]
        self._crests: list[Point] = []
        #: A gamma prior has a sharp mode of its own, which may lie beyond a valley.
        self._may_have_two_modes = any(
            choice.family == "gamma" for choice in surface.propagation.latent.model.priors.values()
        )
        #: For each traced ridge: its direction, and the fall of the gradient per unit along it.
        self._traced: list[tuple[Array, Array]] = []
        order = np.argsort(np.linalg.inv(mode.curvature).diagonal())
        self.ridges = [self._trace(axis, mode.curvature) for axis in order]

    def _trace(self, axis: int, curvature: Array) -> Ridge:
        centre, size = self._centre, len(curvature)
        direction, self._crests = np.eye(size)[axis], [centre]
        for other, fall in self._traced:
            direction = direction - other * (fall @ direction) / (fall @ other)
        # With steps of sqrt(d) sds, d pairs of points can share the weight without the centre.
        sds = 1.1 * max(size, 2.5) ** 0.5
        guess = direction @ curvature @ direction
        middle = _Knot(0.0, 0.0, centre.gradient @ direction, np.zeros(size))
        knots, sides = [middle], [centre]
        for sign in (-1, 1):
            step = sign * min(sds / guess**0.5, _LONGEST_FIRST_STEP)
            walked, first = self._walk(axis, direction, middle, step, sds)
            if walked:
                knots, sides = knots + walked, [*sides, first]
                seen = (middle.slope - walked[0].slope) / walked[0].along
                guess = seen if seen > guess / 10 else guess
        sides.sort(key=lambda point: point.position[axis])
        low, high = sides[0], sides[-1]
        fall = (low.gradient - high.gradient) / (high.position[axis] - low.position[axis])
        self._traced.append((direction, fall if fall @ direction > 0 else curvature @ direction))
        return _tabulate(sorted(knots, key=lambda knot: knot.along), *self._room(axis))

    def _walk(
        self, axis: int, direction: Array, middle: _Knot, step: float, sds: float
    ) -> tuple[list[_Knot], Point]:
        """Knots on one side, out to where the tail is negligible or falls like a Gaussian's."""
        end = self._room(axis)[int(step > 0)]
        if abs(end) < 1e-6:
            return [], self._centre
        position = min(step, end, key=abs)
        knot, first = self._visit(position * direction, axis, direction)
        while knot.log_density < -2 * sds**2 and abs(position) > 1e-6:
            position *= max(sds / (-2 * knot.log_density) ** 0.5, 0.1)
            knot, first = self._visit(position * direction, axis, direction)
        knots = [middle, knot]
        while abs(end - knot.along) > 1e-6 and not self._tail_is_known(knots):
            last, stride = knot, knot.along
            if self._may_have_two_modes:
                stride = min(stride, np.sign(stride), key=abs)
            position = min(last.along + stride, end, key=abs)
            for _ in range(4):
                knot = self._visit(self._extend(axis, knots[-2], last, position), axis, direction)[
                    0
                ]
                # No cubic follows a step that runs into the wall of a prior.
                if knot.log_density > last.log_density - 4 * _NEGLIGIBLE_DROP:
                    break
                position = (position + last.along) / 2
            knots.append(knot)
        return knots[1:], first

    def _visit(self, offset: Array, axis: int, direction: Array) -> tuple[_Knot, Point]:
        """Evaluate one place, and let the traced hyperparameters follow.

        One Newton step with the mode's curvature does that where the ridge is straight. Where it
        bends away, they are searched for afresh.
        """
        centre = self._centre
        # The nearest place on this ridge, since a way through points far off it would mislead.
        target = centre.position + offset
        anchor = min(self._crests, key=lambda other: abs(other.position[axis] - target[axis]))
        point = self._surface.anchored(self._surface.at(target, self.points), anchor)
        self.points.append(point)
        gradient, shift, gain, distance = point.gradient, np.zeros(len(offset)), 0.0, 0.0
        for other, fall in self._traced:
            here, there = gradient @ other, centre.gradient @ other
            step = (here - there) / (fall @ other)
            shift, gradient = shift + step * other, gradient - step * fall
            gain += step * (here + there) / 2
            distance += step * (here - there)
        crest, slope = point, float(gradient @ direction)
        if distance > _OFF_THE_RIDGE:
            free = np.any([other for other, _ in self._traced], axis=0)
            crest = climb(self._surface, point, free, _NEAR_THE_CREST).point
            if crest is not point:
                crest = self._surface.anchored(crest, anchor)
                self.points.append(crest)
            shift, gain, slope = 0 * shift, 0.0, crest.gradient[axis]
        self._crests.append(crest)
        offset = crest.position - centre.position + shift
        return _Knot(
            offset[axis], crest.log_density - centre.log_density + gain, slope, offset
        ), point

    def _extend(self, axis: int, before: _Knot, last: _Knot, position: float) -> Array:
        """The others follow this hyperparameter's natural value, which levels off at a bound."""
        along = self._centre.position[axis] + np.array([before.along, last.along, position])
        a, b, c = self._surface.coordinates.natural(axis, along)
        share = min((c - b) / (b - a), (position - last.along) / (last.along - before.along))
        offset = last.offset + share * (last.offset - before.offset)
        offset[axis] = position
        return offset

    def _room(self, axis: int) -> tuple[float, float]:
        here = self._centre.position[axis]
        return self._surface.lower[axis] - here, self._surface.upper[axis] - here

    def _tail_is_known(self, knots: list[_Knot]) -> bool:
        last = knots[-1]
        drop = max(knot.log_density for knot in knots) - last.log_density
        if last.slope * last.along >= 0:
            return drop > 6 * _NEGLIGIBLE_DROP
        if self._may_have_two_modes:
            return drop > 3 * _NEGLIGIBLE_DROP
        # On a parabola this product is twice the drop; on a heavy tail it is less.
        steepness = -(last.slope + knots[0].slope) * last.along
        return drop > _NEGLIGIBLE_DROP or (drop > 1 and steepness > -1.8 * last.log_density)


def _tabulate(knots: list[_Knot], lowest: float, highest: float) -> Ridge:
    """Cubics through the values and slopes, and beyond the ends the nearest one's parabola."""
    x, y, slope, offset = (np.array(column) for column in zip(*knots, strict=True))
    span = x[-1] - x[0]
    ends = np.concatenate([[max(x[0] - 2 * span, lowest)], x, [min(x[-1] + 2 * span, highest)]])
    positions = np.interp(np.linspace(0, len(ends) - 1, 100 * len(ends)), range(len(ends)), ends)
    left = np.clip(np.searchsorted(x, positions) - 1, 0, len(x) - 2)
    width = x[left + 1] - x[left]
    share = (positions - x[left]) / width
    t = np.clip(share, 0, 1)
    rise = y[left + 1] - y[left]
    # Slopes far steeper than the rise would make the cubic invent a peak between the knots.
    limit = 3 * np.abs(rise) + 2
    start, end = (np.clip(slope[knot] * width, -limit, limit) for knot in (left, left + 1))
    inside = y[left] + t * rise + t * (1 - t) * ((1 - t) * (start - rise) + t * (rise - end))
    beyond = share - t
    tail = beyond * np.where(beyond > 0, end, start) + beyond**2 * np.minimum(end - start, 0) / 2
    tail = np.minimum(tail, 0)
    offsets = offset[left] + share[:, None] * (offset[left + 1] - offset[left])
    return Ridge(positions, inside + tail, offsets)
