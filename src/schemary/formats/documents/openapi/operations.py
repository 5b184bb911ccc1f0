"""A document's operations in one form for every version, so that a move from 2.0 to 3 compares like any change."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.apidoc.servers import Address, addresses
from schemary.formats.documents.openapi.parameters import Parameter, parameter
from schemary.formats.documents.openapi.specification import METHODS

_TEMPLATE = re.compile(r"\{([^{}]*)\}")
_FLOWS = {"application": "clientCredentials", "accessCode": "authorizationCode"}

Content = dict[str, Cursor]
"""Schemas by media type."""

Credentials = dict[tuple[str, ...], frozenset[str]]
"""Security schemes that are sent together, each with its scopes."""


class Response(NamedTuple):
    cursor: Cursor
    content: Content
    headers: dict[str, Parameter]


class Operation(NamedTuple):
    label: str
    cursor: Cursor
    parameters: dict[tuple[str, str], Parameter]
    body: Content
    body_required: bool
    responses: dict[str, Response]
    security: list[Credentials]
    """Any one of these will do."""
    form: dict[str, Parameter]
    """The formData parameters of version 2.0."""
    item: Cursor

    def addresses(self) -> dict[Address, Cursor]:
        return _addresses(self.cursor.document, self.item, self.cursor)


def routes(root: Cursor, section: str = "paths") -> Iterator[tuple[str, str, Cursor, Cursor]]:
    """Each operation with its method, path and path item."""
    for path, item in root.at(section).entries():
        usual = ((method, item.at(method)) for method in (*METHODS.split(), "query"))
        for method, operation in (*usual, *item.at("additionalOperations").entries()):
            if operation.present and not path.startswith("x-"):
                yield method.upper(), path, item, operation


def variables(path: str) -> list[str]:
    return _TEMPLATE.findall(path)


def operations(root: Cursor, section: str = "paths") -> dict[str, Operation]:
    """By method and path, without the names of path parameters, which never reach the wire."""
    return {
        f"{method} {_TEMPLATE.sub('{}', path)}": _operation(root, f"{method} {path}", item, cursor)
        for method, path, item, cursor in routes(root, section)
    }


def _operation(root: Cursor, label: str, item: Cursor, cursor: Cursor) -> Operation:
    positions = {name: str(position) for position, name in enumerate(variables(label))}
    parameters = {}
    for each in (*item.at("parameters").elements(), *cursor.at("parameters").elements()):
        place, name = each.text("in"), each.text("name") or each.reference or ""
        key = positions.get(name, name) if place == "path" else name.lower() if place == "header" else name
        parameters[place, "" if place == "body" else key] = parameter(each, f"{place} parameter {name}".strip(), place)

    def inherited(key: str) -> Cursor:
        return cursor.at(key) if cursor.at(key).present else root.at(key)

    body, required = _content(cursor.at("requestBody")), cursor.at("requestBody").flag("required")
    consumes, produces = (inherited(key).words() for key in ("consumes", "produces"))
    form = {key[1]: parameters.pop(key) for key in list(parameters) if key[0] == "formData"}
    if sent := parameters.pop(("body", ""), None):
        body, required = dict.fromkeys(consumes or ["application/json"], sent.schema), sent.required
    elif form:
        names = [name for name, each in form.items() if each.required]
        schema = {"type": "object", "properties": {name: each.schema.value for name, each in form.items()}}
        whole = cursor.raw("parameters")._replace(value={**schema, "required": names})
        body, required = dict.fromkeys(consumes or ["application/x-www-form-urlencoded"], whole), bool(names)
    responses = {
        status: _response(each, produces) for status, each in cursor.at("responses").entries() if status[:2] != "x-"
    }
    security = [_credentials(root, each) for each in inherited("security").elements()] or [{}]
    return Operation(label, cursor, parameters, body, required, responses, security, form, item)


def _addresses(root: Cursor, item: Cursor, operation: Cursor) -> dict[Address, Cursor]:
    if root.raw("swagger").present:
        schemes = operation.at("schemes") if operation.raw("schemes").present else root.at("schemes")
        place = f"//{root.text('host')}/{root.text('basePath').lstrip('/')}"
        where = next((root.raw(key) for key in ("basePath", "host") if root.raw(key).present), schemes)
        return {Address.of(f"{scheme}:{place}"): where for scheme in schemes.words() or [""]}
    servers = next((each.at("servers") for each in (operation, item) if each.raw("servers").value), root.at("servers"))
    found = {address: each for each in servers.elements() for address in addresses(each.text("url"), each)}
    return found or {Address.of(""): servers}


def callbacks(operation: Operation) -> dict[str, Operation]:
    """By method and address. A callback's name never reaches the wire."""
    holder = operation.cursor.at("callbacks")
    return {
        f"{method} {address}": _operation(holder.document, f"{method} {address}", item, cursor)
        for name, _ in holder.entries()
        for method, address, item, cursor in routes(holder, name)
    }


def token_endpoints(operation: Operation) -> dict[str, Cursor]:
    """Where its clients get their tokens."""
    root, found = operation.cursor.document, {}
    own = operation.cursor.at("security")
    for requirement in (own if own.present else root.at("security")).elements():
        for scheme in (security_schemes(root).at(name) for name, _ in requirement.entries()):
            for flow, holder in (
                (_FLOWS.get(scheme.text("flow"), scheme.text("flow")), scheme),
                *scheme.at("flows").entries(),
            ):
                for key in filter(holder.text, ("authorizationUrl", "tokenUrl", "refreshUrl", "openIdConnectUrl")):
                    found[f"{flow} {key} {holder.text(key)}".strip()] = holder.raw(key)
    return found


def _response(cursor: Cursor, produces: list[str]) -> Response:
    content = _content(cursor)
    if cursor.raw("schema").present:
        content = dict.fromkeys(produces or ["application/json"], cursor.raw("schema"))
    headers = {
        name.lower(): parameter(each, f"header {name}", "header") for name, each in cursor.at("headers").entries()
    }
    return Response(cursor, content, headers)


def _content(holder: Cursor) -> Content:
    return {
        media_type: media.raw("itemSchema" if media.raw("itemSchema").present else "schema")
        for media_type, media in holder.at("content").entries()
    }


def named_schemas(document: ApiSchema) -> Cursor:
    return document.root.at(*document.specification.homes["schema"])


def security_schemes(root: Cursor) -> Cursor:
    return root.at("securityDefinitions") if root.raw("swagger").present else root.at("components", "securitySchemes")


def _credentials(root: Cursor, requirement: Cursor) -> Credentials:
    """A scheme is known by what it puts on the wire, since its name is the document's own."""
    credentials: Credentials = {}
    for name, scopes in requirement.entries():
        scheme = security_schemes(root).at(name)
        kind = scheme.text("scheme").lower() or scheme.text("type") or name
        credentials[tuple(filter(None, (kind, scheme.text("in"), scheme.text("name"))))] = frozenset(scopes.words())
    return credentials
