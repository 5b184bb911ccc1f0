import json

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.pulsar.from_pulsar import translate
from schemary.formats.pulsar.info import SchemaInfo
from schemary.formats.pulsar.to_pulsar import declare
from schemary.formats.source import Source


def pairs(depth):
    """Each pair is the key of the one around it."""
    schema, properties = {"key": "", "value": ""}, {}
    for _ in range(depth - 1):
        schema = {"key": schema, "value": ""}
        properties = {"key.schema.type": "KEY_VALUE", "key.schema.properties": json.dumps(properties)}
    return SchemaInfo("KEY_VALUE", json.dumps(schema), properties)


def test_pairs_may_be_nested_four_deep():
    assert translate(pairs(4)).declared.kind.count("KEY_VALUE") == 4
    with pytest.raises(InvalidSchema, match="nested more than 4 deep"):
        translate(pairs(5))


def test_a_reference_whose_name_is_no_url_is_written_in_under_that_name():
    inner = Source("JSON", "{}", {"http://[x": Source("JSON", "{}")})
    shown = declare(Source("JSON", '{"type": "object"}', {"inner.json": inner})).info.schema
    assert list(json.loads(shown)["definitions"]) == ["inner.json", "http://[x"]


@pytest.mark.parametrize("type", ["AVRO", "JSON", "PROTOBUF"])
def test_names_may_hold_the_dollars_of_nested_classes(type):
    state = {"type": "enum", "name": "State$", "namespace": "shop.Order$", "symbols": ["NEW"]}
    fields = [{"name": "now", "type": state, "doc": "$"}, {"name": "$was", "type": ["null", "shop.Order$.State$"]}]
    info = SchemaInfo(type, json.dumps({"type": "record", "name": "Order$Line", "fields": fields}))
    declared, source = translate(info)
    assert declared.info == info
    assert [(row.path, row.doc) for row in source.validate().fields()] == [("now", "$"), ("_was", None)]


def test_a_draft_3_schema_may_change_only_its_documentation():
    def version(**total):
        schema = {"id": "urn:Order", "type": "object", "properties": {"total": {"required": True, **total}}}
        return translate(SchemaInfo("JSON", json.dumps(schema)), unmapped=True).source.parse()

    first = version(type="integer")
    assert not version(type="integer", description="In cents").compare(first, "backward").findings
    assert [each.kind for each in version(type="string").compare(first, "backward").findings] == ["SCHEMA_UNDECIDED"]
    assert not version(type="string").compare(first, "backward", lenient=True).findings
