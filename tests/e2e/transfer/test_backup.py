import asyncio
import gzip
import json
import threading
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

from schemary.store.urls import store_at
from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.consoles import Visitor
from tests.support.kafka import new_topic_name
from tests.support.keys import fill_keys_and_violations, keys_and_violations
from tests.support.moving import TO_ADDRESS, answers, fill, listed
from tests.support.security import ADMIN_PASSWORD, Receiver, Secured, acl, basic, password_of
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub

STORES = ("sqlite", "postgres", "kafka")


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup, and what its registry answered."""
    folder = tmp_path_factory.mktemp("saved")
    with RegistryProcess() as server:
        fill(api := Http(server.url))
        Cli(folder, registry=server.url)("backup", "saved")
        return folder / "saved", answers(api, times=True)


def at(server, user=None):
    password = ADMIN_PASSWORD if user == "admin" else password_of(user)
    return "-X", f"registry.hosts={server.url}", *(("-X", f"user={user}", "-X", f"pass={password}") if user else ())


def large(number, size):
    return json.dumps({"type": "record", "name": f"R{number}", "doc": "x" * size, "fields": []})


def lines_of(file):
    return gzip.decompress(file.read_bytes()).splitlines(keepends=True)


def sealed(file, lines):
    """A file with a checksum that is right for these lines."""
    body = b"".join(lines)
    trailer = {"items": len(lines) - 1, "sha256": sha256(body).hexdigest()}
    file.write_bytes(gzip.compress(body + json.dumps(trailer).encode()))
    return file


def trail(api):
    entries = [json.loads(line) for line in api.send("GET", "/api/v1/audit/export").text.splitlines()]
    return [entry | {"id": None} for entry in entries if not entry["action"].startswith("backup.")]


def test_a_backup_moves_between_every_pair_of_stores(cli, tmp_path, postgres, kafka_brokers):
    names = count()
    new_store = {
        "sqlite": lambda: f"sqlite:///{tmp_path}/{next(names)}.db",
        "postgres": postgres.new_database,
        "kafka": lambda: f"kafka://{kafka_brokers}/{new_topic_name()}",
    }
    (key := tmp_path / "key").write_text("k" * 40)
    for origin in STORES:
        with RegistryProcess("--secret-key-file", str(key), store=new_store[origin]()) as old:
            fill(api := Http(old.url))
            fill_keys_and_violations(api)
            expected = answers(api, times=True), trail(api), keys_and_violations(api)
            cli("backup", origin, "--store", old.store)
        for kind in STORES:
            with RegistryProcess("--secret-key-file", str(key), store=new_store[kind]()) as new:
                cli("restore", origin, *(("--store", new.store) if kind == origin else at(new)))
                api = Http(new.url)
                assert (answers(api, times=True), trail(api), keys_and_violations(api)) == expected, (origin, kind)
                assert api.register("new", record("New"))["id"] > 100_009


def test_a_backup_is_of_one_moment_while_writes_go_on(cli, tmp_path):
    stop = threading.Event()
    with RegistryProcess() as server:

        def write():
            for number in count():
                Http(server.url).register(f"s{number}", large(number, 20_000))
                if stop.wait(0.005):
                    return

        (writer := threading.Thread(target=write)).start()
        try:
            eventually(lambda: len(Http(server.url).get("/subjects")) > 20, "some writes")
            summaries = [cli("backup", "a", *at(server), "--format", "json").json]
            summaries.append(cli("backup", "b", "--store", server.store, "--format", "json").json)
        finally:
            stop.set()
            writer.join()
    for summary in summaries:
        assert summary["rows"]["version"] == summary["rows"]["content"] == summary["audit_entries"] - 1


def test_the_file_is_private_and_replaces_nothing_unasked(cli, tmp_path, saved, api):
    assert saved[0].stat().st_mode & 0o777 == 0o600
    (tmp_path / "notes").write_text("mine")
    cli("backup", "notes", *at(api), code=1)
    assert (tmp_path / "notes").read_text() == "mine"
    cli("backup", "notes", "--force", *at(api))
    assert [(file.name, file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [("notes", 0o600)]


def test_commands_that_only_read_create_no_store(cli, tmp_path, saved, store_url, open_node):
    assert "no store" in cli("backup", "file", "--store", store_url, code=1).err
    tried = cli("restore", saved[0], "--store", store_url, "--dry-run")
    assert "no store" in tried.err
    assert "Would restore" in tried.out
    assert not asyncio.run(store_at(store_url).exists())
    assert not any(tmp_path.iterdir())

    open_node(store_url)
    assert "Nothing was ever written" in cli("backup", "file", "--store", store_url, code=1).err
    assert not (tmp_path / "file").exists()


def test_a_damaged_file_is_refused_before_anything_is_written(cli, tmp_path, saved):
    data, lines = saved[0].read_bytes(), lines_of(saved[0])
    middle = len(data) // 2
    damaged = {
        data[:middle]: "cut short",
        data[:-4]: "cut short",
        data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]: "altered",
        gzip.compress(b"".join(lines).replace(b"street", b"streat")): "altered",
        gzip.compress(b"".join(lines[:-1])): "cut short",
        b"".join(lines): "not a Schemary backup",
        sealed(tmp_path / "file", [b'{"schemary_backup":2}\n']).read_bytes(): "upgrade",
        sealed(tmp_path / "file", [*lines[:-1], b'["novelty",[1,{}]]\n']).read_bytes(): "newer Schemary",
    }
    for content, cause in damaged.items():
        (tmp_path / "file").write_bytes(content)
        assert cause in cli("restore", "file", "--store", f"sqlite:///{tmp_path}/new.db", code=1).err
    assert not (tmp_path / "new.db").exists()


def test_a_restore_never_overwrites(cli, saved, empty_api):
    empty_api.register("own", record("Own"))
    assert "not empty" in cli("restore", saved[0], *at(empty_api), code=1).err
    assert list(listed(empty_api)) == [("own", 1)]


def test_a_backup_may_be_larger_than_the_body_limit(cli, empty_api):
    for number in range(12):
        empty_api.register(f"s{number}", large(number, 300_000))
    cli("backup", "large", *at(empty_api))
    empty_api.register("huge", large(0, 1_200_000))
    cli("backup", "huge", *at(empty_api))
    with RegistryProcess("--max-body-megabytes", "1") as small:
        assert "--max-body-megabytes" in cli("restore", "huge", *at(small), code=1).err
        cli("restore", "large", *at(small))
        assert len(listed(Http(small.url))) == 12


def test_half_a_restore_serves_nothing_until_it_is_completed(cli, tmp_path, saved, empty_api):
    file, expected = saved
    *lines, trailer = map(json.loads, lines_of(file))
    part = {"digest": trailer["sha256"], "total": trailer["items"], "start": 0, "items": lines[1:-5]}
    empty_api.ok("POST", "/api/v1/restore", part)
    for path in ("/subjects", "/schemas/ids/1", "/api/v1/backup"):
        assert empty_api.send("GET", path).status == 503
    assert empty_api.send("POST", "/subjects/s/versions", {"schema": '"int"'}).status == 503
    another = sealed(tmp_path / "another", lines_of(file)[:3])
    assert "another backup" in cli("restore", another, *at(empty_api), code=1).err

    cli("restore", file, *at(empty_api))
    assert answers(empty_api, times=True) == expected
    assert len(empty_api.get("/api/v1/audit?limit=1000")["entries"]) == sum(line[0] == "" for line in lines[1:]) + 1


def test_users_grants_and_sealed_secrets_move_too(cli, tmp_path):
    (key := tmp_path / "key").write_text("k" * 40)
    with Secured("--secret-key-file", str(key)) as old, Receiver() as receiver:
        old.user("reader", acl("reader", "ALL"))
        old.user("keeper", acl("keeper", "ALL", "backups", "ADMIN"))
        secret = old.admin.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": f"{receiver.url}/private"})["secret"]
        old.admin.register("before", record("R"))
        assert "backups" in cli("backup", "file", *at(old, "reader"), code=1).err
        cli("backup", "file", *at(old, "keeper"))
        assert "superuser" in cli("restore", "file", *at(old, "keeper"), code=1).err
        old.stop()
        text = b"".join(lines_of(tmp_path / "file")).decode()
        assert not any(part in text for part in (secret, "/private", password_of("reader")))

        receiver.received.clear()
        with Secured("--secret-key-file", str(key)) as new:
            assert "user/admin" in cli("restore", "file", *at(new, "admin")).err
            Http(new.url, basic("reader")).register("after", record("R"))
            eventually(lambda: [e for e in receiver.events if e.get("subject") == "after"], "the webhook")
            assert [event["action"] for event in receiver.events][-2:] == ["backup.restore", "version.register"]


def test_the_stored_sample_of_format_version_1_still_restores(cli, tmp_path):
    """The sample is never made again: a release that cannot open it cannot open its users' backups either."""
    sample, store = Path(__file__).with_name("format-1.backup"), f"sqlite:///{tmp_path}/restored.db"
    cli("restore", sample, "--store", store, "--skip-ids", "0")
    cli("backup", "again", "--store", store)
    # Only a webhook's place in the trail may differ.
    missing = set(lines_of(sample)[1:-1]) - set(lines_of(tmp_path / "again"))
    assert {json.loads(line)[0] for line in missing} <= {"delivery"}

    with Secured(store=store) as server:
        reader = Http(server.url, basic("reader"))
        assert reader.get("/schemas/ids/2")["references"] == TO_ADDRESS
        assert reader.get("/subjects/users-value/versions") == [1, 3]
        assert reader.send("DELETE", "/subjects/caf%C3%A9").status == 403
        comments = reader.get("/apis/registry/v3/groups/shop/artifacts/api/versions/1.0/comments")
        assert [comment["value"] for comment in comments] == ["Approved"]
        assert reader.get("/admin/v2/schemas/public/default/events/schema")["properties"] == {"owner": "events"}


