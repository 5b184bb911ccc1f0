"""From a record's bytes to plain JSON data, or to the reason why not."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.formats.text import record_json
from schemary.model.topics import ApicurioId, Part
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, read_frame
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.outcomes import CannotRead, Problem
from schemary.records.rules.topic_rules import TopicRules
from schemary.records.schemas import Schemas


class Decoded(Struct):
    """If there is a `reason`, the record stays raw, and the other fields say how far decoding got."""

    value: Any = None
    reason: str | None = None
    id: SchemaId | None = None
    schema: RecordSchema | None = None
    message: str | None = None
    problems: Sequence[Problem] = ()
    """What rules have against a record that has a value all the same."""
    encrypted: bool = False
    """Whether the value, or a part of it, is ciphertext that was not decrypted."""


def decode(
    schemas: Schemas,
    data: bytes | None,
    headers: Headers | None,
    part: Part,
    *,
    topic: str = "",
    apicurio: ApicurioId | None = None,
    rules: TopicRules | None = None,
) -> Decoded:
    """Never raises. A null key or value decodes to None, with no ID. Without `rules`, it is decoded as it is stored."""
    if data is None:
        return Decoded()
    found = locate(schemas, data, headers, part, topic=topic, apicurio=apicurio)
    return found if isinstance(found, Decoded) else read(*found, part, rules=rules)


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


def read(
    candidates: Sequence[RecordSchema],
    frame: Frame,
    part: Part,
    *,
    zero_values: bool = False,
    rules: TopicRules | None = None,
) -> Decoded:
    """Where several contexts have the ID, all the schemas that the record fits have to agree on its value."""
    if len(candidates) == 1:
        return _read(candidates[0], frame, part, zero_values, rules)
    results = [_read(schema, frame, part, zero_values, rules) for schema in candidates]
    decoded = [result for result in results if result.reason is None]
    # Protobuf skips the fields that it does not know, so it reads almost anything.
    decoded = [result for result in decoded if result.schema and result.schema.fits(frame)] or decoded
    if len({record_json.dumps(result.value) for result in decoded}) > 1:
        contexts = " and ".join(f"'{result.schema.context}'" for result in decoded if result.schema)
        reason = f"{frame.id} is a different schema in the contexts {contexts}; choose the context"
        return Decoded(None, reason, frame.id)
    return (decoded or results)[0]


def _read(schema: RecordSchema, frame: Frame, part: Part, zero_values: bool, rules: TopicRules | None) -> Decoded:
    try:
        message, payload = schema.resolve(frame)
        if rules and (schema.rule_set or rules.converts):
            value, problems, encrypted = rules.read(schema, message, payload, zero_values=zero_values)
            return Decoded(value, None, frame.id, schema, message, problems, encrypted)
        return Decoded(schema.decode(message, payload, zero_values=zero_values), None, frame.id, schema, message)
    except CannotRead as error:
        return Decoded(None, f"the {part} has the schema with {frame.id}, but {error}", frame.id, schema)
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
