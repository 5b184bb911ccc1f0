"""Keys in migrations and exporters."""

import json
import time

import pytest
from confluent_kafka import Producer

from schemary.testing import RegistryProcess
from tests.support.kafka import new_topic_name
from tests.support.keys import KEKS, dek_path, erase, held, new_dek, new_kek
from tests.support.migrating import PLAIN, following, trail
from tests.support.moving import encoded, schema
from tests.support.security import acl
from tests.support.server import Http, record
from tests.support.services import eventually


@pytest.fixture(scope="module")
def origin():
    with RegistryProcess() as server:
        yield Http(server.url)


def fill(api, kek, subject):
    api.register(subject, record("R", "a"))
    new_kek(api, kek, kmsProps={"secret": "s"}, doc="Payments")
    new_dek(api, kek, subject)
    new_dek(api, kek, subject, "BBBB", version=2)
    new_dek(api, kek, subject, "CCCC", algorithm="AES256_SIV")
    api.ok("DELETE", f"{dek_path(kek, subject)}/versions/1")


def test_a_migration_copies_follows_and_never_replaces_a_key(tmp_path, origin, target, migrate):
    fill(origin, "pay", "orders")
    new_dek(origin, "pay", ":.east:no/versions")
    new_kek(origin, "gone", deleted=True)
    new_kek(origin, "shared", shared=True, kmsProps={"secret": "t"})
    plain = new_dek(origin, "shared", "orders", None)
    new_kek(target, "pay", kmsProps={"secret": "s"})
    new_dek(target, "pay", "orders", "ZZZZ")
    before = trail(target)
    assert "DEK of 'orders' under 'pay' has other key material" in migrate(origin.url, target.url, code=1).err
    assert trail(target) == before
    erase(target, dek_path("pay", "orders"))
    erase(target, f"{KEKS}/pay")

    def is_same():
        return all(held(origin, kek) == held(target, kek) for kek in ("pay", "gone", "shared"))

    with following(tmp_path, origin.url, target.url, "--permanent-deletes"):
        assert is_same()
        assert target.get(dek_path("shared", "orders")) == plain
        origin.ok("POST", f"{dek_path('shared', 'orders')}?rewrap=true", {})
        origin.ok("POST", f"{dek_path('pay', 'orders')}/undelete")
        origin.ok("PUT", f"{KEKS}/pay", {"doc": None})
        origin.ok("DELETE", f"{KEKS}/gone?permanent=true")
        erase(origin, f"{dek_path('pay', 'orders')}/versions/2")
        eventually(is_same, "the changes", 20)
    erase(origin, dek_path("pay", ":.east:no/versions"))
    finished = migrate(origin.url, target.url, "--finish")
    assert "Verified" in finished.out
    assert "only soft-deleted here" in finished.err
    assert target.get(f"{dek_path('pay', ':.east:no/versions')}?deleted=true")["deleted"]


def test_keys_are_read_and_written_through_confluents_routes_alone(source, target, migrate):
    fill(source, "pay", "orders")
    assert "4 encryption keys" in migrate(source.url + PLAIN, target.url + PLAIN).out
    assert held(target, "pay") == held(source, "pay")
    source.ok("PUT", f"{KEKS}/pay", {"kmsProps": {}})
    assert "has another secret" in migrate(source.url, target.url, code=1).err


