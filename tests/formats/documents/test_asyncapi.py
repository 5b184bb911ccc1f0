import json

import pytest

from schemary.formats.documents.asyncapi.schema import AsyncApiSchema
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source

AVRO_FORMAT = "application/vnd.apache.avro;version=1.9.0"
INFO = {"title": "Orders", "version": "1"}


def record(kind):
    return {"type": "record", "name": "Order", "fields": [{"name": "total", "type": kind}]}


def thing(**properties):
    return {"type": "object", "properties": properties, "required": ["total"]}


def document(version, messages, *, address="orders", schema_format=None):
    if version == 2:
        extra = {"schemaFormat": schema_format} if schema_format else {}
        listed = [{"name": name, "payload": payload, **extra} for name, payload in messages.items()]
        return json.dumps(
            {"asyncapi": "2.6.0", "info": INFO, "channels": {address: {"publish": {"message": {"oneOf": listed}}}}}
        )
    wrapped = {
        name: {"payload": {"schemaFormat": schema_format, "schema": payload} if schema_format else payload}
        for name, payload in messages.items()
    }
    return json.dumps(
        {
            "asyncapi": "3.0.0",
            "info": INFO,
            "channels": {"main": {"address": address, "messages": wrapped}},
            "operations": {"take": {"action": "receive", "channel": {"$ref": "#/channels/main"}}},
        }
    )


def parse(*arguments, **options):
    return AsyncApiSchema.parse(document(*arguments, **options), {})


def verdicts(candidate, earlier):
    return [bool(candidate.compare(earlier, direction).findings) for direction in ("backward", "forward")]


PLACED = thing(total={"type": "integer"})


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("messages", "breaks"),
    [
        ({"placed": thing(total={"type": "number"})}, [False, True]),
        ({"placed": thing(total={"type": "integer", "minimum": 0})}, [True, False]),
        ({"placed": thing(total={"type": "integer"}, note={"type": "string"})}, [False, False]),
        ({"renamed": PLACED}, [False, False]),
        ({"placed": PLACED, "lost": {"type": "string"}}, [False, True]),
        ({}, [True, False]),
    ],
)
def test_payloads_are_judged_as_records(version, messages, breaks):
    assert verdicts(parse(version, messages), parse(2, {"placed": PLACED})) == breaks


def test_a_channel_may_be_added_but_not_removed():
    assert verdicts(parse(3, {"placed": PLACED}, address="sales"), parse(3, {"placed": PLACED})) == [True, False]


@pytest.mark.parametrize("version", [2, 3])
def test_avro_payloads_follow_avros_rules(version):
    narrow, wide = (parse(version, {"placed": record(kind)}, schema_format=AVRO_FORMAT) for kind in ("int", "long"))
    assert verdicts(wide, narrow) == [False, True]
    (finding,) = narrow.compare(wide, "backward", explain=True).findings
    assert finding.message.startswith("In the message placed on orders, ")
    assert finding.example.base64
    assert "orders.placed.payload.total" in [row.path for row in wide.fields()]
    assert narrow.compare(parse(version, {"placed": PLACED}), "backward").findings[0].kind == "ENCODING_CHANGED"
    with pytest.raises(InvalidSchema, match="AVRO payload is not valid"):
        parse(version, {"placed": record("whole")}, schema_format=AVRO_FORMAT)


@pytest.mark.parametrize("version", [2, 3])
def test_a_payload_may_be_a_reference_to_an_avro_schema(version):
    text = document(version, {"placed": {"$ref": "order.avsc"}})
    narrow, wide = (
        Source("ASYNCAPI", text, {"order.avsc": Source("AVRO", json.dumps(record(kind)))}).validate()
        for kind in ("int", "long")
    )
    assert verdicts(wide, narrow) == [False, True]
    assert verdicts(AsyncApiSchema.parse(wide.render("resolved"), {}), wide) == [False, False]


def test_a_changed_payload_in_an_unknown_language_is_refused():
    first, second = (parse(3, {"placed": text}, schema_format="application/raml+yaml") for text in ("a", "b"))
    assert verdicts(first, first) == [False, False]
    assert [each.kind for each in second.compare(first, "backward").findings] == ["PAYLOAD_UNDECIDED"]


def test_a_bad_payload_schema_is_located():
    with pytest.raises(InvalidSchema, match=r"unknown type 'int'.*/payload/properties/total"):
        parse(3, {"placed": thing(total={"type": "int"})})


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ('"receive"', '"send"', "OPERATION_REMOVED"),
        ("broker:9092", "other:9092", "SERVER_REMOVED"),
        ('"topic": "a"', '"topic": "b"', "BINDINGS_CHANGED"),
        ('"protocol": "kafka"', '"protocol": "kafka", "security": [{"type": "plain"}]', "SECURITY_CHANGED"),
        ('"topic": "a"', '"topic": "a", "bindingVersion": "0.5.0"', None),
        ('"servers": {', '"servers": {"test": {"host": "test", "protocol": "kafka"}, ', None),
    ],
)
def test_how_messages_travel_is_compared(old, new, kind):
    data = json.loads(document(3, {"placed": PLACED}))
    data["servers"] = {"live": {"host": "broker:9092", "protocol": "kafka"}}
    data["channels"]["main"]["bindings"] = {"kafka": {"topic": "a"}}
    text = json.dumps(data)
    assert old in text
    found = AsyncApiSchema.parse(text.replace(old, new), {}).compare(AsyncApiSchema.parse(text, {}), "backward")
    assert [each.kind for each in found.findings] == ([kind] if kind else [])


@pytest.mark.parametrize("version", [2, 3])
def test_a_component_may_be_a_file_however_it_is_reached(version):
    total = {"$ref": "#/components/schemas/Total"}
    data = json.loads(document(version, {"placed": thing(total=total), "summed": total}))
    text = json.dumps(data | {"components": {"schemas": {"Total": {"$ref": "total.json"}}}})
    narrow, wide = (
        Source("ASYNCAPI", text, {"total.json": Source("JSON", json.dumps({"type": kind}))}).validate()
        for kind in ("integer", "number")
    )
    assert not wide.compare(narrow, "backward").findings
    (finding,) = narrow.compare(wide, "backward").findings
    assert finding.position.file == "total.json"
