"""Whether a client written for one version of an API works with a server on another."""

from collections.abc import Iterator
from typing import TypeVar

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.embedded import Embedded
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.openapi.operations import (
    Content,
    Credentials,
    Operation,
    Parameter,
    Response,
    named_schemas,
    operations,
)
from schemary.formats.documents.openapi.rules import RULES
from schemary.formats.documents.report import Report
from schemary.formats.findings import Comparison, Direction

T = TypeVar("T")


def compare(
    candidate: ApiSchema, earlier: ApiSchema, direction: Direction, *, lenient: bool, explain: bool
) -> Comparison:
    report = Report(RULES, direction, explain=explain, no_example="The change is to the API, not to a value.")
    embedded = Embedded(candidate, earlier, report, lenient=lenient)
    walk = _Walk(report, embedded)
    server, client = report.sides(candidate, earlier)
    offered, used = operations(server.root), operations(client.root)
    for key, operation in used.items():
        if key in offered:
            walk.operation(offered[key], operation)
        else:
            walk.refuse("missing", operation.cursor, "OPERATION", operation.label)
    sent, awaited = operations(server.root, "webhooks"), operations(client.root, "webhooks")
    for key, operation in awaited.items():
        if key in sent:
            walk.content(sent[key].body, operation.body, f"the webhook {key}", request=False)
        elif direction == "backward":
            walk.refuse("missing", operation.cursor, "WEBHOOK", f"the webhook {key}")
    if not (offered or used):
        walk.library(named_schemas(server), named_schemas(client))
    embedded.settle()
    return report.result


class _Walk:
    def __init__(self, report: Report, embedded: Embedded) -> None:
        self._report, self._embedded = report, embedded

    def refuse(self, rule: str, cursor: Cursor, label: str, what: str, *sides: str, **words: str) -> None:
        self._report.refuse(rule, cursor.pointer, *sides, label=label, what=what[0].upper() + what[1:], **words)

    def library(self, taken: Cursor, written: Cursor) -> None:
        """A document of schemas alone is there for others to refer to, so each is compared as a record."""
        for name, schema in written.entries():
            if taken.raw(name).present:
                self._embedded.compare(taken.raw(name), written.raw(name), f"the schema {name}")
            elif self._report.direction == "backward":
                self.refuse("missing", schema, "SCHEMA", f"the schema {name}")

    def operation(self, offered: Operation, used: Operation) -> None:
        name = used.label
        self._parameters(offered, used)
        if offered.body_required and not used.body_required:
            self.refuse("required", offered.cursor, "REQUEST_BODY", f"the request body of {name}")
        if used.body and not offered.body:
            self._unread(used.cursor, "REQUEST_BODY", f"request body of {name}")
        else:
            self.content(offered.body, used.body, f"the request body of {name}", request=True)
        for sent in used.security:
            if not any(_satisfies(sent, needed) for needed in offered.security):
                self.refuse("security", offered.cursor, "", name, sent=_describe(sent))
        self._responses(offered, used)

    def _unread(self, cursor: Cursor, label: str, what: str) -> None:
        """A server ignores what it does not know. That breaks a client that has come to rely on it."""
        if self._report.direction == "backward":
            self.refuse("missing", cursor, label, f"the {what}")
        else:
            self._report.warn("ignored", cursor.pointer, label=label, what=f"The {what}")

    def _parameters(self, offered: Operation, used: Operation) -> None:
        for key, sent in used.parameters.items():
            if key in offered.parameters:
                self._values(offered.parameters[key], sent, f"the {sent.label} of {used.label}", request=True)
            elif key[0] != "path":
                self._unread(sent.cursor, "PARAMETER", f"{sent.label} of {used.label}")
        for key, taken in offered.parameters.items():
            if taken.required and key[0] != "path" and not (key in used.parameters and used.parameters[key].required):
                self.refuse("required", taken.cursor, "PARAMETER", f"the {taken.label} of {used.label}")

    def _values(self, offered: Parameter, used: Parameter, what: str, *, request: bool) -> None:
        if offered.style and used.style and offered.style != used.style:
            self.refuse("style", offered.cursor, "", what, offered.style, used.style)
        self._embedded.compare(offered.schema, used.schema, what, use="request" if request else "response", text=True)

    def content(self, offered: Content, used: Content, what: str, *, request: bool) -> None:
        served = {_essence(media_type): schema for media_type, schema in offered.items()}
        for media_type, schema in used.items():
            found = _first(served, _ranges(_essence(media_type)))
            matches = [found] if found else []
            if not matches and not request:
                matches = [each for name, each in served.items() if _essence(media_type) in _ranges(name)]
            if not matches:
                self.refuse(
                    "missing", schema._replace(steps=schema.steps[:-1]), "MEDIA_TYPE", f"{media_type} in {what}"
                )
            for match in matches:
                self._embedded.compare(match, schema, what, use="request" if request else "response")

    def _responses(self, offered: Operation, used: Operation) -> None:
        for status, response in offered.responses.items():
            what = f"{status} response of {used.label}"
            # Clients take `default` for an error, so it does not stand for a new kind of success.
            keys = (status, f"{status[:1]}XX", *(() if status.startswith("2") else ("default",)))
            if expected := _first(used.responses, iter(keys)):
                self._response(response, expected, f"the {what}")
            else:
                self._report.warn("unexpected", response.cursor.pointer, what=f"The {what}")
        for status, expected in used.responses.items():
            if status.startswith("2") and status not in offered.responses:
                what = f"the {status} response of {used.label}"
                if ranged := offered.responses.get("2XX"):
                    self._response(ranged, expected, what)
                elif status != "2XX" or not any(each.startswith("2") for each in offered.responses):
                    self.refuse("missing", expected.cursor, "RESPONSE", what)

    def _response(self, offered: Response, expected: Response, what: str) -> None:
        self.content(offered.content, expected.content, what, request=False)
        for key, header in expected.headers.items():
            sent = offered.headers.get(key)
            if header.required and not (sent and sent.required):
                self.refuse("promised", header.cursor, "", f"the {header.label} in {what}")
            if sent:
                self._values(sent, header, f"the {header.label} in {what}", request=False)


def _first(found: dict[str, T], keys: Iterator[str]) -> T | None:
    return next((found[key] for key in keys if key in found), None)


def _essence(media_type: str) -> str:
    """Without its character set. Other parameters, such as a version, can choose the schema."""
    parts = (part.strip() for part in media_type.lower().split(";"))
    return ";".join(part for part in parts if not part.startswith("charset="))


def _ranges(media_type: str) -> Iterator[str]:
    return iter((media_type, media_type.partition("/")[0] + "/*", "*/*"))


def _satisfies(sent: Credentials, needed: Credentials) -> bool:
    return all(scheme in sent and scopes <= sent[scheme] for scheme, scopes in needed.items())


def _describe(sent: Credentials) -> str:
    parts = (" ".join(scheme) + f" ({', '.join(sorted(scopes))})" * bool(scopes) for scheme, scopes in sent.items())
    return " with ".join(parts) or "requests without credentials"
