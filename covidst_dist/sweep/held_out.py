"""The `held_out` key of a sweep file: whether and how counts are kept back to score the cells."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.splits import Split, make_splits

_HOW = {
    "thinning": "each count was split at random into {folds} parts, and each part held out in turn",
    "cells": "the counts were dealt at random into {folds} folds, and each held out in turn",
    "blocks": "blocks of up to {size} neighbouring areas were dealt into {folds} folds, and each "
    "held out in turn",
    "last_weeks": "the last {size} of the weeks were held out",
}


class HeldOut(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    scheme: Literal["none", "auto", "thinning", "cells", "blocks", "last_weeks"] = "auto"
    folds: int = Field(default=5, ge=2, le=20, strict=True)
    areas: int | None = Field(default=None, ge=1, strict=True)
    weeks: int | None = Field(default=None, ge=1, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _a_lone_value_is_the_scheme(cls, given: Any) -> Any:
        if isinstance(given, bool):
            given = "auto" if given else "none"
        return {"scheme": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _sizes_suit_the_scheme(self) -> Self:
        for key, scheme in {"areas": "blocks", "weeks": "last_weeks"}.items():
            if getattr(self, key) and self.scheme != scheme:
                raise ValueError(f"'{key}' has an effect only with 'scheme: {scheme}'")
        return self


def splits_for(
    asked: HeldOut | None, models: Sequence[Model], panel: Panel, seed: int
) -> list[Split]:
    """Unasked, counts are held out only for models that leave-one-out scores cannot judge."""
    if asked is None:
        is_needed = any(model.learns_structure or model.is_baseline for model in models)
        asked = HeldOut(scheme="auto" if is_needed else "none")
    if asked.scheme == "none":
        return []
    return make_splits(asked.scheme, models, panel, seed, asked.folds, asked.areas or asked.weeks)


def held_out_note(split: Split, learns_structure: bool) -> str:
    ranking = (
        "That score decides the rank, because some models learn their structure from the counts."
        if learns_structure
        else "The leave-one-out log score decides the rank."
    )
    how = _HOW[split.scheme].format(**vars(split))
    return (
        f"To score the models on counts that they have not seen, {how}, with every model fitted "
        f"afresh to the rest. {ranking}"
    )
