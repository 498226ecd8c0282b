"""A model's settings, for a reader who knows no statistics."""

from collections.abc import Mapping
from typing import Any

_SPACE = {
    "iid": "each area has a {quantity} of its own, unrelated to its neighbours'",
    "icar": "neighbouring areas have a like {quantity}",
    "matern": "{quantity} changes smoothly with distance",
}
_PARTLY_SMOOTH = "neighbouring areas are alike in part"
_TIME = "the whole map rises and falls together"
_INTERACTION = {
    "I": "an area can stand out for a single {period}",
    "II": "each area also follows a course of its own",
    "III": "groups of neighbours can stand out for a single {period}",
    "IV": "local surges last and are shared with neighbours",
    "matern_ar1": "local surges last and fade with distance",
}


def groups_of(model: Mapping[str, Any]) -> int:
    """Zero where the effects are constant. Older stored fits lack the setting."""
    groups = model.get("coefficient_clusters", "none")
    return 0 if groups == "none" else groups


def in_plain_words(model: Mapping[str, Any], quantity: str, period: str) -> str:
    clauses = []
    if model["space"] != "none":
        clauses.append(_SPACE.get(model["space"], _PARTLY_SMOOTH))
    if model["dbsc_order"] != "none":
        clauses.append("patches of the map have a level of their own")
    if model["time"] != "none":
        clauses.append(_TIME)
    if model["interaction"] != "none":
        clauses.append(_INTERACTION[model["interaction"]])
    if groups := groups_of(model):
        clauses.append(
            "the covariates' effects change over time" + ", by group of areas" * (groups > 1)
        )
    if not clauses:
        clauses.append(
            "areas differ only through the covariates"
            if model["covariates"]
            else "all areas have the same {quantity}"
        )
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    return f"In the leading model, {'; '.join(clauses)}.".format(quantity=quantity, period=period)
