import pytest

from schemary.testing import RegistryProcess
from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import Wire, batch, outcomes, produce_request
from tests.support.sample_records import ID_VALIDATION, Sample, prefix
from tests.support.server import Http
from tests.support.services import eventually
from tests.support.stub import Stub

TRY_AGAIN = 19


def test_with_the_registry_down_known_ids_flow_and_the_rest_must_try_again(broker):
    with RegistryProcess() as registry, GatewayProcess(broker.address, registry.url) as gateway:
        api = Http(registry.url)
        api.ok("PUT", "/config", {"compatibility": "NONE"})
        known, unknown = (prefix(Sample("AVRO", name).register(api, "orders-value")) for name in "AB")
        api.ok("PATCH", "/api/v1/topics/orders", {"settings": ID_VALIDATION})
        with Wire(gateway.port) as wire:

            def code(value, **options):
                return wire.produce("orders", batch(value, **options)).error_code

            assert code(known) == 0
            registry.kill()
            assert [code(known), code(unknown), code(prefix(999)), code(b"bad")] == [0, TRY_AGAIN, TRY_AGAIN, 87]
            assert wire.produce("unchecked", batch(b"anything")).error_code == 0
            assert code(unknown, producer=7, sequence=0) == TRY_AGAIN
            assert code(known, producer=7, sequence=1) == TRY_AGAIN, "it would overtake the batch before it"

            registry.start()
            eventually(lambda: code(unknown, producer=7, sequence=0) == 0, "the registry")
            assert code(known, producer=7, sequence=1) == 0
            eventually(lambda: code(prefix(999)) == 87, "a verdict")

        registry.kill()
        gateway.kill()
        gateway.start()
        with Wire(gateway.port) as wire:
            assert wire.produce("orders", batch(b"bad")).error_code == TRY_AGAIN
            registry.start()
            eventually(lambda: wire.produce("orders", batch(b"bad")).error_code == 87, "the settings")


def test_a_flood_of_made_up_ids_is_refused_with_few_questions(orders, wire, api):
    def questions():
        lines = api.send("GET", "/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if "requests_total{" in line)

    requests = [produce_request({(orders.topic, 0): batch(prefix(10**6 + n))}) for n in range(500)]
    before = questions()
    wire.send(*requests)

    assert {outcomes(wire.receive(request))[orders.topic, 0].error_code for request in requests} == {87}
    assert 0 < questions() - before < 50


class OtherRegistry(Stub):
    """A Confluent-compatible registry with one schema, and no API of Schemary's."""

    questions = 0

    def answer(self, request):
        replies = {
            "/schemas/types": ["AVRO"],
            "/schemas/ids/1": {"schema": '"string"'},
            "/schemas/ids/1/versions": [{"subject": "no-value", "version": 1}],
        }
        self.questions += 1
        if request.path == "/apis/registry/v3/search/versions?globalId=77":
            return 200, {"versions": [{"contentId": 1}]}, {}
        found = replies.get(request.path.partition("?")[0])
        return (200, found, {}) if found else (404, {"error_code": 40403, "message": "Not found"}, {})


@pytest.fixture
def other_registry():
    with OtherRegistry() as server:
        yield server


def test_with_another_registry_the_settings_come_from_a_file(other_registry, broker, tmp_path):
    file, topics = tmp_path / "topics.yaml", "topics:\r\n  no:\r\n    confluent.value.schema.validation: True\r\n"
    file.write_text(topics, encoding="utf-8-sig")
    with GatewayProcess(broker.address, other_registry.url, "--topics-file", file) as gateway:

        def codes(*values):
            with Wire(gateway.port) as wire:
                requests = [produce_request({("no", 0): batch(value)}) for value in values]
                wire.send(*requests)
                return [outcomes(wire.receive(request))["no", 0].error_code for request in requests]

        assert codes(prefix(1), b"bad", *[prefix(2)] * 200) == [0] + [87] * 201
        assert other_registry.questions < 20

        file.write_text(topics + "    schemary.value.id.prefix: globalId:8\n")
        assert codes(*(b"\0" + id.to_bytes(8) for id in (77, 1))) == [0, 87]

        file.write_text("topics:\n  no:\n    confluent.value.schema.validation: maybe\n")
        assert codes(b"bad") == [87], "a broken edit leaves the last settings in force"
        assert "must be false or true, not 'maybe'" in gateway.output()
        file.write_text(topics + "  no: {}\n")
        assert codes(b"bad") == [87]
        assert "line 4 gives 'no' a second time" in gateway.output()
        for mode in ("redpanda", "none"):
            file.write_text(f"enable_schema_id_validation: {mode}\n{topics}")
            assert codes(b"bad") == [0]


def test_another_registry_without_a_file_stops_the_start(other_registry, broker):
    with pytest.raises(AssertionError, match="Give them with --topics-file"):
        GatewayProcess(broker.address, other_registry.url).start()
