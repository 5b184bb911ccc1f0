"""Our topic settings in Kafka's admin requests.

A broker refuses keys that it does not know, so they are taken out of a request. The rest still goes to the broker, even
when nothing is left, and only what the broker authorized and carried out is then stored in the registry.
"""

import asyncio
import logging
import re
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from kafka.protocol import admin

from schemary.api.topics import GatewayView, checked_settings
from schemary.client.base import ApiClient
from schemary.client.errors import ClientError
from schemary.client.topics import TopicsClient
from schemary.gateway.handlers.write_access import WriteAccess
from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.wire import Error, Forward, Request, decode, encode
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.policy import Policy
from schemary.gateway.validation.sightings import Sightings
from schemary.model.topics import DEAD_LETTER_TOPIC, SETTINGS, InvalidTopicSetting, is_ours

log = logging.getLogger(__name__)

_CREATE_TOPICS = 19
_REQUEST_TIMED_OUT = 7
_TRIAL_MILLISECONDS = 10_000
_TOPIC, _BROKER = 2, 4
_ADDRESS_KEY = re.compile(
    r"(.*\.)?(listeners|bootstrap\.servers|quorum\.voters|zookeeper\.connect|host\.name)|(advertised\.)?port"
)
_SET, _DELETE = 0, 1
_SET_ON_TOPIC, _DEFAULT = 1, 5
_BOOLEAN, _STRING = 1, 2

Changes = dict[str, str | None]


