"""A stock producer on Apache Kafka, directly and through the gateway: MB a second, and latency at a steady rate.

    python -m benchmarks.gateway_kafka [--seconds 3] [--rounds 3]

It starts the broker, which needs Maven and a JDK. The two ways take turns, and each figure is the median of the rounds.
"""

import argparse
import itertools
import statistics
import time

from confluent_kafka import Producer

from benchmarks.gateway import THREE_CLAUSES, Bench, order
from schemary.testing import RegistryProcess
from tests.support.apache_kafka import KafkaCluster
from tests.support.gateway import GatewayProcess
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, RULES_VALIDATION
from tests.support.server import Http

RECORD_BYTES = 1000
STEADY_RATE = 10_000
VALIDATIONS = {"none": {}, "IDs": ID_VALIDATION, "payloads": PAYLOAD_VALIDATION, "rules": RULES_VALIDATION}


class Load:
    """One producer with librdkafka's defaults: acks from all replicas, and 5 ms to fill a batch."""

    def __init__(self, address, topic, values):
        self.producer = Producer({"bootstrap.servers": address, "log_level": 0})
        self.topic, self.values = topic, itertools.cycle(values)
        self.latencies = []

    def delivered(self, error, message):
        assert error is None, error
        self.latencies.append(message.latency() * 1000)

    def send(self, count):
        for value in itertools.islice(self.values, count):
            self.producer.produce(self.topic, value, partition=0, on_delivery=self.delivered)
        self.producer.poll(0)

    def megabytes_a_second(self, seconds):
        self.latencies, began = [], time.perf_counter()
        while time.perf_counter() - began < seconds:
            self.send(500)
            while len(self.producer) > 10_000:
                self.producer.poll(0.01)
        assert not self.producer.flush(30)
        return len(self.latencies) * RECORD_BYTES / 1e6 / (time.perf_counter() - began)

    def percentiles(self, seconds):
        """The median and the 99th, in ms. Records go out on schedule, whatever became of earlier ones."""
        self.latencies, began = [], time.perf_counter()
        for tick in range(round(seconds * 1000)):
            time.sleep(max(began + tick / 1000 - time.perf_counter(), 0))
            self.send(STEADY_RATE // 1000)
        assert not self.producer.flush(30)
        cuts = statistics.quantiles(self.latencies, n=100)
        return cuts[49], cuts[98]


def compare(direct, proxied, seconds, rounds):
    results = {direct: [], proxied: []}
    for load in results:
        load.megabytes_a_second(1)
    for _ in range(rounds):
        for load, found in results.items():
            found.append(load.percentiles(seconds))
    for number in range(rounds):
        for load, found in results.items():
            found[number] += (load.megabytes_a_second(seconds / 2),)
    medians = [map(statistics.median, zip(*found, strict=True)) for found in results.values()]
    return "".join(f"{one:>12.1f}{other:>8.1f}" for one, other in zip(*medians, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    small_log = {"log.retention.bytes": 1 << 28, "log.segment.bytes": 1 << 27, "log.retention.check.interval.ms": 1000}
    with (
        KafkaCluster(settings=small_log | {"log.segment.delete.delay.ms": 0}) as kafka,
        RegistryProcess() as registry,
        GatewayProcess(kafka.address, registry.url) as gateway,
    ):
        bench = Bench(kafka.address, Http(registry.url), gateway, arguments.seconds)
        print(f"Avro records of {RECORD_BYTES} bytes; latency at {STEADY_RATE:,} a second; directly, then through it")
        print(f"{'validation':<12}{'median, ms':>20}{'99th, ms':>20}{'MB a second':>20}")
        for label, settings in VALIDATIONS.items():
            topic, id, _ = bench.topic("AVRO", settings, ruleSet={"domainRules": [THREE_CLAUSES]})
            values = [order("AVRO", id, RECORD_BYTES) for _ in range(1000)]
            loads = (Load(address, topic, values) for address in (kafka.address, gateway.address))
            print(f"{label:<12}{compare(*loads, arguments.seconds, arguments.rounds)}", flush=True)
        assert not gateway.count("refusals_total")


if __name__ == "__main__":
    main()
