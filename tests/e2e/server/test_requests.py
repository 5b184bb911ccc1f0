import gzip
import json

import pytest

from schemary.testing import RegistryProcess
from tests.support.server import Http, record


@pytest.fixture(scope="module")
def strict():
    with RegistryProcess("--allowed-hosts", "registry.internal", "--public-url", "https://schemas.example") as server:
        yield server


def test_unknown_routes_and_methods_get_confluents_error_shape(api):
    assert api.send("GET", "/nothing/here").json == {"error_code": 404, "message": "HTTP 404 Not Found"}
    answer = api.send("PATCH", "/subjects")
    assert (answer.code, answer.headers["Allow"]) == (405, "GET")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "needs a JSON body"),
        (b'{"schema": ', 400, "JSON"),
        (b'{"schema": "\xff"}', 400, "JSON"),
        (b'{"schema": {"type": "int"}}', 400, "$.schema"),
        (b'{"x": ' + b"[" * 100_000, 400, "JSON"),
        (b'{"schema": "\\"int\\"", "schemaType": "THRIFT"}', 422, "THRIFT"),
        (b'{"schema": "{\\n  \\"type\\" \\"int\\"}"}', 422, "line 2, column"),
        (json.dumps({"schema": "[" * 50_000}).encode(), 422, "deep"),
        (json.dumps({"schemaType": "PROTOBUF", "schema": "message M {\n  string = 1;\n}"}).encode(), 422, "line 2"),
    ],
    ids=range(9),
)
def test_bad_input_gets_an_error_that_names_the_cause(api, name, body, status, cause):
    answer = api.send("POST", f"/subjects/{name}/versions", body)
    assert answer.status == status
    assert cause in answer.json["message"]


def test_byte_order_marks_and_gzip_change_nothing(api, name):
    id = api.register(name, record(name))["id"]
    body = b"\xef\xbb\xbf" + json.dumps({"schema": "\ufeff" + record(name) + "\r\n"}).encode()
    assert api.ok("POST", f"/subjects/{name}", body)["id"] == id
    assert api.ok("POST", f"/subjects/{name}", gzip.compress(body), {"Content-Encoding": "gzip"})["id"] == id


def test_a_schema_of_megabytes_is_registered_and_evolved(api, name):
    fields = [f"column_number_{n}" for n in range(30_000)]
    assert len(api.register(name, record("Wide", optional=fields))["schema"]) > 2_000_000
    assert api.register(name, record("Wide", optional=[*fields, "one_more"]))["version"] == 2


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "registry.internal:8081"}, 200),
        ({"Host": "registry.internal", "Origin": "https://schemas.example"}, 200),
    ],
)
def test_pages_of_other_origins_can_neither_read_nor_write(strict, headers, status):
    api = Http(strict.url, headers)
    assert api.send("GET", "/subjects").status == status
    assert api.send("POST", "/subjects/s/versions", {"schema": '"int"'}).status == status


def test_the_media_type_follows_accept(api):
    assert api.send("GET", "/config").headers["Content-Type"] == "application/vnd.schemaregistry.v1+json"
    assert (
        api.send("GET", "/config", headers={"Accept": "application/json"}).headers["Content-Type"] == "application/json"
    )
