"""A preconditioner for the interaction: the exact inverse had the site precisions been separable.

With w close to (one value by place) x (one by week), eigenvectors over the weeks leave one sparse
spatial system for each mode. Modes with like eigenvalues share a factorisation.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.spatial_systems import Solve, systems_for
from covidst_dist.model.field import Field

#: The most by which eigenvalues that share a factorisation may differ.
_SHARED_RATIO = 2.5


class SeparableFactor(NamedTuple):
    #: Weeks x modes.
    modes: Array
    solve: Solve


class Separable:
    def __init__(self, field: Field, to_areas: sparse.csr_array, device: Any) -> None:
        assert field.across
        self._to_areas = to_areas
        self._sums_over_weeks = field.structure.zero_sums.nnz > 0
        parts = [abs(root) for root in (*field.across.roots, to_areas)]
        lower = sparse.tril(
            sum(part.T @ part for part in parts) + sparse.eye_array(field.across.size), format="coo"
        )
        self._entries = lower.row, lower.col
        self._systems = systems_for(lower, field.structure.size, device)

    def factorise(
        self, along: Array, across: sparse.csr_array, site_precision: Array, of_level: float | None
    ) -> SeparableFactor:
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
        starts, shared = [0], []
        while starts[-1] < len(values):
            first = starts[-1]
            starts.append(int(np.searchsorted(values, _SHARED_RATIO * values[first], "right")))
            shared.append(np.sqrt(values[first] * values[starts[-1] - 1]))
        solve = self._systems.factorise(across[self._entries], of_sites, np.array(shared), starts)
        return SeparableFactor(allowed @ vectors, solve)
