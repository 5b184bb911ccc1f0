from typing import NamedTuple

import pytest

from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import ScriptedBroker, Wire
from tests.support.sample_records import ID_VALIDATION, Sample


@pytest.fixture(scope="session")
def gateway(kafka_brokers, schemary_session_registry):
    """In front of a real broker."""
    with GatewayProcess(kafka_brokers, schemary_session_registry.url) as process:
        yield process


@pytest.fixture(scope="session")
def _scripted(schemary_session_registry):
    limit = ("--max-request-bytes", 4 << 20)
    with ScriptedBroker() as broker, GatewayProcess(broker.address, schemary_session_registry.url, *limit) as process:
        yield broker, process


@pytest.fixture
def broker(_scripted):
    """A scripted broker, which `proxy` stands in front of."""
    broker = _scripted[0]
    answers = dict(broker.answers)
    broker.frames, broker.batches, broker.cluster, broker.produce_extras = [], [], {1: broker.port}, {}
    yield broker
    broker.answers = answers


@pytest.fixture
def proxy(_scripted, broker):
    return _scripted[1]


@pytest.fixture
def wire(proxy):
    with Wire(proxy.port) as connection:
        yield connection


class Validated(NamedTuple):
    topic: str
    id: int
    good: bytes


@pytest.fixture
def orders(api, name):
    """A topic with ID validation and one Avro schema. List it before `wire`, which then meets its settings."""
    sample = Sample("AVRO", name)
    id = sample.register(api, f"{name}-value")
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": ID_VALIDATION})
    return Validated(name, id, sample.record(id))
