"""The schemas that records name, each fetched once."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from threading import RLock
from time import monotonic
from typing import Any, TypeVar

from msgspec import Struct

from schemary.api.confluent import ContextId, SchemaReply
from schemary.client.base import path
from schemary.client.errors import BadReply, ClientError, Denied, NotFound, Refused, Unavailable, Unreachable
from schemary.client.registry import RegistryClient, Version
from schemary.errors import SchemaryError
from schemary.formats.source import Source
from schemary.model.names import DEFAULT_CONTEXT, context_of, in_context, is_context_name, split
from schemary.model.topics import TOPIC_NAME_STRATEGY, Part
from schemary.records.framing import SchemaId
from schemary.records.record_schema import RecordSchema
from schemary.runtime.cache import SizedCache

T = TypeVar("T")

_BUDGET = 8_000_000
"""In characters of schema text."""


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
        self._known: SizedCache[Hashable, Any] = SizedCache(_BUDGET)
        self._failed: SizedCache[Hashable, tuple[float, SchemaryError]] = SizedCache(10_000)
        self._outage: tuple[float, ClientError] | None = None
        self._contexts: tuple[float, list[str]] = 0.0, []
        self._lock = RLock()

    def get(self, id: SchemaId, context: str | None = None) -> RecordSchema:
        """Raises `ClientError`, or `FormatError` for a schema that cannot be parsed."""
        context = context or self._context or DEFAULT_CONTEXT
        return self._kept((context, id), lambda: self._fetch(id, context), _size)

    def candidates(self, id: SchemaId, topic: str, part: Part) -> tuple[RecordSchema, ...]:
        """The schemas that an ID in this topic's records may mean. Each context numbers its own.

        Unless a context was chosen, they are those of the contexts whose subjects are closest to the topic's name.
        """
        if self._context or isinstance(id.value, str) or id.kind == "globalId":
            return (self.get(id),)
        known: tuple[RecordSchema, ...] | None = self._known.get((id, topic, part))
        return known or self._kept(
            (id, topic, part),
            lambda: tuple(self.get(id, context) for context in self._homes(int(id.value), topic, part)),
            lambda found: sum(map(_size, found)),
        )

    def contexts(self) -> list[str]:
        """As they were at most `retry_after` seconds ago."""
        if self._outage and monotonic() < self._outage[0]:
            return self._contexts[1]
        if monotonic() >= self._contexts[0]:
            try:
                listed = self.client.contexts()
            except (Unreachable, Unavailable, BadReply) as error:
                self._outage = monotonic() + self._retry_after, error
                raise
            except Refused:
                listed = []
            # Apicurio, which has no contexts, lists `:.:`.
            named = filter(is_context_name, listed)
            self._contexts = monotonic() + self._retry_after, sorted({DEFAULT_CONTEXT, *named})
        return self._contexts[1]

    def of_subject(self, subject: str, version: Version = "latest") -> RecordSchema:
        """Asks the registry each time, since a version number can come to mean another schema."""
        subject = in_context(self._context, subject)
        reply = self.client.version(subject, version)
        return self._ready(reply, self.client.source(reply), context_of(subject))

    def _kept(self, key: Hashable, fetch: Callable[[], T], size: Callable[[T], int]) -> T:
        known: T | None = self._known.get(key)
        if known:
            return known
        with self._lock:
            meanwhile: T | None = self._known.get(key)
            if meanwhile:
                return meanwhile
            for failure in (self._failed.get(key), self._outage):
                if failure and monotonic() < failure[0]:
                    raise failure[1].with_traceback(None)
            try:
                found = fetch()
            except (Unreachable, Unavailable, BadReply) as error:
                self._outage = monotonic() + self._retry_after, error
                raise
            except SchemaryError as error:
                self._failed.put(key, (monotonic() + self._retry_after, error), 1)
                raise
            self._known.put(key, found, size(found))
            return found

    def _homes(self, id: int, topic: str, part: Part) -> list[str]:
        if len(contexts := self.contexts()) == 1:
            return contexts
        own, closeness = TOPIC_NAME_STRATEGY.subject(topic, part), {}
        for context in contexts:
            with suppress(Denied, NotFound):
                versions = self.client.id_versions(id, subject=in_context(context), deleted=True)
                names = [split(version.subject)[1] for version in versions]
                closeness[context] = own in names, any(name.startswith(f"{topic}-") for name in names)
        if not closeness:
            self.get(SchemaId("id", id))  # Says why, unless the registry just does not list an ID's versions.
            return [DEFAULT_CONTEXT]
        closest = max(closeness.values())
        return [context for context in closeness if closeness[context] == closest]

    def _fetch(self, id: SchemaId, context: str) -> RecordSchema:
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
        return self._ready(reply, self.client.source(reply, context=context), context)

    def _ready(self, reply: SchemaReply, source: Source, context: str) -> RecordSchema:
        schema = RecordSchema(reply, source, context=context, numeric_times=self._numeric_times)
        if self._parse:
            schema.parse()
        return schema

    def _places(self, guid: str) -> list[ContextId]:
        try:
            return self.client.guid_ids(guid)
        except (Denied, NotFound):
            return []


def _size(schema: RecordSchema) -> int:
    return len(schema.source.text) + 2000
