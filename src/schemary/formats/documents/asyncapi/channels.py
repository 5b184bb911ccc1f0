"""A document's channels and their messages, in one form for versions 2 and 3."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from schemary.formats.documents.apidoc.spot import Spot
from schemary.formats.documents.asyncapi.specification import language
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class
from schemary.formats.text import jsontext

PARSED = ("AVRO", "PROTOBUF")


class Payload(NamedTuple):
    spot: Spot
    language: str

    @classmethod
    def of(cls, written: Spot, schema_format: str = "") -> "Payload":
        found = written.followed()
        if found.raw("schema").present:
            written, schema_format = found.raw("schema"), found.text("schemaFormat")
        return cls(written, language(schema_format, written.followed().value))

    def parse(self, *, validate: bool = False) -> Schema | None:
        """For Avro and Protobuf, unless the schema is behind a reference that was not given."""
        spot = self.spot.followed()
        if self.language not in PARSED or spot.reference or not spot.present:
            return None
        text = spot.value if self.language == "PROTOBUF" and isinstance(spot.value, str) else jsontext.dumps(spot.value)
        return schema_class(self.language).parse(text, {}, validate=validate)


class Message(NamedTuple):
    spot: Spot
    payload: Payload
    headers: Payload
    content_type: str


class Channel(NamedTuple):
    address: str
    spot: Spot
    messages: dict[str, Message]


def channels(root: Spot, *, version_2: bool) -> dict[str, Channel]:
    """By address, without the names of its parameters. Channels that share an address are one."""
    found: dict[str, Channel] = {}
    for key, spot in root.at("channels").entries():
        address = spot.text("address") or key
        channel = found.setdefault(re.sub(r"\{[^{}]*\}", "{}", address), Channel(address, spot, {}))
        for name, each in _messages_2(spot) if version_2 else spot.at("messages").entries():
            if name in channel.messages and channel.messages[name].spot.steps != each.steps:
                name = f"{name} {len(channel.messages) + 1}"
            channel.messages[name] = message(each)
    return found


def _messages_2(channel: Spot) -> Iterator[tuple[str, Spot]]:
    for action in ("publish", "subscribe"):
        given = channel.at(action, "message")
        for each in given.at("oneOf").elements() if given.raw("oneOf").present else [given] * given.present:
            component = each.steps[-1] if each.steps[:1] == ("components",) else action
            yield each.text("messageId") or each.text("name") or component, each


def message(spot: Spot) -> Message:
    layers = [spot, *reversed(list(spot.at("traits").elements()))]

    def setting(key: str) -> Spot:
        return next((layer for layer in layers if layer.raw(key).present), spot)

    root = spot._replace(value=spot.root, steps=())
    # A message behind a reference that was not given is known only by that address.
    payload = spot if spot.reference else spot.raw("payload")
    return Message(
        spot,
        Payload.of(payload, setting("schemaFormat").text("schemaFormat")),
        Payload.of(setting("headers").raw("headers")),
        setting("contentType").text("contentType") or root.text("defaultContentType"),
    )
