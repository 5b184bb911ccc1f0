"""What is known of topics and consumers: in which context, whose it is, and that copies of the registry have it."""

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.impact import connect
from tests.support.kafka_clients import create_topic
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.standby import Sites
from tests.support.usage import V1, V2, V3, framed, produce, report


def contexts_in(api, topic):
    return {(s["context"], s["records"]) for each in api.get(f"/api/v1/usage/topics/{topic}") for s in each["schemas"]}


def test_another_context_reads_the_topic_again_and_a_scan_without_one_keeps_it(empty_api, kafka_brokers, tmp_path):
    api, topic = empty_api, create_topic(kafka_brokers)
    cli = Cli(tmp_path, api.url, kafka_brokers)
    (id,) = {api.register(f"{prefix}{topic}-value", V1)["id"] for prefix in ("", ":.staging:")}
    produce(kafka_brokers, topic, [framed(id, V1)] * 2)
    cli("usage", "scan", topic)
    cli("usage", "scan", topic, "--schema-context", ".staging")
    assert contexts_in(api, topic) == {(".staging", 2)}
    produce(kafka_brokers, topic, [framed(id, V1)])
    cli("usage", "scan", topic)
    assert contexts_in(api, topic) == {(".staging", 3)}

    connect(api, kafka_brokers, "shop")
    for context in (".", ".staging"):
        api.ok("PUT", f"/api/v1/usage/watches/shop/{topic}", {"context": context})
        eventually(lambda wanted={(context, 3)}: contexts_in(api, topic) == wanted, f"records in {context}")


def test_values_are_no_use_of_a_key_subject_that_has_the_same_schema(api, name):
    (id,) = {api.register(f"{name}-{part}", V1)["id"] for part in ("key", "value")}
    report(api, name, [(id, 3)])
    users = [api.get(f"/api/v1/subjects/{name}-{part}/users")["topics"] for part in ("key", "value")]
    assert users == [[], [name]]


def test_consumers_usage_and_watches_reach_a_standby_and_a_restored_backup(kafka_brokers, tmp_path):
    topic = create_topic(kafka_brokers)
    subject = f"{topic}-value"
    paths = f"/api/v1/subjects/{subject}/consumers/fx", f"/api/v1/usage/topics/{topic}", "/api/v1/usage/watches"

    def known(api):
        consumer, (usage,), watches = map(api.get, paths)
        return consumer, [(each["id"], each["records"], each["offset"]) for each in usage["schemas"]], watches

    def check_takes_over(api):
        for schema, cause in ((record("Order"), "Consumer 'fx'"), (V3, "records of version 1")):
            answer = api.ok("POST", f"/compatibility/subjects/{subject}/versions?explain=true", {"schema": schema})
            # A broker that does not say whether the topic is compacted makes its records only a warning.
            assert any(cause in each["message"] for kind in ("findings", "warnings") for each in answer.get(kind, ()))
        eventually(lambda: contexts_in(api, topic) == {(".", 4)}, "the watch to go on")

    with Sites(tmp_path) as sites:
        primary = sites.add()
        standby = sites.add(following=primary)
        standby.reaches("following")
        old, _ = (primary.api.register(subject, schema)["id"] for schema in (V1, V2))
        produce(kafka_brokers, topic, [framed(old, V1)] * 3)
        connect(primary.api, kafka_brokers, "shop")
        primary.api.ok("PUT", f"/api/v1/usage/watches/shop/{topic}", {"bytesPerMinute": 1 << 20})
        eventually(lambda: contexts_in(primary.api, topic) == {(".", 3)}, "the watch")
        primary.api.ok("PUT", paths[0], {"schema": V2, "owner": "finance", "group": "fx"})
        expected = known(primary.api)
        primary.cli("backup", "registry.backup")

        standby.has(paths[0])
        assert known(standby.api) == expected
        with RegistryProcess(*primary.own_arguments) as restored:
            Cli(tmp_path, restored.url)("restore", "registry.backup")
            assert known(Http(restored.url)) == expected
            standby.promote()
            produce(kafka_brokers, topic, [framed(old, V1)])
            for api in (Http(restored.url), standby.api):
                check_takes_over(api)
