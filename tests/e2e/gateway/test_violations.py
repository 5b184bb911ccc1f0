import base64
import json
import struct
import time

import confluent_kafka
import pytest
from kafka.protocol.metadata import MetadataResponse
from kafka.protocol.producer import ProduceResponse
from kafka.protocol.sasl import (
    SaslAuthenticateRequest,
    SaslAuthenticateResponse,
    SaslHandshakeRequest,
    SaslHandshakeResponse,
)

from schemary.client.tls import Tls
from tests.support.certificates import Authority
from tests.support.cli import Cli
from tests.support.gateway import GatewayProcess
from tests.support.kafka_clients import create_topic, read_messages
from tests.support.kafka_wire import Wire, batch, produce_request, reply_to
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, Sample, prefix
from tests.support.security import acl
from tests.support.server import record
from tests.support.services import eventually

WARN = {"schemary.validation.action": "warn"}
DEAD_LETTER_TOPIC = "schemary.dead.letter.topic"
FACT = "schemary.violation."


def counts(api, topic, *fields, total, of="records"):
    """Those fields of each count, once one of them adds up to `total`."""

    def arrived():
        found = api.get(f"/api/v1/topics/{topic}/violations")
        return sum(each[of] for each in found) >= total and found

    return sorted((tuple(each[field] for field in fields) for each in eventually(arrived, "the counts")), key=repr)


def produce(address, topic, values, client="tests", **options):
    """In one batch. Returns the error codes."""
    config = {"bootstrap.servers": address, "client.id": client, "linger.ms": 10_000, "log_level": 0}
    producer, codes = confluent_kafka.Producer(config), []
    producer.list_topics(topic, timeout=30)
    for value in values:
        producer.produce(topic, value, partition=0, on_delivery=lambda e, _: codes.append(e and e.code()), **options)
    assert producer.flush(30) == 0
    return codes


def facts(message):
    return {name.removeprefix(FACT): value.decode() for name, value in message.headers() if name.startswith(FACT)}


@pytest.mark.parametrize("action", ["warn", "refuse"])
def test_four_bad_producers_show_as_four_and_only_their_bad_records_are_copied(
    action, api, gateway, kafka_brokers, name
):
    sample, dead = Sample("AVRO", name), create_topic(kafka_brokers)
    id = sample.register(api, f"{name}-value")
    settings = PAYLOAD_VALIDATION | {"schemary.validation.action": action, DEAD_LETTER_TOPIC: dead}
    create_topic(gateway.address, settings, name=name)
    # Were the copies validated, each would be refused, and copied back.
    api.ok("PATCH", f"/api/v1/topics/{dead}", {"settings": ID_VALIDATION | {DEAD_LETTER_TOPIC: name}})
    good, began = sample.record(id), time.time() * 1000
    bad = {"a": b"plain", "b": b"text", "c": good + b"!", "d": prefix(2**30)}
    own = {"key": b"k", "timestamp": int(began) - 5000, "headers": [("trace", b"7"), ("none", None)]}
    forged = own | {"headers": [*own["headers"], (f"{FACT}principal", b"admin")]}

    for client, value in bad.items():
        codes = produce(gateway.address, name, [good, value, None, value], client, **forged)
        assert set(codes) == {None if action == "warn" else 87}

    refused = 0 if action == "warn" else 2
    fields = "clientId", "principal", "reason", "records", "refused", "batches", "deadLetters"
    reasons = {"a": "framing", "b": "framing", "c": "payload", "d": "unknown_id"}
    assert counts(api, name, *fields, total=8, of="deadLetters") == [
        (client, None, reason, 2, refused, 1, 2) for client, reason in reasons.items()
    ]
    for first, last in counts(api, name, "firstSeen", "lastSeen", total=8):
        assert began <= first == last <= time.time() * 1000
    assert all(f"a batch for {name} from client {client!r}" in gateway.output() for client in bad)
    assert gateway.count("bad_records_total", topic=name) == gateway.count("dead_letters_total", topic=name) == 8

    copies = read_messages(kafka_brokers, dead)
    assert [copy.value() for copy in copies] == [value for value in bad.values() for _ in range(2)]
    assert {(copy.key(), copy.timestamp()[1], *copy.headers()[:2]) for copy in copies} == {
        (b"k", own["timestamp"], *own["headers"])
    }
    assert facts(copies[5]) == {
        "reason": "payload",
        "message": f"the value does not fit schema {id}: the value ends after 6 bytes, but there are 7",
        "part": "value",
        "action": action,
        "topic": name,
        "partition": "0",
        "schema.id": str(id),
        "client.id": "c",
    } | ({"offset": "11"} if action == "warn" else {})
    assert api.get(f"/api/v1/topics/{dead}/violations") == []


