"""What knowing a topic's schemas costs: a scan's rate and memory, and the share of a gateway and of a read by ID.

    python -m benchmarks.usage [--kafka HOST:PORT] [--records 2000000] [--only scan gateway read]

Without --kafka it starts Apache Kafka for the scans. It reads /proc, so it needs Linux.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import Producer
from kafka.protocol.metadata import ApiVersionsRequest

from benchmarks.gateway import SCHEMAS, Bench, accepted, order
from schemary.registry.engine.caller import Caller
from schemary.runtime.server_settings import Settings
from schemary.server.wiring import build
from schemary.testing import RegistryProcess
from schemary.web.request import Request
from tests.support.apache_kafka import KafkaCluster
from tests.support.cli import PROGRAM
from tests.support.gateway import GatewayProcess, mock_cluster
from tests.support.kafka_clients import create_topic
from tests.support.kafka_wire import Wire, batch, produce_request
from tests.support.sample_records import ID_VALIDATION
from tests.support.server import Http
from tests.support.usage import V1, V2, counts_in, delete_topic

PARTITIONS, ROUNDS = 6, 100


def scan(kafka, api, label, records, *, size=100, in_header=False, traced=False, codec="none"):
    """Two versions, mixed at random, and plain keys. The CPU time is the whole command's, with its start."""
    topic = create_topic(kafka, partitions=PARTITIONS)
    versions = [api.register(f"{topic}-value", schema) for schema in (V1, V2)]
    ids = [b"\1" + uuid.UUID(each["guid"]).bytes if in_header else b"\0" + each["id"].to_bytes(4) for each in versions]
    producer = Producer({"bootstrap.servers": kafka, "linger.ms": 50, "compression.type": codec})
    for number in range(records):
        body = os.urandom(size // 2).hex().encode()
        id, headers = ids[body[0] % 2], [("traceparent", body[:55])] if traced else []
        headers += [("__value_schema_id", id)] if in_header else []
        producer.produce(topic, body if in_header else id + body[5:], b"key-%d" % number, headers=headers)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    command = [PROGRAM, "usage", "scan", topic, "-X", f"brokers={kafka}", "-X", f"registry.hosts={api.url}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    # The peak that wait4 gives includes this process's memory, which the child had before it ran the command.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
        peak = int(status.split()[0]) if status else peak
        time.sleep(0.05)
    process.returncode, seconds = ended[1], ended[2].ru_utime + ended[2].ru_stime
    assert sum(counts_in(api, topic).values()) == records
    print(
        f"{label:<34}{records:>10,} records {seconds:>5.2f} s {records / seconds:>10,.0f} a second {peak >> 10:>4} MB"
    )
    delete_topic(kafka, topic)


def scans(kafka, api, records):
    for size in (1, records // 4, records):
        scan(kafka, api, "100 bytes", size)
    scan(kafka, api, "100 bytes, lz4", records, codec="lz4")
    scan(kafka, api, "1 KB", records // 2, size=1000)
    scan(kafka, api, "GUID in a header", records, in_header=True)
    scan(kafka, api, "GUID beside a tracing header", records, in_header=True, traced=True)


def gateway_share(api):
    """A gateway that has its settings from a file tracks nothing. The two take turns, under full load."""
    with ExitStack() as stack:
        kafka = stack.enter_context(mock_cluster(1))
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "topics.yaml")
        tracking = Bench(kafka, api, stack.enter_context(GatewayProcess(kafka, api.url)), 0.03)
        topics = {"validated": tracking.topic("AVRO", ID_VALIDATION), "not validated": tracking.topic("AVRO", {})}
        file.write_text(f"topics: { ({topics['validated'][0]: ID_VALIDATION}) }")
        plain = Bench(kafka, api, stack.enter_context(GatewayProcess(kafka, api.url, "--topics-file", file)), 0.03)
        for label, (topic, id, leader) in topics.items():
            for records in (1, 160):
                request = produce_request({(topic, 0): batch(*[order("AVRO", id, 100)] * records)})
                wires = {each: stack.enter_context(Wire(each.gateway.port_of(leader.id))) for each in (plain, tracking)}
                for wire in wires.values():
                    wire.ask(ApiVersionsRequest(version=0))
                rates = [[each.rate(wire, request, accepted) for each, wire in wires.items()] for _ in range(ROUNDS)]
                del rates[: ROUNDS // 4]  # A process first builds its codecs, and may count in a burst.
                without, tracked = map(statistics.harmonic_mean, zip(*rates, strict=True))
                share = without / tracked - 1
                print(f"gateway, {label}, {records} a batch: {share:+.1%} CPU")
            assert counts_in(api, topic)


async def read_share():
    """In process, where it weighs most. A caller who has not signed in is not noted."""
    with tempfile.TemporaryDirectory() as folder:
        app = build(Settings(store=f"sqlite:///{folder}/registry.db"))
        following = asyncio.create_task(app.node.replica.follow())
        callers = [Caller("reader", unrestricted=True, signed_in_by=how) for how in ("nothing", "token")]
        body = b'{"schema": "%s"}' % SCHEMAS["AVRO"].replace('"', '\\"').encode()
        while (await app.call(callers[0], "POST", "/subjects/orders-value/versions", {}, body)).status != 200:
            await asyncio.sleep(0.1)
        endpoint, params = app.router.match("GET", b"/schemas/ids/1")
        times = {caller: [] for caller in callers}
        for caller in callers * 200:
            began = time.thread_time()
            for _ in range(500):
                await app._handle(endpoint, Request(app.services, params, b"", {}, "127.0.0.1", 1), caller, None)
            times[caller].append((time.thread_time() - began) / 500 * 1e6)
        assert app.services.fetched
        without, noted = map(min, times.values())
        print(f"read by ID, without HTTP: {without:.2f} µs, and {noted - without:.2f} µs more to note the principal")
        following.cancel()
        await app.node.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kafka", help="a broker on 127.0.0.1")
    parser.add_argument("--records", type=int, default=2_000_000)
    parser.add_argument("--only", nargs="+", choices=(parts := ["scan", "gateway", "read"]), default=parts)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        api = Http(stack.enter_context(RegistryProcess()).url)
        if "scan" in arguments.only:
            scans(arguments.kafka or stack.enter_context(KafkaCluster()).address, api, arguments.records)
        if "gateway" in arguments.only:
            gateway_share(api)
    if "read" in arguments.only:
        asyncio.run(read_share())


if __name__ == "__main__":
    main()
