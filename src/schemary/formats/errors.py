"""What can be wrong with a schema or a value. These cross process boundaries, so they pickle."""

from schemary.errors import SchemaryError


class FormatError(SchemaryError):
    pass


class InvalidSchema(FormatError):
    """The text is not a schema. Give a line and column (from 1), or a path, whenever one is known."""

    def __init__(self, reason: str, line: int | None = None, column: int | None = None, path: str = "") -> None:
        super().__init__(reason, line, column, path)
        self.reason, self.line, self.column, self.path = reason, line, column, path

    def __str__(self) -> str:
        if self.line is not None:
            return f"line {self.line}, column {self.column or 1}: {self.reason}"
        return f"at {self.path}: {self.reason}" if self.path else self.reason


class InvalidSeverity(FormatError):
    """A kind of finding, or its severity, is not one that can be set."""


class InvalidValue(FormatError):
    """A record does not fit its schema. `path` names the field."""

    def __init__(self, reason: str, path: str = "") -> None:
        super().__init__(reason, path)
        self.reason, self.path = reason, path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class Unsupported(FormatError):
    """The format has no such thing, as XML has no comparison and GraphQL has no records."""
