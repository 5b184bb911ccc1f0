"""Avro types as files declare them: each part with its place, and each named type apart from its uses."""

from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from schemary.formats.errors import FormatError
from schemary.formats.findings import Position
from schemary.formats.text.lines import Lines


class File:
    def __init__(self, label: str, text: str) -> None:
        self.label, self.text = label, text

    @property
    def start(self) -> "Place":
        return Place(self, 0)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)


class Place(NamedTuple):
    file: File
    at: int | str
    """An offset in IDL, or a JSON Pointer in an imported schema or protocol."""

    def position(self) -> Position:
        lines = self.file.lines
        line, column = lines.at(self.at) if isinstance(self.at, int) else lines.of(self.at)
        return Position(file=self.file.label, line=line, column=column)


class InvalidIdl(FormatError):
    """Unlike `InvalidSchema`, it names the file, which may be an imported one."""

    def __init__(self, reason: str, place: Place) -> None:
        super().__init__(reason)
        self.reason, self.position = reason, place.position()


class Use(Struct):
    """A named type, where it is used."""

    name: str
    place: Place
    fallback: str | None = None
    """In JSON, a short name may also mean a type that has no namespace."""


class Branches(Struct):
    """A union, or a record's fields."""

    items: list["Part"]
    place: Place
    optional: bool = False
    """Written with `?`, so that a field's default decides on which side null goes."""


class Node(Struct):
    """A JSON object: a type or a field. Those of its attributes that hold types are `Part`s."""

    attributes: dict[str, Any]
    place: Place
    places: dict[str, Place] = {}
    """Of the attributes that are written somewhere of their own."""
    name: str = ""
    """The full name of a record, an enum or a fixed."""


Part = Use | Branches | Node


class Import(NamedTuple):
    kind: str
    """`idl`, `protocol` or `schema`."""
    name: str
    place: Place


class Contents(Struct):
    """What one file says."""

    types: list[Node] = []
    imports: list[Import] = []
    uses: list[Use] = []
    main: Part | None = None
    """What follows `schema`."""


def primitive(kind: str, place: Place) -> Node:
    return Node({"type": kind}, place)


def full_name(name: str, namespace: str) -> str:
    return f"{namespace}.{name}" if namespace and "." not in name else name.removeprefix(".")


def namespace_of(name: str) -> str:
    return name.rpartition(".")[0]