def test_an_exporter_sends_keys_ahead_of_their_schemas(origin, api, name):
    subject, copy = f"{name}-a", f":.{name}:{name}-a"
    fill(origin, name, subject)
    new_dek(origin, name, f"not-{name}")
    new_kek(origin, f"{name}-unused")
    rule = {"name": "r", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT_PAYLOAD"}
    rules = {"encodingRules": [rule | {"params": {"encrypt.kek.name": f"{name}-unused"}}]}
    origin.register(f"{name}-b", record("R", "a"), ruleSet=rules)
    config = {"schema.registry.url": api.url, "permanent.deletes": "true"}
    body = {"name": name, "subjects": [f"{name}-*"], "contextType": "CUSTOM", "context": name, "config": config}
    origin.ok("POST", "/exporters", body)

    def is_same():
        assert not origin.get(f"/exporters/{name}/status")["trace"]
        keks, deks = held(origin, name)
        return held(api, name) == (keks, [dek | {"subject": copy} for dek in deks if dek["subject"] == subject])

    eventually(lambda: is_same() and api.send("GET", f"/subjects/{copy}/versions").status == 200, "the copy", 20)
    actions = [entry["action"] for entry in reversed(trail(api)) if entry.get("subject") == copy]
    assert actions[-4:] == ["dek.import"] * 3 + ["version.import"]
    assert api.get(f"{KEKS}/{name}-unused")
    origin.ok("PUT", f"{KEKS}/{name}", {"doc": "Changed"})
    eventually(is_same, "the KEK's change", 20)
    erase(origin, f"{dek_path(name, subject)}/versions/2")
    new_dek(origin, name, subject, "EEEE", version=2)
    eventually(is_same, "the new DEK", 20)
    new_dek(api, name, copy, "OWN=", version=3)
    new_dek(origin, name, subject, version=3)
    assert "other key material" in eventually(lambda: origin.get(f"/exporters/{name}/status")["trace"], "the clash")
    erase(origin, f"{dek_path(name, subject)}/versions/3")
    origin.ok("PUT", f"/exporters/{name}/resume")
    eventually(lambda: origin.get(f"/exporters/{name}/status")["state"] == "RUNNING", "the round", 20)
    assert api.get(f"{dek_path(name, copy)}/versions/3")["encryptedKeyMaterial"] == "OWN="
    origin.ok("DELETE", f"/exporters/{name}")


def test_an_exporter_sends_the_keys_that_a_subject_uses_through_an_alias(origin, api, name):
    origin.register(name, record("R", "a"))
    new_kek(origin, name)
    new_dek(origin, name, f"not-{name}")
    body = {"name": name, "subjects": [name], "contextType": "CUSTOM", "context": name}
    origin.ok("POST", "/exporters", body | {"config": {"schema.registry.url": api.url}})
    eventually(lambda: api.send("GET", f"/subjects/:.{name}:{name}/versions").status == 200, "the schema", 20)

    def copied():
        return [(dek["subject"], dek["encryptedKeyMaterial"]) for dek in held(api, name)[1]]

    origin.ok("PUT", f"/config/{name}", {"aliasForDeks": f"not-{name}"})
    eventually(copied, "the first DEK", 20)
    new_dek(origin, name, name, "BBBB", version=2)
    eventually(lambda: copied() == [(f":.{name}:{name}", each) for each in ("AAAA", "BBBB")], "the second DEK", 20)
    origin.ok("DELETE", f"/exporters/{name}")


def test_confluents_topic_of_keys_goes_along_with_its_schemas(kafka_brokers, target, migrate):
    schemas, keys, made = new_topic_name(), new_topic_name(), int(time.time() - 600) * 1000
    producer = Producer({"bootstrap.servers": kafka_brokers})

    def write(topic, *records):
        for key, value in records:
            producer.produce(topic, encoded(value), json.dumps(key), 0, timestamp=made)
        assert producer.flush(30) == 0

    def dek(version, wrapped, *, deleted=False, tenant="default"):
        key = {"type": "DEK", "kekName": "pay", "subject": ":.east:a", "algorithm": "AES256_GCM", "version": version}
        return key | {"tenant": tenant}, wrapped and key | {"encryptedKeyMaterial": wrapped, "deleted": deleted}

    rule = {"name": "e", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT"}
    write(schemas, schema(":.east:a", 1, 1, '"string"', ruleSet={"domainRules": [rule]}))
    named = {"type": "KEK", "name": "pay"}
    kek = named | {"kmsType": "local-kms", "kmsKeyId": "k", "kmsProps": {"secret": "s"}, "shared": False}
    write(keys, (named | {"tenant": "default"}, kek), dek(1, "AAAA"), dek(2, "BBBB"), dek(3, "CCCC"))
    write(keys, dek(1, "AAAA", deleted=True), dek(3, None))
    origin = f"kafka://{kafka_brokers}/{schemas}"

    assert "--keys-topic" in migrate(origin, target.url, code=1).err
    assert "Verified" in migrate(origin, target.url, "--keys-topic", keys).out
    (copy,), deks = held(target, "pay")
    assert copy["kmsProps"] == {"secret": "s"}
    assert [(one["encryptedKeyMaterial"], one.get("deleted", False), one["ts"]) for one in deks] == [
        ("AAAA", True, made),
        ("BBBB", False, made),
    ]
    write(keys, dek(1, "DDDD", tenant="other"), ({"type": "DEK"}, {}))
    assert "record at offset 7 of" in migrate(origin, target.url, "--keys-topic", keys, code=1).err


def test_no_copy_takes_secrets_that_its_user_may_not_read(secured, api, name):
    grants = acl(name, "ALL"), acl(name, "DESCRIBE_CONFIGS", "*"), acl(name, "ALTER", "exporters", "ADMIN")
    user = secured.user(name, *grants)
    fill(secured.admin, name, name)
    user.ok("POST", "/exporters", {"name": name, "subjects": [name], "config": {"schema.registry.url": api.url}})
    assert f"KEK '{name}'" in eventually(lambda: user.get(f"/exporters/{name}/status")["trace"], "the refusal")
    user.ok("DELETE", f"/exporters/{name}")
    assert held(api, name) == ([], [])
    hidden = user.get(f"/api/v1/keys?kek={name}&secrets=true")
    assert (hidden["hidden_keks"], hidden["keks"][0]["kmsProps"]) == (1, {})
