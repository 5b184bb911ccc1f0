"""Exporters, with a second Schemary as the target."""

import json
import re
import sqlite3
import ssl
from contextlib import closing
from pathlib import Path

import pytest

from schemary.testing import RegistryProcess
from tests.support.certificates import Authority
from tests.support.cli import Cli
from tests.support.migrating import PLAIN, Relay, either_api, trail
from tests.support.security import acl, password_of
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub

URL, USER_INFO = "schema.registry.url", "basic.auth.user.info"


@pytest.fixture(scope="module")
def source():
    with RegistryProcess() as server:
        yield Http(server.url)


@pytest.fixture
def target(api):
    return api


class Exporter:
    """Of the subjects that begin with its name, into the context of that name."""

    def __init__(self, api, name, url, config=(), **fields):
        self.api, self.name, self.path = api, name, f"/exporters/{name}"
        body = {"name": name, "subjects": [f"{name}-*"], "contextType": "CUSTOM", "context": name} | fields
        assert api.ok("POST", "/exporters", body | {"config": {URL: url, **dict(config)}}) == {"name": name}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.api.ok("DELETE", self.path)

    def __call__(self, *verbs):
        for verb in verbs:
            self.api.ok("PUT", f"{self.path}/{verb}")
        return self

    def status(self):
        return self.api.get(f"{self.path}/status")

    def _settled(self):
        status = self.status()
        is_idle = status["state"] == "RUNNING" and not status["lagSeconds"] and not status["trace"]
        return status if is_idle or status["state"] == "PAUSED" else None

    def catch_up(self):
        status = eventually(self._settled, "the exporter")
        assert status["state"] == "RUNNING", status["trace"]

    def reason(self):
        status = eventually(self._settled, "the exporter")
        assert status["state"] == "PAUSED"
        return status["trace"]


def held(api, prefix):
    """Each version by its name after the prefix and its number: its ID, its text, and whether it is soft-deleted."""
    listed = []
    while page := api.get(f"/schemas?deleted=true&subjectPrefix={prefix}&offset={len(listed)}"):
        listed += page
    return {(v["subject"].removeprefix(prefix), v["version"]): (v["id"], v["schema"], v["deleted"]) for v in listed}


def copies(target, name):
    return held(target, f":.{name}:{name}-")


def plant(api, subject, schema, **numbers):
    api.ok("PUT", f"/mode/{subject}?force=true", {"mode": "IMPORT"})
    api.register(subject, schema, **numbers)
    api.ok("DELETE", f"/mode/{subject}")


def referring(api, subject, name, other, version=1):
    schema = json.dumps({"type": "record", "name": f"Has{name}", "fields": [{"name": "it", "type": name}]})
    return api.register(subject, schema, references=[{"name": name, "subject": other, "version": version}])


@either_api
def test_chosen_subjects_arrive_renamed_with_their_ids_and_references(source, target, name, suffix):
    source.register(f"shared{name}", record(name))
    source.register(f"shared{name}", record(name, optional=["unneeded"]))
    source.register(f"other{name}", record("Other"))
    id = referring(source, f"{name}-a", name, f"shared{name}")["id"]
    with Exporter(source, name, target.url + suffix, subjectRenameFormat="dc_${subject}") as exporter:
        exporter.catch_up()
        assert held(target, f":.{name}:").keys() == {(f"dc_{name}-a", 1), (f"dc_shared{name}", 1)}
        copy = target.get(f"/subjects/:.{name}:dc_{name}-a/versions/1")
        assert (copy["id"], copy["references"][0]["subject"]) == (id, f"dc_shared{name}")
        referring(source, f"{name}-b", name, f"shared{name}", version=2)
        source.ok("DELETE", f"/subjects/{name}-a")
        source.ok("DELETE", f"/subjects/shared{name}/versions/1")
        exporter.catch_up()
        assert held(target, f":.{name}:dc_{name}-") == held(source, f"{name}-")
        assert held(target, f":.{name}:dc_shared{name}") == held(source, f"shared{name}")
        source.ok("POST", f"/api/v1/subjects/shared{name}/versions/1/undelete")
        exporter.catch_up()
        assert target.get(f"/subjects/:.{name}:dc_shared{name}/versions") == [1, 2]
    assert target.send("POST", f"/subjects/:.{name}:dc_{name}-b/versions", {"schema": '"int"'}).code == 42205


