"""The result of a comparison, as data."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct, field

Direction = Literal["backward", "forward"]
"""`backward`: the candidate reads what the earlier version wrote. `forward`: the candidate writes."""


class Example(Struct, omit_defaults=True):
    """A record that is valid for the writer, and that was really read with the reader's schema."""

    json: Any
    outcome: Literal["fails", "changes"]
    result: str
    """What the reader did: its error, or what it read instead."""
    base64: str | None = None
    """The unframed bytes, for Avro and Protobuf."""
    message: str | None = None
    """The full name of the Protobuf message."""
    writer: Literal["candidate", "earlier"] | None = None
    """Set where the direction does not tell, as for an API's response, which the server's version writes."""


class Position(Struct, omit_defaults=True, frozen=True, kw_only=True):
    """Where in the candidate, or in a file that it refers to, the edit was made.

    A format gives `pointer` if the text is JSON or YAML, and otherwise `line` and `column` in the text that `parse`
    was given. It does so only for a finding, so that a passing check pays nothing. The lines of pointers are worked
    out afterwards, in the text as its author wrote it. For something removed, name what held it.
    """

    file: str | None = None
    """Unset for the candidate itself. A format gives the reference's name, as the file that imports it has it."""
    line: int | None = None
    """From 1."""
    column: int | None = None
    """From 1, in characters."""
    pointer: str | None = None
    """A JSON Pointer into that file. One that leads nowhere stands for the last value on its way."""


class TextEdit(Struct, frozen=True, order=True):
    """A replacement in the candidate's text."""

    offset: int
    """From 0, in characters. A byte order mark does not count."""
    old: str
    new: str


class StoredRecords(Struct, frozen=True):
    """The records of the version compared that a topic holds, and where one of them is."""

    topic: str
    cluster: str
    records: int
    partition: int
    offset: int


class Finding(Struct, omit_defaults=True, kw_only=True):
    kind: str
    """Confluent's name for the difference, where it has one."""
    path: str
    position: Position | None = None
    """Equal for all findings about one edit, from any importing file and in either direction."""
    direction: Direction
    version: int | None = None
    """The version compared. Formats leave it unset."""
    message: str
    """One plain sentence: what breaks, and for whom."""
    hint: str
    """The edit to the candidate that would pass."""
    patch: list[dict[str, Any]] | None = None
    """That edit as a JSON Patch (RFC 6902) on the candidate, where the schema is JSON and the edit is definite."""
    edits: list[TextEdit] | None = None
    """That edit as replacements in the candidate's text, where the schema is Protobuf and the edit is definite."""
    example: Example | None = None
    stored: StoredRecords | None = None
    """Set where the version was compared only because a topic holds it."""
    no_example: str | None = None
    """Why there is no example, when one was asked for."""
    passes_if_lenient: bool = False
    """Policy LENIENT would not refuse this. Formats leave it unset, and their hints need not say so."""
    lint: bool = False
    """A lint rule found it, so nothing breaks yet and its `direction` says nothing."""
    consumer: str | None = None
    """The declared consumer whose schema was compared, in place of a version."""
    also: list["Finding"] = []
    """What else the same edit breaks: the other direction, or an older version. Formats leave it empty."""

    @property
    def description(self) -> str:
        """The message, for a reply that has no other place for the position."""
        position = self.position
        if position is None or position.line is None:
            return self.message
        file = f"{position.file}, " if position.file else ""
        return f"{self.message} ({file}line {position.line}, column {position.column or 1})"

    @property
    def other_messages(self) -> list[str]:
        return list({other.message: None for other in self.also if other.message != self.message})

    @property
    def advice(self) -> str:
        """The hint, as people are shown it."""
        if self.passes_if_lenient and "LENIENT" not in self.hint:
            return f"{self.hint} Policy LENIENT would let this pass."
        return self.hint


class Comparison(Struct):
    findings: list[Finding] = field(default_factory=list)
    """Reasons to refuse."""
    warnings: list[Finding] = field(default_factory=list)
    """Changes that pass but can lose data."""
    cut_short: bool = False
    """The format stopped at its limit of findings, so there may be others."""


def flattened(findings: Iterable[Finding]) -> list[Finding]:
    """One for each direction and version that an edit breaks."""
    return [each for finding in findings for each in (finding, *finding.also)]


def for_consumers_alone(findings: Sequence[Finding]) -> bool:
    """Whether only declared consumers refuse the schema, so that the level is not to blame."""
    return bool(findings) and all(finding.consumer for finding in findings)
