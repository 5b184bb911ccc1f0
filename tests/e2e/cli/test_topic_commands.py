import json
import os
import signal
import subprocess
from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource
from kafka import KafkaProducer

from schemary.testing import free_port
from tests.support.cli import PROGRAM, Cli
from tests.support.server import record

VALIDATION = "redpanda.value.schema.id.validation"
SENSOR = {
    "type": "record",
    "name": "sensor_sample",
    "fields": [
        {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "identifier", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "value", "type": "long"},
    ],
}
SAMPLE = {"timestamp": 1700000000000, "identifier": "0b0f6f0e-8c1d-4a55-9d57-3f2a6c1e7b90", "value": 42}


@pytest.fixture
def cli(tmp_path, api, kafka_brokers):
    return Cli(tmp_path, api.url, kafka_brokers)


def test_an_rpk_users_day(tmp_path, empty_api, kafka_brokers, name):
    cli, hosts, subject = Cli(tmp_path), empty_api.url.removeprefix("http://"), f"{name}-value"
    unit = {"name": "unit", "type": "string", "default": "C"}
    (tmp_path / "sensor.avsc").write_text(json.dumps(SENSOR))
    (tmp_path / "sensor-v2.avsc").write_text(json.dumps({**SENSOR, "fields": [*SENSOR["fields"], unit]}))

    def run(line, **options):
        return cli(*line.split(), **options)

    run(f"profile create local --set brokers={kafka_brokers} --set registry.hosts={hosts}")
    row = {"SUBJECT": subject, "VERSION": "1", "ID": "1", "TYPE": "AVRO"}
    assert run(f"registry schema create {subject} --schema sensor.avsc").table == [row]
    assert run(f"registry schema list {subject}").table == [row | {"ERROR": ""}]
    assert run(f"registry schema get {subject} --schema-version latest --print-schema").json == SENSOR
    levels = run(f"registry compatibility-level set {subject} other-value --global --level FULL_TRANSITIVE").table
    assert {row["SUBJECT"]: row["LEVEL"] for row in levels} == dict.fromkeys(
        ["{GLOBAL}", subject, "other-value"], "FULL_TRANSITIVE"
    )
    checked = run(f"registry schema check-compatibility {subject} --schema sensor-v2.avsc --schema-version latest")
    assert checked.out == "Schema is compatible.\n"
    assert run(f"registry --schema-context .staging schema create {subject} --schema sensor.avsc").table == [row]
    produced = run(rf"topic produce {name} --schema-id topic --format %v\n", input=json.dumps(SAMPLE) + "\n")
    assert produced.out.startswith("Produced to partition 0 at offset 0 with timestamp ")
    assert run(rf"topic consume {name} --use-schema-registry -n 1 -f %v\n").json == SAMPLE
    assert run(f"registry subject delete {subject}").table[0]["VERSIONS-DELETED"] == "[1]"
    assert run(f"registry subject delete {subject} --permanent").table[0]["VERSIONS-DELETED"] == "[1]"
    assert run(f"registry subject list -X registry.hosts={hosts}").out == f":.staging:{subject}\n"


def test_validation_keys_go_to_the_registry_and_the_rest_to_kafka(cli, api, kafka_brokers, name):
    def retention():
        admin, resource = AdminClient({"bootstrap.servers": kafka_brokers}), ConfigResource("topic", name)
        return admin.describe_configs([resource])[resource].result()["retention.ms"].value

    assert "true" in cli("topic", "create", name, "-c", f"{VALIDATION}=yes", code=1).err
    created = cli("topic", "create", name, "-p", 3, "-c", f"{VALIDATION}=true", "-c", "retention.ms=777000")
    assert created.table == [{"TOPIC": name, "STATUS": "OK"}]
    assert (api.get(f"/api/v1/topics/{name}")["settings"], retention()) == ({VALIDATION: "true"}, "777000")
    listed = cli("topic", "list", "-r", f"^{name}", "--format", "wide").table
    assert listed == [{"NAME": name, "PARTITIONS": "3", "REPLICAS": "1", "VALIDATION": f"[{VALIDATION}=true]"}]
    assert "TOPIC_ALREADY_EXISTS" in cli("topic", "create", name, code=1).out
    cli("topic", "alter-config", name, "--delete", VALIDATION, "--set", "retention.ms=888000")
    assert (api.get(f"/api/v1/topics/{name}")["settings"], retention()) == ({}, "888000")
    assert "no such topic" in cli("topic", "alter-config", f"{name}x", "--set", f"{VALIDATION}=true", code=1).out


