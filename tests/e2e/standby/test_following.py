"""A standby's copy: what it holds, what it serves, and when it stops."""

import json
import re
import shutil
from pathlib import Path

from tests.support import moving
from tests.support.consoles import Visitor
from tests.support.keys import fill_keys_and_violations, keys_and_violations
from tests.support.security import ADMIN_PASSWORD, Receiver, acl, basic, bearer, password_of
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.standby import backup_items

SENSITIVE = {"properties": {"vault.token": "s3cret"}, "sensitive": ["vault.token"]}


def actions(api):
    return [entry["action"] for entry in api.get("/api/v1/audit?limit=100")["entries"]]


def metric(site, name):
    return float(re.search(rf"^schemary_{name} (\S+)", Http(site.url).send("GET", "/metrics").text, re.M)[1])


def contents(site, name):
    """From the store, since a backup through a server adds an audit entry."""
    site.cli("backup", name, "--store", site.store, "--force")
    entries, rows = backup_items(site.cli.folder / name)
    # The same secret encrypts differently each time that a server writes it.
    return entries, sorted(re.sub(r"encrypted:[^\"]+", "encrypted", row) for row in rows)


def test_a_backup_of_the_standby_equals_the_primarys_for_each_pair_of_stores(sites, store_url, request):
    primary = sites.add(store=store_url)
    moving.fill(primary.api)
    # Nothing is delivered to it, so its place stays in the middle of the audit log.
    primary.api.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": primary.url, "subject_prefix": "never"})
    primary.api.register("secret", record("Secret"), metadata=SENSITIVE)
    primary.api.register("erased", record("Erased"))
    kafka = request.getfixturevalue("kafka_url") + "-standby"
    stores = None, request.getfixturevalue("postgres").new_database(), kafka
    standbys = [sites.add(following=primary, store=store) for store in stores]
    for standby in standbys:
        standby.reaches("following")

    primary.api.purge("erased")
    fill_keys_and_violations(primary.api)
    primary.api.ok("POST", "/api/v1/users", {"name": "ann", "password": password_of("ann")})
    primary.api.ok("POST", "/api/v1/webhooks", {"name": "later", "url": primary.url, "subject_prefix": "never"})
    primary.api.register("last", record("Last"), metadata=SENSITIVE)
    expected = contents(primary, "primary.backup")
    assert {"version", "retired", "delivery", "user"} <= {json.loads(row)[0] for row in expected[1]}
    for standby in standbys:
        assert standby.has("/subjects/last/versions/1") == primary.api.get("/subjects/last/versions/1")
        assert contents(standby, "standby.backup") == expected, standby.store
        assert keys_and_violations(standby.api) == keys_and_violations(primary.api)

    # The restarted primary remembers no change. An SQL store still has them, and with Kafka it takes a snapshot.
    primary.link.refuse()
    primary.api.purge("last")
    primary.kill()
    primary.start().api.register("later", record("Later"))
    primary.link.heal()
    for standby in standbys:
        standby.has("/subjects/later/versions/1")
        assert standby.api.get("/schemas?deleted=true") == primary.api.get("/schemas?deleted=true")
    snapshots = actions(primary.api).count("standby.snapshot")
    assert snapshots == (6 if store_url.startswith("kafka") else 3)


def test_it_serves_reads_without_its_primary_and_refuses_writes_by_naming_it(pair):
    primary, standby = pair
    id = primary.api.register("orders", record("Order"))["id"]
    standby.has(f"/schemas/ids/{id}")
    primary.kill()
    standby.kill()
    standby.start()
    assert standby.api.register("orders", record("Order"))["id"] == id
    for method, path, body in (
        ("POST", "/subjects/other/versions", {"schema": record("Other")}),
        ("PUT", "/config", {"compatibility": "NONE"}),
        ("POST", "/apis/registry/v3/groups", {"groupId": "shop"}),
        ("POST", "/api/v1/roles", {"name": "readers"}),
    ):
        refused = standby.api.send(method, path, body)
        assert 400 <= refused.status < 500
        assert f"read-only standby. Send changes to the primary, {primary.address}" in refused.text
    assert "Cannot reach" in standby.reaches("disconnected")["problem"]
    eventually(lambda: metric(standby, "standby_lag_seconds") > 0, "lag")
    assert f"read-only standby of {primary.address}" in Visitor(standby.url).get("/connections").text
    assert standby.api.send("GET", "/health/ready").status == 200


def test_several_nodes_copy_each_change_once(sites, sqlite_url, open_node):
    primary = sites.add()
    # More than one commit of the standby takes.
    primary.api.ok("POST", "/security/acls", [acl(f"user{number}", "READ") for number in range(2500)])
    primary.link.refuse()
    nodes = [sites.add(following=primary, store=sqlite_url) for _ in range(2)]
    assert [nodes[0].api.send("GET", path).status for path in ("/subjects", "/health/ready")] == [503, 503]
    assert "not finished copying" in nodes[0].api.send("POST", "/api/v1/standby/promote", {}).text
    primary.link.heal()
    for number in range(40):
        primary.api.register(f"s{number}", record(f"R{number}"))
    for node in nodes:
        node.has("/subjects/s39/versions/1")
    # Each node's request for a snapshot has an audit entry, which may come after those.
    primary.api.register("settled", record("Settled"))
    nodes[1].has("/subjects/settled/versions/1")

    # As a crash can leave a commit on Kafka: its audit entry is stored, and its rows and the cursor are not.
    primary.link.refuse()
    primary.api.register("torn", record("Torn"))
    (entry,) = open_node(primary.store).journal(limit=1, newest=True)
    store = open_node(sqlite_url)
    store.catch_up()
    store.append([], [entry.value])
    primary.link.heal()
    nodes[1].has("/subjects/torn/versions/1")
    assert contents(nodes[0], "standby.backup") == contents(primary, "primary.backup")


