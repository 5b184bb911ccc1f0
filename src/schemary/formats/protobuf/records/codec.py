"""Records to and from Protobuf's JSON mapping, and a check that is stricter than parsing."""

import re
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError, EncodeError

from schemary.formats.errors import InvalidValue
from schemary.formats.limits import MAX_NESTING
from schemary.formats.protobuf.records import faults
from schemary.formats.protobuf.records.footprint import Footprint
from schemary.formats.protobuf.records.runtime import JSON_FAULTS, Runtime, is_map, value_field
from schemary.formats.protobuf.syntax.tree import unicode


class ProtobufCodec:
    def __init__(self, runtime: Runtime, message: str) -> None:
        self._runtime = runtime
        self._class = runtime.record_class(message)
        self._descriptor: Descriptor = runtime.pool.FindMessageTypeByName(message)
        self._footprint = Footprint(self._descriptor)
        self._harmless = self._footprint.harmless

    def encode(self, value: Any) -> bytes:
        if not isinstance(value, dict):
            faults.check_json(value, self._descriptor)
        record = self._class()
        try:
            self._fill(record, value)
            faults.check_json(value, self._descriptor)
            return record.SerializeToString(deterministic=True)
        except EncodeError:
            raise _incomplete(record) from None
        except JSON_FAULTS as error:
            raise self._misfit(value, error) from None

    def decode(self, data: bytes) -> Any:
        """Like any consumer, this skips fields that the schema lacks."""
        if len(data) > self._harmless:
            self._footprint.check(data)
        try:
            record = self._class.FromString(data)
            if not record.IsInitialized():
                raise _incomplete(record)
            if not self._runtime.verifies_text:
                faults.check_text(record)
            return self._runtime.to_json(record)
        except DecodeError:
            raise faults.in_bytes(data, self._descriptor) from None
        except JSON_FAULTS as error:
            raise InvalidValue(f"the record has no JSON form: {error}") from None

    def validate(self, data: bytes) -> None:
        if len(data) > self._harmless:
            self._footprint.check(data)
        try:
            record = self._class.FromString(data)
            # The runtime sets aside what it cannot place: unknown numbers, wrong wire types, unknown constants.
            size = len(record.SerializeToString())
            record.DiscardUnknownFields()
            if record.ByteSize() == size:
                return
        except DecodeError:
            pass
        except EncodeError:
            raise _incomplete(record) from None
        raise faults.in_bytes(data, self._descriptor)

    def _fill(self, record: Any, value: Any) -> None:
        # This depth counts the record itself. The one that bounds decoding does not.
        json_format.ParseDict(value, record, descriptor_pool=self._runtime.pool, max_recursion_depth=MAX_NESTING + 1)

    def _misfit(self, value: Any, error: Exception) -> InvalidValue:
        """The runtime's messages name the field in a dozen ways or not at all, so values are tried one by one."""
        path, error = self._culprit(value, self._descriptor, 0) or ("", error)
        reason = re.sub(r"^(Failed to parse \S+ field: )+", "", str(error).partition("\n")[0])[:1000]
        if reason.startswith("Message too deep"):
            return InvalidValue(faults.TOO_DEEP)
        if "has no field named" in reason:
            reason = "the schema has no such field"
        reason = re.sub(r"invalid literal for int\(\) with base 10|Couldn't parse integer", "not an integer", reason)
        reason = re.sub(r" at \"?[\w.\[\]]+\"?\.*$", "", reason).rstrip(".")[:300]
        return InvalidValue(unicode(reason), unicode(path[1:]))

    def _culprit(self, value: Any, descriptor: Any, depth: int) -> tuple[str, Exception] | None:
        """The path to the first value that does not fit, and its error."""
        if not isinstance(value, dict) or descriptor.full_name.startswith("google.protobuf.") or depth > MAX_NESTING:
            return None
        for name, held in value.items():
            field = faults.json_field(descriptor, name)
            inner = field and value_field(field).message_type
            parts = [("", held, held)]
            if field and is_map(field) and isinstance(held, dict):
                parts = [(f"[{key}]", item, {key: item}) for key, item in held.items()]
            elif field and field.is_repeated and not is_map(field) and isinstance(held, list):
                parts = [(f"[{index}]", item, [item]) for index, item in enumerate(held)]
            for place, item, alone in parts:
                if inner and isinstance(item, dict) and not inner.full_name.startswith("google.protobuf."):
                    if found := self._culprit(item, inner, depth + 1):
                        return f".{name}{place}{found[0]}", found[1]
                    continue
                try:
                    self._fill(self._runtime.record_class(descriptor.full_name)(), {name: alone})
                except JSON_FAULTS as error:
                    return f".{name}{place}", error
        return None


def _incomplete(record: Any) -> InvalidValue:
    if missing := record.FindInitializationErrors():
        return InvalidValue("this required field is missing", missing[0])
    return InvalidValue(faults.TOO_DEEP)
