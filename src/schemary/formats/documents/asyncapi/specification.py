"""The structure of AsyncAPI 2 and 3. Bindings belong to their protocols, and are not checked."""

from typing import Any

from schemary.formats.documents.apidoc.shapes import COMMON, DRAFT_7, Shape, Specification, each, type_problem

_LANGUAGES = {"avro": "AVRO", "protobuf": "PROTOBUF", "asyncapi": "JSON", "openapi": "JSON", "/schema+": "JSON"}


def language(schema_format: object, schema: object) -> str:
    """Our name for the format of a payload, or else the media type as it was given."""
    if not schema_format:
        named = isinstance(schema, dict) and "name" in schema and schema.get("type") in ("record", "enum", "fixed")
        return "AVRO" if named else "JSON"
    given = str(schema_format)
    return next((name for word, name in _LANGUAGES.items() if word in given.lower()), given)


def _message_variant(message: Any) -> str:
    if not isinstance(message, dict):
        return "message"
    traits = message.get("traits")
    layers = [message, *(traits if isinstance(traits, list) else ())]
    formats = (layer.get("schemaFormat") for layer in layers if isinstance(layer, dict))
    return "message" if all(language(each, None) == "JSON" for each in formats) else "foreignMessage"


def _payload_variant(payload: Any) -> str:
    if not isinstance(payload, dict) or not ("schemaFormat" in payload or "schema" in payload):
        return "schema"
    return "wrapped" if language(payload.get("schemaFormat"), None) == "JSON" else "foreignWrapped"


def _components(sections: dict[str, str]) -> Shape:
    return {**{section: f"{{{shape}}}" for shape, section in sections.items()}, "*": "{open}"}


_DESCRIBED = {"description": "string", "tags": "[tag]", "externalDocs": "externalDocs", "bindings": "open"}
_TITLED = {**_DESCRIBED, **each("string", "title summary")}
_ROOT = {
    **each("string", "asyncapi! id defaultContentType"),
    "info!": "info",
    "servers": "{server}",
    "components": "components",
}
_MESSAGE = {
    **_TITLED,
    **each("string", "name contentType"),
    "correlationId": "correlationId",
    "deprecated": "boolean",
    "examples": "list",
    "traits": "[trait]",
}
_SERVER = {**each("string", "protocol! protocolVersion"), "variables": "{open}", "security": "[open]"}
_SHARED: dict[str, Shape] = {
    **COMMON,
    "open": {"*": "any"},
    "correlationId": each("string", "location! description"),
}
_VARIANTS = {
    "schema": lambda schema: "schema" if language(None, schema) == "JSON" else "any",
    # A schema in another language has no shape here, though it may be a `$ref`.
    "foreign": lambda _: "any",
}

_SECTIONS_2 = {"schema": "schemas", "message": "messages", "channel": "channels", "trait": "messageTraits"}
_MESSAGE_2 = {**_MESSAGE, **each("string", "messageId schemaFormat"), "headers": "schema", "oneOf": "[message]"}
_SHAPES_2: dict[str, Shape] = {
    **_SHARED,
    "root": {**_ROOT, "channels!": "{channel}", "tags": "[tag]", "externalDocs": "externalDocs"},
    "server": {**_DESCRIBED, **_SERVER, "url!": "string"},
    "components": _components(_SECTIONS_2),
    "channel": {
        **_DESCRIBED,
        **each("operation", "publish subscribe"),
        "servers": "[string]",
        "parameters": "{parameter}",
        "deprecated": "boolean",
    },
    "parameter": {**each("string", "description location"), "schema": "schema"},
    "operation": {
        **_DESCRIBED,
        **each("string", "operationId summary"),
        **each("[open]", "security traits"),
        "message": "message",
    },
    "message": {**_MESSAGE_2, "payload": "schema"},
    "foreignMessage": {**_MESSAGE_2, "payload": "foreign"},
    "trait": {"headers": "schema", "*": "any"},
}

_SECTIONS_3 = {**_SECTIONS_2, "operation": "operations", "payload": _SECTIONS_2["schema"]}
_SHAPES_3: dict[str, Shape] = {
    **_SHARED,
    "root": {**_ROOT, "channels": "{channel}", "operations": "{operation}"},
    "server": {**_TITLED, **_SERVER, **each("string", "host! pathname")},
    "components": _components(_SECTIONS_3),
    "channel": {**_TITLED, "address": "any", "messages": "{message}", "servers": "[server]", "parameters": "{open}"},
    "operation": {
        **_TITLED,
        **each("[open]", "security traits"),
        "action!": ("send", "receive"),
        "channel!": "channel",
        "messages": "[message]",
        "reply": "reply",
    },
    "reply": {"address": "correlationId", "channel": "channel", "messages": "[message]"},
    "message": {**_MESSAGE, **each("payload", "headers payload")},
    "wrapped": {"schemaFormat": "string", "schema!": "schema"},
    "foreignWrapped": {"schemaFormat": "string", "schema!": "foreign"},
    "trait": {"headers": "payload", "*": "any"},
}


def _specification(shapes: dict[str, Shape], sections: dict[str, str], **variants: Any) -> Specification:
    homes = {shape: ("components", section) for shape, section in {**sections, "foreign": "schemas"}.items()}
    return Specification(shapes, homes, DRAFT_7, {**_VARIANTS, **variants}, {"schema": type_problem})


SPECIFICATIONS = {
    "2": _specification(_SHAPES_2, _SECTIONS_2, message=_message_variant),
    "3": _specification(_SHAPES_3, _SECTIONS_3, payload=_payload_variant),
}
