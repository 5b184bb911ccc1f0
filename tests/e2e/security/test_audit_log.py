import base64
import csv
import hmac
import http.client
import io
import json
import socket
from contextlib import closing

import pytest

from schemary.testing import RegistryProcess, StartFailed
from tests.support.security import ADMIN_PASSWORD, Receiver, Secured, acl, basic, bearer
from tests.support.server import Http, record
from tests.support.services import eventually


def stream(server, headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("GET", "/api/v1/events", headers=headers)
    response = connection.getresponse()
    assert response.headers["Content-Type"] == "text/event-stream"

    def events():
        with closing(connection):
            yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))

    return events()


def test_each_change_says_who_when_where_what_and_why(secured, name):
    user = secured.user(name, acl(name, "ALL", name))
    id = user.register(name, record(name))["id"]
    user.register(name, record(name))
    user.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    user.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    user.ok("DELETE", f"/subjects/{name}")
    user.ok("DELETE", f"/subjects/{name}?permanent=true", headers={"X-Schemary-Reason": "made%20by%20mistake"})
    entries = secured.admin.get(f"/api/v1/audit?subject={name}")["entries"][::-1]
    assert [e["action"] for e in entries] == ["version.register", *["config.set"] * 2, *["subject.delete"] * 2]
    assert {(e["principal"], e["host"]) for e in entries} == {(name, "127.0.0.1")}
    assert entries[0]["after"]["id"] == id
    assert (entries[2]["before"], entries[2]["after"]) == (
        {"compatibility_level": "FULL"},
        {"compatibility_level": "NONE"},
    )
    assert [(e["after"]["permanent"], e.get("reason")) for e in entries[3:]] == [
        (False, None),
        (True, "made by mistake"),
    ]
    assert secured.admin.get(f"/api/v1/audit?subject={name}&since={entries[-1]['at'] + 1}")["entries"] == []
    assert secured.admin.get(f"/api/v1/audit?subject={name}&until=2001-01-01")["entries"] == []


def test_pages_join_up_and_match_the_export(store_url):
    with RegistryProcess(store=store_url) as server:
        api = Http(server.url)
        for number in range(7):
            api.register(f"s{number}", '"int"')
        pages = [api.get("/api/v1/audit?limit=3")]
        while pages[-1]["next"]:
            pages.append(api.get(f"/api/v1/audit?limit=3&before={pages[-1]['next']}"))
        exported = [json.loads(line) for line in api.send("GET", "/api/v1/audit/export").text.splitlines()]
        assert [entry["subject"] for entry in exported] == [f"s{number}" for number in range(7)]
        assert [entry for page in pages for entry in page["entries"]] == exported[::-1]


def test_exported_csv_holds_no_formula(api, name):
    api.ok("POST", f"/subjects/={name}/versions", {"schema": '"int"'}, {"X-Schemary-Reason": "%09@SUM(1),%22x%22"})
    (row,) = csv.DictReader(io.StringIO(api.send("GET", f"/api/v1/audit/export?format=csv&subject=={name}").text))
    assert (row["subject"], row["reason"]) == (f"'={name}", '\'\t@SUM(1),"x"')


def test_entries_expire_and_the_state_stays():
    with RegistryProcess("--audit-days", "0.00001", "--maintenance-seconds", "0.2") as server:
        api = Http(server.url)
        api.register("s", '"int"')
        eventually(lambda: not api.get("/api/v1/audit")["entries"], "the entry to expire")
        assert api.get("/subjects") == ["s"]


def test_an_entry_that_a_webhook_has_yet_to_receive_does_not_expire():
    with (
        Receiver(refusals=2) as receiver,
        RegistryProcess("--audit-days", "0.00001", "--maintenance-seconds", "0.2") as server,
    ):
        api = Http(server.url)
        api.ok("POST", "/api/v1/webhooks", {"name": "slow", "url": receiver.url, "actions": ["version."]})
        api.register("s", '"int"')
        assert eventually(lambda: receiver.events, "the third try")[0]["subject"] == "s"
        eventually(lambda: not api.get("/api/v1/audit")["entries"], "the entry to expire")


def test_events_are_filtered_resumable_and_end_with_their_credentials(secured, name):
    secured.user(name, acl(name, "READ", name))
    events = stream(secured, basic(name))
    secured.admin.register(f"{name}-hidden", record(name))
    secured.admin.register(name, record(name))
    secured.admin.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    secured.admin.ok("DELETE", f"/subjects/{name}")
    first, second = next(events), next(events)
    assert [(e["action"], e["subject"]) for e in (first, second)] == [
        ("version.register", name),
        ("subject.delete", name),
    ]
    assert "principal" not in first
    assert next(stream(secured, basic(name) | {"Last-Event-ID": str(first["id"])})) == second
    secured.admin.ok("DELETE", f"/api/v1/users/{name}")
    assert list(events) == []


def test_an_open_stream_does_not_hold_up_a_clean_stop():
    with RegistryProcess() as server:
        events = stream(server, {})
        server.process.terminate()
        assert list(events) == []
        assert server.process.wait(30) == 0
        assert "Killing" not in server.output()


