import json

import pytest

import schemary
from schemary.formats.lint.rules import RULES
from tests.support.offline import proto, record

STYLE = {kind: "error" for kind, rule in RULES.items() if rule.group == "style"} | {"LINT": "off"}
OPEN = {"type": "object", "properties": {"id": {"type": "string"}}}
CLOSED = {**OPEN, "additionalProperties": False}


def enum(*symbols, **more):
    return {"type": "enum", "name": "Status", "symbols": list(symbols), **more}


def errors(schema, **options):
    return [(finding.kind, finding.path) for finding in schemary.lint(schema, **options).findings]


def test_an_avro_enum_needs_a_default():
    assert errors(record(status=enum("NEW"))) == [("ENUM_WITHOUT_DEFAULT", "Status")]
    assert schemary.lint(record(status=enum("NEW", default="NEW")))


@pytest.mark.parametrize(
    ("symbols", "default"),
    [
        (["NEW", "UNKNOWN"], "UNKNOWN"),
        (["STATUS_UNSPECIFIED", "NEW"], "STATUS_UNSPECIFIED"),
        (["NEW", "PAYER_UNKNOWN", "NONE", "OTHER"], None),
        (["UNKNOWN", "UNSPECIFIED"], None),
    ],
)
def test_only_a_symbol_that_claims_nothing_is_offered_as_the_default(symbols, default):
    [finding] = schemary.lint(enum(*symbols)).findings
    assert (finding.patch[0]["value"] if finding.patch else None) == default


def test_a_nullable_field_needs_a_default_and_has_a_fix_only_if_null_is_first():
    schema = record(a=["null", "int"], b=["int", "null"], c=(["null", "int"], None), d=["int", "string"])
    result = schemary.lint(json.dumps(schema, indent=1))
    assert [(each.path, each.position.line, bool(each.patch)) for each in result.findings] == [
        ("Order.a", 5, True),
        ("Order.b", 12, False),
    ]


@pytest.mark.parametrize(
    ("schema", "paths"),
    [
        (OPEN, ["#"]),
        ({**OPEN, "additionalProperties": True}, ["#"]),
        (CLOSED, []),
        ({**OPEN, "additionalProperties": {"type": "string"}}, []),
        ({"type": "object", "description": "Free-form."}, []),
        ({**CLOSED, "properties": {"lines": {"type": "array", "items": OPEN}}}, ["#/properties/lines/items"]),
        ({**CLOSED, "if": OPEN, "then": {"properties": {"id": OPEN}}}, []),
        ({**CLOSED, "oneOf": [OPEN, {"required": ["id"]}]}, []),
        ({"oneOf": [OPEN, CLOSED]}, ["#/oneOf/0"]),
        ({"allOf": [{"$ref": "#/$defs/base"}, OPEN], "$defs": {"base": OPEN}}, ["#"]),
        ({"allOf": [{"$ref": "#/$defs/base"}, OPEN], "unevaluatedProperties": False, "$defs": {"base": OPEN}}, []),
        ({"type": "array", "items": {"$ref": "#/$defs/line"}, "$defs": {"line": OPEN}}, ["#/$defs/line"]),
    ],
)
def test_an_open_object_is_reported_where_closing_it_is_right(schema, paths):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
    assert errors(schema) == [("OPEN_OBJECT", path) for path in paths]


@pytest.mark.parametrize(
    ("text", "reported"),
    [
        (proto("enum Status { PAID = 0; }"), True),
        (proto("enum Status { STATUS_UNSPECIFIED = 0; PAID = 1; }"), False),
        ('syntax = "proto2"; enum Status { PAID = 0; }', False),
        ('edition = "2023"; enum Status { PAID = 0; }', True),
    ],
)
def test_the_zero_of_an_open_enum_must_mean_nothing(text, reported):
    assert errors(text) == [("ZERO_CONSTANT_HAS_MEANING", "Status.PAID")] * reported


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", [("NUMBER_NOT_RESERVED", "M.user_id")]),
        ("reserved 1 to 4;", []),
        ("string user_id = 2;", []),
        ("string account = 1;", [("JSON_NAME_CHANGED", "M.account")]),
        ('string account = 1 [json_name = "userId"];', []),
        ("string userId = 1;", []),
        ('string user_id = 1 [json_name = "user"];', [("JSON_NAME_CHANGED", "M.user_id")]),
    ],
)
def test_two_rules_compare_fields_with_the_earlier_version(body, expected):
    candidate = proto(f"message M {{ {body} }}")
    assert errors(candidate, against=proto("message M { string user_id = 1; }")) == expected
    assert errors(candidate) == []


def test_constants_are_compared_like_fields():
    earlier = proto("enum E { UNKNOWN = 0; A = 1; B = 2; }")
    assert errors(proto("enum E { UNKNOWN = 0; C = 1; }"), against=earlier) == [
        ("NUMBER_NOT_RESERVED", "E.B"),
        ("JSON_NAME_CHANGED", "E.C"),
    ]


def test_what_the_earlier_version_has_too_is_only_a_warning():
    result = schemary.lint({**OPEN, "properties": {"payer": OPEN}}, against=OPEN)
    assert [each.path for each in result.findings] == ["#/properties/payer"]
    assert [each.path for each in result.warnings] == ["#"]


def test_a_rules_own_severity_comes_before_that_of_all():
    schema = record(a=["null", "int"], status=enum("NEW"))
    result = schemary.lint(schema, severities={"lint": "warning", "ENUM_WITHOUT_DEFAULT": "error"})
    assert [[each.kind for each in found] for found in (result.findings, result.warnings)] == [
        ["ENUM_WITHOUT_DEFAULT"],
        ["NULLABLE_FIELD_WITHOUT_DEFAULT"],
    ]


@pytest.mark.parametrize(
    ("untidy", "tidy", "absent"),
    [
        (
            record("order", a_b="int", c_d="int", eF=enum("new", default="new")),
            {**record(), "doc": "An order.", "owner": "shop", "fields": [{"name": "aB", "type": "int", "doc": "B."}]},
            set(),
        ),
        (
            proto("message order { int32 aB = 1; }\nenum E { unknown = 0; }"),
            proto("// owner: shop\n\n// An order.\nmessage Order {\n  map<string, int32> a_b = 1; // B.\n}"),
            set(),
        ),
        (
            {**CLOSED, "properties": {"A-b": {"type": "string"}}},
            {**CLOSED, "description": "An order.", "x-owner": "shop", "properties": {"aB": {"description": "B."}}},
            {"TYPE_NAME_STYLE", "ENUM_VALUE_NAME_STYLE"},
        ),
    ],
    ids=["avro", "protobuf", "json"],
)
def test_style_rules_apply_only_when_asked_for(untidy, tidy, absent):
    assert errors(untidy) == []
    assert {kind for kind, _ in errors(untidy, severities=STYLE)} == STYLE.keys() - {"LINT"} - absent
    assert errors(tidy, severities=STYLE) == []
