"""What the counts say of each area, with no model."""

import numpy as np
from scipy.special import logit

from covidst_dist.analysis.scale import DIFFERENCE, ODDS_RATIO, Scale
from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel


def crude_contrast(panel: Panel, scale: Scale) -> Array:
    """Each area against the overall level of its observed weeks, on the scale of the predictor.

    Half a case keeps an area with none finite. An area never observed is NaN.
    """
    counts = panel.grid("count")
    if "count_lower" in panel.columns:
        midpoints = (panel.grid("count_lower") + panel.grid("count_upper")) / 2
        counts = np.where(np.isnan(counts), midpoints, counts)
    exposure = (
        1.0 if scale == DIFFERENCE else panel.grid("trials" if scale == ODDS_RATIO else "expected")
    )
    known = np.isfinite(counts + exposure)
    counts, exposure = np.where(known, counts, 0), np.where(known, exposure, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        weekly_rate = np.nan_to_num(counts.sum(axis=0) / exposure.sum(axis=0))
        total, at_overall_rate, size = counts.sum(axis=1), exposure @ weekly_rate, exposure.sum(1)
        if scale == DIFFERENCE:
            contrast = (total - at_overall_rate) / size
        elif scale == ODDS_RATIO:
            contrast = logit((total + 0.5) / (size + 1)) - logit(at_overall_rate / size)
        else:
            contrast = np.log((total + 0.5) / at_overall_rate)
    return np.where(np.isfinite(contrast), contrast, np.nan)
