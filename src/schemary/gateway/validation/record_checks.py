"""Check the keys or the values of one batch against a rule."""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from time import monotonic
from typing import Any, NamedTuple

from schemary.formats.errors import FormatError, InvalidValue, Unsupported
from schemary.gateway.proxy.wire import Malformed
from schemary.gateway.validation.catalog import Catalog, Entry
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.rules import Rule
from schemary.model.names import DEFAULT_CONTEXT, qualify
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, header_names, read_frame
from schemary.records.strategies import NoSubject, subject_for

_TURN_SECONDS = 0.01
_MAX_ADMISSIONS = 1000
_WARN_STALENESS = 5.0
"""Warnings lose no record, so they may rest on an older answer and need not slow live traffic."""


class Fault(Exception):
    def __init__(self, reason: str, sentence: str, record: int | None = None) -> None:
        self.reason, self.sentence, self.record = reason, sentence, record
        """`reason` is a label for the metrics, and `record` an index in the batch."""


class _Admission(NamedTuple):
    """Holds for every record of the batch that has the same ID headers and starts with the same `size` bytes."""

    size: int
    validate: Callable[[bytes], None] | None
    id: SchemaId


class BatchCheck:
    def __init__(self, catalog: Catalog, rule: Rule, arrival: float) -> None:
        self._catalog, self._rule = catalog, rule
        self._since = arrival - _WARN_STALENESS if rule.warn else arrival
        self.seen: set[int] = set()

    async def first_fault(self, records: Iterable[Any]) -> Fault | None:
        """Raises `Undecided` or `Malformed`. A rule that only warns reads on after a fault, to see every ID."""
        admitted: dict[Hashable, _Admission] = {}
        of_keys, size, first = self._rule.part == "key", 0, None
        heeded, turn_ends = header_names(self._rule.part), monotonic() + _TURN_SECONDS
        try:
            for index, record in enumerate(records):
                if monotonic() > turn_ends:
                    await asyncio.sleep(0)
                    turn_ends = monotonic() + _TURN_SECONDS
                data = record.key if of_keys else record.value
                if data is None:
                    continue
                if headers := record.headers:
                    headers = tuple([header for header in headers if header[0] in heeded])
                try:
                    admission = admitted.get((headers, data[:size]) if headers else data[:size])
                    if admission is None:
                        admission = await self._admit(data, headers)
                        size = admission.size
                        if len(admitted) == _MAX_ADMISSIONS:
                            admitted.clear()
                        admitted[(headers, data[:size]) if headers else data[:size]] = admission
                    if validate := admission.validate:
                        validate(data[size:])
                    continue
                except InvalidValue as error:
                    assert admission is not None
                    sentence = f"the {self._rule.part} does not fit {_named(admission.id)}: {error}"
                    first = first or Fault("payload", sentence, index)
                except Fault as error:
                    # A new one, since the traceback of this one holds the whole batch.
                    first = first or Fault(error.reason, error.sentence, index)
                if not self._rule.warn:
                    break
        except Undecided:
            if first is None:
                raise
        except Exception as error:
            raise Malformed(f"a batch for {self._rule.topic} cannot be read: {error!r}") from error
        return first

    async def _admit(self, data: bytes, headers: Headers) -> _Admission:
        rule = self._rule
        try:
            frame = read_frame(data, headers, rule.part, apicurio=rule.apicurio)
        except BadFrame as error:
            raise Fault("framing", str(error)) from None
        width = len(data) - len(frame.payload) - 1
        if width > 0 and width not in rule.widths:
            expected = f"schemary.{rule.part}.id.prefix asks for {rule.widths[0]}"
            raise Fault("framing", f"the {rule.part} starts with an ID of {width} bytes, and {expected}")
        if entry := self._catalog.cached(frame.id):
            try:
                return await self._match(entry, frame, len(data))
            except Fault as fault:
                if fault.reason == "framing":
                    raise
        return await self._match(
            await self._catalog.confirmed(frame.id, self._since, patient=not rule.warn), frame, len(data)
        )

    async def _match(self, entry: Entry, frame: Frame, size: int) -> _Admission:
        if (schema := entry.schema) is None:
            context = "default context" if self._rule.context == DEFAULT_CONTEXT else f"context {self._rule.context}"
            raise Fault("unknown_id", f"{_named(frame.id)} is not in the registry's {context}")
        try:
            message, payload = schema.open(frame)
            subjects = self._subjects(schema.record_name(message), frame.id)
        except BadFrame as error:
            raise Fault("framing", f"with {_named(frame.id)}, {error}") from None
        except NoSubject as error:
            raise Fault("wrong_subject", f"{_named(frame.id)} has no subject: {error}") from None
        subject = next((subject for subject in subjects if subject in entry.subjects), None)
        if subject is None:
            raise Fault("wrong_subject", f"{_named(frame.id)} is not a version of {' or '.join(subjects)}")
        try:
            if self._rule.payload and not await self._catalog.can_validate(schema):
                raise Unsupported("its validator takes too long to build")
            validate = schema.codec(message).validate if self._rule.payload else None
        except FormatError as error:
            raise Fault("payload", f"no {self._rule.part} can be checked against {_named(frame.id)}: {error}") from None
        self.seen.add(entry.subjects[subject])
        return _Admission(size - len(payload), validate, frame.id)

    def _subjects(self, record: str | None, id: SchemaId) -> list[str]:
        rule = self._rule
        subjects = [subject_for(rule.topic, rule.part, rule.strategy, record), *rule.also]
        if id.kind in ("globalId", "contentId") and record and "." in record and "Record" in rule.strategy:
            # Apicurio's record strategies make the namespace a group.
            group, _, name = record.rpartition(".")
            subjects.append(f"{group}:{subject_for(rule.topic, rule.part, rule.strategy, name)}")
        return [qualify(rule.context, subject) for subject in dict.fromkeys(subjects)]


def _named(id: SchemaId) -> str:
    return f"schema {id.value}" if id.kind == "id" else f"the schema with {id}"
