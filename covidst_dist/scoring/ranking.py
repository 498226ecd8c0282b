"""Fits in order of their leave-one-out log score, with ties by paired standard errors."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from covidst_dist.core.fit import Fit

_TIE_STANDARD_ERRORS = 2
#: Gaps below this share of the score are rounding.
_ROUNDING = 1e-6


def rank(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """By key: `rank`, `tied`, `ls_gap`, `ls_gap_se`, and a `note` on why a fit is unranked.

    Only fits to the same observations on the same scale are compared. Where there are several
    such groups, that with probabilities rather than densities is ranked, and then the largest.
    """
    rows: dict[str, dict[str, object]] = {key: {"tied": False, "note": ""} for key in fits}
    sound = {
        key: (
            not fit.dataset.attrs["discrete"],
            fit.dataset.attrs["observations_id"],
            fit.criteria["ls"],
        )
        for key, fit in fits.items()
        if fit.verdict.status != "failed"
    }
    groups = Counter(facts[:2] for facts in sound.values())
    chosen = min(groups, key=lambda group: (group[0], -groups[group]), default=None)
    ranked = sorted(
        (key for key in sound if sound[key][:2] == chosen), key=lambda key: sound[key][2]
    )
    for key in sound.keys() - ranked:
        rows[key]["note"] = (
            "Not ranked: its score is a density, and the others' are probabilities."
            if chosen and sound[key][0] != chosen[0]
            else "Not ranked: it was fitted to other observations."
        )
    for place, key in enumerate(ranked, 1):
        scores = fits[key].dataset["pointwise_ls"].values
        if place == 1:
            best = scores
        gaps = (scores - best)[~np.isnan(best)]
        error = float(gaps.std(ddof=1) * len(gaps) ** 0.5) if len(gaps) > 1 else np.inf
        margin = _TIE_STANDARD_ERRORS * error + _ROUNDING * abs(sound[key][2])
        rows[key] |= {
            "rank": place,
            "tied": gaps.sum() <= margin,
            "ls_gap": gaps.sum(),
            "ls_gap_se": error,
        }
    types = {"rank": "Int64", "tied": bool, "ls_gap": float, "ls_gap_se": float, "note": str}
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(types)).astype(types)
