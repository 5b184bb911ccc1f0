"""Which `Values` a schema's records need. Only that format's code is imported."""

from typing import TYPE_CHECKING, cast

from schemary.formats.schema import Schema
from schemary.records.rules.values import Values

if TYPE_CHECKING:
    from schemary.formats.avro.schema import AvroSchema
    from schemary.formats.protobuf.schema import ProtobufSchema


def values_of(schema: Schema, message: str | None) -> Values:
    if schema.format == "AVRO":
        from schemary.records.rules.avro_values import AvroValues

        return AvroValues(cast("AvroSchema", schema))
    if schema.format == "PROTOBUF":
        from schemary.records.rules.protobuf_values import ProtobufValues

        return ProtobufValues(cast("ProtobufSchema", schema), message or "")
    return Values()
