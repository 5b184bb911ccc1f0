"""The pieces of Kafka's protocol that every handler needs.

What is frequent or large (request headers, Produce, the start of Metadata) is read with `Reader` and changed by
splicing bytes. The rest goes through kafka-python's message classes.
"""

import re
import struct
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any, NamedTuple

from schemary.records.framing import write_varint

INT16, INT32 = struct.Struct(">h"), struct.Struct(">i")

_MAX_TAGS = 64
_MAX_DECODED_REQUEST = 4 << 20
# kafka-python reads a varint of any length, in quadratic time. No real request has so long a run of high bytes.
_ENDLESS_VARINT = re.compile(rb"(?<![\x80-\xff])[\x80-\xff]{8192}")
_CODEC_FAULTS = (struct.error, IndexError, ValueError, OverflowError, AssertionError)


class Malformed(Exception):
    """Bytes that break the protocol or a limit. It costs the connection that they came on."""


class Error(IntEnum):
    UNKNOWN_SERVER_ERROR = -1
    NOT_ENOUGH_REPLICAS = 19
    INVALID_CONFIG = 40
    INVALID_RECORD = 87


class Reader:
    """A cursor that raises `Malformed` rather than pass the end. Flexible versions have compact lengths and tags."""

    __slots__ = ("data", "flexible", "position")

    def __init__(self, data: bytes, position: int = 0, *, flexible: bool = False) -> None:
        self.data, self.position, self.flexible = data, position, flexible

    def skip(self, size: int) -> int:
        """Return where the skipped bytes start."""
        start = self.position
        self.position += size
        if size < 0 or self.position > len(self.data):
            raise Malformed("a field runs past the end of its frame")
        return start

    def int16(self) -> int:
        number: int = INT16.unpack_from(self.data, self.skip(2))[0]
        return number

    def int32(self) -> int:
        number: int = INT32.unpack_from(self.data, self.skip(4))[0]
        return number

    def varint(self) -> int:
        number = 0
        for shift in (0, 7, 14, 21, 28):
            byte = self.data[self.skip(1)]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise Malformed("a varint is longer than five bytes")

    def length(self) -> int:
        """Of an array or of bytes. Null counts as empty."""
        return max(self.varint() - 1 if self.flexible else self.int32(), 0)

    def string(self) -> str:
        size = max(self.varint() - 1 if self.flexible else self.int16(), 0)
        return self.data[self.skip(size) : self.position].decode(errors="replace")

    def skip_tags(self) -> None:
        if self.flexible and (count := self.varint()):
            if count > _MAX_TAGS:
                raise Malformed(f"one structure has {count} tagged fields, and the limit is {_MAX_TAGS}")
            for _ in range(count):
                self.varint()
                self.skip(self.varint())


def write_length(length: int, *, flexible: bool, fixed: struct.Struct = INT32) -> bytes:
    return write_varint(length + 1) if flexible else fixed.pack(length)


def write_string(text: str, *, flexible: bool) -> bytes:
    data = text.encode()
    return write_length(len(data), flexible=flexible, fixed=INT16) + data


Ask = Callable[[int, int, bytes, bool], Awaitable[bytes]]
"""From an API's key, its version, a request's body and whether that is flexible, to the body of the broker's reply."""


class Request(NamedTuple):
    frame: bytes
    """Without its length."""
    version: int
    flexible: bool
    client_id: str
    body_start: int
    ask: Ask
    """For a question of the gateway's own. It goes ahead of this request, with the client's permissions."""

    def decode(self, message_class: Any) -> Any:
        if len(self.frame) > _MAX_DECODED_REQUEST:
            raise Malformed(f"a {message_class.name} is too large: the limit is {_MAX_DECODED_REQUEST:,} bytes")
        if _ENDLESS_VARINT.search(self.frame):
            raise Malformed(f"a {message_class.name} holds a varint that does not end")
        return decode(message_class, self.frame[self.body_start :], self.version)

    def with_body(self, body: bytes) -> bytes:
        return self.frame[: self.body_start] + body


Amend = Callable[[bytes], Awaitable[bytes]]
"""From the body of the broker's reply to the body that the client gets."""


class Forward(NamedTuple):
    """What goes to the broker in a request's place.

    Something always does, if only an empty request. So the broker orders the replies, and it alone decides whether a
    client has authenticated well enough to get one.
    """

    frame: bytes
    amend: Amend | None = None
    expects_reply: bool = True


def decode(message_class: Any, body: bytes, version: int) -> Any:
    try:
        message = message_class.decode(body, version=version)
    except _CODEC_FAULTS as error:
        raise Malformed(f"a {message_class.name} v{version} cannot be read") from error
    message._header = None
    _fill_null_arrays(message, version)
    return message


def _fill_null_arrays(structure: Any, version: int) -> None:
    """kafka-python reads a length of -1 as None even where the protocol allows no null."""
    for name, field in structure.fields.items():
        if field.is_array() and field.for_version_q(version):
            items = getattr(structure, name)
            if items is None and not field.nullable_for_version_q(version):
                setattr(structure, name, [])
            for item in items if items and field.is_struct_array() else ():
                _fill_null_arrays(item, version)


def encode(message: Any, version: int) -> bytes:
    try:
        return bytes(message.encode(version=version))
    except _CODEC_FAULTS as error:
        raise Malformed(f"a message of v{version} holds what the protocol does not allow") from error
