"""Decide whether the schema IDs in one batch belong to its topic."""

import logging

from schemary.formats.errors import FormatError
from schemary.gateway.validation.accepted_ids import AcceptedId
from schemary.gateway.validation.catalog import Catalog, Entry
from schemary.gateway.validation.faults import UNCONFIRMED, Fault, named
from schemary.gateway.validation.lookup_limiter import Undecided
from schemary.gateway.validation.policy import Validation
from schemary.model.names import DEFAULT_CONTEXT, qualify
from schemary.model.topics import ID_PREFIX, TOPIC_NAME_STRATEGY, NoSubject
from schemary.records.framing import BadFrame, Frame, Headers, SchemaId, read_frame

log = logging.getLogger(__name__)

_MAX_SEEN = 1000
_MAX_LATE_LOOKUPS = 20
"""Of IDs in a batch that is refused already, so that it cannot use up the gateway's share of the registry."""


class IdCheck:
    def __init__(self, catalog: Catalog, validation: Validation, arrival: float, seen: set[int]) -> None:
        """`seen` gets the wrong IDs too, if the topic lets them through."""
        self._catalog, self._validation, self._arrival, self._seen = catalog, validation, arrival, seen
        self._is_undecided = False
        """Once one look-up has failed, the rest of the batch waits for no other."""
        self._is_refused = False
        self._late_lookups: set[SchemaId] = set()

    async def check(self, data: bytes, id_headers: Headers, *, after_a_fault: bool) -> AcceptedId | Fault:
        validation = self._validation
        self._is_refused = after_a_fault and not validation.warns_only
        try:
            frame = read_frame(data, id_headers, validation.part, apicurio=validation.settings.id_prefix.apicurio)
        except BadFrame as error:
            return Fault("framing", str(error))
        outcome = await self._check_frame(frame, data)
        if isinstance(outcome, AcceptedId):
            return outcome
        entry = self._catalog.cached(frame.id)
        number = next(iter(entry.subjects.values()), None) if entry else None
        if number is None and frame.id.kind in ("id", "contentId"):
            number = int(frame.id.value)
        return outcome._replace(schema_id=number, schema=entry.schema if entry else None)

    async def _check_frame(self, frame: Frame, data: bytes) -> AcceptedId | Fault:
        part, prefix = self._validation.part, self._validation.settings.id_prefix
        if self._validation.warns_only and frame.id.kind in ("id", "contentId") and len(self._seen) < _MAX_SEEN:
            self._seen.add(int(frame.id.value))
        width = len(data) - len(frame.payload) - 1
        if width > 0 and width not in prefix.widths:
            expected = f"{ID_PREFIX.format(part)} asks for {prefix.widths[0]}"
            return Fault("framing", f"the {part} starts with an ID of {width} bytes, and {expected}")
        if cached := self._catalog.cached(frame.id):
            outcome = await self._check_schema(cached, frame, data)
            # A cached entry may be out of date, so it can refuse a record only for what no registration would mend.
            if isinstance(outcome, AcceptedId) or outcome.reason in ("framing", UNCONFIRMED.reason):
                return outcome
        if self._is_refused and frame.id not in self._late_lookups:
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
        return await self._check_schema(confirmed, frame, data)

    async def _check_schema(self, entry: Entry, frame: Frame, data: bytes) -> AcceptedId | Fault:
        validation, schema = self._validation, entry.schema
        if schema is None:
            context = "default context" if validation.context == DEFAULT_CONTEXT else f"context {validation.context}"
            return Fault("unknown_id", f"{named(frame.id)} is not in the registry's {context}")
        if validation.warns_only:
            self._seen.update(entry.subjects.values())
        try:
            message, payload = schema.open(frame)
            subjects = self._subjects(schema.record_name(message), frame.id)
        except BadFrame as error:
            return Fault("framing", f"with {named(frame.id)}, {error}")
        except NoSubject as error:
            return Fault("wrong_subject", f"{named(frame.id)} has no subject: {error}")
        subject = next((subject for subject in subjects if subject in entry.subjects), None)
        if subject is None:
            return Fault("wrong_subject", f"{named(frame.id)} is not a version of {' or '.join(subjects)}")
        checking = None
        if validation.settings.validate_payload:
            try:
                checking = await self._catalog.checkers.of(schema, message, self._ruling_subjects(subject))
            except FormatError as error:
                return Fault("payload", f"no {validation.part} can be checked against {named(frame.id)}: {error}")
            except Undecided as error:
                return self._give_up_asking(error)
        return AcceptedId(frame.id, entry.subjects[subject], data[: len(data) - len(payload)], schema, checking)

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
