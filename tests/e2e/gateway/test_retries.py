import pytest
from kafka.protocol.admin import (
    CreateTopicsRequest,
    CreateTopicsResponse,
)

from schemary.testing import RegistryProcess
from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import Wire, batch, produce_request, reply_to, version_of
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, Sample, prefix
from tests.support.server import Http
from tests.support.services import eventually

TRY_AGAIN, TIMED_OUT, DENIED, EXISTS = 19, 7, 29, 36


def test_a_connection_goes_on_after_its_batch_was_retried_elsewhere(broker):
    with (
        RegistryProcess() as registry,
        GatewayProcess(broker.address, registry.url) as gateway,
        GatewayProcess(broker.address, registry.url) as other_gateway,
        Wire(gateway.port) as first,
    ):
        api = Http(registry.url)
        api.ok("PUT", "/config", {"compatibility": "NONE"})
        known, unknown = (prefix(Sample("AVRO", name).register(api, "orders-value")) for name in "AB")
        api.ok("PATCH", "/api/v1/topics/orders", {"settings": ID_VALIDATION})

        def code(wire, value, producer, sequence):
            return wire.produce("orders", batch(value, producer=producer, sequence=sequence)).error_code

        assert code(first, known, 1, 0) == 0
        registry.kill()
        assert code(first, unknown, 7, 0) == code(first, unknown, 8, 0) == TRY_AGAIN
        assert code(first, known, 1, 1) == 0, "another producer is not held"
        assert code(first, known, 7, 1) == TRY_AGAIN, "nor does it release this one"
        registry.start()

        with Wire(gateway.port) as second, Wire(other_gateway.port) as third:
            eventually(lambda: code(second, unknown, 7, 0) == 0, "the retry")
            eventually(lambda: code(third, unknown, 8, 0) == 0, "the retry")
        assert code(first, known, 7, 1) == 0
        assert code(first, known, 8, 1) == TRY_AGAIN, "it may have been in flight all along"
        eventually(lambda: code(first, known, 8, 1) == 0, "the hold to end")


def test_without_acknowledgements_a_refusal_closes_the_connection_and_loses_nothing_else(orders, wire, broker):
    batches = [batch(value) for value in (orders.good, b"bad", orders.good + b"next", orders.good + b"late")]
    requests = [produce_request({(orders.topic, 0): data}, acks=0) for data in batches]
    wire.send(*requests[:3])
    assert wire.is_closed()
    wire.send(requests[3])

    eventually(lambda: len(broker.batches) == 3, "the good batches")
    assert broker.batches == [batches[0], *batches[2:]]


def create(wire, broker, name, settings, *, trial, outcome, version=5):
    def answer(frame):
        request = CreateTopicsRequest.decode(frame, version=version_of(frame), header=True)
        code = trial if request.validate_only else outcome
        result = CreateTopicsResponse.CreatableTopicResult(name=name, error_code=code, configs=[])
        return reply_to(frame, CreateTopicsResponse, topics=[result])

    broker.answers[19] = answer
    make = CreateTopicsRequest.CreatableTopic
    configs = [make.CreatableTopicConfig(name=key, value=value) for key, value in settings.items()]
    topic = make(name=name, num_partitions=1, replication_factor=1, assignments=[], configs=configs)
    return wire.ask(CreateTopicsRequest(topics=[topic], timeout_ms=0, version=version)).topics[0].error_code


@pytest.mark.parametrize("version", [0, 4, 7])
@pytest.mark.parametrize("trial", [0, DENIED, EXISTS, TIMED_OUT])
def test_a_creation_that_times_out_keeps_its_settings_if_the_client_may_create_the_topic(
    trial, version, api, wire, broker, name
):
    assert create(wire, broker, name, ID_VALIDATION, trial=trial, outcome=TIMED_OUT, version=version) == TIMED_OUT
    assert api.get(f"/api/v1/topics/{name}")["settings"] == ({} if trial else ID_VALIDATION)


def test_a_topic_created_with_settings_keeps_none_of_an_earlier_topics(api, orders, wire, broker):
    assert create(wire, broker, orders.topic, PAYLOAD_VALIDATION, trial=0, outcome=0) == 0
    assert api.get(f"/api/v1/topics/{orders.topic}")["settings"] == PAYLOAD_VALIDATION
