"""A Kafka record's key and value as a page shows them: decoded if they can be, or raw with the reason."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple

from msgspec.structs import replace

from schemary.api.confluent import SubjectVersion
from schemary.client.errors import ClientError, Denied, NotFound, Refused
from schemary.client.registry import RegistryClient, Version
from schemary.client.topics import TopicsClient
from schemary.client.transfer import TransferClient
from schemary.console.backends import parsing
from schemary.console.backends.user_keys import UserKeys
from schemary.console.rendering.json_layout import laid_out
from schemary.console.request import PageRequest
from schemary.errors import SchemaryError
from schemary.formats.text import record_json
from schemary.model.names import in_context
from schemary.model.topics import PARTS, TOPIC_NAME_STRATEGY, IdPrefix, Part, part_settings
from schemary.records.decoding import Decoded, is_plain_key, locate, unreadable
from schemary.records.framing import Frame, headers_of
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract, contract_for_reading
from schemary.records.schemas import Schemas
from schemary.registry.monitoring.connections import Connection
from schemary.remotes.clients import registry_client
from schemary.runtime.workers import Busy
from schemary.web.errors import BadRequest

KEEP_SECONDS = 600
_FETCH_SECONDS = 5
_RETRY_SECONDS = 20


class PartView(NamedTuple):
    text: str | None
    """JSON on one line if it was decoded, and otherwise text or hex. None for a null."""
    size: int = 0
    form: str = "text"
    """json, text or hex."""
    reason: str | None = None
    decoded: Decoded | None = None
    version: SubjectVersion | None = None

    @property
    def problems(self) -> list[str]:
        """What the schema's rules have against it."""
        return [problem.text for problem in self.decoded.problems] if self.decoded else []

    @property
    def pretty(self) -> str:
        return laid_out(self.text or "") if self.form == "json" else self.text or ""


class RecordView(NamedTuple):
    partition: int
    offset: int
    at: int
    key: PartView
    value: PartView
    headers: list[tuple[str, str | None]]


class _SchemaCache:
    """What has been fetched from one registry."""

    def __init__(self, connection: Connection, client: RegistryClient) -> None:
        self.connection, self.expires, self._client = connection, monotonic() + KEEP_SECONDS, client
        self._schemas: dict[str | None, Schemas] = {}
        self._users: dict[tuple[str, int], list[SubjectVersion]] = {}
        self._silent_until = 0.0
        self._epoch: str | None = None
        self._ask_epoch_at = 0.0

    def follow_epoch(self) -> None:
        """Start again if the registry is a Schemary that has been restored since the last page."""
        if monotonic() < self._ask_epoch_at:
            return
        try:
            epoch = TransferClient(self._client).epoch()
        except ClientError as error:
            self._ask_epoch_at = self.expires if isinstance(error, NotFound | Denied) else monotonic() + _RETRY_SECONDS
            return
        if epoch != self._epoch:
            self._schemas, self._users = {}, {}
        self._epoch = epoch

    def schemas(self, context: str | None) -> Schemas:
        if context not in self._schemas:
            self._schemas[context] = Schemas(self._client, context=context, retry_after=_RETRY_SECONDS, parse=False)
        return self._schemas[context]

    def users(self, context: str, id: int) -> list[SubjectVersion]:
        if (context, id) not in self._users and monotonic() > self._silent_until:
            try:
                self._users[context, id] = self._client.id_versions(id, subject=in_context(context), deleted=True)
            except Refused:
                self._users[context, id] = []
            except ClientError:
                self._silent_until = monotonic() + _RETRY_SECONDS
        return self._users.get((context, id), [])


_caches: dict[str, _SchemaCache] = {}
_lock = Lock()


def _cache(request: PageRequest) -> _SchemaCache | None:
    connection = request.connection
    if connection.registry is None:
        # This registry's schemas are already in memory, and which of them may be read depends on the user.
        return _SchemaCache(connection, request.local_client) if connection.own_registry else None
    with _lock:
        for name in [name for name, kept in _caches.items() if kept.expires < monotonic()]:
            del _caches[name]
        if connection.name not in _caches or _caches[connection.name].connection != connection:
            client = registry_client(connection, request.services.vault, timeout=_FETCH_SECONDS)
            _caches[connection.name] = _SchemaCache(connection, client)
        cache = _caches[connection.name]
    cache.follow_epoch()
    return cache


def id_prefixes(request: PageRequest, topic: str) -> dict[Part, IdPrefix]:
    """The kind of ID that the topic's keys and values start with, as far as its settings in this registry say."""
    settings: dict[str, str] = {}
    if request.connection.own_registry:
        with suppress(Refused):
            settings = TopicsClient(request.local_client).settings(topic)
    return {part: part_settings(settings, part).id_prefix for part in PARTS}


