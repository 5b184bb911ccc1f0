"""One walk over a document by its shapes, which checks it and copies in what it takes from its references.

What is copied lands among the components, so nothing is ever written out twice and recursion stays a `$ref`.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

import msgspec

from schemary.formats.documents.apidoc.cursor import Cursor, Steps, find, reference
from schemary.formats.documents.apidoc.shapes import PLAIN, Holds, Specification
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.text.jsonpointer import follow, pointer

MAX_COPIED = 20_000_000
"""Bytes of JSON taken from references."""

_ELSEWHERE = ("x-references",)


class Origin(Protocol):
    """A document that `$ref`s are relative to."""

    @property
    def tree(self) -> Any: ...

    @property
    def origins(self) -> Mapping[str, "Origin"]: ...

    @property
    def media_type(self) -> str | None:
        """Set for a schema that is not JSON Schema."""


class Problem(NamedTuple):
    reason: str
    steps: Steps


class Bundle:
    def __init__(self, document: Origin, specification: Specification) -> None:
        self._document, self._specification = document, specification
        self.problems: list[Problem] = []
        self.missing: dict[str, None] = {}
        """The names in `$ref`s for which there is no reference."""
        self._copied = 0
        self._copies: dict[tuple[int, Steps], tuple[Steps, Any]] = {}
        self.sources: dict[Steps, tuple[str, Steps]] = {}
        """For each copy, the reference that it came from and its place there."""
        self._names: dict[int, str] = {}
        self._relinked: set[int] = set()
        self._taken: dict[Steps, int] = {}
        self._seen: set[tuple[int, str]] = set()
        self.tree = self._copy(document.tree) if document.origins else document.tree
        self._queue: list[tuple[Any, Holds, Steps, Origin]] = [(self.tree, "root", (), document)]
        for entry in self._queue:
            self._visit(*entry)
        self._queue = []
        for steps, value in self._copies.values():
            self._place(steps, value)

    @property
    def root(self) -> Cursor:
        return Cursor(self.tree, (), self.tree)

    def _visit(self, value: Any, holds: Holds, steps: Steps, origin: Origin) -> None:
        if isinstance(holds, tuple):
            if value not in holds:
                self._problem(f"this must be one of {', '.join(holds)}", steps)
        elif holds in PLAIN:
            self._is(value, holds, steps)
        elif holds != "any" and not self._visited(value, holds):
            if (address := reference(value)) is not None:
                # A component is met again under each shape that refers to it, by then pointing to its copy.
                if id(value) not in self._relinked:
                    self._refer(value, address, holds, steps, origin)
                if holds in ("schema", "payload"):
                    self._object(value, "schema", steps, origin)
            else:
                self._structure(value, holds, steps, origin)

    def _visited(self, value: Any, holds: str) -> bool:
        if (id(value), holds) in self._seen:
            return True
        self._seen.add((id(value), holds))
        return False

    def _structure(self, value: Any, holds: str, steps: Steps, origin: Origin) -> None:
        variant = self._specification.variants.get(holds)
        if variant and (chosen := variant(value)) != holds:
            self._visit(value, chosen, steps, origin)
        elif holds[0] == "[":
            if self._is(value, "list", steps):
                self._queue += ((item, holds[1:-1], (*steps, str(n)), origin) for n, item in enumerate(value))
        elif holds[0] == "{":
            if self._is(value, "object", steps):
                self._queue += ((item, holds[1:-1], (*steps, key), origin) for key, item in value.items())
        elif holds == "schema" and isinstance(value, list) and steps[-1:] == ("items",):
            self._structure(value, "[schema]", steps, origin)
        elif not (holds == "schema" and isinstance(value, bool)) and self._is(value, "object", steps):
            self._object(value, holds, steps, origin)

    def _object(self, value: dict[str, Any], shape: str, steps: Steps, origin: Origin) -> None:
        keys = self._specification.keys[shape]
        for key in self._specification.required[shape]:
            if key not in value:
                self._problem(f"{key!r} is required", steps)
        for key, item in value.items():
            holds = keys.get(key) or ("any" if key.startswith("x-") else keys.get("*"))
            if holds is None:
                self._problem(f"unknown key {key!r}; an extension starts with x-", (*steps, key))
            elif holds != "any":
                self._queue.append((item, holds, (*steps, key), origin))
        if (rule := self._specification.rules.get(shape)) and (reason := rule(value)):
            self._problem(reason, steps)

    def _is(self, value: Any, plain: str, steps: Steps) -> bool:
        types, wording = PLAIN[plain]
        if type(value) not in types:
            self._problem(f"this must be {wording}", steps)
        return type(value) in types

    def _problem(self, reason: str, steps: Steps) -> None:
        self.problems.append(Problem(reason, steps))

    def _refer(self, value: dict[str, Any], address: str, holds: str, steps: Steps, origin: Origin) -> None:
        name, _, fragment = address.partition("#")
        # Apicurio names a reference by the whole address.
        source = (origin.origins.get(address) or origin.origins.get(name)) if name else origin
        if source is None:
            self.missing[name] = None
            self._problem(f"{name!r} is not among the references; files and URLs are never opened", steps)
        elif (target := find(self.tree if source is self._document else source.tree, fragment)) is None:
            self._problem(f"the $ref {address!r} points to nothing", steps)
        elif source is not self._document:
            self._relinked.add(id(value))
            value["$ref"] = "#" + quote(pointer(*self._import(source, target, name, holds)), safe="/~$")
        elif target.followed().target() is not None:
            self._problem(f"the $ref {address!r} loops, or passes more than {MAX_REFERENCE_DEPTH} others", steps)
        else:
            self._queue.append((target.value, holds, target.steps, source))

    def _import(self, source: Origin, target: Cursor, name: str, holds: str) -> Steps:
        key = id(source), target.steps
        if key not in self._copies:
            value = self._copy(target.value)
            if source.media_type and holds == "payload":
                value = {"schemaFormat": source.media_type, "schema": value}
            label = target.steps[-1] if target.steps else name.rpartition("/")[2].partition(".")[0]
            steps = self._free_place(self._specification.homes.get(holds, _ELSEWHERE), label)
            self._copies[key] = steps, value
            self.sources[steps] = self._names.setdefault(id(source), name), target.steps
            self._queue.append((value, holds, steps, source))
        return self._copies[key][0]

    def _free_place(self, home: Steps, label: str) -> Steps:
        label = re.sub(r"[^A-Za-z0-9._-]", "_", label) or "Root"
        first = steps = (*home, label)
        while steps in self._taken or follow(self.tree, pointer(*steps)):
            self._taken[first] = self._taken.get(first, 1) + 1
            steps = (*home, f"{label}{self._taken[first]}")
        self._taken.setdefault(steps, 1)
        return steps

    def _place(self, steps: Steps, value: Any) -> None:
        holder = self.tree
        for step in steps[:-1]:
            if not isinstance(holder.get(step), dict):
                holder[step] = {}
            holder = holder[step]
        holder[steps[-1]] = value

    def _copy(self, value: Any) -> Any:
        encoded = msgspec.json.encode(value)
        self._copied += len(encoded)
        if self._copied > MAX_COPIED:
            raise InvalidSchema(f"with its references the document is larger than {MAX_COPIED:,} bytes")
        return msgspec.json.decode(encoded)
