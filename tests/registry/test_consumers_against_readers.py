"""Whom a change is said to break, against what real readers make of a record that the new version wrote."""

import io
import json
from itertools import count
from random import Random
from typing import NamedTuple

import fastavro
import jsonschema
import pytest
from fastavro.read import SchemaResolutionError
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

from schemary.api.consumers import ReaderRequest
from schemary.registry.consumers import declaring
from schemary.registry.subjects import admission, registering
from schemary.registry.subjects.proposals import Proposal
from tests.support.protoc import compile_set, record_class

CHANGES = 60


class Field(NamedTuple):
    number: int
    """Unique in the whole schema, and kept by every edit."""
    name: str
    kind: str
    members: tuple = ()
    repeated: bool = False
    optional: bool = False


def random_fields(random, numbers, depth=0):
    def field():
        number, kind = next(numbers), random.choice(["int", "text", "record"][: 3 if depth < 2 else 2])
        members = random_fields(random, numbers, depth + 1) if kind == "record" else ()
        return Field(number, f"f{number}", kind, members, repeated=random.random() < 0.25)

    return tuple(field() for _ in range(random.randint(2, 4)))


def projected(random, fields):
    chosen = random.sample(fields, random.randint(1, len(fields) - 1))
    return tuple(
        each._replace(members=each.members and projected(random, each.members), optional=random.random() < 0.5)
        for each in chosen
    )


def edited(random, fields, numbers):
    at = random.randrange(len(fields))
    field = fields[at]
    if field.members and random.random() < 0.6:
        replacement = [field._replace(members=edited(random, field.members, numbers))]
    else:
        other = field._replace(kind="int" if field.kind == "text" else "text", members=())
        added = Field(number := next(numbers), f"f{number}", "text")
        replacement = random.choice([[], [], [other], [field._replace(name="renamed")], [added, field], [added]])
    return (*fields[:at], *replacement, *fields[at + 1 :])


def record_of(fields):
    def value(field):
        one = {"int": field.number, "text": f"text {field.number}"}.get(field.kind) or record_of(field.members)
        return [one] if field.repeated else one

    return {field.name: value(field) for field in fields}


def sees_all(reader, seen):
    """Whether each field that it declares holds the value that stands for that field."""
    for field in reader:
        value = seen.get(field.name) if isinstance(seen, dict) else None
        value = (value or [None])[0] if field.repeated else value
        expected = field.number if field.kind == "int" else f"text {field.number}"
        if not (sees_all(field.members, value) if field.members else value == expected):
            return False
    return True


def avro(fields, name="Order"):
    def described(field):
        kind = {"int": "int", "text": "string"}.get(field.kind) or avro(field.members, f"T{field.number}")
        kind = {"type": "array", "items": kind} if field.repeated else kind
        return {"name": field.name} | ({"type": ["null", kind], "default": None} if field.optional else {"type": kind})

    return {"type": "record", "name": name, "fields": list(map(described, fields))}


def read_avro(writer, reader):
    data = io.BytesIO()
    fastavro.schemaless_writer(data, avro(writer), record_of(writer))
    try:
        return fastavro.schemaless_reader(io.BytesIO(data.getvalue()), avro(writer), avro(reader))
    except SchemaResolutionError:
        return None


def json_schema(fields):
    def described(field):
        kind = {"int": {"type": "integer"}, "text": {"type": "string"}}.get(field.kind) or json_schema(field.members)
        return {"type": "array", "items": kind} if field.repeated else kind

    required = [field.name for field in fields if not field.optional]
    return {"type": "object", "properties": {field.name: described(field) for field in fields}, "required": required}


def read_json(writer, reader):
    return record_of(writer) if jsonschema.Draft7Validator(json_schema(reader)).is_valid(record_of(writer)) else None


def messages(fields, name="Order"):
    lines = [
        f"{'repeated ' * field.repeated}{ {'int': 'int32', 'text': 'string'}.get(field.kind, f'T{field.number}') } "
        f"{field.name} = {field.number};"
        for field in fields
    ]
    inner = [messages(field.members, f"T{field.number}") for field in fields if field.kind == "record"]
    return "\n".join([f"message {name} {{ {' '.join(lines)} }}", *inner])


def proto(fields):
    return f'syntax = "proto3";\n{messages(fields)}\n'


def read_proto(writer, reader):
    written, read = (record_class(compile_set(proto(each)).file, "Order") for each in (writer, reader))
    try:
        return MessageToDict(read.FromString(written(**record_of(writer)).SerializeToString()))
    except DecodeError:
        return None


FORMATS = {
    "AVRO": (lambda fields: json.dumps(avro(fields)), read_avro),
    "JSON": (lambda fields: json.dumps(json_schema(fields)), read_json),
    "PROTOBUF": (proto, read_proto),
}


@pytest.mark.parametrize("format", FORMATS)
def test_exactly_the_consumers_that_a_real_reader_fails_are_named(registry, format):
    text, read = FORMATS[format]
    registry.configure("", compatibility_level="NONE")
    outcomes = set()
    for seed in range(CHANGES):
        random, numbers, subject = Random(seed), count(1), f"orders-{seed}"
        old = random_fields(random, numbers)
        registry.run(registering.register, subject, Proposal(text(old), format))
        readers = {name: projected(random, old) for name in ("billing", "search", "shipping")}
        for name, reader in readers.items():
            assert not registry.run(declaring.declare, subject, name, ReaderRequest(text(reader), format)).unwritten
        new = edited(random, old, numbers)
        broken = {name for name, reader in readers.items() if not sees_all(reader, read(new, reader))}
        for explain in (False, True):
            findings = registry.run(admission.check, subject, Proposal(text(new), format), None, explain=explain)[
                1
            ].findings
            assert {finding.consumer for finding in findings} == broken, seed
        assert {finding.consumer for finding in findings if finding.example} == broken, seed
        outcomes.add(len(broken))
    assert outcomes >= {0, 1, 2}
