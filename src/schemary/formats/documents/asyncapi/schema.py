"""The AsyncAPI format."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Self

from schemary.formats.documents.apidoc.bundle import Problem
from schemary.formats.documents.apidoc.outline import schema_rows, unique
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.asyncapi.channels import Channel, Message, Messaging, Payload, channels, message
from schemary.formats.documents.asyncapi.specification import SPECIFICATIONS
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction
from schemary.formats.schema import Field


class AsyncApiSchema(ApiSchema):
    format = "ASYNCAPI"
    foreign_references = ("JSON", "AVRO", "PROTOBUF", "OPENAPI")
    version_keys = ("asyncapi",)
    specifications = SPECIFICATIONS

    @cached_property
    def channels(self) -> dict[str, Channel]:
        return channels(self.root, version_2=self.version.startswith("2"))

    @cached_property
    def named_messages(self) -> dict[str, Message]:
        return {name: message(cursor) for name, cursor in self.root.at("components", "messages").entries()}

    def problems(self) -> Iterator[Problem]:
        used = (each for channel in self.channels.values() for each in channel.messages.values())
        payloads = {
            each.payload.cursor.followed().steps: each.payload for each in (*used, *self.named_messages.values())
        }
        for steps, payload in payloads.items():
            try:
                payload.parse(validate=True)
            except InvalidSchema as error:
                yield Problem(f"the {payload.language} payload is not valid: {error}", steps)

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        from schemary.formats.documents.asyncapi.compare import compare

        return compare(self._messaging(), earlier._messaging(), direction, lenient=lenient, explain=explain)

    def _messaging(self) -> Messaging:
        return Messaging(self, self.channels, self.named_messages)

    def fields(self) -> list[Field]:
        return unique(self._rows())

    def _rows(self) -> Iterator[Field]:
        spelled_out: set[tuple[str, ...]] = set()
        for channel in self.channels.values():
            yield Field(channel.address, "channel", doc=channel.cursor.text("description") or None)
            for name, each in channel.messages.items():
                path = f"{channel.address}.{name}"
                # A message that several channels share is spelled out under the first.
                if each.cursor.steps in spelled_out:
                    yield Field(path, "message", 1)
                else:
                    yield from _message_rows(each, path, 1)
                spelled_out.add(each.cursor.steps)
        for name, each in self.named_messages.items():
            if each.cursor.steps not in spelled_out:
                yield from _message_rows(each, name, 0)
        schemas = self.root.at("components", "schemas")
        for name, _ in schemas.entries():
            yield from _payload_rows(Payload.of(schemas.raw(name)), name, 0)


def _message_rows(given: Message, path: str, depth: int) -> Iterator[Field]:
    yield Field(path, "message", depth, doc=given.cursor.text("summary") or given.cursor.text("description") or None)
    for part, payload in (("headers", given.headers), ("payload", given.payload)):
        if payload.cursor.present:
            yield from _payload_rows(payload, f"{path}.{part}", depth + 1)


def _payload_rows(payload: Payload, path: str, depth: int) -> Iterator[Field]:
    if payload.language == "JSON" or payload.cursor.reference:
        yield from schema_rows(payload.cursor, path, depth)
        return
    yield Field(path, payload.language, depth)
    with suppress(InvalidSchema):
        for row in parsed.fields() if (parsed := payload.parse()) else ():
            yield row._replace(path=f"{path}.{row.path}", depth=row.depth + depth + 1)
