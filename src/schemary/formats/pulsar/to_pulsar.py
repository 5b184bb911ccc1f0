"""From a schema that another dialect registered to what Pulsar's API shows. Pulsar has no references."""

from typing import Any, cast

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import Record, Type
from schemary.formats.avro.syntax.printer import Printer
from schemary.formats.pulsar import native
from schemary.formats.pulsar.info import PRIMITIVES, SIDES, WRITTEN_IN_AVRO, Declared, SchemaInfo, sides_of
from schemary.formats.source import Source
from schemary.formats.text import jsontext


def declare(source: Source, earlier: Declared | None = None) -> Declared:
    """For Avro, Protobuf or JSON Schema. It keeps the type and properties of the version before it if it can."""
    if source.format == "PROTOBUF":
        same_type = earlier.info if earlier and earlier.info.type == "PROTOBUF_NATIVE" else None
        bundle = native.written(source, native.read(same_type.schema) if same_type else None)
        properties = same_type.properties if same_type else {}
        return Declared(SchemaInfo("PROTOBUF_NATIVE", bundle.text, properties), bundle.kind)
    if source.format == "JSON":
        return Declared(SchemaInfo("JSON", bundled(source)), "JSON")
    if earlier and (text := _as_type_of(earlier.info, cast(AvroSchema, source.parse()).root)) is not None:
        return Declared(SchemaInfo(earlier.info.type, text, earlier.info.properties), earlier.kind)
    return Declared(SchemaInfo("AVRO", source.parse().render("resolved") if source.references else source.text), "AVRO")


def _as_type_of(earlier: SchemaInfo, node: Type) -> str | None:
    """The text of an Avro type as a schema of the earlier one's Pulsar type, if it can be one."""
    if earlier.type in WRITTEN_IN_AVRO:
        return Printer().text(node)
    if earlier.type in PRIMITIVES:
        return "" if Printer().text(node) == PRIMITIVES[earlier.type] else None
    if earlier.type != "KEY_VALUE" or not isinstance(node, Record) or tuple(node.fields) != SIDES:
        return None
    key, value = (
        _as_type_of(*both) for both in zip(sides_of(earlier), (f.type for f in node.fields.values()), strict=True)
    )
    if key is None or value is None:
        return None
    return '{{"key":{},"value":{}}}'.format(key or '""', value or '""')


def bundled(source: Source) -> str:
    """A compound document: each reference is a definition whose ID is the address by which it is meant."""
    if not source.references or not isinstance(root := jsontext.loads(source.text), dict):
        return source.text
    from schemary.formats.jsonschema.syntax.addresses import join

    id_key = "id" if "draft-04" in str(root.get("$schema")) else "$id"
    embedded: dict[str, Any] = {}
    seen: set[bytes] = set()

    def embed(referrer: Source, base: str) -> None:
        for name, reference in referrer.references.items():
            address, data = join(base, name), jsontext.loads(reference.text)
            embedded.setdefault(address, (data if isinstance(data, dict) else {"allOf": [data]}) | {id_key: address})
            if reference.key not in seen:
                seen.add(reference.key)
                embed(reference, address)

    embed(source, "")
    section = "$defs" if "/draft/20" in str(root.get("$schema")) else "definitions"
    own = root.get(section)
    return jsontext.dumps(root | {section: embedded | (own if isinstance(own, dict) else {})})
