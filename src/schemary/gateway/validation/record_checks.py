"""Validate the keys or the values of one batch.

A batch has thousands of records and seldom more than one schema ID. So each ID is looked up once, and a later record
with the same ID costs one dictionary lookup, plus the validation of its payload if the topic asks for that.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from schemary.formats.errors import FormatError, InvalidValue, Unsupported
from schemary.gateway.validation.catalog import Catalog, Entry
from schemary.gateway.validation.costly_payloads import CostlyPayloads
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.policy import Validation
from schemary.model.names import DEFAULT_CONTEXT, qualify
from schemary.model.topics import ID_PREFIX, NoSubject
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, header_names, read_frame
from schemary.records.record_schema import RecordSchema
from schemary.runtime.workers import Busy

log = logging.getLogger(__name__)

_YIELD_SECONDS = 0.01
_MAX_ACCEPTED_IDS = 1000
_WARN_STALENESS = 5.0
"""Warnings lose no record, so they may rest on an older answer and need not slow live traffic."""


class Fault(NamedTuple):
    reason: str
    """A label for the metrics."""
    message: str
    record: int | None = None
    """An index in the batch."""


UNCONFIRMED = Fault("registry_unavailable", "the schema registry cannot confirm a schema ID just now")
_BUSY = Fault("busy", "too many payloads that are costly to validate are waiting")


@dataclass(slots=True)
class _AcceptedId:
    """Stands for every record of the batch that has the same ID headers and the same prefix."""

    id: SchemaId
    prefix_size: int
    validate: Callable[[bytes], None] | None = None
    quick_bytes: int = 0
    """A larger record is validated in another process."""
    schema: RecordSchema | None = None
    message: str | None = None


class BatchCheck:
    def __init__(self, catalog: Catalog, validation: Validation, arrival: float) -> None:
        self._catalog, self._validation = catalog, validation
        self._since = arrival - _WARN_STALENESS if validation.warns_only else arrival
        self._header_names = header_names(validation.part, validation.settings)
        self._accepted: dict[bytes | tuple[Headers, bytes], _AcceptedId] = {}
        """By prefix, with the ID headers if the record has any headers. A tuple for all would cost a tenth more."""
        self._prefix_size = 0
        """That of the ID accepted last. A record with another size misses in `_accepted`, and is read in full."""
        self._costly: dict[tuple[SchemaId, str | None], CostlyPayloads] = {}
        self._yield_at = monotonic() + _YIELD_SECONDS
        self._is_undecided = False
        """Once one look-up has failed, the rest of the batch waits for no other."""
        self._has_fault = False
        self.seen: set[int] = set()
        """The schema IDs that go onto the topic if the batch does."""

    async def first_fault(self, records: Iterable[Any]) -> Fault | None:
        unread = enumerate(records)
        fault = await self._next_fault(unread)
        if self._costly:
            fault = _earliest(fault, await self._costly_fault())
        self._has_fault = fault is not None
        if fault and self._validation.warns_only:
            # The batch goes onto the topic all the same, so the IDs in the rest of it belong in `seen`.
            while await self._next_fault(unread):
                pass
        return fault

    async def _next_fault(self, unread: Iterator[tuple[int, Any]]) -> Fault | None:
        of_keys, accepted_ids = self._validation.part == "key", self._accepted
        for index, record in unread:
            if monotonic() > self._yield_at:
                await self._let_other_connections_run()
            data = record.key if of_keys else record.value
            if data is None:
                continue
            headers, prefix = record.headers, data[: self._prefix_size]
            accepted = accepted_ids.get((self._id_headers(headers), prefix) if headers else prefix)
            if accepted is None:
                outcome = await self._check_id(data, headers)
                if isinstance(outcome, Fault):
                    return outcome._replace(record=index)
                accepted = self._remember(outcome, data, headers)
            if validate := accepted.validate:
                if len(data) > accepted.quick_bytes:
                    if self._put_off(accepted, index, data) and (fault := await self._costly_fault()):
                        return fault
                    continue
                try:
                    validate(data[accepted.prefix_size :])
                except InvalidValue as error:
                    return self._misfit(accepted.id, index, str(error))
        return None

    def _misfit(self, id: SchemaId, index: int | None, reason: str) -> Fault:
        return Fault("payload", f"the {self._validation.part} does not fit {_named(id)}: {reason}", index)

    def _put_off(self, accepted: _AcceptedId, index: int, data: bytes) -> bool:
        """True once enough payloads wait."""
        if self._has_fault:
            return False
        assert accepted.schema
        key = accepted.id, accepted.message
        if key not in self._costly:
            self._costly[key] = CostlyPayloads(accepted.schema.source, accepted.message)
        return self._costly[key].add(index, data[accepted.prefix_size :])

    async def _costly_fault(self) -> Fault | None:
        waiting, self._costly, fault = self._costly, {}, None
        for (id, _), payloads in waiting.items():
            try:
                if misfit := await payloads.first_misfit(self._catalog.workers):
                    fault = _earliest(fault, self._misfit(id, *misfit))
            except Busy:
                return fault or _BUSY
        return fault

    async def _let_other_connections_run(self) -> None:
        await asyncio.sleep(0)
        self._yield_at = monotonic() + _YIELD_SECONDS

    def _id_headers(self, headers: Headers) -> Headers:
        return tuple([header for header in headers if header[0] in self._header_names])

    def _remember(self, accepted: _AcceptedId, data: bytes, headers: Headers) -> _AcceptedId:
        if len(self._accepted) == _MAX_ACCEPTED_IDS:
            self._accepted.clear()
        self._prefix_size = accepted.prefix_size
        prefix = data[: accepted.prefix_size]
        self._accepted[(self._id_headers(headers), prefix) if headers else prefix] = accepted
        return accepted

    async def _check_id(self, data: bytes, headers: Headers) -> _AcceptedId | Fault:
        part, prefix = self._validation.part, self._validation.settings.id_prefix
        try:
            frame = read_frame(data, self._id_headers(headers), part, apicurio=prefix.apicurio)
        except BadFrame as error:
            return Fault("framing", str(error))
        if self._validation.warns_only and frame.id.kind in ("id", "contentId") and len(self.seen) < _MAX_ACCEPTED_IDS:
            self.seen.add(int(frame.id.value))
        width = len(data) - len(frame.payload) - 1
        if width > 0 and width not in prefix.widths:
            expected = f"{ID_PREFIX.format(part)} asks for {prefix.widths[0]}"
            return Fault("framing", f"the {part} starts with an ID of {width} bytes, and {expected}")
        if cached := self._catalog.cached(frame.id):
            outcome = await self._check_schema(cached, frame, len(data))
            # A cached entry may be out of date, so it can refuse a record only for what no registration would mend.
            if isinstance(outcome, _AcceptedId) or outcome.reason == "framing":
                return outcome
        if self._is_undecided:
            return UNCONFIRMED
        try:
            confirmed = await self._catalog.confirmed(frame.id, self._since, wait=not self._validation.warns_only)
        except Undecided as error:
            log.debug("%s", error)
            self._is_undecided = True
            return UNCONFIRMED
        return await self._check_schema(confirmed, frame, len(data))

    async def _check_schema(self, entry: Entry, frame: Frame, size: int) -> _AcceptedId | Fault:
        validation, schema = self._validation, entry.schema
        if schema is None:
            context = "default context" if validation.context == DEFAULT_CONTEXT else f"context {validation.context}"
            return Fault("unknown_id", f"{_named(frame.id)} is not in the registry's {context}")
        if validation.warns_only:
            self.seen.update(entry.subjects.values())
        try:
            message, payload = schema.open(frame)
            subjects = self._subjects(schema.record_name(message), frame.id)
        except BadFrame as error:
            return Fault("framing", f"with {_named(frame.id)}, {error}")
        except NoSubject as error:
            return Fault("wrong_subject", f"{_named(frame.id)} has no subject: {error}")
        subject = next((subject for subject in subjects if subject in entry.subjects), None)
        if subject is None:
            return Fault("wrong_subject", f"{_named(frame.id)} is not a version of {' or '.join(subjects)}")
        try:
            validate = await self._validator(schema, message) if validation.settings.validate_payload else None
        except FormatError as error:
            return Fault("payload", f"no {validation.part} can be checked against {_named(frame.id)}: {error}")
        self.seen.add(entry.subjects[subject])
        quick_bytes = schema.schema.quick_record_bytes() if validate else 0
        return _AcceptedId(frame.id, size - len(payload), validate, quick_bytes, schema, message)

    async def _validator(self, schema: RecordSchema, message: str | None) -> Callable[[bytes], None]:
        if not await self._catalog.can_validate(schema):
            raise Unsupported("its validator takes too long to build")
        return schema.codec(message).validate

    def _subjects(self, record: str | None, id: SchemaId) -> list[str]:
        """Those of which the schema may be a version."""
        topic, part, strategy = self._validation.topic, self._validation.part, self._validation.settings.strategy
        subjects = [strategy.subject(topic, part, record), *self._validation.enforced_subjects]
        if id.kind in ("globalId", "contentId") and record and "." in record and strategy.uses("record"):
            # Apicurio's record strategies make the namespace a group.
            group, _, name = record.rpartition(".")
            subjects.append(f"{group}:{strategy.subject(topic, part, name)}")
        return [qualify(self._validation.context, subject) for subject in dict.fromkeys(subjects)]


def _earliest(*faults: Fault | None) -> Fault | None:
    return min(filter(None, faults), key=lambda fault: inf if fault.record is None else fault.record, default=None)


def _named(id: SchemaId) -> str:
    return f"schema {id.value}" if id.kind == "id" else f"the schema with {id}"
