"""A .proto file as it was written. The linker fills in full names and targets; nothing changes after that."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias
from weakref import ref

from msgspec import Struct

from schemary.formats.errors import InvalidSchema

MAX_FIELD_NUMBER = 2**29 - 1
MAX_ENUM_NUMBER = 2**31 - 1
MAX_NAME_LENGTH = 2000
"""Of a full name. Every declaration repeats its parents' names, so their length has to be bounded."""

SCALARS = {
    "int32": "varint",
    "int64": "varint",
    "uint32": "varint",
    "uint64": "varint",
    "bool": "varint",
    "sint32": "zigzag",
    "sint64": "zigzag",
    "fixed32": "fixed32",
    "sfixed32": "fixed32",
    "fixed64": "fixed64",
    "sfixed64": "fixed64",
    "float": "float",
    "double": "double",
    "string": "text",
    "bytes": "text",
}
"""Each scalar type with its encoding. Types that share an encoding read each other's values."""

MAP_KEYS = SCALARS.keys() - {"float", "double", "bytes"}


class Word(str):
    """An option value without quotes: a number, a Boolean or an enum constant."""

    __slots__ = ()


Value: TypeAlias = str | list[Any] | dict[str, Any]
"""In a string, bytes that are not UTF-8 are held as `surrogateescape` holds them."""


class Option(Struct):
    name: str
    value: Value
    custom: bool = False
    """Whether the name is in parentheses."""
    path: Sequence[str] = ()
    """What follows a custom name, as in `(rules).string.min_len`. Extensions keep their parentheses."""
    at: int = 0

    def nested(self) -> Value:
        """The value with the path folded in: `(a).b = 1` says the same as `(a) = {b: 1}`."""
        value = self.value
        for part in reversed(self.path):
            value = {f"[{part[1:-1]}]" if part[0] == "(" else part: value}
        return value


class Ranges(Struct):
    """One `reserved` or `extensions` statement. A pair includes both of its ends."""

    values: list[int | tuple[int, int] | str]
    options: Sequence[Option] = ()
    at: int = 0


class Field(Struct, eq=False):
    label: str
    type: str
    """As written. For a map, the type of its values."""
    name: str
    number: int
    at: int = 0
    """The offset in the source, as on every node."""
    oneof: str = ""
    options: Sequence[Option] = ()
    key: str = ""
    """For a map, the type of its keys."""
    group: "Message | None" = None
    target: "Message | Enum | None" = None


class Oneof(Struct, eq=False):
    name: str
    at: int = 0
    fields: list[Field] = []
    options: list[Option] = []


class Extend(Struct, eq=False):
    type: str
    at: int = 0
    fields: list[Field] = []
    target: "Message | Enum | None" = None


class Constant(Struct, eq=False):
    name: str
    number: int
    at: int = 0
    options: Sequence[Option] = ()


class Declaration(Struct, eq=False):
    name: str
    home: "ref[File]"
    """Weak, so that a tree has no cycle and is freed at once. A file holds all the files whose types it uses."""
    at: int = 0
    visibility: str = ""
    full_name: str = ""
    options: list[Option] = []
    reserved: list[Ranges] = []

    @property
    def file(self) -> "File":
        file = self.home()
        assert file
        return file

    @property
    def local_name(self) -> str:
        """The full name without the package."""
        package = self.file.package
        return self.full_name[len(package) + 1 :] if package else self.full_name


class Enum(Declaration, eq=False):
    constants: list[Constant] = []


class Message(Declaration, eq=False):
    fields: list[Field] = []
    """All of them in source order, groups and the members of oneofs included."""
    oneofs: list[Oneof] = []
    messages: list["Message"] = []
    """Those declared with `message`, which are the ones that a record's indexes count."""
    enums: list[Enum] = []
    extends: list[Extend] = []
    extensions: list[Ranges] = []
    by_number: dict[int, Field] = {}
    map_entry: bool = False
    """Descriptors spell a map as a repeated message with this option, and their printed text keeps it so."""
    delta: "Delta | None" = None
    """Only in a draft (see `reuse`), for a message that shares fields with a stored one."""


class Delta(Struct, eq=False):
    stored: Message
    parsed: list[Field]
    """The fields that are not the stored message's."""
    dropped: list[Field]
    """The stored message's fields that are not shared."""
    names: frozenset[str]
    """Of all the stored message's fields."""


class Method(Struct, eq=False):
    name: str
    at: int = 0
    types: list[str] = []
    """The request's, then the response's."""
    streams: list[bool] = []
    options: list[Option] = []
    has_body: bool = False
    targets: list[Message | Enum | None] = []


class Service(Struct, eq=False):
    name: str
    at: int = 0
    methods: list[Method] = []
    options: list[Option] = []


class Import(Struct):
    path: str
    modifier: str = ""


