"""The `forecast` block of a sweep file."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from covidst_dist.core.errors import unknown
from covidst_dist.forecast.forecasters import ENSEMBLE, FORECASTERS, NAMES

MOST_FEATURES = 200
_USUAL = ("naive", "arima", "random_forest", "boosting", "bayes", ENSEMBLE)


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple | range) else [given]


_Listed = BeforeValidator(_as_list)
_Features = Annotated[list[str], _Listed, Field(max_length=MOST_FEATURES)]


class ForecastSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    #: By default, positivity where the data has trials.
    target: Literal["positivity", "count"] | None = None
    #: The first week to predict. By default, the one after the data.
    first: date | None = None
    horizons: Annotated[
        list[Annotated[int, Field(ge=1, le=4, strict=True)]], _Listed, Field(min_length=1)
    ] = [1]
    features: _Features = []
    forecasters: Annotated[list[str], _Listed, Field(min_length=1)] = list(_USUAL)
    #: By forecaster: features of its own, in place of `features`.
    features_of: dict[str, _Features] = {}
    #: How many of the latest weeks are still being reported, at every origin.
    provisional: int = Field(0, ge=0, le=8, strict=True)
    #: Which origins go into hubverse.csv.
    hubverse: Literal["latest", "all"] = "latest"

    @field_validator("horizons")
    @classmethod
    def _in_order(cls, horizons: list[int]) -> list[int]:
        return sorted(set(horizons))

    @field_validator("forecasters")
    @classmethod
    def _exist(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in NAMES:
                raise unknown("forecaster", name, NAMES)
        names = list(dict.fromkeys(names))
        if names == [ENSEMBLE]:
            return list(_USUAL)
        return names

    @field_validator("features_of")
    @classmethod
    def _take_features(cls, by_name: Mapping[str, list[str]]) -> Mapping[str, list[str]]:
        takers = [name for name, entry in FORECASTERS.items() if entry.takes_features]
        for name in by_name:
            if name not in takers:
                raise unknown("forecaster with features", name, takers)
        return by_name

    def features_for(self, forecaster: str) -> tuple[str, ...]:
        if forecaster == ENSEMBLE or not FORECASTERS[forecaster].takes_features:
            return ()
        return tuple(sorted(set(self.features_of.get(forecaster, self.features))))

    @property
    def columns(self) -> list[str]:
        """Those that some forecaster uses."""
        return sorted({name for each in self.forecasters for name in self.features_for(each)})

    @property
    def members(self) -> list[str]:
        """The forecasters that workers run, and that an ensemble combines."""
        return [name for name in self.forecasters if name != ENSEMBLE]

    @property
    def leads(self) -> tuple[int, ...]:
        """For each horizon, the weeks from the last one that is seen to the one predicted."""
        return tuple(horizon + self.provisional for horizon in self.horizons)