def test_each_context_type_says_where_the_copies_go(source, empty_api, name):
    source.register(f":.{name}:a", record("A"))
    for kind in ("AUTO", "CUSTOM", "NONE", "DEFAULT"):
        context = "dc" if kind == "CUSTOM" else None
        Exporter(source, name + kind, empty_api.url, subjects=[f":.{name}:*"], contextType=kind, context=context)
    expected = {f":.schema-registry.{name}:a", f":.dc.{name}:a", f":.{name}:a", "a"}
    eventually(lambda: set(empty_api.get("/subjects?subjectPrefix=:*:")) == expected, "the copies")
    for kind in ("AUTO", "CUSTOM", "NONE", "DEFAULT"):
        source.ok("DELETE", f"/exporters/{name}{kind}")


def test_an_exporter_into_its_own_registry_does_not_copy_its_copies(source, name):
    source.register(f"{name}-a", record("A"))
    with Exporter(source, name, source.url, subjects=[f":*:{name}-*"]) as exporter:
        exporter.catch_up()
        source.register(f"{name}-b", record("B"))
        exporter.catch_up()
        assert len(source.get(f"/subjects?subjectPrefix=:*:{name}-")) == 4


def test_a_namesake_at_the_target_passes_the_copies_on(source, target, name):
    source.register(f"{name}-a", record("A"))
    with Exporter(source, name, target.url) as first:
        first.catch_up()
        with Exporter(target, name, source.url, subjects=[f":.{name}:*"]) as second:
            second.catch_up()
    assert held(source, f":.{name}.{name}:") == held(target, f":.{name}:") != {}


def test_the_api_has_confluents_shapes_and_codes(source, target, name):
    good = {"name": name, "config": {URL: target.url}, "subjects": [name]}
    for change, code in (
        ({"name": "a b"}, 40950),
        ({"config": {}}, 40951),
        ({"config": {URL: "http://me:secret@127.0.0.1"}}, 40951),
        ({"config": {URL: target.url, "ssl.truststore.location": "ca.jks"}}, 40951),
        ({"contextType": "CUSTOM"}, 40951),
        ({"subjects": ["*"], "subjectRenameFormat": "one"}, 40951),
        ({"subjects": [""]}, 40952),
        ({"subjects": [":*:"], "contextType": "DEFAULT"}, 40952),
    ):
        assert source.send("POST", "/exporters", good | change).code == code, change
    path = f"/exporters/{name}"
    assert source.send("GET", path).code == 40450
    source.ok("POST", "/exporters", good)
    assert source.send("POST", "/exporters", good).code == 40960
    assert source.get(path) == good | {"contextType": "AUTO", "context": ".", "subjectRenameFormat": "${subject}"}
    eventually(lambda: source.get(f"{path}/status")["state"] == "RUNNING", "the start")
    refusals = [source.send("PUT", path + tail, {}).code for tail in ("/resume", "/reset", "/config", "")]
    assert refusals == [40961, 40963, 40963, 40963]
    for tail, body in (("/pause", None), ("", {"subjects": ["b"]}), ("/reset", None), ("/pause", None)):
        assert source.ok("PUT", path + tail, body) == {"name": name}
    status = source.get(f"{path}/status")
    assert (status["state"], status["offset"], source.get(path)["subjects"]) == ("PAUSED", -1, ["b"])
    source.ok("DELETE", path)
    assert name not in source.get("/exporters")
    actions = [entry["action"] for entry in trail(source) if entry.get("target") == name]
    assert sorted(actions) == [f"exporter.{verb}" for verb in ("create", "delete", "pause", "reset", "update")]


@pytest.mark.parametrize(
    ("suffix", "clash", "words"),
    [
        (PLAIN, "id", "has it at the target"),
        ("", "version", "but ID 900000 at the target"),
        ("", "own", "has versions of its own"),
        (PLAIN, "mode", "READONLY mode"),
        ("", "alias", "is an alias"),
    ],
)
def test_a_clash_pauses_it_and_overwrites_nothing(source, target, name, suffix, clash, words):
    id, copy = source.register(f"{name}-a", record(name))["id"], f":.{name}:{name}-a"
    if clash == "mode":
        target.ok("PUT", f"/mode/:.{name}:", {"mode": "READONLY"})
    elif clash == "alias":
        target.ok("PUT", f"/config/{copy}", {"alias": "elsewhere"})
    elif clash == "id":
        plant(target, f":.{name}:theirs", record("Theirs"), id=id)
    else:
        plant(target, copy, record("Theirs"), id=900_000, version=1 if clash == "version" else 2)
    before = trail(target)
    with Exporter(source, name, target.url + suffix) as exporter:
        assert words in exporter.reason()
        assert trail(target) == before
        paused = f'schemary_exporter_state{{exporter="{name}",state="PAUSED"}} 1.0'
        eventually(lambda: paused in source.send("GET", "/metrics").text, "the metric")
        metrics = source.send("GET", "/metrics").text
        assert float(re.search(rf'lag_seconds{{exporter="{name}"}} (.*)', metrics)[1]) > 0