def test_a_restore_gives_no_id_twice_even_in_a_context_that_the_backup_lacks(cli, empty_api):
    empty_api.register("a", '"int"')
    cli("backup", "file", *at(empty_api))
    lost = [empty_api.register(name, '"long"')["id"] for name in ("b", ":.later:b")]
    with RegistryProcess() as server:
        assert "skip the next 100," in cli("restore", "file", *at(server)).err
        api = Http(server.url)
        assert min(api.register(name, '"string"')["id"] for name in ("c", ":.later:c")) > max(lost) + 90_000
        assert api.get("/api/v1/epoch") != empty_api.get("/api/v1/epoch")
        assert (
            min(v["globalId"] for v in api.get("/apis/registry/v3/search/versions?artifactId=c")["versions"]) > 90_000
        )


def test_a_later_restore_of_one_file_skips_further(cli, tmp_path, saved):
    header, *lines, _ = lines_of(saved[0])
    older = json.loads(header) | {"created_at": json.loads(header)["created_at"] - 86_400_000}
    file = sealed(tmp_path / "file", [json.dumps(older).encode() + b"\n", *lines])
    summary = cli("restore", file, "--store", f"sqlite:///{tmp_path}/new.db", "--format", "json").json
    assert summary["skipped_ids"] >= 186_400


