"""Reads YAML settings strictly, and words the refusal of a wrong key or value."""

import json
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from covidst_dist.core.errors import InputError, unknown

Settings = TypeVar("Settings", bound=BaseModel)

# YAML 1.2's rules. The older ones read 04801 as octal, 1:30:00 as 5400, NO as false, 1e-3 as text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.inf)",
    "timestamp": r"\d{4}-\d\d-\d\d",
    "merge": r"<<",
}


class _StrictLoader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"))
            for tag, pattern in _SCALARS.items()
        ]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(
                    f"the key '{key.value}' is repeated on line {key.start_mark.line + 1}. Keep one"
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, _StrictLoader)
        # Raises for an anchor that contains itself.
        json.dumps(content, default=str, skipkeys=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form 'key: value'.")
    return content


def validated(kind: type[Settings], content: Mapping[str, Any], source: str) -> Settings:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = dict.fromkeys(_explain(kind, fault) for fault in error.errors())
        raise InputError(f"In {source}: " + " ".join(faults)) from None


def _explain(kind: type[BaseModel], fault: Any) -> str:
    place = fault["loc"]
    name = ".".join(map(str, place))
    if fault["type"] == "extra_forbidden":
        within = "".join(f"{part} " for part in place[:-1])
        return str(unknown(f"{within}key", place[-1], _keys_at(kind, place[:-1])))
    if fault["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
        return str(unknown(name, fault["input"], choices))
    if fault["type"] == "missing":
        return f"'{name}' is missing."
    problem = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"'{name}': {problem}." if name else f"{problem}."


def _keys_at(annotation: Any, place: tuple[str | int, ...]) -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for part in get_args(annotation) for key in _keys_at(part, place)]
    fields = annotation.model_fields
    if not place:
        return [field.alias or name for name, field in fields.items()]
    first, rest = place[0], place[1:]
    return _keys_at(fields[first].annotation if first in fields else annotation, rest)
