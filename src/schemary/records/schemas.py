"""The schemas that records name, each fetched once."""

from collections.abc import Mapping
from functools import cached_property
from threading import Lock
from time import monotonic

from msgspec import Struct

from schemary.api.confluent import ContextId, SchemaReply
from schemary.client.base import path
from schemary.client.errors import BadReply, ClientError, Denied, NotFound, Unavailable, Unreachable
from schemary.client.registry import RegistryClient, Version
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.formats.schema import Codec, Schema
from schemary.formats.source import Source
from schemary.model.names import DEFAULT_CONTEXT, in_context
from schemary.records.framing import BadFrame, Frame, SchemaId, read_indexes, read_message_name
from schemary.runtime.cache import SizedCache

_BUDGET = 8_000_000
"""In characters of schema text."""


class RecordSchema:
    """A registered schema, parsed when first used. A `message` is a Protobuf message's full name, or None."""

    def __init__(self, reply: SchemaReply, source: Source, *, numeric_times: bool = False) -> None:
        self.id, self.guid, self.subject, self.version = reply.id, reply.guid, reply.subject, reply.version
        self.format, self.source, self._numeric_times = source.format, source, numeric_times
        self._codecs: dict[str | None, Codec] = {}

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
        """The message that the frame names, and the bare value."""
        payload = frame.payload
        if self.format != "PROTOBUF":
            return None, payload
        if frame.indexes is not None:
            indexes = read_indexes(frame.indexes or b"\0")[0]
        elif frame.message:
            # Apicurio's header may hold a Java class name, of which only the last part is the message's.
            name = frame.message.replace("$", ".")
            if message := self._by_name.get(name) or self._by_name.get(name.rpartition(".")[2]):
                return message, payload
            raise BadFrame(f"the schema has no message {name}")
        elif payload[:1] != b"\0" and (named := read_message_name(payload)) and named[0] in self._by_name:
            return self._by_name[named[0]], payload[named[1] :]
        else:
            indexes, size = read_indexes(payload)
            payload = payload[size:]
        if indexes not in self._by_indexes:
            raise BadFrame(f"the schema has no message at indexes {list(indexes)}")
        return self._by_indexes[indexes], payload

    def record_name(self, message: str | None) -> str | None:
        """What the subject name strategies call it."""
        return message or self.schema.name


class _ApicurioVersion(Struct, rename="camel"):
    content_id: int


class _ApicurioVersions(Struct):
    versions: list[_ApicurioVersion]


class Schemas:
    """One registry's schemas. Safe to share between threads.

    A failure is remembered for `retry_after` seconds: an outage for every ID, and anything else for its own.
    Without `parse`, they are left unparsed, to be sent to a worker process.
    """

    def __init__(
        self,
        client: RegistryClient,
        *,
        context: str | None = None,
        retry_after: float = 10.0,
        numeric_times: bool = False,
        parse: bool = True,
    ) -> None:
        self._numeric_times, self._parse = numeric_times, parse
        self.client, self._context, self._retry_after = client, context, retry_after
        self._known: SizedCache[SchemaId, RecordSchema] = SizedCache(_BUDGET)
        self._failed: SizedCache[SchemaId, tuple[float, SchemaryError]] = SizedCache(10_000)
        self._outage: tuple[float, ClientError] | None = None
        self._lock = Lock()

    def get(self, id: SchemaId) -> RecordSchema:
        """Raises `ClientError`, or `FormatError` for a schema that cannot be parsed."""
        if known := self._known.get(id):
            return known
        with self._lock:
            if known := self._known.get(id):
                return known
            for failure in (self._failed.get(id), self._outage):
                if failure and monotonic() < failure[0]:
                    raise failure[1].with_traceback(None)
            try:
                schema = self._fetch(id)
            except (Unreachable, Unavailable, BadReply) as error:
                self._outage = monotonic() + self._retry_after, error
                raise
            except SchemaryError as error:
                self._failed.put(id, (monotonic() + self._retry_after, error), 1)
                raise
            return self._known.put(id, schema, len(schema.source.text) + 2000)

    def of_subject(self, subject: str, version: Version = "latest") -> RecordSchema:
        """Asks the registry each time, since a version number can come to mean another schema."""
        reply = self.client.version(in_context(self._context, subject), version)
        return self._ready(reply, self.client.source(reply))

    def _fetch(self, id: SchemaId) -> RecordSchema:
        context = self._context or DEFAULT_CONTEXT
        if isinstance(id.value, str):
            reply = self.client.by_guid(id.value)
            reply.guid = id.value
            # A GUID belongs to no context, but its ID and its references do.
            if ids := {place.context: place.id for place in self._places(id.value)}:
                context = context if context in ids else next(iter(ids))
                reply.id = ids[context]
        elif id.kind == "globalId":
            scope = "" if context == DEFAULT_CONTEXT else path("contexts", context)
            route = f"{scope}/apis/registry/v3/search/versions"
            found = self.client.call("GET", route, _ApicurioVersions, query={"globalId": id.value}).versions
            if not found:
                raise NotFound(404, 40403, f"No version has global ID {id.value}.")
            reply = self.client.by_id(found[0].content_id, subject=in_context(context))
        else:
            reply = self.client.by_id(id.value, subject=in_context(context))
        return self._ready(reply, self.client.source(reply, context=context))

    def _ready(self, reply: SchemaReply, source: Source) -> RecordSchema:
        schema = RecordSchema(reply, source, numeric_times=self._numeric_times)
        if self._parse:
            schema.parse()
        return schema

    def _places(self, guid: str) -> list[ContextId]:
        try:
            return self.client.guid_ids(guid)
        except (Denied, NotFound):
            return []
