"""One IDL file to its declarations, in either syntax: a protocol, or `namespace` and `schema` with bare types.

No word is reserved, so what follows a keyword tells whether it is one. What holds for any Avro schema, such as that
a default fits its type, is left to the parser of the JSON that is written from these.
"""

import math
from typing import Any, NamedTuple

from schemary.formats.avro.syntax.idl.model import (
    Branches,
    Contents,
    File,
    Import,
    InvalidIdl,
    Node,
    Part,
    Place,
    Use,
    full_name,
    namespace_of,
    primitive,
)
from schemary.formats.avro.syntax.idl.tokens import Tokens
from schemary.formats.avro.syntax.model import PRIMITIVES
from schemary.formats.limits import MAX_NESTING

_LOGICAL = {
    "date": ("int", "date"),
    "time_ms": ("int", "time-millis"),
    "timestamp_ms": ("long", "timestamp-millis"),
    "local_timestamp_ms": ("long", "local-timestamp-millis"),
    "uuid": ("string", "uuid"),
}
_CONTAINERS = {"array": "items", "map": "values"}
_OF_TYPES = {"doc", "fields", "items", "name", "namespace", "size", "symbols", "values", "type", "aliases"}
_OF_FIELDS = {"default", "doc", "name", "type"}
"""Attributes that no annotation may set."""


class _Annotation(NamedTuple):
    value: Any
    place: Place


Annotations = dict[str, _Annotation]


def parse(file: File) -> Contents:
    return _Parser(file).contents()


