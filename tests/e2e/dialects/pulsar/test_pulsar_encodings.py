import json

import pytest

from tests.support.pulsar import pair, payload


def order(type, *fields, **properties):
    return payload(type, json.dumps({"type": "record", "name": "Order", "fields": fields}), **properties)


def numbered(*fields):
    """Each field is a name, a number and a Protobuf type that Avro's notation writes as `long`."""
    info = [{"name": name, "number": number, "type": type, "label": "LABEL_OPTIONAL"} for name, number, type in fields]
    declared = [{"name": name, "type": "long", "default": 0} for name, _, _ in fields]
    return order("PROTOBUF", *declared, __PARSING_INFO__=json.dumps(info))


TEXT = {"name": "note", "type": "string"}
RENAMED = {"name": "remark", "type": "string", "aliases": ["note"]}
AMOUNT, FEE = ("amount", 1, "INT64"), ("fee", 2, "INT64")


@pytest.mark.parametrize("changed", [RENAMED, TEXT | {"type": "bytes"}, TEXT | {"type": ["null", "bytes"]}])
@pytest.mark.parametrize(("type", "status"), [("AVRO", 200), ("JSON", 409)])
@pytest.mark.parametrize("wrap", [lambda side: side, lambda side: pair(payload("STRING"), side)], ids=["alone", "pair"])
def test_what_only_an_avro_reader_resolves_is_refused_for_json(topic, changed, type, status, wrap):
    topic.set_strategy("BACKWARD")
    topic.upload(wrap(order(type, TEXT)))
    assert topic.post(wrap(order(type, changed))).status == status


def test_a_json_rename_is_refused_through_confluents_api_too_until_the_policy_is_lenient(topic, api):
    topic.set_strategy("BACKWARD")
    topic.upload(order("JSON", TEXT))
    body = {"schema": order("JSON", RENAMED)["schema"]}
    assert "JSON readers know no aliases" in api.send("POST", f"/subjects/{topic.quoted}/versions", body).text
    api.ok("PUT", f"/config/{topic.quoted}", {"compatibilityPolicy": "LENIENT"})
    assert api.ok("POST", f"/subjects/{topic.quoted}/versions", body)["version"] == 2


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ([AMOUNT, FEE, ("tax", 3, "INT64")], 200),
        ([AMOUNT, ("charge", 2, "INT64")], 200),
        ([("fee", 1, "INT64"), ("amount", 2, "INT64")], 409),
        ([AMOUNT, ("tax", 2, "SINT64")], 409),
    ],
)
def test_a_protobuf_field_keeps_its_number_and_type(topic, fields, status):
    topic.upload(numbered(AMOUNT, FEE))
    assert topic.post(numbered(*fields)).status == status
