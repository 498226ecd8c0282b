"""The counts that enter a likelihood."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covidst_dist.core.arrays import Array, digest
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.model.cells import by_cell, name_cells
from covidst_dist.model.likelihoods import Likelihood
from covidst_dist.model.maths import Number, namespace

#: Quadrature over this many counts at a time stays in the processor's cache.
_BATCH = 4096


@dataclass(frozen=True)
class Batch:
    """Observations that are each known to lie from `y` to `y + width`."""

    likelihood: Likelihood
    #: Their places among all observations.
    rows: slice
    cells: Array
    y: Array
    size: Array
    width: int

    def log_density(self, eta: Number, spread: Number) -> Number:
        """For eta with the observations on its last axis."""
        terms = [
            self.likelihood.log_density(self.y + step, self.size, eta, spread)
            for step in range(self.width + 1)
        ]
        if self.width == 0:
            return terms[0]
        xp = namespace(eta)
        stacked = xp.stack(terms)
        largest = stacked.max(axis=0)
        return largest + xp.log(xp.exp(stacked - largest).sum(axis=0))


class Observations:
    """The cells with a count, exact ones first. A cell with nobody at risk tells nothing."""

    def __init__(self, likelihood: Likelihood, panel: Panel) -> None:
        self.likelihood = likelihood
        y = by_cell(panel.grid("count")).astype(float)
        width = np.zeros_like(y)
        if "count_lower" in panel.dataset:
            lower, upper = by_cell(panel.grid("count_lower")), by_cell(panel.grid("count_upper"))
            hidden = ~np.isnan(lower)
            y, width = np.where(hidden, lower, y), np.where(hidden, upper - lower, 0)
        #: By cell: the expected counts or the trials.
        self.size_by_cell = sizes(likelihood, panel)
        if likelihood.discrete:
            _check_counts(likelihood, panel, y, self.size_by_cell)
        else:
            y = _measurements(panel, y, width)
        cells = np.flatnonzero(~np.isnan(y) & (self.size_by_cell > 0))
        if not cells.size:
            raise InputError("There is no count to fit. Check the columns and `weeks`.")
        self.cells = cells[np.argsort(width[cells], kind="stable")]
        self.y, self.size = y[self.cells], self.size_by_cell[self.cells]
        self.width = width[self.cells].astype(int)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def digest(self) -> str:
        """A hash of the counts in their places, which no rounding can change."""
        return digest(str(len(self.size_by_cell)), self.cells, self.y, self.width)

    @cached_property
    def unit(self) -> float:
        """How widely the predictor may be expected to vary."""
        return 1.0 if self.likelihood.discrete else float(self.y.std()) or 1.0

    @property
    def baseline(self) -> float:
        return self.likelihood.baseline(self.y + self.width / 2, self.size)

    def without(self, row: int) -> "Observations":
        reduced = copy.copy(self)
        for name in ("cells", "y", "size", "width"):
            setattr(reduced, name, np.delete(getattr(self, name), row))
        return reduced

    def peak(self, spread: float) -> tuple[Array, Array]:
        return self.likelihood.peak(self.y + self.width / 2, self.size, spread)

    def batches(self, most: int = _BATCH) -> Iterator[Batch]:
        widths, starts = np.unique(self.width, return_index=True)
        for width, start, stop in zip(widths, starts, [*starts[1:], len(self)], strict=True):
            for first in range(start, stop, most):
                rows = slice(first, min(first + most, stop))
                yield Batch(
                    self.likelihood,
                    rows,
                    self.cells[rows],
                    self.y[rows],
                    self.size[rows],
                    int(width),
                )

    def on_cells(self, values: Array, elsewhere: float) -> Array:
        spread_out = np.full(len(self.size_by_cell), elsewhere)
        spread_out[self.cells] = values
        return spread_out


def sizes(likelihood: Likelihood, panel: Panel) -> Array:
    name = likelihood.size_column
    if name is None:
        return np.ones(panel.shape[0] * panel.shape[1])
    if name not in panel.columns:
        wanted = "`expected` or `population`" if name == "expected" else f"`{name}`"
        raise InputError(
            f"This likelihood needs a column {wanted}. Add one, or name yours under "
            "`data: columns:`."
        )
    return by_cell(panel.grid(name)).astype(float)


def _check_counts(likelihood: Likelihood, panel: Panel, y: Array, size: Array) -> None:
    name = likelihood.size_column
    faults = {
        "is not a whole number from 0 up": (y < 0) | (y != np.round(y)) | np.isinf(y),
        f"has no usable `{name}`": ~np.isfinite(size) | (size < 0) | ((size == 0) & (y > 0)),
        "is above `trials`": (y > size) & (name == "trials"),
    }
    for fault, cells in faults.items():
        cells = cells & ~np.isnan(y)
        if cells.any():
            raise InputError(
                f"The count {fault} for {name_cells(panel, cells)}. Correct the data or leave "
                "those counts blank."
            )


def is_out_of_trials(panel: Panel) -> bool:
    """Whether the counts can be successes among the trials, and so no other measurement."""
    if "trials" not in panel.columns:
        return False
    count = panel.grid("count")
    return not ((count % 1 > 0) | (count < 0) | (count > panel.grid("trials"))).any()


def rate_denominator(panel: Panel) -> Array:
    """The first of `population`, `trials` and `expected` that the panel has, by area and week."""
    names = [name for name in ("population", "trials", "expected") if name in panel.columns]
    return panel.grid(names[0]) if names else np.ones(panel.shape)


def _measurements(panel: Panel, y: Array, width: Array) -> Array:
    """A Gaussian response: the count as it is, or as a share of its trials."""
    if width.any():
        raise InputError("Suppressed counts need a likelihood for counts, not `gaussian`.")
    if not is_out_of_trials(panel):
        return y
    trials = by_cell(panel.grid("trials"))
    if (unknown := np.isnan(trials) & ~np.isnan(y)).any():
        raise InputError(f"`trials` is missing for {name_cells(panel, unknown)}. Fill it in.")
    return y / np.where(trials > 0, trials, np.nan)
