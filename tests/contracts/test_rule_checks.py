"""Which rules a version is refused for, and which it is not."""

import json

import pytest

from schemary.contracts.admission.checking import rule_findings
from schemary.contracts.admission.versions import Contracted
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet

FORMATS = ("AVRO", "JSON", "PROTOBUF")
ENCRYPT = Rule("secret", kind="TRANSFORM", mode="WRITEREAD", type="ENCRYPT", tags=["PII"])


def schema(format, **fields):
    """A field is `int` or `string`, and is tagged PII if a `!` follows."""
    rows = [(name, kind.rstrip("!"), kind.endswith("!")) for name, kind in fields.items()]
    if format == "PROTOBUF":
        option = ' [(confluent.field_meta).tags = "PII"]'
        lines = (f"{k.replace('int', 'int32')} {n} = {i}{option * t};" for i, (n, k, t) in enumerate(rows, 1))
        return Source(format, f'syntax = "proto3"; import "confluent/meta.proto"; message User {{ {" ".join(lines)} }}')
    typed = {name: {"type": kind} | ({"confluent:tags": ["PII"]} if tagged else {}) for name, kind, tagged in rows}
    if format == "AVRO":
        fields = [{"name": name, **rest} for name, rest in typed.items()]
        return Source(format, json.dumps({"type": "record", "name": "User", "fields": fields}))
    whole = {"type": "object", "properties": typed, "required": list(typed), "additionalProperties": False}
    return Source(format, json.dumps(whole).replace('"int"', '"integer"'))


def cel(expr, type="CEL", kind="CONDITION", **more):
    return Rule("r", kind=kind, mode="WRITE", type=type, expr=expr, **more)


def version(source, *rules, tags=None):
    migrating = [rule for rule in rules if rule.type == "JSONATA"]
    return Contracted(source, Metadata(tags), RuleSet(migrating, [rule for rule in rules if rule not in migrating]))


def said(new, latest=None, configured=()):
    return " ".join(f"{each.kind} {each.message} {each.hint}" for each in rule_findings(new, latest, configured))


@pytest.mark.parametrize("format", FORMATS)
def test_a_rule_that_is_sure_to_fail_is_refused(format):
    user = schema(format, name="string!", age="int")
    for rule, words in [
        (cel("message.age >="), "Rule 'r' does not parse: at character 15"),
        (cel("message.agee >= 18"), "character 9 of its expression, the schema has no field 'agee'. Is 'age' meant?"),
        (cel("message.name > 18"), "'>' does not apply to message.name (a string) and a number"),
        (cel("message.age == '18'"), "never equals"),
        (cel("message.age + 1"), "not a bool"),
        (cel("message.name.isEmial()"), "Is 'isEmail' meant?"),
        (cel("message.name.matches('(')"), "pattern is not valid"),
        (cel("age > 1"), "nothing is named 'age'"),
        (cel("message.age > 1 ; message.nope"), "no field 'nope'"),
        (cel("message.age > 1", kind="TRANSFORM"), "set its kind to CONDITION"),
        (cel("size(value) > 0", "CEL_FIELD"), "age'"),
        (cel("value > 0", "CEL_FIELD", tags=["PII"]), "name'"),
    ]:
        assert words in said(version(user, rule)), rule.expr


@pytest.mark.parametrize("format", FORMATS)
def test_a_rule_that_works_in_some_client_is_not(format):
    user = schema(format, name="string!", age="int")
    for rule in [
        cel("message.age >= 17.5 && message.name != null && message['name'].lowerAscii().isEmail()"),
        cel("has(message.total) ; message.total > 0"),
        cel("message.kind == 'order' ; message.total > 0"),
        cel("!has(message.total) || message.total > 0"),
        cel("has(message.total) ? message.total > 0 : true"),
        cel("variants.type(variants.parseJson(message.name)) == 'object'"),
        cel("{'name': message.name, 'age': 1}", kind="TRANSFORM"),
        cel("name == 'name' ; value + '-suffix'", "CEL_FIELD", "TRANSFORM"),
        cel("typeName == 'STRING' ; size(value) > 0", "CEL_FIELD"),
        cel("tags.exists(t, t == 'PII') ; size(value) > 0", "CEL_FIELD"),
        cel("type(value) != string || size(value) > 0", "CEL_FIELD"),
        cel("value.nonsense()", "CEL_FIELD", tags=["OTHER"]),
        cel("((", disabled=True),
        cel("((", "CUSTOM"),
    ]:
        assert said(version(user, rule)) == "", rule.expr


