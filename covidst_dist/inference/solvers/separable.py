"""A preconditioner for the interaction: the exact inverse had the site precisions been separable.

With w close to (one value by place) x (one by week), eigenvectors over the weeks leave one sparse
spatial system for each mode. Modes with like eigenvalues share a factorisation.
"""

import numpy as np
from scipy import linalg, sparse

from covidst_dist.core import ldl
from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field

#: The most by which eigenvalues that share a factorisation may differ.
_SHARED_RATIO = 2.5


class Separable:
    def __init__(self, field: Field, to_areas: sparse.csr_array) -> None:
        assert field.across
        self._to_areas, self._weekly_sums = to_areas, field.across.zero_sums
        self._sums_over_weeks = field.structure.zero_sums.nnz > 0
        parts = [abs(root) for root in (*field.across.roots, to_areas)]
        lower = sparse.tril(
            sum(part.T @ part for part in parts) + sparse.eye_array(field.across.size), format="coo"
        )
        self._entries = lower.row, lower.col
        self._pattern = ldl.Pattern(field.across.size, *self._entries)

    def factorise(
        self, along: Array, across: sparse.csr_array, site_precision: Array, of_level: float | None
    ) -> "SeparableFactor":
        """For the precisions over weeks and places, and site precisions by area and week.

        Where the interaction sums to zero over the weeks, it is tied to the area effects through
        weeks of unequal weight. If an area effect with the precision `of_level`, relative to
        `across`, can take a mode's mean, the modes are made orthogonal to it instead.
        """
        by_week, by_area = (site_precision.mean(axis) for axis in (0, 1))
        # Weeks and areas without counts would make the bases singular.
        by_week, by_area = by_week / by_week.mean() + 1e-4, by_area + 1e-4 * by_area.mean()
        weeks = len(by_week)
        allowed = np.eye(weeks)
        if self._sums_over_weeks:
            allowed = linalg.null_space([np.ones(weeks) if of_level is None else by_week])
            along = along + (of_level or 0) / weeks**2
        values, vectors = linalg.eigh(allowed.T @ along @ allowed, allowed.T * by_week @ allowed)
        of_sites = (self._to_areas.T @ (self._to_areas * by_area[:, None])).tocsr()[self._entries]
        of_prior, starts, factors = across[self._entries], [0], []
        while starts[-1] < len(values):
            first = starts[-1]
            starts.append(int(np.searchsorted(values, _SHARED_RATIO * values[first], "right")))
            shared = np.sqrt(values[first] * values[starts[-1] - 1])
            factors.append(self._pattern.factorise(shared * of_prior + of_sites))
        return SeparableFactor(allowed @ vectors, starts, factors, self._weekly_sums)


class SeparableFactor:
    def __init__(
        self, modes: Array, starts: list[int], factors: list[ldl.Factor], sums: sparse.csr_array
    ) -> None:
        self.modes, self._starts, self._factors, self._sums = modes, starts, factors, sums
        # The sums cover separate components, so one solve gives the response to each of them.
        responses = [factor.solve(sums.sum(axis=0)) for factor in factors]
        shares = [r / np.maximum(sums.T @ (sums @ r), 1e-300) for r in responses]
        self._shares = np.repeat(np.column_stack(shares), np.diff(starts), axis=1)[..., None]

    def solve(self, right: Array) -> Array:
        """By place, mode and right-hand side, keeping each week's zero sums."""
        groups = np.split(right, self._starts[1:-1], axis=1)
        solved = np.concatenate(
            [f.solve(g) for f, g in zip(self._factors, groups, strict=True)], axis=1
        )
        if self._sums.nnz:
            totals = self._sums.T @ (self._sums @ solved.reshape(len(solved), -1))
            solved -= self._shares * totals.reshape(solved.shape)
        return solved
