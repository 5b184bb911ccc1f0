"""Reads a document into nodes, in one pass that also checks it.

Validity is Confluent's, which is looser than the meta-schemas: a keyword is checked only where the declared type lets
it apply, and before draft 2019-09 a definition is checked only if something refers to it.
"""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from itertools import compress
from operator import attrgetter, not_
from typing import Any, NamedTuple
from weakref import ref

from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.syntax import drafts, patterns, scopes
from schemary.formats.jsonschema.syntax.addresses import Addresses, Place, join
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EVERY_TYPE,
    EXTERNAL,
    NO_TYPE,
    TYPES,
    UNIONS,
    Node,
    Types,
    enum_of,
)
from schemary.formats.limits import MAX_NESTING
from schemary.formats.text.jsonpointer import pointer
from schemary.formats.text.jsontext import Digits, excerpt, plain


class _Malformed(Exception):
    """A keyword holds the wrong kind of thing. The argument says what it should hold."""


class Document:
    """Its nodes last only as long as it does, unless they are `lent`."""

    def __init__(self, data: Any, references: Mapping[str, "Document"], *, validate: bool) -> None:
        self.data, self.references = data, references
        self.referrers: list[tuple[Node, str]] = []
        """Each node that has a `$ref`, with the URI in force there."""
        self.draft = drafts.draft_of(data)
        self.addresses = Addresses(data, self.draft)
        self.missing: list[str] = []
        """The documents that it refers to and was not given."""
        self._validate = validate
        self._shapes = _shapes(self.draft, iglu=drafts.is_iglu(data))
        self.dynamic = False
        """Whether a dynamic reference has been read, here or in a document that it refers to."""
        self._anchors: dict[str, dict[str, Node]] = {}
        self.nodes = self._read_before()
        """By the identity of the object that each is written as."""
        self._borrowed = len(self.nodes)
        self._lent = False
        self._unlinked: list[tuple[Node, str, str]] = []
        self._unliteral = 0
        """Counts what has been read that keeps the subschemas around it from being `literal`."""
        if type(data) not in (dict, bool):
            raise InvalidSchema(f"a JSON Schema is an object, true or false, not {excerpt(data)}")
        self.root = self.node_at(self.addresses.top)
        if validate and self.draft >= 2019:
            self._check_definitions("$defs")
        # Whatever is read from here on is for a referrer, which cannot answer for this document's faults.
        self._validate = False
        if self.dynamic:
            self.root = self._settled()

    def __del__(self) -> None:
        # The nodes of a recursive schema hold each other, and would wait for the cycle collector.
        # This may run as Python exits, when the module's names are gone.
        if self.referrers and not self._lent:
            for node in [*self.nodes.values()][self._borrowed :]:
                node.dispose()

    def lent(self) -> Node:
        """The root, for a caller that may keep nodes for longer than it keeps the document."""
        for document in (self, *(reference for _, reference in self._referenced.values())):
            document._lent = True
        return self.root

    def _read_before(self) -> dict[int, Node]:
        """Nodes of another document that can stand for those of this one."""
        return {}

    def _settled(self) -> Node:
        return scopes.settled(self.root, self._anchors_around)

    @property
    def size(self) -> int:
        return len(self.nodes)

    def name_of(self, node: Node) -> str:
        """The name of the reference that a node is written in; empty if it is in none."""
        return self._referenced[id(node.root)][0] if id(node.root) in self._referenced else ""

    def holds(self, node: Node) -> bool:
        """Whether a node is written here or in a reference."""
        return node.raw is not None and (node.root is self.data or id(node.root) in self._referenced)

    @cached_property
    def _referenced(self) -> dict[int, tuple[str, "Document"]]:
        """By the identity of their data: all that it refers to, each under its nearest name."""
        found: dict[int, tuple[str, Document]] = {}
        pending = [self]
        for document in pending:
            for name, reference in document.references.items():
                if reference.data is not self.data and id(reference.data) not in found:
                    found[id(reference.data)] = name, reference
                    pending.append(reference)
        return found

    def _anchors_around(self, node: Node) -> dict[str, Node]:
        if node.raw is None:
            return {}
        document = self if node.root is self.data else self._referenced[id(node.root)][1]
        if node.base not in document._anchors:
            places = document.addresses.dynamic_anchors(node.base)
            document._anchors[node.base] = {name: document.node_at(place) for name, place in places.items()}
        return document._anchors[node.base]

    def read_definitions(self, keyword: str) -> dict[str, Node]:
        group = self.data.get(keyword) if type(self.data) is dict else None
        if type(group) is not dict:
            return {}
        return {name: self.node_at(Place(raw, (keyword, name), self.addresses.uri)) for name, raw in group.items()}

    def _check_definitions(self, keyword: str) -> None:
        group = self.data.get(keyword) if type(self.data) is dict else None
        if type(group) is dict:
            for name in compress(group, map(not_, map(self.nodes.get, map(id, group.values())))):
                self.node_at(Place(group[name], (keyword, name), self.addresses.uri))

    def node_at(self, place: Place) -> Node:
        known = len(self.nodes)
        try:
            return self._linked(place)
        except BaseException:
            # Referrers share a document, so a reading that is cut short must leave no half-made nodes in it.
            self._unlinked.clear()
            while len(self.nodes) > known:
                self.nodes.popitem()
            raise

    def _linked(self, place: Place) -> Node:
        node = self._read(place.raw, None, place.keys, place.base, 0)
        targets: dict[tuple[str, str], Node] = {}
        while self._unlinked:
            referrer, keyword, base = self._unlinked.pop()
            address = base, referrer.raw[keyword]
            target = targets.get(address) or targets.setdefault(address, self._resolve(referrer, keyword, base))
            if keyword == "$ref":
                referrer.rules["$ref"] = target
                self.referrers.append((referrer, base))
            else:
                self.dynamic = True
                scopes.link(referrer, keyword, target)
        return node

    def _read(self, raw: Any, parent: Node | None, keys: tuple[str | int, ...], base: str, depth: int) -> Node:
        rules: dict[str, Any] = {}
        draft = self.draft
        if draft >= 2019:
            draft = drafts.draft_within(raw, parent.draft if parent else self.addresses.draft_around(keys))
        node = Node(rules, EVERY_TYPE, raw, self.data, ref(parent) if parent else None, keys, draft, base)
        if type(raw) is not dict:
            if type(raw) is not bool:
                self._refuse(node, f"a schema is an object, true or false, not {excerpt(raw)}")
            node.types, node.literal = NO_TYPE if raw is False else EVERY_TYPE, True
            return node
        if (known := self.nodes.setdefault(id(raw), node)) is not node:
            self._unliteral += not known.literal
            return known
        if depth > MAX_NESTING:
            raise InvalidSchema(f"the schema is nested too deeply; the limit is {MAX_NESTING} levels")
        unliteral, shapes = self._unliteral, self._shapes
        if "$ref" in raw and draft <= 7:
            raw = {"$ref": raw["$ref"]}
        if draft != self.draft:
            shapes = _shapes(draft, iglu=False)
            node.base = base = self.addresses.base_within(raw, base)
        elif self.addresses.id_keyword in raw:
            node.base = base = self.addresses.base_within(raw, base)
        if "type" in raw:
            written = raw["type"]
            node.types = TYPES[written] if type(written) is str and written in TYPES else self._types(node, written)
        for name, value in raw.items():
            if name in shapes:
                holds, described, read = shapes[name]
                try:
                    if type(value) not in holds:
                        raise _Malformed(described)
                    if read and (rule := read(self, node, name, value, base, depth + 1)) is not None:
                        rules[name] = rule
                except _Malformed as malformed:
                    if node.types & drafts.constrained_types(name):
                        self._refuse(node, f"{name} must be {malformed}, not {excerpt(value)}", name)
        if rules:
            drafts.modernize(rules)
            if "anyOf" in rules or "oneOf" in rules:
                _settle_empty_unions(node)
        if draft == 4 and "integer" in node.types and "fraction" not in node.types:
            rules[BARE_INTEGER] = True
        node.literal = unliteral == self._unliteral
        return node

    def _refuse(self, node: Node, reason: str, *keys: str) -> None:
        if self._validate:
            raise InvalidSchema(reason, path=f"#{node.pointer}{pointer(*keys)}")

    def _types(self, node: Node, written: Any) -> Types:
        if type(written) is list and len(written) == 2:
            first, second = written
            if type(first) is str and type(second) is str and (pair := _TYPE_PAIRS.get((first, second))):
                return pair
        types = NO_TYPE
        for name in written if type(written) is list else (written,):
            if type(name) is not str or name not in TYPES:
                self._refuse(node, f"{excerpt(name)} is not a type; the types are {', '.join(sorted(TYPES))}", "type")
                return EVERY_TYPE
            types |= TYPES[name]
        return types

    def _schema(self, node: Node, name: str, value: Any, base: str, depth: int) -> Node:
        return self._read(value, node, (name,), base, depth)

    def _schemas(self, node: Node, name: str, value: Any, base: str, depth: int) -> tuple[Node, ...]:
        return tuple([self._read(item, node, (name, index), base, depth) for index, item in enumerate(value)])

    def _items(self, node: Node, name: str, value: Any, base: str, depth: int) -> Node | tuple[Node, ...]:
        read = self._schemas if type(value) is list else self._schema
        return read(node, name, value, base, depth)

    def _map(self, node: Node, name: str, value: Any, base: str, depth: int) -> dict[str, Node]:
        if name == "patternProperties":
            for pattern in value:
                self._pattern(node, name, pattern)
        if not self._borrowed:
            return {key: self._read(item, node, (name, key), base, depth) for key, item in value.items()}
        known = list(map(self.nodes.get, map(id, value.values())))
        self._unliteral += not all(map(attrgetter("literal"), filter(None, known)))
        children: dict[str, Any] = value.copy()
        children.update(zip(value, known, strict=True))
        for key in compress(value, map(not_, known)):
            children[key] = self._read(value[key], node, (name, key), base, depth)
        return children

    def _dependencies(self, node: Node, name: str, value: Any, base: str, depth: int) -> None:
        for key, item in value.items():
            if type(item) is list or name == "dependentRequired":
                node.rules.setdefault("dependentRequired", {})[key] = self._names(node, name, item)
            else:
                node.rules.setdefault("dependentSchemas", {})[key] = self._read(item, node, (name, key), base, depth)

    def _reference(self, node: Node, name: str, value: Any, base: str, depth: int) -> str:
        self._unlinked.append((node, name, base))
        self._unliteral += 1
        return name

    def _values(self, node: Node, name: str, value: Any, *_: Any) -> Any:
        if _are_strings(value):
            return dict(zip(value, value, strict=True))
        self._unliteral += 1
        return enum_of(*plain(value))

    def _value(self, node: Node, name: str, value: Any, *_: Any) -> Any:
        return self._values(node, name, [value])

    def _names(self, node: Node, name: str, value: Any, *_: Any) -> list[str]:
        if type(value) is not list or not _are_strings(value):
            raise _Malformed(_SHAPES["names"].described)
        return list(dict.fromkeys(value))

    def _pattern(self, node: Node, name: str, value: Any, *_: Any) -> Any:
        if self._validate and (fault := patterns.fault(value)):
            self._refuse(node, f"{excerpt(value)} is not a regular expression: {fault}", name)
        return value

    def _scalar(self, node: Node, name: str, value: Any, *_: Any) -> Any:
        return float(value) if type(value) is Digits else value

    def _count(self, node: Node, name: str, value: Any, *_: Any) -> int:
        if value % 1:
            raise _Malformed(_SHAPES["count"].described)
        return int(value) if value > 0 else 0

    @cached_property
    def visible(self) -> dict[str, "Document"]:
        """By each URI that it answers to: the references, and as in Confluent their references too."""
        visible: dict[str, Document] = {}
        for document in self.references.values():
            visible |= document.visible
            if document.addresses.uri:
                visible[document.addresses.uri] = document
        for name, document in self.references.items():
            visible[join(self.addresses.uri, name)] = visible[name.removesuffix("#")] = document
        return visible

    def locate(self, written: str, base: str) -> tuple["Document | None", Place | None]:
        """The document that a reference names, and the place in it."""
        name, _, fragment = written.partition("#")
        uri = join(base, name) if name else base
        place = self.addresses.find(uri, fragment) if self.addresses.holds(uri) else None
        if place is None and not name:
            # Generators give every subschema an `$id` and still mean the whole document by `#`.
            place = self.addresses.find(self.addresses.uri, fragment)
        if place or not name:
            return self, place
        # Before 2019-09 an `$id` beside a `$ref` has no force, though its author means it to.
        for address in (uri, name, name.removeprefix("./"), join(self.addresses.uri, name)):
            if other := self.visible.get(address):
                return other, other.addresses.find(other.addresses.uri, fragment)
        for other in (self, *(document for _, document in self._referenced.values())):
            if other.addresses.holds(uri):
                return other, other.addresses.find(uri, fragment)
        return None, None

    def _resolve(self, referrer: Node, keyword: str, base: str) -> Node:
        written = referrer.raw[keyword]
        document, place = self.locate(written, base)
        if document is self and place:
            return self._read(place.raw, None, place.keys, place.base, 0)
        if document and place:
            target = document.node_at(place)
            self.dynamic |= document.dynamic
            return target
        name, _, fragment = written.partition("#")
        uri = join(base, name) if name else base
        if document:
            self._refuse(referrer, f"{excerpt(written)} points at nothing", keyword)
        elif not drafts.named_draft(uri):
            self.missing.append(name)
            reason = f"no reference is named {excerpt(name)}; register that schema and list it under `references`"
            self._refuse(referrer, reason, keyword)
        return Node({EXTERNAL: f"{uri}#{fragment}"})


