"""Whether a client written for one version of an API works with a server on another."""

from collections.abc import Iterator
from typing import TypeVar

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.embedded import Embedded
from schemary.formats.documents.apidoc.refusals import Refusals
from schemary.formats.documents.apidoc.sameness import same
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.apidoc.servers import unserved
from schemary.formats.documents.openapi.encodings import changed_fields, changed_xml
from schemary.formats.documents.openapi.operations import (
    Content,
    Credentials,
    Operation,
    Response,
    callbacks,
    named_schemas,
    operations,
    token_endpoints,
)
from schemary.formats.documents.openapi.parameters import Parameter, as_read
from schemary.formats.documents.openapi.rules import RULES
from schemary.formats.documents.report import Report
from schemary.formats.findings import Comparison, Direction

T = TypeVar("T")


def compare(
    candidate: ApiSchema, earlier: ApiSchema, direction: Direction, *, lenient: bool, explain: bool
) -> Comparison:
    report = Report(RULES, direction, explain=explain, no_example="The change is to the API, not to a value.")
    embedded = Embedded(candidate, earlier, report, lenient=lenient)
    walk = _Walk(report, embedded, Refusals(candidate, report))
    server, client = report.sides(candidate, earlier)
    offered, used = operations(server.root), operations(client.root)
    for key, operation in used.items():
        if key in offered:
            walk.operation(offered[key], operation)
        else:
            walk.refuse("missing", operation.cursor, "OPERATION", operation.label)
    walk.hooks(operations(server.root, "webhooks"), operations(client.root, "webhooks"), "webhook")
    if not (offered or used):
        walk.library(named_schemas(server), named_schemas(client))
    embedded.settle()
    return report.result


