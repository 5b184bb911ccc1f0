"""Confluent's API as Apicurio serves it, where the header X-Registry-GroupId makes `name` mean `group:name`.

A name that is written with its context, such as `:.:name`, is never put in the group. Replies spell the subjects
outside the group that way, so that each name can be sent back as it came.
"""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any

import msgspec

from schemary.dialects.confluent.api import CONFLUENT
from schemary.dialects.confluent.subjects import register
from schemary.model import names
from schemary.registry.apicurio.addresses import check_group, prefix_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import allocation
from schemary.registry.subjects.inheritance import follow_alias
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import Route

_GROUPED = ("/subjects", "/schemas", "/compatibility", "/config/", "/mode/")
_NAME_FIELDS = ("subject", "alias")


class _Group:
    def __init__(self, name: str, context: str) -> None:
        check_group(name)
        self.prefix, self.context = prefix_of(name), context

    def request(self, outer: Request) -> Request:
        inner = copy(outer)
        inner.params = self._inward(dict(outer.params))
        inner.query = {**outer.query, "subjectPrefix": [self._listed(outer.text("subjectPrefix"))]}
        if subject := outer.text("subject"):
            inner.query = {**inner.query, "subject": [self._subject(subject)]}
        # The handler says what is wrong with a body that has another shape.
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            inner.body = self._body(outer.body.removeprefix(b"\xef\xbb\xbf"))
        return inner

    def reply(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._name(item) if isinstance(item, str) else self.reply(item) for item in value]
        if not isinstance(value, dict):
            return value
        result: dict[str, Any] = value | {key: self._name(value[key]) for key in _NAME_FIELDS if value.get(key)}
        for reference in result.get("references") or ():
            reference["subject"] = self._name(names.within(self.context, reference["subject"]))
        return result

    def _body(self, data: bytes) -> bytes:
        """Only the fields that name subjects are decoded, so that the rest arrive as they were written."""
        fields: dict[str, Any] = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        if "alias" in fields:
            fields |= self._inward({"alias": msgspec.json.decode(fields["alias"])})
        if "references" in fields:
            references = msgspec.json.decode(fields["references"], type=list[dict[str, Any]])
            fields["references"] = [self._inward(reference) for reference in references]
        return msgspec.json.encode(fields)

    def _inward(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {key: self._subject(fields[key]) for key in _NAME_FIELDS if isinstance(fields.get(key), str)}

    def _subject(self, name: str) -> str:
        return self.prefix + name if name and not names.is_qualified(name) else name

    def _listed(self, prefix: str) -> str:
        return self._subject(prefix.removeprefix(names.ANY_CONTEXT)) or self.prefix

    def _name(self, subject: str) -> str:
        context, name = names.split(subject)
        if context == self.context and name.startswith(self.prefix):
            return name.removeprefix(self.prefix)
        return names.absolute(context, name)


def _grouped(route: Route) -> Route:
    handler, names_subjects = route.handler, route.reply is not bytes and route.path != "/schemas/types"

    @wraps(handler)
    def in_group(tx: Transaction, request: Request) -> Any:
        if (name := request.header("x-registry-groupid")) in ("", names.DEFAULT_GROUP):
            return handler(tx, request)
        group = _Group(name, request.context)
        inner = group.request(request)
        if handler is register and inner.params != request.params:
            _place(tx, names.within(request.context, inner.params["subject"]), name)
        result = handler(tx, inner)
        if not names_subjects:
            return result
        return group.reply(
            msgspec.json.decode(result.body if isinstance(result, Reply) else msgspec.json.encode(result))
        )

    return replace(route, handler=in_group)


def _place(tx: Transaction, subject: str, group: str) -> None:
    """The group may be new, and then the subject's name would not put it there. A refusal undoes this."""
    if subject not in tx.state.subjects and follow_alias(tx, subject) == subject:
        tx.require("write", subject)
        allocation.place(tx, subject, allocation.Details(group=group))


CCOMPAT = replace(
    CONFLUENT,
    name="Apicurio ccompat",
    prefixes=[f"/apis/ccompat/{v}{context}" for v in ("v7", "v8") for context in ("", "/contexts/{context}")],
    routes=[_grouped(route) if route.path.startswith(_GROUPED) else route for route in CONFLUENT.routes],
)
