"""The gateway's throughput per second of its own CPU, and the latency that it adds to a produce.

    python -m benchmarks.gateway [--kafka HOST:PORT] [--seconds 2]

It starts a registry and a gateway. Without --kafka, the broker is librdkafka's mock. It reads /proc, so it needs Linux.
"""

import argparse
import json
import random
import statistics
import time
from base64 import b64encode
from contextlib import nullcontext
from pathlib import Path

from confluent_kafka import Producer
from kafka.protocol.consumer import FetchRequest

from schemary.formats.source import Source
from schemary.model.topics import DEAD_LETTER_TOPIC
from schemary.testing import RegistryProcess
from tests.support import buf_validate
from tests.support.gateway import GatewayProcess, mock_cluster
from tests.support.kafka import new_topic_name
from tests.support.kafka_wire import Wire, batch, outcomes, produce_request, read_frame
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, RULES_VALIDATION, prefix
from tests.support.server import Http

# Each field's type in Avro, Protobuf and JSON Schema.
FIELDS = {
    "id": ("long", "int64", {"type": "integer"}),
    "customer": ("string", "string", {"type": "string"}),
    "quantity": ("int", "int32", {"type": "integer", "minimum": 0}),
    "price": ("double", "double", {"type": "number"}),
    "paid": ("boolean", "bool", {"type": "boolean"}),
    "tags": ({"type": "array", "items": "string"}, "repeated string", {"type": "array", "items": {"type": "string"}}),
    "coupon": (["null", "string"], "optional string", {"type": ["null", "string"]}),
    "note": ("string", "string", {"type": "string"}),
}
SCHEMAS = {
    "AVRO": json.dumps(
        {"type": "record", "name": "Order", "fields": [{"name": k, "type": types[0]} for k, types in FIELDS.items()]}
    ),
    "PROTOBUF": 'syntax = "proto3"; message Order {'
    + "".join(f"{types[1]} {name} = {number};" for number, (name, types) in enumerate(FIELDS.items(), 1))
    + "}",
    "JSON": json.dumps(
        {"type": "object", "properties": {k: t[2] for k, t in FIELDS.items()}, "required": list(FIELDS)}
    ),
}
THREE_CLAUSES = {
    "name": "sane",
    "kind": "CONDITION",
    "mode": "WRITE",
    "type": "CEL",
    "expr": "message.quantity >= 0 && message.price < 1000.0 && message.customer.startsWith('c-')",
}
FIELD_RULE = THREE_CLAUSES | {
    "type": "CEL_FIELD",
    "tags": ["ID"],
    "expr": "value != '' && size(value) < 20 && value != 'c-'",
}
ENCRYPTION = {
    "name": "hide",
    "mode": "WRITEREAD",
    "type": "ENCRYPT",
    "tags": ["PII"],
    "params": {"encrypt.kek.name": "k"},
}
TAGS = {"tags": {"**.customer": ["ID"], "**.note": ["PII"]}}
CONSTRAINED = buf_validate.with_constraints(
    SCHEMAS["PROTOBUF"]
    .partition(";")[2]
    .replace("customer = 2", 'customer = 2 [(buf.validate.field).string.prefix = "c-"]')
    .replace("quantity = 3", "quantity = 3 [(buf.validate.field).int32.gte = 0]")
    .replace("price = 4", "price = 4 [(buf.validate.field).double.lt = 1000]")
)
WITH_FORMATS = SCHEMAS["JSON"].replace('"string"}', '"string", "format": "hostname"}', 2)
chance = random.Random(1)


