import re

import pytest

from schemary.formats.levels import LEVELS, judge
from schemary.formats.protobuf.schema import ProtobufSchema

COMPARING = [level for level in LEVELS if level != "NONE"]


def parse(body):
    return ProtobufSchema.parse(f'syntax = "proto3"; message M {{ string id = 1; {body} }}', {})


def verdict(*bodies, level="BACKWARD", **options):
    *earlier, candidate = map(parse, bodies)
    return judge(candidate, list(enumerate(earlier, 1)), level, **options)


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("level", COMPARING)
def test_a_number_that_an_older_version_used_is_refused_at_every_level(level, explain):
    bodies = "string email = 2;", "", "bool gift = 3;", "bool gift = 3; string city = 2;"
    [finding] = verdict(*bodies, level=level, explain=explain).findings
    assert (finding.kind, finding.version) == ("FIELD_NUMBER_REUSED", 1)
    assert verdict(*bodies, level=level, lenient=True).findings == verdict(*bodies, level="NONE").findings == []


def test_a_reused_number_comes_with_an_old_record():
    [warning] = verdict("string email = 2;", "", "string city = 2;", lenient=True, explain=True).warnings
    assert warning.example.result == 'The reader sees {"id": "a1042", "city": "ada@example.com"}.'


@pytest.mark.parametrize(
    ("kind", "bodies"),
    [
        ("RESERVED_NUMBER_USED", ["reserved 2 to 4;", "int32 a = 2;"]),
        ("RESERVED_NUMBER_USED", ["reserved 2;", "", "int32 a = 2;"]),
        ("FIELD_NUMBER_REUSED", ["int64 a = 2;", "reserved 2;", "int32 a = 2;"]),
        ("FIELD_NUMBER_REUSED", ["int32 a = 2; int32 b = 3;", "", "int32 c = 2;"]),
    ],
)
def test_following_the_hint_for_a_taken_number_passes(kind, bodies):
    [finding] = verdict(*bodies, explain=True).findings
    assert (finding.kind, finding.version, bool(finding.example)) == (kind, 1, kind == "FIELD_NUMBER_REUSED")
    assert verdict(*bodies[:-1], " ".join(re.findall("`(.*?)`", finding.hint))).findings == []


@pytest.mark.parametrize("level", ["BACKWARD", "FORWARD"])
def test_a_field_that_moves_back_has_to_reserve_the_number_that_it_leaves(level):
    bodies = "int32 a = 2;", "reserved 2; int32 a = 3;"
    [finding] = verdict(*bodies, "int32 a = 2;", level=level).findings
    assert finding.kind == "FIELD_NUMBER_CHANGED"
    assert verdict(*bodies, "int32 a = 2; reserved 3;", level=level).findings == []


def test_a_constants_number_is_not_given_to_another():
    bodies = [f"S s = 2; enum S {{ NEW = 0; {rest} }}" for rest in ("PAID = 1;", "", "VOID = 1;")]
    [finding] = verdict(*bodies, explain=True).findings
    assert (finding.kind, finding.example.json["s"]) == ("ENUM_CONST_NUMBER_REUSED", "PAID")
    assert '"s": "VOID"' in finding.example.result


def test_a_number_of_an_imported_message_is_not_reused_either():
    text = 'import "m.proto"; message Outer { optional M m = 1; }'
    *earlier, candidate = (
        ProtobufSchema.parse(text, {"m.proto": parse(body)}) for body in ("string email = 2;", "", "string city = 2;")
    )
    [finding] = judge(candidate, list(enumerate(earlier, 1)), "BACKWARD", explain=True).findings
    assert (finding.position.file, finding.example.message) == ("m.proto", "Outer")


@pytest.mark.parametrize(
    "bodies",
    [
        ["string mail = 2;", "string email = 2;", "string address = 2;"],
        ["string mail = 2;", "string email = 2;", "reserved 2;", "string email = 2;"],
        ["int32 a = 2;", "", "int64 a = 2;"],
        ["int32 a = 2;", "reserved 2; string a = 3;", "reserved 2; string a = 3; bool b = 4;"],
        ["string email = 2;", "", "string city = 2;", "string city = 2; bool gift = 3;"],
    ],
)
def test_renaming_restoring_and_what_an_earlier_version_did_all_pass(bodies):
    result = verdict(*bodies, explain=True)
    assert (result.findings, result.warnings) == ([], [])
