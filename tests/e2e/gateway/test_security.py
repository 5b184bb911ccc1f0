import pytest

from schemary.client.tls import Tls
from tests.support.certificates import Authority
from tests.support.gateway import GatewayProcess
from tests.support.kafka_clients import create_topic
from tests.support.kafka_wire import Wire, batch
from tests.support.sample_records import ID_VALIDATION, Sample, prefix
from tests.support.security import acl, password_of
from tests.support.services import eventually


def test_tls_works_on_both_sides_and_certificates_are_checked(tmp_path, api, broker, orders):
    """The inner gateway plays a cluster that requires client certificates."""
    ca = Authority(tmp_path)
    cert, key = ca.issue("gateway")
    serving, trusting = ("--tls-cert", cert, "--tls-key", key), Tls(ca.cert).context()
    calling = ("--upstream-cert", cert, "--upstream-key", key)
    with GatewayProcess(broker.address, api.url, *serving, "--tls-client-ca", ca.cert) as inner:
        with (
            GatewayProcess(inner.address, api.url, *serving, *calling, "--upstream-ca", ca.cert) as outer,
            Wire(outer.port_of(1), trusting) as wire,
        ):
            good = batch(orders.good + bytes(2 << 20))
            assert [wire.produce(orders.topic, data).error_code for data in (good, batch(b"bad"))] == [0, 87]
            assert broker.batches == [good]

        with Wire(inner.port, trusting) as anonymous:
            assert anonymous.is_closed()
        with GatewayProcess(inner.address, api.url, *calling) as doubting:
            assert "certificate verify failed" in doubting.output()


def test_the_documented_grants_are_enough_and_changes_are_audited(secured, kafka_brokers, name, monkeypatch):
    grants = acl(name, "READ"), acl(name, "DESCRIBE_CONFIGS")
    secured.user(name, *grants, acl(name, "WRITE", "sightings", "ADMIN"), acl(name, "ALTER_CONFIGS", f"{name}-value"))
    id = Sample("AVRO", name).register(secured.admin, f"{name}-value")
    foreign = Sample("AVRO", f"{name}x").register(secured.admin, f"{name}x-value")
    monkeypatch.setenv("SCHEMARY_GATEWAY_REGISTRY_PASSWORD", password_of(name))

    with GatewayProcess(kafka_brokers, secured.url, "--registry-user", name) as gateway:
        create_topic(gateway.address, ID_VALIDATION, name=name)
        with Wire(gateway.port) as wire:
            values = prefix(id), prefix(foreign), b"\1" + bytes(16)
            assert [wire.produce(name, batch(value)).error_code for value in values] == [0, 87, 87]
        eventually(lambda: secured.admin.get(f"/api/v1/sightings?topic={name}"), "the sighting")

    (entry,) = secured.admin.get(f"/api/v1/audit?principal={name}")["entries"]
    assert (entry["action"], entry["target"], entry["after"]) == ("topic.configure", f"topic {name}", ID_VALIDATION)
    assert entry["reason"].startswith("Kafka client 'rdkafka' at ")


def test_a_user_without_grants_neither_sees_nor_changes_topics(secured, name):
    id = Sample("AVRO", name).register(secured.admin, f"{name}-value")
    topic, report = f"/api/v1/topics/{name}", {"seen": [[name, id]]}
    secured.admin.ok("PATCH", topic, {"settings": ID_VALIDATION})
    secured.admin.ok("POST", "/api/v1/sightings", report)
    user = secured.user(name)

    assert user.get("/api/v1/topics") == user.get("/api/v1/sightings") == []
    attempts = [("GET", topic), ("PATCH", topic, {"settings": {}}), ("DELETE", topic), ("GET", "/api/v1/gateway")]
    assert {user.send(*attempt).status for attempt in [*attempts, ("POST", "/api/v1/sightings", report)]} == {403}


def test_wrong_credentials_stop_the_start(secured, broker):
    with pytest.raises(AssertionError, match="refuses the gateway's credentials"):
        GatewayProcess(broker.address, secured.url).start()