def test_what_a_webhook_had_not_received_is_sent_after_a_restore(cli, tmp_path):
    (key := tmp_path / "key").write_text("k" * 40)
    received, down = [], threading.Event()

    def answer(request):
        if down.is_set():
            return 503, {}
        received.append(json.loads(request.body)["subject"])
        return {}

    with Stub(answer) as receiver:
        with RegistryProcess("--secret-key-file", str(key)) as old:
            api = Http(old.url)
            api.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": receiver.url, "actions": ["version"]})
            api.register("sent", '"int"')
            eventually(lambda: received, "the first delivery")
            down.set()
            api.register("waiting", '"int"')
            eventually(lambda: "503" in api.send("GET", "/api/v1/webhooks").text, "the failure")
            cli("backup", "file", *at(old))
        down.clear()
        with RegistryProcess("--secret-key-file", str(key)) as new:
            cli("restore", "file", *at(new))
            eventually(lambda: received == ["sent", "waiting"], "the rest")


def test_a_freeze_stops_every_write_and_moves_with_the_backup(cli):
    writes = [
        ("POST", "/subjects/:.named:s/versions", {"schema": '"long"'}),
        ("POST", "/subjects/own-mode/versions", {"schema": '"long"'}),
        ("DELETE", "/subjects/own-mode", None),
        ("PUT", "/mode", {"mode": "READWRITE"}),
        ("PUT", "/api/v1/settings/apicurio_v2_date_format", {"value": "legacy"}),
        ("PATCH", "/api/v1/topics/t", {"settings": {"redpanda.value.schema.id.validation": "true"}}),
        ("POST", "/apis/registry/v3/groups", {"groupId": "g"}),
        ("POST", "/admin/v2/schemas/public/default/t/schema", {"type": "STRING", "schema": "", "properties": {}}),
    ]
    with Secured() as old, Secured() as new:
        old.user("writer", acl("writer", "ALL"), acl("writer", "ALL", "*"))
        old.admin.register("own-mode", '"int"')
        old.admin.ok("PUT", "/mode/own-mode", {"mode": "READWRITE"})
        assert "settings" in cli("cluster", "freeze", *at(old, "writer"), code=1).err
        cli("cluster", "freeze", "--reason", "Moving", *at(old, "admin"))
        before = trail(old.admin)
        assert (before[-1]["target"], before[-1]["reason"]) == ("freeze_writes", "Moving")
        for method, path, body in writes:
            assert "frozen" in old.admin.send(method, path, body).text, path
        assert "frozen" in cli("security", "user", "delete", "writer", *at(old, "admin"), code=1).err
        assert trail(old.admin) == before
        assert old.admin.register("own-mode", '"int"')["id"] == 1
        assert "freeze_writes" in Visitor(old.url, "admin").get("/admin/settings").text

        cli("backup", "file", *at(old, "admin"))
        cli("restore", "file", "--skip-ids", "0", *at(new, "admin"))
        assert "frozen" in new.admin.send(*writes[0]).text
        cli("cluster", "unfreeze", *at(new, "admin"))
        assert new.admin.register("next", '"long"')["id"] == 2
