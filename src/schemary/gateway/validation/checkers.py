"""Each schema's contract as it stands in the registry, and the checker that is built from it."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import NamedTuple

from schemary.client.errors import NotFound
from schemary.client.registry import RegistryClient
from schemary.contracts.enforcement.checker import RecordChecker, is_quick_to_build, weight
from schemary.contracts.enforcement.contract import Contract, Subject, Version
from schemary.formats.errors import FormatError, Unsupported
from schemary.gateway.validation.codec_probe import CodecProbe
from schemary.gateway.validation.lookup_limiter import LookupLimiter, Undecided
from schemary.gateway.validation.policy import Policy
from schemary.records.record_schema import RecordSchema
from schemary.runtime.cache import SizedCache

log = logging.getLogger(__name__)

RECHECK_SECONDS = 30
_INLINE_SECONDS = 0.01
"""A record whose conditions take longer is checked anew in a worker process."""
_BUDGET = 16_000_000
"""In characters of schemas, with something for each entry's overhead."""

_Key = tuple[RecordSchema, tuple[str, ...]]


class Checking(NamedTuple):
    contract: Contract
    message: str | None
    checker: RecordChecker


@dataclass(slots=True)
class _Fetched:
    contract: Contract
    tried_at: float
    """When the registry was last asked, whether or not it answered."""


class Checkers:
    def __init__(self, client: RegistryClient, policy: Policy, limiter: LookupLimiter) -> None:
        self._client, self._policy, self._limiter, self._probe = client, policy, limiter, CodecProbe()
        self._contracts: SizedCache[_Key, _Fetched] = SizedCache(_BUDGET)
        self._built: SizedCache[tuple[bytes, str | None], asyncio.Task[Checking | FormatError]] = SizedCache(_BUDGET)

    async def of(self, schema: RecordSchema, message: str | None, subjects: tuple[str, ...]) -> Checking:
        """Without `subjects`, no rule is enforced. Raises `FormatError` or `Undecided`."""
        contract = await self._contract(schema, subjects)
        if (building := self._built.get((contract.key, message))) is None:
            build = partial(RecordChecker, contract)
            if not (is_quick_to_build(contract) or await self._probe.passes(contract.key, weight(contract), build)):
                raise Unsupported("its validator takes too long to build")
            building = self._built.get((contract.key, message)) or self._built.put(
                (contract.key, message),
                asyncio.create_task(asyncio.to_thread(_build, contract, message, schema, subjects)),
                _size(schema),
            )
        built = building.result() if building.done() else await asyncio.shield(building)
        if isinstance(built, FormatError):
            raise built.with_traceback(None)
        return built

    async def _contract(self, schema: RecordSchema, subjects: tuple[str, ...]) -> Contract:
        key = schema, subjects
        known = self._contracts.get(key)
        if not subjects:
            own = known or self._contracts.put(key, _Fetched(Contract(_own(schema), enforced=False), 0), _size(schema))
            return own.contract
        now = monotonic()
        if known and self._policy.rules_changed_at < known.tried_at > now - RECHECK_SECONDS:
            return known.contract
        look_up = partial(self._look_up, key)
        self._limiter.start(key, look_up, rate_limited=False)
        if known and self._policy.rules_changed_at < known.tried_at > now - 2 * RECHECK_SECONDS:
            # Nothing is known to have changed, so steady traffic does not wait.
            known.tried_at = now
            return known.contract
        try:
            await self._limiter.run(key, look_up)
        except Undecided:
            if known is None:
                raise
            known.tried_at = now
            return known.contract
        # The look-up that was awaited may have begun before the last change.
        return await self._contract(schema, subjects)

    async def _look_up(self, key: _Key) -> bool:
        began, (schema, subjects) = monotonic(), key
        found = await asyncio.to_thread(lambda: [self._subject(name, schema) for name in subjects])
        self._contracts.put(key, _Fetched(Contract(_own(schema), found), began), _size(schema))
        return True

    def _subject(self, name: str, schema: RecordSchema) -> Subject:
        subject = subject_settings(self._client, name)
        with suppress(NotFound):
            latest = self._client.version(name)
            if latest.id != schema.id and subject.encrypts(latest.rule_set):
                return subject._replace(latest=Version(self._client.source(latest), latest.metadata, latest.rule_set))
        return subject


def subject_settings(client: RegistryClient, name: str) -> Subject:
    try:
        config = client.config(name, inherited=True)
    except NotFound:
        return Subject()
    metadata = config.default_metadata or None, config.override_metadata or None
    return Subject(*metadata, config.default_rule_set or None, config.override_rule_set or None)


def _own(schema: RecordSchema) -> Version:
    return Version(schema.source, schema.metadata, schema.rule_set)


def _size(schema: RecordSchema) -> int:
    return 5000 + len(schema.source.text)


def _build(
    contract: Contract, message: str | None, schema: RecordSchema, subjects: tuple[str, ...]
) -> Checking | FormatError:
    try:
        checker = RecordChecker(contract, message, seconds=_INLINE_SECONDS)
    except FormatError as error:
        return error
    for status in checker.statuses if subjects else ():
        if not status.enforced:
            what = f"{status.name} at {status.field}" if status.field else status.name
            log.warning("Not enforced for schema %s of %r: %r: %r", schema.id, subjects[0], what, status.reason)
    return Checking(contract, message, checker)
