import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.topics import TopicsClient
from tests.support.kafka_clients import create_topic
from tests.support.kafka_wire import batch
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION
from tests.support.services import eventually

(VALIDATION,) = ID_VALIDATION


@pytest.fixture
def admin(gateway):
    return AdminClient({"bootstrap.servers": gateway.address})


@pytest.fixture
def topics(api):
    with RegistryClient(HttpTransport(api.url)) as registry:
        yield TopicsClient(registry)


def result(futures):
    (future,) = futures.values()
    return future.result(30)


def describe(admin, topic):
    return result(admin.describe_configs([ConfigResource("topic", topic)]))


def alter(admin, topic, changes, **options):
    entries = [
        ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET if value else AlterConfigOpType.DELETE)
        for key, value in changes.items()
    ]
    result(admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=entries)], **options))


def test_an_admin_client_sets_reads_and_removes_settings(gateway, admin, topics):
    topic = create_topic(gateway.address, {VALIDATION: "TRUE", "retention.ms": "1000000"})
    assert topics.settings(topic) == ID_VALIDATION
    shown = describe(admin, topic)
    assert (shown[VALIDATION].value, shown[VALIDATION].source, shown["retention.ms"].value) == ("true", 1, "1000000")
    default = shown["redpanda.key.subject.name.strategy"]
    assert (default.value, default.is_default) == ("TopicNameStrategy", True)

    alter(admin, topic, {VALIDATION: None} | PAYLOAD_VALIDATION)
    assert topics.settings(topic) == PAYLOAD_VALIDATION
    assert describe(admin, topic)[VALIDATION].value == "false"

    result(admin.delete_topics([topic]))
    assert topics.settings(topic) == {}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_old_alter_request_replaces_every_setting(gateway, admin, topics):
    topic = create_topic(gateway.address, ID_VALIDATION)
    result(admin.alter_configs([ConfigResource("topic", topic, set_config=PAYLOAD_VALIDATION)]))
    assert topics.settings(topic) == PAYLOAD_VALIDATION
    result(admin.alter_configs([ConfigResource("topic", topic, set_config={"retention.ms": "1000000"})]))
    assert topics.settings(topic) == {}


def test_nothing_is_stored_unless_the_broker_did_its_part(gateway, admin, topics, name):
    existing = create_topic(gateway.address)
    result(admin.create_topics([NewTopic(name, 1, 1, config=ID_VALIDATION)], validate_only=True))
    alter(admin, existing, ID_VALIDATION, validate_only=True)
    with pytest.raises(KafkaException, match="TOPIC_ALREADY_EXISTS"):
        result(admin.create_topics([NewTopic(existing, 1, 1, config=ID_VALIDATION)]))
    with pytest.raises(KafkaException, match="UNKNOWN_TOPIC"):
        alter(admin, name, ID_VALIDATION)

    assert topics.settings(name) == topics.settings(existing) == {}


def test_a_bad_setting_fails_its_topic_alone(admin, name):
    bad = {"a": {VALIDATION: "yes"}, "b": {"schemary.value.payload": "true"}}
    futures = admin.create_topics([NewTopic(name + end, 1, 1, config=bad.get(end, {})) for end in "abc"])

    for end, words in (("a", "must be false or true"), ("b", "is not a validation setting")):
        with pytest.raises(KafkaException, match=f"INVALID_CONFIG.*{words}"):
            futures[name + end].result(30)
    futures[name + "c"].result(30)
    assert name + "a" not in admin.list_topics(timeout=30).topics
    with pytest.raises(KafkaException, match="INVALID_CONFIG"):
        alter(admin, name + "c", bad["a"])


@pytest.mark.parametrize(
    ("topic", "settings"),
    [("t", {VALIDATION: "1"}), ("t", {"retention.ms": "1"}), ("t", {"schemary.namespace": "x"}), ("a%20b", {})],
)
def test_the_registry_refuses_what_is_not_a_setting(topic, settings, api):
    assert api.send("PATCH", f"/api/v1/topics/{topic}", {"settings": settings}).status == 422


def test_a_schema_seen_on_a_topic_is_not_purged_unless_forced(api, orders, wire, topics):
    subject = f"/subjects/{orders.topic}-value"
    wire.produce(orders.topic, batch(orders.good))
    (seen,) = eventually(lambda: topics.sightings(id=orders.id), "the sighting")
    assert seen.topic == orders.topic
    topics.report([(orders.topic, orders.id)])
    assert topics.sightings(topic=orders.topic) == [seen], "it is written at most hourly"

    api.ok("DELETE", subject)
    for path in (subject, f"{subject}/versions/1"):
        refusal = api.send("DELETE", f"{path}?permanent=true")
        assert refusal.status == 409
        assert orders.topic in refusal.json["message"]
    assert api.ok("DELETE", f"{subject}?permanent=true&force=true") == [1]
    assert topics.sightings(id=orders.id) == []


def test_a_deleted_topic_no_longer_protects_its_schemas(api, orders, topics):
    topics.report([(orders.topic, orders.id)])
    assert orders.topic in [each.topic for each in topics.topics()]
    topics.forget(orders.topic)
    assert api.purge(f"{orders.topic}-value") == [1]
