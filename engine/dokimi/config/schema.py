"""JSON Schemas, generated from the pydantic models: each node is checked against its own, and editors get them all."""

import json
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from pydantic import BaseModel

from dokimi.config.kinds import taking
from dokimi.config.sources import SHIPPED
from dokimi.core import registry
from dokimi.core.chat import Json
from dokimi.core.errors import unknown
from dokimi.core.experiment import Experiment
from dokimi.core.plugin import Plugin, misplaced
from dokimi.core.result import Result
from dokimi.core.summary import Summary

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TYPES = {
    "string": "text (put it in quotes)",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list, such as [a, b]",
    "object": "a mapping",
    "null": "null",
}
NEEDS_TEXT = f"this must be {_TYPES['string']}"


@cache
def _validator(cls: type[BaseModel]) -> Draft202012Validator:
    return Draft202012Validator(cls.model_json_schema())


def check_node(cls: type[BaseModel], node: Json) -> None:
    errors = sorted(_validator(cls).iter_errors(node), key=lambda error: error.validator != "additionalProperties")
    if errors:
        place, problem = _explain(errors[0])
        stray = issubclass(cls, Plugin) and len(place) == 1 and place[0] not in cls.model_fields
        if issubclass(cls, Plugin) and stray and (kinds := list(taking(cls.group, [str(place[0])]))):
            own = registry.kind_of(cls.group, cls)
            problem += f". The {cls.group} here is `{own}`: for this key, choose {' or '.join(kinds)}."
        raise misplaced(place, problem)


def _explain(error: ValidationError) -> tuple[tuple[str | int, ...], str]:
    place = tuple(error.absolute_path)
    schema: Any = error.schema
    wanted: Any = error.validator_value
    value: Any = error.instance
    match error.validator:
        case "anyOf" | "oneOf":
            deeper = [cause for cause in error.context or () if cause.validator != "type" or cause.relative_path]
            return _explain(best_match(deeper) if deeper else (error.context or [])[0])
        case "additionalProperties":
            key = next(key for key in value if key not in schema["properties"])
            return (*place, key), unknown("key", key, schema["properties"])
        case "required":
            key = next(key for key in wanted if key not in value)
            about = schema["properties"][key].get("description", "")
            return (*place, key), f"this needs a value. Set it in the manifest or on the command line. {about}".strip()
        case "enum" | "const":
            return place, unknown("choice", value, map(str, wanted if isinstance(wanted, list) else [wanted]))
        case "type":
            kinds = " or ".join(_TYPES[kind] for kind in ([wanted] if isinstance(wanted, str) else wanted))
            return place, f"this must be {kinds}, not {json.dumps(value)[:80]}.{_shape(schema)}"
    return place, f"{error.message}. Change the value."


def _shape(schema: Json) -> str:
    """How to write the mapping that is wanted."""
    if keys := schema.get("properties"):
        return f" Its keys: {', '.join(keys)}"
    return " Give each entry a name, as in {NAME: VALUE}." if schema.get("type") == "object" else ""


def _presets(group: str) -> list[str]:
    return sorted(path.stem for path in (SHIPPED / "conf" / group).glob("*.yaml"))


class _Bundle:
    """One self-contained schema, in which each plugin field lists every kind of its group."""

    def __init__(self) -> None:
        self.definitions: Json = {}

    def add(self, cls: type[BaseModel], name: str) -> Json:
        schema = cls.model_json_schema(ref_template=f"#/$defs/{name}.{{model}}")
        for inner, definition in schema.pop("$defs", {}).items():
            self.definitions[f"{name}.{inner}"] = self._link(definition)
        linked: Json = self._link(schema)
        return linked

    def _link(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._link(child) for child in value]
        if not isinstance(value, dict):
            return value
        if "x-group" in value:
            rest = {key: child for key, child in value.items() if key not in ("x-group", "type")}
            return rest | self.group(value["x-group"])
        # A manifest may leave any key to its defaults list or to the command line.
        return {key: self._link(child) for key, child in value.items() if key != "required" or isinstance(child, dict)}

    def group(self, group: str) -> Json:
        if group not in self.definitions:
            self.definitions[group] = {}
            kinds = registry.spellings(group)
            cases = []
            for kind in kinds:
                node = self.add(registry.load(group, kind), f"{group}.{kind}")
                node["properties"] = {"kind": {"const": kind}, **node["properties"]}
                cases.append({"if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]}, "then": node})
            name = {"type": "string", "examples": sorted({*_presets(group), *kinds})}
            node = {"type": "object", "properties": {"kind": {"type": "string", "examples": kinds}}, "allOf": cases}
            self.definitions[group] = {"anyOf": [name, node]}
        return {"$ref": f"#/$defs/{group}"}

    def close(self, schema: Json) -> Json:
        return {"$schema": DIALECT, **schema, "$defs": dict(sorted(self.definitions.items()))}


def generate() -> dict[str, str]:
    """The text of each file in schemas/."""
    bundle = _Bundle()
    experiment = bundle.add(Experiment, "experiment")
    fields = experiment["properties"]
    for group in ("product", "arms", "gate"):
        fields[group] = {"anyOf": [{"type": "string", "examples": _presets(group)}, fields[group]]}
    fields["defaults"] = {"type": "array", "description": "Hydra's defaults list."}
    fields["hydra"] = {"type": "object", "description": "Hydra's mode, sweeper.params and launcher options."}
    schemas = {"experiment": bundle.close(experiment)}
    for name, stored in (("result", Result), ("summary", Summary)):
        schemas[name] = {"$schema": DIALECT, **stored.model_json_schema()}
    for group in ("arm", "harness", "judge", "model", "suite"):
        bundle = _Bundle()
        schemas[group] = bundle.close(bundle.group(group))
    return {f"{name}.json": json.dumps(schema, indent=1) + "\n" for name, schema in schemas.items()}
