"""From a record's bytes to plain JSON data, or to the reason why not."""

from typing import Any

from msgspec import Struct

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.model.topics import ApicurioId, Part
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, read_frame
from schemary.records.schemas import RecordSchema, Schemas


class Decoded(Struct):
    """If there is a `reason`, the record stays raw, and the other fields say how far decoding got."""

    value: Any = None
    reason: str | None = None
    id: SchemaId | None = None
    schema: RecordSchema | None = None
    message: str | None = None


def decode(
    schemas: Schemas, data: bytes | None, headers: Headers | None, part: Part, *, apicurio: ApicurioId | None = None
) -> Decoded:
    """Never raises. A null key or value decodes to None, with no ID."""
    if data is None:
        return Decoded()
    found = locate(schemas, data, headers, part, apicurio=apicurio)
    return found if isinstance(found, Decoded) else read(*found, part)


def locate(
    schemas: Schemas, data: bytes, headers: Headers | None, part: Part, *, apicurio: ApicurioId | None
) -> tuple[RecordSchema, Frame] | Decoded:
    """What `read` needs, or why the record stays raw."""
    try:
        frame = read_frame(data, headers, part, apicurio=apicurio)
    except BadFrame as error:
        return Decoded(reason=str(error))
    try:
        return schemas.get(frame.id), frame
    except SchemaryError as error:
        return Decoded(reason=f"cannot get the schema with {frame.id}: {error}", id=frame.id)


def read(schema: RecordSchema, frame: Frame, part: Part) -> Decoded:
    try:
        message, payload = schema.open(frame)
        return Decoded(schema.codec(message).decode(payload), None, frame.id, schema, message)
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
