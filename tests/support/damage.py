"""Records with every kind of field, and many ways to damage them."""

import io
import json
from typing import NamedTuple

import fastavro
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


class Rich(NamedTuple):
    """Two versions, of which the new one reads only some records of the old."""

    old: str
    new: str
    deserializer: object
    """Of a client: the stock one, with the new version as its reader."""
    payload: object
    """Of a random source: a valid record of the old version, as it follows the schema ID."""
    oddities: list


def _avro(states, note, count):
    line = {"type": "record", "name": "Line", "fields": [{"name": "count", "type": count}]}
    types = {
        "id": {"type": "string", "logicalType": "uuid"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "state": {"type": "enum", "name": "State", "symbols": states},
        "note": note,
        "lines": {"type": "array", "items": line},
        "prices": {"type": "map", "values": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
        "hash": {"type": "fixed", "name": "Hash", "size": 2},
        "paid": "boolean",
    }
    return {"type": "record", "name": "Order", "fields": [{"name": name, "type": each} for name, each in types.items()]}


_OLD_AVRO = _avro(["NEW", "PAID", "LOST"], ["null", "string", "int"], "int")
_NEW_AVRO = json.dumps(_avro(["PAID", "NEW"], ["null", "string"], "long"))


def _avro_payload(chance):
    value = {
        "id": "0b8e4f3a-55aa-4c1d-9e0f-123456789abc",
        "at": chance.getrandbits(41),
        "state": chance.choice(["NEW", "PAID"] * 4 + ["LOST"]),
        "note": chance.choice([None, "größer"] * 4 + [7]),
        "lines": [{"count": chance.getrandbits(20)} for _ in range(chance.randrange(3))],
        "prices": {"€": b"\1\2"},
        "hash": b"ab",
        "paid": True,
    }
    fastavro.schemaless_writer(body := io.BytesIO(), _OLD_AVRO, value)
    return body.getvalue()


def _json(**more):
    line = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 0}}, "required": ["count"]}
    properties = {
        "id": {"type": "integer"},
        "mail": {"type": "string", "format": "email", "maxLength": 12},
        "price": {"type": "number"},
        "lines": {"type": "array", "items": {"$ref": "#/definitions/line"}},
    }
    return json.dumps(
        {"title": "Order", "type": "object", "properties": properties, "definitions": {"line": line}} | more
    )


_NEW_JSON = _json(required=["id", "price"], maxProperties=5)


def _json_payload(chance):
    lines = [{"count": chance.randrange(99)} for _ in range(chance.randrange(3))]
    value = {"id": chance.getrandbits(40), "mail": "é@b.example", "lines": lines}
    return json.dumps(value | ({"price": 9.5} if chance.randrange(8) else {}), ensure_ascii=False).encode()


_JSON_ODDITIES = [
    *(b'{"price": 1, "id": %s}' % id for id in (b"1.0", b"1e2", b"1.5", b"01", b"true", b"-0", b"9" * 30, b'"1"')),
    *(b'{"id": 1, "price": %s}' % price for price in (b"1e999", b"NaN", b"-Infinity", b"1.", b"1e-999", b"null")),
    *(b'{"id": 1, "price": 1, "mail": "%s"}' % mail for mail in (b"\\ud800", b"\xed\xa0\x80", b"\n", b"\\u0000")),
    *(
        b'{"id": 1, "price": 1, %s}' % more
        for more in (b'"id": "a"', b'"id": 2', b"", b'"a": ' + b"[" * 200 + b"]" * 200)
    ),
    *('{"id": 1, "price": 1}'.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le")),
    *(b' {"id": 1, "price": 1}' + end for end in (b"\r\n", b"{}", b"\0")),
    *(b"null", b"[]", b"{'id': 1}"),
]


def _proto(note, line, counts):
    return f"""syntax = "proto3";
        message Order {{
            int64 id = 1; {note} note = 2; {line} line = 3; repeated {counts} counts = 4; double price = 5;
        }}
        message Line {{ string name = 1; }}"""


_NEW_DESCRIPTOR = """name: "order.proto" syntax: "proto3"
    message_type {
        name: "Order"
        field { name: "id" number: 1 type: TYPE_INT64 }
        field { name: "note" number: 2 type: TYPE_STRING }
        field { name: "line" number: 3 type: TYPE_MESSAGE type_name: ".Line" }
        field { name: "counts" number: 4 type: TYPE_FIXED32 label: LABEL_REPEATED }
        field { name: "price" number: 5 type: TYPE_DOUBLE }
    }
    message_type { name: "Line" field { name: "name" number: 1 type: TYPE_STRING } }"""


def _proto_deserializer(client):
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_NEW_DESCRIPTOR, descriptor_pb2.FileDescriptorProto()))
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))
    return ProtobufDeserializer(order, schema_registry_client=client)


def _proto_payload(chance):
    note = chance.choice(["größer".encode()] * 8 + [b"\xff"])
    line = chance.choice([b"\n\3pen"] * 8 + [b"\n\7pen"])
    counts = chance.choice([b"\1\2\3\4"] * 8 + [b"\1"])
    sized = b"".join(bytes([number << 3 | 2, len(each)]) + each for number, each in enumerate((note, line, counts), 2))
    return b"\0\x08\x96\1" + sized + b"\x29" + chance.randbytes(8)


_PROTO_ODDITIES = [
    *(indexes + b"\x08\1" for indexes in (b"\2\0", b"\2\x0a", b"\4\0\0", b"\1", b"\xff" * 6)),
    *(b"\0" + body for body in (b"", b"\0", b"\x08" + b"\xff" * 10 + b"\1", b"\x7b\x7c", b"\x7b", b"\x0f", b"\x0a\0")),
]

RICH = {
    "AVRO": Rich(
        json.dumps(_OLD_AVRO),
        _NEW_AVRO,
        lambda client: AvroDeserializer(client, _NEW_AVRO),
        _avro_payload,
        [b"\xff" * 40],
    ),
    "JSON": Rich(
        _json(),
        _NEW_JSON,
        lambda client: JSONDeserializer(_NEW_JSON, schema_registry_client=client),
        _json_payload,
        _JSON_ODDITIES,
    ),
    "PROTOBUF": Rich(
        _proto("bytes", "bytes", "int32"),
        _proto("string", "Line", "fixed32"),
        _proto_deserializer,
        _proto_payload,
        _PROTO_ODDITIES,
    ),
}


def damaged(format, id, chance, count):
    """Records of the old version, of which most are cut, spliced or otherwise spoilt, in the payload or the frame."""
    rich, prefix = RICH[format], b"\0" + id.to_bytes(4)
    yield from (prefix + each for each in rich.oddities)
    yield from (None, b"", b"\0", prefix[:4], prefix, b"\1" + bytes(16), bytes(12))
    for _ in range(count):
        data = rich.payload(chance)
        at, byte = chance.randrange(len(data)), chance.randbytes(1)
        in_payload = [
            data,
            data[:at],
            data[at:],
            data + data,
            data + byte,
            data[:at] + data[at + 1 :],
            data[:at] + byte + data[at:],
            data[:at] + byte + data[at + 1 :],
            data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :],
            chance.randbytes(len(data)),
            prefix + data,
            RICH[chance.choice(list(RICH))].payload(chance),
        ]
        in_frame = [byte + prefix[1:] + data, b"\0\x7f" + prefix[2:] + data, b"\3" + data]
        yield chance.choice([*(prefix + each for each in in_payload), *in_frame])
