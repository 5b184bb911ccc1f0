"""Records to and from Protobuf's JSON mapping, and a check that is stricter than parsing."""

from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError, EncodeError

from schemary.formats.errors import InvalidValue
from schemary.formats.protobuf.records import faults
from schemary.formats.protobuf.records.footprint import Footprint
from schemary.formats.protobuf.records.from_json import Parser, serialized
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, Runtime
from schemary.formats.protobuf.records.to_json import Printer


class ProtobufCodec:
    def __init__(self, runtime: Runtime, message: str) -> None:
        self._runtime, self._parser = runtime, Parser(runtime)
        self._class = runtime.record_class(message)
        self._descriptor: Descriptor = runtime.pool.FindMessageTypeByName(message)
        self._footprint = Footprint(self._descriptor)
        self._harmless = self._footprint.harmless

    def encode(self, value: Any) -> bytes:
        record = self._class()
        try:
            self._parser.fill(record, value)
        except JSON_FAULTS as error:  # A schema may declare a well-known type anew, with other fields.
            raise InvalidValue(f"the record has no JSON form: {error}") from None
        return serialized(record)

    def decode(self, data: bytes, *, zero_values: bool = False) -> Any:
        """Like any consumer, this skips fields that the schema lacks."""
        if len(data) > self._harmless:
            self._footprint.check(data)
        try:
            record = self._class.FromString(data)
            if not record.IsInitialized():
                raise faults.incomplete(record)
            return Printer(self._runtime, zero_values=zero_values).message(record)
        except DecodeError:
            raise faults.in_bytes(data, self._descriptor) from None
        except JSON_FAULTS as error:
            raise InvalidValue(f"the record has no JSON form: {error}") from None

    def validate(self, data: bytes) -> None:
        self.read(data)

    def read(self, data: bytes) -> Any:
        """The runtime's message, if the data is valid."""
        if len(data) > self._harmless:
            self._footprint.check(data)
        try:
            record = self._class.FromString(data)
            # The runtime sets aside what it cannot place: unknown numbers, wrong wire types, unknown constants.
            size = len(record.SerializeToString())
            record.DiscardUnknownFields()
            if record.ByteSize() == size:
                return record
        except DecodeError:
            pass
        except EncodeError:
            raise faults.incomplete(record) from None
        raise faults.in_bytes(data, self._descriptor)
