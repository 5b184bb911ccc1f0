"""The part of the format interface that is the same for OpenAPI and AsyncAPI."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import msgspec

from schemary.formats.documents.apidoc.bundle import Bundle, Origin, Problem
from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.shapes import DRAFT_7, Specification
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Position
from schemary.formats.schema import Schema
from schemary.formats.text import jsontext
from schemary.formats.text.jsonpointer import pointer

_JSON_OBJECT = re.compile(r"[\s\ufeff]*\{")
_MEDIA_TYPES = {
    "AVRO": "application/vnd.apache.avro+json;version=1.9.0",
    "PROTOBUF": "application/vnd.google.protobuf;version=3",
}
_CONTAINERS: dict[type, str] = {dict: "root", list: "[root]"}
# A file that others refer into has no shape of its own, so every `$ref` in it counts.
_FRAGMENT = Specification(
    {"root": {"*": "root"}},
    homes={},
    draft=DRAFT_7,
    variants={"root": lambda value: _CONTAINERS.get(type(value), "any")},
)


class _Foreign:
    """A reference that is a schema of one of the record formats."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.origins: Mapping[str, Origin] = {}
        self.media_type = _MEDIA_TYPES.get(schema.format)

    @cached_property
    def tree(self) -> Any:
        if self._schema.format == "PROTOBUF":
            return self._schema.text
        return jsontext.loads(self._schema.render("resolved"), digits=False)


class ApiSchema(Schema):
    plain = False
    media_type = None
    version_keys: ClassVar[tuple[str, ...]]
    specifications: ClassVar[Mapping[str, Specification]]
    """By the start of their version numbers, oldest first."""

    def __init__(self, text: str, references: Mapping[str, Schema]) -> None:
        self.text = text
        self.tree = _read(text)
        if not isinstance(self.tree, dict):
            raise InvalidSchema(f"the document must be a JSON or YAML object with the key {self.version_keys[0]!r}")
        foreign = {each.text: _Foreign(each) for each in references.values() if not isinstance(each, ApiSchema)}
        self.origins: Mapping[str, Origin] = {
            name: each if isinstance(each, ApiSchema) else foreign[each.text] for name, each in references.items()
        }
        self.version = next((str(self.tree[key]) for key in self.version_keys if key in self.tree), "")
        self.name = Cursor(self.tree, (), self.tree).raw("info").text("title") or None

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        schema = cls(text, references)
        if validate:
            if not schema.version:
                raise InvalidSchema(f"the document needs the key {cls.version_keys[0]!r}, with a version", 1)
            if problem := next(schema._problems(), None):
                raise schema._invalid(problem)
        return schema

    @classmethod
    def imports(cls, text: str) -> list[str]:
        return list(cls(text, {})._bundle.missing)

    @classmethod
    def recognizes(cls, text: str) -> bool:
        if not any(key in text for key in cls.version_keys):
            return False
        if not _JSON_OBJECT.match(text):
            return bool(
                re.search(rf"""(?m)^\ufeff?["']?(?:{"|".join(cls.version_keys)})["']? *:[^\S\n]+["']?\d""", text)
            )
        try:
            return bool(cls(text, {}).version)
        except InvalidSchema:
            return False

    @cached_property
    def specification(self) -> Specification:
        """An unknown version is read as the newest."""
        return self._known_specification() or [*self.specifications.values()][-1]

    def _known_specification(self) -> Specification | None:
        known = (each for start, each in self.specifications.items() if f"{self.version}.".startswith(f"{start}."))
        return next(known, None)

    @abstractmethod
    def problems(self) -> Iterator[Problem]:
        """What is wrong with a document whose shapes are right."""

    @cached_property
    def _bundle(self) -> Bundle:
        return Bundle(self, self.specification if self.version else _FRAGMENT)

    @property
    def root(self) -> Cursor:
        """Of the document with its references copied in."""
        return self._bundle.root

    def position(self, steps: Steps) -> Position:
        """Of a value under `root`, in the file that it came from."""
        for length in (2, 3):
            if source := self._bundle.sources.get(steps[:length]):
                return Position(file=source[0], pointer=pointer(*source[1], *steps[length:]))
        return Position(pointer=pointer(*steps))

    def normalized(self) -> str:
        return jsontext.dumps(self.tree, sort_keys=True)

    def render(self, style: str) -> str:
        if style != "resolved" or not self.origins:
            return self.text
        if _JSON_OBJECT.match(self.text):
            return msgspec.json.format(jsontext.dumps(self.root.value)) + "\n"
        from schemary.formats.text import yamltext

        return yamltext.dumps(self.root.value)

    def _problems(self) -> Iterator[Problem]:
        if not self._known_specification():
            yield Problem(f"unknown version {self.version!r}; the versions are {', '.join(self.specifications)}", ())
        yield from self._bundle.problems
        yield from self.problems()

    def _invalid(self, problem: Problem) -> InvalidSchema:
        from schemary.formats.text import yamltext

        path = pointer(*problem.steps)
        # YAML's parser finds places in JSON too, once tabs are out of its way.
        text = self.text.replace("\t", " ") if _JSON_OBJECT.match(self.text) else self.text
        if path and (place := yamltext.locate(text, problem.steps)):
            return InvalidSchema(f"{problem.reason} (at {path})", *place, path)
        return InvalidSchema(problem.reason, path=path)


def _read(text: str) -> Any:
    if _JSON_OBJECT.match(text):
        return jsontext.loads(text, digits=False)
    from schemary.formats.text import yamltext

    return yamltext.loads(text)
