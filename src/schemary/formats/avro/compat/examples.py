"""For each fault, a record that is valid for the writer and shows it. None is given unless reading it goes wrong."""

from binascii import b2a_base64
from typing import Any

from schemary.formats.avro.compat.resolution import Fault, Place, Resolution
from schemary.formats.avro.compat.resolving_reader import Event, Path, Reading
from schemary.formats.avro.records.forms import MAX_DIGITS
from schemary.formats.avro.records.samples import Sampler
from schemary.formats.avro.syntax.logical import logical
from schemary.formats.avro.syntax.model import Container, Named, Record, Type, Union, branches
from schemary.formats.errors import FormatError
from schemary.formats.findings import Example, Finding
from schemary.formats.limits import MAX_NESTING

_MAX_VALUES = 40_000
"""In all the examples of one comparison, which keeps the time and the reply small."""

_FIRST_ROUNDED = {"float": 2**24 + 1, "double": 2**53 + 1}


class Examples:
    def __init__(self, resolution: Resolution, reader: Type, writer: Type) -> None:
        self._resolution, self._reader, self._writer = resolution, reader, writer
        self._sampler = Sampler(writer)
        self._spent = 0

    def attach(self, fault: Fault, finding: Finding) -> None:
        if fault.kind == "AMBIGUOUS_FIELD_ALIAS":
            finding.no_example = "Avro's libraries disagree on which value to take, so no one result can be shown."
        elif self._spent + self._sampler.made > _MAX_VALUES:
            finding.no_example = "There are too many findings to give each an example."
        else:
            try:
                finding.example = self._example(fault)
            except FormatError as error:
                finding.no_example = f"No record can show this: {error}."
            else:
                finding.no_example = None if finding.example else "No record was found that shows this."

    def _example(self, fault: Fault) -> Example | None:
        value, path = self._build(fault)
        data = self._sampler.encoder.encode(self._writer, value)
        events = Reading(data, self._reader, self._writer, self._resolution).events
        self._spent += len(events)
        failures = [event for event in events if event.outcome == "fails"]
        # Reading may fail on the way to the fault, at a renamed record for one.
        event = _find(events, path, fault) or next((one for one in failures if one.path == path[: len(one.path)]), None)
        if event is None:
            return None
        outcome, result = event.outcome, event.text
        if outcome == "changes" and failures:
            outcome, result = "fails", f"{failures[0].text}; with that mended, {result}"
        return Example(value, outcome, result, b2a_base64(data, newline=False).decode())

    def _build(self, fault: Fault) -> tuple[Any, Path]:
        """A value for the fault's place, wrapped in whatever leads from the root to there."""
        route = []
        for place in fault.place.route():
            route.append(place)
            if len(route) > 2 * MAX_NESTING:
                raise FormatError("it lies too deep in the schema")
        path = tuple(place.fields[1].name for place in reversed(route) if place.fields)
        root_name = self._writer.short_name if isinstance(self._writer, Named) else ""
        # A few optional values make a record look real, but among several faults they could show the wrong one.
        self._sampler.spare = 8 if len(self._resolution.faults) + len(self._resolution.hazards) == 1 else 0
        value = self._witness(fault, path[-1] if path else root_name)
        for place in route:
            value = self._wrap(place, value)
        return value, path

    def _wrap(self, place: Place, value: Any) -> Any:
        outer = place.parent.writer if place.parent else place.writer
        if place.fields and isinstance(outer, Record):
            return self._sampler.record(outer, {place.fields[1].name: value})
        if outer is place.writer:
            return value
        if isinstance(outer, Union):
            return self._sampler.branch(outer, place.writer, value)
        assert isinstance(outer, Container)
        return self._sampler.holding(outer, value)

    def _witness(self, fault: Fault, name: str) -> Any:
        sampler, writer = self._sampler, fault.place.writer
        if fault.kind in ("MISSING_ENUM_SYMBOLS", "ENUM_SYMBOLS_DEFAULTED"):
            return fault.others[0]
        if fault.kind == "PRECISION_LOST":
            return _FIRST_ROUNDED[fault.place.reader.kind]
        if fault.kind == "BYTES_READ_AS_STRING":
            return "\xff\xfe"
        if fault.kind == "DECIMAL_PRECISION_NARROWED":
            return _too_precise(fault.place)
        if fault.kind == "FIELD_RENAMED_WITHOUT_ALIAS" and isinstance(writer, Record):
            twin = fault.others[0]
            sampler.spare = max(sampler.spare, 3)
            return sampler.record(writer, {twin.name: sampler.value(twin.type, twin.name)})
        if isinstance(writer, Union):
            branch = next(filter(sampler.possible, fault.others or branches(writer)), None)
            if branch is None:
                raise FormatError("the branch has no values")
            return sampler.branch(writer, branch, sampler.value(branch, name))
        return sampler.value(writer, name)


def _find(events: list[Event], path: Path, fault: Fault) -> Event | None:
    return next((event for event in events if event.path == path and event.field is fault.field), None)


def _too_precise(place: Place) -> str:
    """One digit more than the reader holds."""
    meaning = logical(place.reader)
    assert meaning is not None
    if meaning.precision >= MAX_DIGITS // 2:
        raise FormatError("the number would be too long")
    digits = ("123456789" * (meaning.precision // 9 + 1))[: meaning.precision + 1]
    return f"{digits[: -meaning.scale]}.{digits[-meaning.scale :]}" if meaning.scale else digits
