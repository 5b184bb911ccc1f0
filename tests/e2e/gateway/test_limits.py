import json
import struct
import time
from contextlib import nullcontext

import pytest
from kafka.protocol.admin import DescribeClusterRequest, DescribeClusterResponse, DescribeConfigsRequest
from kafka.protocol.sasl import SaslHandshakeRequest, SaslHandshakeResponse

from schemary.gateway.proxy.wire import Malformed, Request
from schemary.gateway.validation.batches import BatchHeader, uncompressed
from schemary.records.framing import write_varint
from tests.support.kafka_wire import CODECS, Wire, batch, framed, produce_request, reply_to
from tests.support.sample_records import PAYLOAD_VALIDATION, prefix
from tests.support.services import eventually

LIMIT = 4 << 20


def request(key, version, body):
    return struct.pack(">hhih", key, version, 1, 0) + body


def is_relayed(frame, wire, broker):
    broker.answers[int.from_bytes(frame[:2])] = lambda frame: frame[4:8] + bytes(8)
    try:
        wire.socket.sendall(framed(frame))
    except ConnectionError:
        return False
    return not wire.is_closed()


@pytest.mark.parametrize("over", [0, 1])
def test_a_request_may_have_max_request_bytes(over, wire, broker):
    assert is_relayed(request(1, 4, bytes(LIMIT - 10 + over)), wire, broker) != over


@pytest.mark.parametrize("over", [0, 1])
@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_request_may_decompress_to_max_request_bytes(codec, over, orders, wire):
    first = batch(orders.good, codec=codec)
    room = LIMIT - len(batch(orders.good))
    # What frames a record of this size, less the batch's header, which is never compressed.
    framing = len(batch(bytes(room))) - room - 61
    second = batch(orders.good.ljust(room - framing + over), codec=codec)
    wire.send(produce_request({(orders.topic, 0): first, (orders.topic, 1): second}))
    assert wire.is_closed() == over


@pytest.mark.parametrize("over", [0, 1])
def test_a_record_may_have_a_million_headers(over, orders, wire, proxy):
    few = batch(orders.good)
    count = 1_000_000 + over
    fields = b"\0\0\2\1" + write_varint(2 * len(orders.good)) + orders.good + write_varint(2 * count) + b"\0\1" * count
    records = few[61:] + write_varint(2 * len(fields)) + fields
    data = few[:8] + struct.pack(">i", 49 + len(records)) + few[12:57] + struct.pack(">i", 2) + records
    wire.send(produce_request({(orders.topic, 0): data}))
    assert wire.is_closed() == over
    assert not over or eventually(lambda: "more than 1,000,000 headers" in proxy.output(), "the cause")


@pytest.mark.parametrize("over", [0, 1])
def test_a_snappy_batch_may_have_1024_blocks_and_one_for_each_64_bytes(over):
    count = 1111 + over
    data = batch(b"x", codec="snappy")[: 61 + 16] + framed(b"\0") * count
    header = BatchHeader(0, 2, CODECS["snappy"], 0, 0, 0, 0)
    with pytest.raises(Malformed, match="too many blocks") if over else nullcontext():
        assert len(uncompressed(memoryview(data), header, LIMIT)) == 61


@pytest.mark.parametrize("over", [0, 1])
def test_a_structure_may_have_64_tagged_fields(over, wire, broker):
    tags = bytes([64 + over]) + bytes(2 * (64 + over))
    assert is_relayed(request(0, 9, tags + struct.pack(">bhibb", 0, 1, 0, 1, 0)), wire, broker) != over


@pytest.mark.parametrize("over", [0, 1])
def test_a_bare_sasl_token_may_have_512_kib(over, wire, broker):
    broker.answers[17] = lambda frame: reply_to(frame, SaslHandshakeResponse)
    wire.ask(SaslHandshakeRequest(mechanism="PLAIN", version=0))
    assert is_relayed(bytes((512 << 10) + over), wire, broker) != over


def test_128_requests_may_await_their_replies_and_the_next_waits_its_turn(wire, broker):
    broker.answers[1] = lambda frame: None
    wire.socket.sendall(framed(fetch := request(1, 4, b"")) * 129)
    eventually(lambda: broker.frames.count(fetch) >= 128, "the requests")
    time.sleep(0.2)
    assert broker.frames.count(fetch) == 128


@pytest.mark.parametrize("over", [0, 1])
def test_a_produce_request_may_name_50_000_topics_and_partitions(over, wire, broker):
    count = 49_999 + over
    body = struct.pack(">hiih1si", 1, 0, 1, 1, b"t", count) + bytes(8 * count)
    assert is_relayed(request(0, 2, body), wire, broker) != over


@pytest.mark.parametrize(("key", "version", "relayed"), [(1, 15, True), (1, 16, False), (0, 13, False)])
def test_a_version_past_the_cap_closes_the_connection(key, version, relayed, wire, broker):
    assert is_relayed(request(key, version, bytes(20)), wire, broker) == relayed


def test_a_null_in_place_of_a_list_counts_as_an_empty_one(orders, wire, broker):
    broker.answers[0] = lambda frame: frame[4:8] + struct.pack(">ii", -1, 0)
    reply = wire.ask(produce_request({(orders.topic, 0): batch(b"bad")}, version=8))
    assert reply.responses[0].partition_responses[0].error_code == 87

    def without_brokers(frame):
        reply = reply_to(frame, DescribeClusterResponse, brokers=[])
        return reply[:-6] + b"\0" + reply[-5:]

    broker.answers[60] = without_brokers
    assert wire.ask(DescribeClusterRequest(version=0)).brokers == []


@pytest.mark.parametrize(("patterns", "error"), [(1, 0), (1500, 87)])
def test_a_schema_whose_validator_is_slow_to_build_is_kept_out_of_the_gateway(patterns, error, api, proxy, name):
    """A second builds about 40 such patterns, so both cases are far from the limit. test_codec_probe.py pins it."""
    schema = {"properties": {f"p{n}": {"pattern": rf"^\p{{L}}{{{100 + n % 50}}}{n}"} for n in range(patterns)}}
    id = api.ok("POST", f"/subjects/{name}-value/versions", {"schemaType": "JSON", "schema": json.dumps(schema)})["id"]
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": PAYLOAD_VALIDATION})
    with Wire(proxy.port) as wire:
        outcome = wire.produce(name, batch(prefix(id) + b"{}"))
    assert outcome.error_code == error
    assert not error or outcome.error_message.endswith("its validator takes too long to build")


@pytest.mark.parametrize("over", [0, 1])
def test_a_request_about_configs_may_have_4_mib(over):
    frame = bytes(LIMIT + over)
    with pytest.raises(Malformed, match="too large") if over else nullcontext():
        assert Request(frame, 1, False, "", 10, None).decode(DescribeConfigsRequest).resources == []
