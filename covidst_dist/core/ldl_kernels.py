"""The loops of the multifrontal LDL' factorisation.

A supernode is a run of columns that share their rows. Its panel holds those columns one after
another, and its front is the dense square on its rows. A front lies just past its parent's in one
workspace, so only the path to the root takes memory.

Callers supply every array, with results and scratch space zeroed. Code that allocates nothing needs
no reference counts, and compiles in half the time, which the first fit after installing waits for.
"""

from typing import NamedTuple

from numba import int64, uint64

from covidst_dist.core.arrays import Array
from covidst_dist.core.compiled import kernel

_kernel = kernel(fastmath={"contract", "reassoc"}, _nrt=False)


class Tree(NamedTuple):
    first: Array  # each supernode's first column, and then the size
    owner: Array  # each column's supernode
    parent: Array
    row_start: Array
    rows: Array
    in_parent: Array  # where each row stands among the parent's
    panel_start: Array
    front_start: Array


@_kernel
def elimination_tree(indptr: Array, indices: Array, parent: Array, ancestor: Array) -> None:
    for row in range(len(parent)):
        parent[row] = ancestor[row] = -1
        for entry in range(indptr[row], indptr[row + 1]):
            node = indices[entry]
            while 0 <= node < row:
                above = ancestor[node]
                ancestor[node] = row
                if above < 0:
                    parent[node] = row
                node = above


@_kernel
def postorder(parent: Array, label: Array, below: Array, free: Array) -> None:
    """New labels under which every subtree is a run that ends at its root."""
    for node in range(len(parent)):
        if parent[node] >= 0:
            below[parent[node]] += below[node] + 1
    free_for_roots = len(parent) - 1
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] < 0:
            label[node] = free_for_roots
            free_for_roots -= below[node] + 1
        else:
            label[node] = free[parent[node]]
            free[parent[node]] -= below[node] + 1
        free[node] = label[node] - 1


@_kernel
def fill_rows(
    indptr: Array,
    indices: Array,
    owner: Array,
    parent: Array,
    cursor: Array,
    rows: Array,
    seen: Array,
) -> None:
    """Advance each node's cursor over its rows of the factor, and list them if `rows` has room."""
    for row in range(len(owner)):
        for entry in range(indptr[row], indptr[row + 1] + 1):
            node = owner[indices[entry] if entry < indptr[row + 1] else row]
            while seen[node] != row + 1:
                seen[node] = row + 1
                if len(rows):
                    rows[cursor[node]] = row
                cursor[node] += 1
                if node != owner[row]:
                    node = parent[node]


@_kernel
def opens_supernode(parent: Array, counts: Array, opens: Array) -> None:
    """A column joins its parent where a few stored zeros cost less than a front of its own."""
    height = 0
    for column in range(len(parent) - 1, -1, -1):
        if parent[column] == column + 1 and height + 1 <= 1.3 * counts[column]:
            opens[column + 1], height = 0, height + 1
        else:
            height = counts[column]


@_kernel
def link_to_parents(tree: Tree) -> None:
    for node in range(len(tree.parent) - 1, -1, -1):
        parent = tree.parent[node]
        if parent < 0:
            continue
        start = at = tree.row_start[parent]
        height = tree.row_start[parent + 1] - start
        tree.front_start[node] = tree.front_start[parent] + height * height
        width = tree.first[node + 1] - tree.first[node]
        for entry in range(tree.row_start[node] + width, tree.row_start[node + 1]):
            while tree.rows[at] < tree.rows[entry]:
                at += 1
            tree.in_parent[entry] = at - start


@_kernel
def positions(tree: Tree, rows: Array, columns: Array, found: Array) -> None:
    """Where each entry of the matrix stands in the panels."""
    for entry in range(len(rows)):
        row, column = rows[entry], columns[entry]
        if row < column:
            row, column = column, row
        node = tree.owner[column]
        start, end = tree.row_start[node], tree.row_start[node + 1]
        low, high = start, end
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (low, middle) if tree.rows[middle] > row else (middle, high)
        offset = (column - tree.first[node]) * (end - start) + low - start
        found[entry] = tree.panel_start[node] + offset


@_kernel
def _subtract_rows(
    out: Array,
    at: int,
    length: int,
    source: Array,
    start: int,
    stride: int,
    scales: Array,
    first_scale: int,
    count: int,
) -> None:
    """Take `count` scaled, evenly spaced runs of `source` from a run of `out`.

    Unsigned indices need no wraparound check, which lets the loops vectorise.
    """
    target, step, whole = uint64(at), uint64(stride), count - count % 4
    for run in range(0, whole, 4):
        a, b = scales[first_scale + run], scales[first_scale + run + 1]
        c, d = scales[first_scale + run + 2], scales[first_scale + run + 3]
        one = uint64(start + run * stride)
        two, three, four = one + step, one + step + step, one + step + step + step
        for i in range(uint64(length)):
            out[target + i] -= (
                a * source[one + i]
                + b * source[two + i]
                + c * source[three + i]
                + d * source[four + i]
            )
    for run in range(whole, count):
        a, one = scales[first_scale + run], uint64(start + run * stride)
        for i in range(uint64(length)):
            out[target + i] -= a * source[one + i]


