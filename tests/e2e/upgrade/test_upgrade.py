"""The stores and the backup that each release wrote open whole.

Rows are judged by their keys and by what the APIs make of them, never by their bytes, so a migration may rewrite them.
"""

import base64
import hmac
import json
from contextlib import contextmanager

import pytest

from tests.e2e.upgrade import contents
from tests.e2e.upgrade.samples import RELEASES, STORES, Sample, peer_at
from tests.support import moving
from tests.support.cli import Cli
from tests.support.consoles import Visitor
from tests.support.security import Secured, basic, bearer
from tests.support.server import Http, record
from tests.support.services import eventually

NOT_IN_A_BACKUP = "session/", "turn/"


@pytest.fixture(params=RELEASES)
def sample(request):
    return Sample(request.param)


def known_part(now, then):
    """`now`, without the fields that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: known_part(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list):
        return [*map(known_part, now, then), *now[len(then) :]]
    return now


def assert_answers_as_before(api, facts):
    for path, then in facts["answers"].items():
        assert known_part(contents.answer(api, path), then) == then, path
    assert known_part(moving.answers(api, times=True), facts["confluent"]) == facts["confluent"]
    log = facts["audit_log"]
    assert known_part(contents.audit_log(api)[: len(log)], log) == log


def assert_credentials_and_grants_hold(server, facts):
    for headers in (basic("reader"), bearer(facts["token"])):
        reader = Http(server.url, headers)
        assert reader.get("/subjects/address/versions/1")["version"] == 1
        assert reader.send("GET", "/subjects/payments/versions/1").status == 403
    assert Http(server.url, basic("reader", "wrong")).send("GET", "/subjects").status == 401


def assert_console_shows_its_rows(server, peer):
    visitor = Visitor(server.url, "admin")
    assert "laboratory" in visitor.get("/connections").text
    alerts = visitor.get("/alerts?connection=local").text
    assert "Any subject" in alerts
    assert "Open" in alerts
    visitor.get("/c/faraway/subjects")
    sent = {request["headers"]["Authorization"] for request in peer.requests if request["path"] != "/private"}
    assert sent == {basic("peer", contents.PEER_PASSWORD)["Authorization"]}


def assert_takes_a_new_schema(api, facts, peer):
    [highest] = (v["id"] for v in facts["confluent"]["versions"] if v["subject"] == "café")
    # The next ID was purged, and must not be given out again.
    assert api.register("after-upgrade", record("New"))["id"] == highest + 2
    assert api.send("POST", "/subjects/address/versions", {"schema": '"int"'}).status == 409

    headers, body = eventually(lambda: peer.webhooks, "the webhook")[0]
    assert json.loads(body)["subject"] == "after-upgrade"
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(facts["webhook_secret"].removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


@contextmanager
def peer_of(facts):
    webhooks = []

    def answer(request):
        if request.path == "/private":
            webhooks.append((request.headers, request.body))
        return []

    with peer_at(facts["peer_port"], answer) as peer:
        peer.webhooks = webhooks
        yield peer


def assert_whole(sample, facts, url, open_node, *, restored):
    # As the sample's webhook and connection call the peer, its port is taken before the server starts.
    with peer_of(facts) as peer, Secured(*sample.arguments, store=url) as server:
        assert_answers_as_before(server.admin, facts)
        assert_credentials_and_grants_hold(server, facts)
        assert_takes_a_new_schema(server.admin, facts, peer)

        server.stop()
        expected = {key for key in facts["keys"] if not (restored and key.startswith(NOT_IN_A_BACKUP))}
        assert expected - {key.decode() for key in open_node(url).catch_up()} == set()

        server.start()
        assert server.admin.get("/subjects/after-upgrade/versions") == [1]
        # Last, since signing in clears away the sample's session once that has expired.
        assert_console_shows_its_rows(server, peer)


@pytest.mark.parametrize("store", STORES)
def test_the_sample_has_a_row_in_each_of_the_releases_tables(sample, store):
    # Only a store in the middle of a restore has a row that says so.
    keys = sample.facts(store)["keys"] + [key for key in sample.facts("half-restored")["keys"] if key == "restoring/"]
    assert {key.partition("/")[0] for key in keys} == set((sample.folder / "tables.txt").read_text().split())


def test_a_store_opens_whole(sample, store_url, open_node, request):
    store = request.node.callspec.params["store_url"]
    sample.load(store, store_url, request.getfixturevalue("postgres") if store == "postgres" else None)
    assert_whole(sample, sample.facts(store), store_url, open_node, restored=False)


@pytest.mark.parametrize("begun_by_the_release", [False, True])
def test_a_backup_restores_whole(sample, begun_by_the_release, sqlite_url, open_node, tmp_path):
    if begun_by_the_release:
        sample.load("half-restored", sqlite_url)
    Cli(tmp_path)("restore", sample.backup, "--store", sqlite_url, "--skip-ids", "0")
    assert_whole(sample, sample.facts("sqlite"), sqlite_url, open_node, restored=True)
