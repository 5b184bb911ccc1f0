"""Rules on records, through a real registry, and without Kafka."""

import json
from base64 import b64encode
from functools import partial
from itertools import count

import pytest

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.records.decoding import decode
from schemary.records.encoding import Encoder
from schemary.records.rules.contract import contract_for_reading, contract_for_writing
from schemary.records.rules.keyring import Keyring
from schemary.records.rules.topic_rules import TopicRules
from schemary.records.schemas import Schemas
from tests.support.contracts import LOCAL_SECRET, PII, SCHEMAS, SECRETS, Confluent, encrypting, person, rule

LOCAL = {"kms.type": "local-kms", "kms.key.id": "unused"}
every_format = pytest.mark.parametrize("format", SCHEMAS)


class Topic:
    """Writes and reads values as `produce` and `consume` do."""

    def __init__(self, api, client, name):
        self.api, self.client, self.name, self.subject = api, client, name, f"{name}-value"
        self.hide = encrypting(name, params=LOCAL)["domainRules"][0]

    def register(self, format, *rules, subject=None, **fields):
        fields = SCHEMAS[format] | {"ruleSet": {"domainRules": list(rules)}} | fields
        return self.api.register(subject or self.subject, **fields)

    def write(self, value, version="latest", subject=None):
        schema = Schemas(self.client).of_subject(subject or self.subject, version)
        contract, keys = (
            contract_for_writing(self.client, schema, self.name, "value"),
            Keyring(self.client, own_kms=True),
        )
        message = next(iter(schema.messages), None)
        return Encoder(schema, "value", message=message, contract=contract, keys=keys).encode(value)

    def read(self, data, version=None, *, own_kms=True):
        schemas = Schemas(self.client, context=".")
        contract_of = partial(contract_for_reading, schemas, topic=self.name, part="value", version=version)
        rules = TopicRules(contract_of, Keyring(self.client, own_kms=own_kms), converts=bool(version))
        return decode(schemas, data, None, "value", topic=self.name, rules=rules)


@pytest.fixture
def topics(api, name, monkeypatch):
    monkeypatch.setenv("LOCAL_SECRET", LOCAL_SECRET)
    numbers = count()
    with RegistryClient(HttpTransport(api.url)) as client:
        yield lambda: Topic(api, client, f"{name}-{next(numbers)}")


@pytest.fixture
def topic(topics):
    return topics()


def avro(*fields, name="R"):
    return json.dumps({"type": "record", "name": name, "fields": list(fields)})


def condition(expr, type="CEL", mode="WRITE", **fields):
    return rule(type, expr, "CONDITION", mode, **fields)


def test_a_result_that_does_not_fit_is_refused_though_the_next_field_reads_it(topic):
    fields = [{"name": name, "type": "double"} for name in "ab"]
    topic.register("AVRO", rule("CEL_FIELD", "dyn(message)", mode="WRITE"), schema=avro(*fields))
    with pytest.raises(InvalidValue, match="does not fit"):
        topic.write({"a": 1.0, "b": 2.0})


@every_format
def test_transforms_and_encryption_run_in_the_order_of_confluents_client(topic, api, format):
    from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
    from confluent_kafka.schema_registry.rules.cel.cel_field_executor import CelFieldExecutor

    topic.register(
        format,
        condition("message.age >= 18 && size(message.ssn) == 13", name="adult"),
        rule("CEL_FIELD", "typeName == 'STRING' ; value + '-w'", mode="WRITE", name="written", tags=["PII"]),
        rule("CEL_FIELD", "typeName == 'STRING' ; value + '-2'", mode="WRITE", name="shadowed", tags=["PII"]),
        rule("CEL_FIELD", "name == 'age' ; value + size(message.name)", name="older"),
        rule("CEL_FIELD", "name == 'ssn' ; value + '-last'", mode="READ", name="last"),
        rule("CEL_FIELD", "name == 'ssn' ; value + '-first'", mode="READ", name="first"),
        condition("message.age < 0", name="off", disabled=True),
        topic.hide,
    )
    confluent = Confluent(api.url)
    confluent.rules.register_executor(CelExecutor())
    confluent.rules.register_executor(CelFieldExecutor())
    theirs, ours = confluent.write(format, topic.name, person(format)), topic.write(person(format))
    expected = confluent.read(format, topic.name, theirs)
    assert (expected["ssn"], expected["age"]) == ("078-05-1120 é-w-first-last", 42)
    assert topic.read(ours).value == topic.read(theirs).value == confluent.read(format, topic.name, ours) == expected
    with pytest.raises(InvalidValue, match=r"the rule adult \(CEL\) failed: message.age >= 18"):
        topic.write(person(format, age=3))