@_kernel
def factorise(tree: Tree, panels: Array, pivots: Array, fronts: Array, scales: Array) -> None:
    """Overwrite the panels with the unit lower factor, and fill in the pivots."""
    # A literal would have `_subtract_rows` compiled a second time.
    zero = int64(0)
    for node in range(len(tree.parent)):
        first, width = tree.first[node], tree.first[node + 1] - tree.first[node]
        start, height = tree.row_start[node], tree.row_start[node + 1] - tree.row_start[node]
        panel, parent = tree.panel_start[node], tree.parent[node]
        for j in range(height):
            here, done = tree.front_start[node] + j * height, j if j < width else width
            for k in range(done):
                scales[k] = panels[panel + k * height + j] * pivots[first + k]
            _subtract_rows(
                fronts, here + j, height - j, panels, panel + j, height, scales, zero, done
            )
            if j < width:
                column = panel + j * height
                pivot = pivots[first + j] = fronts[here + j] + panels[column + j]
                for i in range(j, height):
                    mine, given = uint64(here + i), uint64(column + i)
                    panels[given] = (fronts[mine] + panels[given]) / pivot
                    fronts[mine] = 0.0
            else:
                span = tree.row_start[parent + 1] - tree.row_start[parent]
                there = tree.front_start[parent] + tree.in_parent[start + j] * span
                for i in range(j, height):
                    mine = uint64(here + i)
                    fronts[uint64(there + tree.in_parent[uint64(start + i)])] += fronts[mine]
                    fronts[mine] = 0.0


@_kernel
def invert(tree: Tree, panels: Array, pivots: Array, fronts: Array, inverse: Array) -> None:
    """Takahashi's recursion, from the root down: the inverse on the pattern of the panels."""
    for node in range(len(tree.parent) - 1, -1, -1):
        first, width = tree.first[node], tree.first[node + 1] - tree.first[node]
        start, height = tree.row_start[node], tree.row_start[node + 1] - tree.row_start[node]
        front, parent = tree.front_start[node], tree.parent[node]
        for j in range(width, height):
            span = tree.row_start[parent + 1] - tree.row_start[parent]
            there = tree.front_start[parent] + tree.in_parent[start + j] * span
            for i in range(width, height):
                shared = fronts[uint64(there + tree.in_parent[uint64(start + i)])]
                fronts[uint64(front + j * height + i)] = shared
        for j in range(width - 1, -1, -1):
            column, here = tree.panel_start[node] + j * height, front + j * height
            rest, below = height - j - 1, column + j + 1
            for i in range(j + 1, height):
                inverse[uint64(column + i)] = 0.0
            corner = here + height + j + 1
            _subtract_rows(inverse, below, rest, fronts, corner, height, panels, below, rest)
            variance = 1 / pivots[first + j]
            for i in range(j + 1, height):
                covariance = inverse[uint64(column + i)]
                variance -= covariance * panels[uint64(column + i)]
                fronts[uint64(here + i)] = fronts[uint64(front + i * height + j)] = covariance
            inverse[column + j] = fronts[here + j] = variance


@_kernel
def solve(
    tree: Tree, panels: Array, pivots: Array, values: Array, held: Array, first_step: int
) -> None:
    """Solve in place, forwards and then backwards, for as many right-hand sides as `held` has."""
    size, count, sides = len(pivots), len(held), uint64(len(held))
    for step in range(first_step, 2 * size):
        column = step if step < size else 2 * size - 1 - step
        node = tree.owner[column]
        start, height = tree.row_start[node], tree.row_start[node + 1] - tree.row_start[node]
        j = column - tree.first[node]
        rows, scales = uint64(start + j + 1), uint64(tree.panel_start[node] + j * height + j + 1)
        below, own = uint64(height - j - 1), uint64(column * count)
        if count == 1 and step < size:
            known = values[own]
            for i in range(below):
                values[uint64(tree.rows[rows + i])] -= panels[scales + i] * known
        elif count == 1:
            total = values[own] / pivots[column]
            for i in range(below):
                total -= panels[scales + i] * values[uint64(tree.rows[rows + i])]
            values[own] = total
        elif step < size:
            # A copy cannot overlap the rows that it updates, which lets these loops vectorise.
            for side in range(sides):
                held[side] = values[own + side]
            for i in range(below):
                scale, other = panels[scales + i], uint64(tree.rows[rows + i] * count)
                for side in range(sides):
                    values[other + side] -= scale * held[side]
        else:
            for side in range(sides):
                held[side] = values[own + side] / pivots[column]
            for i in range(below):
                scale, other = panels[scales + i], uint64(tree.rows[rows + i] * count)
                for side in range(sides):
                    held[side] -= scale * values[other + side]
            for side in range(sides):
                values[own + side] = held[side]
