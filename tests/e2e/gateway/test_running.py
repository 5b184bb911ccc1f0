import json
import socket
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from schemary.testing import RegistryProcess
from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import Wire
from tests.support.services import eventually


def probe(gateway, name):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(f"http://{gateway.metrics_address}/health/{name}", timeout=30)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, json.load(reply)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_gateway_is_ready_once_it_has_the_settings_and_logs_json(workers, broker):
    with RegistryProcess() as registry:
        registry.kill()
        with GatewayProcess(broker.address, registry.url, "--workers", workers, "--log-format", "json") as gateway:
            assert probe(gateway, "live") == (200, {"status": "live"})
            eventually(lambda: "registry" in probe(gateway, "ready")[1]["message"], "the reason")
            assert probe(gateway, "ready")[0] == 503
            registry.start()
            eventually(lambda: probe(gateway, "ready") == (200, {"status": "ready"}), "readiness")
            registry.kill()
            assert probe(gateway, "ready")[0] == 200, "known IDs still pass"
            lines = [json.loads(line) for line in gateway.output().splitlines()]
    assert {line["level"] for line in lines} == {"INFO", "WARNING"}


def test_a_gateway_that_has_never_reached_kafka_is_not_ready(api):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with GatewayProcess(f"127.0.0.1:{closed.getsockname()[1]}", api.url) as gateway:
            eventually(lambda: "Kafka" in probe(gateway, "ready")[1]["message"], "the reason")


def test_connections_past_the_limit_are_closed_until_others_end(api, broker):
    with GatewayProcess(broker.address, api.url, "--max-connections", 2) as gateway, Wire(gateway.port) as first:
        with Wire(gateway.port_of(1)) as second:
            assert first.brokers() == second.brokers()
            with Wire(gateway.port) as third:
                assert third.is_closed()
            assert (gateway.count("connections_refused_total"), gateway.count("connection_limit")) == (1, 2)
        eventually(lambda: gateway.count("connections") == 1, "the connection to end")
        with Wire(gateway.port) as fourth:
            assert fourth.brokers()


def test_at_the_hard_limit_of_open_files_probes_and_clients_are_still_served(api, broker):
    gateway = GatewayProcess(broker.address, api.url)
    gateway.command[:0] = ["sh", "-c", 'ulimit -Sn 64 && ulimit -Hn 200 && exec "$@"', "sh"]
    with gateway, Wire(gateway.port) as early, ExitStack() as flood:
        assert early.brokers()
        for _ in range(250):
            flood.enter_context(Wire(gateway.port))

        eventually(lambda: gateway.count("connections_refused_total") == 201, "the refusals")
        assert gateway.count("connection_limit") == 50
        assert probe(gateway, "live")[0] == probe(gateway, "ready")[0] == 200
        assert early.brokers()
