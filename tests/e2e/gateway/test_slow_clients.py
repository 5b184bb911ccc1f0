import socket
import struct
import time
from contextlib import ExitStack, suppress

import pytest

from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import ScriptedBroker, Wire, framed, read_frame
from tests.support.services import eventually

MIB = 1 << 20
HASTY = """
import runpy
from schemary.gateway import metrics_port
from schemary.gateway.proxy import listeners, relay
relay._REQUEST_SECONDS, listeners._UNREAD_SECONDS, metrics_port._SCRAPE_SECONDS = 3, 1, 2
runpy.run_module("schemary", run_name="__main__")
"""


@pytest.fixture(scope="module")
def hasty(schemary_session_registry):
    """A gateway with little patience. Its broker's reply to a Fetch is as large as the correlation ID."""
    with ScriptedBroker() as broker:
        broker.answers[1] = lambda frame: frame[4:8] + bytes(int.from_bytes(frame[4:8]))
        gateway = GatewayProcess(broker.address, schemary_session_registry.url, "--max-request-bytes", 4 * MIB)
        gateway.command[1:3] = "-c", HASTY
        with gateway:
            yield gateway


def fetch(size=10, reply=0):
    return framed(struct.pack(">hhih", 1, 4, reply, 0).ljust(size, b"\0"))


def test_a_request_has_a_time_to_arrive_and_an_idle_connection_has_none(hasty):
    with Wire(hasty.port) as idle, Wire(hasty.port) as stalled, Wire(hasty.port) as slow:
        for wire in (stalled, slow):
            wire.socket.sendall(fetch(1000)[:-1])
        time.sleep(0.2)
        slow.socket.sendall(b"\0")

        assert read_frame(slow.stream)
        assert stalled.is_closed()
        assert idle.brokers()
    eventually(lambda: "1,000 bytes of a request did not arrive within 3 s" in hasty.output(), "the cause")


def test_the_metrics_port_drops_a_silent_client_and_one_that_trickles(hasty):
    port = int(hasty.metrics_address.rpartition(":")[2])
    with Wire(port) as silent, Wire(port) as trickling:

        def is_refused():
            try:
                trickling.socket.sendall(b"a")
            except ConnectionError:
                return True

        assert eventually(is_refused, "the drop")
        assert silent.is_closed()
    assert hasty.count("records_total") == 0


def test_claiming_a_large_request_keeps_nobody_waiting(proxy, broker, wire):
    broker.answers[1] = lambda frame: frame[4:8]
    with ExitStack() as claimants:
        for _ in range(5):
            claimants.enter_context(Wire(proxy.port)).socket.sendall(fetch(4 * MIB)[:1000])
        assert wire.brokers()
        wire.socket.sendall(fetch(4 * MIB))
        assert read_frame(wire.stream)


def test_a_large_request_that_stalls_gives_up_its_share(hasty):
    with Wire(hasty.port) as first, Wire(hasty.port) as second, Wire(hasty.port) as waiting:
        for wire in (first, second):
            wire.socket.sendall(fetch(4 * MIB)[:-1])
        waiting.socket.sendall(fetch(4 * MIB))

        assert read_frame(waiting.stream)
        assert first.is_closed()
        assert second.is_closed()
    eventually(lambda: "524,288 bytes of a request did not arrive within 0.5 s" in hasty.output(), "the cause")


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="Only Linux drops such a client.")
def test_a_client_that_stops_reading_is_dropped(hasty):
    with Wire(hasty.port) as wire:
        wire.socket.sendall(fetch(reply=30 * MIB))
        assert wire.stream.read(4)
        eventually(lambda: hasty.count("connections") == 0, "the drop")
        with suppress(ConnectionResetError):
            assert len(wire.stream.read()) < 30 * MIB
