"""What the counts say of each area, with no model."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.data import expected
from covidst_dist.model import cells
from covidst_dist.model.likelihoods import LIKELIHOODS, Likelihood
from covidst_dist.model.observations import Observations


def crude_contrast(panel: Panel, likelihood_name: str) -> Array:
    """Each area against the overall level of its observed weeks, on the scale of the predictor.

    An area never observed is NaN.
    """
    likelihood = LIKELIHOODS[likelihood_name]
    counts, sizes = counts_and_sizes(panel, likelihood)
    # Half a case, and half a non-case among trials, keep the extremes finite.
    extra_count = 0.5 if likelihood.discrete else 0.0
    extra_size = 1.0 if likelihood.size_column == "trials" else 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = sizes @ weekly_rates(counts, sizes) / sizes.sum(axis=1)
        own = (counts.sum(axis=1) + extra_count) / (sizes.sum(axis=1) + extra_size)
        contrast = likelihood.link(own) - likelihood.link(overall)
    return np.where(np.isfinite(contrast), contrast, np.nan)


def counts_and_sizes(panel: Panel, likelihood: Likelihood) -> tuple[Array, Array]:
    """By area and week, and zero if missing.

    A suppressed count is its mean within its range, at the week's rate. The middle of the range
    would make up most of the cases of a quiet week.
    """
    counts, sizes = exact_counts_and_sizes(panel, likelihood)
    if "count_lower" in panel.dataset:
        counts = expected.completed_counts(panel, sizes * expected.weekly_rates(panel, sizes))
    return np.nan_to_num(counts), sizes


def exact_counts_and_sizes(panel: Panel, likelihood: Likelihood) -> tuple[Array, Array]:
    """By area and week. A count is NaN unless exactly known, and a size zero if that is missing."""
    observed = Observations(likelihood, panel)
    counts = observed.on_cells(np.where(observed.width > 0, np.nan, observed.y), np.nan)
    sizes, areas = observed.on_cells(observed.size, 0.0), panel.shape[0]
    return cells.by_area_and_week(counts, areas), cells.by_area_and_week(sizes, areas)


def weekly_rates(counts: Array, sizes: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(counts.sum(axis=0) / sizes.sum(axis=0))
