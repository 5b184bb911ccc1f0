import base64

import pytest

from tests.support.avro_schemas import apache_read, array, decimal, enum, fixed, parse, patched, record

MISSING = "READER_FIELD_MISSING_DEFAULT_VALUE"
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
MICROS = {"type": "long", "logicalType": "timestamp-micros"}


def compare(before, after, direction="backward"):
    return parse(after).compare(parse(before), direction, explain=True)


def test_a_refusal_says_what_breaks_shows_a_record_and_gives_the_edit():
    before = record(id="long", email="string")
    (finding,) = compare(before, record(id="long", email="string", currency="string")).findings
    assert (finding.kind, finding.path) == ("READER_FIELD_MISSING_DEFAULT_VALUE", "currency")
    assert finding.message == (
        "Field 'currency' is new and has no default, so consumers on the new schema cannot read old records, "
        "which lack it."
    )
    assert finding.hint == """Add "default": "" to 'currency', or whatever value old records should get."""
    assert finding.patch == [{"op": "add", "path": "/fields/2/default", "value": ""}]
    assert finding.example.json == {"id": 1042, "email": "ada@example.com"}
    assert apache_read(base64.b64decode(finding.example.base64), parse(before)) == finding.example.json


@pytest.mark.parametrize(
    ("before", "after", "direction", "kind", "path", "hint"),
    [
        (record(mail="string"), record(email="string"), "backward", MISSING, "email", '"aliases": ["mail"]'),
        (record(mail="string"), record(email="string"), "forward", MISSING, "mail", "Rename 'email' back"),
        (record(a="int", b=enum("X")), record(a="int"), "forward", MISSING, "b", "Keep 'b'"),
        (record(), record(at=MILLIS), "backward", MISSING, "at", "optional"),
        (record(a=array("long")), record(a=array("int")), "backward", "TYPE_MISMATCH", "a[]", "union of long and int"),
        (record(a="int"), record(a=(["null", "int"], None)), "forward", "TYPE_MISMATCH", "a", "Remove null"),
        (["int", "string"], ["null", "long"], "backward", "MISSING_UNION_BRANCH", "", "Add string"),
        (["null", record("A", x="long")], ["null", record("A", x="int")], "backward", "TYPE_MISMATCH", "x", "long"),
        (record("a.Old"), record("a.New"), "backward", "NAME_MISMATCH", "", 'Add "a.Old" to the "aliases"'),
        (record("Old"), record("a.New"), "backward", "NAME_MISMATCH", "", "Rename New back to Old"),
        (enum("A", "B"), enum("A"), "backward", "MISSING_ENUM_SYMBOLS", "", "Put B back"),
        (enum("A"), enum("A", "B", default="B"), "forward", "MISSING_ENUM_SYMBOLS", "", "Leave B out"),
        (fixed(4), fixed(8), "forward", "FIXED_SIZE_MISMATCH", "", '"size" back to 4'),
        (decimal(9, 2), decimal(9, 4), "backward", "DECIMAL_SCALE_CHANGED", "", '"scale" back to 2'),
        (["null", MILLIS], ["null", MICROS], "backward", "TIME_UNIT_CHANGED", "", "timestamp-millis"),
    ],
)
def test_each_kind_of_change_has_an_example_and_an_edit_that_passes(before, after, direction, kind, path, hint):
    (finding,) = compare(before, after, direction).findings
    assert (finding.kind, finding.path, finding.direction) == (kind, path, direction)
    assert hint in finding.hint
    assert finding.example
    assert not compare(before, patched(after, finding.patch), direction).findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("int", "long"),
        ("string", ["null", "bytes"]),
        (record("a.Order"), record("b.Order")),
        (record("a.Old"), record("a.New") | {"aliases": ["Old"]}),
        (record(a="int", b="int"), record(a="int", c=("string", ""))),
        (decimal(9, 2), decimal(12, 2)),
        (record("x.A", n="string"), [record("z.A", n="string"), record("y.A", n="int")]),
    ],
)
def test_safe_changes_pass_without_warnings(before, after):
    comparison = compare(before, after)
    assert (comparison.findings, comparison.warnings) == ([], [])


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ("long", "double", "9007199254740993 is read as 9007199254740992.0"),
        ("bytes", "string", "the bytes are not UTF-8, so they are not a string (in fastavro)"),
        (enum("A", "B"), enum("A", default="A"), "B is read as A"),
        (record(mail="string"), record(email=("string", "")), 'email: read as its default, ""'),
        (MILLIS, "long", '"2025-03-14T09:30:00Z" is read as 1741944600000'),
    ],
)
def test_a_change_that_passes_but_loses_data_is_a_warning(before, after, result):
    comparison = compare(before, after)
    assert comparison.findings == []
    assert [warning.example.result for warning in comparison.warnings] == [result]


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        (decimal(9, 2), decimal(9, 4), 'price: "19.99" is read as "0.1999"'),
        (MILLIS, MICROS, 'price: "2025-03-14T09:30:00Z" is read as "1970-01-21T03:52:24.600000Z"'),
    ],
)
def test_a_value_that_changes_its_meaning_is_shown_before_and_after(before, after, result):
    before, after = record(price=before), record(price=after)
    (finding,) = compare(before, after).findings
    assert (finding.example.outcome, finding.example.result) == ("changes", result)
    data = base64.b64decode(finding.example.base64)
    assert apache_read(data, parse(before)) != apache_read(data, parse(after))


