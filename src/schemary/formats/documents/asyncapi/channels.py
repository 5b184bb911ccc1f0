"""A document's channels and their messages, in one form for versions 2 and 3."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.asyncapi.specification import language
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class
from schemary.formats.text import jsontext

PARSED = ("AVRO", "PROTOBUF")

_PARAMETER = re.compile(r"\{([^{}]*)\}")
# Version 2 names an operation for what others do.
_ACTIONS_2 = {"publish": "receive", "subscribe": "send"}
_REPLIES = {"send": "receive replies", "receive": "send replies"}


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


class Operation(NamedTuple):
    cursor: Cursor
    messages: dict[str, Message]


class Channel(NamedTuple):
    address: str
    cursor: Cursor
    messages: dict[str, Message]
    operations: dict[str, Operation]
    """By what the application does on the channel: send, receive, send replies or receive replies."""

    @property
    def parameters(self) -> list[Cursor]:
        return [self.cursor.at("parameters", name) for name in _PARAMETER.findall(self.address)]


class Messaging(NamedTuple):
    """All that a document says of messages."""

    document: ApiSchema
    channels: dict[str, Channel]
    named_messages: dict[str, Message]


def channels(root: Cursor, *, version_2: bool) -> dict[str, Channel]:
    """By address, without the names of its parameters. Channels that share an address are one."""
    found: dict[str, Channel] = {}
    by_place: dict[Steps, Channel] = {}
    names: dict[tuple[str, Steps], str] = {}
    for key, cursor in root.at("channels").entries():
        address = cursor.text("address") or key
        channel = found.setdefault(_PARAMETER.sub("{}", address), Channel(address, cursor, {}, {}))
        by_place[cursor.steps] = channel
        for name, each in _messages_2(cursor) if version_2 else cursor.at("messages").entries():
            if name in channel.messages and channel.messages[name].cursor.steps != each.steps:
                name = f"{name} {len(channel.messages) + 1}"
            channel.messages[name] = message(each)
            names[channel.address, each.steps] = name
    for action, cursor, place, listed in _operations_2(root) if version_2 else _operations_3(root):
        if on := by_place.get(place.steps):
            operation = on.operations.setdefault(action, Operation(cursor, {}))
            for each in listed:
                name = names.get((on.address, each.steps), each.steps[-1])
                operation.messages[name] = on.messages.get(name) or message(each)
    return found


def _operations_2(root: Cursor) -> Iterator[tuple[str, Cursor, Cursor, list[Cursor]]]:
    """Each with its action, itself, its channel and its messages."""
    for _, channel in root.at("channels").entries():
        for key, action in _ACTIONS_2.items():
            if channel.raw(key).present:
                yield action, channel.at(key), channel, _listed_2(channel.at(key))


def _operations_3(root: Cursor) -> Iterator[tuple[str, Cursor, Cursor, list[Cursor]]]:
    for _, operation in root.at("operations").entries():
        action = operation.text("action")
        for name, each in ((action, operation), (_REPLIES.get(action, ""), operation.at("reply"))):
            channel = each.at("channel")
            every = [found for _, found in channel.at("messages").entries()]
            yield name, each, channel, list(each.at("messages").elements()) if each.raw("messages").present else every


def _listed_2(operation: Cursor) -> list[Cursor]:
    given = operation.at("message")
    return list(given.at("oneOf").elements()) if given.raw("oneOf").present else [given] * given.present


def _messages_2(channel: Cursor) -> Iterator[tuple[str, Cursor]]:
    for action in _ACTIONS_2:
        for each in _listed_2(channel.at(action)):
            component = each.steps[-1] if each.steps[:1] == ("components",) else action
            yield each.text("messageId") or each.text("name") or component, each


def setting(holder: Cursor, key: str) -> Cursor:
    """As a message or an operation has it, or else the last of its traits that does."""
    layers = [holder, *reversed(list(holder.at("traits").elements()))]
    return next((layer for layer in layers if layer.raw(key).present), holder).raw(key)


def message(cursor: Cursor) -> Message:
    schema_format, content_type = (setting(cursor, key).value for key in ("schemaFormat", "contentType"))
    # A message behind a reference that was not given is known only by that address.
    payload = cursor if cursor.reference else cursor.raw("payload")
    return Message(
        cursor,
        Payload.of(payload, str(schema_format or "")),
        Payload.of(setting(cursor, "headers")),
        str(content_type or cursor.document.text("defaultContentType")),
    )
