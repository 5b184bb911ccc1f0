"""What a topic holds, as a gateway, a scan and a watch report it."""

import uuid

from confluent_kafka import Consumer, TopicPartition

from tests.support.cli import Cli
from tests.support.kafka_clients import create_topic
from tests.support.sample_records import ID_VALIDATION
from tests.support.server import record
from tests.support.services import eventually
from tests.support.usage import V1, V2, V3, counts_in, delete_topic, framed, produce, schemas_in


def test_a_gateway_and_a_scan_count_each_record_once(api, gateway, kafka_brokers, name, tmp_path):
    cli, topic = Cli(tmp_path, api.url, kafka_brokers), create_topic(kafka_brokers, partitions=2, name=name)
    old, new = (api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2))
    key = api.register(f"{topic}-key", record(name, "a"))["id"]
    produce(kafka_brokers, topic, [framed(old, V1)] * 3 + [b"plain", None], key=b"plain")
    config = {"client.id": "checkout", "compression.type": "lz4"}
    produce(gateway.address, topic, [framed(new, V2)] * 4, config=config, key=b"\0" + key.to_bytes(4) + b"\0")
    eventually(lambda: counts_in(api, topic) == {("value", new): 4, ("key", key): 4}, "the gateway's report")
    consumer = Consumer({"bootstrap.servers": kafka_brokers, "group.id": name})
    consumer.commit(offsets=[TopicPartition(topic, 0, 3)], asynchronous=False)
    consumer.close()

    done = cli("usage", "scan", topic, "--format", "json")
    assert "Read 9 records" in done.err
    assert counts_in(api, topic) == {("value", old): 3, ("value", new): 4, ("value", None): 1, ("key", key): 4}
    assert done.json[0]["groups"] == [{"group": name, "offsets": {"0": 3}, "lag": 6, "ahead": sorted([new, key])}]
    assert sum(period["records"] for period in done.json[0]["history"] if period["id"] == new) == 4
    held = schemas_in(api, topic)["value", new]
    assert held["ranges"] == [{"partition": 0, "first": 5, "last": 8, "records": 4}]
    assert (held["versions"], held["writers"][0]["clientId"]) == ([[f"{topic}-value", 2]], "checkout")

    api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": ID_VALIDATION})
    assert produce(gateway.address, topic, [framed(old, V1), b"refused"], partition=1)
    produce(gateway.address, topic, [framed(new, V2)] * 2, partition=1)
    eventually(lambda: counts_in(api, topic)["value", new] == 6, "the gateway's report")
    assert counts_in(api, topic)["value", old] == 3
    shown = cli("usage", "show", topic).out
    assert [f"{topic}-value", "v2", "6", "0:8", "checkout,", "rdkafka"] in [
        line.split()[2:] for line in shown.split("\n")
    ]
    refusal = api.send("POST", f"/subjects/{topic}-value/versions", {"schema": V3})
    assert "3 records of version 1, one at partition 0, offset 2" in refusal.json["message"]

    delete_topic(gateway.address, topic)
    api.register(f"{topic}-value", V3)
    assert "There is no topic" in cli("usage", "scan", topic, code=1).err


def test_a_watch_reads_every_way_of_naming_a_schema_within_its_budget(api, kafka_brokers, name, tmp_path):
    cli, topic = Cli(tmp_path, api.url), create_topic(kafka_brokers, name=name)
    subject, texts = f":.{name}:{topic}-value", [record(name, optional="abcd"[:size]) for size in range(4)]
    versions = [api.register(subject, text) for text in texts]
    guid = b"\1" + uuid.UUID(versions[1]["guid"]).bytes
    produce(kafka_brokers, topic, [b"\0" + versions[0]["id"].to_bytes(4), guid])
    produce(kafka_brokers, topic, [b"\2"], headers=[("trace", b"1"), ("__value_schema_id", guid)])
    # In a context of its own, the third version has the global ID 3.
    produce(kafka_brokers, topic, [b"\0" + (3).to_bytes(8) + b"\2"])
    produce(kafka_brokers, topic, [b"\2"], headers={"apicurio.value.contentId": versions[3]["id"].to_bytes(8)})
    api.ok("POST", "/api/v1/connections", {"name": name, "cluster": {"address": kafka_brokers}})

    cli("usage", "watch", topic, "missing", "--connection", name, "--budget", "2K", "--schema-context", f".{name}")
    expected = {("value", version["id"]): records for version, records in zip(versions, (1, 2, 1, 1), strict=True)}
    eventually(lambda: counts_in(api, topic) == expected, "the watch's report")
    assert api.get(f"/api/v1/usage/subjects/{subject}")["topics"][0]["topic"] == topic

    def problems():
        return {
            each["topic"]: each["problem"] for each in api.get("/api/v1/usage/watches") if each["connection"] == name
        }

    eventually(lambda: problems() == {topic: "", "missing": "There is no topic 'missing'"}, "the problem")
    produce(kafka_brokers, topic, [guid + bytes(100)] * 3000)
    eventually(lambda: counts_in(api, topic) != expected, "the watch to go on")
    assert api.get(f"/api/v1/usage/topics/{topic}")[0]["unscanned"] > 0
    for each in (topic, "missing"):
        api.ok("DELETE", f"/api/v1/usage/watches/{name}/{each}")
    api.ok("DELETE", f"/api/v1/connections/{name}")
    assert f"{subject} v4" in cli("usage", "subject", subject).out
