"""Draws of a field from its prior, one axis at a time."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field, Structure


class _Axis:
    """Turns columns of white noise, with an entry for each row of the roots, into draws."""

    def __init__(self, structure: Structure, weights: Array, *, level: bool) -> None:
        from covidst_dist.core.ldl import Pattern

        self._structure, self._level = structure, level
        pieces = zip(weights, structure.roots, strict=True)
        self.root = sparse.vstack([weight**0.5 * root for weight, root in pieces], "csr")
        precision = self.root.T @ self.root
        # The jitter acts only along the zero sums, which are then removed.
        lower = sparse.tril(precision + sparse.diags_array(1e-14 * precision.diagonal()), format="coo")
        self._factor = Pattern(structure.size, lower.row, lower.col).factorise(lower.data)

    def __call__(self, noise: Array) -> Array:
        draws, sums, free = self._factor.solve(self.root.T @ noise), self._structure.zero_sums, self._structure.free
        draws -= sums.T @ (sums @ draws / sums.sum(axis=1)[:, None])
        if self._level and free is not None:
            draws -= free @ np.linalg.lstsq(free, draws)[0]
        return draws


class PriorSampler:
    def __init__(self, field: Field, weights: Sequence[float] | Array, *, level: bool = False) -> None:
        """With `level`, draws have no trend along the directions in which the prior is vague."""
        self._field = field
        along, across = field.split_weights(np.asarray(weights))
        self._along = _Axis(field.structure, along, level=level)
        self._across = field.across and _Axis(field.across, across, level=level)

    def __call__(self, rng: np.random.Generator) -> Array:
        rows = self._along.root.shape[0]
        if not self._across:
            return self._along(rng.standard_normal((rows, 1))).ravel()
        # The weeks go first, which leaves fewer columns for the larger axis.
        over_weeks = self._along(rng.standard_normal((rows, self._across.root.shape[0])))
        draw = self._across(over_weeks.T).T.ravel()
        return draw - draw.mean() if self._field.sums_to_zero else draw
