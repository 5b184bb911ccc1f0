"""From JSON to a record's bytes, framed as Confluent's serializers frame them."""

from collections.abc import Sequence
from typing import Any

from schemary.formats.errors import Unsupported
from schemary.formats.text import record_json
from schemary.model.contracts import Rule
from schemary.model.topics import Part
from schemary.records.framing import ID_HEADER, write_id, write_indexes
from schemary.records.record_schema import RecordSchema
from schemary.records.rules import carry_out, own_rules


class Encoder:
    """Writes one part of a record. Send `headers` with each record."""

    def __init__(
        self,
        schema: RecordSchema,
        part: Part,
        *,
        message: str | None = None,
        in_header: bool = False,
        rules: Sequence[Rule] | None = None,
    ):
        """`rules` are those of `rules_in_force`, and by default the schema's own."""
        carry_out(own_rules(schema) if rules is None else rules)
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
        return self.encode(record_json.loads(text))
