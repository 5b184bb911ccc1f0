"""What Apicurio 3's converter and serializers send. tests/interop has the real ones."""

import json

import pytest

from tests.support.apicurio import V3, Artifact, link

FIND_OR_CREATE = "?ifExists=FIND_OR_CREATE_VERSION"
CONVERTER = "io.apicurio.registry.utils.converter.avro"


def connect_record(full_name, *, named=True, **fields):
    namespace, _, name = full_name.rpartition(".")
    fields = [{"name": field, "type": type} for field, type in fields.items()]
    marks = {"connect.name": full_name} if named else {}
    return json.dumps({"type": "record", "name": name, "namespace": namespace, "fields": fields, **marks})


def register(api, group, topic, nested_name, nested):
    """As the converter does: the nested record, and then the topic's schema. Returns the first refusal, if any."""
    first = Artifact(api, group, nested_name).try_create(nested, query=FIND_OR_CREATE)
    if first.status != 200:
        return first
    references = [link(nested_name, group, nested_name, first.json["version"]["version"])]
    envelope = connect_record(f"{topic}.Envelope", after=nested_name)
    return Artifact(api, group, f"{topic}-value").try_create(envelope, query=FIND_OR_CREATE, references=references)


@pytest.mark.parametrize("shared", [f"{CONVERTER}.ConnectDefault", "io.confluent.connect.avro.ConnectDefault2"])
def test_unrelated_topics_share_an_unnamed_record_and_each_is_still_checked(api, name, shared):
    def send(topic, **fields):
        return register(api, name, topic, shared, connect_record(shared, named=False, **fields))

    assert (send("orders", total="long").status, send("users", email="string").status) == (200, 200)
    refused = send("orders", total="long", email="string")
    assert (refused.status, "orders-value" in refused.text, "email" in refused.text) == (409, True, True)


def test_two_connectors_that_start_together_share_a_numbered_record(api, name):
    shared = Artifact(api, name, f"{CONVERTER}.ConnectDefault2")
    shared.create(connect_record(shared.id, named=False, total="long"))
    assert shared.try_add(connect_record(shared.id, named=False, email="string")).status == 200


def test_a_topics_level_decides_for_its_nested_records(api, name):
    def send(**fields):
        return register(api, name, "orders", "orders.Value", connect_record("orders.Value", **fields))

    assert send(id="int").status == 200
    refused = send(id="int", total="long")
    assert (refused.status, "orders-value" in refused.text) == (409, True)
    api.ok("PUT", f"/config/{name}:orders-value", {"compatibility": "NONE"})
    assert send(id="int", total="long").status == 200

    Artifact(api, name, "orders.Value").set_rule("COMPATIBILITY", "BACKWARD")
    assert send(id="string").status == 409


def test_a_record_that_is_a_topics_whole_schema_is_checked(api, name):
    for full_name, named in (("orders.Value", True), (f"{CONVERTER}.ConnectDefault", False)):
        whole = Artifact(api, name, full_name)
        whole.create(connect_record(full_name, named=named, id="int"))
        assert whole.try_add(connect_record(full_name, named=named, id="string")).status == 409


def test_a_shared_type_that_no_converter_made_is_checked(api, name):
    def send(**fields):
        return register(api, name, "orders", "shop.Address", connect_record("shop.Address", **fields))

    assert (send(named=False, street="string").status, send(street="string").status) == (200, 200)
    refused = send(street="int")
    assert (refused.status, "shop.Address" in refused.text, "orders-value" in refused.text) == (409, True, False)


def test_a_canonical_look_up_ignores_docs_and_takes_references_written_out(api, name):
    def order(line, doc=None, default="a"):
        docs = {"doc": doc} if doc else {}
        notes = {"name": "notes", "type": {"type": "map", "values": "string"}, "default": {"doc": default}}
        lines = {"name": "lines", "type": ["null", {"type": "array", "items": line}], **docs}
        return json.dumps({"type": "record", "name": "Order", "fields": [lines, notes], **docs})

    def found(text, canonical="true"):
        return api.ok("POST", f"{V3}/search/versions?groupId={name}&canonical={canonical}", text.encode())["count"]

    line = {"type": "record", "name": "Line", "fields": [{"name": "count", "type": "int"}]}
    Artifact(api, name, "line").create(json.dumps(line | {"doc": "One item"}))
    Artifact(api, name, "order").create(order("Line", "Stored"), references=[link("Line", name, "line")])
    assert [found(text) for text in (order("Line"), order("Line", "Sent"), order(line))] == [1, 1, 1]
    assert (found(order("Line", default="b")), found(order("Line"), canonical="false")) == (0, 0)
