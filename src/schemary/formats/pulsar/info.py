"""A schema as Pulsar's admin API carries it: a type, a text and properties."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from schemary.formats.errors import InvalidSchema
from schemary.formats.text import jsontext

PULSAR_ONLY = "PULSAR"
"""The format of the schemas that no other format can stand for."""

PRIMITIVES = {
    "BOOLEAN": '"boolean"',
    "INT8": '"int"',
    "INT16": '"int"',
    "INT32": '"int"',
    "INT64": '"long"',
    "FLOAT": '"float"',
    "DOUBLE": '"double"',
    "STRING": '"string"',
    "BYTES": '"bytes"',
    "DATE": '{"type":"long","logicalType":"timestamp-millis"}',
    "TIME": '{"type":"int","logicalType":"time-millis"}',
    "TIMESTAMP": '{"type":"long","logicalType":"timestamp-millis"}',
    "INSTANT": '{"type":"long","logicalType":"timestamp-nanos"}',
    "LOCAL_DATE": '{"type":"int","logicalType":"date"}',
    "LOCAL_TIME": '{"type":"long","logicalType":"time-micros"}',
    "LOCAL_DATE_TIME": '{"type":"long","logicalType":"local-timestamp-nanos"}',
}
"""Each with the nearest Avro type. Pulsar's DATE is Java's, which is a moment and not a day."""

WRITTEN_IN_AVRO = ("AVRO", "JSON", "PROTOBUF")
CLIENT_SIDE = ("AUTO", "AUTO_CONSUME", "AUTO_PUBLISH")
TYPES = (*WRITTEN_IN_AVRO, "PROTOBUF_NATIVE", "KEY_VALUE", *PRIMITIVES, "EXTERNAL", "NONE")
SIDES = ("key", "value")

_MAX_NESTED_PAIRS = 4


class SchemaInfo(Struct, frozen=True, omit_defaults=True):
    type: str
    schema: str = ""
    properties: dict[str, str] = {}


class Declared(NamedTuple):
    info: SchemaInfo
    kind: str
    """The type with all else that no strategy but ALWAYS_COMPATIBLE lets change, in words."""


def sides_of(info: SchemaInfo) -> list[SchemaInfo]:
    """The key and the value of a KEY_VALUE schema."""
    data = jsontext.loads(info.schema)
    if not isinstance(data, dict) or not all(side in data for side in SIDES):
        raise InvalidSchema('a KEY_VALUE schema has to be {"key": ..., "value": ...}, with "" for a primitive side')
    return [_side(info, name, data[name]) for name in SIDES]


def require_shallow(info: SchemaInfo, depth: int = 0) -> None:
    if info.type == "KEY_VALUE":
        if depth == _MAX_NESTED_PAIRS:
            raise InvalidSchema(f"KEY_VALUE schemas are nested more than {_MAX_NESTED_PAIRS} deep")
        for side in sides_of(info):
            require_shallow(side, depth + 1)


def pair_kind(key: str, value: str) -> str:
    return f"KEY_VALUE<{key}, {value}>"


def _side(pair: SchemaInfo, name: str, data: Any) -> SchemaInfo:
    type = pair.properties.get(f"{name}.schema.type", "BYTES")
    text = "" if data in ("", None) else jsontext.dumps(data)
    if type != "KEY_VALUE":
        return SchemaInfo(type, text)
    try:
        properties = msgspec.json.decode(pair.properties.get(f"{name}.schema.properties") or "{}", type=dict[str, str])
    except msgspec.DecodeError as error:
        raise InvalidSchema(f"the property {name}.schema.properties is not a JSON map of strings: {error}") from None
    return SchemaInfo(type, text, properties)
