"""Whole servers on each store."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from schemary.store.urls import store_at
from schemary.testing import RegistryProcess
from tests.support.pgbouncer import pgbouncer
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stores import copy_database
from tests.support.topics import Topic


def stored_bytes(url, request):
    if url.startswith("sqlite"):
        return b"".join(file.read_bytes() for file in Path(store_at(url).location).parent.iterdir())
    if url.startswith("kafka"):
        return b"".join(key + value for key, value in Topic(url).compacted().items())
    dump = ("--data-only", f"{url}?options=-cbytea_output%3Descape")
    return request.getfixturevalue("postgres").run("pg_dump", *dump)


def restorer(url, request, tmp_path):
    """Takes a copy with the store's own tools, and returns what puts it back."""
    if url.startswith("kafka"):
        messages = Topic(url).messages()
        return lambda: Topic(url).replace(messages)
    if url.startswith("postgres"):
        postgres = request.getfixturevalue("postgres")
        dump = postgres.run("pg_dump", "-Fc", url)
        return lambda: postgres.run("pg_restore", "--clean", "-d", url, stdin=dump)
    live, copy = store_at(url).location, tmp_path / "copy"
    copy_database(live, copy)
    return lambda: copy_database(copy, live)


def test_a_permanent_delete_takes_the_text_for_good_and_frees_no_id(store_url, request):
    with RegistryProcess("--maintenance-seconds", "0.2", store=store_url) as server:
        api = Http(server.url)
        kept = api.register("kept", record("Kept", "public_field"))["id"]
        gone = [api.register("gone", record("Gone", optional=[f"secret_field_{n}"]))["id"] for n in range(3)]
        api.ok("PUT", "/config/gone", {"compatibility": "NONE"})
        assert b"secret_field" in stored_bytes(store_url, request)
        api.purge("gone")
        eventually(lambda: b"secret_field" not in stored_bytes(store_url, request), "the text to go")
        assert b"public_field" in stored_bytes(store_url, request)
        server.kill()
        server.start()
        assert api.get("/subjects?deleted=true") == ["kept"]
        assert {api.send("GET", path).status for path in ["/config/gone", *(f"/schemas/ids/{id}" for id in gone)]} == {
            404
        }
        assert api.register("gone", record("Other", "field"))["id"] > max(kept, *gone)


def test_workers_share_one_registry(store_url):
    with RegistryProcess("--workers", "2", store=store_url) as server:
        api = Http(server.url)

        def worker():
            return api.send("GET", "/metrics").text.partition('worker="')[2].partition('"')[0]

        def register_and_read(number):
            id = api.register(f"s{number}", record(f"R{number}", "field"))["id"]
            assert api.get(f"/subjects/s{number}/versions/latest")["id"] == id
            return id

        first = worker()
        eventually(lambda: worker() != first, "a second worker to answer")
        with ThreadPoolExecutor(6) as pool:
            assert sorted(pool.map(register_and_read, range(60))) == list(range(1, 61))


def test_a_node_that_is_cut_off_says_so_and_keeps_serving_ids(remote_url, relay):
    with RegistryProcess(store=relay.url_for(remote_url)) as server:
        api = Http(server.url)
        id = api.register("orders", record("Order", "id"))["id"]
        assert api.send("GET", "/health/ready").status == 200
        relay.refuse()
        eventually(lambda: "schemary_store_up 0" in api.send("GET", "/metrics").text, "the metric to fall")
        paths = ("/health/live", f"/schemas/ids/{id}", "/health/ready", f"/schemas/ids/{id + 1}")
        assert [api.send("GET", path).status for path in paths] == [200, 200, 503, 503]
        relay.heal()
        eventually(lambda: api.send("GET", "/health/ready").status == 200, "the node to reconnect")
        assert api.register("users", record("User", "id"))["id"] == id + 1


def test_a_running_node_reloads_after_its_store_is_restored(store_url, request, tmp_path):
    with RegistryProcess(store=store_url) as server:
        api = Http(server.url)
        api.register("early", record("Early", "id"))
        restore = restorer(store_url, request, tmp_path)
        lost = [api.register(name, record("Late", "id"))["id"] for name in ("late", ":.new:late")]
        restore()
        eventually(lambda: api.send("GET", "/subjects").text == '["early"]', "the node to reload")
        assert api.get("/api/v1/epoch")["epoch"]
        [entry] = api.get("/api/v1/audit?action=store.rollback")["entries"]
        assert {version["subject"] for version in entry["before"]["versions"]} == {"late", ":.new:late"}
        server.kill()
        server.start()
        for name in ("after", ":.new:after"):
            assert api.register(name, record("After", "id"))["id"] > max(lost)
        assert set(api.get("/subjects?subjectPrefix=:*:")) == {"after", "early", ":.new:after"}


def test_a_schema_of_three_megabytes_survives_a_restart(store_url):
    schema = {"type": "record", "name": "Large", "doc": "x" * 3_000_000, "fields": []}
    with RegistryProcess(store=store_url) as server:
        registered = Http(server.url).register("large", json.dumps(schema))["id"]
    with RegistryProcess(store=store_url) as server:
        assert json.loads(Http(server.url).get(f"/schemas/ids/{registered}")["schema"]) == schema


def test_nodes_behind_pgbouncer_see_each_others_writes(postgres, postgres_url):
    with pgbouncer(postgres, postgres_url) as url, RegistryProcess(store=url) as a, RegistryProcess(store=url) as b:
        nodes = Http(a.url), Http(b.url)

        def register_and_read_elsewhere(number):
            registered = nodes[number % 2].register(f"s{number}", record(f"R{number}", "id"))["id"]
            assert nodes[1 - number % 2].get(f"/subjects/s{number}/versions/1")["id"] == registered
            return registered

        with ThreadPoolExecutor(8) as pool:
            assert len(set(pool.map(register_and_read_elsewhere, range(60)))) == 60
