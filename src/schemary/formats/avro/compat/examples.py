"""For each fault, a record that is valid for the writer and shows it. None is given unless reading it goes wrong."""

from binascii import b2a_base64
from typing import Any

from schemary.formats.avro.compat.faults import Fault, Place
from schemary.formats.avro.compat.matching import source_of
from schemary.formats.avro.compat.meanings import bits, unreadable
from schemary.formats.avro.compat.resolution import Resolution
from schemary.formats.avro.compat.resolving_reader import Event, Path, Reading
from schemary.formats.avro.compat.stored_values import MeaningfulSampler
from schemary.formats.avro.syntax.model import Container, Field, Named, Record, Type, Union
from schemary.formats.errors import FormatError
from schemary.formats.findings import Example, Finding
from schemary.formats.limits import MAX_NESTING

_MAX_VALUES = 40_000
"""In all the examples of one comparison, which keeps the time and the reply small."""

_FIRST_ROUNDED = {"float": 2**24 + 1, "double": 2**53 + 1}

_LIBRARY_FAULTS = (
    "AMBIGUOUS_FIELD_ALIAS",
    "AMBIGUOUS_UNION_BRANCH",
    "FIELD_ALIAS_CONFLICT",
    "FIELD_ALIAS_IGNORED",
    "NAMESPACE_CHANGED",
    "TYPE_ALIAS_CONFLICT",
    "UNION_READ_AS_LOGICAL_TYPE",
    "UNUSABLE_DEFAULT",
)
"""On these the libraries differ, so an example says which one it was read with."""


class Examples:
    def __init__(self, resolution: Resolution, reader: Type, writer: Type) -> None:
        self._resolution, self._reader, self._writer = resolution, reader, writer
        self._sampler = MeaningfulSampler(writer)
        self._spent = 0

    def attach(self, fault: Fault, finding: Finding) -> None:
        if fault.kind == "DECIMAL_PRECISION_NARROWED":
            finding.no_example = (
                "Avro's libraries read a value that is too long; it fails when it is written or stored."
            )
        elif self._spent + self._sampler.made > _MAX_VALUES:
            finding.no_example = "There are too many findings to give each an example."
        else:
            try:
                finding.example = self._example(fault)
            except FormatError as error:
                finding.no_example = f"No record can show this: {error}."
            else:
                finding.no_example = None if finding.example else "No record was found that Java or fastavro misreads."

    def _example(self, fault: Fault) -> Example | None:
        value, path, telling = self._build(fault)
        data = self._sampler.encoder.encode(self._writer, value)
        shown = None
        for library in self._resolution.agreement.libraries:
            events = Reading(data, self._reader, self._writer, library, self._resolution.indexes).events
            self._spent += len(events)
            if not telling:
                events = [event for event in events if event.outcome == "fails" or event.blocks]
            event = _find(events, path, fault)
            # One library's trouble on the way proves more than what the next does with a default.
            if event and (shown is None or event.outcome == "fails"):
                shown = library, events, event
                break
            # Reading may go wrong on the way to the fault, at a renamed record for one.
            if event := next((one for one in events if _on_the_way(one, path)), None):
                shown = shown or (library, events, event)
        if shown is None:
            return None
        library, events, event = shown
        outcome, result = event.outcome, event.text
        failure = next((one for one in events if one.outcome == "fails"), None)
        if outcome == "changes" and failure:
            outcome, result = "fails", f"{failure.text}; with that mended, {result}"
        if fault.kind in _LIBRARY_FAULTS or library is not self._resolution.java:
            result += f" (in {library.name})"
        return Example(value, outcome, result, b2a_base64(data, newline=False).decode())

    def _build(self, fault: Fault) -> tuple[Any, Path, bool]:
        """A value for the fault's place, wrapped in whatever leads from the root to there.

        Also whether it would show that a field gets its default in place of the value.
        """
        route = []
        for place in fault.place.route():
            route.append(place)
            if len(route) > 2 * MAX_NESTING:
                raise FormatError("it lies too deep in the schema")
        path = tuple(place.fields[1].name for place in reversed(route) if place.fields)
        root_name = self._writer.short_name if isinstance(self._writer, Named) else ""
        # A few optional values make a record look real, but among several faults they could show the wrong one.
        self._sampler.spare = 8 if len(self._resolution.faults) + len(self._resolution.hazards) == 1 else 0
        lost, writer, telling = _lost_field(fault), fault.place.writer, True
        if lost and fault.field and isinstance(writer, Record):
            self._sampler.spare = max(self._sampler.spare, 3)
            value, telling = self._sampler.other_than(lost, fault.field)
            value = self._sampler.record(writer, {lost.name: value})
        else:
            value = self._witness(fault, path[-1] if path else root_name)
        for place in route:
            value = self._wrap(place, value)
        return value, path, telling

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
        if fault.kind == "INTEGER_NARROWED":
            return 2 ** (bits(fault.place.reader) - 1)
        if fault.kind == "LOGICAL_TYPE_ADDED":
            return unreadable(fault.others[0].read, fault.place.reader)
        if isinstance(writer, Union) and fault.kind in ("TYPE_MISMATCH", "MISSING_UNION_BRANCH"):
            branch = next(filter(sampler.possible, fault.others), None)
            if branch is None:
                raise FormatError("the branch has no values")
            return sampler.branch(writer, branch, sampler.value(branch, name))
        return sampler.value(writer, name)


def _find(events: list[Event], path: Path, fault: Fault) -> Event | None:
    return next((event for event in events if event.path == path and event.field is fault.field), None)


def _on_the_way(event: Event, path: Path) -> bool:
    return (event.blocks or event.outcome == "fails") and event.path == path[: len(event.path)]


def _lost_field(fault: Fault) -> Field | None:
    """The writer's field whose value the reader's field does not get."""
    if fault.kind == "FIELD_RENAMED_WITHOUT_ALIAS":
        twin: Field = fault.others[0]
        return twin
    writer = fault.place.writer
    return source_of(fault.field, writer) if fault.field and isinstance(writer, Record) else None