class _Shape(NamedTuple):
    holds: tuple[type, ...]
    described: str
    read: Callable[..., Any] | None
    """Gives the keyword's rule, if it has one."""


_TYPE_PAIRS = {(first, second): TYPES[first] | TYPES[second] for first in TYPES for second in TYPES}
"""A type or null is so common that its nodes share one set."""
_NUMBERS = (int, float, Digits)
_SHAPES = {
    "schema": _Shape((dict, bool), "a schema", Document._schema),
    "schemas": _Shape((list,), "a list of schemas", Document._schemas),
    "items": _Shape((dict, bool, list), "a schema", Document._items),
    "map": _Shape((dict,), "an object that maps names to schemas", Document._map),
    "dependencies": _Shape((dict,), "an object", Document._dependencies),
    "reference": _Shape((str,), "a string", Document._reference),
    "values": _Shape((list,), "a list", Document._values),
    "value": _Shape((str, *_NUMBERS, bool, list, dict, type(None)), "a value", Document._value),
    "names": _Shape((list,), "a list of property names", Document._names),
    "pattern": _Shape((str,), "a string", Document._pattern),
    "number": _Shape(_NUMBERS, "a number", Document._scalar),
    "count": _Shape(_NUMBERS, "a whole number", Document._count),
    "flag": _Shape((bool,), "true or false", Document._scalar),
    "number or flag": _Shape((*_NUMBERS, bool), "a number", Document._scalar),
    "note": _Shape((str,), "a string", None),
}


@cache
def _shapes(draft: int, *, iglu: bool) -> dict[str, _Shape]:
    return {name: _SHAPES[shape] for name, shape in drafts.shapes(draft, iglu=iglu).items()}


def _are_strings(values: list[Any]) -> bool:
    return {str}.issuperset(map(type, values))


def _settle_empty_unions(node: Node) -> None:
    """No value matches one of no branches."""
    for keyword in UNIONS:
        if node.rules.get(keyword) == ():
            del node.rules[keyword]
            node.types = NO_TYPE
