"""Where a record says which schema wrote it: a prefix on the payload, or a header.

Confluent writes `00` and a 4-byte ID or `01` and a 16-byte GUID, in either place, followed for Protobuf by the
indexes of the message. Apicurio writes `00` and 4 or 8 bytes, or headers of its own, and names the message instead.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from schemary.errors import SchemaryError
from schemary.model.topics import ApicurioId, Part, PartSettings

Headers = Sequence[tuple[str, bytes | None]]
IdKind = Literal["id", "guid"] | ApicurioId

ID_HEADER = {"key": "__key_schema_id", "value": "__value_schema_id"}
UNREADABLE_HEADERS = [("\ufffd", b"The headers cannot be shown, since the name of one is not UTF-8.")]
_APICURIO_NAMES: tuple[ApicurioId | Literal["contentHash", "artifactId"], ...] = (
    "contentId",
    "contentHash",
    "globalId",
    "artifactId",
)
"""The headers that can name a schema, in the order in which Apicurio's deserializers prefer them."""
_APICURIO_MESSAGE = {"key": "apicurio.protobuf.type.key", "value": "apicurio.protobuf.type"}
_MAX_INDEXES = 128


class BadFrame(SchemaryError):
    """The record names no schema, or names it wrongly."""


class SchemaId(NamedTuple):
    kind: IdKind
    value: int | str

    def __str__(self) -> str:
        return f"{ {'id': 'ID', 'guid': 'GUID'}.get(self.kind, self.kind) } {self.value}"


class Frame(NamedTuple):
    id: SchemaId
    payload: bytes
    """For Protobuf, this starts with what names the message, unless `indexes` does."""
    indexes: bytes | None = None
    """What followed the ID in Confluent's header."""
    message: str | None = None
    """The Protobuf message that Apicurio's header names."""


def headers_of(message: Any) -> Headers:
    """A confluent-kafka message's headers, or `UNREADABLE_HEADERS`: that library reads only names in UTF-8."""
    try:
        return message.headers() or ()
    except (SystemError, UnicodeDecodeError):
        # It keeps the half-made list, which would crash the next caller.
        message.set_headers(list(UNREADABLE_HEADERS))
        return UNREADABLE_HEADERS


def header_names(part: Part, settings: PartSettings) -> frozenset[str]:
    """Those that a topic's consumers heed. Any other was passed on from some earlier record, and means nothing."""
    if not settings.id_headers:
        return frozenset()
    if settings.id_prefix.apicurio is None:
        return frozenset((ID_HEADER[part],))
    names = (f"apicurio.{part}.{name}" for name in (*_APICURIO_NAMES, "msgType"))
    return frozenset((_APICURIO_MESSAGE[part], *names))


def read_frame(data: bytes, headers: Headers | None, part: Part, *, apicurio: ApicurioId | None = None) -> Frame:
    """A header wins over a prefix, as in Confluent's deserializers.

    A prefix does not say which of Apicurio's IDs it holds. Unless `apicurio` does, 4 bytes are the ID that Confluent's
    API knows, which is also the content ID, and 8 bytes are a global ID: the defaults of Apicurio 3 and 2.
    """
    if headers:
        named = dict(headers)
        if (header := named.get(ID_HEADER[part])) is not None:
            id, size = _read_id(header, None, f"the {ID_HEADER[part]} header")
            return Frame(id, data, indexes=header[size:])
        for kind in _APICURIO_NAMES:
            if not (header := named.get(name := f"apicurio.{part}.{kind}")):
                continue
            if kind == "contentId" or kind == "globalId":
                if len(header) != 8:
                    raise BadFrame(f"the {name} header has {len(header)} bytes, and an ID has 8")
                typed = named.get(_APICURIO_MESSAGE[part]) or named.get(f"apicurio.{part}.msgType") or b""
                message = typed.decode(errors="replace")
                return Frame(SchemaId(kind, int.from_bytes(header)), data, message=message or None)
            if apicurio:
                raise BadFrame(f"consumers would go by the {name} header, which holds no ID")
    id, size = _read_id(data, apicurio, f"the {part}")
    return Frame(id, data[size:])


def _read_id(data: bytes, apicurio: ApicurioId | None, place: str) -> tuple[SchemaId, int]:
    if len(data) >= 5 and data[0] == 0:
        number = int.from_bytes(data[1:5])
        # No registry gives out ID 0, so four zero bytes are the upper half of a long ID.
        if number == 0 and len(data) >= 9:
            return SchemaId(apicurio or "globalId", int.from_bytes(data[1:9])), 9
        return SchemaId(apicurio or "id", number), 5
    if len(data) >= 17 and data[0] == 1:
        text = data[1:17].hex()
        return SchemaId("guid", f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"), 17
    if data and data[0] > 1:
        raise BadFrame(f"{place} has no schema ID: its first byte is 0x{data[0]:02x}, not 0x00 or 0x01")
    raise BadFrame(f"{place} is too short to hold a schema ID ({len(data)} bytes)")


def write_id(id: int | str) -> bytes:
    """An ID or a GUID, for a prefix or for Confluent's header."""
    return b"\0" + id.to_bytes(4) if isinstance(id, int) else b"\1" + bytes.fromhex(id.replace("-", ""))


def read_indexes(data: bytes) -> tuple[tuple[int, ...], int]:
    """The path to a Protobuf message through top-level, then nested messages, and how many bytes it took."""
    count, position = _read_varint(data, 0)
    if count == 0:
        return (0,), position
    if count & 1 or count >> 1 > _MAX_INDEXES:
        raise BadFrame(f"the Protobuf message indexes are malformed, or more than {_MAX_INDEXES}")
    indexes = []
    for _ in range(count >> 1):
        zigzag, position = _read_varint(data, position)
        indexes.append((zigzag >> 1) ^ -(zigzag & 1))
    return tuple(indexes), position


def write_indexes(indexes: Sequence[int]) -> bytes:
    if tuple(indexes) == (0,):
        return b"\0"
    # In zigzag form, which doubles a number that is not negative.
    return b"".join(write_varint(2 * number) for number in (len(indexes), *indexes))


def write_varint(number: int) -> bytes:
    written = bytearray()
    while number > 0x7F:
        written.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes((*written, number))


def read_message_name(data: bytes) -> tuple[str, int] | None:
    """Apicurio's length-delimited `Ref { string name = 1; }` and its size, if the data starts with one."""
    try:
        length, start = _read_varint(data, 0)
        if data[start : start + 1] != b"\n":
            return None
        name_length, name_start = _read_varint(data, start + 1)
    except BadFrame:
        return None
    end = start + length
    return (data[name_start:end].decode(errors="replace"), end) if name_start + name_length == end else None


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    number = 0
    for count, byte in enumerate(data[position : position + 5]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, position + count + 1
    raise BadFrame("the Protobuf message indexes are missing or cut short")
