import pytest

from schemary.formats.effort import NotQuick, TimeBudget
from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.formats.protobuf.compat import examples
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.protobuf.wire import delimited

ENTRY = "message E { option map_entry = true; optional string key = 1; optional int32 value = 2; }"


def parse(text, **options):
    return ProtobufSchema.parse(text, {}, **options)


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        (100, lambda n: "message M {" * n + "}" * n),
        (100, lambda n: "option (o) = " + "{a" * (n - 1) + "{" + "}" * n + ";"),
        (2000, lambda n: f"package p; message {'M' * (n - 2)} {{}}"),
        (2000, lambda n: f"package {'p' * n};"),
        (100, lambda n: f"package p{'.p' * n};"),
        (100, lambda n: f"option (o){'.a' * n} = 1;"),
        (20, lambda n: f"message M {{ extensions {', '.join(map(str, range(1, n + 1)))} [(o) = 1]; }}"),
    ],
)
def test_a_schema_works_at_each_limit_and_is_refused_past_it(limit, text):
    schema = parse(text(limit))
    assert parse(schema.normalized()).render("serialized")
    with pytest.raises(InvalidSchema, match=str(limit)):
        parse(text(limit + 1))


def explained(*types):
    """A comparison in which each field changes from int64 to one of these."""
    old, new = (
        parse("message M {" + "".join(f"optional {type} f{n} = {n};" for n, type in enumerate(side, 1)) + "}")
        for side in (["int64"] * len(types), types)
    )
    return new.compare(old, "backward", explain=True)


def test_only_the_first_200_findings_get_examples(monkeypatch):
    monkeypatch.setattr(examples, "MAX_SECONDS", 60)
    comparison = explained(*["string"] * 199, "int32", "int32")
    assert all(finding.example for finding in comparison.findings[:200])
    assert "stops after 200 findings" in comparison.findings[200].no_example


def test_the_search_for_examples_stops_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(examples, "MAX_SECONDS", -1)
    assert "0.5 seconds" in explained("string").findings[0].no_example


def test_a_record_may_hold_messages_100_deep():
    codec = parse("message M { optional M m = 1; }").codec()
    value, data = {}, b""
    for _ in range(100):
        value, data = {"m": value}, delimited(1, data)
    codec.validate(data)
    assert (codec.encode(value), codec.decode(data)) == (data, value)
    for work, deeper in ((codec.encode, {"m": value}), (codec.decode, delimited(1, data))):
        with pytest.raises(InvalidValue, match="nested more than 100 deep"):
            work(deeper)


def test_a_fault_is_named_within_the_first_20_000_fields():
    codec = parse("message M { repeated int32 a = 1; }").codec()
    for before, error in ((19_999, "has no field number 2"), (20_000, "the bytes are not a M record")):
        with pytest.raises(InvalidValue, match=error):
            codec.validate(b"\x08\x01" * before + b"\x10\x01")


def requiring(name, count, type):
    return f"message {name} {{" + "".join(f"required {type} f{n} = {n};" for n in range(1, count + 1)) + "}"


def test_a_sample_may_hold_20_000_required_values():
    thousand = requiring("Part", 20, "Leaf") + requiring("Leaf", 49, "bool")
    assert len(parse(requiring("M", 20, "Part") + thousand).sample()) == 20
    with pytest.raises(InvalidSchema, match="too far for a sample"):
        parse(requiring("M", 21, "Part") + thousand).sample()


def test_the_runtime_builds_messages_with_up_to_63_required_fields():
    assert len(parse(requiring("M", 63, "bool")).sample()) == 63
    with pytest.raises(InvalidSchema, match="Too many required fields"):
        parse(requiring("M", 64, "bool")).sample()


@pytest.mark.parametrize("body", ["optional int32 a = 9223372036854775808;", "extensions 4294967296;"])
def test_an_imported_number_that_no_descriptor_holds_is_a_clear_error(body):
    schema = parse(f"message M {{ {body} }}", validate=False)
    for work in (schema.codec, schema.sample, lambda: schema.render("serialized")):
        with pytest.raises(InvalidSchema, match="no descriptor can hold"):
            work()


@pytest.mark.parametrize(
    "use",
    [
        "message M { oneof o { E e = 1; } }",
        "message M { map<string, E> e = 1; }",
        "message M { extensions 1; } extend M { repeated E e = 1; }",
        "service S { rpc Get (E) returns (E); }",
    ],
)
def test_a_map_entry_is_refused_where_no_map_can_stand(use):
    with pytest.raises(InvalidSchema, match="E is a map's entry"):
        parse(ENTRY + use)


def test_a_records_messages_may_claim_512_mb():
    # With 2,047 fields, each message counts as 32 KB.
    fields = "".join(f"bool f{n} = {n};" for n in range(3, 2048))
    codec = parse(f'syntax = "proto3"; message M {{ repeated M m = 1; string text = 2; {fields} }}').codec()
    codec.validate(b"\n\0" * 16_384)
    assert codec.decode(codec.encode({"m": [{}], "text": "\n" * 100_000}))["m"] == [{}]
    for read in (codec.validate, codec.decode):
        with pytest.raises(InvalidValue, match="512 MB of memory"):
            read(b"\n\0" * 16_385)


def test_a_record_that_looks_too_large_is_cleared_if_it_has_up_to_200_000_fields():
    fields = "".join(f"bool f{n} = {n};" for n in range(3, 2048))
    codec = parse(f'syntax = "proto3"; message M {{ M m = 1; repeated int32 n = 2; {fields} }}').codec()
    # The number 10 is also the tag of a message.
    codec.validate(b"\x10\n" * 200_000)
    with pytest.raises(InvalidValue, match="512 MB of memory"):
        codec.validate(b"\x10\n" * 200_001)


def test_a_deadline_stops_linking_and_keeps_schemas_from_the_runtime():
    text = "message M { optional M next = 1; }"
    with pytest.raises(NotQuick), TimeBudget(-1):
        parse(text)
    schema = parse(text)
    with pytest.raises(NotQuick), TimeBudget(60):
        schema.codec()
    assert schema.codec().decode(b"") == {}
