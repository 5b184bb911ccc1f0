import pytest

from schemary.formats.effort import NotQuick, TimeBudget
from schemary.formats.errors import InvalidSchema, InvalidValue
from tests.support.avro_schemas import array, decimal, enum, fixed, parse, record

LONG = parse("long").codec()


def wide(count, type, name="Order"):
    return record(name, **{f"f{n}": type for n in range(count)})


def test_a_namespace_may_have_a_thousand_characters():
    assert parse(record() | {"namespace": "a" * 1000}).name == "a" * 1000 + ".Order"
    with pytest.raises(InvalidSchema, match="over 1,000 characters"):
        parse(record() | {"namespace": "a" * 1001})


def test_a_fixed_may_be_as_large_as_javas_arrays():
    assert "2147483639" in parse(fixed(2_147_483_639)).text
    with pytest.raises(InvalidSchema, match="from 0 to 2147483639"):
        parse(fixed(2_147_483_640))


def test_an_array_seen_before_still_counts_toward_the_depth_of_a_schema():
    def nested(levels):
        return array(nested(levels - 1)) if levels else "int"

    assert parse(nested(100)).text.count("array") == 100
    with pytest.raises(InvalidSchema, match="the limit is 100 levels"):
        parse(nested(101))


def test_checking_defaults_may_take_500_000_steps():
    def schema(branches):
        union = ["null", *(fixed(1, f"F{n}") for n in range(branches - 1))]
        return parse(record(a=(array(union), [None] * 1000)))

    assert schema(501).fields()[0].default
    with pytest.raises(InvalidSchema, match="defaults are too large to check"):
        schema(502)


def test_a_default_of_16_mb_is_filled_in():
    def encode(size):
        return parse(record(a=("string", "x" * (size - 4)))).codec().encode({})

    assert len(encode(2**24)) == 2**24
    with pytest.raises(InvalidValue, match="default is too large"):
        encode(2**24 + 1)


def test_a_decimal_has_at_most_4000_digits():
    codec = parse(decimal(5000, 0)).codec()
    assert codec.decode(codec.encode("9" * 4000)) == "9" * 4000
    with pytest.raises(InvalidValue, match="more than 4,000 digits"):
        codec.encode("9" * 4001)
    with pytest.raises(InvalidValue, match="more than 4,000 digits"):
        codec.decode(parse("bytes").codec().encode((10**4000).to_bytes(1700).decode("latin-1")))


def test_a_sample_may_hold_200_000_values():
    # A fixed counts once, and once more for every 16 bytes.
    assert len(parse(fixed(16 * 199_999)).sample()) == 16 * 199_999
    with pytest.raises(InvalidSchema, match="too large to show"):
        parse(fixed(16 * 200_000)).sample()


@pytest.mark.parametrize(("fields", "without"), [(141, 0), (142, 1)])
def test_examples_stop_after_40_000_values(fields, without):
    # Each example writes every field, and fails to read every field.
    findings = parse(wide(fields, "int")).compare(parse(wide(fields, "long")), "backward", explain=True).findings
    assert len(findings) == fields
    reasons = [finding.no_example for finding in findings if not finding.example]
    assert reasons == ["There are too many findings to give each an example."] * without


@pytest.mark.parametrize(("types", "has_patch"), [(300, True), (301, False)])
def test_a_patch_writes_up_to_300_types(types, has_patch):
    removed = record("Part", **{f"f{n}": enum("A", name=f"E{n}") for n in range(types - 1)})
    (finding,) = parse(record()).compare(parse(record(part=removed)), "forward").findings
    assert bool(finding.patch) == has_patch


def test_a_record_used_again_is_listed_again_for_5000_rows():
    schema = parse(record(first=wide(100, "int", "Part"), **{f"again{n}": "Part" for n in range(51)}))
    paths = {row.path for row in schema.fields()}
    assert {"again49.f99", "again50"} <= paths
    assert "again50.f0" not in paths


def test_a_value_may_be_250_deep():
    codec = parse(record(next=["null", "Order"])).codec()
    deepest = b"\2" * 249 + b"\0"
    assert codec.encode(codec.decode(deepest)) == deepest
    with pytest.raises(InvalidValue, match="more than 250 deep"):
        codec.validate(b"\2" + deepest)


def test_a_value_without_end_is_refused_by_the_encoder():
    endless = {}
    endless["next"] = endless
    with pytest.raises(InvalidValue, match="nested too deeply"):
        parse(record(next=["null", "Order"])).codec().encode(endless)


def test_a_record_may_hold_100_000_values_that_take_no_bytes():
    codec = parse(array("null")).codec()
    assert len(codec.decode(LONG.encode(100_000) + b"\0")) == 100_000
    with pytest.raises(InvalidValue, match="take up no bytes"):
        codec.validate(LONG.encode(100_001) + b"\0")


def test_work_that_can_outgrow_the_text_gives_way_at_a_deadline():
    old, new = parse(record(a="int")), parse(record(a="string"))
    with_defaults = record(a=(["int", "string"], "x"))
    for work in (new.fields, lambda: new.compare(old, "backward"), lambda: parse(with_defaults)):
        with pytest.raises(NotQuick), TimeBudget(-1):
            work()
        assert work()
