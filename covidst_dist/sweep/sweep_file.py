"""The keys of a sweep file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from covidst_dist.core.errors import listed
from covidst_dist.data.settings import DataSettings
from covidst_dist.forecast.settings import ForecastSettings
from covidst_dist.sweep.held_out import HeldOut
from covidst_dist.sweep.rolling import Rolling
from covidst_dist.sweep.settings_file import read_yaml, validated

#: A sweep file, or the same settings as a mapping.
SweepSource = str | os.PathLike[str] | Mapping[str, Any]

_FOR_MODELS = ("model", "grid", "held_out", "rolling", "analyses")


class SweepSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    title: str | None = None
    data: DataSettings
    model: dict[str, Any] = {}
    grid: list[dict[str, Any]] = []
    held_out: HeldOut | None = None
    rolling: Rolling | None = None
    forecast: ForecastSettings | None = None
    analyses: list[Any] = []
    #: What the report calls each column.
    labels: dict[str, str] = {}
    seed: int = Field(0, ge=0, lt=2**32, strict=True)

    @field_validator("data", mode="before")
    @classmethod
    def _a_lone_source_is_the_counts(cls, data: Any) -> Any:
        return data if isinstance(data, dict | DataSettings) else {"counts": data}

    @field_validator("grid", mode="before")
    @classmethod
    def _one_block_is_a_list_of_one(cls, grid: Any) -> Any:
        return [grid] if isinstance(grid, Mapping) else grid

    @model_validator(mode="after")
    def _forecasts_or_models(self) -> Self:
        if self.forecast and (idle := [key for key in _FOR_MODELS if getattr(self, key)]):
            raise ValueError(
                f"A sweep with 'forecast' has no use for {listed(map(repr, idle))}. Put models in "
                "a sweep file of their own"
            )
        return self


@dataclass(frozen=True)
class SweepFile:
    settings: SweepSettings
    title: str
    #: What the paths in the settings are relative to.
    base: Path


def read_sweep(source: SweepSource) -> SweepFile:
    if isinstance(source, Mapping):
        content, name, title, base = source, "the sweep", "Sweep", Path.cwd()
    else:
        path = Path(source)
        content, name, title, base = read_yaml(path), str(path), path.stem, path.absolute().parent
    given = {key: value for key, value in content.items() if value is not None}
    if "forecast" in content:
        given.setdefault("forecast", {})
    settings = validated(SweepSettings, given, name)
    return SweepFile(settings, settings.title or title, base)
