"""Shared KEKs in a real Vault, with Confluent's own driver as the judge of what is wrapped."""

import gzip
import threading
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from confluent_kafka.schema_registry.rules.encryption.dek_registry.dek_registry_client import DekAlgorithm
from confluent_kafka.schema_registry.rules.encryption.encrypt_executor import Cryptor
from confluent_kafka.schema_registry.rules.encryption.hcvault.hcvault_driver import HcVaultKmsDriver
from confluent_kafka.schema_registry.rules.encryption.localkms.local_driver import LocalKmsDriver

from schemary.testing import RegistryProcess, free_port
from tests.support.cli import Cli
from tests.support.keys import KEKS, dek_path, erase, held, new_dek, new_kek
from tests.support.server import Http
from tests.support.services import eventually
from tests.support.standby import Sites
from tests.support.stub import Stub


@pytest.fixture(scope="module")
def server(vault):
    options = "--log-level", "debug", "--log-requests", "--maintenance-seconds", "0.2"
    with RegistryProcess(*options, env=vault.env) as server:
        server.api = Http(server.url)
        yield server


def shared(api, name, key, **props):
    return new_kek(api, name, kmsType="hcvault", kmsKeyId=key, shared=True, kmsProps=props)


def on_disk(server):
    return b"".join(file.read_bytes() for file in Path(server.store.removeprefix("sqlite:///")).parent.iterdir())


@pytest.mark.parametrize("kms", ["hcvault", "local-kms"])
def test_confluents_driver_and_the_server_unwrap_each_others_keys(server, vault, name, kms):
    key, props = (vault.new_key(), {}) if kms == "hcvault" else ("k", {"secret": "sëcret"})
    new_kek(server.api, name, kmsType=kms, kmsKeyId=key, shared=True, kmsProps=props)
    driver, url = HcVaultKmsDriver() if kms == "hcvault" else LocalKmsDriver(), f"{kms}://{key}"
    theirs = driver.new_kms_client(props | {"token.id": vault.token}, url).get_aead(url)
    for algorithm in DekAlgorithm:
        cryptor, made = Cryptor(algorithm), new_dek(server.api, name, "a", None, algorithm=algorithm.value)
        material = theirs.decrypt(b64decode(made["encryptedKeyMaterial"]), b"")
        assert material == b64decode(made["keyMaterial"])
        assert cryptor.decrypt(material, cryptor.encrypt(material, b"text", b""), b"") == b"text"
        material = cryptor.generate_key()
        given = new_dek(server.api, name, "b", b64encode(theirs.encrypt(material, b"")).decode(), algorithm=algorithm)
        assert b64decode(given["keyMaterial"]) == material
    no_key = b64encode(theirs.encrypt(b"some other secret", b"")).decode()
    assert "is not a key" in server.api.send("POST", dek_path(name, "c"), {"encryptedKeyMaterial": no_key}).text


def test_a_rewrap_moves_a_dek_to_the_rotated_key_of_an_approle(server, vault, name):
    key = vault.new_key()
    vault.api.send("POST", "/v1/sys/auth/approle", {"type": "approle"})
    policy = 'path "transit/*" { capabilities = ["update"] }'
    vault.api.ok("PUT", f"/v1/sys/policies/acl/{name}", {"policy": policy})
    vault.api.ok("POST", f"/v1/auth/approle/role/{name}", {"role_id": name, "token_policies": [name]})
    secret = vault.api.ok("POST", f"/v1/auth/approle/role/{name}/secret-id", {"num_uses": 1})["data"]["secret_id"]
    props = {"approle.role.id": name, "approle.secret.id": secret, "encrypt.alternate.kms.key.ids": key}
    shared(server.api, name, f"http://127.0.0.1:{free_port()}/transit/keys/down", **props)
    before = new_dek(server.api, name, "a", None)
    vault.api.ok("POST", "/v1" + key.removeprefix(vault.url) + "/rotate", {})
    after = server.api.ok("POST", f"{dek_path(name, 'a')}?rewrap=true", {})
    assert b64decode(after.pop("encryptedKeyMaterial")).startswith(b"vault:v2:")
    assert after.items() < before.items()


def test_the_servers_token_goes_only_to_its_own_vault(server, vault, name):
    with Stub(lambda request: (404, {})) as other:
        shared(server.api, name, f"{other.url}/transit/keys/k")
        refusal = server.api.send("POST", f"{KEKS}/{name}/test")
        assert (refusal.code, other.requests) == (50070, [])
        assert "VAULT_ADDR" in refusal.text
    shared(server.api, f"{name}-path", f"{vault.url}/sys/../transit/keys/k")
    assert "has the form" in server.api.send("POST", f"{KEKS}/{name}-path/test").text


def test_a_kms_that_fails_or_hangs_is_named_and_holds_up_nothing(server, vault, name):
    api, released = server.api, threading.Event()
    body = {"name": name, "kmsType": "hcvault", "kmsKeyId": vault.new_key(), "kmsProps": {"token.id": "wrong-token"}}
    refusal = api.send("POST", f"{KEKS}?testSharing=true", body | {"shared": True})
    assert "HTTP 403" in refusal.text
    assert "wrong-token" not in refusal.text
    shared(api, f"{name}-well", vault.new_key())
    with Stub(lambda request: released.wait() and None) as stuck, ThreadPoolExecutor(20) as pool:
        shared(api, name, f"{stuck.url}/transit/keys/k", **{"token.id": "t"})
        waiting = [pool.submit(api.send, "POST", dek_path(name, f"s{n}"), {}) for n in range(20)]
        eventually(lambda: stuck.requests, "the call")
        try:
            assert new_dek(api, f"{name}-well", "a", None)["keyMaterial"]
            assert not any(each.done() for each in waiting)
        finally:
            released.set()
        assert all("cannot be reached" in each.result().text for each in waiting)
    assert held(api, name)[1] == []


def test_no_plain_key_or_secret_is_written_down_and_an_erased_key_leaves_the_store(server, name):
    new_kek(server.api, name, shared=True, kmsProps={"secret": "the-local-secret"})
    dek = new_dek(server.api, name, name, None)
    backup = Cli(Path(server.store.removeprefix("sqlite:///")).parent, server.url)
    backup("backup", "all.backup")
    saved = gzip.decompress((backup.folder / "all.backup").read_bytes())
    for text in (on_disk(server), saved):
        assert dek["encryptedKeyMaterial"].encode() in text
        assert dek["keyMaterial"].encode() not in text
        assert b"the-local-secret" not in text
    erase(server.api, dek_path(name, name))
    eventually(lambda: dek["encryptedKeyMaterial"].encode() not in on_disk(server), "the erasure", 20)


def test_a_standby_serves_keys_and_makes_none(tmp_path):
    with Sites(tmp_path) as sites:
        primary = sites.add()
        new_kek(primary.api, "k", shared=True, kmsProps={"secret": "s"})
        dek = new_dek(primary.api, "k", "a", None)
        standby = sites.add(following=primary)
        assert standby.has(dek_path("k", "a")) == dek
        assert standby.api.send("POST", dek_path("k", "b"), {}).code == 42205
