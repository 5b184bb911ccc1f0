"""What depends on the draft or on the way to a subschema: integers, dynamic references and `unevaluated*`."""

import json

import pytest
from jsonschema.validators import validator_for

from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.formats.jsonschema.schema import JsonSchema
from tests.support.json_schemas import DIALECTS

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
D4, D7, D2019, D2020 = ({"$schema": DIALECTS[draft]} for draft in (4, 7, 2019, 2020))
CLOSED = D2020 | {"type": "object", "unevaluatedProperties": False}
PIN = {"properties": {"pin": STRING}}


def parse(schema, references=None):
    return JsonSchema.parse(json.dumps(schema), references or {})


def accepts(schema, value):
    try:
        schema.codec().validate(json.dumps(value).encode())
    except InvalidValue:
        return False
    return True


def list_of(item):
    generic = {"$id": "list", "type": "array", "items": {"$dynamicRef": "#T"}, "$defs": {"T": {"$dynamicAnchor": "T"}}}
    definitions = {"list": generic, "T": {"$dynamicAnchor": "T", **item}}
    return D2020 | {"$id": "https://example.com/top", "$ref": "list", "$defs": definitions}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (D7 | INTEGER, D4 | INTEGER),
        (D4 | {"enum": [1, 2]}, D4 | INTEGER),
        (D4 | {"enum": [list(range(9))]}, D4 | {"items": [INTEGER]}),
        (D4 | {"type": "number", "multipleOf": 1}, D4 | INTEGER),
        (D4 | {"not": INTEGER}, D7 | {"not": INTEGER}),
        (D2020 | {"items": INTEGER}, D2020 | {"items": D4 | INTEGER}),
        (list_of({"type": ["string", "null"]}), list_of(STRING)),
        (CLOSED | {"if": {"required": ["card"]}, "else": PIN}, CLOSED),
        (CLOSED | {"anyOf": [PIN, {}]}, D2020 | {"additionalProperties": False}),
        (CLOSED | {"dependentSchemas": {"pin": PIN}}, CLOSED),
        (CLOSED | {"$dynamicRef": "#/$defs/pin", "$defs": {"pin": PIN}}, CLOSED),
    ],
)
def test_a_break_is_refused_with_a_record_that_another_validator_confirms(old, new):
    (finding,) = parse(new).compare(parse(old), "backward", explain=True).findings
    assert [validator_for(each)(each).is_valid(finding.example.json) for each in (old, new)] == [True, False]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (D4 | INTEGER, D7 | INTEGER),
        (D4 | INTEGER | {"enum": [1, 2]}, D4 | INTEGER),
        (D4 | INTEGER, D4 | {"anyOf": [INTEGER | {"maximum": 0}, INTEGER | {"minimum": 0}]}),
        (list_of(STRING), D7 | {"items": STRING}),
        (D7 | {"type": "array", "items": STRING}, list_of(STRING)),
        (CLOSED | {"if": {"required": ["card"]}, "else": PIN}, CLOSED | PIN),
        (CLOSED | {"oneOf": [PIN]}, CLOSED | {"oneOf": [PIN], "properties": {"note": STRING}}),
    ],
)
def test_its_safe_twin_passes(old, new):
    assert parse(new).compare(parse(old), "backward").findings == []


def test_lenient_lets_an_integer_move_to_draft_4():
    comparison = parse(D4 | INTEGER).compare(parse(D7 | INTEGER), "backward", lenient=True, explain=True)
    assert (comparison.findings, [each.kind for each in comparison.warnings]) == ([], ["TYPE_NARROWED"])


def test_only_draft_4_rejects_an_integer_with_a_fraction():
    assert [accepts(parse(draft | INTEGER), 1.0) for draft in (D4, D7, D2020)] == [False, True, True]


def test_contains_evaluates_items_from_2020_12_on():
    older, newer = (parse(draft | {"contains": STRING, "unevaluatedItems": False}) for draft in (D2019, D2020))
    assert (accepts(older, ["a"]), accepts(newer, ["a"])) == (False, True)
    assert older.compare(newer, "backward").findings


@pytest.mark.parametrize(
    ("draft", "anchor", "link"),
    [
        (D2019, {"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
        (D2020, {"$dynamicAnchor": "n"}, {"$dynamicRef": "#n"}),
    ],
)
def test_an_extension_of_a_referenced_tree_holds_at_every_level_and_leaves_the_tree_alone(draft, anchor, link):
    tree = parse(draft | anchor | {"properties": {"child": link}})
    strict = parse(draft | anchor | {"$ref": "tree", "unevaluatedProperties": False}, {"tree": tree})
    bundle = json.loads(strict.bundled())
    for record, valid in (({"child": {"child": {}}}, True), ({"child": {"chlid": {}}}, False)):
        assert accepts(strict, record) == validator_for(bundle)(bundle).is_valid(record) == valid
        assert accepts(tree, record)


def test_scopes_that_multiply_without_end_are_refused():
    def level(n):
        onward = {"$ref": f"level{n + 1}"}
        anchored = {"$id": f"anchored{n}", "$dynamicAnchor": f"a{n}", **onward}
        return {"$id": f"level{n}", "anyOf": [anchored, onward]}

    levels = {str(n): level(n) for n in range(30)} | {"end": {"$id": "level30", "items": {"$dynamicRef": "#"}}}
    with pytest.raises(InvalidSchema, match="more than 100,000 subschemas"):
        parse(D2020 | {"$ref": "level0", "$defs": levels})


@pytest.mark.parametrize("base", ["https://example.com/s/", "app://example/s/", "iglu:com.example/s/"])
@pytest.mark.parametrize("draft", [D7, D2020])
def test_a_ref_relative_to_the_id_finds_its_reference_and_is_bundled(draft, base):
    mass = parse(draft | {"type": "number", "title": "Mass"})
    box = parse(draft | {"$id": base + "box.json", "$ref": "mass.json"}, {base + "mass.json": mass})
    alone = JsonSchema.parse(box.bundled(), {})
    assert (accepts(alone, 1), accepts(alone, "1"), '"Mass"' in alone.text) == (True, False, True)


def test_a_bundle_of_several_drafts_keeps_the_meaning_of_each():
    old = parse(D4 | {"title": "Old", "items": [INTEGER | {"maximum": 5, "exclusiveMaximum": True}]})
    whole = parse(D2020 | {"$ref": "old", "maxItems": 1}, {"old": old})
    bundle = json.loads(whole.bundled())
    records = [[4], [5], [4.0], [4, 4]]
    assert list(map(validator_for(bundle)(bundle).is_valid, records)) == [True, False, False, False]
    assert [accepts(parse(bundle), record) for record in records] == [True, False, False, False]
    assert '"Old"' in whole.bundled()


def test_a_bundle_keeps_apart_the_anchors_of_its_parts():
    parts = {name: parse(D2020 | {"$ref": "#it", "$defs": {"x": {"$anchor": "it", "const": name}}}) for name in "ab"}
    bundle = json.loads(parse(D2020 | {"prefixItems": [{"$ref": "a"}, {"$ref": "b"}]}, parts).bundled())
    assert len(bundle["definitions"]) == 2
    assert list(map(validator_for(bundle)(bundle).is_valid, [["a", "b"], ["a", "a"], ["b", "b"]])) == [
        True,
        False,
        False,
    ]