@every_format
def test_a_transform_may_make_the_whole_record_anew(topic, format):
    fields = "'ssn': message.name, 'photo': message.photo, 'cards': message.cards, 'age': message.age + 1"
    topic.register(format, rule("CEL", f"{{'name': 'Bea', {fields}}}", mode="WRITE"), topic.hide)
    data = topic.write(person(format))
    assert b"Ada" not in data
    assert topic.read(data).value == person(format, name="Bea", ssn="Ada", age=37)


@pytest.mark.parametrize(
    ("fields", "enable_at", "refused"),
    [
        ({}, None, True),
        ({}, "CLIENT", True),
        ({}, "GATEWAY", False),
        ({}, "NONE", False),
        ({"mode": "READ"}, None, False),
        ({"onFailure": "NONE"}, None, False),
        ({"mode": "WRITEREAD", "onFailure": "NONE,ERROR"}, None, False),
        ({"mode": "WRITEREAD", "onFailure": "ERROR,NONE"}, None, True),
        ({"expr": "message.age > 1", "onSuccess": "ERROR"}, None, True),
        ({"type": "CEL_FIELD", "expr": "name == 'age' ; value > 17"}, None, True),
        ({"type": "JSONATA", "expr": "age > 17"}, None, True),
    ],
)
def test_modes_and_actions_decide_whether_a_record_is_refused(topic, fields, enable_at, refused):
    topic.register("JSON", ruleSet={"domainRules": [condition("message.age > 17") | fields], "enableAt": enable_at})
    if refused:
        with pytest.raises(InvalidValue, match="the rule cel"):
            topic.write(person("JSON", age=3))
    else:
        assert json.loads(topic.write(person("JSON", age=3))[5:])["age"] == 3


def test_a_failed_read_condition_is_told_beside_the_value(topic):
    topic.register("AVRO", condition("message.age > 17", mode="READ"), rule("MASK", mode="READ", onFailure="NONE"))
    decoded = topic.read(topic.write(person("AVRO", age=3)))
    assert decoded.value == person("AVRO", age=3)
    assert [(problem.text[:13], problem.tolerated) for problem in decoded.problems] == [
        ("the rule mask", True),
        ("the rule cel ", False),
    ]


def test_nothing_that_is_to_be_secret_is_written_in_the_clear(topics, monkeypatch):
    def refusal(rules, value=None, format="AVRO", **fields):
        topic = topics()
        topic.register(format, *rules(topic.hide | {"onFailure": "NONE"}), **fields)
        with pytest.raises((Unsupported, InvalidValue)) as refused:
            topic.write(value or person(format))
        return str(refused.value)

    def alone(hide):
        return [hide]

    assert "no executor" in refusal(lambda hide: [rule("TOKENIZE", onFailure="NONE")])
    assert "a disabled rule" in refusal(lambda hide: [hide | {"name": "old", "disabled": True}, hide])
    assert "CONDITION" in refusal(lambda hide: [hide | {"kind": "CONDITION"}])
    assert "age is of type int" in refusal(alone, metadata={"tags": {"Person.age": ["PII"]}})
    at_gateway = encrypting("k", params=LOCAL) | {"enableAt": "GATEWAY"}
    assert "enableAt is GATEWAY" in refusal(alone, ruleSet=at_gateway)
    home = {"name": "home", "type": json.loads(avro({"name": "street", "type": "string"}, name="Home")), **PII}
    assert "home has the tag" in refusal(alone, {"home": {"street": "x"}}, schema=avro(home))
    notes = 'syntax = "proto3"; message P { map<string, string> notes = 1; }'
    tags = {"tags": {"P.notes": ["PII"]}}
    assert "P.notes has the tag" in refusal(alone, {"notes": {"a": "x"}}, "PROTOBUF", schema=notes, metadata=tags)

    # The first rule's ciphertext fits no branch, so the second would find nothing.
    secrets = {"a": {"type": "string", "maxLength": 1, **PII}, "b": {"type": "string", "confluent:tags": ["PCI"]}}
    either = json.dumps({"oneOf": [{"properties": secrets, "required": ["a"]}, {"type": "object", "required": ["c"]}]})
    both = refusal(
        lambda hide: [hide, hide | {"name": "b", "tags": ["PCI"]}], {"a": "1", "b": "2"}, "JSON", schema=either
    )
    assert "fits no branch" in both
    monkeypatch.delenv("LOCAL_SECRET")
    assert "LOCAL_SECRET" in refusal(alone)