class TopicConfigs:
    """The admin requests of one connection."""

    def __init__(
        self, policy: Policy, sightings: Sightings, registry: ApiClient | None, access: WriteAccess, peer: str
    ) -> None:
        """`registry` is None if the settings come from a file."""
        self._policy, self._sightings, self._registry, self._peer = policy, sightings, registry, peer
        self._access = access

    async def create(self, request: Request) -> Forward:
        size = len(request.frame)
        message = await offload(size, request.decode, admin.CreateTopicsRequest)
        changes, errors = await self._take_ours(request, ((topic.name, topic) for topic in message.topics))
        if not changes and not errors:
            return Forward(request.frame)

        def without_errors() -> bytes:
            message.topics = [topic for topic in message.topics if topic.name not in errors]
            return request.with_body(encode(message, request.version))

        def completed(reply: Any, created: list[Any]) -> bytes:
            for result in created:
                if result.configs:
                    result.configs += _entries(result.CreatableTopicConfigs, changes[result.name], SETTINGS)
            reply.topics += (
                reply.CreatableTopicResult(name=name, error_code=Error.INVALID_CONFIG, error_message=text, configs=[])
                for name, text in errors.items()
            )
            return encode(reply, request.version)

        async def amend(body: bytes) -> bytes:
            reply = await offload(len(body), decode, admin.CreateTopicsResponse, body, request.version)
            created = [result for result in reply.topics if not result.error_code and result.name in changes]
            # The broker goes on creating these, and a client that tries again is told that they exist.
            late = [result for result in reply.topics if result.error_code == _REQUEST_TIMED_OUT]
            under_way = [result for result in late if result.name in creatable]
            for result in () if message.validate_only else created + under_way:
                name, done = result.name, "The broker took the topic"
                await self._store(request, name, changes[name], result, done=done, replace=True)
            return await offload(size + len(body), completed, reply, created)

        frame = await offload(size, without_errors)
        creatable = set() if message.validate_only else await _creatable(request, message, changes)
        return Forward(frame, amend)

    async def alter(self, request: Request, *, replace: bool) -> Forward:
        """AlterConfigs replaces all of a topic's settings, and IncrementalAlterConfigs only those that it names."""
        request_class = admin.AlterConfigsRequest if replace else admin.IncrementalAlterConfigsRequest
        reply_class = admin.AlterConfigsResponse if replace else admin.IncrementalAlterConfigsResponse
        size = len(request.frame)
        message = await offload(size, request.decode, request_class)
        topics = await offload(size, _topics, message)
        changes, errors = await self._take_ours(request, topics)
        if replace and self._registry:
            await self._catch_up()
            if (view := self._policy.view) and view.mode != "none":
                changes = {name: {} for name, _ in topics if name in view.topics} | changes
        if not changes and not errors:
            return Forward(request.frame)

        def without_errors() -> bytes:
            message.resources = [
                each for each in message.resources if each.resource_type != _TOPIC or each.resource_name not in errors
            ]
            return request.with_body(encode(message, request.version))

        def completed(reply: Any) -> bytes:
            reply.responses += (
                reply.AlterConfigsResourceResponse(
                    error_code=Error.INVALID_CONFIG, error_message=text, resource_type=_TOPIC, resource_name=name
                )
                for name, text in errors.items()
            )
            return encode(reply, request.version)

        async def amend(body: bytes) -> bytes:
            reply = await offload(len(body), decode, reply_class, body, request.version)
            for result in () if message.validate_only else reply.responses:
                if result.resource_type == _TOPIC and not result.error_code and result.resource_name in changes:
                    name, done = result.resource_name, "The broker took its own settings"
                    await self._store(request, name, changes[name], result, done=done, replace=replace)
            return await offload(size + len(body), completed, reply)

        return Forward(await offload(size, without_errors), amend)

    async def describe(self, request: Request) -> Forward:
        def keys_by_topic() -> dict[str, list[str] | None]:
            topics = _topics(request.decode(admin.DescribeConfigsRequest))
            return {name: resource.configuration_keys for name, resource in topics}

        def with_ours(body: bytes, view: GatewayView | None) -> bytes:
            reply = decode(admin.DescribeConfigsResponse, body, request.version)
            for result in reply.results:
                if result.resource_type == _BROKER:
                    _hide_addresses(result.configs)
                elif view and result.resource_type == _TOPIC and not result.error_code:
                    keys = [key for key in wanted.get(result.resource_name) or SETTINGS if key in SETTINGS]
                    settings = view.topics.get(result.resource_name, {})
                    # Redpanda and Confluent Server list these keys themselves, but it is ours that are in force here.
                    result.configs = [entry for entry in result.configs if entry.name not in SETTINGS]
                    result.configs += _entries(result.DescribeConfigsResourceResult, settings, keys)
            return encode(reply, request.version)

        async def amend(body: bytes) -> bytes:
            if wanted:
                await self._catch_up()
            return await offload(len(request.frame) + len(body), with_ours, body, self._policy.view)

        wanted = await offload(len(request.frame), keys_by_topic)
        return Forward(request.frame, amend)

    async def delete(self, request: Request) -> Forward:
        async def amend(body: bytes) -> bytes:
            # The reply has the name even of a topic that the request gave by ID.
            reply = await offload(len(body), decode, admin.DeleteTopicsResponse, body, request.version)
            for result in reply.responses:
                if result.name and not result.error_code:
                    self._sightings.forget(result.name)
                    try:
                        await asyncio.to_thread(self._client(request).forget, result.name)
                    except ClientError as error:
                        log.warning("The deleted topic %s keeps its settings: %s", result.name, error)
            await self._catch_up()
            return body

        return Forward(request.frame, amend if self._registry else None)

    async def _take_ours(
        self, request: Request, topics: Iterable[tuple[str, Any]]
    ) -> tuple[dict[str, Changes], dict[str, str]]:
        """As `_extract`, but every change is an error while settings cannot change."""
        began = monotonic()
        changes, errors = await offload(len(request.frame), _extract, topics)
        if changes and (obstacle := await self._obstacle(began)):
            return {}, errors | dict.fromkeys(changes, obstacle)
        errors |= await self._closed_dead_letter_topics(request, changes)
        return {name: each for name, each in changes.items() if name not in errors}, errors

    async def _closed_dead_letter_topics(self, request: Request, changes: Mapping[str, Changes]) -> dict[str, str]:
        """The gateway writes a dead-letter topic with its own rights, so whoever names one must have the right too."""
        stored = self._policy.view.topics if self._policy.view else {}
        targets = {
            name: target
            for name, each in changes.items()
            if (target := each.get(DEAD_LETTER_TOPIC)) and target != stored.get(name, {}).get(DEAD_LETTER_TOPIC)
        }
        allowed = await self._access.topics(request, targets.values())
        return {
            name: f"Only a client that may write {target} can make it a dead-letter topic."
            for name, target in targets.items()
            if target not in allowed
        }

    async def _obstacle(self, since: float) -> str | None:
        if self._registry is None:
            return "This gateway reads validation settings from a file. Change them there."
        try:
            await self._policy.catch_up(since)
        except Undecided:
            return "The schema registry, which keeps validation settings, is unavailable."
        if self._policy.view and self._policy.view.mode == "none":
            return "Validation settings cannot change while enable_schema_id_validation is none."
        return None

    async def _store(
        self, request: Request, topic: str, changes: Changes, result: Any, *, done: str, replace: bool = False
    ) -> None:
        try:
            await asyncio.to_thread(self._client(request).change, topic, changes, replace=replace)
        except ClientError as error:
            result.error_code = Error.UNKNOWN_SERVER_ERROR
            result.error_message = f"{done}, but the registry did not store the validation settings: {error}"
        await self._catch_up()

    async def _catch_up(self) -> None:
        with suppress(Undecided):
            await self._policy.catch_up(monotonic())

    def _client(self, request: Request) -> TopicsClient:
        assert self._registry is not None
        return TopicsClient(self._registry.because(f"Kafka client {request.client_id[:100]!r} at {self._peer}"))


