"""What a full impact costs a server: records for each second of its CPU time, memory, and the wait of other requests.

    python -m benchmarks.impact [--kafka HOST:PORT] [--records 400000] [--formats AVRO JSON PROTOBUF]

Without --kafka it starts Apache Kafka. It reads /proc, so it needs Linux.
"""

import argparse
import time
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.console import processor_time
from benchmarks.gateway import SCHEMAS, order
from benchmarks.steady_reads import steady_reads
from schemary.api.confluent import SchemaRequest
from schemary.client.http import HttpTransport
from schemary.client.impact import impact_of
from schemary.client.registry import RegistryClient
from schemary.testing import RegistryProcess
from tests.support.apache_kafka import KafkaCluster
from tests.support.impact import connect
from tests.support.kafka_clients import create_topic
from tests.support.server import Http
from tests.support.usage import delete_topic

# What is replaced in the schema. No record is harmed by either edit.
ADDED_FIELD = {
    "AVRO": ('"fields": [', '"fields": [{"name": "till", "type": "int", "default": 0}, '),
    "JSON": ('"properties": {', '"properties": {"till": {}, '),
    "PROTOBUF": ("Order {", "Order { int32 till = 20;"),
}
RISKY_TYPE = {
    "AVRO": ('["null", "string"]', '"string"'),
    "JSON": ('"minimum": 0', '"minimum": 0, "maximum": 500'),
    "PROTOBUF": ("int32 quantity", "uint32 quantity"),
}


def fill(kafka, topic, values):
    producer = Producer({"bootstrap.servers": kafka, "linger.ms": 50})
    for number, value in enumerate(values):
        producer.produce(topic, value, partition=number % 6)
        if number % 5000 == 0:
            producer.flush()
    assert producer.flush(60) == 0


def peak_megabytes(server):
    """The sum of the highest that each of the server's processes has had."""
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (folder / "stat").read_text().rpartition(")")[2].split()[3] == str(server.process.pid):
                total += int((folder / "status").read_text().partition("VmHWM:")[2].split()[0])
    return total >> 10


def measure(kafka, format, size, records):
    """On a server of its own, so that the peak is this topic's."""
    with RegistryProcess() as server, RegistryClient(HttpTransport([server.url])) as client:
        api, topic = Http(server.url), create_topic(kafka, partitions=6)
        connect(api, kafka, "bench")
        id = api.register(f"{topic}-value", SCHEMAS[format], schemaType=format)["id"]
        fill(kafka, topic, islice(cycle([order(format, id, size) for _ in range(500)]), records))

        def timed(edit, extent):
            assert edit[0] in SCHEMAS[format]
            new = SchemaRequest(schema=SCHEMAS[format].replace(*edit), schema_type=format)
            used, began = processor_time([server]), time.perf_counter()
            (read,) = impact_of(client, f"{topic}-value", new, records=extent).topics
            assert (read.gaps(), read.broken) == ([], 0)
            assert extent == "sample" or read.read == records
            return read.read * 1000 / max(processor_time([server]) - used, 10), time.perf_counter() - began

        timed(ADDED_FIELD[format], "sample")  # It starts a worker, and loads the libraries.
        sample = timed(ADDED_FIELD[format], "sample")[1]
        added, risky = (timed(edits[format], "all")[0] for edits in (ADDED_FIELD, RISKY_TYPE))
        peak = peak_megabytes(server)
        with steady_reads(server.port, id) as waits:
            timed(ADDED_FIELD[format], "all")
        line = f"{format:<10}{size:>7,}{records:>11,}{added:>13,.0f}{risky:>12,.0f}{sample:>10.2f}{peak:>9}"
        print(f"{line}{waits[len(waits) * 99 // 100] * 1000:>9.1f}{waits[-1] * 1000:>9.1f}", flush=True)
        delete_topic(kafka, topic)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kafka", help="a broker on 127.0.0.1")
    parser.add_argument("--records", type=int, default=400_000)
    parser.add_argument("--formats", nargs="+", choices=list(SCHEMAS), default=list(SCHEMAS))
    arguments = parser.parse_args()
    print(
        "Records a CPU second after two edits, seconds for a sample, and milliseconds that reads by ID take meanwhile"
    )
    print("Format      Bytes    Records  Added field  Risky type    Sample  Peak MB      p99  Longest")
    with ExitStack() as stack:
        kafka = arguments.kafka or stack.enter_context(KafkaCluster()).address
        for format in arguments.formats:
            for size, share in ((200, 4), (200, 1), (10_000, 10)):
                measure(kafka, format, size, arguments.records // share)


if __name__ == "__main__":
    main()