def test_defaults_and_other_spellings_of_a_field_are_encrypted_too(topics):
    topic = topics()
    topic.register("AVRO", topic.hide, schema=avro({"name": "pin", "type": "string", "default": "0000", **PII}))
    assert b"0000" not in (data := topic.write({}))
    assert topic.read(data).value == {"pin": "0000"}

    topic, text = topics(), 'syntax = "proto3"; message P { string tax_id = 1; optional string nick = 2; }'
    topic.register("PROTOBUF", topic.hide, schema=text, metadata={"tags": {"P.*": ["PII"]}})
    assert b"secret" not in (data := topic.write({"taxId": "secret"}))
    assert topic.read(data).value == {"tax_id": "secret"}


@pytest.mark.parametrize(
    ("format", "schema"),
    [
        ("JSON", json.dumps({"properties": {"id": {"type": "string", "pattern": "^[-0-9a-f]{36}$", **PII}}})),
        ("AVRO", avro({"name": "id", "type": {"type": "string", "logicalType": "uuid"}, **PII})),
    ],
)
def test_what_a_schema_asks_of_a_string_is_asked_of_the_plaintext(topic, format, schema):
    topic.register(format, topic.hide, schema=schema)
    value = {"id": "3f2b8c1e-7d4a-4e9b-a6c5-1b0d9e8f7a62"}
    assert b"3f2b8c1e" not in (data := topic.write(value))
    assert topic.read(data).value == value
    with pytest.raises(InvalidValue, match="id: ") as refused:
        topic.write({"id": "hunter2"})
    assert "hunter2" not in str(refused.value)


def test_an_older_version_is_refused_only_if_it_would_show_what_the_latest_hides(topic):
    topic.register("AVRO", topic.hide)
    topic.register("AVRO", topic.hide, condition("message.age > 0"))
    assert SECRETS[2] not in topic.write(person("AVRO"), 1)
    topic.register("AVRO", topic.hide, metadata={"tags": {"Person.name": ["PII"]}})
    with pytest.raises(Unsupported, match=r"version 3 of .* encrypts name"):
        topic.write(person("AVRO"), 1)


def test_renaming_a_field_does_not_free_an_older_version_from_encrypting_it(topic):
    topic.register("AVRO", schema=avro({"name": "ssn", "type": "string"}))
    renamed = {"name": "taxId", "type": "string", "aliases": ["ssn"], "confluent:tags": ["PII"]}
    topic.register("AVRO", topic.hide, schema=avro(renamed))
    with pytest.raises(Unsupported, match=r"version 2 of .* encrypts taxId"):
        topic.write({"ssn": "078-05-1120"}, 1)


def test_plaintext_and_damage_under_an_encryption_rule_are_told_apart(topic):
    topic.register("JSON", topic.hide)
    data = topic.write(person("JSON"))
    changed = json.loads(data[5:]) | {"ssn": "078-05-1120", "photo": (forged := b64encode(bytes(40)).decode())}
    decoded = topic.read(data[:5] + json.dumps(changed).encode())
    assert decoded.value == person("JSON", ssn="078-05-1120", photo={"$encrypted": forged})
    unfit = topic.read(data[:5] + json.dumps(json.loads(data[5:]) | {"age": "old"}).encode())
    assert "does not fit the schema with" in unfit.reason
    assert [problem.text[:21] for problem in decoded.problems] == ["ssn is not encrypted,", "photo was not decrypt"]


