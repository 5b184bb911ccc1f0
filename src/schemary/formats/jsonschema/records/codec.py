"""Records of a JSON Schema: validating them, and saying in a line why one does not fit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

from schemary.formats.errors import InvalidValue
from schemary.formats.jsonschema.syntax import engine
from schemary.formats.jsonschema.syntax.export import Style
from schemary.formats.jsonschema.syntax.nodes import Node
from schemary.formats.text import jsontext, record_json

MISSING = "this required property is missing"
_MAX_REASON = 200
_MAX_ERRORS, _MAX_EXPLAINED_DEPTH = 20_000, 16


class WrongFormat(InvalidValue):
    """Only where formats are asserted."""

    format: str


class JsonCodec:
    def __init__(self, root: Node, style: Style = Style.PLAIN) -> None:
        self._root, self._style = root, style
        self._is_valid = engine.text_validator(root, style).is_valid

    def encode(self, value: Any) -> bytes:
        try:
            data = record_json.dumps(value)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidValue(f"not JSON data: {error}") from None
        self.validate(data)
        return data

    def decode(self, data: bytes) -> Any:
        self.validate(data)
        return record_json.loads(data)

    def accepts(self, data: bytes) -> bool:
        """As `validate`, without the cost of saying why not. Raises `ValueError` if it cannot parse the text."""
        return bool(self._is_valid(data))

    def validate(self, data: bytes) -> None:
        text = bytes(data)
        try:
            if self._is_valid(text):
                return
            style = self._style | Style.TERSE if self._is_costly_to_explain(text) else self._style
            engine.text_validator(self._root, style).validate(text)
        except ValueError as error:
            if hasattr(error, "instance_path"):
                raise described(next(causes([error]))) from None
            raise InvalidValue(f"not valid JSON: {str(error).removeprefix('Invalid JSON: ')}") from None
        raise InvalidValue("the record does not fit the schema")

    def _is_costly_to_explain(self, text: bytes) -> bool:
        """A union's error holds every error of every branch, so that unions within unions multiply the work."""
        values = 1 + text.count(b",") + text.count(b"{") + text.count(b"[")
        if values > _MAX_ERRORS:
            return True
        depth = jsontext.depth(text)
        return depth >= len(self._applications) or values * self._applications[depth] > _MAX_ERRORS

    @cached_property
    def _applications(self) -> list[int]:
        return engine.applications(self._root, _MAX_EXPLAINED_DEPTH)


def causes(errors: Iterable[Any]) -> Iterator[Any]:
    """The validator's errors, with that of a union replaced by those of the branch that came nearest."""
    for error in islice(errors, 1000):
        branches = getattr(error.kind, "context", None) if error.kind.name in ("anyOf", "oneOf") else None
        near = [branch for branch in branches or () if not any(_wrong_type(each, error) for each in branch)]
        yield from causes(min(near, key=partial(_distance, error))) if near and all(near) else (error,)


def _distance(union: Any, branch: Sequence[Any]) -> tuple[int, int]:
    """A property with one allowed value is a tag, and a record with another value did not mean that branch."""
    depth = len(union.instance_path) + 1
    return sum(len(error.instance_path) == depth and _allows_one_value(error.kind) for error in branch), len(branch)


def _allows_one_value(kind: Any) -> bool:
    return bool(kind.name == "const" or (kind.name == "enum" and len(kind.options) == 1))


def _wrong_type(error: Any, union: Any) -> bool:
    return bool(error.kind.name == "type" and error.instance_path == union.instance_path)


def described(error: Any) -> InvalidValue:
    path = list(error.instance_path)
    if error.kind.name == "required":
        return InvalidValue(MISSING, dotted([*path, error.kind.property]))
    if error.kind.name in ("additionalProperties", "unevaluatedProperties"):
        return InvalidValue("the schema allows no such property", dotted([*path, error.kind.unexpected[0]]))
    if error.kind.name == "falseSchema":
        word = "such value" if error.schema_path[-1:] == ["else"] else "value"
        return InvalidValue(f"the schema allows no {word} here", dotted(path))
    reason = error.message
    if len(reason) > _MAX_REASON:
        # The message starts with the value and ends with what is wrong with it.
        reason = f"{reason[: _MAX_REASON // 4]}...{reason[-_MAX_REASON // 2 :]}"
    if error.kind.name == "format":
        wrong = WrongFormat(reason, dotted(path))
        wrong.format = error.kind.format
        return wrong
    return InvalidValue(reason, dotted(path))


def dotted(keys: Sequence[str | int | None]) -> str:
    """`lines[0].sku`. None stands for any item."""
    parts = (f".{key}" if isinstance(key, str) else f"[{'' if key is None else key}]" for key in keys)
    return "".join(parts).removeprefix(".")
