import struct
import threading

import cramjam
import pytest
from hypothesis import given
from kafka.protocol.admin import DescribeClusterRequest, DescribeClusterResponse
from kafka.protocol.metadata import (
    ApiVersionsRequest,
    ApiVersionsResponse,
    FindCoordinatorRequest,
    FindCoordinatorResponse,
)
from kafka.protocol.producer import ProduceResponse
from kafka.protocol.sasl import SaslHandshakeRequest, SaslHandshakeResponse

from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import CODECS, ScriptedBroker, Wire, batch, framed, produce_request, read_frame, reply_to
from tests.support.properties import RANDOMS, examples
from tests.support.services import eventually

LOCAL = "127.0.0.1"


def with_records(compressed, codec):
    """A batch whose records are replaced."""
    start = bytearray(batch(b"x")[:61])
    start[8:12], start[22] = struct.pack(">i", 49 + len(compressed)), CODECS[codec]
    return bytes(start) + bytes(compressed)


@pytest.mark.parametrize("version", range(14))
def test_metadata_gives_only_the_gateways_addresses(version, wire, proxy):
    assert wire.brokers(version) == {1: (LOCAL, proxy.port_of(1))}


def test_a_broker_that_joins_or_moves_is_reached_at_its_own_port(wire, proxy, broker):
    for _ in range(2):
        with ScriptedBroker() as newcomer:
            broker.cluster[5] = newcomer.port
            assert wire.brokers()[5] == (LOCAL, proxy.port_of(5))
            with Wire(proxy.port_of(5)) as direct:
                direct.produce("unchecked", batch(b"x"))
            assert (len(newcomer.batches), broker.batches) == (1, [])


def test_coordinators_the_cluster_and_new_leaders_are_rewritten_too(wire, proxy, broker):
    place, ours = {"host": LOCAL, "port": broker.port}, (LOCAL, proxy.port_of(2))
    find, describe = FindCoordinatorResponse, DescribeClusterResponse
    found = [find.Coordinator(key="g", node_id=2, **place), find.Coordinator(node_id=-1, port=-1, error_code=15)]
    broker.answers[10] = lambda frame: reply_to(frame, find, node_id=2, coordinators=found, **place)
    listed = [describe.DescribeClusterBroker(broker_id=2, **place)]
    broker.answers[60] = lambda frame: reply_to(frame, describe, brokers=listed)
    broker.produce_extras = {"node_endpoints": [ProduceResponse.NodeEndpoint(node_id=2, **place)]}

    nodes = [wire.ask(FindCoordinatorRequest(key="g", version=version)) for version in range(4)]
    coordinator, missing = wire.ask(FindCoordinatorRequest(coordinator_keys=["g", "h"], version=6)).coordinators
    nodes += coordinator, *wire.ask(DescribeClusterRequest(version=2)).brokers
    nodes += wire.ask(produce_request({("unchecked", 0): batch(b"x")}, version=10)).node_endpoints

    assert [(node.host, node.port) for node in nodes] == [ours] * 7
    assert (missing.node_id, missing.port) == (-1, -1)


def test_versions_are_capped_and_unknown_apis_are_not_offered(wire, broker):
    offered = [ApiVersionsResponse.ApiVersion(api_key=key, min_version=3, max_version=99) for key in (0, 1, 83, 500)]
    broker.answers[18] = lambda frame: reply_to(
        frame, ApiVersionsResponse, api_keys=offered, finalized_features_epoch=7
    )

    reply = wire.ask(ApiVersionsRequest(version=3))

    assert [(api.api_key, api.min_version, api.max_version) for api in reply.api_keys] == [(0, 3, 12), (1, 3, 15)]
    assert reply.finalized_features_epoch == 7


def test_a_client_that_is_too_new_is_told_to_fall_back(gateway):
    with Wire(gateway.port) as wire:
        wire.socket.sendall(framed(struct.pack(">hhih", 18, 9, 1, 0) + b"\0\2a\2b\0"))
        assert read_frame(wire.stream)[:6] == struct.pack(">ih", 1, 35)
        assert wire.ask(ApiVersionsRequest(version=0)).error_code == 0


@pytest.mark.parametrize("agreed", [True, False])
def test_bare_sasl_tokens_pass_only_if_the_broker_expects_them(agreed, orders, wire, broker):
    token = b"\0ann\0secret"
    broker.answers[17] = lambda frame: reply_to(frame, SaslHandshakeResponse, error_code=0 if agreed else 33)
    broker.answers[int.from_bytes(token[:2])] = lambda frame: b""

    wire.send(handshake := SaslHandshakeRequest(mechanism="PLAIN", version=0))
    wire.receive(handshake)
    if agreed:
        wire.socket.sendall(framed(token))
        assert read_frame(wire.stream) == b""

    assert wire.produce(orders.topic, batch(b"bad")).error_code == 87


BAD_FRAMES = {
    "negative size": b"\xff\xff\xff\xff",
    "past the limit": struct.pack(">i", 5 << 20),
    "empty": framed(b""),
    "http": b"GET / HTTP/1.1\r\n\r\n",
    "unknown api": framed(struct.pack(">hhih", 83, 0, 1, 0)),
    "version past the cap": framed(struct.pack(">hhih", 0, 13, 1, 0) + bytes(20)),
    "countless topics": framed(struct.pack(">hhihhhii", 0, 3, 1, 0, -1, 1, 0, 2**31 - 1)),
    "endless varint": framed(struct.pack(">hhihb", 19, 7, 1, 0, 0) + b"\xff" * 1_000_000),
    "cut-off admin request": framed(struct.pack(">hhihi", 32, 1, 1, 0, 5)),
}


