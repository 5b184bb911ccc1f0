import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import ScriptedBroker, Wire, batch
from tests.support.pulsar import Topic, avro, payload
from tests.support.server import record
from tests.support.services import eventually

STRATEGY, AUTO_UPDATE, ENFORCED = "schemaCompatibilityStrategy", "isAllowAutoUpdateSchema", "schemaValidationEnforced"
CLUSTER = "/admin/v2/brokers/configuration"


def with_fields(*fields):
    return payload("AVRO", json.dumps({"type": "record", "name": "Order", "fields": fields}))


A, B = {"name": "a", "type": "string"}, {"name": "b", "type": "string"}
HISTORY = [with_fields({"name": "old", "type": "string"}), with_fields(A)]
OLD = {"name": "old", "type": "string", "default": ""}
CANDIDATES = {
    "both ways with all": with_fields(A | {"default": ""}, OLD),
    "both ways with the latest": with_fields(A, B | {"default": ""}),
    "reads all": with_fields(),
    "is read by all": with_fields(A, B, OLD),
    "another type": payload("STRING"),
}
PASSING = {
    "ALWAYS_COMPATIBLE": set(CANDIDATES),
    "ALWAYS_INCOMPATIBLE": set(),
    "BACKWARD": {"both ways with all", "both ways with the latest", "reads all"},
    "BACKWARD_TRANSITIVE": {"both ways with all", "reads all"},
    "FORWARD": {"both ways with all", "both ways with the latest", "is read by all"},
    "FORWARD_TRANSITIVE": {"both ways with all", "is read by all"},
    "FULL": {"both ways with all", "both ways with the latest"},
    "FULL_TRANSITIVE": {"both ways with all"},
}


def with_history(topic):
    topic.set_strategy("ALWAYS_COMPATIBLE")
    assert [topic.upload(body) for body in HISTORY] == [0, 1]
    topic.set_strategy("UNDEFINED")
    return topic


def test_every_strategy_holds_on_a_topic_a_namespace_and_the_cluster(empty_api):
    setters = {
        "topic": lambda topic, strategy: topic.set_strategy(strategy),
        "namespace": lambda topic, strategy: topic.set_namespace(STRATEGY, strategy),
        "cluster": lambda topic, strategy: empty_api.ok("POST", f"{CLUSTER}/{STRATEGY}/{strategy}"),
    }
    for level, apply in setters.items():
        for strategy, passing in PASSING.items():
            for number, (label, body) in enumerate(CANDIDATES.items()):
                topic = with_history(Topic(empty_api, level, strategy, number))
                apply(topic, strategy)
                verdict = topic.post(body, "compatibility").json
                found = verdict["schemaCompatibilityStrategy"], verdict["compatibility"], topic.post(body).status
                assert found == (strategy, label in passing, 200 if label in passing else 409), (level, label)
                assert topic.upload(HISTORY[0]) == 0


@pytest.mark.parametrize("has_schema", [True, False])
def test_the_nearest_strategy_wins(empty_api, has_schema):
    api, topic = empty_api, Topic(empty_api, "acme")
    if has_schema:
        topic.upload(avro("id"))
    own, above = f"{topic.policies}/{STRATEGY}", f"{topic.namespace}/{STRATEGY}"
    assert (api.send("GET", own).status, api.get(above), api.get(f"{own}?applied=true")) == (204, "UNDEFINED", "FULL")

    api.ok("PUT", "/config", {"compatibility": "NONE"})
    assert api.get(f"{own}?applied=true") == api.get(f"{CLUSTER}/runtime")[STRATEGY] == "ALWAYS_COMPATIBLE"
    topic.set_namespace("schemaAutoUpdateCompatibilityStrategy", "ForwardTransitive")
    assert api.get(f"{own}?applied=true") == api.get(above) == "FORWARD_TRANSITIVE"
    topic.set_strategy("BACKWARD")
    assert api.get(own.replace("persistent", "non-persistent")) == api.get(f"{own}?applied=true") == "BACKWARD"

    api.ok("DELETE", own), api.ok("PUT", above, "UNDEFINED"), api.ok("DELETE", f"{CLUSTER}/{STRATEGY}")
    assert (api.get(f"{own}?applied=true"), api.get(f"{CLUSTER}/values")) == ("FULL", {})


def test_a_namespaces_policies_are_read_together(topic, api):
    assert list(api.get(topic.namespace).values()) == ["UNDEFINED", "Full", True, False]
    for policy, value in {STRATEGY: "ALWAYS_INCOMPATIBLE", AUTO_UPDATE: False, ENFORCED: True}.items():
        topic.set_namespace(policy, value)
        assert api.get(f"{topic.namespace}/{policy}") == value
    assert api.get(topic.namespace) == {
        "schema_compatibility_strategy": "ALWAYS_INCOMPATIBLE",
        "schema_auto_update_compatibility_strategy": "AutoUpdateDisabled",
        "is_allow_auto_update_schema": False,
        "schema_validation_enforced": True,
    }


