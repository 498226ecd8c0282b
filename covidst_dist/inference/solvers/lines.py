"""The interaction at one place over all weeks, given everything else.

That conditional is banded and cheap, and holds much of each cell's variance. Only the rest need be
estimated from draws (Rao and Blackwell). Where each week sums to zero, a line moves against the
mean of its component.
"""

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field


class Lines:
    def __init__(
        self,
        field: Field,
        bands: Array,
        across: Array,
        site_precision: Array,
        to_areas: sparse.csr_array,
    ) -> None:
        """From the bands over weeks, the diagonal across places, and sites by area and week."""
        assert field.across
        sums = field.across.zero_sums
        self._sums, self._share = sums, sums.T @ (1 / sums.sum(axis=1))
        share, sites = self._share[:, None], (to_areas * to_areas).T @ site_precision
        sites = sites * (1 - 2 * share) + share**2 * (sums.T @ (sums @ sites))
        #: By band, week and place: the pivots, and then the unit factor's diagonals.
        self._factor = _factorise(bands[..., None] * across, sites.T)
        variance = _inverse_diagonal(self._factor)
        self._to_zero_sum = np.zeros_like(variance)
        if field.structure.zero_sums.nnz:
            response = self._solve(np.ones((*variance.shape, 1)))[..., 0]
            self._to_zero_sum = response / response.sum(axis=0)
            variance -= self._to_zero_sum * response
        #: Each area follows the line that it reads most of.
        columns, loadings = field.loadings or (to_areas.indices[:, None], to_areas.data[:, None])
        self._place = columns[np.arange(len(columns)), loadings.argmax(axis=1)]
        self._loading = loadings.max(axis=1) * (1 - self._share[self._place])
        #: By cell.
        self.variance = (variance[:, self._place] * self._loading**2).ravel()

    def own_part(self, noise: Array) -> Array:
        """For draws that solve H x = noise: what each cell's own line adds to it, by cell."""
        places, weeks, count = len(self._share), self._factor.shape[1], noise.shape[1]
        grid = noise.reshape(weeks, places, count)
        if self._sums.nnz:
            flat = grid.swapaxes(0, 1).reshape(places, -1)
            means = self._share[:, None] * (self._sums.T @ (self._sums @ flat))
            grid = grid - means.reshape(places, weeks, count).swapaxes(0, 1)
        solved = self._solve(grid)
        solved -= self._to_zero_sum[..., None] * solved.sum(axis=0)
        return (solved[:, self._place] * self._loading[:, None]).reshape(-1, count)

    def _solve(self, right: Array) -> Array:
        (pivots, *below), solved = self._factor[..., None], right.copy()
        for t in range(len(solved)):
            for gap, band in enumerate(below[:t], 1):
                solved[t] -= band[t - gap] * solved[t - gap]
        solved /= pivots
        for t in reversed(range(len(solved))):
            for gap, band in enumerate(below[: len(solved) - 1 - t], 1):
                solved[t] -= band[t] * solved[t + gap]
        return solved


def _factorise(bands: Array, sites: Array) -> Array:
    # Without counts a walk's level is free. The zero sum removes it, and this keeps it finite.
    bands[0] = bands[0] * (1 + 1e-10) + sites
    width, weeks = bands.shape[:2]
    for t in range(weeks):
        column = bands[1 : weeks - t, t].copy()
        bands[1:width, t] /= bands[0, t]
        for gap in range(1, len(column) + 1):
            bands[: len(column) - gap + 1, t + gap] -= bands[gap, t] * column[gap - 1 :]
    return bands


def _inverse_diagonal(factor: Array) -> Array:
    """Takahashi's recursion on a window of the inverse that slides towards the first week."""
    width, weeks, places = factor.shape
    window, diagonal = np.zeros((width, width, places)), np.empty((weeks, places))
    for t in reversed(range(weeks)):
        window[1:, 1:] = window[:-1, :-1].copy()
        window[0, 1:] = window[1:, 0] = -(window[1:, 1:] * factor[1:, t]).sum(axis=1)
        window[0, 0] = diagonal[t] = 1 / factor[0, t] - (window[0, 1:] * factor[1:, t]).sum(axis=0)
    return diagonal
