"""What was known at an origin. A forecaster gets this and nothing else, so it cannot leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array, digest
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel, is_missing
from covidst_dist.data.expected import UNSCALED
from covidst_dist.model.likelihoods import LIKELIHOODS, Likelihood


@dataclass(frozen=True, eq=False)
class History:
    """Arrays are by area and week. A gap in a size or a column has the value before it."""

    #: Whether the target is count / trials, and not the count.
    is_share: bool
    areas: pd.Index
    weeks: pd.DatetimeIndex
    graph: Graph
    #: The bounds of each count: equal where it is exact, NaN where it is missing.
    lower: Array
    upper: Array
    #: The trials; for counts, the population or the user's own expected counts.
    size: Array
    #: Where counts are set against 0, so that there can be no case.
    is_empty: Array
    columns: dict[str, Array]
    #: A hash of each week's data.
    fingerprints: tuple[str, ...] = ()

    @classmethod
    def of(cls, panel: Panel, is_share: bool, features: Sequence[str] = ()) -> "History":
        lower = upper = panel.grid("count").astype(float)
        if "count_lower" in panel.dataset:
            lower = np.fmin(lower, panel.grid("count_lower"))
            upper = np.fmax(upper, panel.grid("count_upper"))
        per = "trials" if is_share else exposure_column(panel)
        size = panel.grid(per) if per else np.ones(panel.shape)
        is_empty = (carried_forward(size) == 0) & (not is_share)
        size = np.where(size > 0, size, np.nan)
        lower, upper = (np.where(np.isnan(size), np.nan, bound) for bound in (lower, upper))
        if is_share:
            upper = np.minimum(upper, size)
        # The panel fills the gaps of a column that never varies, which later weeks decide. With
        # all gaps filled from earlier weeks, that makes no difference.
        size = carried_forward(size)
        columns = {name: carried_forward(panel.grid(name)) for name in features}
        grids = [lower, upper, size, is_empty, *columns.values()]
        fingerprints = tuple(
            digest(label, *(grid[:, week] for grid in grids))
            for week, label in enumerate(np.datetime_as_string(panel.weeks.to_numpy(), "D"))
        )
        return cls(
            is_share,
            panel.areas,
            panel.weeks,
            panel.graph,
            lower,
            upper,
            size,
            is_empty,
            columns,
            fingerprints,
        )

    def until(self, week: int) -> "History":
        """Up to and including the week at this position."""
        kept = slice(week + 1)
        return replace(
            self,
            weeks=self.weeks[kept],
            lower=self.lower[:, kept],
            upper=self.upper[:, kept],
            size=self.size[:, kept],
            is_empty=self.is_empty[:, kept],
            columns={name: values[:, kept] for name, values in self.columns.items()},
            fingerprints=self.fingerprints[kept],
        )

    @property
    def digest(self) -> str:
        about = repr([self.is_share, list(self.columns), list(self.areas)])
        return digest(about, self.graph.digest, *self.fingerprints)

    @property
    def likelihood(self) -> Likelihood:
        return LIKELIHOODS["beta_binomial" if self.is_share else "negative_binomial"]

    @property
    def largest(self) -> float:
        """That the target can be."""
        return 1.0 if self.is_share else np.inf

    @cached_property
    def count(self) -> Array:
        """For methods that need one number: a suppressed count is the middle of its range."""
        return (self.lower + self.upper) / 2

    @cached_property
    def is_known(self) -> Array:
        """Where there is a count."""
        return np.isfinite(self.count)

    @cached_property
    def has_begun(self) -> Array:
        """Where the area has had a count, in that week or before."""
        return np.logical_or.accumulate(self.is_known, axis=1)

    @cached_property
    def counted(self) -> Array:
        """By week: whether any area has a count."""
        return self.is_known.sum(axis=0) > 0

    @cached_property
    def silence(self) -> Array:
        """By area: how many of the latest weeks have no count."""
        return np.logical_and.accumulate(~self.is_known[:, ::-1], axis=1).sum(axis=1)

    @cached_property
    def values(self) -> Array:
        return self.count / self.size if self.is_share else self.count

    @property
    def is_uninhabited(self) -> Array:
        return np.logical_and.reduce(self.is_empty, axis=1)

    @cached_property
    def suppressed_up_to(self) -> float:
        """The top of the highest range that a count is hidden in, or 0."""
        return float(self.upper[self.lower < self.upper].max(initial=0))

    @cached_property
    def latest_size(self) -> Array:
        """The last size that was known in each week; for an area without one, the typical size."""
        known = pd.DataFrame(self.size)
        return known.fillna(known.median()).fillna(1.0).to_numpy()


def first_weeks(panel: Panel, weeks: int) -> Panel:
    return Panel(panel.dataset.isel(week=slice(weeks)))


def as_label(day: date, panel: Panel) -> pd.Timestamp:
    """Any day of a month stands for that month."""
    return pd.Timestamp(day.replace(day=1) if panel.period == "month" else day)


def carried_forward(values: Array) -> Array:
    """Gaps along the last axis filled with the value before them, and never a later one."""
    known = np.where(is_missing(values), 0, np.arange(values.shape[-1]))
    return np.take_along_axis(values, np.maximum.accumulate(known, axis=-1), axis=-1)


def lagged(values: Array, weeks: int) -> Array:
    """Along the last axis, with NaN where that is before the first week."""
    shifted = np.full(values.shape, np.nan)
    shifted[..., weeks:] = values[..., : max(values.shape[-1] - weeks, 0)]
    return shifted


def expected_is_derived(panel: Panel) -> bool:
    """Whether `expected` was scaled to the counts, later weeks' included."""
    return panel.dataset.attrs.get("expected_from", "column") != "column"


def exposure_column(panel: Panel) -> str | None:
    """What counts are set against: the user's own expected counts, or else the population."""
    names = ["population"] if expected_is_derived(panel) else [UNSCALED, "expected", "population"]
    return next((name for name in names if name in panel.columns), None)
