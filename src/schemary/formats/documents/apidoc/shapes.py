"""A small language for the structure of a specification, and the part of it that describes JSON Schema.

A shape maps each key of an object to what it holds: the name of another shape or of a plain type, `[name]` for a
list of those, `{name}` for a map of them, or a tuple of the words allowed. A key that ends in `!` is required.
`*` stands for every other key; without it, only `x-` extensions may be added.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Holds = str | tuple[str, ...]
Shape = Mapping[str, Holds]
Rule = Callable[[dict[str, Any]], str | None]

PLAIN: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "a string"),
    # YAML authors write `version: 1.0`, and every tool takes it.
    "version": ((str, int, float), "a string"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "bound": ((int, float, bool), "a number, or true or false"),
    "object": ((dict,), "an object"),
    "list": ((list,), "a list"),
}


def each(holds: Holds, keys: str) -> dict[str, Holds]:
    return dict.fromkeys(keys.split(), holds)


SUBSCHEMAS = {
    **each("schema", "not if then else contains propertyNames contentSchema items additionalItems"),
    **each("schema", "additionalProperties unevaluatedProperties unevaluatedItems"),
    **each("[schema]", "allOf anyOf oneOf prefixItems"),
    **each("{schema}", "properties patternProperties dependentSchemas definitions $defs"),
}
CONSTRAINTS = {
    **each("number", "minimum maximum multipleOf"),
    **each("bound", "exclusiveMinimum exclusiveMaximum"),
    **each("integer", "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains"),
    **each("any", "type const default"),
    **each("object", "dependentRequired dependencies"),
    "uniqueItems": "boolean",
    "pattern": "string",
    "enum": "list",
    "required": "[string]",
}
COMMON: dict[str, Shape] = {
    "schema": {**SUBSCHEMAS, **CONSTRAINTS, **each("boolean", "nullable readOnly writeOnly"), "*": "any"},
    "info": {
        "version!": "version",
        **each("string", "title! summary description termsOfService"),
        **each("object", "contact externalDocs"),
        "license": "license",
        "tags": "[tag]",
    },
    "license": each("string", "name! url identifier"),
    "tag": {**each("string", "name! description"), "externalDocs": "externalDocs"},
    "externalDocs": each("string", "url! description"),
}
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


def type_problem(schema: dict[str, Any], *, also: tuple[str, ...] = ()) -> str | None:
    given = schema.get("type", [])
    for name in given if isinstance(given, list) else [given]:
        if name not in _TYPES and name not in also:
            return f"unknown type {name!r}; the types are {', '.join(_TYPES)}"
    return None


@dataclass
class Specification:
    shapes: Mapping[str, Shape]
    """A document is a `root`."""
    homes: Mapping[str, tuple[str, ...]]
    """Where a document keeps reusable objects of each shape."""
    draft: str
    """The `$schema` that its schemas are read under."""
    variants: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    """For a name that stands for one of several shapes, which one a value has."""
    rules: Mapping[str, Rule] = field(default_factory=dict)
    """What is wrong with an object, beyond its shape."""

    @cached_property
    def keys(self) -> dict[str, dict[str, Holds]]:
        return {name: {key.rstrip("!"): holds for key, holds in shape.items()} for name, shape in self.shapes.items()}

    @cached_property
    def required(self) -> dict[str, list[str]]:
        return {name: [key[:-1] for key in shape if key.endswith("!")] for name, shape in self.shapes.items()}


DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