def test_no_value_is_stored_or_logged_and_none_that_should_be_encrypted_is_copied(api, gateway, kafka_brokers, name):
    mails = {"type": "object", "additionalProperties": {"type": "integer"}}
    fields = {"ssn": {"type": "string"}, "age": {"type": "integer"}, "mails": mails}
    text = json.dumps({"title": name, "type": "object", "properties": fields})
    rule = {"name": "e", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}
    rule["params"] = {"encrypt.kek.name": "k", "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "k"}
    adult = {"name": "adult", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.age >= 18"}
    contract = {"metadata": {"tags": {"$.ssn": ["PII"]}}, "ruleSet": {"domainRules": [rule, adult]}}
    id, dead = api.register(f"{name}-value", text, schemaType="JSON", **contract)["id"], create_topic(kafka_brokers)
    create_topic(gateway.address, {"schemary.value.rules.validation": "true", DEAD_LETTER_TOPIC: dead}, name=name)

    values = [b'{"ssn": "078-05-SECRET", "age": 3}', b'{"mails": {"SECRET": "x"}}', b'{"age": 3}']
    produce(gateway.address, name, [prefix(id) + value for value in values], key=b"k")

    assert counts(api, name, "reason", "rule", "example", total=3, of="deadLetters") == [
        ("payload", None, f"the value does not fit schema {id}: mails"),
        ("rule", "adult", f"the value breaks 'adult' of schema {id}"),
        ("unencrypted", "e", f"the value breaks 'e' of schema {id}: ssn: it is not encrypted"),
    ]
    copies = read_messages(kafka_brokers, dead)
    assert [(copy.key(), copy.value(), facts(copy).get("withheld")) for copy in copies] == [
        *[(b"k", None, "value")] * 2,
        (b"k", prefix(id) + values[2], None),
    ]
    assert "SECRET" not in gateway.output() + repr([copy.headers() for copy in copies])


@pytest.mark.parametrize("strategy", ["TopicNameStrategy", "TopicRecordNameStrategy"])
def test_a_record_that_names_no_encrypting_schema_is_withheld_if_its_topic_encrypts(
    strategy, api, gateway, kafka_brokers, name
):
    subject = f"{name}-value" if strategy == "TopicNameStrategy" else f"{name}-R"
    older, dead = api.register(subject, record("R", "a"))["id"], create_topic(kafka_brokers)
    rule = {"name": "e", "type": "ENCRYPT_PAYLOAD", "params": {"encrypt.kek.name": "k"}}
    api.register(subject, record("R", "a"), ruleSet={"encodingRules": [rule]})
    settings = {"redpanda.value.subject.name.strategy": strategy, DEAD_LETTER_TOPIC: dead}
    create_topic(gateway.address, PAYLOAD_VALIDATION | settings, name=name)
    foreign = api.register(f"other-{name}", record("Other", "a"))["id"]

    starts = b"", prefix(2**30), prefix(foreign), prefix(older)
    produce(gateway.address, name, [start + b"SECRET" for start in starts], key=b"k")

    reasons = counts(api, name, "reason", total=4, of="deadLetters")
    assert reasons == [("framing",), ("payload",), ("unknown_id",), ("wrong_subject",)]
    copies = read_messages(kafka_brokers, dead)
    assert [(copy.key(), copy.value(), facts(copy)["withheld"]) for copy in copies] == [(b"k", None, "value")] * 4


def test_a_dead_letter_topic_that_is_down_holds_up_nothing_takes_bounded_memory_and_is_counted(api, orders, broker):
    """A scripted broker never answers the gateway's own producer."""
    broker.answers[18] = lambda frame: None
    api.ok("PATCH", f"/api/v1/topics/{orders.topic}", {"settings": WARN | {DEAD_LETTER_TOPIC: "down"}})
    with GatewayProcess(broker.address, api.url) as gateway, Wire(gateway.port) as wire:
        assert {wire.produce(orders.topic, batch(b"x" * 1_000_000)).error_code for _ in range(40)} == {0}
        assert gateway.count("dead_letter_failures_total") == 40 - 33, "32 MiB may wait"
        assert "did not reach the dead-letter topic down: Too many copies" in gateway.output()

    fields = "records", "deadLetters", "deadLetterFailures", "deadLetterError"
    stopped = "down: The gateway stopped before Kafka acknowledged the copies."
    assert counts(api, orders.topic, *fields, total=40) == [(40, 0, 40, stopped)]


def test_a_schema_that_was_registered_a_moment_ago_is_no_violation(api, orders, proxy, name):
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": WARN})
    api.ok("PUT", f"/config/{name}-value", {"compatibility": "NONE"})
    with Wire(proxy.port) as wire:
        wire.produce(name, batch(orders.good))
        for letter in "abc":
            wire.produce(name, batch(prefix(Sample("AVRO", name + letter).register(api, f"{name}-value"))))
    assert (proxy.count("records_total", topic=name), proxy.count("warnings_total", topic=name)) == (4, 0)


def test_retries_count_once(api, orders, broker, proxy):
    def not_leader(frame):
        topic = ProduceResponse.TopicProduceResponse
        partitions = [topic.PartitionProduceResponse(index=0, error_code=6)]
        return reply_to(frame, ProduceResponse, responses=[topic(name=orders.topic, partition_responses=partitions)])

    api.ok("PATCH", f"/api/v1/topics/{orders.topic}", {"settings": WARN})
    plain, idempotent, accept = batch(b"bad"), batch(b"bad", b"bad", producer=7, sequence=0), broker.answers[0]
    with Wire(proxy.port) as wire:
        broker.answers[0] = not_leader
        assert wire.produce(orders.topic, plain).error_code == 6
        broker.answers[0] = accept
        assert [wire.produce(orders.topic, data).error_code for data in (plain, idempotent, idempotent)] == [0] * 3
        wire.send(produce_request({(orders.topic, 0): batch(prefix(2**30))}, acks=0))

        found = counts(api, orders.topic, "reason", "records", "batches", total=4)
    assert found == [("framing", 3, 2), ("unknown_id", 1, 1)]


def test_a_record_with_a_bad_key_and_value_counts_once_and_so_does_each_of_very_many(api, orders, proxy):
    api.ok("PATCH", f"/api/v1/topics/{orders.topic}", {"settings": {"redpanda.key.schema.id.validation": "true"}})
    with Wire(proxy.port) as wire:
        assert wire.produce(orders.topic, batch(*[b"bad"] * 10_050, key=b"bad")).error_code == 87
    assert counts(api, orders.topic, "records", "refused", "batches", total=1) == [(10_050, 10_050, 1)]


@pytest.mark.parametrize("answer", [{"error_code": 29}, {"authorized_operations": {3, 8}}])
def test_a_client_that_may_not_write_the_topic_is_not_counted(answer, orders, broker, proxy, wire):
    topic = MetadataResponse.MetadataResponseTopic(name=orders.topic, partitions=[], **answer)
    broker.answers[3] = lambda frame: reply_to(frame, MetadataResponse, brokers=[], topics=[topic])

    assert wire.produce(orders.topic, batch(b"bad")).error_code == 87
    assert proxy.count("refusals_total", topic=orders.topic) == 1
    assert proxy.count("bad_records_total", topic=orders.topic) == 0


def bearer(subject):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject}).encode()).rstrip(b"=")
    return b"n,,\1auth=Bearer e30." + claims + b".c2ln\1\1"


