"""The limits of docs/limits.md, each from both sides. Bodies, workers, webhooks and the client have their own tests."""

import json
import socket
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.offline import run, write
from tests.support.server import record

LAST = 2**31 - 1
RULE = {"name": "rule", "type": "CEL"}


def refused(answer, status, cause):
    assert (answer.status, cause in answer.text) == (status, True), answer.text[:300]


def nested_avro(depth):
    return '{"type":"array","items":' * depth + '"int"' + "}" * depth


@pytest.mark.parametrize(
    ("format", "nested"),
    [
        ("AVRO", nested_avro),
        ("JSON", lambda depth: '{"items":' * depth + "{}" + "}" * depth),
        ("PROTOBUF", lambda depth: 'syntax = "proto3";' + "message M {" * depth + "}" * depth),
    ],
)
def test_types_may_be_100_deep(api, name, format, nested):
    assert api.register(name, nested(100), schemaType=format)["version"] == 1
    refused(api.send("POST", f"/subjects/{name}/versions", {"schema": nested(101), "schemaType": format}), 422, "100")


def test_references_may_be_100_deep(api, name):
    def register(depth):
        references = [{"name": f"R{depth - 1}", "subject": f"{name}-{depth - 1}", "version": 1}] if depth else []
        body = {"schema": record(f"R{depth}"), "references": references}
        return api.send("POST", f"/subjects/{name}-{depth}/versions", body)

    assert {register(depth).status for depth in range(101)} == {200}
    refused(register(101), 422, "more than 100 deep")


@pytest.mark.parametrize(
    "fields",
    [
        lambda count, subject: {"references": [{"name": "R", "subject": subject, "version": 1}] * count},
        lambda count, _: {"metadata": {"properties": {f"key{n}": "" for n in range(count)}}},
        lambda count, _: {"ruleSet": {"domainRules": [RULE | {"name": f"rule{n}"} for n in range(count)]}},
        lambda count, _: {"ruleSet": {"domainRules": [RULE | {"tags": ["t"] * (count - 2), "params": {"p": ""}}]}},
    ],
    ids=["references", "metadata", "rules", "tags and parameters"],
)
def test_a_schema_may_come_with_20_000_of_each(api, name, fields):
    def register(count):
        return api.send("POST", f"/subjects/{name}-value/versions", {"schema": '"int"', **fields(count, name)})

    api.register(name, record("R"))
    assert register(20_000).status == 200
    refused(register(20_001), 422, "the limit is 20,000")


def test_a_subjects_name_may_have_2_000_characters(api, name):
    subject = name + "%F0%9F%98%80" * (2000 - len(name))
    assert api.register(subject, '"int"')["version"] == 1
    refused(api.send("POST", f"/subjects/{subject}x/versions", {"schema": '"int"'}), 422, "at most 2000 characters")


@pytest.mark.parametrize("number", ["version", "id"])
def test_versions_and_ids_end_where_javas_integers_do(empty_api, number):
    def register(**fields):
        return empty_api.send("POST", "/subjects/s/versions", {"schema": '"int"', **fields})

    empty_api.ok("PUT", "/mode/s", {"mode": "IMPORT"})
    refused(register(**{"id": 1, "version": 1, number: LAST + 1}), 422, str(LAST))
    assert register(**{"id": 1, "version": 1, number: LAST}).json[number] == LAST
    empty_api.ok("PUT", "/mode/s", {"mode": "READWRITE"})
    refused(register(schema='"long"'), 422, str(LAST))


def test_a_page_holds_1_000_and_the_rest_follows(empty_api):
    def topic(name):
        schema = {"schema": record(name), "references": [{"name": "Base", "subject": "base", "version": 1}]}
        resource = {"resourceName": name, "resourceNamespace": "n", "resourceId": name}
        return resource | {"associations": [{"opType": "CREATE", "schema": schema}]}

    api = empty_api
    api.register(":.n:base", record("Base"))
    for numbers in (range(1000), [1000]):
        api.ok("POST", "/associations:batchMutate", {"requests": [topic(f"s{n}") for n in numbers]})
    referrers = "/subjects/:.n:base/versions/1/referencedby?"
    for path in ("/schemas?subjectPrefix=:.n:s", referrers, "/associations/resources/-/-?"):
        pages = [api.get(f"{path}&{query}") for query in ("limit=999", "limit=1001", "offset=1000")]
        assert [len(page) for page in pages] == [999, 1000, 1], path
    page = api.get("/api/v1/audit?limit=1001")
    assert len(page["entries"]) == 1000
    assert api.get(f"/api/v1/audit?before={page['next']}")["entries"]


def test_a_batch_may_ask_for_1_000_associations(api):
    def ask(count):
        return api.send("POST", "/associations:batchGet", {"requests": [{"resourceId": "none"}] * count})

    assert len(ask(1000).json["results"]) == 1000
    refused(ask(1001), 422, "1000")


def test_a_password_may_have_1_024_characters(secured, name):
    def create(length):
        return secured.admin.send("POST", "/api/v1/users", {"name": name, "password": "é" * length})

    refused(create(1025), 422, "1024 characters")
    assert create(1024).status == 200


def test_a_user_may_have_100_tokens(secured, name):
    user = secured.user(name)
    tokens = [user.ok("POST", "/api/v1/tokens", {}) for _ in range(100)]
    refused(user.send("POST", "/api/v1/tokens", {}), 409, "100 tokens")
    user.ok("DELETE", f"/api/v1/tokens/{tokens[0]['id']}")
    assert user.send("POST", "/api/v1/tokens", {}).status == 200


def test_a_schema_file_may_have_16_megabytes(tmp_path):
    assert run("sample", write(tmp_path / "a.avsc", '"int"'.ljust(16 << 20))).exit_code == 0
    assert "limit of 16 MB" in run("sample", write(tmp_path / "a.avsc", '"int"'.ljust((16 << 20) + 1))).output


def statuses_at_once(api, path, schemas):
    """They all arrive while the first worker processes are still starting."""
    with ExitStack() as stack:
        address = "127.0.0.1", int(api.url.rpartition(":")[2])
        clients = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in schemas]
        for client, schema in zip(clients, schemas, strict=True):
            body = json.dumps({"schema": schema})
            client.sendall(
                f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
        return Counter(client.recv(12)[-3:] for client in clients)


def test_500_clients_with_one_large_schema_take_one_place_in_the_workers_queue(empty_api):
    schema = record("Wide", *(f"field_{number}" for number in range(2000)))
    assert len(schema) > 82_000
    assert statuses_at_once(empty_api, "/subjects/s/versions", [schema] * 500) == {b"200": 500}


def test_requests_past_the_workers_queue_get_503(empty_api):
    empty_api.register("s", '"int"')
    schemas = [record(f"R{number}") for number in range(400)]
    statuses = statuses_at_once(empty_api, "/compatibility/subjects/s/versions?explain=true", schemas)
    assert statuses.keys() == {b"200", b"503"}
    assert statuses[b"200"] > 256
    assert (
        empty_api.send("POST", "/compatibility/subjects/s/versions?explain=true", {"schema": schemas[0]}).status == 200
    )
