"""A document's channels and their messages, in one form for versions 2 and 3."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.asyncapi.specification import language
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class
from schemary.formats.text import jsontext

PARSED = ("AVRO", "PROTOBUF")


class Payload(NamedTuple):
    cursor: Cursor
    language: str

    @classmethod
    def of(cls, written: Cursor, schema_format: str = "") -> "Payload":
        found = written.followed()
        if found.raw("schema").present:
            written, schema_format = found.raw("schema"), found.text("schemaFormat")
        return cls(written, language(schema_format, written.followed().value))

    def parse(self, *, validate: bool = False) -> Schema | None:
        """For Avro and Protobuf, unless the schema is behind a reference that was not given."""
        cursor = self.cursor.followed()
        if self.language not in PARSED or cursor.reference or not cursor.present:
            return None
        text = (
            cursor.value
            if self.language == "PROTOBUF" and isinstance(cursor.value, str)
            else jsontext.dumps(cursor.value)
        )
        return schema_class(self.language).parse(text, {}, validate=validate)


class Message(NamedTuple):
    cursor: Cursor
    payload: Payload
    headers: Payload
    content_type: str


class Channel(NamedTuple):
    address: str
    cursor: Cursor
    messages: dict[str, Message]


class Messaging(NamedTuple):
    """All that a document says of messages."""

    document: ApiSchema
    channels: dict[str, Channel]
    named_messages: dict[str, Message]


def channels(root: Cursor, *, version_2: bool) -> dict[str, Channel]:
    """By address, without the names of its parameters. Channels that share an address are one."""
    found: dict[str, Channel] = {}
    for key, cursor in root.at("channels").entries():
        address = cursor.text("address") or key
        channel = found.setdefault(re.sub(r"\{[^{}]*\}", "{}", address), Channel(address, cursor, {}))
        for name, each in _messages_2(cursor) if version_2 else cursor.at("messages").entries():
            if name in channel.messages and channel.messages[name].cursor.steps != each.steps:
                name = f"{name} {len(channel.messages) + 1}"
            channel.messages[name] = message(each)
    return found


def _messages_2(channel: Cursor) -> Iterator[tuple[str, Cursor]]:
    for action in ("publish", "subscribe"):
        given = channel.at(action, "message")
        for each in given.at("oneOf").elements() if given.raw("oneOf").present else [given] * given.present:
            component = each.steps[-1] if each.steps[:1] == ("components",) else action
            yield each.text("messageId") or each.text("name") or component, each


def message(cursor: Cursor) -> Message:
    layers = [cursor, *reversed(list(cursor.at("traits").elements()))]

    def setting(key: str) -> Cursor:
        return next((layer for layer in layers if layer.raw(key).present), cursor)

    root = cursor._replace(value=cursor.root, steps=())
    # A message behind a reference that was not given is known only by that address.
    payload = cursor if cursor.reference else cursor.raw("payload")
    return Message(
        cursor,
        Payload.of(payload, setting("schemaFormat").text("schemaFormat")),
        Payload.of(setting("headers").raw("headers")),
        setting("contentType").text("contentType") or root.text("defaultContentType"),
    )
