"""The preconditioner's systems over places: one for each group of modes, solved side by side.

Each is a multiple of one sparse matrix plus another. A CPU factorises them sparsely. A GPU orders
the places into a band and cuts that into dense blocks. Both are exact, so they agree to rounding.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from covidst_dist.core import ldl
from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers import block_algebra as algebra

#: Groups are cut into tiles of this many modes, so that shapes seldom change and compile anew.
_TILE = 8
_SMALLEST_BLOCK = 128
#: The share of a GPU's memory that the blocks may take. Their factorisation needs as much again.
_MEMORY_SHARE = 0.25
_SMALL_GPU_BYTES = 8e9

#: Solves for right-hand sides by place, mode and column.
Solve = Callable[[Any], Any]


class Systems(Protocol):
    def factorise(self, scaled: Array, fixed: Array, scales: Array, starts: list[int]) -> Solve:
        """The modes from starts[g] to starts[g + 1] have the entries scales[g] * scaled + fixed."""


def systems_for(lower: sparse.coo_array, modes: int, device: Any) -> Systems:
    """For matrices with this lower triangle's pattern."""
    if device.platform != "cpu":
        banded = BandedSystems(lower)
        # Some of JAX's allocators keep no statistics.
        limit = (device.memory_stats() or {}).get("bytes_limit", _SMALL_GPU_BYTES)
        if banded.memory(modes) < _MEMORY_SHARE * limit:
            return banded
    return SparseSystems(lower)


class SparseSystems:
    def __init__(self, lower: sparse.coo_array) -> None:
        self._pattern = ldl.Pattern(lower.shape[0], lower.row, lower.col)

    def factorise(self, scaled: Array, fixed: Array, scales: Array, starts: list[int]) -> Solve:
        factors = [self._pattern.factorise(scale * scaled + fixed) for scale in scales]

        def solve(right: Any) -> Array:
            groups = np.split(np.asarray(right), starts[1:-1], axis=1)
            return np.concatenate([f.solve(g) for f, g in zip(factors, groups, strict=True)], 1)

        return solve


class _Tiles(NamedTuple):
    #: By block and row, the place; and by place, where it lies among all the rows.
    places: Any
    rank: Any
    #: By tile and slot, the mode; and by mode, where it lies among all the slots.
    modes: Any
    slots: Any


class BandedSystems:
    def __init__(self, lower: sparse.coo_array) -> None:
        size = lower.shape[0]
        order = reverse_cuthill_mckee((lower + lower.T).tocsr(), symmetric_mode=True)
        self._rank = np.argsort(order)
        ends = self._rank[lower.row], self._rank[lower.col]
        self._width = width = max(np.ptp(ends, axis=0).max(), min(_SMALLEST_BLOCK, size))
        self._places = np.pad(order, (0, -size % width)).reshape(-1, width)
        # A block's rows hold the block itself and the one to its right, where the band ends.
        rows, columns = np.concatenate(ends), np.concatenate(ends[::-1])
        columns -= rows // width * width
        self._entry = np.tile(np.arange(lower.nnz), 2)[columns >= 0]
        self._spot = (2 * width * rows + columns)[columns >= 0]
        padding = np.arange(size, self._places.size)
        self._padding = 2 * width * padding + padding % width

    def memory(self, modes: int) -> int:
        return 16 * (modes // _TILE + 24) * self._places.size * self._width

    def factorise(self, scaled: Array, fixed: Array, scales: Array, starts: list[int]) -> Solve:
        sizes = np.diff(starts)
        tiles = -(-sizes // _TILE)
        slots = np.arange(starts[-1]) + np.repeat(
            _TILE * (np.cumsum(tiles) - tiles) - starts[:-1], sizes
        )
        by_tile = np.pad(np.repeat(scales, tiles), (0, -tiles.sum() % _TILE), "edge")
        modes = np.zeros(len(by_tile) * _TILE, int)
        modes[slots] = np.arange(starts[-1])
        layout = jax.device_put(_Tiles(self._places, self._rank, modes.reshape(-1, _TILE), slots))
        entries = np.stack([scaled, fixed])[:, self._entry]
        factors = _factorise(layout, self._spot, entries, self._padding, by_tile)
        return lambda right: _solve(layout, factors, right)


@jax.jit
def _factorise(
    layout: _Tiles, spots: Array, entries: Array, padding: Array, scales: Array
) -> algebra.Elimination:
    blocks, width = layout.places.shape
    bands = jnp.zeros((2, blocks * width * 2 * width)).at[:, spots].set(entries)
    scaled, fixed = bands.at[1, padding].set(1).reshape(2, blocks, width, 2 * width)
    nothing = jnp.zeros((width, 0))

    def eliminate(scale: jax.Array) -> algebra.Elimination:
        def block(j: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
            rows = scale * scaled[j] + fixed[j]
            return rows[:, :width], rows[:, width:], nothing

        return algebra.eliminate(block, blocks, nothing)[0]

    return jax.vmap(eliminate, out_axes=algebra.Elimination(1, 1, 0))(scales)  # type: ignore[arg-type]


@jax.jit
def _solve(layout: _Tiles, factors: algebra.Elimination, right: jax.Array) -> jax.Array:
    # Rows and slots that are only padding repeat the first, and nothing reads their answers.
    tiled = right[layout.places][:, :, layout.modes].swapaxes(1, 2)
    axes = algebra.Elimination(1, 1, 0)  # type: ignore[arg-type]
    solved = jax.vmap(algebra.solve, (axes, 1), 1)(factors, tiled.reshape(*tiled.shape[:3], -1))
    solved = solved.swapaxes(1, 2).reshape(layout.places.size, layout.modes.size, -1)
    return solved[layout.rank][:, layout.slots]
