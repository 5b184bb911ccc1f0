"""One registered schema, and the message that a record names in it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from schemary.api.confluent import SchemaReply
from schemary.formats.errors import InvalidValue
from schemary.formats.protobuf.records.indexes import counted_by_protoc
from schemary.formats.schema import Codec, Schema
from schemary.formats.source import Source
from schemary.model.names import DEFAULT_CONTEXT
from schemary.records.framing import BadFrame, Frame, read_indexes, read_message_name

if TYPE_CHECKING:
    from schemary.formats.protobuf.records.codec import ProtobufCodec
    from schemary.formats.protobuf.schema import ProtobufSchema


class Readings(NamedTuple):
    messages: Sequence[str | None]
    """Those that a frame may name. There are several only for a nested message beside a map or a group."""
    payload: bytes
    counted: bool = True
    """Whether the first is the one that Confluent's Java client would mean."""


class RecordSchema:
    """A registered schema, parsed when first used. A `message` is a Protobuf message's full name, or None."""

    def __init__(
        self, reply: SchemaReply, source: Source, *, context: str = DEFAULT_CONTEXT, numeric_times: bool = False
    ) -> None:
        self.context, self.rule_set, self.metadata = context, reply.rule_set, reply.metadata
        self.id, self.guid, self.subject, self.version = reply.id, reply.guid, reply.subject, reply.version
        self.format, self.source, self._numeric_times = source.format, source, numeric_times
        self._reply = reply
        self._readings: dict[tuple[int, ...], list[str]] = {}
        self._codecs: dict[str | None, Codec] = {}

    def with_source(self, source: Source) -> "RecordSchema":
        """The same version, with its records read by another text."""
        return RecordSchema(self._reply, source, context=self.context, numeric_times=self._numeric_times)

    def parse(self) -> None:
        """Raises `FormatError` now, and leaves nothing of the parsing for the first record."""
        _ = self._by_indexes, self._by_name

    @cached_property
    def schema(self) -> Schema:
        return self.source.parse()

    @cached_property
    def messages(self) -> Mapping[str, tuple[int, ...]]:
        return self.schema.messages()

    @cached_property
    def _by_indexes(self) -> dict[tuple[int, ...], str]:
        return {indexes: name for name, indexes in self.messages.items()}

    @cached_property
    def _by_name(self) -> dict[str, str]:
        short = {name.rpartition(".")[2]: name for name in reversed(list(self.messages))}
        return short | {name: name for name in self.messages}

    def codec(self, message: str | None = None) -> Codec:
        if (codec := self._codecs.get(message)) is None:
            make = self.schema.numeric_codec if self._numeric_times else self.schema.codec
            codec = self._codecs[message] = make(message)
        return codec

    def decode(self, message: str | None, payload: bytes, *, zero_values: bool = False) -> Any:
        """With no regard to rules. `zero_values` adds the Protobuf fields that are not on the wire."""
        if zero_values and message:
            return cast("ProtobufCodec", self.codec(message)).decode(payload, zero_values=True)
        return self.codec(message).decode(payload)

    def message_named(self, name: str | None) -> str | None:
        """The full name for a user's choice, which is needed only if there are several top-level messages."""
        if self.format != "PROTOBUF":
            if name:
                raise InvalidValue(f"only Protobuf schemas have messages to choose from, and this is {self.format}")
            return None
        if name:
            found = [full for full in self.messages if full == name.lstrip(".")]
            found = found or [full for full in self.messages if full.endswith(f".{name}")]
        else:
            found = [full for full, indexes in self.messages.items() if len(indexes) == 1]
        if len(found) != 1:
            raise InvalidValue(f"name one of the schema's messages: {', '.join(self.messages) or 'it has none'}")
        return found[0]

    def open(self, frame: Frame) -> tuple[str | None, bytes]:
        """The message that the frame names as Confluent's deserializers read it, and the bare value."""
        messages, payload, counted = self._readings_of(frame)
        if not counted:
            raise BadFrame("the message indexes count a map or a group, which Confluent's deserializers do not")
        return messages[0], payload

    def resolve(self, frame: Frame) -> tuple[str | None, bytes]:
        """As `open`, but for any client's indexes. If they may mean several messages, the contents decide."""
        messages, payload, counted = self._readings_of(frame)
        if len(messages) == 1:
            return messages[0], payload
        fitting = [message for message in messages if self._fits(message, payload)]
        # Where the contents do not tell, the count of Confluent's Java client and of `Encoder` holds.
        if len(fitting) > 1 and not (counted and fitting[0] == messages[0]):
            raise BadFrame(f"the message indexes may mean {fitting[0]} or {fitting[1]}")
        return (fitting or messages)[0], payload

    def fits(self, frame: Frame) -> bool:
        """Whether the record would pass validation."""
        return self._fits(*self.resolve(frame))

    def _fits(self, message: str | None, payload: bytes) -> bool:
        try:
            self.codec(message).validate(payload)
        except InvalidValue:
            return False
        return True

    def _readings_of(self, frame: Frame) -> Readings:
        payload = frame.payload
        if self.format != "PROTOBUF":
            return Readings((None,), payload)
        if frame.indexes is not None:
            indexes = read_indexes(frame.indexes or b"\0")[0]
        elif payload[:1] != b"\0" and (named := read_message_name(payload)) and named[0] in self._by_name:
            # Apicurio 3 writes this with headers too, and its deserializer then goes by it.
            return Readings((self._by_name[named[0]],), payload[named[1] :])
        elif frame.message:
            # Apicurio's header may hold a Java class name, of which only the last part is the message's.
            name = frame.message.replace("$", ".")
            if message := self._by_name.get(name) or self._by_name.get(name.rpartition(".")[2]):
                return Readings((message,), payload)
            raise BadFrame(f"the schema has no message {name}")
        else:
            indexes, size = read_indexes(payload)
            payload = payload[size:]
        if (messages := self._readings.get(indexes)) is None:
            declared = [self._by_indexes[indexes]] if indexes in self._by_indexes else []
            others = counted_by_protoc(cast("ProtobufSchema", self.schema).file, self.messages, indexes)
            messages = list(dict.fromkeys(declared + others[::-1]))
            if not messages:
                raise BadFrame(f"the schema has no message at indexes {list(indexes)}")
            self._readings[indexes] = messages
        return Readings(messages, payload, indexes in self._by_indexes)

    def record_name(self, message: str | None) -> str | None:
        """What the subject name strategies call it."""
        return message or self.schema.name
