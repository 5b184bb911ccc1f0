import pytest

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.formats.errors import InvalidValue
from schemary.records.decoding import decode
from schemary.records.encoding import Encoder
from schemary.records.framing import SchemaId, write_id
from schemary.records.schemas import Schemas
from tests.support.stub import Stub

PROTO = 'syntax = "proto3"; package p; message A { int32 a = 1; } message B { message C { string c = 1; } }'
REPLIES = {
    "/schemas/ids/1": {"schema": '"string"'},
    "/schemas/ids/2": {"schema": PROTO, "schemaType": "PROTOBUF"},
    "/schemas/ids/3": {"schema": "{"},
    "/apis/registry/v3/search/versions?globalId=9": {"versions": [{"contentId": 2}]},
}


@pytest.fixture
def stub():
    with Stub(lambda request: REPLIES.get(request.path, (404, {"message": "Schema not found"}))) as stub:
        yield stub


def schemas_at(stub, **settings):
    return Schemas(RegistryClient(HttpTransport(stub.address)), **settings)


def test_each_schema_is_asked_for_once_whether_or_not_it_exists(stub):
    schemas = schemas_at(stub)
    values = [decode(schemas, write_id(id) + b"\2a", None, "value").value for id in (1, 3, 404) * 50]
    assert values == ["a", None, None] * 50
    assert [request["path"] for request in stub.requests] == ["/contexts", *(f"/schemas/ids/{n}" for n in (1, 3, 404))]


@pytest.mark.parametrize(("retry_after", "requests"), [(60, 1), (0, 20)])
def test_a_registry_that_is_down_is_left_alone_for_a_while(retry_after, requests):
    with Stub(lambda _: None) as stub:
        schemas = schemas_at(stub, retry_after=retry_after)
        reasons = [decode(schemas, write_id(id), None, "value").reason for id in range(1, 21)]
    assert all("Cannot reach" in reason for reason in reasons)
    assert len(stub.requests) == requests


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"plain", "no schema ID"),
        (write_id(404), "ID 404: Schema not found"),
        (write_id(3), "cannot get the schema with ID 3"),
        (write_id(1) + b"\4a", "does not fit"),
        (write_id(2) + b"\2\x0a", r"no message at indexes [5]"),
        (write_id(2), "indexes are missing"),
    ],
)
def test_a_raw_record_says_why(stub, data, reason):
    assert reason in decode(schemas_at(stub), data, None, "value").reason


@pytest.mark.parametrize(
    ("data", "headers"),
    [
        (write_id(2) + b"\4\2\0\n\1x", None),
        (write_id(2) + b"\3\n\1C\n\1x", None),
        (b"\0" + (9).to_bytes(8) + b"\7\n\5p.B.C\n\1x", None),
        (b"\n\1x", [("__value_schema_id", write_id(2) + b"\4\2\0")]),
        (b"\n\1x", [("apicurio.value.globalId", (9).to_bytes(8)), ("apicurio.protobuf.type", b"C")]),
        (b"\n\1x", [("apicurio.value.contentId", (2).to_bytes(8)), ("apicurio.value.msgType", b"p.Outer$B$C")]),
    ],
)
def test_a_protobuf_message_is_found_however_it_is_named(stub, data, headers):
    decoded = decode(schemas_at(stub), data, headers, "value")
    assert (decoded.reason, decoded.message, decoded.value) == (None, "p.B.C", {"c": "x"})


def test_encoding_needs_the_message_if_there_are_several(stub):
    schema = schemas_at(stub).get(SchemaId("id", 2))
    assert Encoder(schema, "value", message="B.C").encode({"c": "x"}) == write_id(2) + b"\4\2\0\n\1x"
    with pytest.raises(InvalidValue, match=r"p\.A, p\.B"):
        Encoder(schema, "value")
