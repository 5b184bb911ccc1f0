"""From JSON to a record's bytes, framed as Confluent's serializers frame them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from schemary.formats.errors import Unsupported
from schemary.formats.text import record_json
from schemary.model.topics import Part
from schemary.records.framing import ID_HEADER, write_id, write_indexes
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract
from schemary.records.rules.keys import HeldKeys, Keys

if TYPE_CHECKING:
    from schemary.records.rules.writing import WriteRules


class Encoder:
    """Writes one part of a record. Send `headers` with each record."""

    def __init__(
        self,
        schema: RecordSchema,
        part: Part,
        *,
        message: str | None = None,
        in_header: bool = False,
        contract: Contract | None = None,
        keys: Keys | None = None,
    ):
        """The schema's rules are always carried out. Those that encrypt need its `contract`, and `keys`."""
        message = schema.message_named(message)
        self._encode: Callable[[Any], bytes] = schema.codec(message).encode
        self._rules: WriteRules | None = None
        if schema.rule_set or (contract and contract.demands):
            from schemary.records.rules import writing

            self._rules = writing.WriteRules(schema, message, contract or Contract([""]), keys or HeldKeys())
            self._encode = self._rules.encode
        id = (schema.guid or schema.id) if in_header else (schema.id or schema.guid)
        if id is None:
            raise Unsupported("the registry gave this schema no ID")
        framing = write_id(id) + (write_indexes(schema.messages[message]) if message else b"")
        self._prefix = b"" if in_header else framing
        self.headers: list[tuple[str, bytes]] = [(ID_HEADER[part], framing)] if in_header else []

    def fetch_keys(self) -> None:
        """Raises now if a DEK cannot be had, and not at each record."""
        if self._rules:
            self._rules.fetch_keys()

    def encode(self, value: Any) -> bytes:
        """From plain JSON data. Raises `InvalidValue`."""
        return self._prefix + self._encode(value)

    def encode_json(self, text: bytes | str) -> bytes:
        """From JSON text. Raises `InvalidValue`."""
        return self.encode(record_json.loads(text))

    def redacted(self, text: bytes | str) -> bytes:
        """The JSON for a rule's dead-letter topic, without what is to be encrypted. Raises `InvalidValue`."""
        value = record_json.loads(text)
        return self._rules.redacted(value) if self._rules else record_json.dumps(value)
