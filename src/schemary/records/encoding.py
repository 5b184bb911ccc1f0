"""From JSON to a record's bytes, framed as Confluent's serializers frame them."""

from typing import Any

import msgspec

from schemary.formats.errors import InvalidValue, Unsupported
from schemary.model.topics import Part
from schemary.records.framing import ID_HEADER, write_id, write_indexes
from schemary.records.schemas import RecordSchema


class Encoder:
    """Writes one part of a record. Send `headers` with each record."""

    def __init__(self, schema: RecordSchema, part: Part, *, message: str | None = None, in_header: bool = False):
        message = schema.message_named(message)
        self._encode = schema.codec(message).encode
        id = (schema.guid or schema.id) if in_header else (schema.id or schema.guid)
        if id is None:
            raise Unsupported("the registry gave this schema no ID")
        framing = write_id(id) + (write_indexes(schema.messages[message]) if message else b"")
        self._prefix = b"" if in_header else framing
        self.headers: list[tuple[str, bytes]] = [(ID_HEADER[part], framing)] if in_header else []

    def encode(self, value: Any) -> bytes:
        """From plain JSON data. Raises `InvalidValue`."""
        return self._prefix + self._encode(value)

    def encode_json(self, text: bytes | str) -> bytes:
        """From JSON text. Raises `InvalidValue`."""
        try:
            value = msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidValue(f"not JSON ({str(error).removeprefix('JSON is malformed: ')})") from None
        return self.encode(value)
