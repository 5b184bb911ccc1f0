"""GraphQL definitions: read, checked, printed, and gathered into types with their extensions."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import graphql
from graphql import language as ast
from graphql.validation import KnownDirectivesRule, SDLValidationContext
from graphql.validation.specified_rules import specified_sdl_rules

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field

# By the first word of a node's kind: the keyword, and the node that defines such a type.
_KINDS: dict[str, tuple[str, Any]] = {
    "object": ("type", ast.ObjectTypeDefinitionNode),
    "interface": ("interface", ast.InterfaceTypeDefinitionNode),
    "union": ("union", ast.UnionTypeDefinitionNode),
    "enum": ("enum", ast.EnumTypeDefinitionNode),
    "input": ("input", ast.InputObjectTypeDefinitionNode),
    "scalar": ("scalar", ast.ScalarTypeDefinitionNode),
}
_DEFAULT_ROOTS = {"query": "Query", "mutation": "Mutation", "subscription": "Subscription"}
# Federation and hosted servers supply directives, such as @key, that a schema uses without declaring.
_RULES = [rule for rule in specified_sdl_rules if rule is not KnownDirectivesRule]
_BRACKETS = re.compile(r'"""(?:\\"""|.)*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"?|#[^\r\n]*|([\[{])|([\]}])', re.DOTALL)


class Member(NamedTuple):
    """A field, an argument or an enum value."""

    type: str
    default: str | None
    doc: str | None
    arguments: dict[str, "Member"]

    @property
    def required(self) -> bool:
        return self.type.endswith("!") and self.default is None

    @property
    def named_type(self) -> str:
        return self.type.strip("[]!")

    def row(self, path: str, depth: int) -> Field:
        required = self.required if self.type else None
        return Field(path, self.type or "value", depth, self.default, required, doc=self.doc)


@dataclass
class Definition:
    kind: str
    doc: str | None
    members: dict[str, Member] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    """A union's members, or the interfaces that a type implements."""
    one_of: bool = False
    repeatable: bool = False
    specified_by: str = ""


class Sdl:
    def __init__(self, nodes: Sequence[Any]) -> None:
        self.nodes = nodes

    @classmethod
    def read(cls, text: str) -> Self:
        depth = 0
        for token in _BRACKETS.finditer(text):
            depth += bool(token[1]) - bool(token[2])
            if depth > MAX_NESTING:
                raise InvalidSchema(f"nested more than {MAX_NESTING} deep", text.count("\n", 0, token.start()) + 1)
        try:
            nodes = graphql.parse(text).definitions
        except graphql.GraphQLError as error:
            raise _invalid(error) from None
        for node in nodes:
            if isinstance(node, ast.ExecutableDefinitionNode):
                raise _invalid(graphql.GraphQLError("this is a query or a fragment, not part of a schema", node))
        return cls(nodes)

    def joined(self, parts: Iterable["Sdl"]) -> "Sdl":
        return Sdl([node for part in parts for node in part.nodes])

    def check(self) -> None:
        # Each unknown name costs a search for a likely spelling, so this stops at the first error.
        context = SDLValidationContext(self._document, None, _raise)
        ast.visit(self._document, ast.ParallelVisitor([rule(context) for rule in _RULES]))
        for error in self._problems():
            # A file of shared types has no root, and is still a schema worth keeping.
            if "root type must be provided" not in error.message:
                _raise(error)

    def _problems(self) -> list[graphql.GraphQLError]:
        try:
            return graphql.validate_schema(self.build(assume_valid=False))
        except RecursionError:
            raise InvalidSchema("input types require one another in too long a chain") from None

    def build(self, *, assume_valid: bool) -> graphql.GraphQLSchema:
        try:
            return graphql.build_ast_schema(self._document, assume_valid=assume_valid, assume_valid_sdl=True)
        except graphql.GraphQLError as error:
            raise _invalid(error) from None
        except TypeError as error:
            raise InvalidSchema(str(error)) from None

    @cached_property
    def _document(self) -> ast.DocumentNode:
        """With an empty definition for each type that is only extended, as a federated service may do."""
        defined = {node.name.value for node in self.nodes if isinstance(node, ast.TypeDefinitionNode)}
        bases = {
            node.name.value: _KINDS[node.kind.partition("_")[0]][1](name=node.name)
            for node in self.nodes
            if isinstance(node, ast.TypeExtensionNode) and node.name.value not in defined
        }
        return ast.DocumentNode(definitions=(*self.nodes, *bases.values()))

    def printed(self, *, ordered: bool) -> str:
        definitions = [ast.print_ast(node) for node in self.nodes]
        return "\n\n".join(sorted(definitions) if ordered else definitions) + "\n"

    @cached_property
    def types(self) -> dict[str, Definition]:
        """By name. Directives are here too, as `@name`, with their arguments as members and locations as links."""
        types: dict[str, Definition] = {}
        for node in self.nodes:
            if isinstance(node, ast.DirectiveDefinitionNode):
                places = [place.value for place in node.locations]
                found = Definition("directive", _doc(node), _members(node, "arguments"), places)
                found.repeatable = node.repeatable
                types[f"@{node.name.value}"] = found
            elif isinstance(node, ast.TypeDefinitionNode | ast.TypeExtensionNode):
                found = types.setdefault(node.name.value, Definition(_KINDS[node.kind.partition("_")[0]][0], None))
                found.doc = found.doc or _doc(node)
                found.members |= _members(node, "fields") | _members(node, "values")
                found.links += [link.name.value for link in (*_list(node, "interfaces"), *_list(node, "types"))]
                found.one_of |= any(each.name.value == "oneOf" for each in _list(node, "directives"))
                for each in _list(node, "directives"):
                    if each.name.value == "specifiedBy":
                        found.specified_by = " ".join(ast.print_ast(url.value) for url in _list(each, "arguments"))
        return types

    def locate(self, path: str) -> tuple[str, int, int] | None:
        """The text, line and column of `Type.field.argument`, or of as much of that path as there is."""
        first, *rest = path.split(".")
        found = self._definitions.get(first, [])
        for step in rest:
            members = (each for node in found for key in ("fields", "values", "arguments") for each in _list(node, key))
            found = [each for each in members if each.name.value == step] or found[:1]
        if not found:
            return None
        place = getattr(found[0], "name", found[0]).loc
        return place.source.body, place.start_token.line, place.start_token.column

    @cached_property
    def _definitions(self) -> dict[str, list[Any]]:
        """With a root's entry under `schema` by the name of its operation."""
        found: dict[str, list[Any]] = {}
        for node in self.nodes:
            if hasattr(node, "name"):
                found.setdefault("@" * isinstance(node, ast.DirectiveDefinitionNode) + node.name.value, []).append(node)
            for root in _list(node, "operation_types"):
                found.setdefault(root.operation.value, []).append(root)
        return found

    @cached_property
    def roots(self) -> dict[str, str]:
        """The type behind each kind of operation."""
        declared = {
            root.operation.value: root.type.name.value for node in self.nodes for root in _list(node, "operation_types")
        }
        if any(isinstance(node, ast.SchemaDefinitionNode) for node in self.nodes):
            return declared
        return {operation: name for operation, name in _DEFAULT_ROOTS.items() if name in self.types} | declared


def _list(node: Any, attribute: str) -> Sequence[Any]:
    return getattr(node, attribute, None) or ()


def _doc(node: Any) -> str | None:
    description = getattr(node, "description", None)
    return description.value if description else None


def _members(node: Any, attribute: str) -> dict[str, Member]:
    members = {}
    for each in _list(node, attribute):
        given = getattr(each, "default_value", None)
        default = json.dumps(graphql.value_from_ast_untyped(given), sort_keys=True) if given else None
        written = _type(each.type) if hasattr(each, "type") else ""
        members[each.name.value] = Member(written, default, _doc(each), _members(each, "arguments"))
    return members


def _type(node: Any) -> str:
    if isinstance(node, ast.NamedTypeNode):
        return node.name.value
    return f"[{_type(node.type)}]" if isinstance(node, ast.ListTypeNode) else f"{_type(node.type)}!"


def _raise(error: graphql.GraphQLError) -> None:
    raise _invalid(error)


def _invalid(error: graphql.GraphQLError) -> InvalidSchema:
    reason = error.message.removeprefix("Syntax Error: ")
    return InvalidSchema(reason, *error.locations[-1]) if error.locations else InvalidSchema(reason)
