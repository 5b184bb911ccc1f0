import json

import pytest

from schemary.api.confluent import ConfigBody, SchemaRequest, SubjectVersion
from schemary.client.errors import Conflict, NotFound
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.model.contracts import Metadata, Reference
from tests.support.server import record


@pytest.fixture
def client(api):
    with RegistryClient(HttpTransport(api.url)) as client:
        yield client


def test_a_schema_is_found_by_every_name_it_has(client, name):
    subject = f"{name}/a b%2F?é.proto"
    request = SchemaRequest(record(name, "a"), metadata=Metadata(properties={"owner": "a&b"}))
    made = client.register(subject, request)
    found = [
        client.version(subject),
        client.by_id(made.id),
        client.by_guid(made.guid),
        client.lookup(subject, request),
        *client.schemas(prefix=name),
    ]
    assert [json.loads(reply.schema)["name"] for reply in found] == [name] * 5
    assert client.subjects(prefix=name) == [subject]
    assert client.id_versions(made.id) == [SubjectVersion(subject, 1)]
    assert [place.id for place in client.guid_ids(made.guid)] == [made.id]


def test_a_refusal_can_be_explained(client, name):
    client.register(name, SchemaRequest(record("R", "a")))
    breaking = SchemaRequest(record("R", "a", "b"))
    with pytest.raises(Conflict) as caught:
        client.register(name, breaking)
    assert caught.value.code == 40901
    assert [finding.path for finding in client.check(name, breaking, explain=True).findings] == ["b"]


def test_settings_are_own_or_inherited(client, name):
    client.set_config(name, ConfigBody(compatibility="FULL"))
    client.set_mode(name, "READONLY")
    assert (client.level(name), client.mode(name)) == ("FULL", "READONLY")
    client.delete_mode(name)
    client.delete_config(name)
    assert (client.level(name, inherited=True), client.mode(name, inherited=True)) == ("BACKWARD", "READWRITE")
    with pytest.raises(NotFound):
        client.level(name)


def test_purging_the_latest_after_soft_deleting_it_spares_the_one_before(client, name):
    client.register(name, SchemaRequest(record("R", "a")))
    client.register(name, SchemaRequest(record("R", "a", optional=["b"])))
    assert client.delete_version(name, "latest") == client.purge_version(name, "latest") == 2
    assert client.versions(name) == client.versions(name, deleted=True) == [1]


def test_references_are_read_in_the_referrers_context(client, name):
    client.register(name, SchemaRequest(record("Inner", "outside")))
    client.register(f":.{name}:{name}", SchemaRequest(record("Inner", "inside")))
    outer = json.dumps({"type": "record", "name": "Outer", "fields": [{"name": "inner", "type": "Inner"}]})
    client.register(f":.{name}:outer", SchemaRequest(outer, references=(Reference("Inner", name, 1),)))
    schema = client.source(client.version(f":.{name}:outer")).parse()
    assert [field.path for field in schema.fields()] == ["inner", "inner.inside"]
