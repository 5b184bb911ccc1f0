"""From JSON text to bytes and back, as `produce` and `consume` do it, judged by readers that share no code with it."""

import io
import json
import struct
from decimal import Decimal, localcontext

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemary.api.confluent import SchemaReply
from schemary.formats.errors import InvalidValue
from schemary.formats.source import Source
from schemary.formats.text import record_json
from schemary.records.decoding import read
from schemary.records.encoding import Encoder
from schemary.records.framing import read_frame, write_id
from schemary.records.record_schema import RecordSchema
from tests.support.avro_schemas import array, decimal, enum, fixed, record
from tests.support.properties import examples
from tests.support.protoc import compile_set, record_class

UUID = {"type": "string", "logicalType": "uuid"}
BIG = {"type": "bytes", "logicalType": "big-decimal"}
DATE, TIME = ({"type": "int", "logicalType": name} for name in ("date", "time-millis"))
MOMENT = {"type": "long", "logicalType": "timestamp-micros"}
PROTO = """
syntax = "proto3";
import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
message M {
  int64 big = 1; uint64 huge = 2; float single = 3; double wide = 4; bytes blob = 5; string first_name = 6; E e = 7;
  map<sint64, string> names = 8; repeated double readings = 9; optional bool flag = 10;
  oneof choice { int32 count = 11; M next = 12; }
  google.protobuf.Timestamp at = 13; google.protobuf.Duration took = 14; google.protobuf.Value free = 15;
  google.protobuf.Int64Value boxed = 16; google.protobuf.Any load = 17;
}
enum E { NEW = 0; PAID = 1; }
"""
M = record_class(compile_set(PROTO).file, "M")


class Topic:
    def __init__(self, format, schema, **options):
        text = schema if format == "PROTOBUF" else json.dumps(schema)
        self.schema = RecordSchema(SchemaReply(id=1), Source(format, text, {}), **options)
        self._prefix = write_id(1) + (b"\0" if format == "PROTOBUF" else b"")

    def produce(self, text):
        return Encoder(self.schema, "value").encode_json(text).removeprefix(self._prefix)

    def consume(self, payload):
        decoded = read([self.schema], read_frame(self._prefix + payload, None, "value"), "value")
        assert decoded.reason is None
        return record_json.dumps(decoded.value).decode()


