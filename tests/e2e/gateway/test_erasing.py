"""What a gateway forwards is guarded against permanent deletes, and what is erased stops passing."""

import pytest

from tests.support.apicurio import V3
from tests.support.kafka_wire import batch
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, prefix
from tests.support.server import record
from tests.support.services import eventually

WARN = {"schemary.validation.action": "warn"}


def guid_prefix(api, subject):
    return b"\1" + bytes.fromhex(api.get(f"/subjects/{subject}/versions/1")["guid"].replace("-", ""))


def catch_up(api, wire, topic):
    """Return once the gateway has polled the registry again, which it does every second."""
    api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": ID_VALIDATION})
    eventually(lambda: wire.produce(topic, batch(b"bad")).error_code == 87, "the gateway's next poll")


@pytest.mark.parametrize("fault", ["payload", "subject", "subject, by GUID", "context"])
def test_what_warn_lets_through_is_guarded(api, wire, name, fault):
    subject = {"payload": f"{name}-value", "context": f":.{name}:{name}-value"}.get(fault, f"{name}-other")
    id = api.register(subject, record(name, "a"))["id"]
    catch_up(api, wire, name)
    api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": PAYLOAD_VALIDATION | WARN})
    start = guid_prefix(api, subject) if "GUID" in fault else prefix(id)

    def is_seen():
        wire.produce(name, batch(b"bad", prefix(2**31 - 1), start))
        context = f".{name}" if fault == "context" else "."
        return api.get(f"/api/v1/sightings?topic={name}&id={id}&context={context}")

    eventually(is_seen, "the sighting")
    api.ok("DELETE", f"/subjects/{subject}")
    assert api.send("DELETE", f"/subjects/{subject}?permanent=true").status == 409
    api.ok("DELETE", f"/api/v1/topics/{name}")


@pytest.mark.parametrize("kind", ["id", "guid", "global ID"])
def test_an_erased_id_is_refused_from_the_next_poll_on(api, orders, wire, name, kind):
    subject = f"{name}-value"
    global_id = api.get(f"{V3}/groups/default/artifacts/{subject}/versions/1")["globalId"]
    records = {
        "id": batch(orders.good),
        "guid": batch(guid_prefix(api, subject) + orders.good[5:]),
        "global ID": batch(orders.good[5:], headers=[("apicurio.value.globalId", global_id.to_bytes(8))]),
    }[kind]
    if kind == "global ID":
        api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": {"schemary.value.id.prefix": "globalId:8"}})
    catch_up(api, wire, f"{name}-first")
    assert wire.produce(name, records).error_code == 0
    api.ok("DELETE", f"{V3}/groups/default/artifacts/{subject}?force=true")
    catch_up(api, wire, f"{name}-second")
    assert wire.produce(name, records).error_code == 87


def test_an_id_still_passes_after_another_subject_has_lost_it(api, orders, wire, name):
    api.register(f"{name}-copy", api.get(f"/schemas/ids/{orders.id}")["schema"])
    catch_up(api, wire, f"{name}-first")
    assert wire.produce(name, batch(orders.good)).error_code == 0
    api.ok("DELETE", f"{V3}/groups/default/artifacts/{name}-copy?force=true")
    catch_up(api, wire, f"{name}-second")
    assert wire.produce(name, batch(orders.good)).error_code == 0