@either_api
def test_a_permanent_delete_is_repeated_only_when_asked_for(source, target, name, suffix):
    for subject in "ab":
        source.register(f"{name}-{subject}", record(name + subject))
    with Exporter(source, name, target.url + suffix) as exporter:
        exporter.catch_up()
        exporter("pause")
        source.purge(f"{name}-a")
        exporter("resume").catch_up()
        assert [deleted for _, _, deleted in copies(target, name).values()] == [True, False]
        exporter("pause")
        source.purge(f"{name}-b")
        source.register(f"{name}-b", record(f"{name}Again"))
        assert "set permanent.deletes to true" in exporter("resume").reason()
        source.ok("PUT", f"{exporter.path}/config", {"permanent.deletes": "true"})
        exporter("resume").catch_up()
        assert copies(target, name)["b", 1] == held(source, f"{name}-")["b", 1]


def test_a_delete_that_the_target_refuses_is_not_forced(source, target, name):
    source.register(f"{name}-a", record(name))
    with Relay(target) as relay, Exporter(source, name, relay.url, {"permanent.deletes": "true"}) as exporter:
        exporter.catch_up()
        referring(target, f":.{name}:theirs", name, f"{name}-a")
        source.purge(f"{name}-a")
        assert "references exist" in exporter.reason()
        assert target.get(f"/subjects/:.{name}:{name}-a/versions") == [1]
        deletes = [request["path"] for request in relay.requests if request["method"] == "DELETE"]
        assert deletes
        assert not any("force" in path for path in deletes)