def by_fastavro(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def exactly(text):
    return json.loads(text, parse_float=Decimal)


LONGS = st.integers(-(2**63), 2**63 - 1)
SINGLES, DOUBLES = st.floats(width=32, allow_nan=False), st.floats(allow_nan=False)
AMOUNTS = st.integers(1 - 10**38, 10**38 - 1).map(lambda number: Decimal(f"{number}e-18"))
BRANCHES = [
    ("null", st.none()),
    ("int", st.integers(-(2**31), 2**31 - 1)),
    ("long", LONGS),
    ("float", SINGLES),
    ("double", DOUBLES),
    ("string", st.sampled_from(["A", "NaN", "19.99", "ab"]) | st.text()),
    ("bytes", st.binary(max_size=3)),
    (enum("A", "NaN"), st.sampled_from(["A", "NaN"])),
    (fixed(2), st.binary(min_size=2, max_size=2)),
    (record("Counts", values=array("int")), st.fixed_dictionaries({"values": st.lists(st.integers(0, 9), max_size=1)})),
    (record("Labels", values=array("string")), st.fixed_dictionaries({"values": st.lists(st.text(), max_size=1)})),
    ({"type": "map", "values": "long"}, st.dictionaries(st.sampled_from(["long", "map", "values", "x"]), LONGS)),
]
ROW = record(
    any=array([branch for branch, _ in BRANCHES]),
    amount=decimal(38, 18),
    either=["string", decimal(38, 18)],
    boxed=fixed(17, "Boxed", logicalType="decimal", precision=38, scale=18),
    day=DATE,
    time=TIME,
    at=MOMENT,
    id=UUID,
)


def labelled(branch, values):
    name = branch if isinstance(branch, str) else branch.get("name", "map")
    return values.map(lambda value: (name, value))


ROWS = st.fixed_dictionaries(
    {
        "any": st.lists(st.one_of([labelled(*pair) for pair in BRANCHES]), max_size=8),
        "amount": AMOUNTS,
        "either": AMOUNTS | AMOUNTS.map(str),
        "boxed": AMOUNTS,
        "day": st.dates(),
        "time": st.integers(0, 86_399_999),
        "at": st.integers(-(6 * 10**16), 2 * 10**17),
        "id": st.uuids(),
    }
)


@pytest.mark.parametrize("numeric_times", [False, True])
def test_what_is_printed_of_an_avro_record_is_written_as_the_same_value(numeric_times):
    topic, schema = Topic("AVRO", ROW, numeric_times=numeric_times), fastavro.parse_schema(ROW)

    def value(data):
        return repr(fastavro.schemaless_reader(io.BytesIO(data), schema, return_named_type=True))

    @examples(150)
    @given(ROWS)
    def check(row):
        with localcontext(prec=60):
            data = by_fastavro(schema, row)
            printed = topic.consume(data)
            assert Decimal(json.loads(printed)["amount"]) == row["amount"]
            assert value(topic.produce(printed)) == value(data)
            # A reader does not tell an int from a long, so the branches are compared as bytes.
            assert topic.produce(printed).startswith(by_fastavro(ROW["fields"][0]["type"], row["any"]))

    check()


NANOS = st.integers(0, 10**9 - 1)
MESSAGES = st.recursive(
    st.fixed_dictionaries(
        {},
        optional={
            "big": LONGS,
            "huge": st.integers(0, 2**64 - 1),
            "single": SINGLES,
            "wide": DOUBLES,
            "blob": st.binary(),
            "first_name": st.text(),
            "e": st.integers(-3, 3),
            "names": st.dictionaries(LONGS, st.text(), max_size=2),
            "readings": st.lists(DOUBLES, max_size=2),
            "flag": st.booleans(),
            "at": st.fixed_dictionaries({"seconds": st.integers(-(6 * 10**10), 2 * 10**11), "nanos": NANOS}),
            "took": st.fixed_dictionaries({"seconds": st.integers(0, 3 * 10**11), "nanos": NANOS}),
            "free": st.fixed_dictionaries({"number_value": st.floats(allow_nan=False, allow_infinity=False)}),
            "boxed": st.fixed_dictionaries({"value": LONGS}),
            "load": st.sampled_from(
                [
                    {"type_url": "x/depot.Crate", "value": b"\xff"},
                    {"type_url": "x/M", "value": b"\x08\1"},
                    {"type_url": "x/M", "value": b"\xff"},
                    {"type_url": "x/google.protobuf.StringValue", "value": b"\n\4abcd"},
                ]
            ),
        },
    ),
    lambda inner: st.fixed_dictionaries({"next": inner}),
    max_leaves=2,
)


def test_what_is_printed_of_a_protobuf_record_is_written_as_the_same_value():
    topic = Topic("PROTOBUF", PROTO)

    @examples(200)
    @given(MESSAGES)
    def check(fields):
        data = M(**fields).SerializeToString(deterministic=True)
        assert M.FromString(topic.produce(topic.consume(data))).SerializeToString(deterministic=True) == data

    check()


NUMBERS = st.builds(
    "{}{}{}".format,
    st.integers(),
    st.sampled_from(["", ".0", ".10", "." + "7" * 25]),
    st.sampled_from(["", "e-7", "E+40", "e-400"]),
)
TEXTS = st.recursive(
    NUMBERS
    | (st.none() | st.booleans() | st.text() | st.floats(allow_nan=False, allow_infinity=False)).map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.text(), inner, max_size=3).map(
            lambda members: "{" + ",".join(f"{json.dumps(key)}: {item}" for key, item in members.items()) + "}"
        )
    ),
    max_leaves=6,
)


