"""How much memory a record would take. Two bytes on the wire become a whole message, with room for all its fields."""

from typing import Any

from schemary.formats.errors import InvalidValue
from schemary.formats.protobuf import wire

MAX_BYTES = 512 << 20
_BYTES_PER_FIELD = 16
_MAX_WALKED = 200_000
"""Fields looked at in Python, for a record that quicker estimates could not clear."""


class Footprint:
    def __init__(self, descriptor: Any) -> None:
        self._descriptor = descriptor
        self._inner: dict[Any, dict[int, Any]] = {}
        self._by_first_byte: dict[int, int] = {}
        """The size of the largest message whose tag can start with a byte."""
        pending = [descriptor]
        for message in pending:
            if message in self._inner:
                continue
            fields = (*message.fields, *message.file.pool.FindAllExtensions(message))
            inner = self._inner[message] = {field.number: field.message_type for field in fields if field.message_type}
            pending += inner.values()
            for number, held in inner.items():
                for wire_type in (wire.LENGTH, wire.START_GROUP):
                    low = (number << 3 | wire_type) & 0x7F
                    for byte in (low, low | 0x80):
                        self._by_first_byte[byte] = max(self._by_first_byte.get(byte, 0), _size(held))
        self.harmless = 2 * MAX_BYTES // max(self._by_first_byte.values(), default=1)
        """No record of up to this many bytes needs checking."""

    def check(self, data: bytes) -> None:
        data = bytes(data)
        if sum(data.count(byte) * size for byte, size in self._by_first_byte.items()) <= MAX_BYTES:
            return
        bytes_left, steps = MAX_BYTES, _MAX_WALKED
        pending = [(memoryview(data), self._descriptor)]
        for part, descriptor in pending:
            scopes = [descriptor]
            try:
                for number, wire_type, value in wire.members(part):
                    held = self._inner.get(scopes[-1], {}).get(number)
                    if wire_type == wire.START_GROUP:
                        scopes.append(held)
                    elif wire_type == wire.END_GROUP and scopes[1:]:
                        scopes.pop()
                    elif wire_type == wire.LENGTH and held:
                        pending.append((value, held))
                    bytes_left, steps = bytes_left - (_size(held) if held else 0), steps - 1
                    if bytes_left < 0 or steps < 0:
                        raise InvalidValue(f"the record's messages could take over {MAX_BYTES >> 20} MB of memory")
            except wire.Malformed as error:
                raise InvalidValue(error.reason) from None


def _size(descriptor: Any) -> int:
    return _BYTES_PER_FIELD * (len(descriptor.fields) + 1)
