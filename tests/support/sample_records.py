"""One small schema in each format, with records written by hand."""

import json
from typing import NamedTuple

ID_VALIDATION = {"redpanda.value.schema.id.validation": "true"}
PAYLOAD_VALIDATION = {"schemary.value.payload.validation": "true"}
RULES_VALIDATION = {"schemary.value.rules.validation": "true"}


def prefix(id):
    return b"\0" + id.to_bytes(4)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128, number >> 7])


class Sample(NamedTuple):
    """A schema of one string field. `name` keeps it apart from other tests' schemas."""

    format: str
    name: str

    @property
    def record_name(self):
        return f"shop.{self.name}"

    @property
    def text(self):
        if self.format == "PROTOBUF":
            return f'syntax = "proto3"; package shop; message {self.name} {{ string note = 1; }}'
        if self.format == "JSON":
            fields = {"properties": {"note": {"type": "string"}}, "required": ["note"]}
            return json.dumps({"title": self.record_name, "type": "object", **fields})
        return json.dumps({"type": "record", "name": self.record_name, "fields": [{"name": "note", "type": "string"}]})

    def register(self, api, subject):
        return api.register(subject, self.text, schemaType=self.format)["id"]

    def payload(self, note):
        data = note.encode()
        if self.format == "PROTOBUF":
            return b"\n" + varint(len(data)) + data
        return json.dumps({"note": note}).encode() if self.format == "JSON" else varint(len(data) * 2) + data

    def record(self, id, note="hello"):
        return prefix(id) + (b"\0" if self.format == "PROTOBUF" else b"") + self.payload(note)
