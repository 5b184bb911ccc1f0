"""A query that is valid for the client's schema and that the server's schema rejects."""

from functools import cached_property

import graphql

from schemary.formats.documents.graphql.sdl import Sdl
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Example
from schemary.formats.limits import MAX_NESTING

_SELECTABLE = ("type", "interface", "union")

Step = tuple[str, str]
"""A type and one of its fields. With no field, a fragment on the type."""


class Examples:
    def __init__(self, server: Sdl, client: Sdl) -> None:
        self._server, self._client = server, client

    def query(self, path: str, *, omit: bool) -> Example | None:
        """For `Type`, `Type.field` or `Type.field.argument`. With `omit`, the argument is not sent."""
        owner, field, argument = (*path.split("."), "", "")[:3]
        if owner not in self._routes or self._built is None:
            return None
        operation, steps = self._routes[owner]
        text = self._write(operation, (*steps, (owner, field)), "" if omit else argument)
        document = graphql.parse(text)
        server, client = self._built
        errors = [error.message for error in graphql.validate(server, document)]
        # An error elsewhere on the route would prove some other change.
        about = next((message for message in errors if (argument or field or owner) in message), None)
        return Example(text, "fails", about) if about and not graphql.validate(client, document) else None

    def _write(self, operation: str, steps: tuple[Step, ...], argument: str) -> str:
        types = self._client.types
        variables: list[str] = []
        selections = []
        leaf = False
        for number, (owner, field) in enumerate(steps, 1):
            if not field:
                selections.append(f"... on {owner}")
                continue
            member, sent = types[owner].members[field], []
            for key, each in member.arguments.items():
                if each.required or (number == len(steps) and key == argument):
                    variable = f"${key}{len(variables) or ''}"
                    variables.append(f"{variable}: {each.type}")
                    sent.append(f"{key}: {variable}")
            selections.append(field + _listed(sent))
            leaf = number == len(steps) and not self._selectable(member.named_type)
        if not leaf:
            selections.append("__typename")
        return f"{operation}{_listed(variables)} {{ {' { '.join(selections)}{' }' * len(selections)}"

    def _selectable(self, name: str) -> bool:
        return name in self._client.types and self._client.types[name].kind in _SELECTABLE

    @cached_property
    def _routes(self) -> dict[str, tuple[str, tuple[Step, ...]]]:
        """The shortest way from a root to each type that a query can select."""
        types = self._client.types
        subtypes: dict[str, list[str]] = {}
        for name, definition in types.items():
            for link in definition.links:
                parent, child = (name, link) if definition.kind == "union" else (link, name)
                subtypes.setdefault(parent, []).append(child)
        routes: dict[str, tuple[str, tuple[Step, ...]]] = {
            name: (operation, ()) for operation, name in self._client.roots.items() if self._selectable(name)
        }
        queue = list(routes)
        for name in queue:
            operation, steps = routes[name]
            onward = [(member.named_type, (name, key)) for key, member in types[name].members.items()]
            for target, step in onward + [(child, (child, "")) for child in subtypes.get(name, ())]:
                if target not in routes and self._selectable(target) and len(steps) < MAX_NESTING // 2:
                    routes[target] = operation, (*steps, step)
                    queue.append(target)
        return routes

    @cached_property
    def _built(self) -> tuple[graphql.GraphQLSchema, graphql.GraphQLSchema] | None:
        try:
            return self._server.build(assume_valid=True), self._client.build(assume_valid=True)
        except InvalidSchema:
            return None


def _listed(items: list[str]) -> str:
    return f"({', '.join(items)})" if items else ""