def test_what_is_printed_of_a_json_record_is_written_as_the_same_value():
    topic = Topic("JSON", {})

    @examples(200)
    @given(TEXTS)
    def check(text):
        printed = topic.consume(text.encode())
        assert exactly(printed) == exactly(topic.produce(printed)) == exactly(topic.produce(text)) == exactly(text)

    check()


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (decimal(38, 18), "0.123456789012345678", Decimal("0.123456789012345678")),
        (decimal(4, 2), '"1.500"', Decimal("1.5")),
        ("long", "9007199254740993.0", 2**53 + 1),
        ("long", "1e18", 10**18),
        ("double", "0.10000000000000001", 0.1),
        ("float", "19.989999771118164", struct.unpack("f", struct.pack("f", 19.99))[0]),
        (["double", "long"], "9007199254740993", 2**53 + 1),
        (["bytes", "string"], '"a"', "a"),
        ([record("A", v=array("int")), record("B", v=array("string"))], '{"v": ["a"]}', {"v": ["a"]}),
    ],
)
def test_avro_keeps_every_digit(schema, text, value):
    assert fastavro.schemaless_reader(io.BytesIO(Topic("AVRO", schema).produce(text)), schema) == value


def test_a_big_decimal_is_its_digits_and_then_its_scale():
    topic = Topic("AVRO", BIG)
    assert topic.produce('"19.99"') == by_fastavro("bytes", by_fastavro("bytes", b"\x07\xcf") + b"\4")
    assert topic.consume(topic.produce("-12e3")) == '"-12e3"'


@pytest.mark.parametrize(
    ("schema", "text", "complaint"),
    [
        *((decimal(10, 2), json.dumps(typed), "expected a decimal") for typed in ("€3", "¥7", "", " ", "1_0", "٣")),
        (decimal(10, 2), "19.990000000000000001", "digits after the point"),
        (decimal(10, 2), "1e999999999", "digits before the point"),
        ("long", "1.0000000000000000001", "expected a whole number"),
        ("long", "1e999999999", "expected a whole number"),
        ("double", "9007199254740993", "the nearest that it can is 9007199254740992"),
        ("double", "1e-400", "cannot hold"),
        ("double", "1e400", "too large"),
        ("double", "NaN", "needs quotes"),
        ("float", "16777217", "cannot hold"),
        (MOMENT, '"2025-03-14T09:30:00.0000001Z"', "finer than"),
        (MOMENT, '"2025-03-14T09:30.5Z"', "expected a timestamp"),
        (MOMENT, '"2025-03-14+01:00"', "expected a timestamp"),
        (DATE, '"20250314"', "expected a date"),
        (TIME, "86400000", "not a time of day"),
        (UUID, '"7"', "expected a UUID"),
        (fixed(16, logicalType="uuid"), '"not-a-valid-uuid"', "expected a UUID"),
        (record(id=(UUID, "")), "{}", "its default will not do"),
        (record(n="int"), '{"n": 1, "n": 2}', '"n" is given more than once'),
        ([record("A", n="int"), record("B", n="long")], '{"n": 1}', "fits both A and B"),
        ([record("a.A", n="int"), record("b.A", n="int")], '{"A": {"n": 1}}', "no such field"),
        (["string", decimal(4, 2)], '"19.99"', "fits both string and bytes"),
        (["string", "double"], '"NaN"', "fits both"),
        ([DATE, "long"], "5", "fits both"),
    ],
)
def test_avro_refuses_what_is_inexact_or_ambiguous(schema, text, complaint):
    with pytest.raises(InvalidValue, match=complaint):
        Topic("AVRO", schema).produce(text)


def test_unions_within_unions_try_each_value_once():
    schema = record("A", next=["null", "A", record("B", next=["null", "A", "B"], last="int")], last="string")
    value = None
    for _ in range(200):
        value = {"next": value, "last": 1}
    topic = Topic("AVRO", schema)
    text = json.dumps({"next": value, "last": "x"})
    assert json.loads(topic.consume(topic.produce(text))) == json.loads(text)