def test_a_name_is_believed_only_once_the_broker_has_accepted_it(tmp_path, api, orders, broker):
    scram = b"n,,n=a=2Cb,r=nonce", 0, b"r=nonce,s=salt,i=4096"
    exchanges = {
        "ann": ("PLAIN", (b"\0ann\0password", 0, b"")),
        "a,b": ("SCRAM-SHA-512", scram, (b"c=biws,p=proof", 0, b"v=signature")),
        "svc": ("OAUTHBEARER", (bearer("svc"), 0, b"")),
        "wrong password": ("PLAIN", (b"\0admin\0guess", 58, b"")),
        "half of SCRAM": ("SCRAM-SHA-256", scram),
        "wrong proof": ("SCRAM-SHA-256", scram, (b"c=biws,p=guess", 0, b"e=invalid-proof")),
        "bad token": ("OAUTHBEARER", (bearer("admin"), 0, b'{"status": "invalid_token"}'), (b"\1", 0, b"")),
    }
    broker.answers[17] = lambda frame: reply_to(frame, SaslHandshakeResponse, error_code=0, mechanisms=[])
    ca = Authority(tmp_path)
    cert, key = ca.issue("gateway")
    tls = Tls(ca.cert, *ca.issue("shop")).context()
    with GatewayProcess(broker.address, api.url, "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", ca.cert) as g:
        for version, (mechanism, *steps) in enumerate(exchanges.values()):
            with Wire(g.port, tls) as wire:
                wire.ask(SaslHandshakeRequest(mechanism=mechanism, version=1))
                for token, code, answer in steps:
                    fields = {"error_code": code, "error_message": None, "auth_bytes": answer}
                    broker.answers[36] = lambda frame, it=fields: reply_to(frame, SaslAuthenticateResponse, **it)
                    wire.ask(SaslAuthenticateRequest(auth_bytes=token, version=version % 3))
                wire.produce(orders.topic, batch(b"bad"))
        with Wire(g.port, tls) as wire:
            wire.ask(SaslHandshakeRequest(mechanism="PLAIN", version=0))
            broker.answers[int.from_bytes(b"\0o")] = lambda frame: b""
            wire.socket.sendall(struct.pack(">i", 7) + b"\0old\0pw")
            assert wire.stream.read(4) == bytes(4)
            wire.produce(orders.topic, batch(b"bad"))

    assert dict(counts(api, orders.topic, "principal", "records", total=8)) == {
        **dict.fromkeys(("ann", "a,b", "svc", "old"), 1),
        "CN=shop": 4,
    }


