"""Reading stored records with another schema. Needs the `kafka` extra.

fastavro itself says which fail, since it lets pass much that our decoder refuses, such as bytes after the value.
"""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

from schemary.formats.avro.compat.faults import Fault
from schemary.formats.avro.compat.java_defaults import Defaults
from schemary.formats.avro.compat.libraries import Fastavro, Java, Library
from schemary.formats.avro.compat.matching import BranchIndexes
from schemary.formats.avro.compat.resolving_reader import Event, Reading
from schemary.formats.avro.records.codec import AvroCodec
from schemary.formats.avro.syntax.model import Type
from schemary.formats.avro.syntax.printer import Printer
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.formats.schema import Mishap

_PLAIN_FAILURES = ("READER_FIELD_MISSING_DEFAULT_VALUE", "MISSING_ENUM_SYMBOLS")
"""A record that meets one of these fails in every library, and one that does not is read rightly."""


class AvroTrial:
    def __init__(self, reader: Type, writer: Type, faults: Sequence[Fault]) -> None:
        self._reader, self._writer, self._indexes = reader, writer, BranchIndexes()
        self._java, self._codec = Java(reader, writer, self._indexes, Defaults()), AvroCodec(writer)
        self._suspect = any(fault.kind not in _PLAIN_FAILURES for fault in faults)
        self._written, wanted = _parsed(writer), _parsed(reader)
        self._wanted = None if wanted == self._written else wanted

    def reads(self, data: bytes) -> bool:
        # Confluent's serializers write a schema of bare bytes without its length.
        if self._writer.kind == "bytes":
            return True
        try:
            schemaless_reader(BytesIO(data), self._written, self._wanted)
        except Exception:
            return False
        return True

    def failure(self, data: bytes) -> Mishap:
        failures = (event for event in self._events(data, Fastavro()) if event.outcome == "fails")
        return next(map(_mishap, failures), Mishap("", "it does not fit the new schema"))

    def misreading(self, data: bytes) -> Mishap | None:
        if not self._suspect:
            return None
        if event := next((each for each in self._events(data, self._java) if not each.asked_for), None):
            mishap = _mishap(event)
            return mishap._replace(reason=f"in {self._java.name}, {mishap.reason}")
        return None

    def _events(self, data: bytes, library: Library) -> list[Event]:
        try:
            self._codec.validate(data)
            return Reading(data, self._reader, self._writer, library, self._indexes).events
        except (InvalidValue, ValueError, LookupError, RecursionError):
            return []


def _mishap(event: Event) -> Mishap:
    path = ".".join((*event.path, event.field.name) if event.field else event.path)
    return Mishap(path, event.text.removeprefix(f"{path}: "), is_missing=event.field is not None)


def _parsed(root: Type) -> Any:
    try:
        return parse_schema(json.loads(Printer().text(root)))
    except Exception as error:
        raise Unsupported(f"fastavro cannot load the schema: {error}") from None