def test_every_finding_is_reported_with_an_example_of_its_own():
    before = record(items=array(record("Item", count="long")), status=enum("NEW", "PAID"))
    after = record(items=array(record("Item", count="int")), status=enum("NEW"), note="string")
    assert {finding.path: finding.example.result for finding in compare(before, after).findings} == {
        "status": "status: PAID is not a symbol of Status",
        "note": "note: missing from the record, and the reader has no default",
        "items[].count": "items.count: found long, expected int",
    }


def test_a_field_that_matches_two_by_alias_is_refused():
    after = record() | {"fields": [{"name": "a", "type": "int", "aliases": ["b"]}]}
    (finding,) = compare(record(a="int", b="int"), after).findings
    assert (finding.kind, finding.example.outcome) == ("AMBIGUOUS_FIELD_ALIAS", "fails")
    assert not compare(record(a="int", b="int"), patched(after, finding.patch)).findings


def test_a_narrower_decimal_is_refused_without_an_example_since_libraries_read_it():
    (finding,) = compare(decimal(9, 2), decimal(12, 2), "forward").findings
    assert (finding.kind, finding.example) == ("DECIMAL_PRECISION_NARROWED", None)
    assert "9 or less" in finding.hint
    assert not compare(decimal(9, 2), patched(decimal(12, 2), finding.patch), "forward").findings


def test_a_schema_with_no_finite_value_gets_a_reason_in_place_of_an_example():
    (finding,) = compare(record(a="long", next="Order"), record(a="int", next="Order")).findings
    assert "always holds another" in finding.no_example


def test_a_fault_in_a_reference_has_no_patch():
    before = parse(record(to="Address"), address=parse(record("Address")))
    after = parse(record(to="Address"), address=parse(record("Address", city="string")))
    (finding,) = after.compare(before, "backward").findings
    assert (finding.path, finding.patch) == ("to.city", None)


def test_long_chains_of_shared_types_are_visited_once():
    def chain(leaf):
        links = [record(f"R{n}", left=f"R{n - 1}", right=f"R{n - 1}") for n in range(1, 3000)]
        return record(types=["null", record("R0", value=leaf), *links], last="R2999")

    (finding,) = compare(chain("long"), chain("int")).findings
    assert finding.path == "types<R0>.value"
    assert "too" in finding.no_example
    assert len(parse(chain("int")).fields()) < 20_000


def test_fields_of_one_type_each_get_their_own_finding():
    before, after = (record(a=["null", type], b="int", c=["null", type]) for type in (decimal(9, 2), decimal(9, 4)))
    assert [finding.path for finding in compare(before, after).findings] == ["a", "c"]
