"""Java's Avro and Kafka clients read what `topic produce` writes, and `topic consume` reads what they write."""

import json
from pathlib import Path

import pytest

from tests.support.avro_schemas import array, decimal, enum, fixed, record
from tests.support.cli import Cli
from tests.support.gateway import GatewayProcess
from tests.support.java import JavaProgram
from tests.support.kafka_clients import create_topic, read_all
from tests.support.sample_records import ID_VALIDATION

# Each field's type, its value as Schemary writes it, and the same value in Avro's JSON encoding.
FIELDS = {
    "id": ("long", -(2**63), -(2**63)),
    "ratio": ("double", 0.1, 0.1),
    "paid": ("boolean", True, True),
    "note": (["null", "string"], "é 🧾", {"string": "é 🧾"}),
    "gift": (["null", "string"], None, None),
    "status": (enum("NEW", "SENT"), "SENT", "SENT"),
    "at": ({"type": "long", "logicalType": "timestamp-millis"}, 1700000000000, 1700000000000),
    "total": (decimal(9, 2), "-12.30", "\xfb\x32"),
    "hash": (fixed(2), "\x00\xff", "\x00\xff"),
    "lines": (array(record("Line", count="int")), [{"count": 1}, {"count": -64}], [{"count": 1}, {"count": -64}]),
    "tags": ({"type": "map", "values": "float"}, {"a": 1.5}, {"a": 1.5}),
}
ORDER = json.dumps(record(**{name: row[0] for name, row in FIELDS.items()}))
OURS = {name: row[1] for name, row in FIELDS.items()}
JAVAS = {name: row[2] for name, row in FIELDS.items()}


@pytest.fixture(scope="module")
def java():
    return JavaProgram(Path(__file__).with_name("AvroTopic.java"))


@pytest.fixture
def topic(kafka_brokers):
    return create_topic(kafka_brokers)


def test_each_side_reads_what_the_other_writes_and_the_bytes_agree(java, api, kafka_brokers, topic, tmp_path):
    cli, id = Cli(tmp_path, api.url, kafka_brokers), api.register(f"{topic}-value", ORDER)["id"]
    cli("topic", "produce", topic, "--schema-id", id, input=json.dumps(OURS))
    assert json.loads(java("consume", kafka_brokers, api.url, topic, 1)) == JAVAS

    java("produce", kafka_brokers, api.url, topic, id, input=json.dumps(JAVAS))
    assert cli("topic", "consume", topic, "--use-schema-registry", "-o", 1, "-n", 1, "-f", "%v").json == OURS
    ours, javas = read_all(kafka_brokers, topic)
    assert ours == javas


def test_the_gateway_passes_a_java_producers_valid_record_and_refuses_another_subjects(java, api, kafka_brokers, topic):
    id = api.register(f"{topic}-value", ORDER)["id"]
    stranger = api.register(f"other-{topic}", json.dumps(record("Other")))["id"]
    api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": ID_VALIDATION})
    with GatewayProcess(kafka_brokers, api.url) as gateway:
        with pytest.raises(AssertionError, match="InvalidRecordException"):
            java("produce", gateway.address, api.url, topic, stranger, input="{}")
        java("produce", gateway.address, api.url, topic, id, input=json.dumps(JAVAS))
        assert json.loads(java("consume", gateway.address, api.url, topic, 1)) == JAVAS
    assert len(read_all(kafka_brokers, topic)) == 1