class Viewer:
    def __init__(self, request: PageRequest, topic: str) -> None:
        self._request, self._cache, self._topic = request, _cache(request), topic
        self._failures: dict[tuple[RecordSchema, ...], SchemaryError] = {}
        self._keys = UserKeys(request)
        self._contracts: dict[tuple[RecordSchema, Part], Contract | SchemaryError] = {}
        self._as_latest = request.query.text("reader") == "latest"
        self._context = request.query.text("context") or None
        if self._context and self._context not in self.contexts():
            raise BadRequest(f"There is no context '{self._context}', or the registry does not answer.")
        self._kinds = {part: prefix.apicurio for part, prefix in id_prefixes(request, topic).items()}

    def contexts(self) -> list[str]:
        with suppress(ClientError):
            return self._cache.schemas(None).contexts() if self._cache else []
        return []

    def views(self, messages: Sequence[Any]) -> list[RecordView]:
        return [
            RecordView(
                message.partition(),
                message.offset(),
                message.timestamp()[1],
                self._named(key, "key"),
                self._named(value, "value"),
                [(name, None if data is None else _raw(data).text) for name, data in headers_of(message)],
            )
            for message, key, value in self._opened(messages)
        ]

    def finder(self, text: str) -> Callable[[Sequence[Any]], list[bool]]:
        """Whether each record shows the text, in any case, in its key, its value or a header."""
        pattern = _search_pattern(text)

        def has_it(message: Any, key: PartView, value: PartView) -> bool:
            texts = [*_searched(message.key(), key), *_searched(message.value(), value)]
            for name, data in headers_of(message):
                texts += [f"{name}: {shown}" for shown in _searched(data, _view(data, None, "key"))]
            return any(pattern.search(shown.casefold()) for shown in texts)

        return lambda messages: [has_it(*one) for one in self._opened(messages)] if text else [True] * len(messages)

    def _opened(self, messages: Sequence[Any]) -> list[tuple[Any, PartView, PartView]]:
        return list(zip(messages, self._parts(messages, "key"), self._parts(messages, "value"), strict=True))

    def _parts(self, messages: Sequence[Any], part: Part) -> list[PartView]:
        contents = [message.key() if part == "key" else message.value() for message in messages]
        results: dict[int, Decoded] = {}
        frames: dict[tuple[RecordSchema, ...], dict[int, Frame]] = defaultdict(dict)
        for at, (message, data) in enumerate(zip(messages, contents, strict=True)):
            if self._cache and data is not None:
                schemas, kind = self._cache.schemas(self._context), self._kinds[part]
                found = locate(schemas, data, headers_of(message), part, topic=self._topic, apicurio=kind)
                if isinstance(found, Decoded):
                    results[at] = found
                else:
                    frames[found[0]][at] = found[1]
        for candidates, its in frames.items():
            results.update(zip(its, self._decoded(candidates, list(its.values()), part), strict=True))
        return [_view(data, results.get(at), part) for at, data in enumerate(contents)]

    def _decoded(self, candidates: tuple[RecordSchema, ...], frames: list[Frame], part: Part) -> list[Decoded]:
        """In a worker process. A schema that fails there is not tried again for this page."""
        if candidates not in self._failures:
            try:
                contracts = [self._contract(schema, part) for schema in candidates]
                results = self._keys.isolated(parsing.decoded, candidates, contracts, frames, part)
                return [replace(result, schema=None if at is None else candidates[at]) for result, at in results]
            except Busy:
                raise
            except SchemaryError as error:
                self._failures[candidates] = error
        return [unreadable(candidates[0], frame, self._failures[candidates]) for frame in frames]

    def _contract(self, schema: RecordSchema, part: Part) -> Contract | SchemaryError:
        assert self._cache
        if (schema, part) not in self._contracts:
            schemas = self._cache.schemas(self._context)
            version: Version | None = "latest" if self._as_latest and part == "value" else None
            try:
                self._contracts[schema, part] = contract_for_reading(schemas, schema, self._topic, part, version)
            except SchemaryError as error:
                self._contracts[schema, part] = error
        return self._contracts[schema, part]

    def _named(self, view: PartView, part: Part) -> PartView:
        """Of the versions that share the schema, the one most likely to be this topic's."""
        if not (self._cache and view.decoded and view.decoded.schema and view.decoded.schema.id):
            return view
        context = view.decoded.schema.context
        own, related = (
            in_context(context, name) for name in (TOPIC_NAME_STRATEGY.subject(self._topic, part), self._topic)
        )
        users = self._cache.users(context, view.decoded.schema.id)
        likeliest = max(
            users,
            key=lambda user: (user.subject == own, user.subject.startswith(related), user.version),
            default=None,
        )
        return view._replace(version=likeliest)


def _view(data: bytes | None, decoded: Decoded | None, part: Part) -> PartView:
    if data is None:
        return PartView(None)
    if decoded is None:
        return _raw(data, "this connection has no registry" if part == "value" else None)
    if decoded.reason is None:
        return PartView(decoded.value, len(data), "json", None, decoded)
    return _raw(data) if part == "key" and is_plain_key(data, decoded) else _raw(data, decoded.reason, decoded)


def _searched(data: bytes | None, view: PartView) -> list[str]:
    """What the page shows, and the words within bytes that it shows as hex."""
    if view.text is None:
        return ["null"]
    return [view.text, (data or b"").decode(errors="replace")] if view.form == "hex" else [view.text]


def _search_pattern(text: str) -> re.Pattern[str]:
    """The page lays JSON out with spaces and escapes, and what is searched is on one line, with the escapes."""

    def spaced(spelling: str) -> str:
        first, *others = spelling.split() or [""]
        pattern = re.escape(first)
        for before, word in pairwise([first, *others]):
            is_layout = before[-1] in "[{,:" or word[0] in "]}"
            pattern += (r"\s*+" if is_layout else r":?\s++") + re.escape(word)
        return pattern

    folded = text.casefold()
    return re.compile("|".join(map(spaced, {folded, record_json.dumps(folded).decode()[1:-1]})))


def _raw(data: bytes, reason: str | None = None, decoded: Decoded | None = None) -> PartView:
    text = data.decode(errors="surrogateescape")
    if "".join(text.split()).isprintable():
        return PartView(text, len(data), "text", reason, decoded)
    return PartView(data.hex(" "), len(data), "hex", reason, decoded)
