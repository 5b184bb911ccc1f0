"""The DEK registry's routes, grants and guards."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.cli import Cli
from tests.support.keys import KEKS, dek_path, erase, held, new_dek, new_kek
from tests.support.security import acl
from tests.support.server import record


def test_a_key_goes_through_its_life_with_confluents_codes(api, name):
    kek, dek = f"{KEKS}/{name}", dek_path(name, f"{name}/a b")
    assert api.send("POST", dek, {"encryptedKeyMaterial": "AAAA"}).code == 40470
    assert new_kek(api, name, kmsType="AWS")["kmsType"] == "aws-kms"
    assert api.send("POST", dek, {}).code == 42271
    first = new_dek(api, name, f"{name}/a b")
    new_dek(api, name, f"{name}/a b", "BBBB", version=3)
    new_dek(api, name, f"{name}/a b", "CCCC", algorithm="AES256_SIV")
    assert (api.get(dek), api.get(f"{dek}/versions/-1")["version"]) == (first, 3)
    assert (api.get(f"{dek}/versions"), api.get(f"{dek}/versions?offset=1&limit=1")) == ([1, 3], [3])
    assert (api.get(f"{KEKS}?subjectPrefix={name}/"), api.get(f"{kek}/deks")) == ([name], [f"{name}/a b"])
    assert [api.send("DELETE", path).code for path in (kek, f"{dek}?permanent=true")] == [42272, 40471]
    api.ok("DELETE", dek)
    api.ok("DELETE", f"{dek}?algorithm=AES256_SIV")
    api.ok("DELETE", kek)
    assert (api.send("GET", dek).code, api.send("POST", f"{dek}/undelete").code) == (40470, 40472)
    assert api.get(f"{dek}?deleted=true") == first | {"deleted": True}
    api.ok("POST", f"{kek}/undelete")
    assert api.send("POST", dek, {"encryptedKeyMaterial": "DDDD"}).code == 40971
    assert new_dek(api, name, f"{name}/a b") == first
    rewrapped = api.ok("POST", f"{dek}?rewrap=true", {"encryptedKeyMaterial": "DDDD"})
    assert rewrapped == api.get(dek) == first | {"encryptedKeyMaterial": "DDDD"}


def test_bad_keys_are_refused(api, name):
    good = {"name": name, "kmsType": "local-kms", "kmsKeyId": "k"}
    for fault in ({"name": "1a"}, {"name": "a/b"}, {"kmsKeyId": ""}, {"kmsType": "hcvault"}, {"doc": "x" * 40_000}):
        assert api.send("POST", KEKS, good | fault).code == 42271, fault
    new_kek(api, name)
    for fault in ({"version": 0}, {"subject": "a\n"}, {"subject": ""}, {"encryptedKeyMaterial": "A" * 20_000}):
        body = {"subject": name, "encryptedKeyMaterial": "AAAA"} | fault
        assert api.send("POST", f"{KEKS}/{name}/deks", body).code == 42271, fault
    assert api.send("GET", f"{dek_path(name, name)}?algorithm=ROT13").status == 400


def test_contexts_aliases_and_modes_apply(api, name):
    new_kek(api, name)
    made = api.ok("POST", f"/contexts/.{name}{dek_path(name, 'a')}", {"encryptedKeyMaterial": "AAAA"})
    assert made == api.get(dek_path(name, f":.{name}:a"))
    api.ok("PUT", f"/config/:.{name}:b", {"alias": "other", "aliasForDeks": "a"})
    assert api.get(dek_path(name, f":.{name}:b")) == made
    api.ok("PUT", f"/mode/:.{name}:", {"mode": "READONLY"})
    assert api.send("DELETE", dek_path(name, f":.{name}:a")).code == 42205
    assert api.send("POST", dek_path(name, f":.{name}:c"), {"encryptedKeyMaterial": "AAAA"}).code == 42205


def test_producers_that_race_end_with_one_key(api, name):
    new_kek(api, name, shared=True, kmsProps={"secret": "s"})
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: api.send("POST", dek_path(name, name), {}), range(8)))
    (won,) = [answer.json for answer in answers if answer.status == 200]
    assert {answer.code for answer in answers if answer.status != 200} == {40971}
    assert api.get(dek_path(name, name)) == won


def test_a_key_that_records_need_is_erased_only_by_force(api, name):
    subject = f"{name}-value"
    api.ok("POST", "/api/v1/sightings", {"seen": [[name, api.register(subject, record(name, "a"))["id"]]]})
    new_kek(api, name, kmsProps={"secret": "first-secret"})
    new_dek(api, name, subject, "d3JhcHBlZA==")
    assert api.send("PUT", f"{KEKS}/{name}", {"kmsProps": {"secret": "another"}}).status == 409
    api.ok("DELETE", dek_path(name, subject))
    refusal = api.send("DELETE", f"{dek_path(name, subject)}?permanent=true")
    assert refusal.status == 409
    assert f"topic {name}" in refusal.text
    api.ok("DELETE", f"{dek_path(name, subject)}?permanent=true&force=true")
    entries = api.get("/api/v1/audit?limit=4")["entries"]
    assert [entry["action"] for entry in entries] == ["dek.delete", "dek.delete", "dek.create", "kek.create"]
    assert entries[0]["after"]["forced"]
    assert "d3JhcHBlZA" not in json.dumps(entries)
    assert "first-secret" not in json.dumps(entries)


def test_a_key_that_records_need_is_rewrapped_only_if_it_is_checked_or_by_force(api, tmp_path, name):
    cli, path = Cli(tmp_path, registry=api.url), dek_path(name, name)
    new_kek(api, name, kmsProps={"secret": "s"})
    cli("dek", "create", name, name)
    api.ok("PUT", f"/config/{name}-value", {"aliasForDeks": name})
    api.ok("POST", "/api/v1/sightings", {"seen": [[name, api.register(f"{name}-value", record(name, "a"))["id"]]]})
    before, other = api.get(path), {"encryptedKeyMaterial": "AAAA"}

    assert api.send("POST", f"{path}?rewrap=true", other).status == 409
    assert api.get(path) == before
    cli("dek", "rewrap", name)
    assert api.get(path) != before
    assert api.ok("POST", f"{path}?rewrap=true&force=true", other) == before | other
    assert api.get("/api/v1/audit?limit=1")["entries"][0]["after"]["forced"]


def test_an_alias_does_not_turn_a_rewrap_or_a_delete_on_another_subjects_key(api, tmp_path, name):
    cli = Cli(tmp_path, registry=api.url)
    new_kek(api, name, shared=True, kmsProps={"secret": "s"})
    plain = {each: new_dek(api, name, f"{name}-{each}", None)["keyMaterial"] for each in "ab"}
    api.ok("PUT", f"{KEKS}/{name}", {"shared": False})
    api.ok("PUT", f"/config/{name}-a", {"aliasForDeks": f"{name}-b"})

    cli("dek", "rewrap", name, f"{name}-a")
    cli("dek", "delete", name, f"{name}-a")

    api.ok("DELETE", f"/config/{name}-a")
    api.ok("PUT", f"{KEKS}/{name}", {"shared": True})
    now = {each: api.get(f"{dek_path(name, f'{name}-{each}')}?deleted=true") for each in "ab"}
    assert {each: dek["keyMaterial"] for each, dek in now.items()} == plain
    assert [dek.get("deleted", False) for dek in now.values()] == [True, False]


def test_a_producer_makes_its_own_keys_and_can_do_no_more(secured, name):
    admin, kek, dek = secured.admin, f"{KEKS}/{name}", dek_path(name, name)
    producer = secured.user(name, acl(name, "WRITE", name))
    for more in ({"shared": True}, {"kmsProps": {"encrypt.alternate.kms.key.ids": "other"}}):
        assert producer.send("POST", KEKS, {"name": name, "kmsType": "t", "kmsKeyId": "k"} | more).status == 403
    assert new_kek(producer, name) == producer.get(kek)
    assert new_dek(producer, name, name) == producer.get(dek)
    new_dek(admin, name, f"{name}-other")
    new_kek(admin, f"{name}-other")
    for method, path, body in (
        ("GET", dek_path(name, f"{name}-other"), None),
        ("POST", f"{dek}?rewrap=true", {"encryptedKeyMaterial": "BBBB"}),
        ("POST", dek, {"encryptedKeyMaterial": "AAAA", "deleted": True}),
        ("PUT", kek, {"shared": True}),
    ):
        assert producer.send(method, path, body).status == 403, path
    assert (producer.get(KEKS), producer.get(f"{kek}/deks")) == ([name], [name])
    listing = producer.get("/api/v1/keys")
    assert ([each["subject"] for each in listing["deks"]], listing["hidden_deks"]) == ([name], 0)
    secured.allow(acl(name, "ALL", name, "KEK", permission="DENY"))
    assert {producer.send("GET", path).status for path in (kek, dek)} == {403}
    assert producer.send("POST", dek, {"encryptedKeyMaterial": "AAAA", "version": 2}).status == 403


def test_plain_keys_and_secrets_go_only_to_those_who_are_entitled(secured, name):
    admin, kek, dek = secured.admin, f"{KEKS}/{name}", dek_path(name, name)
    user = secured.user(name, acl(name, "ALL", name))
    new_kek(admin, name, shared=True, kmsProps={"secret": "s", "region": "r"})
    new_kek(admin, f"{name}-own", kmsProps={"secret": "t"})
    foreign = new_dek(admin, name, f"{name}-other", None)["encryptedKeyMaterial"]
    assert "keyMaterial" not in new_dek(user, name, name, None) | user.get(dek)
    assert user.get(f"{kek}-own")["kmsProps"] == {}
    secured.allow(acl(name, "ALL", name, "KEK", pattern="PREFIXED"))
    assert user.get(dek)["keyMaterial"] == admin.get(dek)["keyMaterial"]
    assert user.get(f"{kek}-own")["kmsProps"] == {"secret": "t"}
    assert user.get(kek)["kmsProps"] == held(user, name)[0][0]["kmsProps"] == {"region": "r"}
    # Owning a KEK is not enough to have the server unwrap a ciphertext of one's choice.
    assert user.send("POST", dek, {"version": 2, "encryptedKeyMaterial": foreign}).status == 403
    assert user.send("PUT", f"{kek}-own", {"shared": True}).status == 403
    assert user.send("PUT", kek, {"shared": False}).status == 403
    admin.ok("PUT", kek, {"kmsProps": {"region": "x"}})
    assert held(admin, name)[0][0]["kmsProps"] == {"region": "x", "secret": "s"}
    assert admin.send("PUT", kek, {"kmsProps": {"encrypt.alternate.kms.key.ids": "elsewhere"}}).code == 42271


def test_the_commands_manage_keys_and_print_none(api, tmp_path, name):
    cli = Cli(tmp_path, registry=api.url)
    where = "--kms-type", "local-kms", "--kms-key", "k"
    cli("kek", "create", name, *where, "--kms-properties-file", "-", input="\ufeffsecret=hunter2\r\nregion=r\r\n")
    cli("dek", "create", name, "orders")
    wrapped = api.get(dek_path(name, "orders"))["encryptedKeyMaterial"]
    cli("dek", "rewrap", name)
    cli("kek", "update", name, "--shared")
    now = api.get(dek_path(name, "orders"))
    assert now["encryptedKeyMaterial"] != wrapped
    assert new_dek(api, name, "twin", wrapped)["keyMaterial"] == now["keyMaterial"]
    assert cli("kek", "describe", name, "--format", "json").json["kmsProps"] == {"region": "r"}
    listed = cli("dek", "list", name, "orders", "--format", "json").json
    assert listed == [{key: value for key, value in now.items() if "Material" not in key}]
    erase(api, dek_path(name, "twin"))
    api.ok("DELETE", dek_path(name, "orders"))
    cli("dek", "delete", name, "orders", "--permanent", input="n\n", code=1)
    assert len(held(api, name)[1]) == 1