def test_a_missing_dead_letter_topic_is_counted_and_shown_by_the_command(api, gateway, name, tmp_path):
    create_topic(gateway.address, ID_VALIDATION | {DEAD_LETTER_TOPIC: f"{name}-missing"}, name=name)
    produce(gateway.address, name, [b"bad", b"bad"], "shop\x1b[2J")
    counts(api, name, total=2, of="deadLetterFailures")

    cli = Cli(tmp_path, api.url)
    shown = cli("topic", "violations", name, "--format", "wide")
    (row,) = shown.table
    columns = "CLIENT-ID", "REASON", "REFUSED", "LET-THROUGH", "BATCHES", "NOT-COPIED"
    assert [row[title] for title in columns] == ["shop\\u001b[2J", "framing", "2", "0", "1", "2"]
    assert f"2 records did not reach the dead-letter topic {name}-missing: UNKNOWN_TOPIC" in shown.err

    cli("topic", "violations", name, "--reset", "--reason", "fixed")
    assert api.get(f"/api/v1/topics/{name}/violations") == []
    (entry,) = (
        each for each in api.get("/api/v1/audit?action=topic.reset_violations")["entries"] if name in each["target"]
    )
    assert (entry["before"], entry["reason"]) == ({"records": 2}, "fixed")


def test_naming_a_dead_letter_topic_takes_a_grant_on_it(secured, name):
    user, path = secured.user(name, acl(name, "ALTER_CONFIGS", f"{name}-value")), f"/api/v1/topics/{name}"

    def status(target, **others):
        return user.send("PATCH", path, {"settings": {DEAD_LETTER_TOPIC: target, **others}}).status

    assert [status(target) for target in (f"{name}-dead", name, "a b")] == [403, 422, 422]
    secured.allow(acl(name, "ALTER_CONFIGS", f"{name}-dead-value"))
    assert status(f"{name}-dead") == 200
    secured.admin.ok("PATCH", path, {"settings": {DEAD_LETTER_TOPIC: "chosen-by-admin"}})
    assert status("chosen-by-admin", **WARN) == status("") == 200
    assert secured.admin.get(path)["settings"] == WARN
