"""How a latent model splits into weekly blocks, a border and a corner.

The state of a week is its interaction, if any, and then one entry for each time field. All else is
in the corner: area fields, coefficients, Lagrange multipliers, and the release of each pin that
keeps the core definite.

Where each area's interaction sums to zero over the weeks, the state holds that interaction plus
the area's effect, which a random walk cannot see. The zero sum then says that the state's mean is
the area's effect, and the border needs one column for each area rather than two.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, null_space

from covidst_dist.core.arrays import Array
from covidst_dist.model.field import Field
from covidst_dist.model.latent import LatentModel


class Layout(NamedTuple):
    """The fixed arrays. A block holds one week, or two where a walk is of the second order."""

    #: For each piece of the core, by block: its time matrix within, and towards the next block.
    within: Array
    towards_next: Array
    #: For each piece, its matrix on the state of one week.
    on_state: Array
    #: Orthonormal columns: what sums to zero within each block.
    constraints: Array
    #: By block and week: 1, or 0 for a week that only fills the last block.
    is_week: Array
    #: The border's columns read, in turn: the covariates, by block, week and area;
    covariates: Array
    #: these combinations of areas;
    area_columns: Array
    #: these vectors on the state, summed over the weeks;
    sums: Array
    #: and these entries of the first week's state.
    pins: Array
    #: Each column of the border, in terms of the corner's variables.
    to_border: Array
    #: What has been added to the state of every week, in terms of the corner's variables.
    moved: Array


class Arrangement:
    """The layout, with the maps between it and the latent vector."""

    def __init__(self, latent: LatentModel) -> None:
        self._latent = latent
        areas, self.weeks = latent.shape
        axes = [field.axis for field in latent.fields]
        self._in_core = [
            k for axis in ("cell", "week") for k in np.flatnonzero(np.array(axes) == axis)
        ]
        self.has_cells = "cell" in axes
        self.core_pieces = np.flatnonzero(np.isin(latent.field_of_piece, self._in_core))
        entries = [np.r_[latent.spans[k]].reshape(self.weeks, -1) for k in self._in_core]
        #: By week and state entry, the place in the latent vector.
        self.core_entries = np.hstack(entries)
        #: The other places: area fields, then coefficients.
        self.static = np.setdiff1d(np.arange(latent.size), self.core_entries)
        self._owner = np.repeat(self._in_core, [part.shape[1] for part in entries])
        in_time, on_state = self._pieces()
        self.span = max(1, *(np.ptp(matrix.nonzero(), axis=0).max(initial=0) for matrix in in_time))

        cell = latent.fields[self._in_core[0]] if self.has_cells else None
        weekly_sums = np.zeros((areas, 0))
        if cell and cell.across:
            weekly_sums = cell.across.zero_sums.toarray().T
            weekly_sums /= np.sqrt(weekly_sums.sum(axis=0))
        sums, pins = self._sums_and_pins(cell, weekly_sums)

        terms, size = len(latent.regression.terms), len(self._owner)
        by_area = [
            field.along_axis(np.eye(field.size)) for field in latent.fields if field.axis == "area"
        ]
        area_effect = np.hstack([*by_area, np.zeros((areas, terms))])
        area_columns, moved = np.eye(areas), np.zeros((size, len(self.static)))
        if cell and cell.structure.zero_sums.shape[0]:
            area_columns = weekly_sums
            moved[:areas] = area_effect - weekly_sums @ (weekly_sums.T @ area_effect)

        # The corner's variables: the static ones, the border's sums and pins, the static sums.
        static_sums = latent.zero_sums[:, self.static].toarray()
        static_sums = static_sums[static_sums.any(axis=1)]
        counts = sums.shape[1], pins.shape[1], len(static_sums)
        ties = np.vstack([-self.weeks * sums.T @ moved, 0 * pins.T @ moved, static_sums])
        #: Without the static variables' prior, which changes with the hyperparameters.
        self.corner = np.block(
            [
                [np.zeros((len(self.static),) * 2), ties.T],
                [ties, np.diag(np.repeat([0.0, 1, 0], counts))],
            ]
        )
        reads = np.vstack([np.eye(len(self.static))[-terms:], area_columns.T @ area_effect])
        on_areas = np.eye(size, areas) * self.has_cells
        self.layout = Layout(
            *self._banded(in_time),
            np.array(on_state),
            np.kron(np.eye(self.span), on_areas @ weekly_sums),
            self.by_block(np.ones(self.weeks)),
            self.by_block(latent.regression.matrix.reshape(self.weeks, areas, terms)),
            area_columns,
            sums,
            pins,
            block_diag(reads, np.eye(counts[0] + counts[1]), np.zeros((0, counts[2]))),
            np.pad(moved, [(0, 0), (0, len(ties))]),
        )

    def by_block(self, by_week: Array) -> Array:
        padded = np.pad(by_week, [(0, -self.weeks % self.span)] + [(0, 0)] * (by_week.ndim - 1))
        return padded.reshape(len(padded) // self.span, self.span, *by_week.shape[1:])

    def by_week(self, by_block: Array) -> Array:
        return by_block.reshape(-1, *by_block.shape[2:])[: self.weeks]

    def _pieces(self) -> tuple[list[sparse.csr_array], list[Array]]:
        in_time, on_state = [], []
        for k in sorted(self._in_core):
            field, place = self._latent.fields[k], np.ix_(self._owner == k, self._owner == k)
            matrix = np.zeros((len(self._owner),) * 2)
            matrix[place] = field.across.precision([1.0]).toarray() if field.across else 1
            in_time += [root.T @ root for root in field.structure.roots]
            on_state += [matrix] * len(field.structure.roots)
        return in_time, on_state

    def _sums_and_pins(self, cell: Field | None, weekly_sums: Array) -> tuple[Array, Array]:
        latent, areas = self._latent, self._latent.shape[0]
        identity = np.eye(len(self._owner))
        walks = [f.axis == "week" and f.zero_sums.shape[0] > 0 for f in latent.fields]
        sums = pins = identity[:, np.array(walks)[self._owner]]
        if cell and cell.sums_to_zero:
            sums = np.column_stack([sums, identity[:, :areas].sum(axis=1)])
        elif cell and cell.structure.zero_sums.shape[0]:
            free = null_space(weekly_sums.T) if weekly_sums.size else np.eye(areas)
            sums = np.hstack([sums, identity[:, :areas] @ free])
            # In every other area the counts hold the level of its random walk.
            exact = latent.observations.cells[latent.observations.width == 0]
            pins = np.hstack([pins, identity[:, np.setdiff1d(np.arange(areas), exact % areas)]])
        return sums / self.weeks, pins

    def _banded(self, in_time: list[sparse.csr_array]) -> tuple[Array, Array]:
        span = self.span
        bands = np.zeros((2, len(in_time), -(-self.weeks // span), span, span))
        for piece, matrix in enumerate(in_time):
            entries = matrix.tocoo()
            (block, row), (other, column) = divmod(entries.row, span), divmod(entries.col, span)
            upper = other >= block
            where = (other - block)[upper], piece, block[upper], row[upper], column[upper]
            bands[where] = entries.data[upper]
        return bands[0], bands[1]
