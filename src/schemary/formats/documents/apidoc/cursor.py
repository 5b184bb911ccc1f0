"""A value with its place in a document. Reading through one follows `$ref`s, and never fails on a wrong shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.text.jsonpointer import follow, pointer

Steps = tuple[str, ...]


class Cursor(NamedTuple):
    value: Any
    steps: Steps
    root: Any

    @property
    def pointer(self) -> str:
        return pointer(*self.steps)

    @property
    def document(self) -> "Cursor":
        return Cursor(self.root, (), self.root)

    @property
    def present(self) -> bool:
        return self.value is not None

    @property
    def reference(self) -> str | None:
        return reference(self.value)

    def raw(self, key: str) -> "Cursor":
        """A child as written, even if it is a reference."""
        return Cursor(self.value.get(key) if isinstance(self.value, dict) else None, (*self.steps, key), self.root)

    def at(self, *keys: str) -> "Cursor":
        cursor = self
        for key in keys:
            cursor = cursor.raw(key).followed()
        return cursor

    def text(self, key: str) -> str:
        value = self.raw(key).value
        return value if isinstance(value, str) else ""

    def flag(self, key: str) -> bool:
        return self.raw(key).value is True

    def words(self) -> list[str]:
        return [word for word in self.value if isinstance(word, str)] if isinstance(self.value, list) else []

    def entries(self) -> Iterator[tuple[str, "Cursor"]]:
        for key in self.value if isinstance(self.value, dict) else ():
            yield key, self.at(key)

    def elements(self) -> Iterator["Cursor"]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Cursor(item, (*self.steps, str(index)), self.root).followed()

    def target(self) -> "Cursor | None":
        """What this refers to, if that is in the document."""
        address = self.reference
        return find(self.root, address[1:]) if address and address.startswith("#") else None

    def followed(self) -> "Cursor":
        """The end of a chain of references. It is still a reference if the chain dangles or loops."""
        cursor = self
        for _ in range(MAX_REFERENCE_DEPTH):
            if (target := cursor.target()) is None:
                break
            cursor = target
        return cursor


def reference(value: Any) -> str | None:
    address = value.get("$ref") if isinstance(value, dict) else None
    return address if isinstance(address, str) else None


def find(root: Any, fragment: str) -> Cursor | None:
    if (way := follow(root, unquote(fragment))) is None:
        return None
    return Cursor(way[-1][1] if way else root, tuple(str(key) for key, _ in way), root)
