"""Changes that the specification resolves, and that a real reader fails on or misreads."""

import pytest

from tests.support.avro_schemas import array, decimal, enum, fixed, parse, patched, record

UUID = {"type": "string", "logicalType": "uuid"}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}


def fields(*rows, name="shop.Order"):
    """Each row is the name of an int field, and then its aliases."""
    return record(name) | {"fields": [{"name": row[0], "type": "int", "aliases": list(row[1:])} for row in rows]}


def debezium(type, name):
    return {"type": type, "connect.name": f"io.debezium.{name}"}


def connect_decimal(scale):
    name = "org.apache.kafka.connect.data.Decimal"
    return {"type": "bytes", "connect.name": name, "connect.parameters": {"scale": str(scale)}}


def small(bits):
    return {"type": "int", "connect.type": f"int{bits}"}


def compare(before, after, direction="backward", **options):
    return parse(after).compare(parse(before), direction, explain=True, **options)


WEB, APP = record("web.Event", id="int"), record("app.Event", id="int")
REFUSED = [
    (fields("a"), fields("a", "ba"), "FIELD_ALIAS_CONFLICT", "/fields/1/aliases", "a: missing"),
    (fields("a"), fields("ba", "ca"), "FIELD_ALIAS_CONFLICT", "/fields/1/aliases", "b: missing"),
    (fields("a"), fields("ba", name="store.Order"), "FIELD_ALIAS_IGNORED", "/name", "b: missing"),
    ([WEB, APP], [WEB | {"aliases": ["app.Event"]}], "TYPE_ALIAS_CONFLICT", "/0/aliases", "aliases turn both"),
    ([WEB, APP], [APP, WEB], "AMBIGUOUS_UNION_BRANCH", "", "web.Event is read as app.Event"),
    (enum("A", name="v1.S"), ["null", enum("A", name="v2.S")], "NAMESPACE_CHANGED", "/1/name", "found v1.S"),
    ([WEB], [record("web.Event", id="string"), APP], "TYPE_MISMATCH", "/0/fields/0/type", "found int"),
    (record(), record(a=(enum("A"), "Z")), "UNUSABLE_DEFAULT", "/fields/0/default", "not a symbol"),
    (record(), record(a=([WEB, "null"], None)), "UNUSABLE_DEFAULT", "/fields/0/default", "needs id"),
    (record(), record(a=([array("int"), "null"], None)), "UNUSABLE_DEFAULT", "/fields/0/default", "an empty array"),
    (record(), record(a=(fixed(4), "")), "UNUSABLE_DEFAULT", "/fields/0/default", "padded"),
    (record(), record(a=(UUID, "")), "UNUSABLE_DEFAULT", "/fields/0/default", "not a valid uuid"),
    (record(a="string"), record(a=UUID), "LOGICAL_TYPE_ADDED", "/fields/0/type", '"guest" is not a valid uuid'),
    ("string", debezium("string", "data.Json"), "LOGICAL_TYPE_ADDED", "", '"guest" is not'),
    (decimal(9, 2), "string", "LOGICAL_TYPE_MISMATCH", "", "is read as"),
    (
        MILLIS,
        MILLIS | {"logicalType": "local-timestamp-millis"},
        "LOGICAL_TYPE_MISMATCH",
        "",
        'as "2025-03-14T09:30:00"',
    ),
    (
        debezium("long", "time.Timestamp"),
        debezium("long", "time.MicroTimestamp"),
        "TIME_UNIT_CHANGED",
        "",
        "1970-01-21",
    ),
    (connect_decimal(2), connect_decimal(4), "DECIMAL_SCALE_CHANGED", "", '"19.99" is read as "0.1999"'),
    (["int", MILLIS], MILLIS, "UNION_READ_AS_LOGICAL_TYPE", "", "cannot be converted"),
    (small(16), small(8), "INTEGER_NARROWED", "", "128 is read as -128"),
]


@pytest.mark.parametrize(("before", "after", "kind", "pointer", "result"), REFUSED)
def test_it_is_refused_with_its_place_an_example_and_an_edit(before, after, kind, pointer, result):
    (finding,) = compare(before, after).findings
    assert (finding.kind, finding.position.pointer) == (kind, pointer)
    assert result in finding.example.result
    if finding.patch:
        assert kind not in [left.kind for left in compare(before, patched(after, finding.patch)).findings]


@pytest.mark.parametrize(("before", "after", "kind"), [row[:3] for row in REFUSED])
def test_lenient_passes_it_with_a_warning(before, after, kind):
    comparison = compare(before, after, lenient=True)
    assert comparison.findings == []
    assert kind in [warning.kind for warning in comparison.warnings]


def test_lenient_still_refuses_what_confluent_does():
    comparison = compare(record(a="long", b="string"), record(a="int", b=UUID), lenient=True)
    assert [finding.kind for finding in comparison.findings] == ["TYPE_MISMATCH"]
    assert [warning.kind for warning in comparison.warnings] == ["LOGICAL_TYPE_ADDED"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (fields("a"), fields("ba", name="store.Order") | {"aliases": ["shop.Order"]}),
        (["null", enum("A", name="v1.S")], ["null", enum("A", name="v2.S")]),
        ([WEB], [APP, WEB]),
        (record(), record(a=(["string", "null"], None))),
        (UUID, "string"),
        (debezium("long", "time.Timestamp"), MILLIS),
        (connect_decimal(2), decimal(9, 2)),
        (small(8), small(16)),
        (small(16), "float"),
    ],
)
def test_its_safe_twin_passes_without_a_warning(before, after):
    comparison = compare(before, after)
    assert (comparison.findings, comparison.warnings) == ([], [])


@pytest.mark.parametrize("symbol", ["UNKNOWN", "STATUS_UNSPECIFIED", "unknown"])
def test_the_hint_for_a_new_enum_field_prefers_a_neutral_symbol(symbol):
    (finding,) = compare(record(), record(status=enum("PAID", symbol))).findings
    assert f'"default": "{symbol}"' in finding.hint


@pytest.mark.parametrize("changed", [enum("A"), enum("A", "B", name="State"), fixed(1, "Status")])
def test_an_edit_to_a_type_is_one_finding_however_many_fields_use_it(changed):
    def order(type):
        return record(a=type, b=type["name"], c=["null", type["name"]], d=array(type["name"]))

    (finding,) = compare(order(enum("A", "B")), order(changed)).findings
    assert finding.position.pointer.startswith("/fields/0/type")


def test_a_renamed_field_has_one_position_in_both_directions():
    for direction in ("backward", "forward"):
        (finding,) = compare(record(a="int", b="int"), record(a="int", c="int"), direction).findings
        assert finding.position.pointer == "/fields/1"


def test_an_edit_in_an_indirect_reference_is_placed_in_that_file():
    def order(type):
        return parse(
            record(to="Person"), person=parse(record("Person", at="City"), city=parse(record("City", zip=type)))
        )

    (finding,) = order("int").compare(order("string"), "backward").findings
    assert (finding.position.file, finding.position.pointer) == ("city", "/fields/0/type")
