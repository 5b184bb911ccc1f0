"""The result of a comparison, as data."""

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
    example: Example | None = None
    no_example: str | None = None
    """Why there is no example, when one was asked for."""


class Comparison(Struct):
    findings: list[Finding] = field(default_factory=list)
    """Reasons to refuse."""
    warnings: list[Finding] = field(default_factory=list)
    """Changes that pass but can lose data."""