def test_bad_policies_are_refused(topic, api):
    answers = [
        api.send("PUT", f"{topic.namespace}/{STRATEGY}", "SOMETIMES"),
        api.send("POST", f"{CLUSTER}/isSchemaValidationEnforced/maybe"),
        api.send("POST", f"{CLUSTER}/maxMessageSize/5"),
        api.send("POST", f"{topic.namespace}/{ENFORCED}", {"enabled": True}),
    ]
    assert [answer.status for answer in answers] == [400, 400, 400, 422]
    assert "BACKWARD_TRANSITIVE" in answers[0].json["reason"]


def test_with_auto_update_off_a_serializer_needs_an_upload_first(api, name):
    topic = Topic(api, "public", name, "orders-value")
    topic.set_namespace(AUTO_UPDATE, False)
    context = SerializationContext(f"{name}:orders", MessageField.VALUE)

    def serialize():
        return AvroSerializer(SchemaRegistryClient({"url": api.url}), record("Order", "id"))({"id": "a"}, context)

    with pytest.raises(SchemaRegistryError, match=r"auto-update is off.*X-Schemary-Upload"):
        serialize()
    topic.upload(avro("id"))
    assert serialize()[5:] == b"\x02a"


def test_the_gateway_refuses_records_with_no_schema_while_validation_is_enforced(api, name):
    topic = Topic(api, name, name=name)
    topic.upload(payload("AVRO", record(name, "id")))
    good = b"\0" + api.get(f"/subjects/{topic.quoted}/versions/1")["id"].to_bytes(4) + b"\x02a"
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": {"schemary.namespace": topic.group}})
    with ScriptedBroker() as broker, GatewayProcess(broker.address, api.url) as gateway:

        def codes():
            with Wire(gateway.port) as wire:
                return [wire.produce(name, batch(value)).error_code for value in (b"bare", good)]

        assert codes() == [0, 0]
        topic.set_namespace(ENFORCED, True)
        eventually(lambda: codes() == [87, 0], "the namespace's policy")
        api.ok("POST", f"{topic.policies}/{ENFORCED}", False)
        eventually(lambda: codes() == [0, 0], "the topic's policy")


def test_a_producer_is_answered_as_an_upload_but_nothing_is_stored(topic, api, name):
    assert topic.connect("producer", avro("id")) == {"accepted": True, "version": 0, "registers": True, "reason": None}
    assert (topic.versions(), api.send("GET", f"/apis/registry/v3/groups/{name}%2Fprod").status) == ([], 404)
    topic.upload(avro("id"))
    assert topic.connect("producer", avro("id", optional=["a"]))["version"] == 1
    assert "total" in topic.connect("producer", avro("id", "total"))["reason"]

    topic.set_namespace(AUTO_UPDATE, False)
    for known in (avro("id"), payload("AUTO_PUBLISH")):
        assert topic.connect("producer", known) == {"accepted": True, "version": 0, "registers": False, "reason": None}
    reason = topic.connect("producer", avro("id", optional=["a"]))["reason"]
    assert (reason, topic.versions()) == ("Schema not found and schema auto updating is disabled.", [0])


def test_enforced_validation_refuses_only_producers_without_a_schema_on_topics_with_one(topic):
    def accepted():
        clients = [("producer", None), ("producer", payload("BYTES")), ("consumer", None)]
        return [topic.connect(*client)["accepted"] for client in clients]

    topic.set_namespace(ENFORCED, True)
    assert accepted() == [True, True, True]
    topic.upload(avro("id"))
    assert accepted() == [False, False, True]
    topic.set_namespace(ENFORCED, False)
    assert accepted() == [True, True, True]


def test_a_consumer_registers_only_on_an_unused_topic(topic):
    assert topic.connect("consumer", avro("id"))["registers"] is True
    assert topic.connect("consumer", avro("id"), topicInUse=True)["reason"] == "Topic does not have schema to check"
    topic.set_strategy("ALWAYS_COMPATIBLE")
    assert topic.connect("consumer", avro("id"), topicInUse=True)["accepted"] is True
    topic.set_namespace(AUTO_UPDATE, False)
    assert topic.connect("consumer", avro("id"))["accepted"] is False


@pytest.mark.parametrize("strategy", PASSING)
def test_a_consumer_has_to_read_what_the_topic_holds(topic, strategy):
    with_history(topic).set_strategy(strategy)
    expected = PASSING["BACKWARD" if strategy in ("FORWARD", "FORWARD_TRANSITIVE", "FULL") else strategy]
    assert {label for label, body in CANDIDATES.items() if topic.connect("consumer", body)["accepted"]} == expected