def order(format, id, size):
    """A framed record of about `size` bytes."""
    codec = Source(format, SCHEMAS[format]).parse().codec()
    start = prefix(id) + b"\0" * (format == "PROTOBUF")
    value = {"id": chance.getrandbits(40), "customer": f"c-{chance.getrandbits(24)}", "quantity": chance.randrange(500)}
    value |= {
        "price": chance.randrange(10_000) / 100,
        "paid": True,
        "tags": ["new", "gift"],
        "coupon": "X1",
        "note": "",
    }
    # It also stands for ciphertext.
    value["note"] = b64encode(chance.randbytes(max(size + 3 - len(start + codec.encode(value)), 0) // 4 * 3)).decode()
    return start + codec.encode(value)


class Bench:
    def __init__(self, kafka, api, gateway, seconds):
        self.kafka, self.api, self.gateway, self.seconds = kafka, api, gateway, seconds

    def topic(self, format, settings, schema=None, **contract):
        """Its name, its schema's ID, and its leader."""
        name, client = new_topic_name(), Producer({"bootstrap.servers": self.kafka, "log_level": 0})
        self.api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": settings})
        id = self.api.register(f"{name}-value", schema or SCHEMAS[format], schemaType=format, **contract)["id"]
        client.produce(name, b"creates the topic", partition=0)
        client.flush(30)
        metadata = client.list_topics(name, timeout=30)
        return name, id, metadata.brokers[metadata.topics[name].partitions[0].leader]

    def cpu(self):
        tasks = Path(f"/proc/{self.gateway.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def rate(self, wire, request, check):
        """Requests per second of the gateway's CPU, with five in flight."""
        check(wire.ask(request))
        frames, count, cpu, end = wire.encode(request) * 5, 0, self.cpu(), time.monotonic() + self.seconds
        while time.monotonic() < end:
            wire.socket.sendall(frames)
            for _ in range(4):
                read_frame(wire.stream)
            check(wire.receive(request))
            count += 5
        return count / (self.cpu() - cpu)

    def produce(self, label, format, settings, size, batch_bytes, codec="none", **contract):
        topic, id, leader = self.topic(format, settings, **contract)
        values = [order(format, id, size) for _ in range(batch_bytes // size)]
        with Wire(self.gateway.port_of(leader.id)) as wire:
            rate = self.rate(wire, produce_request({(topic, 0): batch(*values, codec=codec)}), accepted)
        assert not self.gateway.count("refusals_total")
        records, megabytes = rate * len(values), rate * sum(map(len, values)) / 1e6
        print(f"{label:<28}{size:>5} B  {batch_bytes // 1000:>4} KB  {codec:<7}{records:>12,.0f} {megabytes:>7,.0f}")

    def rules(self):
        for label, rule in {"CEL": THREE_CLAUSES, "CEL_FIELD": FIELD_RULE, "ENCRYPT": ENCRYPTION}.items():
            for format in SCHEMAS:
                for batch_bytes in (16_000, 500_000) if label == "CEL" else (500_000,):
                    contract = {"ruleSet": {"domainRules": [rule]}, "metadata": None if label == "CEL" else TAGS}
                    self.produce(f"{label} rule, {format}", format, RULES_VALIDATION, 200, batch_bytes, **contract)
        contract = {"schema": CONSTRAINED, "references": buf_validate.reference(self.api)}
        self.produce("three buf.validate rules", "PROTOBUF", RULES_VALIDATION, 200, 500_000, **contract)
        self.produce("three strings with formats", "JSON", RULES_VALIDATION, 200, 500_000, schema=WITH_FORMATS)

    def dead_letters(self):
        """Every record is bad. The copies are sent in the background, so the CPU time runs until the last has gone."""
        dead = self.topic("AVRO", {})[0]
        for label, more in {"bad records, counted": {}, "bad records, copied": {DEAD_LETTER_TOPIC: dead}}.items():
            topic, id, leader = self.topic("AVRO", PAYLOAD_VALIDATION | {"schemary.validation.action": "warn"} | more)
            request = produce_request({(topic, 0): batch(*[order("AVRO", id, 199) + b"!" for _ in range(2500)])})
            with Wire(self.gateway.port_of(leader.id)) as wire:
                cpu, count = self.cpu(), 20 * 2500
                for _ in range(20):
                    accepted(wire.ask(request))
                while more and self.gateway.count("dead_letters_total", topic=topic) < count:
                    assert not self.gateway.count("dead_letter_failures_total")
                    time.sleep(0.2)
                rate = count / (self.cpu() - cpu)
            print(f"{label:<28}{200:>5} B  {500:>4} KB  {'none':<7}{rate:>12,.0f} {rate * 200 / 1e6:>7,.0f}")

    def fetch(self):
        topic, _, leader = self.topic("AVRO", {})
        data = batch(*[chance.randbytes(1000) for _ in range(900)])
        with Wire(self.gateway.port_of(leader.id)) as wire:
            offset = wire.produce(topic, data).base_offset
            place = FetchRequest.FetchTopic.FetchPartition(
                partition=0, fetch_offset=offset, partition_max_bytes=1 << 20
            )
            topics = [FetchRequest.FetchTopic(topic=topic, partitions=[place])]

            def whole(reply):
                assert len(reply.responses[0].partitions[0].records) == len(data)

            rate = self.rate(wire, FetchRequest(replica_id=-1, topics=topics, version=4), whole)
        print(f"{'fetch':<28}{1000:>5} B  {900:>4} KB  {'none':<7}{rate * 900:>12,.0f} {rate * len(data) / 1e6:>7,.0f}")

    def latency(self):
        topic, id, leader = self.topic("AVRO", ID_VALIDATION)
        request = produce_request({(topic, 0): batch(order("AVRO", id, 100))}, version=10)
        with Wire(leader.port) as direct, Wire(self.gateway.port_of(leader.id)) as proxied:
            accepted(proxied.ask(request))
            times, cpu = {direct: [], proxied: []}, self.cpu()
            for wire in [direct, proxied] * 3000:
                frame, start = wire.encode(request), time.perf_counter()
                wire.socket.sendall(frame)
                read_frame(wire.stream)
                times[wire].append((time.perf_counter() - start) * 1000)
        assert not self.gateway.count("refusals_total")
        before, after = map(statistics.median, times.values())
        print(
            f"median produce: {before:.3f} ms direct, {after:.3f} ms through the gateway, {after - before:.3f} ms added"
        )
        print(f"gateway CPU for each of those produces: {(self.cpu() - cpu) / 3:.3f} ms")


def accepted(reply):
    assert [outcome.error_code for outcome in outcomes(reply).values()] == [0], reply


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kafka", help="a broker on 127.0.0.1 that creates topics on demand")
    parser.add_argument("--seconds", type=float, default=2, help="how long each load runs")
    arguments = parser.parse_args()
    with (
        nullcontext(arguments.kafka) if arguments.kafka else mock_cluster(1) as kafka,
        RegistryProcess() as registry,
        GatewayProcess(kafka, registry.url) as gateway,
    ):
        bench = Bench(kafka, Http(registry.url), gateway, arguments.seconds)
        print(f"{'per second of gateway CPU':<28}{'record':>7}  {'batch':>7}  {'codec':<7}{'records':>12} {'MB':>7}")
        # 16 KB is the Java producer's default batch; librdkafka's fill up to 1 MB.
        for size in (100, 1000):
            for batch_bytes in (16_000, 500_000):
                bench.produce("ID validation", "AVRO", ID_VALIDATION, size, batch_bytes)
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            bench.produce("ID validation", "AVRO", ID_VALIDATION, 100, 500_000, codec)
        for format in SCHEMAS:
            for batch_bytes in (16_000, 500_000):
                bench.produce(f"payload validation, {format}", format, PAYLOAD_VALIDATION, 200, batch_bytes)
        bench.rules()
        bench.dead_letters()
        bench.fetch()
        bench.latency()


if __name__ == "__main__":
    main()
