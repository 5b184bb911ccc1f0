"""Validate the keys or the values of one batch.

A batch has thousands of records and seldom more than one schema ID. So each ID is looked up once, and a later record
with the same ID costs one dictionary lookup, plus the validation of its payload if the topic asks for that.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from schemary.contracts.enforcement.reading import Violation
from schemary.formats.effort import NotQuick
from schemary.formats.errors import FormatError, InvalidValue
from schemary.gateway.validation.catalog import Catalog, Entry
from schemary.gateway.validation.checkers import Checking
from schemary.gateway.validation.costly_payloads import CostlyPayloads
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.policy import Validation
from schemary.model.names import DEFAULT_CONTEXT, qualify
from schemary.model.topics import ID_PREFIX, TOPIC_NAME_STRATEGY, NoSubject
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, header_names, read_frame
from schemary.records.record_schema import RecordSchema
from schemary.runtime.workers import Busy, TooCostly

log = logging.getLogger(__name__)

_YIELD_SECONDS = 0.01
_MAX_ACCEPTED_IDS = 1000
_MAX_FAULTS = 10_000
"""As many records as librdkafka puts in a batch."""
_MAX_LATE_LOOKUPS = 20
"""Of IDs in a batch that is refused already, so that it cannot use up the gateway's share of the registry."""


class Fault(NamedTuple):
    reason: str
    """A label for the metrics."""
    message: str
    record: int | None = None
    """An index in the batch."""
    schema_id: int | None = None
    """As Confluent's API has it, if the record names one."""
    rule: str | None = None
    """The name of the rule or the constraint that the record breaks."""
    schema: RecordSchema | None = None
    has_secrets: bool = False
    """Whether a rule in force encrypts some of the record, be it the schema's own rule or its subject's."""


UNCONFIRMED = Fault("registry_unavailable", "the schema registry cannot confirm a schema ID just now")
_BUSY = Fault("busy", "too many payloads that are costly to validate are waiting")
_TOO_COSTLY = "validating it takes too much time or memory"


@dataclass(slots=True)
class _AcceptedId:
    """Stands for every record of the batch that has the same ID headers and the same prefix."""

    id: SchemaId
    number: int
    prefix_size: int
    schema: RecordSchema
    validate: Callable[[bytes], None] | None = None
    quick_bytes: int = 0
    """A larger record is validated in another process."""
    checking: Checking | None = None
    records: int = 0