class _Parser:
    def __init__(self, file: File) -> None:
        self._tokens, self._contents = Tokens(file), Contents()

    def contents(self) -> Contents:
        tokens, namespace = self._tokens, ""
        doc, annotations = tokens.doc, self._annotations()
        if tokens.skip("protocol"):
            self._protocol(annotations)
        else:
            if annotations:
                self._declaration(doc, annotations, namespace)
            else:
                if tokens.skip("namespace"):
                    namespace = tokens.word("a namespace")
                    tokens.require(";")
                if tokens.skip("schema"):
                    self._contents.main = self._type(namespace)
                    tokens.require(";")
            while tokens.peek().kind != "end":
                if not self._import():
                    self._declaration(tokens.doc, self._annotations(), namespace)
        if tokens.peek().kind != "end":
            raise tokens.expected("the end of the file")
        return self._contents

    def _protocol(self, annotations: Annotations) -> None:
        tokens = self._tokens
        namespace = namespace_of(full_name(tokens.word(), _namespace(annotations, "")))
        tokens.require("{")
        while not tokens.skip("}"):
            if tokens.peek().kind == "end":
                raise tokens.expected('"}"')
            if self._import():
                continue
            doc, annotations = tokens.doc, self._annotations()
            is_message = tokens.peek(2).text == "(" and tokens.peek(3).kind != "number"
            if tokens.peek().text in ("record", "error", "enum", "fixed") and not is_message:
                self._declaration(doc, annotations, namespace)
            else:
                self._message(namespace)

    def _import(self) -> bool:
        tokens = self._tokens
        if tokens.peek(2).text == "(" or not tokens.skip("import"):
            return False
        if tokens.peek().text not in ("idl", "protocol", "schema"):
            raise tokens.expected('"idl", "protocol" or "schema"')
        kind, place = tokens.word(), tokens.place
        self._contents.imports.append(Import(kind, tokens.string(), place))
        tokens.require(";")
        return True

    def _message(self, namespace: str) -> None:
        """A registry holds no messages, so all that is kept is which types they use."""
        tokens = self._tokens
        if not tokens.skip("void"):
            self._type(namespace)
        tokens.word("a message's name")
        if not tokens.skip("("):
            raise tokens.expected('"(", since only a record, an error, an enum or a fixed starts otherwise here')
        tokens.listed(lambda: self._field(self._type(namespace), None), ")")
        if tokens.skip("throws"):
            tokens.listed(lambda: self._use(namespace), ";")
        else:
            tokens.skip("oneway")
            tokens.require(";")

    def _declaration(self, doc: str | None, annotations: Annotations, namespace: str) -> None:
        tokens, place = self._tokens, self._tokens.place
        if tokens.peek().text not in ("record", "error", "enum", "fixed"):
            raise tokens.expected('"record", "error", "enum" or "fixed"')
        node = Node({"type": tokens.word()}, place, {"name": tokens.place})
        if "namespace" in annotations:
            node.places["namespace"] = annotations["namespace"].place
        node.name = full_name(tokens.word(), _namespace(annotations, namespace))
        if node.name.rpartition(".")[2] in (*PRIMITIVES, *_LOGICAL):
            raise InvalidIdl(f"{node.name} has the name of a built-in type", node.places["name"])
        if doc is not None:
            node.attributes["doc"] = doc
        if node.attributes["type"] == "enum":
            self._enum(node)
        elif node.attributes["type"] == "fixed":
            tokens.require("(")
            node.places["size"], node.attributes["size"] = tokens.place, tokens.integer()
            tokens.require(")")
            tokens.require(";")
        else:
            node.attributes["fields"] = self._fields(namespace_of(node.name))
        reserved = _OF_TYPES | {"default"} if node.attributes["type"] == "enum" else _OF_TYPES
        _annotate(node, annotations, reserved - {"aliases"})
        self._contents.types.append(node)

    def _enum(self, node: Node) -> None:
        tokens = self._tokens

        def symbol() -> str:
            # A schema has no place for a symbol's annotations.
            self._annotations()
            return tokens.word("a symbol")

        tokens.require("{")
        node.attributes["symbols"] = tokens.listed(symbol, "}")
        if tokens.skip("="):
            node.places["default"], node.attributes["default"] = tokens.place, tokens.word("a symbol")
            tokens.require(";")

    def _fields(self, namespace: str) -> Branches:
        tokens = self._tokens
        fields = Branches([], tokens.place)
        tokens.require("{")
        while not tokens.skip("}"):
            doc, type = tokens.doc, self._type(namespace)
            fields.items.append(self._field(type, doc))
            while tokens.skip(","):
                fields.items.append(self._field(type, doc))
            tokens.require(";")
        return fields

    def _field(self, type: Part, shared_doc: str | None) -> Node:
        tokens = self._tokens
        own_doc, annotations = tokens.doc, self._annotations()
        place, doc = tokens.place, shared_doc if own_doc is None else own_doc
        field = Node({"name": tokens.word("a field's name"), "type": type}, place)
        if doc is not None:
            field.attributes["doc"] = doc
        if tokens.skip("="):
            field.places["default"], field.attributes["default"] = tokens.place, tokens.value()
        if isinstance(type, Branches) and type.optional and field.attributes.get("default") is not None:
            field.attributes["type"] = Branches(type.items[::-1], type.place)
        if (order := annotations.get("order")) and isinstance(order.value, str):
            annotations["order"] = order._replace(value=order.value.lower())
        _annotate(field, annotations, _OF_FIELDS)
        return field

    def _type(self, namespace: str, depth: int = 0) -> Part:
        tokens = self._tokens
        annotations, place = self._annotations(), tokens.place
        if depth > MAX_NESTING:
            raise InvalidIdl(f"the type is nested too deeply; the limit is {MAX_NESTING} levels", place)
        word, after = tokens.peek().text, tokens.peek(1).text
        if word == "union" and after == "{":
            tokens.word()
            tokens.require("{")
            # A union has no place for annotations either.
            return Branches(tokens.listed(lambda: self._type(namespace, depth + 1), "}"), place)
        if word in _CONTAINERS and after == "<":
            tokens.word()
            tokens.require("<")
            node = Node({"type": word, _CONTAINERS[word]: self._type(namespace, depth + 1)}, place)
            tokens.require(">")
            if tokens.peek().text == "?":
                raise InvalidIdl(f'"?" cannot follow {word}<...>; write union {{ null, {word}<...> }}', tokens.place)
            _annotate(node, annotations, _OF_TYPES)
            return node
        type: Part | None = self._built_in()
        if isinstance(type, Node):
            _annotate(type, annotations, _OF_TYPES)
        elif annotations:
            reason = "a named type cannot be annotated where it is used; put a field's annotations before its name"
            raise InvalidIdl(reason, next(iter(annotations.values())).place)
        else:
            type = self._use(namespace)
        return Branches([primitive("null", place), type], place, optional=True) if tokens.skip("?") else type

    def _built_in(self) -> Node | None:
        tokens, place = self._tokens, self._tokens.place
        word = tokens.peek().text
        if word in PRIMITIVES:
            return primitive(tokens.word(), place)
        if word in _LOGICAL:
            kind, logical = _LOGICAL[tokens.word()]
            return Node({"type": kind, "logicalType": logical}, place)
        if word != "decimal" or tokens.peek(1).text != "(":
            return None
        tokens.word()
        tokens.require("(")
        precision, scale = tokens.integer(), tokens.integer() if tokens.skip(",") else 0
        tokens.require(")")
        if not (0 < precision < 2**31 and 0 <= scale <= precision):
            raise InvalidIdl("a decimal needs a precision from 1, and a scale from 0 to that precision", place)
        return Node({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}, place)

    def _use(self, namespace: str) -> Use:
        place = self._tokens.place
        use = Use(full_name(self._tokens.word("a type"), namespace), place)
        self._contents.uses.append(use)
        return use

    def _annotations(self) -> Annotations:
        tokens, annotations = self._tokens, {}
        while tokens.peek().text == "@":
            place = tokens.place
            tokens.require("@")
            name = tokens.word("an annotation's name")
            tokens.require("(")
            annotations[name] = _Annotation(tokens.value(), place)
            tokens.require(")")
        return annotations


def _namespace(annotations: Annotations, enclosing: str) -> str:
    """Takes `@namespace` out of the annotations."""
    given = annotations.pop("namespace", None)
    if given and not isinstance(given.value, str):
        raise InvalidIdl("@namespace takes a string", given.place)
    return given.value if given else enclosing


def _annotate(node: Node, annotations: Annotations, reserved: set[str]) -> None:
    attributes = node.attributes
    for name, (value, place) in annotations.items():
        if name == "aliases" and name in reserved:
            raise InvalidIdl("@aliases goes between a field's type and its name", place)
        if name in reserved or attributes.setdefault(name, value) != value:
            raise InvalidIdl(f"@{name} cannot be given here, since IDL itself sets that attribute", place)
        node.places[name] = place
    if annotations and "name" not in attributes and _is_decimal(attributes):
        # Java writes the scale out.
        attributes.setdefault("scale", 0)


def _is_decimal(attributes: dict[str, Any]) -> bool:
    precision = attributes.get("precision")
    if attributes.get("logicalType") != "decimal" or type(precision) is not int or precision < 1:
        return False
    if attributes["type"] == "fixed":
        return bool(precision <= math.log10(2) * (8 * attributes["size"] - 1))
    return bool(attributes["type"] == "bytes")
