import json

import pytest

from schemary.formats.findings import Position
from schemary.formats.jsonschema.schema import JsonSchema

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def parse(schema, references=None):
    return JsonSchema.parse(json.dumps(schema), references or {})


def closed(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def positions(old, new):
    comparisons = [new.compare(old, direction, explain=True) for direction in ("backward", "forward")]
    return [finding.position for each in comparisons for finding in each.findings + each.warnings]


@pytest.mark.parametrize(
    ("old", "new", "pointer"),
    [
        (closed(a=STRING), closed(a=INTEGER), "/properties/a/type"),
        (closed(a={"const": 1}), closed(a={"const": 2}), "/properties/a/const"),
        (closed("a", a=STRING, b=STRING), closed("a", "b", a=STRING, b=STRING), "/required/1"),
        (closed("a", a=STRING), closed(a=STRING), "/required"),
        (closed(), closed("a", a=STRING), "/properties/a"),
        (closed("a", a=STRING), closed(), "/properties/a"),
        (closed(a={"items": STRING}), closed(a={}), "/properties/a/items"),
        ({"anyOf": [STRING]}, {"anyOf": [STRING, INTEGER]}, "/anyOf/1"),
        (closed(a={"format": "date"}), closed(a={"format": "time"}), "/properties/a/format"),
    ],
)
def test_an_edit_has_one_position_in_both_directions(old, new, pointer):
    assert set(positions(parse(old), parse(new))) == {Position(pointer=pointer)}


@pytest.mark.parametrize(("before", "after"), [(9, 5), (5, 9)])
def test_an_edit_in_a_reference_is_one_finding_however_many_refs_reach_it(before, after):
    def version(most):
        code = parse({"definitions": {"code": STRING | {"maxLength": most}}})
        link = {"$ref": "code.json#/definitions/code"}
        address = parse(closed(zip=link, all={"items": link}, maybe={"oneOf": [link, INTEGER]}), {"code.json": code})
        return parse(closed(home={"$ref": "address.json"}, work={"$ref": "address.json"}), {"address.json": address})

    assert positions(version(before), version(after)) == [
        Position(file="code.json", pointer="/definitions/code/maxLength")
    ]


def test_a_definition_that_replaces_several_subschemas_is_one_finding():
    old = closed(a={"maxLength": 9}, b={"maxLength": 8})
    link = {"$ref": "#/definitions/code"}
    new = closed(a=link, b=link) | {"definitions": {"code": {"maxLength": 5}}}
    assert positions(parse(old), parse(new)) == [Position(pointer="/definitions/code/maxLength")]