def test_it_stops_and_alerts_when_the_primary_comes_back_older_empty_or_as_another(sites, tmp_path):
    receiver = sites.enter_context(Receiver())
    primary = sites.add(store=f"sqlite:///{tmp_path}/live/registry.db")
    primary.api.ok("POST", "/api/v1/webhooks", {"name": "pager", "url": receiver.url, "actions": ["incident."]})
    standby = sites.add(following=primary)
    standby.reaches("following")

    def restart_on(copy, *, save_as=None):
        primary.link.refuse()
        primary.stop()
        Path(tmp_path / "live").rename(tmp_path / (save_as or f"before-{copy}"))
        if (tmp_path / copy).exists():
            shutil.copytree(tmp_path / copy, tmp_path / "live")
        primary.start()

    primary.stop()
    shutil.copytree(tmp_path / "live", tmp_path / "older")
    primary.start().api.register("kept", record("Kept"))
    standby.has("/subjects/kept/versions/1")

    # It has grown past the standby's position again, so only its history gives it away.
    restart_on("older", save_as="true")
    for number in range(5):
        primary.api.register(f"other{number}", record(f"Other{number}"))
    primary.link.heal()
    assert "older copy" in standby.reaches("stopped")["problem"]
    assert metric(standby, "standby_stopped") == 1
    (alert,) = eventually(lambda: receiver.events, "the alert")
    assert (alert["action"], alert["after"]["rule"]) == ("incident.open", "Standby stopped")

    restart_on("true")
    primary.link.heal()
    standby.reaches("following")

    restart_on("nothing")
    primary.link.heal()
    assert "empty" in standby.reaches("stopped")["problem"]
    for number in range(20):
        primary.api.register(f"another{number}", record(f"Another{number}"))
    standby.kill()
    assert standby.start().status["state"] == "stopped"
    assert standby.api.get("/subjects") == ["kept"]

    standby.cli("standby", "rejoin", "--save", "standby.backup")
    standby.has("/subjects/another19/versions/1")
    assert standby.api.get("/schemas") == primary.api.get("/schemas")


def test_a_store_with_data_of_its_own_is_not_overwritten(sites):
    primary, other = sites.add(), sites.add()
    other.api.register("own", record("Own"))
    other.kill()
    assert other.follow(primary).start().status["state"] == "demoted"
    assert (other.api.get("/subjects"), actions(other.api)[0]) == (["own"], "standby.demote")


def test_following_needs_its_grant_and_the_same_key(sites, tmp_path):
    primary = sites.add("--auth", "basic", env={"SCHEMARY_ADMIN_PASSWORD": ADMIN_PASSWORD})
    admin = primary.api = Http(primary.url, basic("admin"))
    admin.ok("POST", "/api/v1/users", {"name": "west", "password": password_of("west")})
    admin.ok("POST", "/security/acls", [acl("west", "ALL"), acl("west", "READ", "backups", "ADMIN")])
    token = Http(primary.url, basic("west")).ok("POST", "/api/v1/tokens", {})["token"]
    assert Http(primary.url, bearer(token)).send("POST", "/api/v1/standby/feed", {}).status == 403
    admin.ok("POST", "/security/acls", [acl("west", "READ", "standby", "ADMIN")])

    (tmp_path / "other.key").write_text("o" * 32)
    env = {"SCHEMARY_STANDBY_TOKEN": token}
    keyless = sites.add("--secret-key-file", str(tmp_path / "other.key"), following=primary, env=env)
    eventually(lambda: "needs the primary's key" in keyless.status["problem"], "the refusal")

    standby = sites.add("--auth", "basic", following=primary, env=env)
    standby.has("/health/ready")
    assert "It is following" in Visitor(standby.url, "admin").get("/connections").text
    assert token not in standby.output()
    standby.api = Http(standby.url, basic("admin"))
    refused = standby.api.send("POST", "/api/v1/standby/promote", {"planned": True})
    assert "needs alter on admin 'standby'" in refused.text
    assert (primary.status["role"], standby.status["role"]) == ("primary", "standby")


def test_lag_is_an_alert_measure_on_either_side(sites):
    primary = sites.add("--alert-seconds", "0.1")
    standby = sites.add("--alert-seconds", "0.1", following=primary)
    standby.reaches("following")
    primary.cli("connection", "create", "west", "--registry", standby.url)
    for connection in ("local", "west"):
        rule = {"connection": connection, "name": "Lag", "metric": "standby_lag", "threshold": 0.5, "checks": 1}
        primary.api.ok("POST", "/api/v1/alert-rules", rule)
    eventually(lambda: len(standby.api.get("/api/v1/alert-rules")) == 2, "the rules")
    primary.link.refuse()
    opened = eventually(lambda: primary.api.get("/api/v1/incidents?open=true"), "the incident")
    assert [incident["connection"] for incident in opened] == ["west"]
    eventually(lambda: standby.api.get("/api/v1/alert-rules?connection=local")[0]["state"] == "firing", "the rule")
