"""The OpenAPI format."""

from collections.abc import Iterator
from typing import Self

from schemary.formats.documents.apidoc.bundle import Problem
from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.outline import schema_rows, unique
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.openapi.operations import (
    Content,
    named_schemas,
    operations,
    routes,
    security_schemes,
    variables,
)
from schemary.formats.documents.openapi.specification import SPECIFICATIONS
from schemary.formats.findings import Comparison, Direction
from schemary.formats.schema import Field


class OpenApiSchema(ApiSchema):
    format = "OPENAPI"
    foreign_references = ("JSON",)
    version_keys = ("openapi", "swagger")
    specifications = SPECIFICATIONS

    def problems(self) -> Iterator[Problem]:
        identifiers: set[str] = set()
        for _, path, item, operation in routes(self.root):
            if (identifier := operation.text("operationId")) and identifier in identifiers:
                yield Problem(f"two operations have the operationId {identifier!r}", operation.steps)
            identifiers.add(identifier)
            yield from _parameter_problems(path, item, operation)
        schemes = security_schemes(self.root)
        for holder in (self.root, *(operation for *_, operation in routes(self.root))):
            for requirement in holder.at("security").elements():
                for name, scopes in requirement.entries():
                    if not schemes.raw(name).present:
                        yield Problem(f"no security scheme is named {name!r}", scopes.steps)

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        from schemary.formats.documents.openapi.compare import compare

        return compare(self, earlier, direction, lenient=lenient, explain=explain)

    def fields(self) -> list[Field]:
        return unique(self._rows())

    def _rows(self) -> Iterator[Field]:
        for section, kind in (("paths", "operation"), ("webhooks", "webhook")):
            for operation in operations(self.root, section).values():
                path = operation.label
                yield Field(
                    path, kind, doc=operation.cursor.text("summary") or operation.cursor.text("description") or None
                )
                for (place, _), each in operation.parameters.items():
                    name, doc = f"{path}.{place}:{each.cursor.text('name')}", each.cursor.text("description")
                    yield from schema_rows(each.schema, name, 1, required=each.required, doc=doc)
                yield from _content_rows(operation.body, f"{path}.body", required=operation.body_required)
                for status, response in operation.responses.items():
                    doc = response.cursor.text("description")
                    yield from _content_rows(response.content, f"{path}.{status}", doc=doc)
                    if not response.content:
                        yield Field(f"{path}.{status}", "no content", 1, doc=doc or None)
        schemas = named_schemas(self)
        for name, _ in schemas.entries():
            yield from schema_rows(schemas.raw(name), name, 0)


def _content_rows(content: Content, path: str, *, required: bool | None = None, doc: str = "") -> Iterator[Field]:
    for media_type, schema in content.items():
        name = path if media_type == "application/json" else f"{path} {media_type}"
        yield from schema_rows(schema, name, 1, required=required, doc=doc)


def _parameter_problems(path: str, item: Cursor, operation: Cursor) -> Iterator[Problem]:
    declared: dict[str, Cursor] = {}
    for holder in (item, operation):
        seen = set()
        for parameter in holder.at("parameters").elements():
            place, name = parameter.text("in"), parameter.text("name")
            if (place, name) in seen:
                yield Problem(f"the {place} parameter {name!r} is listed twice", holder.raw("parameters").steps)
            seen.add((place, name))
            if place == "path":
                declared[name] = holder
    for name in variables(path):
        if declared.pop(name, None) is None and path.count(f"{{{name}}}") == 1:
            yield Problem(f"the path has {{{name}}}, but no path parameter of that name", operation.steps)
    for name, holder in declared.items():
        yield Problem(f"the path parameter {name!r} is not in the path", holder.raw("parameters").steps)
