"""Fits in order of their log score, with ties by paired standard errors."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit

_TIE_STANDARD_ERRORS = 2
#: Gaps below this share of the score are rounding.
_ROUNDING = 1e-6
_TYPES = {"rank": "Int64", "tied": bool, "ranked_by": str, "in_sample": bool, "note": str}


class _Facts(NamedTuple):
    is_density: bool
    observations: str
    ls: float
    numerical_error: float
    model: dict[str, Any]


def rank(
    fits: Mapping[str, Fit],
    held_out: Mapping[str, Sequence[Fit]] | None = None,
    *,
    learned: bool = False,
) -> pd.DataFrame:
    """By key: `rank`, `tied`, the gaps to the best, and a `note` on why a fit is unranked.

    `held_out` has the fits of all splits, for each key that has them all. Their scores decide the
    rank if some model `learned` its structure from the counts; otherwise leave-one-out scores do,
    and such a model has no rank. Only fits to the same observations on the same scale are compared.
    Of several such groups, that with probabilities is ranked, and then the largest.
    """
    by = "held_out_ls" if learned and held_out is not None else "ls"
    rows: dict[str, dict[str, Any]] = {}
    sound: dict[str, _Facts] = {}
    for key, fit in fits.items():
        attributes = fit.dataset.attrs
        row = rows[key] = {
            "tied": False,
            "ranked_by": by,
            "in_sample": attributes["in_sample"],
            "note": "",
        }
        splits = (held_out or {}).get(key, [])
        if splits and all(split.verdict.status != "failed" for split in splits):
            row |= _over_splits(pd.DataFrame([split.criteria for split in splits]))
        if fit.verdict.status == "failed":
            continue
        if "ls" not in fit.criteria:
            row["note"] = "Not ranked: a baseline gives no probabilities. Compare its RMSE and MAE."
        elif not attributes.get("diagnostics", {}).get("converged", True):
            row["note"] = "Not ranked: its chains have not converged."
        elif by == "ls" and row["in_sample"]:
            row["note"] = (
                "Not ranked: its clusters were found in the counts that it is scored on, which "
                "flatters it. Remove `held_out: none` to rank it."
            )
        elif by == "held_out_ls" and by not in row:
            row["note"] = "Not ranked: it lacks a held-out score."
        else:
            facts = not attributes["discrete"], attributes["observations_id"], fit.criteria["ls"]
            sound[key] = _Facts(*facts, fit.criteria["ls_numerical_error"], fit.model)

    ranked = _comparable(sound, rows)
    ranked.sort(key=lambda key: (rows[key].get(by, sound[key].ls), sound[key].model["restricted"]))
    scores = {"ls": ("ls", lambda key: fits[key].dataset["pointwise_ls"].values)}
    if held_out is not None:
        scores["held_out_ls"] = ("held_out", lambda key: _summed(held_out[key]))
    ranked = _fewest_groups_first(ranked, sound, scores[by][1])
    types = dict(_TYPES)
    for score, (prefix, pointwise) in scores.items():
        types |= dict.fromkeys([f"{prefix}_gap", f"{prefix}_gap_se"], float)
        keys = [key for key in ranked if score == "ls" or score in rows[key]]
        for key, (gap, error, margin) in zip(keys, _gaps(keys, pointwise), strict=True):
            rows[key] |= {f"{prefix}_gap": gap, f"{prefix}_gap_se": error}
            if score == by:
                numerical = sound[key].numerical_error + sound[keys[0]].numerical_error
                rows[key]["tied"] = gap <= margin + numerical
    for place, key in enumerate(ranked, 1):
        rows[key]["rank"] = place
    if held_out is not None:
        types |= dict.fromkeys(["held_out_ls", "held_out_rmse", "held_out_mae"], float)
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(types)).astype(types)


def _comparable(sound: Mapping[str, _Facts], rows: dict[str, dict[str, Any]]) -> list[str]:
    """The group that is ranked. The others get a note."""
    groups = Counter(facts[:2] for facts in sound.values())
    if not groups:
        return []
    chosen = min(groups, key=lambda group: (group[0], -groups[group]))
    for key, facts in sound.items():
        if facts.is_density != chosen[0]:
            rows[key]["note"] = (
                "Not ranked: its score is a density, and the others' are probabilities."
            )
        elif facts[:2] != chosen:
            rows[key]["note"] = "Not ranked: it was fitted to other observations."
    return [key for key, facts in sound.items() if facts[:2] == chosen]


def _fewest_groups_first(
    ranked: list[str], sound: Mapping[str, _Facts], pointwise: Callable[[str], Array]
) -> list[str]:
    """Spare groups stay empty and change no score, so the fewest that tie with the best win."""
    groups = {key: sound[key].model.get("coefficient_clusters", "none") for key in ranked}
    if not ranked or groups[ranked[0]] == "none":
        return ranked
    best = sound[ranked[0]].model
    alike = [
        key
        for key in ranked
        if groups[key] != "none"
        and sound[key].model | {"coefficient_clusters": groups[ranked[0]]} == best
    ]
    gaps = zip(alike, _gaps(alike, pointwise), strict=True)
    first = min((key for key, (gap, _, margin) in gaps if gap <= margin), key=groups.__getitem__)
    return [first, *(key for key in ranked if key != first)]


def _over_splits(criteria: pd.DataFrame) -> dict[str, float]:
    shares = criteria["held_out_cells"] / max(criteria["held_out_cells"].sum(), 1)
    totals = {
        "held_out_rmse": (shares * criteria["held_out_rmse"] ** 2).sum(min_count=1) ** 0.5,
        "held_out_mae": (shares * criteria["held_out_mae"]).sum(min_count=1),
    }
    return totals | (
        {"held_out_ls": criteria["held_out_ls"].sum()} if "held_out_ls" in criteria else {}
    )


def _summed(splits: Sequence[Fit]) -> Array:
    """Each cell's score over all splits. Its folds are not independent, so it counts once."""
    scores = np.array([split.dataset["pointwise_ls"].values for split in splits])
    return np.where(np.isnan(scores).all(axis=0), np.nan, np.nansum(scores, axis=0))


def _gaps(keys: list[str], pointwise: Callable[[str], Array]) -> list[tuple[float, float, float]]:
    """To the first key: the gap, its standard error, and the widest gap that is a tie."""
    found = []
    for place, key in enumerate(keys):
        scores = pointwise(key)
        if place == 0:
            best = scores
        gaps = (scores - best)[~np.isnan(best)]
        error = float(gaps.std(ddof=1) * len(gaps) ** 0.5) if len(gaps) > 1 else np.inf
        margin = _TIE_STANDARD_ERRORS * error + _ROUNDING * abs(np.nansum(best))
        found.append((gaps.sum(), error, margin))
    return found
