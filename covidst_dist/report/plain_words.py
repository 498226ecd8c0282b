"""A model's settings, for a reader who knows no statistics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from covidst_dist.core.errors import counted, listed
from covidst_dist.model.spec import Model
from covidst_dist.sweep.grid import as_typed

_PARTLY_ALIKE = "neighbouring areas that are partly alike"
_COURSE = "a rise and fall that all areas share"
#: Each completes "The model has". A value that is not here is shown as it was typed.
_PHRASES = {
    "likelihood": {
        "poisson": "counts that scatter by chance alone (Poisson)",
        "negative_binomial": "counts that scatter more than by chance (negative binomial)",
        "binomial": "shares that scatter by chance alone (binomial)",
        "beta_binomial": "shares that scatter more than by chance (beta-binomial)",
    },
    "space": {
        "none": "no lasting effect of place",
        "iid": "a level for each area, unrelated to its neighbours'",
        "icar": "neighbouring areas that are alike (iCAR)",
        "leroux": f"{_PARTLY_ALIKE} (Leroux)",
        "bym": f"{_PARTLY_ALIKE} (BYM)",
        "bym2": f"{_PARTLY_ALIKE} (BYM2)",
        "matern": "a level that changes smoothly with distance",
    },
    "time": {
        "none": "no course over time that all areas share",
        "iid": "an overall level for each {period}, unrelated to the last",
        "rw1": f"{_COURSE} (RW1)",
        "rw2": f"{_COURSE} (RW2)",
        "ar1": f"{_COURSE} (AR1)",
    },
    "interaction": {
        "none": "no local surges",
        "I": "local surges of one area and one {period}",
        "II": "a course of its own for each area",
        "III": "local surges of one {period} that neighbours share",
        "IV": "local surges that last and that neighbours share",
        "matern_ar1": "local surges that last and fade with distance",
    },
    "lag": {"0": "covariates of the same {period}"},
    "covariates": {"[]": "no covariates"},
    "dbsc_order": {"none": "no risk clusters"},
    "coefficient_clusters": {
        "none": "effects of the covariates that never change",
        "1": "effects of the covariates that change over time",
    },
    "select": {
        "true": "covariates chosen by each group",
        "false": "all covariates in every group",
    },
}
_TERMS = ("space", "dbsc_order", "time", "interaction", "coefficient_clusters")


def groups_of(model: Mapping[str, Any]) -> int:
    """Zero where the effects are constant. Older stored fits lack the setting."""
    groups = model.get("coefficient_clusters", "none")
    return 0 if groups == "none" else groups


def differences(model: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """The settings in which two fits differ. Restricted regression changes no fit."""
    return [key for key in model if key != "restricted" and model[key] != other.get(key)]


def worth_naming(model: Mapping[str, Any], grid_keys: Iterable[str]) -> list[str]:
    """Its terms, and what the sweep varies, unless left at their defaults."""
    keys = {*_TERMS, *grid_keys}
    return [key for key in differences(model, Model().settings()) if key in keys]


@dataclass(frozen=True)
class Wording:
    period: str
    labels: Mapping[str, str]

    def features(self, model: Mapping[str, Any], keys: Sequence[str]) -> str:
        """What a model has, by these settings."""
        *others, last = (self._feature(key, model[key]) for key in keys)
        return f"{'; '.join(others)}{';' if others[1:] else ','} and {last}" if others else last

    def _feature(self, key: str, value: Any) -> str:
        if phrase := _PHRASES.get(key, {}).get(as_typed(value)):
            return phrase.format(period=self.period)
        match key:
            case "time" if isinstance(value, list):
                return f"{_COURSE} ({' + '.join(value).upper()})"
            case "covariates":
                names = listed((self.labels.get(name, name) for name in value), 5)
                return f"the covariate{'s' * (len(value) > 1)} {names}"
            case "lag":
                return f"covariates from {counted(value, self.period)} before"
            case "dbsc_order":
                return f"clusters of areas with a level of their own (order {value})"
            case "coefficient_clusters":
                return f"{value} groups of areas in which the covariates act differently"
        return f"the {key} `{as_typed(value)}`"
