import ssl
import time
from contextlib import ExitStack

import pytest

from schemary.testing import RegistryProcess
from tests.support.certificates import Authority
from tests.support.consoles import Visitor
from tests.support.security import Receiver, acl
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub

QUICK = "--alert-seconds", "0.1"
MARKUP = """"'><b id=injected>/x"""


@pytest.fixture(scope="module")
def server():
    with RegistryProcess(*QUICK) as server:
        yield server


def incidents(server, connection):
    entries = Http(server.url).get("/api/v1/audit?action=incident")["entries"]
    return [(e["action"], e["after"]["rule"]) for e in reversed(entries) if e["after"]["connection"] == connection]


def wait_for(server, connection, *expected):
    eventually(lambda: len(incidents(server, connection)) >= len(expected), "the incidents")
    assert incidents(server, connection) == list(expected)


def add_rule(visitor, connection, name, metric, **fields):
    return visitor.post("/alerts/save", connection=connection, name=name, metric=metric, **fields)


def test_a_starter_rule_opens_and_closes_an_incident(browse, server):
    browser, api = browse(server.url), Http(server.url)
    browser.open("/alerts?connection=local")
    browser.submit("Add the starter rules")
    api.ok("PUT", "/mode", {"mode": "IMPORT"})
    wait_for(server, "local", ("incident.open", "Read-only"))
    browser.open("/alerts?connection=local")
    assert [(row[0], row[2]) for row in browser.rows] == [
        ("Firing", "read-only"),
        ("OK", "reachable"),
        ("Open", "local"),
    ]
    assert browser.page.locator(".chart .bad").count() > 0
    browser.check_accessibility()
    api.ok("PUT", "/mode", {"mode": "READWRITE"})
    browser.page.get_by_role("cell", name="Closed").wait_for()
    browser.submit("local")
    assert browser.page.url.endswith("/ui/connections/local")


def test_a_rule_on_a_registry_behind_tls_is_made_changed_and_deleted(browse, server, second, name):
    Visitor(server.url).connect(name, second.url, **second.fields)
    second.client.send("POST", f"/subjects/{name}/versions", body={"schema": record("R")})
    browser = browse(server.url)
    browser.open(f"/alerts?connection={name}")
    browser.click("New alert rule")
    browser.fill({"Name": MARKUP, "Measure": "subject_count", "Threshold": 0, "Checks": 1})
    browser.check_accessibility()
    browser.submit("Create")
    wait_for(server, name, ("incident.open", MARKUP))
    assert browser.open(f"/alerts?connection={name}").locator("#injected").count() == 0
    assert browser.rows[0][2] == str(len(second.client.subjects()))
    browser.click("Edit")
    browser.fill({"Measure": "response_time", "Threshold": 60_000})
    browser.submit("Save")
    browser.open(f"/alerts?connection={name}")
    assert "response time is above 60,000 ms" in browser.text
    browser.click("Delete")
    browser.submit("Delete alert rule")
    assert MARKUP not in browser.text
    wait_for(server, name, ("incident.open", MARKUP), ("incident.close", MARKUP))


def test_no_answer_is_unreachable_a_refusal_is_not_and_no_registry_is_not_measured(server, name):
    visitor, answer = Visitor(server.url), [(401, {"message": "Wrong password"})]
    with Stub(lambda _: answer[0]) as registry:
        visitor.connect(name, f"http://{registry.address}")
        visitor.ok(f"/alerts/{name}/starters")
        eventually(lambda: len(registry.requests) > 3, "some checks")
        assert "Wrong password" in visitor.get(f"/alerts?connection={name}").text
        assert incidents(server, name) == []
        answer[0] = None
        wait_for(server, name, ("incident.open", "Unreachable"))
    visitor.connect(name, "", edit=True, registry_kind="none", cluster=1, cluster_address="127.0.0.1:1", reason="Gone")
    wait_for(server, name, ("incident.open", "Unreachable"), ("incident.close", "Unreachable"))
    page = visitor.get(f"/alerts?connection={name}").text
    assert (page.count("Not measured"), page.count("The connection has no registry.")) == (2, 2)