def test_a_line_that_does_not_fit_is_reported_and_never_sent(cli, api, name):
    api.register(f"{name}-value", record("R", "city"))
    lines = '{"city": "a"}\n{"city": 5}\n\n{"city"\n{"city": "b"}\n'
    errors = cli("topic", "produce", name, "--schema-id", "topic", input=lines, code=1).err.splitlines()
    assert [error.split(": ")[:2] for error in errors[:1]] == [["line 2", "city"]]
    assert errors[1].startswith("line 4: not JSON")
    consumed = cli("topic", "consume", "--use-schema-registry", name, "-o", ":end", "-f", r"%v\n")
    assert consumed.out == '{"city":"a"}\n{"city":"b"}\n'


def test_keys_headers_and_tombstones_come_back(cli, api, name):
    key_id = api.register(f"{name}-key", record("K", "id"))["id"]
    api.register(f"{name}-value", '"string"')
    flags = "--schema-key-id", key_id, "--schema-id=topic", "-Z", "-H", "h:x", "-f", r"%k %v\n"
    cli("topic", "produce", name, *flags, input='{"id": "a b"} "é"\n{"id": "c"} \n')
    out = cli("topic", "consume", name, "--use-schema-registry", "-n", 2, "--pretty-print=false").out
    first, second = map(json.loads, out.splitlines())
    assert (first["key"], first["value"], first["headers"]) == ('{"id":"a b"}', '"é"', [{"key": "h", "value": "x"}])
    assert "value" not in second
    template = "%o %K{hex8} %v{hex} %h{%k=%v} %d{go[2006]}=%d{strftime[%Y]}"
    *fields, years = cli("topic", "consume", name, "--use-schema-registry=value", "-n", 1, "-f", template).out.split()
    assert fields == ["0", "09", '"é"'.encode().hex(), "h=x"]
    assert years[:4] == years[5:] > "2000"


def test_a_record_that_cannot_be_decoded_is_printed_raw_with_the_reason(cli, name):
    cli("topic", "produce", name, "-k", "plain key", input="plain value\n")
    result = cli("topic", "consume", name, "--use-schema-registry", "-n", 1, "-f", "%k, %v", code=1)
    assert result.out == "plain key, plain value"
    assert result.err.count("offset 0: ") == 1
    assert "the value has no schema ID" in result.err


def test_offsets_and_groups_choose_the_records(cli, name):
    cli("topic", "produce", name, input="".join(f"{n}\n" for n in range(10)))

    def consumed(*flags):
        return cli("topic", "consume", name, "-f", "%v", *flags).out

    assert consumed("-o", "3:6") == "345"
    assert consumed("-o", "-2", "-n", 2) == "89"
    assert consumed("-o", "@-1h:end") == "0123456789"
    assert consumed("-o", "@:-1h") == ""
    assert consumed("-g", name, "-o", "2", "-n", 3) + consumed("-g", name, "-b", "range", "-n", 2) == "23456"


def test_records_flow_while_the_input_is_still_open(cli, name):
    def start(*args):
        return subprocess.Popen([PROGRAM, "topic", *args], env=cli.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with start("produce", name) as producer:
        os.write(producer.stdin.fileno(), b"one\n")
        assert producer.stdout.readline().startswith(b"Produced")
        with start("consume", name, "-f", r"%v\n") as consumer:
            try:
                assert consumer.stdout.readline() == b"one\n"
            finally:
                consumer.send_signal(signal.SIGINT)
    assert (producer.returncode, consumer.returncode) == (0, 0)


def test_a_missing_broker_topic_or_schema_is_named(cli, name):
    assert "Connection refused" in cli("topic", "list", "--brokers", f"127.0.0.1:{free_port()}", code=1).err
    assert f"no topic '{name}'" in cli("topic", "consume", name, code=1).err
    assert f"{name}-value" in cli("topic", "produce", name, "--schema-id", "topic", input="{}", code=1).err


def test_consume_fails_if_it_cannot_show_a_records_headers(cli, kafka_brokers, name):
    class NotUtf8(str):
        def encode(self, *_):
            return b"\xff"

    with closing(KafkaProducer(bootstrap_servers=kafka_brokers, enable_idempotence=False)) as producer:
        producer.send(name, b"first").get(30)
        producer.send(name, b"second", headers=[(NotUtf8(), b"1"), ("trace", b"2")]).get(30)
    for template in ("json", "%v %h{%k}\\n"):
        result = cli("topic", "consume", name, "-n", "2", "-f", template, code=1)
        assert "second" in result.out
        assert "a header's name is not UTF-8" in result.err
    assert "The headers cannot be shown" in cli("topic", "consume", name, "-n", "2", code=1).out
    assert sorted(cli("topic", "consume", name, "-n", "2", "-f", "%v ").out.split()) == ["first", "second"]
