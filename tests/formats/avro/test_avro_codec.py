import datetime
import json
from decimal import Decimal

import pytest

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import InvalidSchema, InvalidValue
from tests.support.avro_schemas import apache_read, array, decimal, enum, fixed, parse, record

HUGE = b"\xfe" + b"\xff" * 7 + b"\x7f"
UUID = "3f2b8c1e-7d4a-4e9b-a6c5-1b0d9e8f7a62"


def clock(name):
    return {"type": "int" if name in ("date", "time-millis") else "long", "logicalType": name}


def test_a_sample_looks_real_and_is_valid():
    schema = parse(record(email=["null", "string"], price=decimal(9, 2), day=clock("date"), next=["null", "Order"]))
    assert schema.sample() == {"email": "ada@example.com", "price": "19.99", "day": "2025-03-14", "next": None}
    read = apache_read(schema.codec().encode(schema.sample()), schema)
    assert (read["price"], read["day"]) == (Decimal("19.99"), datetime.date(2025, 3, 14))


def test_a_sample_ends_even_when_the_first_branch_recurses():
    schema = parse(record("Sum", left=["Sum", record("Leaf", n="int")], right=["Sum", "Leaf"]))
    assert schema.sample() == {"left": {"n": 42}, "right": {"n": 42}}
    with pytest.raises(InvalidSchema, match="always holds another"):
        parse(record(next="Order")).sample()


@pytest.mark.parametrize(
    ("schema", "natural", "raw"),
    [
        (clock("date"), "1969-12-31", -1),
        (clock("time-millis"), "00:00:01.500", 1500),
        (clock("timestamp-millis"), "1969-12-31T23:59:59.999Z", -1),
        (clock("timestamp-nanos"), "1970-01-01T00:00:01.000000007Z", 1_000_000_007),
        (clock("local-timestamp-micros"), "1970-01-01T00:01:00", 60_000_000),
        (clock("timestamp-millis"), 2**62, 2**62),
        (decimal(4, 2), "-1.28", "-128e-2"),
        (decimal(4, 2), "19.99", 19.99),
        (fixed(3, logicalType="decimal", precision=4, scale=2), "-0.01", -0.01),
        (fixed(16, logicalType="uuid"), UUID, UUID.upper()),
        (clock("timestamp-millis"), "2025-03-14T09:30:00Z", "2025-03-14T10:30:00+01:00"),
        ("float", 19.99, 19.99),
        ("double", "NaN", float("nan")),
        ("long", -(2**63), -(2**63)),
        (["null", "string"], "a", {"string": "a"}),
        (["null", record("shop.A", n="int")], {"n": 1}, {"shop.A": {"n": 1}}),
        (["int", "long", "double"], 2**40, {"long": 2**40}),
        (["int", "long"], {"long": 1}, {"long": 1}),
        ([record("A", n="int"), record("B", n="string")], {"n": "x"}, {"B": {"n": "x"}}),
        (["null", {"type": "map", "values": "null"}], {"map": {"null": None}}, {"map": {"null": None}}),
        ([fixed(1, f"F{n}") for n in range(70)], {"F69": "a"}, {"F69": "a"}),
        (record(a=(decimal(4, 2), "1"), b=(["null", "int"], 3)), {"a": "0.49", "b": 3}, {}),
    ],
)
def test_either_form_encodes_alike_and_decodes_to_the_plain_one(schema, natural, raw):
    codec = parse(schema).codec()
    assert codec.encode(natural) == codec.encode(raw)
    assert codec.decode(codec.encode(raw)) == natural


@pytest.mark.parametrize(
    ("schema", "value", "complaint"),
    [
        (
            record(items=array(record("I", n="int"))),
            {"items": [{"n": 1}, {"n": "2"}]},
            'items[1].n: expected a whole number, got "2"',
        ),
        (record(email="string"), {"emial": "a"}, 'emial: the record Order has no such field; did you mean "email"?'),
        (record(note=["null", "string"]), {}, "note: the field is missing, and has no default"),
        (["null", record("A", n="int"), record("B", m="int")], {"m": None}, "m: expected a whole number"),
        (["int", "string"], True, "expected int | string, got true"),
        ("int", 2**31, "does not fit in the 32 bits"),
        ("float", 1e40, "too large for a float"),
        ("string", "\ud800", "valid Unicode"),
        ("bytes", "€", "U+0000 to U+00FF"),
        (enum("A", "B"), "C", "a symbol of enum Status (A, B)"),
        (fixed(2), "abc", "expected 2 bytes, got 3"),
        (decimal(4, 2), "1.234", "more than 2 digits after the point"),
        (decimal(4, 2), 100, "more than 2 digits before the point"),
        (decimal(18, 2), "19,99", "expected a decimal"),
        (clock("timestamp-millis"), "2025-03-14T09:30:00.0001Z", "finer than"),
        (clock("local-timestamp-millis"), "2025-03-14T09:30:00Z", "expected a local-timestamp-millis"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_field(schema, value, complaint):
    with pytest.raises(InvalidValue) as caught:
        parse(schema).codec().encode(value)
    assert complaint in str(caught.value)


@pytest.mark.parametrize(
    ("schema", "data", "complaint"),
    [
        (record(a="int", b=record("B", c="double")), b"\x02\x00", "b.c: the data ends too early"),
        (record(tags=array("string")), b"\x02\x02\xff\x00", "tags[]: the string is not UTF-8"),
        ("int", b"\x02\x00", "the value ends after 1 bytes, but there are 2"),
        ("int", b"\xff\xff\xff\xff\x1f", "does not fit in 32 bits"),
        ("long", b"\x80" * 10 + b"\x00", "does not fit in 64 bits"),
        ("boolean", b"\x02", "0 or 1"),
        ("bytes", HUGE, "but 0 bytes remain"),
        ("string", b"\x01", "the length is -1"),
        (["null", "int"], b"\x01", "no branch at index -1"),
        (enum("A"), b"\x02", "no symbol at index 1"),
        (array("double"), HUGE, "ends too early"),
        (array("null"), HUGE + b"\x00", "take up no bytes"),
        (array(record()), HUGE + b"\x00", "take up no bytes"),
        (array("int"), b"\x01\x04\x02\x00\x00", "size does not match"),
        (record(next=["null", "Order"]), b"\x02" * 5000 + b"\x00", "nested more than 250 deep"),
    ],
)
@pytest.mark.parametrize("method", ["validate", "decode"])
def test_bad_bytes_are_refused(schema, data, complaint, method):
    with pytest.raises(InvalidValue) as caught:
        getattr(parse(schema).codec(), method)(data)
    assert complaint in str(caught.value)


def test_blocks_with_sizes_are_read():
    assert parse(array("int")).codec().decode(b"\x03\x04\x02\x04\x02\x06\x00") == [1, 2, 3]


def test_names_from_a_schema_never_become_code():
    name = "a'\"] = 1/0 #\n{x}"
    schema = AvroSchema.parse(json.dumps(record(name, **{name: enum(name, name="E" + name)})), {}, validate=False)
    assert schema.codec().decode(b"\x00") == {name: name}