class _Walk:
    def __init__(self, report: Report, embedded: Embedded, refusals: Refusals) -> None:
        self._report, self._embedded, self._refusals = report, embedded, refusals
        self._addressed: set[object] = set()

    def refuse(
        self, rule: str, at: Cursor | tuple[Cursor, Cursor], label: str, what: str, *sides: str, **words: str
    ) -> None:
        cursors = (at,) if isinstance(at, Cursor) else at
        self._refusals.add(
            rule, *cursors, sides=sides, warn=False, label=label, what=what[0].upper() + what[1:], **words
        )

    def hooks(self, sent: dict[str, Operation], awaited: dict[str, Operation], kind: str, of: str = "") -> None:
        """Webhooks and callbacks, in which the server makes the request and the client answers."""
        for key, operation in awaited.items():
            if key in sent:
                self._hook(sent[key], operation, f"the {kind} {key}{of}")
            elif self._report.direction == "backward":
                self.refuse("missing", operation.cursor, kind.upper(), f"the {kind} {key}{of}")

    def _hook(self, sent: Operation, awaited: Operation, what: str) -> None:
        self.content(sent.body, awaited.body, what, request=False)
        self._promises(sent.parameters, awaited.parameters, what)
        unknown = awaited.body and {*map(_essence, sent.body)} - {*map(_essence, awaited.body)}
        if unknown or (awaited.body_required and not sent.body_required):
            self._changed(
                "REQUEST_BODY", f"the body of {what}", sent.cursor.at("requestBody"), awaited.cursor.at("requestBody")
            )
        if not all(any(_satisfies(each, needed) for needed in awaited.security) for each in sent.security):
            self._changed(
                "SECURITY", f"the security of {what}", sent.cursor.raw("security"), awaited.cursor.raw("security")
            )
        for status, answer in awaited.responses.items():
            if taken := _first(sent.responses, iter((status, *_general(status)))):
                if taken.content:
                    self.content(taken.content, answer.content, f"the {status} answer to {what}", request=True)
            elif status.startswith("2"):
                self.refuse("missing", answer.cursor, "RESPONSE", f"the {status} answer to {what}")

    def _changed(self, label: str, what: str, offered: Cursor, used: Cursor) -> None:
        self.refuse("changed", (offered, used), label, what)

    def _reach(self, offered: Operation, used: Operation) -> None:
        """Where clients send their requests, and where they get their tokens."""
        holders = tuple(
            next(
                (
                    each.steps
                    for each in (one.cursor, one.item)
                    if each.raw("servers").value or each.raw("schemes").present
                ),
                (),
            )
            for one in (offered, used)
        )
        if holders not in self._addressed:
            self._addressed.add(holders)
            served, called = offered.addresses(), used.addresses()
            if lost := unserved(served, called, self._report.direction):
                at = next(iter(served.values())), called[lost[0]]
                self.refuse(
                    "address",
                    at,
                    "",
                    used.label,
                    ", ".join(map(str, served)),
                    ", ".join(map(str, called)),
                    lost=str(lost[0]),
                )
        issuers, asked = token_endpoints(offered), token_endpoints(used)
        if issuers and (self._report.direction == "backward" or issuers.keys().isdisjoint(asked)):
            for endpoint in sorted(asked.keys() - issuers.keys()):
                self.refuse("missing", asked[endpoint], "OAUTH_ENDPOINT", f"the {endpoint}")

    def library(self, taken: Cursor, written: Cursor) -> None:
        """A document of schemas alone is there for others to refer to, so each is compared as a record."""
        for name, schema in written.entries():
            if taken.raw(name).present:
                self._embedded.compare(taken.raw(name), written.raw(name), f"the schema {name}")
            elif self._report.direction == "backward":
                self.refuse("missing", schema, "SCHEMA", f"the schema {name}")

    def operation(self, offered: Operation, used: Operation) -> None:
        name = used.label
        self._reach(offered, used)
        self._parameters(offered, used)
        self.hooks(callbacks(offered), callbacks(used), "callback", f" of {name}")
        for field, one, other in changed_fields(offered, used):
            self._changed("FORM_ENCODING", f"the encoding of the field {field} in {name}", one, other)
        if offered.body_required and not used.body_required:
            self.refuse(
                "required",
                (offered.cursor.at("requestBody"), used.cursor.at("requestBody")),
                "REQUEST_BODY",
                f"the request body of {name}",
            )
        if used.body and not offered.body:
            self._unread(used.cursor, "REQUEST_BODY", f"request body of {name}")
        else:
            self.content(offered.body, used.body, f"the request body of {name}", request=True)
        for sent in used.security:
            if not any(_satisfies(sent, needed) for needed in offered.security):
                self.refuse(
                    "security",
                    (_security(offered), _security(used)),
                    "",
                    name,
                    sent=_describe(sent),
                    item=_describe(sent),
                )
        self._responses(offered, used)

    def _unread(self, cursor: Cursor, label: str, what: str) -> None:
        """A server ignores what it does not know. That breaks a client that has come to rely on it."""
        if self._report.direction == "backward":
            self.refuse("missing", cursor, label, f"the {what}")
        else:
            self._refusals.add("ignored", cursor, warn=True, label=label, what=f"The {what}")

    def _parameters(self, offered: Operation, used: Operation) -> None:
        for key, sent in used.parameters.items():
            if key in offered.parameters:
                self._values(offered.parameters[key], sent, f"the {sent.label} of {used.label}", request=True)
            elif key[0] != "path":
                self._unread(sent.cursor, "PARAMETER", f"{sent.label} of {used.label}")
        for key, taken in offered.parameters.items():
            if taken.required and key[0] != "path" and not (key in used.parameters and used.parameters[key].required):
                at = taken.cursor, used.parameters.get(key, taken).cursor
                self.refuse("required", at, "PARAMETER", f"the {taken.label} of {used.label}")

    def _values(self, offered: Parameter, used: Parameter, what: str, *, request: bool) -> None:
        if styles := offered.written_otherwise(used):
            self.refuse("style", (offered.cursor, used.cursor), "", what, *styles)
            return
        if not request:
            sent, provable = as_read(offered, used)
            self._embedded.compare(sent, used.schema, what, use="response", provable=provable)
            return
        for key in ("allowEmptyValue", "allowReserved"):
            if used.cursor.flag(key) and not offered.cursor.flag(key):
                self._changed("PARAMETER_STYLE", f"{key} on {what}", offered.cursor.raw(key), used.cursor.raw(key))
        filled, meant = (each.schema.followed().raw("default") for each in (offered, used))
        if filled.present and meant.present and not used.required and str(filled.value) != str(meant.value):
            self._changed("DEFAULT", f"the default of {what}", filled, meant)
        sent, provable = as_read(used, offered)
        self._embedded.compare(offered.schema, sent, what, use="request", provable=provable)

    def content(self, offered: Content, used: Content, what: str, *, request: bool) -> None:
        served = {_essence(media_type): schema for media_type, schema in offered.items()}
        for media_type, schema in used.items():
            found = _first(served, _ranges(_essence(media_type)))
            matches = [found] if found else []
            if not matches and not request:
                matches = [each for name, each in served.items() if _essence(media_type) in _ranges(name)]
            if not matches:
                self.refuse(
                    "missing",
                    schema._replace(steps=schema.steps[:-1]),
                    "MEDIA_TYPE",
                    f"{media_type} in {what}",
                    item=media_type,
                )
            for match in matches:
                for one, other in changed_xml(match, schema) if "xml" in media_type.lower() else ():
                    self._changed("XML_NAME", f"the XML form of a value in {what}", one, other)
                self._embedded.compare(match, schema, what, use="request" if request else "response")

    def _responses(self, offered: Operation, used: Operation) -> None:
        for status, response in offered.responses.items():
            what = f"{status} response of {used.label}"
            # Clients take `default` for an error, so it does not stand for a new kind of success.
            keys = (status, f"{status[:1]}XX", *(() if status.startswith("2") else ("default",)))
            if expected := _first(used.responses, iter(keys)):
                self._response(response, expected, f"the {what}")
            else:
                self._refusals.add("unexpected", response.cursor, warn=True, what=f"The {what}")
        for status, expected in used.responses.items():
            if status.startswith("2") and status not in offered.responses:
                what = f"the {status} response of {used.label}"
                if ranged := offered.responses.get("2XX"):
                    self._response(ranged, expected, what)
                elif status != "2XX" or not any(each.startswith("2") for each in offered.responses):
                    self.refuse("missing", used.cursor.at("responses").raw(status), "RESPONSE", what)
            elif status not in offered.responses and (general := _first(offered.responses, _general(status))):
                self._response(general, expected, f"the {status} response of {used.label}")

    def _response(self, offered: Response, expected: Response, what: str) -> None:
        self.content(offered.content, expected.content, what, request=False)
        self._promises(offered.headers, expected.headers, what)
        for name, link in expected.cursor.at("links").entries():
            kept = offered.cursor.at("links", name)
            if kept.present and not same(kept, link):
                self._changed("LINK", f"the link {name} in {what}", kept, link)
            elif not kept.present and self._report.direction == "backward":
                self.refuse("missing", expected.cursor.at("links").raw(name), "LINK", f"the link {name} in {what}")

    def _promises(self, offered: dict[T, Parameter], expected: dict[T, Parameter], what: str) -> None:
        for key, header in expected.items():
            sent = offered.get(key)
            if header.required and not (sent and sent.required):
                self.refuse("promised", (header.cursor, (sent or header).cursor), "", f"the {header.label} in {what}")
            if sent:
                self._values(sent, header, f"the {header.label} in {what}", request=False)


def _security(operation: Operation) -> Cursor:
    own = operation.cursor.raw("security")
    shared = operation.cursor.document.raw("security")
    return shared if shared.present and not own.present else own


def _general(status: str) -> Iterator[str]:
    return iter((f"{status[:1]}XX", "default"))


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