class File(Struct, eq=False, weakref=True):
    source: str = ""
    """Empty if the file came as a descriptor."""
    syntax: str = ""
    """`proto2`, `proto3`, `editions`, or empty where the file does not say."""
    edition: str = ""
    syntax_at: int = 0
    package: str = ""
    package_at: int = 0
    imports: list[Import] = []
    options: list[Option] = []
    messages: list[Message] = []
    enums: list[Enum] = []
    extends: list[Extend] = []
    services: list[Service] = []
    dependencies: dict[str, "File"] = {}
    """By import path, direct or not."""
    types: dict[str, Message | Enum] = {}
    """Its own messages and enums by full name, a parent before its children."""
    extension_fields: dict[str, Field] = {}
    features: dict[str, Value] = {}
    encoded_options: list[tuple[list[Option], str, bytes]] = []
    """A descriptor's options that may hold custom ones: where they go, the name of their message, and its bytes."""
    compiled: bytes = b""
    """For a file that the `protobuf` runtime ships, its descriptor."""

    def error(self, reason: str, at: int) -> InvalidSchema:
        if not self.source:
            return InvalidSchema(reason)
        return InvalidSchema(reason, self.source.count("\n", 0, at) + 1, at - self.source.rfind("\n", 0, at))

    def all_messages(self) -> Iterator[Message]:
        return (found for found in self.types.values() if isinstance(found, Message))


def option(options: Sequence[Option], name: str) -> Value | None:
    return next((found.value for found in options if found.name == name and not found.custom), None)


def features(options: Sequence[Option]) -> dict[str, Value]:
    """The features of an edition that are set here, in either spelling."""
    found: dict[str, Value] = {}
    for each in options:
        if each.name.startswith("features.") and not each.custom:
            found[each.name.removeprefix("features.")] = each.value
        elif each.name == "features" and not each.custom and isinstance(each.value, dict) and not each.path:
            found |= each.value
    return found


def settings(options: Sequence[Option]) -> list[object]:
    """The options that bear on records."""
    return [(each.name, each.path, each.value) for each in options if each.name.startswith(("default", "features"))]


def same_syntax(first: File, second: File) -> bool:
    """Whether a declaration means the same in both."""
    if first.syntax != second.syntax:
        return False
    return not first.edition or settings(first.options) == settings(second.options)


def is_required(field: Field) -> bool:
    return field.label == "required" or (
        bool(field.options) and features(field.options).get("field_presence") == "LEGACY_REQUIRED"
    )


def key_and_value(field: Field) -> tuple[str, Field]:
    """The type of a map's keys (empty for any other field), and the field that holds the type of the values."""
    entry = field.target
    if isinstance(entry, Message) and entry.map_entry and not field.key:
        return entry.by_number[1].type, entry.by_number[2]
    return field.key, field


def type_text(field: Field) -> str:
    """The type for people to read."""
    key, value = key_and_value(field)
    name = value.target.local_name if value.target and value.type.startswith(".") else value.type
    return f"map<{key}, {name}>" if key else name


def spans(statements: Sequence[Ranges]) -> Iterator[tuple[int, int]]:
    for statement in statements:
        for value in statement.values:
            if not isinstance(value, str):
                yield (value, value) if isinstance(value, int) else value


class Reservations:
    """The numbers in some ranges, searchable in logarithmic time."""

    def __init__(self, statements: Sequence[Ranges]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(spans(statements)):
            if self._lasts and first <= self._lasts[-1] + 1:
                self._lasts[-1] = max(last, self._lasts[-1])
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __contains__(self, number: int) -> bool:
        return self.next_free(number) != number

    def next_free(self, number: int) -> int:
        index = bisect_right(self._firsts, number)
        return max(number, self._lasts[index - 1] + 1) if index else number


def listed(value: Any) -> list[Any]:
    """A repeated option's values, which may be written without brackets if there is one."""
    return value if isinstance(value, list) else [value]


def merged(field: Field | None, settings: list[Any]) -> Any:
    """Settings of one option as one. Messages merge, repeated values add up, and otherwise the last wins."""
    if len(settings) == 1:
        return settings[0]
    if field is None or field.label == "repeated" or field.key:
        return list({repr(item): item for setting in settings for item in listed(setting)}.values())
    if not all(isinstance(setting, dict) for setting in settings):
        return settings[-1]
    members = {member.name: member for member in field.target.fields} if isinstance(field.target, Message) else {}
    by_key: dict[str, list[Any]] = {}
    for setting in settings:
        for key, value in setting.items():
            by_key.setdefault(key, []).append(value)
    return {key: merged(members.get(key), values) for key, values in by_key.items()}


def unicode(text: str) -> str:
    """Fit for a descriptor or a reply, whatever bytes a literal's escapes spell."""
    return text.encode(errors="backslashreplace").decode()


def qualified(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name