async def _creatable(request: Request, message: Any, names: Container[str]) -> set[str]:
    """Those of the topics that are new, and that the client may create.

    REQUEST_TIMED_OUT proves neither, since a KRaft cluster also answers it before it has looked at the request.
    """
    topics = [topic for topic in message.topics if topic.name in names]
    if not topics:
        return set()
    version = max(request.version, 1)  # The first with `validate_only`.
    trial = admin.CreateTopicsRequest(topics=topics, timeout_ms=_TRIAL_MILLISECONDS, validate_only=True)
    question = await offload(len(request.frame), encode, trial, version)
    body = await request.ask(_CREATE_TOPICS, version, question, request.flexible)
    reply = await offload(len(body), decode, admin.CreateTopicsResponse, body, version)
    return {result.name for result in reply.topics if not result.error_code}


def _hide_addresses(entries: Iterable[Any]) -> None:
    """As a broker hides a password."""
    for entry in entries:
        if entry.value and _ADDRESS_KEY.fullmatch(entry.name):
            entry.value, entry.is_sensitive = None, True
            for synonym in entry.synonyms or ():
                synonym.value = None


def _topics(message: Any) -> list[tuple[str, Any]]:
    return [(each.resource_name, each) for each in message.resources if each.resource_type == _TOPIC]


def _extract(topics: Iterable[tuple[str, Any]]) -> tuple[dict[str, Changes], dict[str, str]]:
    """Remove our entries from each topic's `configs`. Return them by topic, and the topics that must not go on."""
    changes, errors = {}, {}
    for name, holder in topics:
        if ours := [entry for entry in holder.configs if is_ours(entry.name or "")]:
            holder.configs = [entry for entry in holder.configs if not is_ours(entry.name or "")]
            try:
                changes[name] = checked_settings(name, {entry.name: _new_value(entry) for entry in ours})
            except InvalidTopicSetting as error:
                errors[name] = str(error)
    return changes, errors


def _new_value(entry: Any) -> str | None:
    operation = getattr(entry, "config_operation", _SET)
    if operation not in (_SET, _DELETE):
        raise InvalidTopicSetting(f"{entry.name[:100]} is not a list, so it can only be set or deleted.")
    value: str | None = entry.value if operation == _SET else None
    return value


def _entries(entry_class: Any, settings: Mapping[str, str | None], keys: Iterable[str]) -> list[Any]:
    """For the reply to CreateTopics or to DescribeConfigs, which has more fields."""
    entries = []
    for key in keys:
        setting, value = SETTINGS[key], settings.get(key)
        fields = {
            "name": key,
            "value": value or setting.default,
            "read_only": False,
            "config_source": _SET_ON_TOPIC if value else _DEFAULT,
            "is_default": not value,
            "is_sensitive": False,
            "synonyms": [],
            "config_type": _BOOLEAN if setting.is_boolean else _STRING,
            "documentation": setting.doc,
        }
        entries.append(entry_class(**{name: value for name, value in fields.items() if name in entry_class.fields}))
    return entries
