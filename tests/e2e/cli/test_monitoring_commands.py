"""`schemary search`, `connection` and `alert`, and the APIs behind them."""

import pytest

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.security import ADMIN_PASSWORD, acl
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub

JSON = "--format", "json"


@pytest.fixture
def admin(tmp_path, secured):
    cli = Cli(tmp_path, registry=secured.url)
    cli.env |= {"SCHEMARY_USER": "admin", "SCHEMARY_PASS": ADMIN_PASSWORD}
    return cli


@pytest.fixture
def remote():
    with Stub(lambda _: {"compatibilityLevel": "FULL"}) as stub:
        stub.url = f"http://{stub.address}"
        yield stub


def test_search_finds_by_name_id_and_field_within_the_callers_acls(admin, secured, name):
    field = "f_" + name.replace("-", "_")[::-1]
    id = secured.admin.register(f"{name}-a", record("A", field))["id"]
    secured.admin.register(f"{name}-b", record("B", field))
    first = admin("search", name.upper(), "--limit", 1)
    assert ([row["SUBJECT"] for row in first.table], "--offset 1" in first.err) == ([f"{name}-a"], True)
    by_id = admin("search", id, *JSON).json[0]
    assert (by_id["subject"], by_id["matched_version"]) == (f"{name}-a", 1)
    user = secured.user(name, acl(name, "READ", f"{name}-a"), acl(name, "DESCRIBE", f"{name}-b"))
    found = user.get(f"/api/v1/search?q={field}")
    assert [(row["subject"], row["matched_field"]) for row in found["subjects"]] == [(f"{name}-a", field)]
    assert (found["total"], found["live_count"]) == (1, 2)
    assert [user.send("GET", f"/api/v1/search?{bad}").status for bad in ("offset=-1", "limit=1001")] == [400, 400]


@pytest.mark.parametrize("saved_as", [b"hush-hush", b"\xef\xbb\xbfhush-hush\r\n"])
def test_a_secret_is_sent_to_its_registry_kept_by_an_update_and_never_shown(admin, secured, remote, name, saved_as):
    (admin.folder / "token").write_bytes(saved_as)
    secret = "--registry-auth", "bearer", "--registry-token-file", "token"
    shown = admin("connection", "create", name, "--registry", remote.url, *secret, "--reason", "Why", *JSON).out
    shown += admin("connection", "update", name, "--registry", f"{remote.url}/prefix", *JSON).out
    assert "Global level FULL" in admin("connection", "test", name).out
    assert remote.requests[-1]["headers"]["Authorization"] == "Bearer hush-hush"
    assert admin("connection", "describe", name).table[0]["SECRETS"] == "[token]"
    audit = secured.admin.get("/api/v1/audit?action=connection.&limit=2")["entries"]
    assert [(e["action"], e.get("reason")) for e in audit] == [
        ("connection.update", None),
        ("connection.create", "Why"),
    ]
    assert "hush" not in shown + str(audit)
    with Stub(lambda _: {}) as other:
        for command in ("test", "update"):
            assert (
                "token again" in admin("connection", command, name, "--registry", f"http://{other.address}", code=1).err
            )
        assert not other.requests
    admin("connection", "delete", name)
    admin("connection", "describe", name, code=1)


def test_an_update_says_which_secrets_a_new_address_cleared(admin, remote, second, name):
    admin("connection", "create", name, "--registry", remote.url, "--registry-header", "X-Key=-", input="hush\n")
    assert admin("connection", "update", name, "--registry", f"{remote.url}/prefix").err == ""
    assert "header X-Key" in admin("connection", "update", name, "--registry", second.url).err


def test_a_test_that_fails_exits_1_and_saves_nothing(admin, name):
    with Stub(lambda _: (401, {"message": "Wrong password"})) as stub:
        assert "Wrong password" in admin("connection", "test", name, "--registry", f"http://{stub.address}", code=1).out
    assert name not in admin("connection", "list").out


def test_a_viewer_tests_what_is_saved_and_nothing_else(secured, second, name):
    endpoint = {"address": second.url, "ca": second.ca.cert.read_text()}
    assert secured.admin.ok("POST", "/api/v1/connections", {"name": name, "registry": endpoint})["registry"]["ca"]
    user = secured.user(name, acl(name, "DESCRIBE", name, "CONNECTION"))
    seen = user.get(f"/api/v1/connections/{name}")
    assert (seen["grants"], seen["registry"]["has_ca"], seen["registry"]["ca"]) == (["view"], True, "")
    assert user.send("POST", f"/api/v1/connections/{name}/test").status == 200
    change = {"name": name, "settings": {"registry": endpoint}, "stored_secrets": True}
    assert user.send("POST", "/api/v1/connection-tests", change).status == 403


@pytest.mark.parametrize(
    ("part", "fields", "cause"),
    [
        ("registry", {"password": "p"}, "takes no password"),
        ("registry", {"tls": True}, "https://"),
        ("registry", {"pasword": "p"}, "unknown field"),
        ("cluster", {"ca": "text"}, "needs TLS"),
        ("cluster", {"headers": {"a": "b"}}, "no headers"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(secured, remote, name, part, fields, cause):
    endpoint = {"address": remote.url if part == "registry" else remote.address} | fields
    answer = secured.admin.send("POST", "/api/v1/connections", {"name": name, part: endpoint})
    assert (answer.status in (400, 422), cause in answer.text) == (True, True), answer.text


def test_an_environment_decides_whether_tls_checks_may_be_skipped(admin, second, name):
    unchecked = "connection", "create", name, "--registry", second.url, "--no-registry-verify"
    assert "cannot be skipped" in admin(*unchecked, code=1).err
    admin("connection", "environment", "set", name, "--insecure-tls")
    admin(*unchecked, "--environment", name)
    admin("connection", "environment", "set", name)
    assert admin("connection", "describe", name, *JSON).json["registry"]["verify"]
    assert "still has connections" in admin("connection", "environment", "delete", name, code=1).err


def test_an_alert_rule_fires_is_changed_and_is_deleted(tmp_path):
    with RegistryProcess("--alert-seconds", "0.1") as server:
        cli, api = Cli(tmp_path, registry=server.url), Http(server.url)
        assert "needs a threshold" in cli("alert", "create", "a/b", "--metric", "subject_count", code=1).err
        cli("alert", "create", "a/b", "--metric", "subject_count", "--below", 1)
        assert [row["NAME"] for row in cli("alert", "add-starters").table] == ["Unreachable", "Read-only"]
        states = ["ok", "ok", "firing"]
        eventually(lambda: [rule["state"] for rule in api.get("/api/v1/alert-rules")] == states, "the checks")
        assert [row["VALUE"] for row in cli("alert", "list").table] == ["writable", "reachable", "0"]
        assert [row["ALERT-RULE"] for row in cli("alert", "incidents", "--open").table] == ["a/b"]
        assert cli("alert", "update", "a/b", "--above", 5, *JSON).json["condition"] == "Subject count is above 5"
        assert api.get("/api/v1/incidents?open=true") == []
        cli("alert", "delete", "a/b")
        assert api.get("/api/v1/incidents") == []