def test_several_nodes_notify_once_and_measurements_stay_out_of_the_store(sqlite_url):
    mode = ["READWRITE"]
    with ExitStack() as stack:
        one, _ = (stack.enter_context(RegistryProcess(*QUICK, store=sqlite_url)) for _ in range(2))
        registry, receiver = stack.enter_context(Stub(lambda _: {"mode": mode[0]})), stack.enter_context(Receiver())
        visitor, api = Visitor(one.url), Http(one.url)
        visitor.ok("/admin/webhooks", name="pager", url=receiver.url, send="incidents")
        visitor.connect("far", f"http://{registry.address}")
        visitor.ok("/alerts/far/starters")
        for count, mode[0] in enumerate(("READONLY", "READWRITE"), 1):
            eventually(lambda count=count: len(receiver.events) >= count, "the webhook")
            checks = len(registry.requests)
            eventually(lambda checks=checks: len(registry.requests) > checks + 10, "more checks")
        assert [(event["action"], event["after"]["link"]) for event in receiver.events] == [
            ("incident.open", "/ui/connections/far"),
            ("incident.close", "/ui/connections/far"),
        ]
        marks = []
        for level in ("FULL", "NONE", "FULL"):
            api.ok("PUT", "/config", {"compatibility": level})
            marks.append(api.get("/api/v1/audit?limit=1")["entries"][0]["id"])
            time.sleep(len(marks) == 2)
        assert marks[2] - marks[1] == marks[1] - marks[0]


def test_nodes_that_disagree_do_not_open_and_close_at_every_check(sqlite_url, tmp_path):
    ca = Authority(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*ca.issue("registry"))
    with ExitStack() as stack:
        registry = stack.enter_context(Stub(lambda _: {"mode": "READWRITE"}, tls))
        trusting = stack.enter_context(RegistryProcess(*QUICK, store=sqlite_url, env={"SSL_CERT_FILE": str(ca.cert)}))
        Visitor(trusting.url).connect("far", f"https://{registry.address}")
        add_rule(Visitor(trusting.url), "far", "Down", "reachable")
        eventually(lambda: registry.requests, "a check")
        stack.enter_context(RegistryProcess(*QUICK, store=sqlite_url))
        wait_for(trusting, "far", ("incident.open", "Down"))
        checks = len(registry.requests)
        eventually(lambda: len(registry.requests) > checks + 6, "more checks")
        assert incidents(trusting, "far") == [("incident.open", "Down")]


def test_an_outage_of_its_own_store_is_an_incident_once_the_store_is_back(remote_url, relay):
    with RegistryProcess(*QUICK, store=relay.url_for(remote_url)) as server:
        visitor = Visitor(server.url)
        visitor.ok("/alerts/local/starters")
        eventually(lambda: "Waiting" not in visitor.get("/alerts").text, "a check")
        relay.refuse()
        eventually(lambda: "The alert 'Unreachable' on 'local' is firing" in server.output(), "the log line")
        healed_at = time.time() * 1000
        relay.heal()
        eventually(lambda: Http(server.url).send("GET", "/health/ready").status == 200, "the store")
        wait_for(server, "local", ("incident.open", "Unreachable"), ("incident.close", "Unreachable"))
        assert Http(server.url).get("/api/v1/audit?limit=1")["entries"][0]["after"]["opened_at"] < healed_at


def test_rules_are_seen_with_view_and_changed_with_manage(console, second, name):
    console.visitor.connect(name, second.url, **second.fields)
    add_rule(console.visitor, name, "Kept quiet", "reachable")
    add_rule(console.visitor, "local", "Counted", "subject_count", threshold=10**9)
    console.user(name)
    user = Visitor(console.url, name)
    assert [rule for rule in ("Kept quiet", "Counted") if rule in user.get("/alerts").text] == []
    console.allow(acl(name, "DESCRIBE", name, "CONNECTION"))
    assert "Kept quiet" in user.get("/alerts").text
    assert add_rule(user, name, "Mine", "reachable").status == 403
    assert user.post("/alerts/delete", connection=name, name="Kept quiet").status == 403
    console.allow(acl(name, "ALTER", name, "CONNECTION"))
    user.ok("/alerts/delete", connection=name, name="Kept quiet")
    console.visitor.ok("/alerts/delete", connection="local", name="Counted")


@pytest.mark.parametrize("fields", [{"threshold": "nan"}, {"threshold": "x"}, {"checks": 0}, {"metric": "mood"}])
def test_a_rule_that_makes_no_sense_is_refused(server, fields):
    given = {"metric": "response_time", "threshold": 5} | fields
    assert add_rule(Visitor(server.url), "local", "Odd", **given).status in (400, 422)