def test_it_goes_on_after_being_cut_off_and_refills_a_target_that_is_emptied_or_older(source, target, empty_api, name):
    for number in range(6):
        source.register(f"{name}-{number % 3}", record(f"{name}{number % 3}", optional="xyz"[: number // 3]))
    with Relay(target, writes=6) as relay, Exporter(source, name, relay.url + PLAIN) as exporter:
        eventually(lambda: "Cannot reach" in exporter.status()["trace"], "the failure")
        assert 0 < len(copies(target, name)) < 6
        assert exporter.status()["state"] == "STARTING"
        relay.writes = None
        exporter.catch_up()
        for number, behind in enumerate((empty_api, target)):
            relay.behind = behind
            source.register(f"{name}-new{number}", record(f"{name}New{number}"))
            exporter.catch_up()
            assert copies(behind, name) == held(source, f"{name}-")


def test_work_is_in_proportion_to_the_change(empty_api, target, name):
    source = empty_api
    source.ok("PUT", "/mode", {"mode": "IMPORT"})
    stored = [(f"{name}-{n}", 1) for n in range(2000)] + [(f"{name}-0", number) for number in range(2, 51)]
    versions = [
        {"subject": subject, "version": number, "id": id, "schema": record("R", optional=[f"f{id}"])}
        for id, (subject, number) in enumerate(stored, 1)
    ]
    for api, prefix in ((source, ""), (target, f":.{name}:")):
        api.ok("PUT", f"/mode/{prefix}" if prefix else "/mode", {"mode": "IMPORT"})
        renamed = [each | {"subject": prefix + each["subject"]} for each in versions]
        api.ok("POST", "/api/v1/migration", {"source": "elsewhere", "versions": renamed})
    source.ok("DELETE", "/mode")
    with Relay(target) as relay, Exporter(source, name, relay.url) as exporter:
        exporter.catch_up()
        assert {request["method"] for request in relay.requests} == {"GET"}
        relay.requests.clear()
        before = commits(source)
        source.register("unrelated", record("Unrelated"))
        source.register(f"{name}-0", record("R", optional=["new"]))
        exporter.catch_up()
        assert len(relay.requests) <= 15
        assert commits(source) - before == 2 + 2
        assert target.get(f"/subjects/:.{name}:{name}-0/versions/latest")["version"] == 51
        exporter("pause")
        offset = exporter.status()["offset"]
        source.ok("PUT", "/mode?force=true", {"mode": "IMPORT"})
        others = [each | {"subject": f"other-{each['id']}"} for each in versions[:1000]]
        source.ok("POST", "/api/v1/migration", {"source": "elsewhere", "versions": others})
        eventually(lambda: exporter.status()["offset"] >= offset + 1000, "the position to move on")


def commits(api):
    return float(re.search(r"^schemary_commits_total (.*)", api.send("GET", "/metrics").text, re.MULTILINE)[1])


def test_of_two_nodes_one_writes_each_version_and_either_goes_on_alone(target, name):
    with RegistryProcess() as one, RegistryProcess(store=one.store) as two, Relay(target) as relay:
        nodes = Http(one.url), Http(two.url)
        exporter = Exporter(nodes[1], name, relay.url + PLAIN)
        for number in range(12):
            nodes[number % 2].register(f"{name}-{number}", record(f"R{number}"))
            if number % 4 == 0:
                exporter.catch_up()
        exporter.catch_up()
        one.stop()
        nodes[1].register(f"{name}-last", record("Last"))
        exporter.catch_up()
        assert copies(target, name) == held(nodes[1], f"{name}-")
        assert sum(request["method"] == "POST" for request in relay.requests) == 13


def test_a_restored_source_pauses_and_takes_nothing_from_the_target(empty_api, target, name, tmp_path):
    empty_api.register(f"{name}-old", record("Old"))
    with Exporter(empty_api, name, target.url, {"permanent.deletes": "true"}) as exporter:
        exporter.catch_up()
        Cli(tmp_path, empty_api.url)("backup", "saved")
        empty_api.register(f"{name}-old", record("Old", optional=["lost"]))
        empty_api.register(f"{name}-lost", record("Lost"))
        exporter.catch_up()
    before = copies(target, name)
    with RegistryProcess() as server:
        Cli(tmp_path, server.url)("restore", "saved")
        exporter.api = restored = Http(server.url)
        eventually(lambda: exporter.status()["state"] == "PAUSED", "the pause")
        assert "restored" in exporter.reason()
        restored.register(f"{name}-new", record("New"))
        exporter("resume").catch_up()
        assert len(before) == 3
        assert copies(target, name) == before | held(restored, f"{name}-")


def test_changes_whose_audit_entries_have_expired_still_arrive(target, name):
    with RegistryProcess("--audit-days", "0.000005", "--maintenance-seconds", "0.1") as server:
        source = Http(server.url)
        exporter = Exporter(source, name, target.url)
        exporter.catch_up()
        exporter("pause")
        source.register(f"{name}-a", record("A"))
        eventually(lambda: not trail(source), "the expiry")
        exporter("resume").catch_up()
        assert copies(target, name) == held(source, f"{name}-")


def test_an_exporter_copies_only_what_its_owner_may_read(secured, target, name):
    admin, manages = secured.admin, acl(name, "ALL", "exporters", "ADMIN")
    owner = secured.user(name, manages, acl(name, "READ", f"{name}-a", pattern="PREFIXED"))
    admin.register(f"{name}-a", record("A"))
    admin.register(f"secret{name}", record(name))
    body = {"name": name, "subjects": [f"*{name}"], "config": {URL: target.url}}
    refusal = owner.send("POST", "/exporters", body)
    assert refusal.code == 40301
    assert "secret" not in refusal.text
    with Exporter(owner, name, target.url) as exporter:
        exporter.catch_up()
        referring(admin, f"{name}-a2", name, f"secret{name}")
        assert "may not read" in exporter.reason()
        assert held(target, f":.{name}:").keys() == {(f"{name}-a", 1)}
        admin.ok("PUT", exporter.path, {})
        exporter("resume").catch_up()
        assert len(held(target, f":.{name}:")) == 3
        exporter("pause")
        assert owner.send("PUT", f"{exporter.path}/config", {URL: secured.url}).code == 40301


def test_an_exporter_ends_with_its_owner(secured, target, name):
    owner = secured.user(name, acl(name, "ALL", "exporters", "ADMIN"), acl(name, "READ", name, pattern="PREFIXED"))
    with Exporter(owner, name, target.url) as exporter:
        exporter.catch_up()
        exporter.api = secured.admin
        secured.admin.ok("DELETE", f"/api/v1/users/{name}")
        secured.admin.register(f"{name}-a", record("A"))
        assert "is deleted" in exporter.reason()
    assert not copies(target, name)


def test_a_target_that_is_partly_readable_pauses_it(source, secured, name):
    secured.user(name, acl(name, "ALL", f":.{name}:{name}-a"))
    source.register(f"{name}-a", record("A"))
    with Exporter(source, name, secured.url, {USER_INFO: f"{name}:{password_of(name)}"}) as exporter:
        exporter.catch_up()
        source.register(f"{name}-b", record("B"))
        assert "Cannot read the target: Forbidden" in exporter.reason()
        secured.allow(acl(name, "ALL", f":.{name}:{name}-b"))
        exporter("resume").catch_up()
        assert copies(secured.admin, name) == held(source, f"{name}-")


def test_credentials_are_never_shown_stored_in_the_clear_or_sent_elsewhere(name):
    def quoting(request):
        return 401, {"message": "The password s3cret-word is wrong"}

    with RegistryProcess() as server, Stub(quoting) as first, Stub(lambda request: (401, {})) as second:
        api = Http(server.url)
        exporter = Exporter(api, name, first.url, {USER_INFO: "me:s3cret-word"})
        assert "is wrong" in exporter.reason()
        assert first.requests[-1]["headers"]["authorization"] == "Basic bWU6czNjcmV0LXdvcmQ="
        config = api.get(f"{exporter.path}/config")
        assert config == {URL: first.url, USER_INFO: "[hidden]"}
        api.ok("PUT", f"{exporter.path}/config", config)
        for moved in ({URL: second.url}, config | {URL: f"{first.url},{second.url}"}):
            assert api.send("PUT", f"{exporter.path}/config", moved).code == 40951
        with closing(sqlite3.connect(Path(server.store.removeprefix("sqlite:///")))) as store:
            stored = "".join(store.iterdump())
        assert first.url.encode().hex().upper() in stored
        assert b"s3cret".hex().upper() not in stored
        api.ok("PUT", f"{exporter.path}/config", {URL: second.url, USER_INFO: ""})
        exporter("resume").reason()
        assert second.requests
        assert not any("authorization" in request["headers"] for request in second.requests)
        assert "s3cret" not in f"{exporter.status()} {api.get(exporter.path)} {trail(api)} {server.output()}"


def test_a_target_with_its_own_ca_is_reached_with_a_client_certificate(source, name, tmp_path):
    ca = Authority(tmp_path)
    identity = ca.issue("exporter")
    pems = {
        "truststore.certificates": ca.cert,
        "keystore.certificate.chain": identity.cert,
        "keystore.key": identity.key,
    }
    lines = [f"ssl.{key}=" + path.read_text().strip().replace("\n", "\\\n  ") for key, path in pems.items()]
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca.cert)
    tls.load_cert_chain(*ca.issue("target"))
    tls.verify_mode = ssl.CERT_REQUIRED
    with Stub(lambda request: ["AVRO"], tls=tls) as stub:
        command = "exporter", "create", name, "--to", stub.url, "--subjects", name, "--config-file", "-"
        Cli(tmp_path, source.url)(*command, input="\n".join(lines))
        eventually(lambda: source.get(f"/exporters/{name}/status")["state"] == "RUNNING", "the start")
        assert "PRIVATE" not in source.send("GET", f"/exporters/{name}").text
        source.ok("DELETE", f"/exporters/{name}")


def test_the_command_does_all_that_the_api_does(source, target, name, tmp_path):
    cli = Cli(tmp_path, source.url)
    source.register(f"{name}-a", record("A"))
    (tmp_path / "dr.txt").write_bytes(f"\ufeff# target\r\n{URL} = {target.url}\r\n{USER_INFO}=a:b=c\r\n".encode())
    cli("exporter", "create", name, "--config-file", "dr.txt", "--subjects", f"{name}-*", "--context-name", name)
    eventually(lambda: cli("exporter", "status", name).out == "RUNNING, up to date\n", "the exporter")
    assert copies(target, name) == held(source, f"{name}-")
    cli("exporter", "pause", name)
    cli("exporter", "update", name, "--permanent-deletes")
    assert re.search(r"user.info +\[hidden\]\npermanent.deletes +true", cli("exporter", "describe", name).out)
    assert re.search(f"{name} +PAUSED", cli("exporter", "list").out)
    for verb in ("reset", "resume", "delete"):
        cli("exporter", verb, name)
    assert "not found" in cli("exporter", "status", name, code=1).err
