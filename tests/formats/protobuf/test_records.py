from pathlib import Path

import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st

from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.formats.protobuf.schema import ProtobufSchema
from tests.support.properties import examples
from tests.support.protoc import compile_set, record_class

TEXT = (Path(__file__).parent / "files/proto3.proto").read_text()
SHOP = ProtobufSchema.parse(TEXT, {})
STRICT = ProtobufSchema.parse(
    "message A { required int32 id = 1; optional A next = 2; optional E e = 3; optional string note = 4;"
    "repeated E es = 5 [packed = true]; optional google.protobuf.BytesValue blob = 6;"
    "optional google.protobuf.DoubleValue rate = 7; } enum E { ONE = 1; }",
    {},
)


def test_a_sample_is_natural_and_round_trips():
    sample, codec = SHOP.sample(), SHOP.codec()
    assert (sample["email"], sample["created_at"]) == ("ada@example.com", "2025-03-14T09:30:00Z")
    data = codec.encode(sample)
    codec.validate(data)
    assert codec.decode(data) == sample
    oracle = record_class(compile_set(TEXT).file, "shop.Order")
    assert oracle.FromString(data) == json_format.ParseDict(sample, oracle())


def test_a_message_is_chosen_by_name_with_or_without_its_package():
    assert SHOP.sample("Order.Line") == SHOP.sample("shop.Order.Line") != SHOP.sample()
    with pytest.raises(InvalidValue, match=r"no message 'Nothing'; it has shop\.Order"):
        SHOP.codec("Nothing")


def test_camel_case_names_are_accepted():
    assert SHOP.codec().encode({"bySku": {"a": {}}}) == SHOP.codec().encode({"by_sku": {"a": {}}})


@pytest.mark.parametrize(
    ("schema", "value", "path"),
    [
        (SHOP, {"id": 7}, "id"),
        (SHOP, {"colour": "red"}, "colour"),
        (SHOP, {"lines": [{}, {"quantity": "many"}]}, "lines[1].quantity"),
        (SHOP, {"lines": 3}, "lines"),
        (SHOP, {"by_sku": {"a": {"weight": []}}}, "by_sku[a].weight"),
        (SHOP, {"replaces": {"created_at": "noon"}}, "replaces.created_at"),
        (SHOP, {"replaces": 5}, "replaces"),
        (SHOP, {"replaces": []}, "replaces"),
        (SHOP, {"voucher": "LOST"}, "voucher"),
        (SHOP, {"lines": [{"weight": True}]}, "lines[0].weight"),
        (SHOP, {"lines": [{"sku": "ab!cd"}]}, "lines[0].sku"),
        (SHOP, {"card": "1", "voucher": "PAID"}, ""),
        (SHOP, [], ""),
        (STRICT, {"id": 1, "next": {}}, "next.id"),
        (STRICT, {"id": 1, "blob": "!!"}, "blob"),
        (STRICT, {"id": 1, "rate": True}, "rate"),
    ],
)
@pytest.mark.filterwarnings("ignore:Bool value")
def test_a_value_that_does_not_fit_names_its_field(schema, value, path):
    with pytest.raises(InvalidValue) as raised:
        schema.codec().encode(value)
    assert raised.value.path == path


@pytest.mark.parametrize(
    ("schema", "data", "error"),
    [
        (SHOP, b"\xf8\x07\x01", "Order has no field number 127"),
        (SHOP, b"\x08\x01", "id: expected length-delimited data, but found a varint"),
        (SHOP, b"\x1a\x02\x20\x01", "lines: Line has no field number 4"),
        (SHOP, b"\x22\x04\x12\x02\x20\x01", "by_sku.value: Line has no field number 4"),
        (SHOP, b"\x0a\x05ab", "id: the record ends in the middle of the value"),
        (SHOP, b"\x0a\x01\xff", "id: the string is not UTF-8"),
        (SHOP, b"\x00", "the bytes are not Protobuf"),
        (STRICT, b"", "id: this required field is missing"),
        (STRICT, b"\x08\x01\x18\x02", "e: E has no constant 2"),
        (STRICT, b"\x08\x01\x2a\x02\x01\x02", "es: E has no constant 2"),
    ],
)
def test_validation_refuses_what_the_runtime_lets_through(schema, data, error):
    with pytest.raises(InvalidValue) as raised:
        schema.codec().validate(data)
    assert str(raised.value) == error


def test_validation_takes_any_valid_encoding():
    codec = SHOP.codec("Limits")
    unpacked_and_repeated = b"\x10\x01\x10\x02\x08\x05\x08\x00"
    codec.validate(unpacked_and_repeated)
    assert codec.decode(unpacked_and_repeated) == {"sizes": [1, 2]}


def test_decoding_skips_unknown_fields_as_consumers_do():
    assert SHOP.codec().decode(b"\x0a\x01a\xf8\x07\x01") == {"id": "a"}


def test_a_proto2_string_that_is_not_text_has_no_json_form():
    with pytest.raises(InvalidValue, match="note: the string is not UTF-8"):
        STRICT.codec().decode(b"\x08\x01\x22\x01\xff")


def test_damaged_records_raise_only_invalid_value():
    codec, refused = SHOP.codec(), []
    whole = codec.encode(SHOP.sample())

    @examples(1500)
    @given(st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=1))
    def check(place, byte):
        for read in (codec.validate, codec.decode):
            try:
                read(whole[:place] + byte + whole[place + 1 :])
            except InvalidValue:
                refused.append(place)

    check()
    assert len(refused) > 500


def test_a_message_that_requires_itself_has_no_sample():
    with pytest.raises(InvalidSchema, match="nest without end"):
        ProtobufSchema.parse("message A { required A a = 1; }", {}).sample()


def test_a_chain_of_messages_too_long_for_the_runtime_is_a_clear_error():
    text = "".join(f"message M{n} {{ optional M{(n + 1) % 3000} next = 1; }}" for n in range(3000))
    with pytest.raises(InvalidSchema, match="longer chain"):
        ProtobufSchema.parse(text, {}).codec()


@pytest.mark.parametrize(
    "body",
    [
        "option features.field_presence = LEGACY_REQUIRED; message A { repeated int32 a = 1; }",
        "message A { map<string, A> a = 1 [features.field_presence = LEGACY_REQUIRED]; }",
    ],
)
def test_a_required_list_never_reaches_the_runtime(body):
    with pytest.raises(InvalidSchema, match="only on a singular field"):
        ProtobufSchema.parse(f'edition = "2023"; {body}', {}).codec()


def test_a_misshapen_map_entry_never_reaches_the_runtime():
    text = "message A { repeated B b = 1; } message B { option map_entry = true; int32 key = 9; A value = 2; }"
    with pytest.raises(InvalidSchema, match="key = 1 and value = 2"):
        ProtobufSchema.parse(text, {}).codec()
