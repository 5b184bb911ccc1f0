"""Typed calls over a transport: what the client of every API is built on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Self, TypeVar
from urllib.parse import quote, unquote, urlencode

import msgspec

from schemary.api.confluent import FORMATS_HEADER, MEDIA_TYPE, REASON_HEADER, UPLOAD_HEADER, WARNING_HEADER
from schemary.client.errors import BadReply, BadSettings, ClientError, refusal
from schemary.client.transport import Transport
from schemary.outgoing.messages import Reply, Request

T = TypeVar("T")
Query = Mapping[str, str | int | float | bool | Sequence[str] | None]
"""None and False are left out; a list repeats its name."""

_LONGEST_LISTING = 5_000_000
_SMALLEST_PAGE = 100
"""A shorter page is taken to be the last, which spares most listings a request."""


def path(*segments: str | int) -> str:
    """Each segment stays one segment, whatever it holds."""
    if "" in segments:
        raise BadSettings("A name cannot be empty.")
    return "".join("/" + quote(str(segment), safe=":", errors="surrogateescape") for segment in segments)


class ApiClient:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.on_warning: Callable[[str], None] | None = None
        """Is told what a Schemary says of a change that it made, such as who uses a deleted version."""
        self._headers = {"accept": f"{MEDIA_TYPE}, application/json, */*", "user-agent": "schemary"}
        # Confluent Cloud gives GUIDs and timestamps only to clients that send this.
        self._headers["confluent-accept-unknown-properties"] = "true"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.transport.close()

    def because(self, reason: str | None) -> Self:
        """A client on the same connections whose changes carry a reason for the audit log."""
        return self._with_header(REASON_HEADER, quote(reason, errors="replace")) if reason else self

    def uploading(self) -> Self:
        """A client on the same connections whose registrations count as deliberate, unlike a serializer's."""
        return self._with_header(UPLOAD_HEADER, "true")

    def with_every_format(self) -> Self:
        """A client on the same connections that also sees a Schemary's OpenAPI, GraphQL and other such subjects."""
        return self._with_header(FORMATS_HEADER, "all")

    def call(
        self,
        method: str,
        path: str,
        returns: type[T],
        *,
        query: Query | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool | None = None,
    ) -> T:
        """As `send`, with the reply's JSON decoded as `returns`."""
        reply = self.send(method, path, query=query, body=body, headers=headers, repeatable=repeatable)
        try:
            return _decoded(reply.body, returns)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadReply(f"The reply to {method} {path} is not what a schema registry sends: {error}.") from error

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool | None = None,
    ) -> Reply:
        """Raise `Refused` unless the status is 2xx. Bytes go as they are, and any other body as JSON.

        A request that may have arrived is sent again only if it is `repeatable`, as GET and PUT are by default.
        """
        sent = dict(self._headers)
        if body is not None:
            sent["content-type"] = "application/json"
            body = body if isinstance(body, bytes) else msgspec.json.encode(body)
        sent.update((name.lower(), value) for name, value in (headers or {}).items())
        if repeatable is None:
            repeatable = method in ("GET", "HEAD", "PUT")
        reply = self.transport.send(Request(method, path + _query_text(query or {}), sent, body, repeatable))
        if not 200 <= reply.status < 300:
            raise _error(reply)
        if self.on_warning and (warning := reply.headers.get(WARNING_HEADER.lower())):
            self.on_warning(unquote(warning))
        return reply

    def pages(self, path: str, returns: type[list[T]], query: Query) -> Iterator[list[T]]:
        """A whole listing, in pages of the size that the registry prefers."""
        offset, previous = 0, None
        while page := self.call("GET", path, returns, query={**query, "offset": offset or None}):
            if page[0] == previous:
                return  # This registry ignores `offset`, and gave everything the first time.
            offset, previous = offset + len(page), page[0]
            if offset > _LONGEST_LISTING:
                raise BadReply(f"The registry's list at {path} goes on past {_LONGEST_LISTING:,} entries.")
            yield page
            if len(page) < _SMALLEST_PAGE:
                return

    def listing(self, path: str, returns: type[list[T]], query: Query) -> list[T]:
        return [item for page in self.pages(path, returns, query) for item in page]

    def _with_header(self, name: str, value: str) -> Self:
        other = copy(self)
        other._headers = {**self._headers, name.lower(): value}
        return other


def _decoded(body: bytes, returns: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=returns)
    except msgspec.ValidationError:
        # Karapace writes null where others leave a field out, as in `"references": null`.
        return msgspec.json.decode(msgspec.json.encode(_without_nulls(msgspec.json.decode(body))), type=returns)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(field) for name, field in value.items() if field is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _query_text(query: Query) -> str:
    given = {
        name: "true" if value is True else value
        for name, value in query.items()
        if value is not None and value is not False
    }
    return "?" + urlencode(given, doseq=True, quote_via=quote, errors="surrogateescape") if given else ""


class _Problem(msgspec.Struct):
    """An error's body in Confluent's words, Apicurio's (`title`) or Pulsar's (`reason`)."""

    error_code: int | None = None
    message: str | None = None
    title: str | None = None
    reason: str | None = None


def _error(reply: Reply) -> ClientError:
    if 300 <= reply.status < 400:
        target = reply.headers.get("location", "another address").partition("?")[0]
        return BadReply(f"The registry redirects to {target}. Redirects are not followed: give that address instead.")
    try:
        problem = msgspec.json.decode(reply.body, type=_Problem)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        problem = _Problem()
    message = problem.message or problem.title or problem.reason or f"The registry answered HTTP {reply.status}."
    return refusal(reply.status, problem.error_code or reply.status, message)
