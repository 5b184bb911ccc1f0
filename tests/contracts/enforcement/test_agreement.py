"""The gateway's verdict on a CEL condition, against that of Confluent's Python serializers."""

from collections import Counter
from copy import deepcopy
from functools import cache
from random import Random

import msgspec
import pytest
from confluent_kafka import schema_registry as confluent
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.schema_registry.rule_registry import RuleRegistry
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.schema_registry.rules.cel.cel_field_executor import CelFieldExecutor
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Version
from schemary.contracts.enforcement.reading import Violation
from schemary.formats.source import Source
from schemary.model.contracts import RuleSet
from tests.support.rule_cases import SCHEMAS, random_record, random_rule

CONTEXT = SerializationContext("people", MessageField.VALUE)


@cache
def executors():
    registry = RuleRegistry()
    registry.register_executor(CelExecutor())
    registry.register_executor(CelFieldExecutor())
    return registry


def serializer(format, rules):
    """Gives a record's payload, or None if a rule refuses it."""
    client = confluent.SchemaRegistryClient.new_client({"url": "mock://"})
    parsed = Source(format, SCHEMAS[format]).parse()
    text = parsed.render("serialized")
    rule_set = confluent.RuleSet.from_dict({"domainRules": rules})
    client.register_schema("people-value", confluent.Schema(text, format, [], None, rule_set))
    options = {"conf": {"auto.register.schemas": False, "use.latest.version": True}, "rule_registry": executors()}
    if format == "PROTOBUF":
        make = parsed.codec()._class
        serialize = ProtobufSerializer(make, client, **options)
    else:
        make = dict
        serialize = (
            AvroSerializer(client, text, **options) if format == "AVRO" else JSONSerializer(text, client, **options)
        )

    def payload(record):
        record = {"note": None} | record if format == "AVRO" else record
        try:
            return serialize(make(**deepcopy(record)), CONTEXT)[6 if format == "PROTOBUF" else 5 :]
        except SerializationError:
            return None

    return payload


def verdicts(format, seeds, records):
    """For each case: the rule, the record, its payload, and whether Confluent and the gateway let it pass."""
    unchecked = serializer(format, [])
    for seed in seeds:
        random = Random(seed)
        rule = random_rule(random)
        checked, rule_set = serializer(format, [rule]), msgspec.convert({"domainRules": [rule]}, RuleSet)
        checker = RecordChecker(Contract(Version(Source(format, SCHEMAS[format]), None, rule_set)))
        for record in (random_record(random, rule) for _ in range(records)):
            payload, passes = unchecked(record), True
            try:
                checker.check(payload)
            except Violation:
                passes = False
            yield rule, record, payload, checked(record) is not None, passes


@pytest.mark.parametrize("format", SCHEMAS)
def test_the_gateway_refuses_the_records_that_confluents_serializer_refuses(format):
    outcomes = Counter()
    for rule, record, _, theirs, ours in verdicts(format, range(30), 6):
        assert ours == theirs, (rule, record)
        outcomes[rule["type"], ours] += 1
    assert len(outcomes) == 4
    assert min(outcomes.values()) >= 15
