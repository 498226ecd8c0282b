"""Draws of a field from its prior, one axis at a time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field, Structure

if TYPE_CHECKING:
    from covidst_dist.core.ldl import Pattern


@lru_cache(maxsize=8)
def _pattern(entries: bytes) -> "Pattern":
    """Kept, since the matrix-free solver draws from the same fields at every sweep."""
    from covidst_dist.core.ldl import Pattern

    rows, columns = np.frombuffer(entries, np.int64).reshape(2, -1)
    return Pattern(rows.max() + 1, rows, columns)


class _Axis:
    """Turns columns of white noise into draws along one axis."""

    def __init__(self, structure: Structure, weights: Array, *, level: bool) -> None:
        self._sums, self._free = structure.zero_sums, structure.free if level else None
        precision = structure.precision(weights)
        # The jitter acts only along the zero sums, which are then removed.
        jitter = sparse.diags_array(1e-12 * precision.diagonal())
        lower = sparse.tril(precision + jitter, format="coo")
        self._factor = _pattern(np.array(lower.coords, np.int64).tobytes()).factorise(lower.data)

    def __call__(self, noise: Array) -> Array:
        draws = self._factor.colour(noise)
        draws -= self._sums.T @ (self._sums @ draws / self._sums.sum(axis=1)[:, None])
        if self._free is not None:
            draws -= self._free @ np.linalg.lstsq(self._free, draws)[0]
        return draws


class PriorSampler:
    def __init__(
        self, field: Field, weights: Sequence[float] | Array, *, level: bool = False
    ) -> None:
        """With `level`, draws have no trend along the directions in which the prior is vague."""
        self._field = field
        along, across = field.split_weights(np.asarray(weights))
        self._along = _Axis(field.structure, along, level=level)
        self._across = field.across and _Axis(field.across, across, level=level)

    def __call__(self, rng: np.random.Generator) -> Array:
        draw = self._along(
            rng.standard_normal(self._field.size).reshape(self._field.structure.size, -1)
        )
        if self._across:
            draw = self._across(draw.T).T
        return draw.ravel() - draw.mean() * self._field.sums_to_zero
