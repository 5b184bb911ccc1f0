"""A value with its place in a document. Reading through one follows `$ref`s, and never fails on a wrong shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.text.jsonpointer import follow, pointer

Steps = tuple[str, ...]


class Spot(NamedTuple):
    value: Any
    steps: Steps
    root: Any

    @property
    def pointer(self) -> str:
        return pointer(*self.steps)

    @property
    def present(self) -> bool:
        return self.value is not None

    @property
    def reference(self) -> str | None:
        return reference(self.value)

    def raw(self, key: str) -> "Spot":
        """A child as written, even if it is a reference."""
        return Spot(self.value.get(key) if isinstance(self.value, dict) else None, (*self.steps, key), self.root)

    def at(self, *keys: str) -> "Spot":
        spot = self
        for key in keys:
            spot = spot.raw(key).followed()
        return spot

    def text(self, key: str) -> str:
        value = self.raw(key).value
        return value if isinstance(value, str) else ""

    def flag(self, key: str) -> bool:
        return self.raw(key).value is True

    def words(self) -> list[str]:
        return [word for word in self.value if isinstance(word, str)] if isinstance(self.value, list) else []

    def entries(self) -> Iterator[tuple[str, "Spot"]]:
        for key in self.value if isinstance(self.value, dict) else ():
            yield key, self.at(key)

    def elements(self) -> Iterator["Spot"]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Spot(item, (*self.steps, str(index)), self.root).followed()

    def target(self) -> "Spot | None":
        """What this refers to, if that is in the document."""
        address = self.reference
        return find(self.root, address[1:]) if address and address.startswith("#") else None

    def followed(self) -> "Spot":
        """The end of a chain of references. It is still a reference if the chain dangles or loops."""
        spot = self
        for _ in range(MAX_REFERENCE_DEPTH):
            if (target := spot.target()) is None:
                break
            spot = target
        return spot


def reference(value: Any) -> str | None:
    address = value.get("$ref") if isinstance(value, dict) else None
    return address if isinstance(address, str) else None


def find(root: Any, fragment: str) -> Spot | None:
    if (way := follow(root, unquote(fragment))) is None:
        return None
    return Spot(way[-1][1] if way else root, tuple(str(key) for key, _ in way), root)