@pytest.mark.parametrize(
    ("schema", "underlying", "good", "bad"),
    [
        (decimal(4, 2), "bytes", (9999).to_bytes(2), (10_000).to_bytes(2)),
        (decimal(4, 2), "bytes", (-9999).to_bytes(9, signed=True), (-10_000).to_bytes(2, signed=True)),
        (decimal(2, 0), "bytes", b"\x63", b"\x64"),
        (decimal(4, 2), "bytes", b"\0", b""),
        (fixed(3, logicalType="decimal", precision=4), fixed(3), (9999).to_bytes(3), (10_000).to_bytes(3)),
        (BIG, "bytes", b"\2\1\0", b"19.99"),
        (UUID, "string", "3F2B8C1E-7d4a-4e9b-a6c5-1b0d9e8f7a62", "3f2b8c1e"),
        (TIME, "int", 86_399_999, 86_400_000),
        ({"type": "long", "logicalType": "time-micros"}, "long", 0, -1),
    ],
)
def test_validation_refuses_a_value_that_its_logical_type_lacks(schema, underlying, good, bad):
    codec = Topic("AVRO", record(n="int", v=["null", schema])).schema.codec()
    for method in (codec.validate, codec.decode):
        method(b"\2\2" + by_fastavro(underlying, good))
        with pytest.raises(InvalidValue, match=r"^v: "):
            method(b"\2\2" + by_fastavro(underlying, bad))


@pytest.mark.parametrize("big", ["9007199254740993.0", '"9007199254740993.0"', '"9.007199254740993e15"'])
def test_protobuf_keeps_every_digit(big):
    written = M.FromString(Topic("PROTOBUF", PROTO).produce(f'{{"big": {big}, "boxed": {big}}}'))
    assert written.big == written.boxed.value == 2**53 + 1


@pytest.mark.parametrize(
    "members",
    [
        '"big": 1.0000000000000000001',
        '"big": "1_0"',
        '"e": 1.5',
        '"single": 16777217',
        '"wide": "9007199254740993"',
        '"free": {"id": 9007199254740993}',
        '"blob": "abd"',
        '"took": "0.0000000001s"',
        '"at": "2025-03-14T09:30:00.0000000001Z"',
        '"big": 1, "big": 2',
        '"first_name": "a", "firstName": "b"',
        '"names": {"1": "a", "01": "b"}',
        '"load": {"@type": "x/M", "big": 0.5}',
        '"load": {"@type": "x/google.protobuf.Duration", "value": "1s", "more": 1}',
    ],
)
def test_protobuf_refuses_what_is_inexact_or_ambiguous(members):
    with pytest.raises(InvalidValue):
        Topic("PROTOBUF", PROTO).produce(f"{{{members}}}")


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({}, '{"a": {"n": 1, "n": 2}}'),
        ({"type": "integer"}, "1.0000000000000000001"),
        ({"maximum": 2**53}, "9007199254740993"),
    ],
)
def test_json_refuses_what_a_double_or_a_repeated_key_would_hide(schema, text):
    with pytest.raises(InvalidValue):
        Topic("JSON", schema).produce(text)


@pytest.mark.parametrize("union", ["oneOf", "anyOf"])
@pytest.mark.parametrize("tag", [lambda name: {"const": name}, lambda name: {"enum": [name]}])
def test_a_tagged_union_is_faulted_in_the_branch_that_the_tag_names(union, tag):
    card = {"by": tag("card"), "brand": {"enum": ["a", "b"]}, "last": {"type": "string"}}
    topic = Topic("JSON", {union: [{"properties": {"by": tag("cash")}}, {"properties": card}]})
    with pytest.raises(InvalidValue, match=r"^(brand|last): "):
        topic.produce('{"by": "card", "brand": "c", "last": 1}')
