"""What the gateway knows of schema IDs: each one's schema, and the subjects that have it."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from time import monotonic

from schemary.api.topics import erasure_bucket
from schemary.client.errors import NotFound
from schemary.client.registry import RegistryClient
from schemary.gateway.validation.accepted_ids import RecentIds
from schemary.gateway.validation.checkers import RECHECK_SECONDS, Checkers
from schemary.gateway.validation.lookup_limiter import LookupLimiter
from schemary.gateway.validation.policy import Policy
from schemary.model.names import DEFAULT_CONTEXT, qualify
from schemary.records.framing import SchemaId
from schemary.records.record_schema import RecordSchema
from schemary.records.schemas import Schemas
from schemary.runtime.cache import SizedCache
from schemary.runtime.workers import Workers

_WARN_STALENESS = 5.0
_IDS_WITHIN_STALENESS = 200_000
"""More than a registry gives out in that time, or skips at a restore."""
_BUDGET = 32_000_000
"""In characters of schemas and of subjects' names, with something for each entry's overhead."""


@dataclass(slots=True)
class Entry:
    schema: RecordSchema | None
    """None if the registry has no such ID."""
    subjects: dict[str, int]
    """With the schema's ID in each. Soft-deleted versions count, as they do in Redpanda."""
    as_of: float
    recheck_at: float = 0.0
    bucket: str = ""
    """The `erasure_bucket` of its schema."""


class Catalog:
    def __init__(self, client: RegistryClient, policy: Policy) -> None:
        self._client, self._policy = client, policy
        self._limiter = LookupLimiter()
        self.checkers = Checkers(client, policy, self._limiter)
        self.recent_ids = RecentIds(policy)
        self.workers = Workers()
        """For payloads that are costly to validate."""
        self._start_empty()
        self._first_met: SizedCache[tuple[str, SchemaId], float] = SizedCache(20_000)
        self._erased_at: dict[str, float] = {}
        """By bucket, when the gateway last heard of a permanent delete."""
        policy.on_new_epoch, policy.on_erasure = self._start_empty, self._note_erasure

    def _note_erasure(self, buckets: Collection[str]) -> None:
        self._erased_at |= dict.fromkeys(buckets, monotonic())
        # It would go on answering for an erased global ID.
        self._forget_schemas()

    def _may_be_erased(self, entry: Entry) -> bool:
        return entry.as_of < self._erased_at.get(entry.bucket, 0.0)

    def _forget_schemas(self) -> None:
        self._schemas = Schemas(self._client, context=self._policy.context, retry_after=0)

    def _start_empty(self) -> None:
        self._forget_schemas()
        # Apart, so that a flood of unknown IDs cannot push out the known ones.
        self._known: SizedCache[SchemaId, Entry] = SizedCache(_BUDGET)
        self._unknown: SizedCache[SchemaId, Entry] = SizedCache(20_000)

    def cached(self, id: SchemaId) -> Entry | None:
        """Good enough to pass a record, however old, unless a permanent delete may have hit it.

        Checking it again happens in the background.
        """
        entry = self._known.get(id)
        if entry and self._may_be_erased(entry):
            # The rate limit is for IDs that were never known.
            self._limiter.start(id, partial(self._look_up, id), rate_limited=False)
            return None
        if entry and entry.recheck_at < (now := monotonic()):
            entry.recheck_at = now + RECHECK_SECONDS
            self._limiter.start(id, partial(self._look_up, id), rate_limited=False)
        return entry

    def enough_for_a_warning(self, topic: str, id: SchemaId, arrival: float) -> float:
        """How recent an answer must be. A warning loses no record, so it need not slow each batch with a look-up.

        But a producer uses a schema the moment that it has registered it, so the answer must follow the ID's first use.
        """
        oldest = arrival - _WARN_STALENESS
        if self._beyond_the_last(id, margin=_IDS_WITHIN_STALENESS):
            return oldest
        return max(oldest, self._first_met.get((topic, id)) or self._first_met.put((topic, id), arrival, 1))

    async def confirmed(self, id: SchemaId, since: float, *, wait: bool) -> Entry:
        """What the registry said at `since` or later, which is good enough to refuse a record. Raises `Undecided`."""
        if self._beyond_the_last(id):
            # One request then settles any number of made-up IDs.
            await self._policy.catch_up(since, wait=wait)
            if self._beyond_the_last(id):
                return Entry(None, {}, since)
        while True:
            entry = self._known.get(id) or self._unknown.get(id)
            if entry and entry.as_of >= since and not self._may_be_erased(entry):
                return entry
            await self._limiter.run(id, partial(self._look_up, id), wait=wait)

    def _beyond_the_last(self, id: SchemaId, margin: int = 0) -> bool:
        last = self._policy.max_id if self._policy.context == DEFAULT_CONTEXT else None
        return last is not None and id.kind in ("id", "contentId") and int(id.value) > last + margin

    async def _look_up(self, id: SchemaId) -> bool:
        began, known = monotonic(), self._known
        schema, subjects = await asyncio.to_thread(self._fetch, id)
        if known is not self._known:
            # The answer may be from the epoch that has just ended.
            return True
        before = self._known.get(id)
        if schema and before and before.schema and before.schema.source.key == schema.source.key:
            schema = before.schema  # Its checkers are kept under it.
        bucket = erasure_bucket(schema.guid or "") if schema else ""
        entry = Entry(schema, subjects, began, began + RECHECK_SECONDS, bucket)
        if schema or before:
            size = 2000 + (len(schema.source.text) if schema else 0) + sum(100 + len(name) for name in subjects)
            self._known.put(id, entry, size)
        else:
            self._unknown.put(id, entry, 1)
        return subjects != (before.subjects if before else {})

    def _fetch(self, id: SchemaId) -> tuple[RecordSchema | None, dict[str, int]]:
        if isinstance(id.value, int) and id.value >= 1 << (63 if id.kind == "globalId" else 31):
            return None, {}
        context = self._policy.context
        try:
            schema = self._schemas.get(id)
            numbers = [] if schema.id is None else [schema.id]
            if isinstance(id.value, str):
                numbers = [place.id for place in self._client.guid_ids(id.value) if place.context == context]
                if not numbers:
                    return None, {}
                # A GUID may have been found in another context, where its references can mean other schemas.
                schema = self._schemas.get(SchemaId("id", numbers[0]))
            versions = {n: self._client.id_versions(n, subject=qualify(context), deleted=True) for n in numbers}
        except NotFound:
            return None, {}
        return schema, {version.subject: number for number, found in versions.items() for version in found}
