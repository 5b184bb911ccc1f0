"""The one interface that every format implements."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

from schemary.formats.errors import Unsupported
from schemary.formats.findings import Comparison, Direction
from schemary.formats.shapes import Shape

_QUICK_CHARACTERS = 64_000

Number = tuple[str, int | None]
"""A message's or an enum's name, with one of its numbers. None stands for whichever numbers it reserves."""


class Field(NamedTuple):
    """One row of a schema's structure. Rows come in document order, a parent before its children."""

    path: str
    """Dotted, unique in the schema, and the same in the next version if the field is."""
    type: str
    depth: int = 0
    default: str | None = None
    """As JSON text."""
    required: bool | None = None
    number: int | None = None
    doc: str | None = None


class Tagging(NamedTuple):
    """Tags on one record or field, addressed as Confluent's `schemaEntity` does."""

    entity: Literal["sr_record", "sr_field"]
    path: str
    tags: Sequence[str]


class Codec(Protocol):
    """Unframed records of one schema. Every method raises `InvalidValue` and nothing else."""

    def encode(self, value: Any) -> bytes:
        """From plain JSON data."""

    def decode(self, data: bytes) -> Any:
        """To plain JSON data that `encode` takes back."""

    def validate(self, data: bytes) -> None:
        """Pass only if `data` is one value of the schema, with nothing left over."""


class Mishap(NamedTuple):
    """What goes wrong when a stored record is read with another schema than its own."""

    path: str
    reason: str
    """It may quote the value at `path`, unless that `is_missing`."""
    is_missing: bool = False


class Trial(Protocol):
    """One schema's reading of the unframed records of another. No method raises, whatever the bytes."""

    def reads(self, data: bytes) -> bool:
        """Whether the library behind Confluent's Python deserializer gives a value."""

    def failure(self, data: bytes) -> Mishap:
        """Why not, for a record that its own schema reads."""

    def misreading(self, data: bytes) -> Mishap | None:
        """For a record that it reads: a value that is lost or changed, or that another library fails on."""


class Schema(ABC):
    """A parsed schema. Immutable, so that caches and referrers can share it."""

    format: ClassVar[str]
    comparable: ClassVar[bool] = True
    numbered: ClassVar[bool] = False
    """Whether records name fields by number, so that a number can never be given a second meaning."""
    foreign_references: ClassVar[tuple[str, ...]] = ()
    """The other formats that its references may have."""
    quick_characters: ClassVar[int] = _QUICK_CHARACTERS
    """The longest text that takes only a few milliseconds to parse. A server gives longer ones to a worker process."""

    text: str
    """As Confluent stores and returns it. Formats that Confluent lacks keep the text as given."""

    name: str | None = None
    """What RecordNameStrategy calls it: Avro's full name, JSON Schema's title, Protobuf's first message."""

    plain: bool = True
    """Whether comparing it costs about as much as reading it. If not, a server compares in a worker process."""

    @classmethod
    @abstractmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        """Raise `InvalidSchema`, or return in time proportional to the text.

        `references` holds the direct references by name. Stored and imported schemas are parsed without
        `validate`, which skips the checks that are not needed to make sense of them.
        """

    def revised(self, text: str, references: Mapping[str, Self]) -> Self:
        """As `parse` with `validate`, errors included, for a text that is likely to be this schema with a few changes.

        This schema may never have been validated, and its text is the stored one, which is seldom laid out as the
        author's is. So it may remember what it learns from the texts it is given, up to a few times its own size.
        """
        return self.parse(text, references)

    @classmethod
    def imports(cls, text: str) -> list[str]:
        """The reference names that `text` needs, built-in ones aside."""
        return []

    @classmethod
    def recognizes(cls, text: str) -> bool:
        """Whether a text of unknown format is meant as this one."""
        return False

    def normalized(self) -> str:
        return self.text

    def identity(self) -> str:
        """Equal for two schemas that a lookup takes for the same one, even if their texts or references differ."""
        return self.text

    def stripped(self) -> Self | None:
        """For a Protobuf descriptor with custom options: the schema that Confluent makes of it, which lacks them."""
        return None

    def render(self, style: str) -> str:
        """The text for a `format=` parameter, such as `resolved` or `serialized`. Unknown styles give `text`."""
        return self.text

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        """Every finding for this candidate against one earlier version. `explain` adds examples and warnings."""
        raise Unsupported(f"{self.format} schemas cannot be compared, so no compatibility rule can apply to them")

    def compare_partial(
        self, other: Self, direction: Direction, *, latest: Self | None = None, explain: bool = False
    ) -> Comparison:
        """As `compare`, where the side that reads declares only what it needs.

        Going forward, it is also a finding to drop a field that the reader declares and that `latest` has.
        """
        raise Unsupported(f"{self.format} schemas do not describe records")

    def fields_read_by(self, reader: Self) -> list[str]:
        """The paths of its `fields` that the reader declares."""
        raise Unsupported(f"{self.format} schemas do not describe records")

    def compare_history(
        self, history: Sequence[tuple[int, Self]], *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        """If `numbered`: findings, with their versions, for numbers that were used or reserved for something else.

        `history` ends with the latest version. It may omit those that dropped none of the `numbers_added`.
        """
        return Comparison()

    def following(self, history: Sequence[Self]) -> Self:
        """If `numbered`: the same schema, whose hints suggest no number that these versions used or reserved."""
        return self

    def numbers_added(self, earlier: Self) -> list[Number]:
        return []

    def numbers_dropped(self, later: Self | None) -> list[Number]:
        return []

    def top_level_fields(self) -> set[str]:
        """The names that metadata's `confluent:reserved` can forbid."""
        return {field.path for field in self.fields() if field.depth == 0}

    @abstractmethod
    def fields(self) -> list[Field]:
        """Empty if the schema has no such shape."""

    def shape(self, message: str | None = None) -> Shape:
        """What its records are made of, for rules to walk. `message` defaults to the first."""
        return Shape()

    def shapes(self) -> list[Shape]:
        """One for each kind of record that it describes."""
        return [self.shape()]

    def tags(self) -> list[Tagging]:
        """The tags written inside the schema."""
        return []

    def retagged(self, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
        """The text with tags added and removed. Raises `InvalidSchema` if a path matches nothing."""
        raise Unsupported(f"{self.format} schemas cannot carry tags")

    def messages(self) -> Mapping[str, tuple[int, ...]]:
        """Protobuf only: each message's full name, with the indexes that stand for it in a record's framing."""
        return {}

    def sample(self, message: str | None = None) -> Any:
        """A small, natural, valid record as plain JSON data. `message` defaults to the first."""
        raise Unsupported(f"{self.format} schemas do not describe records")

    def codec(self, message: str | None = None) -> Codec:
        raise Unsupported(f"{self.format} schemas do not describe records")

    def trial(self, writer: Self, message: str | None = None) -> Trial:
        """`message` is the writer's. It is for a worker process, since a record can make it take any time."""
        raise Unsupported(f"{self.format} schemas do not describe records")

    def has_quick_codec(self) -> bool:
        """Whether building its codec costs about as much as reading it."""
        return self.plain

    def quick_record_bytes(self) -> int:
        """The size up to which validating any record is sure to be quick."""
        return sys.maxsize

    def numeric_codec(self, message: str | None = None) -> Codec:
        """As `codec`, but Avro's dates and times decode to the numbers that they are stored as."""
        return self.codec(message)
