"""The JSON schema of a sweep file, for editors. It is made from the classes that check one.

It accepts whatever they do, but cannot refuse all that they do: `--dry-run` is the full check.
"""

import pkgutil
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from covidst_dist.analysis.registry import ANALYSES
from covidst_dist.data.file_settings import File
from covidst_dist.forecast.forecasters import NAMES
from covidst_dist.model import spec
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.mesh import Lengths
from covidst_dist.model.prior_settings import families_of
from covidst_dist.model.terms import SPACE, TIME
from covidst_dist.model.terms.interaction import INTERACTIONS
from covidst_dist.sweep.sweep_file import SweepSettings

Schema = dict[str, Any]

TITLE = "A covidst sweep file"
CHOICES = {
    "likelihood": list(LIKELIHOODS),
    "space": ["none", *SPACE],
    "time": ["none", *TIME],
    "interaction": ["none", *INTERACTIONS],
    "engine": list(spec.ENGINES),
    "solver": list(spec.SOLVERS),
}
MEANINGS = {
    "likelihood": "How counts vary about their mean",
    "covariates": "Columns whose effects are estimated",
    "lag": "Weeks by which covariates that vary in time lead the counts",
    "space": "The lasting differences between areas",
    "time": "The course that all areas share",
    "interaction": "How areas depart from that course",
    "prior": "pc, {gamma: [shape, rate]}, {uniform_sd: [low, high]}, or these by hyperparameter",
    "dbsc_order": "The neighbourhood order in which risk clusters are sought",
    "coefficient_clusters": "How many groups of areas have effects of their own over time",
    "select": "Whether each such group chooses its covariates",
    "restricted": "Also report the coefficients of restricted regression",
}


class _AsTyped(GenerateJsonSchema):
    """Allows the short forms that the settings' validators take."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def function_before_schema(self, schema: Any) -> Schema:
        inner = super().function_before_schema(schema)
        if schema["schema"]["type"] == "any":
            return {"anyOf": [{"type": ["string", "null"]}, {"$ref": self._file()}]}
        if "items" in inner:
            return _one_or_more(inner["items"])
        if "properties" in inner:
            # Other values stand for the block's main key.
            return inner | {"type": ["object", "array", "string", "number", "boolean", "null"]}
        return inner

    def _file(self) -> str:
        return self.get_cache_defs_ref_schema(File.__pydantic_core_schema__["ref"])[1]["$ref"]  # type: ignore


def sweep_schema() -> Schema:
    requests = {
        name: pkgutil.resolve_name(f"covidst_dist.analysis.{name}:{kind}")
        for name, kind in ANALYSES.items()
    }
    kinds: list[type[BaseModel]] = [SweepSettings, File, *requests.values()]
    references, definitions = _AsTyped().generate_definitions(
        [(kind, "validation", kind.__pydantic_core_schema__) for kind in kinds]
    )
    defined = {str(name): schema for name, schema in definitions.items()}
    options = {
        name: _or_null(
            defined[kind.__name__]["properties"][kind.only_option]
            if kind.only_option
            else references[kind, "validation"]
        )
        for name, kind in requests.items()
    }
    model = {name: _setting(name, default) for name, default in spec.Model().settings().items()}
    grid = _block({name: _one_or_more(setting) for name, setting in model.items()})
    defined["ForecastSettings"]["properties"]["forecasters"] |= _one_or_more({"enum": list(NAMES)})
    sweep = defined.pop("SweepSettings")
    held_out = defined.pop("HeldOut")
    scheme = held_out["properties"]["scheme"]
    keys = sweep["properties"] | {
        "data": {"anyOf": [sweep["properties"]["data"], {"type": "string"}]},
        "held_out": {"anyOf": [held_out | {"type": "object"}, scheme, {"type": "boolean"}]},
        "model": _block(model),
        "grid": _one_or_more(grid),
        "analyses": {
            "type": "array",
            "items": {"anyOf": [{"enum": list(options)}, _block(options) | {"maxProperties": 1}]},
        },
    }
    return sweep | {
        "$schema": _AsTyped.schema_dialect,
        "title": TITLE,
        "properties": {name: _or_null(schema) for name, schema in keys.items()},
        "$defs": defined,
    }


def _setting(name: str, default: Any) -> Schema:
    schema: Schema = {}
    if name in CHOICES:
        schema = {"enum": CHOICES[name] + [None] * ("none" in CHOICES[name])}
    elif name == "prior":
        by_name = {each: _prior(families_of(each)) for each in spec.every_hyperparameter()}
        schema = _prior(families_of(), by_name)
    elif name == "mesh":
        schema = _block({length: {"type": "number"} for length in Lengths._fields})
    elif default == "none":
        schema = _or_null({"type": "integer"}, {"const": "none"})
    elif isinstance(default, int):
        schema = {"type": "boolean" if isinstance(default, bool) else "integer"}
    if name == "time":
        schema = _one_or_more(schema)
    return (
        schema
        | {"default": default}
        | ({"description": MEANINGS[name]} if name in MEANINGS else {})
    )


def _prior(families: list[str], by_name: Schema | None = None) -> Schema:
    with_numbers = dict.fromkeys(families, _or_null({"type": "array"}))
    return {"anyOf": [{"enum": families}, _block(with_numbers | (by_name or {}))]}


def _block(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_or_more(schema: Schema) -> Schema:
    return _or_null(schema, {"type": "array", "items": schema})


def _or_null(*schemas: Schema) -> Schema:
    return {"anyOf": [*schemas, {"type": "null"}]}