@pytest.mark.parametrize("kind", BAD_FRAMES)
def test_a_malformed_frame_costs_one_connection(kind, wire, proxy):
    before = proxy.count("malformed_total")
    with Wire(proxy.port) as bad:
        bad.socket.sendall(BAD_FRAMES[kind])
        assert bad.is_closed()
    assert wire.brokers()
    assert proxy.count("malformed_total") == before + 1


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_decompression_bomb_costs_one_connection(codec, orders, wire, proxy, broker):
    compress = cramjam.snappy.compress_raw if codec == "snappy" else getattr(cramjam, codec).compress
    with Wire(proxy.port) as bad:
        bad.send(produce_request({(orders.topic, 0): with_records(compress(bytes(20 << 20)), codec)}))
        assert bad.is_closed()
    assert "larger than --max-request-bytes once decompressed" in proxy.output().splitlines()[-1]
    assert wire.produce(orders.topic, batch(orders.good + bytes(3 << 20), codec=codec)).error_code == 0
    assert len(broker.batches) == 1


def test_a_batch_cannot_hide_records_behind_a_low_count(orders, wire, broker):
    data = bytearray(batch(orders.good, b"bad"))
    data[57:61] = struct.pack(">i", 1)
    wire.send(produce_request({(orders.topic, 0): bytes(data)}))
    assert wire.is_closed()
    assert broker.batches == []


def test_corrupted_batches_never_harm_the_gateway(orders, proxy):
    seen = set()

    @examples(150)
    @given(RANDOMS)
    def check(chance):
        data = bytearray(batch(*[orders.good * 9] * 3, headers=[("h", b"1")], codec=chance.choice(list(CODECS))))
        data[chance.randrange(21, len(data))] = chance.randrange(256)
        with Wire(proxy.port) as wire:
            wire.send(produce_request({(orders.topic, 0): bytes(data)}))
            seen.add(wire.is_closed())

    check()
    assert seen == {True, False}
    assert "Traceback" not in proxy.output()


def test_a_client_that_does_not_read_holds_the_broker_back(wire, broker):
    size, count = 4 << 20, 40
    broker.answers[1] = lambda frame: frame[4:8] + bytes(size)

    wire.socket.sendall(b"".join(framed(struct.pack(">hhih", 1, 4, number, 0)) for number in range(count)))
    threading.Event().wait(0.5)

    assert len(broker.frames) < count // 2
    replies = [(int.from_bytes(reply[:4]), len(reply)) for reply in map(read_frame, [wire.stream] * count)]
    assert replies == [(number, size + 4) for number in range(count)]


def test_a_pinned_port_serves_a_client_that_outlived_the_gateway(api):
    with ScriptedBroker() as first, ScriptedBroker() as second:
        first.cluster = {}
        gateway = GatewayProcess(first.address, api.url, "--advertised-host", "kafka.example")
        gateway.command += ["--broker-port", f"1001={gateway.port_of(3)}"]
        with gateway, Wire(gateway.port_of(3)) as early, Wire(gateway.port) as other:
            assert early.brokers() == {}
            first.cluster = {1001: second.port}
            assert other.brokers() == {1001: ("kafka.example", gateway.port_of(3))}
            assert early.is_closed()
            with Wire(gateway.port_of(3)) as again:
                again.produce("unchecked", batch(b"x"))
            assert eventually(lambda: second.batches, "the batch")


def test_the_usual_brokers_ports_are_open_even_if_the_cluster_will_not_list_them(api, broker):
    def hang_up(frame):
        raise ConnectionError

    answer, broker.answers[3] = broker.answers[3], hang_up
    with GatewayProcess(broker.address, api.url) as gateway, Wire(gateway.port_of(2)) as wire:
        broker.answers[3] = answer
        assert wire.brokers() == {1: (LOCAL, gateway.port_of(1))}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("key", [78, 79], ids=["ShareFetch", "ShareAcknowledge"])
def test_a_new_leader_in_a_share_groups_reply_is_rewritten(key, version, wire, proxy, broker):
    def body(port):
        error, leader, lock = b"\0\6\3no", bytes(9), bytes(4) * (key == 78 or version == 2)
        records = b"\4abc" + b"\2" + bytes(19)
        partition = bytes(4) + (error * 2 + leader + records if key == 78 else error + leader) + b"\1\7\1x"
        topics = b"\2" + bytes(16) + b"\3" + partition * 2 + b"\0"
        return (
            bytes(4) + error + lock + topics + b"\2" + struct.pack(">iB9si", 2, 10, LOCAL.encode(), port) + b"\2r\0\0"
        )

    broker.answers[key] = lambda frame: frame[4:8] + b"\0" + body(broker.port)
    wire.socket.sendall(framed(struct.pack(">hhihb", key, version, 1, 0, 0)))
    assert read_frame(wire.stream)[5:] == body(proxy.port_of(2))
