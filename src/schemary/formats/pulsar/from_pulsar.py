"""From Pulsar's types to the formats in which they are stored, compared and shown to other dialects."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

import msgspec

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax import model
from schemary.formats.avro.syntax.defaults import DefaultChecker
from schemary.formats.avro.syntax.printer import Printer
from schemary.formats.errors import InvalidSchema
from schemary.formats.pulsar import native
from schemary.formats.pulsar.info import (
    CLIENT_SIDE,
    PRIMITIVES,
    PULSAR_ONLY,
    SIDES,
    TYPES,
    WRITTEN_IN_AVRO,
    Declared,
    SchemaInfo,
    pair_kind,
    require_shallow,
    sides_of,
)
from schemary.formats.pulsar.to_pulsar import bundled
from schemary.formats.source import Source
from schemary.formats.text import jsontext

_AVRO_ONLY_TYPES = ("record", "error", "enum", "fixed", "map", "int", "long", "float", "double", "bytes")
_NAMING_KEYS = ("name", "namespace", "aliases", "symbols", "type", "items", "values", "fields")


class Translated(NamedTuple):
    declared: Declared
    source: Source


def translate(info: SchemaInfo, unmapped: bool = False) -> Translated:
    """Raise `InvalidSchema` unless Pulsar would store it.

    Some pairs and legacy JSON schemas fit another format and some do not. `unmapped` keeps one that does in
    Pulsar's own, so that it can be compared with an earlier version that did not.
    """
    require_shallow(info)
    kind, source = _translate(info)
    if source is None or (unmapped and (info.type == "KEY_VALUE" or source.format == "JSON")):
        needed = {name: value for name, value in info.properties.items() if name.startswith(SIDES)}
        source = Source(PULSAR_ONLY, msgspec.json.encode(SchemaInfo(info.type, info.schema, needed)).decode())
    return Translated(Declared(info, kind), source)


def duplicate_form(source: Source) -> str:
    """Equal for two schemas of one kind that Pulsar takes for duplicates."""
    if source.format == "AVRO":
        return _Undocumented().text(cast(AvroSchema, source.parse()).root, sort_keys=True)
    if source.format == "PROTOBUF":
        return native.identity(source)
    if source.format == "JSON":
        return jsontext.dumps(jsontext.loads(bundled(source)), sort_keys=True)
    return source.parse().identity()


def _translate(info: SchemaInfo) -> tuple[str, Source | None]:
    if info.type in CLIENT_SIDE:
        raise InvalidSchema(f"the type {info.type} exists only in clients, and cannot be a topic's schema")
    if info.type not in TYPES:
        raise InvalidSchema(f"unknown schema type {info.type[:100]!r}; the types are {', '.join(TYPES)}")
    if info.type == "KEY_VALUE":
        return _pair(info)
    if info.type == "PROTOBUF_NATIVE":
        bundle = native.read(info.schema)
        return bundle.kind, native.source_of(bundle)
    if info.type in WRITTEN_IN_AVRO:
        return info.type, _json(info.schema) if info.type == "JSON" else _avro(info.schema)
    # Python's client sends "null".
    if info.type != "NONE" and info.schema and not (info.schema == "null" and info.type in ("STRING", "BYTES")):
        raise InvalidSchema(f"the schema of the type {info.type} has to be empty")
    return info.type, Source("AVRO", PRIMITIVES[info.type]) if info.type in PRIMITIVES else None


def _avro(text: str) -> Source:
    if "$" in text:
        data = jsontext.loads(text)
        if (renamed := _without_dollars(data)) != data:
            text = jsontext.dumps(renamed)
    source = Source("AVRO", text)
    try:
        root = cast(AvroSchema, source.validate()).root
    except InvalidSchema as error:
        # Pulsar's clients write defaults such as null for an int. No reader can use one, and Confluent's refuse it.
        try:
            source = Source("AVRO", _FittingDefaults().text(AvroSchema.parse(text, {}, validate=False).root))
            root = cast(AvroSchema, source.validate()).root
        except InvalidSchema:
            raise error from None
    if isinstance(root, model.Union):
        raise InvalidSchema("Pulsar takes no union as a whole schema; put it in a record's field")
    return source


def _without_dollars(data: Any) -> Any:
    """Java's nested classes and Scala's objects give names with `$`, which Pulsar takes and Avro forbids."""
    if isinstance(data, list):
        return [_without_dollars(each) for each in data]
    if isinstance(data, dict):
        names = (*_NAMING_KEYS, *(("default",) if data.get("type") == "enum" else ()))
        return {name: _without_dollars(each) if name in names else each for name, each in data.items()}
    return data.replace("$", "_") if isinstance(data, str) else data


def _json(text: str) -> Source | None:
    """Avro's notation, or the JSON Schema of Pulsar before 2.1."""
    data = jsontext.loads(text)
    if not isinstance(data, dict) or data.get("type") in _AVRO_ONLY_TYPES or not _is_legacy(data):
        return _avro(text)
    source = Source("JSON", text)
    try:
        source.validate()
    except InvalidSchema:
        # Jackson writes draft 3, which has no checker.
        if not isinstance(data.get("id"), str):
            raise
        return None
    return source


def _is_legacy(data: Mapping[str, Any]) -> bool:
    if "$schema" in data or data.get("type") not in ("null", "boolean", "string", "array"):
        return True
    try:
        AvroSchema.parse(jsontext.dumps(data), {}, validate=False)
    except InvalidSchema:
        return True
    return False


def _pair(info: SchemaInfo) -> tuple[str, Source | None]:
    kinds, fields = [], []
    for name, side in zip(SIDES, sides_of(info), strict=True):
        try:
            kind, source = _translate(side)
        except InvalidSchema as error:
            reason = f"{error.reason} (the property {name}.schema.type says {side.type[:100]})"
            raise InvalidSchema(reason, path=name) from None
        kinds.append(kind)
        if source and source.format == "AVRO" and side.type != "KEY_VALUE":
            fields.append(f'{{"name":"{name}","type":{source.text}}}')
    if len(fields) == len(SIDES):
        record = Source("AVRO", f'{{"type":"record","name":"PulsarKeyValue","fields":[{",".join(fields)}]}}')
        # It fails if the two sides define one name in different ways.
        with suppress(InvalidSchema):
            record.validate()
            return pair_kind(*kinds), record
    return pair_kind(*kinds), None


class _FittingDefaults(Printer):
    def __init__(self) -> None:
        super().__init__()
        self._checker = DefaultChecker()

    def fields(self, fields: Any, namespace: str, depth: int = 0) -> list[dict[str, Any]]:
        rows = super().fields(fields, namespace, depth)
        for field, row in zip(fields, rows, strict=True):
            if "default" in row and not self._checker.fits(field.type, field.default):
                del row["default"]
        return rows


class _Undocumented(Printer):
    def _doc(self, node: model.Named) -> None:
        return None

    def fields(self, fields: Any, namespace: str, depth: int = 0) -> list[dict[str, Any]]:
        rows = super().fields(fields, namespace, depth)
        for row in rows:
            row.pop("doc", None)
        return rows