def test_an_expired_dek_is_rotated_and_old_records_stay_readable(topic, api, monkeypatch):
    rules = encrypting(topic.name, payload=True, params=LOCAL | {"dek.expiry.days": "30"})
    topic.register("AVRO", ruleSet=rules)
    first = topic.write(person("AVRO"))
    made = api.get(f"/dek-registry/v1/keks/{topic.name}/deks/{topic.subject}")["ts"] / 1000
    monkeypatch.setattr("schemary.records.rules.keyring.time", lambda: made + 29.9 * 86400)
    second = topic.write(person("AVRO"))
    monkeypatch.setattr("schemary.records.rules.keyring.time", lambda: made + 30.1 * 86400)
    with monkeypatch.context() as wrong:
        wrong.setenv("LOCAL_SECRET", "a typo")
        with pytest.raises(Unsupported, match="another secret"):
            topic.write(person("AVRO"))
    records = first, second, topic.write(person("AVRO"))
    assert [int.from_bytes(data[5:10]) for data in records] == [1, 1, 2]
    for data in records:
        assert topic.read(data).value == Confluent(api.url).read("AVRO", topic.name, data) == person("AVRO")


def test_the_dek_is_that_of_the_subject_which_the_name_strategy_gives(topic, api):
    topic.register("AVRO", topic.hide, subject=f"{topic.name}-Person")
    data = topic.write(person("AVRO"), subject=f"{topic.name}-Person")
    assert api.get(f"/dek-registry/v1/keks/{topic.name}/deks") == [f"{topic.name}-Person"]
    topic.name = "a-mirror"
    assert topic.read(data).value == person("AVRO")


def renaming(old, new, mode):
    expr = f"$merge([$sift($, function($v, $k) {{$k != '{old}'}}), {{'{new}': {old}}}])"
    return rule("JSONATA", expr, mode=mode, name=f"to-{new}")


@every_format
def test_records_are_migrated_up_and_down_through_each_version(topic, api, format):
    api.ok("PUT", f"/config/{topic.subject}", {"compatibility": "NONE"})
    names = ["name", "nick", "title"]
    for before, name in zip([None, *names], names, strict=False):
        text = SCHEMAS[format]["schema"].replace('"name": "name"', f'"name": "{name}"').replace(" name ", f" {name} ")
        migrations = [renaming(before, name, "UPGRADE"), renaming(name, before, "DOWNGRADE")] if before else []
        rules = {"domainRules": [topic.hide], "migrationRules": migrations}
        topic.register(format, schema=text.replace('"name": {', f'"{name}": {{'), ruleSet=rules)
    old = person(format)
    new = {"title" if key == "name" else key: value for key, value in old.items()}
    assert topic.read(topic.write(old, 1), "latest").value == new
    assert topic.read(topic.write(new), 1).value == old
    keyless = topic.read(topic.write(old, 1), "latest", own_kms=False)
    assert (keyless.value["title"], list(keyless.value["ssn"]), keyless.encrypted) == ("Ada", ["$encrypted"], True)


def test_without_migration_rules_another_version_reads_by_avros_resolution(topic, api):
    api.ok("PUT", f"/config/{topic.subject}", {"compatibility": "NONE"})
    suit = {"type": "enum", "name": "Suit", "symbols": ["A", "B"], "default": "A"}
    day = {"name": "day", "type": {"type": "int", "logicalType": "date"}}
    first = [{"name": "n", "type": "int"}, {"name": "gone", "type": "bytes"}, {"name": "suit", "type": suit}, day]
    topic.register("AVRO", schema=avro(*first))
    data = topic.write({"n": 7, "gone": "x", "suit": "B", "day": "2025-03-14"})
    second = [
        {"name": "m", "type": ["null", "double"], "aliases": ["n"]},
        {"name": "suit", "type": suit | {"symbols": ["A"]}},
        {"name": "added", "type": "string", "default": "d"},
        day,
    ]
    topic.register("AVRO", schema=avro(*second))
    assert topic.read(data, "latest").value == {"m": 7.0, "suit": "A", "added": "d", "day": "2025-03-14"}
    topic.register("AVRO", schema=avro({"name": "needed", "type": "string"}))
    assert "cannot be read as version 3: needed" in topic.read(data, "latest").reason