def test_a_configs_guarded_rule_does_not_block_a_schema_that_it_may_not_be_for():
    other = version(schema("AVRO", kind="string"), cel("message.kind == 'order' ; message.total > 0"))
    assert said(other, configured=["r"]) == ""
    assert "config" in said(version(other.source, cel("message.total > 0")), configured=["r"])


def test_a_protobuf_rule_may_be_for_any_of_the_messages():
    text = 'syntax = "proto3"; message A { int32 a = 1; } message B { int32 b = 1; }'
    before = version(Source("PROTOBUF", text), cel("message.b > 0"))
    assert said(before) == ""
    assert "RULE_FIELD_REMOVED" in said(before._replace(source=Source("PROTOBUF", text.replace(" b ", " c "))), before)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("expr", ["message.age >= 18", "message.age >= 18 ; message.name != ''"])
def test_a_version_may_not_drop_a_field_that_a_rule_uses(format, expr):
    before = version(schema(format, name="string", age="int"), cel(expr))
    assert "RULE_FIELD_REMOVED" in said(version(schema(format, name="string"), cel(expr)), before)
    assert "RULE_FIELD_REMOVED" in said(version(schema(format, name="string", age="string"), cel(expr)), before)
    assert said(version(schema(format, name="string")), before) == ""


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("guard", ["name == 'ssn'", "name in ['ssn', 'never']", "message.ssn != '' && name == 'id'"])
def test_a_version_may_not_drop_a_field_that_only_a_field_rules_guard_uses(format, guard):
    mask = cel(f"{guard} ; 'XXX'", "CEL_FIELD", "TRANSFORM")
    before = version(schema(format, id="string", ssn="string", note="string"), mask)
    assert "RULE_FIELD_REMOVED" in said(version(schema(format, id="string", social="string"), mask), before)
    assert said(version(schema(format, id="string", ssn="string"), mask), before) == ""


def test_an_open_json_object_may_have_any_property_but_may_not_lose_one():
    rule = cel("message.age >= 18")
    declared, open = (
        Source("JSON", '{"properties": {"age": {"type": "integer"}}}'),
        Source("JSON", '{"type": "object"}'),
    )
    assert said(version(open, rule)) == ""
    assert "no longer declares 'age'" in said(version(open, rule), version(declared, rule))


@pytest.mark.parametrize("format", FORMATS)
def test_a_field_may_not_slip_from_under_encryption(format):
    by_path = {"**.ssn": ["PII"]}
    inline = version(schema(format, id="int", ssn="string!"), ENCRYPT)
    listed = version(schema(format, id="int", ssn="string"), ENCRYPT, tags=by_path)
    for before in (inline, listed):
        for after in (
            version(schema(format, id="int", ssn="string"), ENCRYPT),
            version(schema(format, id="int", social="string"), ENCRYPT, tags=by_path),
            version(schema(format, id="int", ssn="int!"), ENCRYPT),
        ):
            assert "ENCRYPTION_TAG_REMOVED Rule 'secret' encrypts the field" in said(after, before)
        for after in (
            inline,
            listed,
            version(schema(format, id="int"), ENCRYPT),
            version(schema(format, id="int", social="string!", note="string"), ENCRYPT),
            version(schema(format, id="int", ssn="string")),
        ):
            assert said(after, before) == ""


@pytest.mark.parametrize("format", FORMATS)
def test_a_migration_has_to_fit_the_other_version(format):
    before, source = version(schema(format, full_name="string")), schema(format, last="string", age="int")

    def migrating(expr, mode="UPGRADE"):
        return said(version(source, Rule("m", kind="TRANSFORM", mode=mode, type="JSONATA", expr=expr)), before)

    assert migrating("{'last': $split(full_name, ' ')[1], 'age': 0}") == ""
    assert migrating("{'last': '', 'age': $number(full_name)}") == ""
    assert migrating("{'full_name': last}", "DOWNGRADE") == ""
    assert "does not fit" in migrating("{'last': full_name, 'age': 'old'}")
    assert "down to the latest" in migrating("{'last': 'a', 'age': 1}", "UPDOWN")
    assert "T1006" in migrating("$nope(full_name)")
    assert "does not parse" in migrating("{'last': ")
