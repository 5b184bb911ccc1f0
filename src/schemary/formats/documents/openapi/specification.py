"""The structure of OpenAPI 2.0 and 3.0 to 3.2."""

import re
from functools import partial
from typing import Any

from schemary.formats.documents.apidoc.shapes import (
    COMMON,
    CONSTRAINTS,
    DRAFT_7,
    DRAFT_2020,
    Rule,
    Shape,
    Specification,
    each,
    type_problem,
)

METHODS = "get put post delete options head patch trace"

_ROOT = {"info!": "info", "tags": "[tag]", "externalDocs": "externalDocs", "security": "[{[string]}]"}
_PATH = {**each("operation", METHODS), "parameters": "[parameter]"}
_OPERATION = {
    **each("string", "summary description operationId"),
    "tags": "[string]",
    "externalDocs": "externalDocs",
    "parameters": "[parameter]",
    "deprecated": "boolean",
    "security": "[{[string]}]",
}
_SHARED: dict[str, Shape] = {**COMMON, "paths": {"*": "path"}, "responses": {"*": "response"}}

_SHAPES_2: dict[str, Shape] = {
    **_SHARED,
    "root": {
        **_ROOT,
        "swagger!": "version",
        "paths!": "paths",
        **each("string", "host basePath"),
        **each("[string]", "schemes consumes produces"),
        "definitions": "{schema}",
        "parameters": "{parameter}",
        "responses": "{response}",
        "securityDefinitions": "{securityScheme}",
    },
    "path": _PATH,
    "operation": {**_OPERATION, **each("[string]", "schemes consumes produces"), "responses!": "responses"},
    "parameter": {
        **CONSTRAINTS,
        **each("string", "name! description format collectionFormat"),
        **each("boolean", "required allowEmptyValue"),
        **each("schema", "schema items"),
        "in!": ("query", "header", "path", "formData", "body"),
    },
    "response": {"description!": "string", "schema": "schema", "headers": "{schema}", "examples": "object"},
    "securityScheme": {"type!": ("basic", "apiKey", "oauth2"), "*": "any"},
}

_HEADER = {
    **each("string", "description style"),
    **each("boolean", "required deprecated allowEmptyValue explode allowReserved"),
    "schema": "schema",
    "content": "{media}",
    "example": "any",
    "examples": "{example}",
}
_COMPONENTS = {
    "schema": "schemas",
    "response": "responses",
    "parameter": "parameters",
    "example": "examples",
    "body": "requestBodies",
    "header": "headers",
    "securityScheme": "securitySchemes",
    "link": "links",
    "callback": "callbacks",
}
_ROOT_3 = {**_ROOT, "openapi!": "string", "servers": "[server]", "components": "components"}
_OPERATION_3 = {**_OPERATION, "requestBody": "body", "callbacks": "{callback}", "servers": "[server]"}
_SHAPES_30: dict[str, Shape] = {
    **_SHARED,
    "root": {**_ROOT_3, "paths!": "paths"},
    "server": {**each("string", "url! description"), "variables": "{variable}"},
    "variable": {"default!": "version", "enum": "[version]", "description": "string"},
    "components": {section: f"{{{shape}}}" for shape, section in _COMPONENTS.items()},
    "path": {**_PATH, **each("string", "summary description"), "servers": "[server]"},
    "operation": {**_OPERATION_3, "responses!": "responses"},
    "parameter": {**_HEADER, "name!": "string", "in!": ("query", "header", "path", "cookie")},
    "header": _HEADER,
    "body": {"content!": "{media}", "description": "string", "required": "boolean"},
    "media": {"schema": "schema", "example": "any", "examples": "{example}", "encoding": "{encoding}"},
    "encoding": {"headers": "{header}", "*": "any"},
    "response": {"description!": "string", "headers": "{header}", "content": "{media}", "links": "{link}"},
    "callback": {"*": "path"},
    "example": {**each("string", "summary description externalValue"), "value": "any"},
    "link": {"*": "any"},
    "securityScheme": {"type!": ("apiKey", "http", "mutualTLS", "oauth2", "openIdConnect"), "*": "any"},
}
_SHAPES_31: dict[str, Shape] = {
    **_SHAPES_30,
    "root": {**_ROOT_3, "paths": "paths", "webhooks": "{path}", "jsonSchemaDialect": "string"},
    "components": {**_SHAPES_30["components"], "pathItems": "{path}"},
    "operation": {**_OPERATION_3, "responses": "responses"},
}
# What 3.2 adds is let through unchecked.
_SHAPES_32: dict[str, Shape] = {name: {"*": "any", **shape} for name, shape in _SHAPES_31.items()} | {
    "path": {**_SHAPES_31["path"], "query": "operation", "additionalOperations": "{operation}"},
    "parameter": {**_SHAPES_31["parameter"], "in!": ("query", "querystring", "header", "path", "cookie")},
    "response": {"headers": "{header}", "content": "{media}", "links": "{link}", "*": "any"},
    "media": {**_SHAPES_31["media"], "itemSchema": "schema", "*": "any"},
}


def _keys(pattern: str, wording: str, holder: dict[str, Any]) -> str | None:
    wrong = (key for key in holder if not key.startswith("x-") and not re.match(pattern, key))
    return next((f"{key!r} must {wording}" for key in wrong), None)


def _parameter(parameter: dict[str, Any], *, typed_by: tuple[str, str]) -> str | None:
    if parameter.get("in") == "path" and parameter.get("required") is not True:
        return "a path parameter needs required: true"
    if (typed_by[0] in parameter) == (typed_by[1] in parameter):
        return f"a parameter needs either {typed_by[0]!r} or {typed_by[1]!r}"
    return type_problem(parameter, also=("file",))


_RULES: dict[str, Rule] = {
    "paths": partial(_keys, "/", "start with /"),
    "responses": partial(_keys, r"(?:[1-5](?:\d\d|XX)|default)\Z", "be a status code, a range such as 4XX, or default"),
    "parameter": partial(_parameter, typed_by=("schema", "content")),
    "schema": type_problem,
}
_RULES_2: dict[str, Rule] = {
    **_RULES,
    "parameter": partial(_parameter, typed_by=("schema", "type")),
    "schema": partial(type_problem, also=("file",)),
}
_HOMES = {shape: ("components", section) for shape, section in _COMPONENTS.items()}
_HOMES_31 = {**_HOMES, "path": ("components", "pathItems")}
_HOMES_2 = {"schema": ("definitions",), "parameter": ("parameters",), "response": ("responses",)}

SPECIFICATIONS = {
    "2.0": Specification(_SHAPES_2, _HOMES_2, DRAFT_7, rules=_RULES_2),
    "3.0": Specification(_SHAPES_30, _HOMES, DRAFT_7, rules=_RULES),
    "3.1": Specification(_SHAPES_31, _HOMES_31, DRAFT_2020, rules=_RULES),
    "3.2": Specification(_SHAPES_32, _HOMES_31, DRAFT_2020, rules=_RULES),
}
