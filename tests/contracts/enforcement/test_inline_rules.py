"""Rules that are written in the schema."""

import json
from itertools import product

import pytest
from confluent_kafka import schema_registry as confluent
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

from schemary.contracts.admission.checking import rule_findings
from schemary.contracts.admission.versions import Contracted, may_have_rules
from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Version
from schemary.contracts.enforcement.reading import Violation
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet

RULES = {
    "adult": "this >= 18",
    "named": "size(this) > 1 ? '' : 'too short; ' + this",
    "few": "size(this) < 3",
    "ordered": "this.low <= this.high",
}
FORMATS = ("AVRO", "JSON", "PROTOBUF")


def text_of(format, rules=RULES):
    if format == "PROTOBUF":
        on = {name: f"_meta).rules = {{name: '{name}', expr: {json.dumps(expr)}}}" for name, expr in rules.items()}
        return f"""syntax = "proto3"; import "confluent/meta.proto";
            message Person {{
              int32 age = 1 [(confluent.field{on["adult"]}];
              optional string nick = 2 [(confluent.field{on["named"]}];
              repeated Span spans = 3 [(confluent.field{on["few"]}];
            }}
            message Span {{ option (confluent.message{on["ordered"]}; int32 low = 1; int32 high = 2; }}"""
    on = {name: {"confluent:rules": [{"name": name, "expr": expr}]} for name, expr in rules.items()}
    if format == "AVRO":
        span = {"type": "record", "name": "Span", "fields": [{"name": n, "type": "int"} for n in ("low", "high")]}
        fields = [
            {"name": "age", "type": "int", **on["adult"]},
            {"name": "nick", "type": ["null", "string"], **on["named"]},
            {"name": "spans", "type": {"type": "array", "items": span | on["ordered"]}, **on["few"]},
        ]
        return json.dumps({"type": "record", "name": "Person", "fields": fields})
    span = {"type": "object", "properties": {name: {"type": "integer"} for name in ("low", "high")}, **on["ordered"]}
    properties = {
        "age": {"type": "integer", **on["adult"]},
        "nick": {"type": ["null", "string"], **on["named"]},
        "spans": {"type": "array", "items": {"$ref": "#/definitions/span"}, **on["few"]},
    }
    return json.dumps({"title": "Person", "type": "object", "properties": properties, "definitions": {"span": span}})


def broken(checker, source, record):
    try:
        checker.check(source.parse().codec().encode(record))
    except Violation as error:
        return error.rule
    return None


def people():
    """Each with the rules that it breaks."""
    span, reversed = {"low": 1, "high": 2}, {"low": 2, "high": 1}
    ages, nicks = {18: None, 0: "adult"}, {None: None, "Al": None, "": "named"}
    spans = [([], None), ([span], None), ([span, reversed], "ordered"), ([span] * 3, "few")]
    for (age, a), (nick, b), (some, c) in product(ages.items(), nicks.items(), spans):
        yield {"age": age, "nick": nick, "spans": some}, {a, b, c} - {None}


@pytest.mark.parametrize("format", FORMATS)
def test_they_are_enforced_and_listed(format):
    source = Source(format, text_of(format))
    checker = RecordChecker(Contract(Version(source)))
    payloads_only = RecordChecker(Contract(Version(source), enforced=False))

    assert {(status.name, status.enforced) for status in checker.statuses} == {(name, True) for name in RULES}
    for record, rules in people():
        assert broken(checker, source, record) in (rules or {None}), record
        assert broken(payloads_only, source, record) is None


@pytest.mark.parametrize("format", ["AVRO", "JSON"])
def test_confluents_serializer_refuses_the_same_records(format):
    client, conf = confluent.SchemaRegistryClient.new_client({"url": "mock://"}), {}
    conf["validation.rules.execution"] = "AFTER_DOMAIN_RULES"
    serializer = AvroSerializer if format == "AVRO" else JSONSerializer
    serialize = serializer(schema_registry_client=client, schema_str=text_of(format), conf=conf)
    for record, rules in people():
        try:
            refused = not serialize(record, SerializationContext(format, MessageField.VALUE))
        except SerializationError:
            refused = True
        assert refused == bool(rules), record


@pytest.mark.parametrize("format", FORMATS)
def test_one_on_an_encrypted_field_or_that_cannot_work_is_listed_as_not_enforced(format):
    source = Source(format, text_of(format, RULES | {"ordered": "this.low > 'a'"}))
    hide = Rule("hide", type="ENCRYPT", tags=["PII"], params={"encrypt.kek.name": "k"})
    checker = RecordChecker(Contract(Version(source, Metadata({"**.nick": ["PII"]}), RuleSet(domain_rules=[hide]))))

    reasons = {status.name: status.reason for status in checker.statuses if not status.enforced}
    assert reasons.keys() == {"named", "ordered"}
    assert "the rule hide encrypts" in reasons["named"]
    assert broken(checker, source, {"age": 3, "nick": None, "spans": [{"low": 1, "high": 0}]}) == "adult"


@pytest.mark.parametrize("format", FORMATS)
def test_one_that_is_sure_to_fail_is_refused(format):
    def said(**rules):
        version = Contracted(Source(format, text_of(format, RULES | rules)), None, None)
        return " ".join(finding.message for finding in rule_findings(version, None, ()))

    assert said() == said(adult="") == ""
    assert "Rule 'adult', written on" in said(adult="this >=")
    assert "'>' does not apply" in said(ordered="this.low > 'a'" if format != "JSON" else "size(this) > 'a'")


@pytest.mark.parametrize("format", FORMATS)
def test_one_is_checked_though_escapes_or_base64_hide_it(format):
    text = text_of(format, RULES | {"adult": "this >="})
    if format == "PROTOBUF":
        hidden = Source(format, Source(format, text).parse().render("serialized"))
    else:
        hidden = Source(format, text.replace("confluent:", "confluent\\u003a"))

    assert may_have_rules(hidden, None)
    (finding,) = rule_findings(Contracted(hidden, None, None), None, ())
    assert "Rule 'adult', written on" in finding.message
