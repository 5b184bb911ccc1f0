"""The gateway in front of three brokers of Apache Kafka, with the protocol as that release describes it."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest

from schemary.gateway.proxy.versions import APIS
from schemary.testing import RegistryProcess
from tests.support.apache_kafka import KafkaCluster
from tests.support.gateway import GatewayProcess
from tests.support.java import JavaProgram, classpath
from tests.support.kafka_clients import create_topic
from tests.support.kafka_wire import Wire, batch
from tests.support.sample_records import ID_VALIDATION
from tests.support.server import Http
from tests.support.services import eventually

SETTINGS = {"share.coordinator.state.topic.num.partitions": 1, "group.streams.initial.rebalance.delay.ms": 0} | {
    f"group.{kind}.{name}heartbeat.interval.ms": 500
    for kind in ("consumer", "share", "streams")
    for name in ("", "min.")
}


@pytest.fixture(scope="module")
def proxied():
    with (
        KafkaCluster(3, SETTINGS) as cluster,
        RegistryProcess() as registry,
        GatewayProcess(cluster.address, registry.url) as gateway,
    ):
        yield gateway, Http(registry.url)


def test_javas_clients_work_while_the_leader_moves_and_none_goes_around_the_gateway(proxied, tmp_path):
    gateway, api = proxied
    id = api.register("orders-value", '"int"')["id"]
    java, *rest = JavaProgram(Path(__file__).with_name("GatewayClients.java")).command
    # Every client logs each connection that it opens, and each address that a reply gives it.
    options = [f"-Djava.io.tmpdir={tmp_path}", "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients=debug"]
    command = [java, *options, *rest, gateway.address, str(id)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]

    ports = [gateway.port_of(broker) for broker in (1, 2, 3)]
    assert dict(line.split(" ", 1) for line in done.stdout.splitlines()) == {
        **dict.fromkeys(("idempotent", "transactional"), "InvalidRecordException"),
        **dict.fromkeys(("classic", "consumer", "streams"), str(list(range(13)))),
        **dict.fromkeys(("share-members", "streams-members", "node.id"), "1"),
        "share": str(list(range(12))),
        "leaders": "[1, 2, 3]",
        "ports": str(ports),
        "configs-with-addresses": "[]",
    }
    dialled = re.findall(r"Initiating connection to node \S+:(\d+)", done.stderr)
    assert set(map(int, dialled)) == {gateway.port, *ports}
    told = re.findall(r"NodeEndpoint\(nodeId=\d+, host='[^']*', port=(\d+)", done.stderr)
    assert told
    assert set(map(int, told)) <= set(ports)
    assert re.search(r"ShareFetchResponseData\(.*nodeEndpoints=\[NodeEndpoint", done.stderr)
    assert gateway.count("malformed_total") == 0


def test_a_retry_of_a_stored_batch_is_not_refused_after_the_settings_change(proxied):
    gateway, api = proxied
    topic = create_topic(gateway.address)

    def send(sequence):
        with Wire(gateway.port) as wire:
            asked = [MetadataRequest.MetadataRequestTopic(name=topic)]
            partitions = wire.ask(MetadataRequest(topics=asked, version=9)).topics[0].partitions
        if not partitions:
            return None
        with Wire(gateway.port_of(partitions[0].leader_id)) as wire:
            wire.ask(ApiVersionsRequest(version=0))
            outcome = wire.produce(topic, batch(b"no schema", producer=1 << 20, sequence=sequence))
        return outcome.error_code, outcome.base_offset

    eventually(lambda: send(0) == (0, 0), "the topic")
    api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": ID_VALIDATION})

    eventually(lambda: send(0) == (0, 0), "the first attempt's offset")
    assert eventually(lambda: send(1), "a verdict") == (87, -1)


def test_every_offered_reply_that_can_hold_a_brokers_address_is_one_that_is_rewritten():
    (jar,) = (path for path in classpath().split(os.pathsep) if "kafka-clients" in path)
    with zipfile.ZipFile(jar) as archive:
        texts = [archive.read(name).decode() for name in archive.namelist() if name.endswith("Response.json")]
    replies = [json.loads(re.sub(r"(?m)^\s*//.*", "", text)) for text in texts]

    def has_port(structure, newest):
        fields = structure.get("fields", []) + structure.get("commonStructs", [])
        present = [field for field in fields if int(re.match(r"\d+", field["versions"])[0]) <= newest]
        return any(field["name"] == "Port" or has_port(field, newest) for field in present)

    offered = [(APIS[reply["apiKey"]], reply) for reply in replies if reply.get("apiKey") in APIS]
    rewritten = {"Produce", "Metadata", "FindCoordinator", "DescribeCluster", "ShareFetch", "ShareAcknowledge"}
    the_applications_own = {"StreamsGroupHeartbeat", "StreamsGroupDescribe"}
    assert {api.name for api, reply in offered if has_port(reply, api.newest)} == rewritten | the_applications_own
