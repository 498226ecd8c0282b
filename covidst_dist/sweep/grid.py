"""From a base model and a grid to the models of the cells."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from covidst_dist.core.errors import InputError
from covidst_dist.model.spec import Model

MOST_CELLS = 100_000


@dataclass(frozen=True)
class GridPoint:
    name: str
    #: The value of each key of the whole grid, as typed.
    values: dict[str, str]
    model: Model


def grid_keys(blocks: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for block in blocks for key in block))


def expand(base: Mapping[str, Any], blocks: Sequence[Mapping[str, Any]]) -> list[GridPoint]:
    """The union of the blocks' combinations, in the order typed, each model once."""
    choices = [
        {key: _choices(key, values) for key, values in block.items()} for block in blocks or [{}]
    ]
    size = sum(math.prod(map(len, block.values())) for block in choices)
    if size > MOST_CELLS:
        raise InputError(
            f"The grid has {size:,} cells, and the limit is {MOST_CELLS:,}. Split the sweep, or "
            "list only the combinations that you need as separate grid blocks."
        )
    keys = grid_keys(blocks)
    points: dict[str, GridPoint] = {}
    for block in choices:
        for combination in itertools.product(*block.values()):
            chosen = dict(zip(block, combination, strict=True))
            typed = {**base, **chosen}
            try:
                model = Model.from_settings(typed)
            except InputError as error:
                raise in_cell(_name({k: as_typed(v) for k, v in chosen.items()}), error) from None
            if not model.coefficient_clusters:
                model = replace(model, select=True)
            settings = model.settings()
            values = {key: as_typed((settings | typed).get(key)) for key in keys}
            identity = json.dumps(settings, sort_keys=True)
            points.setdefault(identity, GridPoint(_name(values), values, model))
    return list(points.values())


def in_cell(name: str, error: InputError) -> InputError:
    return error if name == _name({}) else InputError(f"In the cell {name}: {error}")


def as_typed(value: Any) -> str:
    """A setting in YAML's inline form, without quotation marks."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_typed(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_typed, value)) + "]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _choices(key: str, values: Any) -> list[Any]:
    choices = list(values) if isinstance(values, list | tuple | range) else [values]
    if not choices:
        raise InputError(f"The grid key '{key}' has no values. List at least one, or remove it.")
    return choices


def _name(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items()) or "model"
