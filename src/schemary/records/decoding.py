"""From a record's bytes to plain JSON data, or to the reason why not."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from msgspec import Struct

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.formats.text import record_json
from schemary.model.topics import ApicurioId, Part
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, read_frame
from schemary.records.record_schema import RecordSchema
from schemary.records.schemas import Schemas

if TYPE_CHECKING:
    from schemary.formats.protobuf.records.codec import ProtobufCodec


class Decoded(Struct):
    """If there is a `reason`, the record stays raw, and the other fields say how far decoding got."""

    value: Any = None
    reason: str | None = None
    id: SchemaId | None = None
    schema: RecordSchema | None = None
    message: str | None = None


def decode(
    schemas: Schemas,
    data: bytes | None,
    headers: Headers | None,
    part: Part,
    *,
    topic: str = "",
    apicurio: ApicurioId | None = None,
) -> Decoded:
    """Never raises. A null key or value decodes to None, with no ID."""
    if data is None:
        return Decoded()
    found = locate(schemas, data, headers, part, topic=topic, apicurio=apicurio)
    return found if isinstance(found, Decoded) else read(*found, part)


def locate(
    schemas: Schemas, data: bytes, headers: Headers | None, part: Part, *, topic: str, apicurio: ApicurioId | None
) -> tuple[tuple[RecordSchema, ...], Frame] | Decoded:
    """What `read` needs, or why the record stays raw."""
    try:
        frame = read_frame(data, headers, part, apicurio=apicurio)
    except BadFrame as error:
        return Decoded(reason=str(error))
    try:
        return schemas.candidates(frame.id, topic, part), frame
    except SchemaryError as error:
        return Decoded(reason=f"cannot get the schema with {frame.id}: {error}", id=frame.id)


def read(candidates: Sequence[RecordSchema], frame: Frame, part: Part, *, zero_values: bool = False) -> Decoded:
    """Where several contexts have the ID, all the schemas that the record fits have to agree on its value."""
    if len(candidates) == 1:
        return _read(candidates[0], frame, part, zero_values)
    results = [_read(schema, frame, part, zero_values) for schema in candidates]
    decoded = [result for result in results if result.reason is None]
    # Protobuf skips the fields that it does not know, so it reads almost anything.
    decoded = [result for result in decoded if result.schema and result.schema.fits(frame)] or decoded
    if len({record_json.dumps(result.value) for result in decoded}) > 1:
        contexts = " and ".join(f"'{result.schema.context}'" for result in decoded if result.schema)
        reason = f"{frame.id} is a different schema in the contexts {contexts}; choose the context"
        return Decoded(None, reason, frame.id)
    return (decoded or results)[0]


def _read(schema: RecordSchema, frame: Frame, part: Part, zero_values: bool) -> Decoded:
    try:
        message, payload = schema.resolve(frame)
        codec = schema.codec(message)
        if zero_values and message:
            value = cast("ProtobufCodec", codec).decode(payload, zero_values=True)
        else:
            value = codec.decode(payload)
        return Decoded(value, None, frame.id, schema, message)
    except (BadFrame, InvalidValue) as error:
        return Decoded(None, f"the {part} does not fit the schema with {frame.id}: {error}", frame.id, schema)
    except SchemaryError as error:
        return unreadable(schema, frame, error)


def unreadable(schema: RecordSchema, frame: Frame, error: SchemaryError) -> Decoded:
    return Decoded(None, f"the schema with {frame.id} cannot read records: {error}", frame.id, schema)


def is_plain_key(key: bytes, decoded: Decoded) -> bool:
    """Whether a key that stayed raw was never meant to have a schema."""
    # A big-endian long starts with zeros, as a prefix does.
    return decoded.schema is None and (decoded.id is None or (len(key) == 8 and key[0] == 0))
