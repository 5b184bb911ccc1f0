import json
import select

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.rule_registry import RuleRegistry
from confluent_kafka.schema_registry.rules.encryption.encrypt_executor import (
    EncryptionExecutor,
    FieldEncryptionExecutor,
)
from confluent_kafka.schema_registry.rules.encryption.localkms.local_driver import LocalKmsDriver
from confluent_kafka.serialization import MessageField, SerializationContext

from schemary.formats.source import Source
from tests.support import buf_validate
from tests.support.cli import Cli
from tests.support.contracts import LOCAL_SECRET
from tests.support.kafka_wire import Wire, batch, outcomes, produce_request
from tests.support.rule_cases import SCHEMAS
from tests.support.sample_records import PAYLOAD_VALIDATION, RULES_VALIDATION, prefix
from tests.support.services import eventually

PERSON = {"id": 1, "age": 30, "price": 1.5, "name": "078-05-1120", "paid": True, "labels": [], "counts": {}}
PERSON |= {"note": "a note", "address": {"zip": "12345", "floor": 2}}
ADULT = {"name": "adult", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.age >= 18"}


def encryption(kek, type="ENCRYPT"):
    params = {"encrypt.kek.name": kek, "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "key"}
    tags = ["PII"] if type == "ENCRYPT" else None
    return {"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": type, "tags": tags, "params": params}


class Topic:
    def __init__(self, api, proxy, name):
        self.api, self.proxy, self.name = api, proxy, name
        self.configure(RULES_VALIDATION)

    def configure(self, settings):
        self.api.ok("PATCH", f"/api/v1/topics/{self.name}", {"settings": settings, "replace": True})

    def register(self, format, *rules, text=None, phase="domainRules", **fields):
        """Returns what frames a record that differs so from PERSON, as a producer that ignores the rules would."""
        fields |= {"ruleSet": {phase: rules}} if rules else {}
        id = self.api.register(f"{self.name}-value", text or SCHEMAS[format], schemaType=format, **fields)["id"]
        encode = Source(format, SCHEMAS[format]).parse().codec().encode
        return lambda **changes: prefix(id) + b"\0" * (format == "PROTOBUF") + encode(PERSON | changes)

    def refusal(self, *values):
        """The index of the record and the message, on a new connection."""
        with Wire(self.proxy.port) as wire:
            outcome = wire.produce(self.name, batch(*values))
        assert outcome.error_code in (0, 87)
        return (outcome.record_errors[0].batch_index, outcome.error_message) if outcome.error_code else None


@pytest.fixture
def topic(api, proxy, name):
    return Topic(api, proxy, name)


@pytest.mark.parametrize("format", SCHEMAS)
def test_a_record_that_breaks_a_rule_is_refused_while_the_topic_asks_for_that(format, topic, proxy):
    record = topic.register(format, ADULT)

    assert topic.refusal(*[record()] * 200) is None
    index, message = topic.refusal(*[record()] * 100, record(age=3), record(age=4))
    assert (index, "breaks the rule adult" in message) == (100, True)
    assert topic.refusal(record(age=3, note="a large record " * 2000))[0] == 0
    assert topic.refusal(record()[:-1])[0] == 0
    topic.configure(PAYLOAD_VALIDATION)
    assert topic.refusal(record(age=3)) is None


def test_keys_have_their_own_setting_and_subject(api, proxy, name):
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": {"schemary.key.rules.validation": "true"}})
    rules = {"domainRules": [ADULT | {"expr": "message.startsWith('c-')"}]}
    id = api.register(f"{name}-key", '"string"', ruleSet=rules)["id"]

    with Wire(proxy.port) as wire:
        assert wire.produce(name, batch(b"any value", key=prefix(id) + b"\x06c-1")).error_code == 0
        assert "the key breaks" in wire.produce(name, batch(b"any value", key=prefix(id) + b"\x06x-1")).error_message


def test_an_older_id_gets_round_neither_an_inherited_rule_nor_later_encryption(topic, api, name):
    older = topic.register("AVRO")
    assert topic.refusal(older(age=3)) is None

    api.ok("PUT", f"/config/{name}-value", {"overrideRuleSet": {"domainRules": [ADULT]}})
    assert "adult" in topic.refusal(older(age=3))[1]
    api.ok("DELETE", f"/config/{name}-value")
    assert topic.refusal(older(age=3)) is None

    topic.register("AVRO", encryption(name))
    message = topic.refusal(older())[1]
    assert message.endswith("breaks the rule hide: address.zip: it is not encrypted")
    api.ok("DELETE", f"/subjects/{name}-value/versions/2")
    assert topic.refusal(older()) is None


@pytest.mark.parametrize(("type", "phase"), [("ENCRYPT", "domainRules"), ("ENCRYPT_PAYLOAD", "encodingRules")])
def test_what_confluents_serializer_encrypts_passes_and_plaintext_does_not(type, phase, topic, api, name):
    plain = topic.register("AVRO", encryption(name, type), phase=phase)
    LocalKmsDriver.register()
    executors = RuleRegistry()
    executors.register_executor(FieldEncryptionExecutor() if type == "ENCRYPT" else EncryptionExecutor())
    config = {"auto.register.schemas": False, "use.latest.version": True}
    with SchemaRegistryClient({"url": api.url}) as client:
        # The client keeps the first local secret that it meets for the whole process.
        serialize = AvroSerializer(client, conf=config, rule_conf={"secret": LOCAL_SECRET}, rule_registry=executors)
        context = SerializationContext(name, MessageField.VALUE)
        sealed = [serialize(json.loads(json.dumps(PERSON)), context) for _ in range(20)]

    index, message = topic.refusal(*sealed, plain())
    assert (index, "not encrypted" in message, PERSON["name"] in message) == (20, True, False)
    topic.configure(PAYLOAD_VALIDATION)
    assert topic.refusal(*sealed, plain()) is None


def test_a_costly_constraint_is_enforced_and_holds_up_no_other_client(topic, api, proxy, name):
    cubic = '{id: "cubic", expression: "this.all(a, this.all(b, this.all(c, a != \'x\')))"}'
    text = SCHEMAS["PROTOBUF"].replace("labels = 6 [", f"labels = 6 [(buf.validate.field).cel = {cubic}, ")
    text = text.replace("import", f'import "{buf_validate.PATH}"; import', 1)
    record = topic.register("PROTOBUF", text=text, references=buf_validate.reference(api))
    assert "breaks the constraint cubic: labels" in topic.refusal(record(labels=["x"]))[1]

    with Wire(proxy.port) as slow, Wire(proxy.port) as other:
        slow.send(request := produce_request({(name, 0): batch(*[record(labels=["a"] * 20)] * 100)}))
        served = 0
        while served < 20 and not select.select([slow.socket], [], [], 0)[0]:
            served += len(other.brokers())
        assert served == 20
        assert outcomes(slow.receive(request))[name, 0].error_code == 0


def test_what_is_not_enforced_is_listed_everywhere_and_logged_once(topic, api, proxy, name, tmp_path, browse):
    named = ADULT | {"name": name, "expr": "size(message.name) < 20"}
    record = topic.register("JSON", ADULT, named, encryption(name))
    reason = "it reads name, and the rule hide encrypts that"

    (listed,) = api.get(f"/api/v1/topics/{name}/rules")
    assert (listed["part"], listed["subject"], listed["version"]) == ("value", f"{name}-value", 1)
    assert listed["rules"] == [
        {"name": "adult", "type": "CEL", "enforced": True},
        {"name": name, "type": "CEL", "enforced": False, "reason": reason},
        {"name": "hide", "type": "ENCRYPT", "enforced": True},
    ]
    table = Cli(tmp_path, api.url)("topic", "rules", name).table
    assert [row["STATUS"] for row in table] == ["enforced", f"not enforced: {reason}", "enforced"]
    browser = browse(api.url)
    browser.open(f"/admin/topics/{name}")
    browser.sees(reason)
    assert all(topic.refusal(record()) for _ in range(2))
    eventually(lambda: f"'{name}': '{reason}'" in proxy.output(), "the log")
    assert proxy.output().count(f"'{name}': '{reason}'") == 1

    topic.configure({})
    reasons = [rule["reason"] for rule in api.get(f"/api/v1/topics/{name}/rules")[0]["rules"]]
    assert reasons[::2] == ["schemary.value.rules.validation is off"] * 2