class BatchCheck:
    def __init__(self, catalog: Catalog, validation: Validation, arrival: float) -> None:
        self._catalog, self._validation = catalog, validation
        self._arrival = arrival
        self._header_names = header_names(validation.part, validation.settings)
        self._accepted: dict[bytes | tuple[Headers, bytes], _AcceptedId] = {}
        """By prefix, with the ID headers if the record has any headers. A tuple for all would cost a tenth more."""
        self._costly: dict[tuple[SchemaId, str | None], tuple[_AcceptedId, CostlyPayloads]] = {}
        self._has_given_up = False
        """Once a worker has failed, the rest of the batch takes up no other."""
        self._yield_at = monotonic() + _YIELD_SECONDS
        self._is_undecided = False
        """Once one look-up has failed, the rest of the batch waits for no other."""
        self._late_lookups: set[SchemaId] = set()
        self._undecided: Fault | None = None
        self.seen: set[int] = set()
        """The schema IDs that go onto the topic if the batch does."""
        self.counts: Counter[int] = Counter()
        """How many records, good or bad, have each schema ID that the registry knows."""
        self.faults: list[Fault] = []
        """One for each bad record, in their order. A record that could not be judged has none."""
        self.unlisted: Counter[str] = Counter()
        """By reason, the bad records for which `faults` had no room."""

    async def first_fault(self, records: Iterable[Any]) -> Fault | None:
        """What decides on the batch. If that is to be sent again, the rest of it is left unread."""
        await self._read(records)
        if self._costly:
            await self._judge_costly()
        self._count_accepted()
        self.faults.sort(key=_position)
        return min(filter(None, (*self.faults[:1], self._undecided)), key=_position, default=None)

    async def _read(self, records: Iterable[Any]) -> None:
        of_keys, accepted_ids, prefix_size = self._validation.part == "key", self._accepted, 0
        for index, record in enumerate(records):
            data, headers = record.key if of_keys else record.value, record.headers
            # Only a record with headers, a new ID or a payload to validate can take long.
            if (headers or not index & 1023) and monotonic() > self._yield_at:
                await self._let_other_connections_run()
            if data is None:
                continue
            prefix = data[:prefix_size]
            accepted = accepted_ids.get((self._id_headers(headers), prefix) if headers else prefix)
            if accepted is None:
                if monotonic() > self._yield_at:
                    await self._let_other_connections_run()
                outcome = await self._check_id(data, headers)
                if isinstance(outcome, Fault):
                    if self._note(outcome._replace(record=index)):
                        continue
                    return
                # A record with a prefix of another size misses in `_accepted`, and is read in full.
                accepted, prefix_size = self._remember(outcome, data, headers), outcome.prefix_size
            accepted.records += 1
            if validate := accepted.validate:
                if monotonic() > self._yield_at:
                    await self._let_other_connections_run()
                try:
                    if len(data) <= accepted.quick_bytes:
                        validate(data[accepted.prefix_size :])
                        continue
                except (InvalidValue, Violation) as error:
                    self._note(self._misfit(accepted, index, error))
                    continue
                except NotQuick:
                    accepted.quick_bytes = 0
                if self._put_off(accepted, index, data) and not await self._judge_costly():
                    return

    def _note(self, fault: Fault) -> bool:
        """Whether to read on."""
        if fault.reason in (UNCONFIRMED.reason, _BUSY.reason):
            self._undecided = self._undecided or fault
            return self._validation.warns_only or bool(self.faults)
        if len(self.faults) < _MAX_FAULTS:
            self.faults.append(fault)
        else:
            self.unlisted[fault.reason] += 1
        return True

    def _count_accepted(self) -> None:
        for accepted in self._accepted.values():
            self.counts[accepted.number] += accepted.records
        self._accepted.clear()

    def _misfit(self, accepted: _AcceptedId, index: int | None, error: InvalidValue | Violation) -> Fault:
        part, schema = self._validation.part, _named(accepted.id)
        if isinstance(error, Violation):
            fault = Fault(error.reason, f"with {schema}, the {part} {error.predicate}", rule=error.rule)
        else:
            fault = Fault("payload", f"the {part} does not fit {schema}: {error}")
        has_secrets = bool(accepted.checking and accepted.checking.checker.has_secrets)
        return fault._replace(record=index, schema_id=accepted.number, schema=accepted.schema, has_secrets=has_secrets)

    def _put_off(self, accepted: _AcceptedId, index: int, data: bytes) -> bool:
        """True once enough payloads wait."""
        if self._has_given_up:
            return False
        assert accepted.checking
        contract, message, _ = accepted.checking
        key = accepted.id, message
        if key not in self._costly:
            self._costly[key] = accepted, CostlyPayloads(contract, message)
        return self._costly[key][1].add(index, data[accepted.prefix_size :])

    async def _judge_costly(self) -> bool:
        """Whether to read on."""
        waiting, self._costly = self._costly, {}
        for accepted, payloads in waiting.values():
            try:
                misfits = await payloads.misfits(self._catalog.workers)
            except Busy:
                self._has_given_up = True
                return self._note(_BUSY)
            except TooCostly:
                self._has_given_up = True
                return self._note(self._misfit(accepted, payloads.only_index, InvalidValue(_TOO_COSTLY)))
            for index, error in misfits:
                self._note(self._misfit(accepted, index, error))
        return True

    async def _let_other_connections_run(self) -> None:
        await asyncio.sleep(0)
        self._yield_at = monotonic() + _YIELD_SECONDS

    def _id_headers(self, headers: Headers) -> Headers:
        return tuple([header for header in headers if header[0] in self._header_names])

    def _remember(self, accepted: _AcceptedId, data: bytes, headers: Headers) -> _AcceptedId:
        if len(self._accepted) == _MAX_ACCEPTED_IDS:
            self._count_accepted()
        prefix = data[: accepted.prefix_size]
        self._accepted[(self._id_headers(headers), prefix) if headers else prefix] = accepted
        return accepted

    async def _check_id(self, data: bytes, headers: Headers) -> _AcceptedId | Fault:
        part, prefix = self._validation.part, self._validation.settings.id_prefix
        try:
            frame = read_frame(data, self._id_headers(headers), part, apicurio=prefix.apicurio)
        except BadFrame as error:
            return Fault("framing", str(error))
        outcome = await self._check_frame(frame, data)
        if isinstance(outcome, _AcceptedId):
            return outcome
        entry = self._catalog.cached(frame.id)
        number = next(iter(entry.subjects.values()), None) if entry else None
        if number is not None:
            self.counts[number] += 1
        elif frame.id.kind in ("id", "contentId"):
            number = int(frame.id.value)
        return outcome._replace(schema_id=number, schema=entry.schema if entry else None)

    async def _check_frame(self, frame: Frame, data: bytes) -> _AcceptedId | Fault:
        part, prefix = self._validation.part, self._validation.settings.id_prefix
        if self._validation.warns_only and frame.id.kind in ("id", "contentId") and len(self.seen) < _MAX_ACCEPTED_IDS:
            self.seen.add(int(frame.id.value))
        width = len(data) - len(frame.payload) - 1
        if width > 0 and width not in prefix.widths:
            expected = f"{ID_PREFIX.format(part)} asks for {prefix.widths[0]}"
            return Fault("framing", f"the {part} starts with an ID of {width} bytes, and {expected}")
        if cached := self._catalog.cached(frame.id):
            outcome = await self._check_schema(cached, frame, len(data))
            # A cached entry may be out of date, so it can refuse a record only for what no registration would mend.
            if isinstance(outcome, _AcceptedId) or outcome.reason in ("framing", UNCONFIRMED.reason):
                return outcome
        if self.faults and not self._validation.warns_only and frame.id not in self._late_lookups:
            if len(self._late_lookups) == _MAX_LATE_LOOKUPS:
                return UNCONFIRMED
            self._late_lookups.add(frame.id)
        if self._is_undecided:
            return UNCONFIRMED
        since, warns_only = self._arrival, self._validation.warns_only
        if warns_only:
            since = self._catalog.enough_for_a_warning(self._validation.topic, frame.id, since)
        try:
            confirmed = await self._catalog.confirmed(frame.id, since, wait=not warns_only)
        except Undecided as error:
            return self._give_up_asking(error)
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
        accepted = _AcceptedId(frame.id, entry.subjects[subject], size - len(payload), schema)
        if validation.settings.validate_payload:
            try:
                accepted.checking = await self._catalog.checkers.of(schema, message, self._ruling_subjects(subject))
            except FormatError as error:
                return Fault("payload", f"no {validation.part} can be checked against {_named(frame.id)}: {error}")
            except Undecided as error:
                return self._give_up_asking(error)
            checker = accepted.checking.checker
            accepted.validate, accepted.quick_bytes = checker.check, checker.quick_bytes
        self.seen.add(accepted.number)
        return accepted

    def _give_up_asking(self, error: Undecided) -> Fault:
        log.debug("%s", error)
        self._is_undecided = True
        return UNCONFIRMED

    def _ruling_subjects(self, subject: str) -> tuple[str, ...]:
        """Those whose rules bind the record."""
        topic, part, context, settings, *_ = self._validation
        if not settings.validate_rules:
            return ()
        return tuple(dict.fromkeys((subject, qualify(context, TOPIC_NAME_STRATEGY.subject(topic, part)))))

    def _subjects(self, record: str | None, id: SchemaId) -> list[str]:
        """Those of which the schema may be a version."""
        topic, part, strategy = self._validation.topic, self._validation.part, self._validation.settings.strategy
        subjects = [strategy.subject(topic, part, record), *self._validation.enforced_subjects]
        if id.kind in ("globalId", "contentId") and record and "." in record and strategy.uses("record"):
            # Apicurio's record strategies make the namespace a group.
            group, _, name = record.rpartition(".")
            subjects.append(f"{group}:{strategy.subject(topic, part, name)}")
        return [qualify(self._validation.context, subject) for subject in dict.fromkeys(subjects)]


def _position(fault: Fault) -> float:
    return inf if fault.record is None else fault.record


def _named(id: SchemaId) -> str:
    return f"schema {id.value}" if id.kind == "id" else f"the schema with {id}"
