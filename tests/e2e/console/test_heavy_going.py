"""Registries and stores that do not answer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemary.testing import RegistryProcess
from tests.support.consoles import Visitor
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub

SETTINGS = {"compatibilityLevel": "BACKWARD", "mode": "READWRITE"}


def test_pages_that_wait_for_a_hanging_registry_leave_the_rest_of_the_console_free(console, name):
    released, visitor = threading.Event(), console.visitor
    with Stub(lambda _: released.wait(60) and (404, {})) as registry, ThreadPoolExecutor(70) as threads:
        visitor.connect(name, registry.url)
        waiting = [threads.submit(visitor.get, f"/c/{name}/subjects") for _ in range(70)]
        try:
            eventually(lambda: len(registry.requests) >= 4, "the first requests")
            statuses = [visitor.get(page).status for page in ("/c/local/subjects", "/c/second/subjects", "/audit")]
            assert (statuses, len(registry.requests)) == ([200] * 3, 4)
        finally:
            released.set()
        assert {page.result().status for page in waiting} == {404}


@pytest.mark.parametrize("remote_url", ["postgres"], indirect=True)
def test_a_remote_change_is_in_the_trail_even_if_an_outage_follows_and_is_not_made_during_one(remote_url, relay):
    def answer(request):
        if request.command == "GET":
            return SETTINGS
        relay.refuse()
        return {"mode": "READONLY"}

    with RegistryProcess(store=relay.url_for(remote_url)) as server, Stub(answer) as registry:
        visitor, api = Visitor(server.url), Http(server.url)
        visitor.connect("far", registry.url)
        form = {"mode": "READONLY", "reason": "freeze", "headers": {"x-console": "1"}}
        replies = [visitor.post("/c/far/settings/mode", **form) for _ in range(2)]
        assert [reply.headers["x-console-problem"] for reply in replies] == [None, "503"]
        assert [each["method"] for each in registry.requests if each["method"] != "GET"] == ["PUT"]
        relay.heal()
        eventually(lambda: api.send("GET", "/health/ready").status == 200, "the store")
        (entry,) = api.get("/api/v1/audit?action=remote")["entries"]
    assert (entry["reason"], entry["after"]) == ("freeze", {"action": "remote.mode.set", "mode": "READONLY"})


def test_the_trail_tells_a_refused_remote_change_from_one_that_got_no_answer(console, name):
    for reply, outcome in (((422, {"message": record("Quoted")}), "remote.refused"), (None, "remote.unconfirmed")):
        with Stub(lambda request, reply=reply: SETTINGS if request.command == "GET" else reply) as registry:
            console.visitor.connect(name, registry.url, edit=reply is None)
            console.visitor.post(f"/c/{name}/settings/mode", mode="READONLY")
        entries = console.admin.get("/api/v1/audit?action=remote&limit=2")["entries"]
        assert [entry["action"] for entry in entries] == [outcome, "remote.request"]
        assert "Quoted" not in json.dumps(entries)