def test_webhooks_are_signed_retried_in_order_and_sent_once_by_two_nodes(sqlite_url):
    with (
        Receiver(refusals=1) as receiver,
        RegistryProcess(store=sqlite_url) as one,
        RegistryProcess(store=sqlite_url) as two,
    ):
        nodes = Http(one.url), Http(two.url)
        hook = {"name": "ci", "url": f"{receiver.url}/private-path", "actions": ["version."]}
        secret = nodes[0].ok("POST", "/api/v1/webhooks", hook)["secret"]
        for number in range(6):
            nodes[number % 2].register(f"s{number}", '"int"')
            nodes[0].ok("PUT", f"/config/s{number}", {"compatibility": "NONE"})
        last = nodes[0].get("/api/v1/audit?action=version&limit=1")["entries"][0]["id"]
        eventually(lambda: nodes[1].get("/api/v1/webhooks")[0]["delivered_up_to"] >= last, "the deliveries")
        assert [event["subject"] for event in receiver.events] == [f"s{number}" for number in range(6)]
        for headers, body in receiver.received:
            signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
            digest = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
            assert headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
        assert "private-path" not in nodes[0].send("GET", "/api/v1/webhooks").text + one.output() + two.output()


def test_no_secret_reaches_a_log_an_error_a_metric_or_the_trail(tmp_path):
    with Secured("--log-requests", "--log-level", "debug", store=f"sqlite:///{tmp_path}/r.db") as server:
        admin = server.admin
        admin.ok("POST", "/api/v1/users", {"name": "u", "password": "SECRET-first"})
        admin.ok("PUT", "/api/v1/users/u/password", {"password": "SECRET-second"})
        token = admin.ok("POST", "/api/v1/tokens", {})["token"]
        with Receiver(refusals=9) as receiver:
            hook = admin.ok("POST", "/api/v1/webhooks", {"name": "w", "url": f"{receiver.url}/SECRET-path"})
            metadata = {"properties": {"key": "SECRET-value"}, "sensitive": ["key"]}
            admin.ok("PUT", "/config/s", {"defaultMetadata": metadata})
            admin.register("s", '{"type":"record","name":"R","doc":"SECRET-text","fields":[]}', metadata=metadata)
            eventually(lambda: "failed" in server.output(), "a failed delivery")
        answers = [
            admin.send("POST", "/subjects/s/versions", {"schema": "{", "metadata": metadata}),
            admin.send("POST", "/subjects/s/versions", {"schema": record("R", "a"), "metadata": metadata}),
            admin.send("GET", "/subjects/s/metadata?key=key&value=SECRET-guess"),
            admin.send("POST", "/api/v1/users", {"name": "u", "password": "SECRET-third"}),
            admin.send("POST", "/api/v1/users", {"name": "u", "password": ["SECRET-fourth"]}),
            admin.send("DELETE", f"/api/v1/tokens/{token}"),
            *(
                Http(server.url, headers).send("GET", "/subjects")
                for headers in (basic("u", "SECRET-first"), basic("SECRET-as-name", ""), bearer(token + "SECRET"))
            ),
        ]
        assert all(answer.status >= 400 for answer in answers)
        answers += [admin.send("GET", path) for path in ("/metrics", "/api/v1/audit/export", "/api/v1/users")]
        seen = server.output() + "".join(answer.text for answer in answers)
        assert "Authentication failed for user 'u'" in seen
        assert 'schemary_sign_in_failures_total{kind="password"} 2' in seen
        assert not [text for text in ("SECRET", ADMIN_PASSWORD, token, hook["secret"], "$argon2") if text in seen]
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("r.db*"))
    assert not [text for text in ("SECRET-second", "SECRET-path", token, hook["secret"]) if text.encode() in stored]


def test_webhooks_that_hang_hold_up_no_other(empty_api):
    with socket.create_server(("127.0.0.1", 0)) as silent, Receiver() as receiver:
        urls = [f"http://127.0.0.1:{silent.getsockname()[1]}"] * 40 + [receiver.url]
        for number, url in enumerate(urls):
            empty_api.ok("POST", "/api/v1/webhooks", {"name": f"h{number:02}", "url": url, "actions": ["version"]})
        empty_api.register("s", record("R"))
        eventually(lambda: receiver.received, "a delivery")
        assert not any(hook.get("failures") for hook in empty_api.get("/api/v1/webhooks"))


def test_the_version_that_a_registration_erases_is_audited(api, name):
    id = api.register(name, record(name))["id"]
    api.ok("DELETE", f"/subjects/{name}")
    api.register(name, record(name))
    (entry,) = api.get(f"/api/v1/audit?subject={name}&action=version.delete")["entries"]
    assert (entry["before"], entry["after"]) == ({"versions": [1], "ids": [id]}, {"permanent": True})


@pytest.mark.parametrize(("key", "cause"), [(None, "No such file"), ("short", "at least 32")])
def test_a_secret_key_that_cannot_seal_stops_the_server_at_start(tmp_path, key, cause):
    if key:
        (tmp_path / "key").write_text(key)
    with pytest.raises(StartFailed, match=cause), RegistryProcess("--secret-key-file", str(tmp_path / "key")):
        pass
