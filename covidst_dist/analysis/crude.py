"""What the counts say of each area, with no model."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model import cells
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations


def crude_contrast(panel: Panel, likelihood_name: str) -> Array:
    """Each area against the overall level of its observed weeks, on the scale of the predictor.

    A suppressed count stands at the middle of its range. An area never observed is NaN.
    """
    likelihood = LIKELIHOODS[likelihood_name]
    observed = Observations(likelihood, panel)
    counts, sizes = (
        cells.by_area_and_week(observed.on_cells(values, 0.0), panel.shape[0])
        for values in (observed.y + observed.width / 2, observed.size)
    )
    # Half a case, and half a non-case among trials, keep the extremes finite.
    extra_count = 0.5 if likelihood.discrete else 0.0
    extra_size = 1.0 if likelihood.size_column == "trials" else 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        weekly = np.nan_to_num(counts.sum(axis=0) / sizes.sum(axis=0))
        overall = sizes @ weekly / sizes.sum(axis=1)
        own = (counts.sum(axis=1) + extra_count) / (sizes.sum(axis=1) + extra_size)
        contrast = likelihood.link(own) - likelihood.link(overall)
    return np.where(np.isfinite(contrast), contrast, np.nan)
