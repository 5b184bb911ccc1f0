import json

import pytest

from schemary.formats.jsonschema.schema import JsonSchema

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
MODERN = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
IGLU = {"$schema": "http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#"}


def parse(schema, references=None):
    return JsonSchema.parse(json.dumps(schema), references or {})


def compare(old, new, direction="backward", **options):
    return parse(new).compare(parse(old), direction, explain=True, **options)


def open_object(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(*required, **properties):
    return open_object(*required, **properties) | {"additionalProperties": False}


def event(kind, **properties):
    return open_object("kind", kind={"const": kind}, **properties)


def test_a_finding_says_what_breaks_shows_it_and_gives_the_edit():
    old = closed("id", id=STRING, lines={"type": "array", "items": closed(status={"enum": ["open", "held"]})})
    new = closed("id", id=STRING, lines={"type": "array", "items": closed(status={"enum": ["open"]})})
    (finding,) = compare(old, new).findings
    assert (finding.kind, finding.path) == ("ENUM_ARRAY_NARROWED", "#/properties/lines/items/properties/status/enum")
    assert finding.message == (
        '`lines[].status` no longer allows "held", so upgraded consumers will reject older records that use that value.'
    )
    assert finding.hint == 'Keep "held" in the enum of `lines[].status`.'
    assert finding.patch == [{"op": "add", "path": finding.path[1:], "value": ["open", "held"]}]
    assert finding.example.json == {"id": "a1042", "lines": [{"status": "held"}]}
    assert finding.example.result.startswith("lines[0].status: ")


def test_a_forward_hint_edits_the_candidate_as_a_writer():
    (finding,) = compare(closed(age={"type": "integer", "maximum": 150}), closed(age=INTEGER), "forward").findings
    assert "consumers that have not upgraded" in finding.message
    assert finding.patch == [{"op": "add", "path": "/properties/age/maximum", "value": 150}]
    assert finding.example.json == {"age": 151}


def test_a_property_added_to_an_open_object_gets_both_ways_out():
    (finding,) = compare(open_object(), open_object(email=STRING)).findings
    assert finding.kind == "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"
    assert "LENIENT" in finding.hint
    assert '"additionalProperties": false' in finding.hint


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ({"type": "number"}, INTEGER, ["TYPE_NARROWED"]),
        (STRING, STRING | {"minLength": 2, "maxLength": 4}, ["MIN_LENGTH_ADDED", "MAX_LENGTH_ADDED"]),
        (STRING | {"pattern": "^[a-z]+$"}, STRING | {"pattern": "^[a-f]+$"}, ["PATTERN_CHANGED"]),
        (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}, ["MULTIPLE_OF_EXPANDED"]),
        (IGLU | {"minimum": 0}, IGLU | {"minimum": 0, "exclusiveMinimum": True}, ["EXCLUSIVE_MINIMUM_ADDED"]),
        (closed(a={"const": 1}), closed(a={"const": True}), ["ENUM_ARRAY_CHANGED"]),
        (closed(a=STRING), closed(), ["PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL"]),
        (closed(), closed("a", a=STRING), ["REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL"]),
        (open_object(), closed(), ["ADDITIONAL_PROPERTIES_REMOVED"]),
        ({"items": [STRING]}, {"items": [STRING, STRING]}, ["ITEM_ADDED_TO_OPEN_CONTENT_MODEL"]),
        ({"type": "array"}, {"type": "array", "uniqueItems": True}, ["UNIQUE_ITEMS_ADDED"]),
        ({"oneOf": [event("a"), event("b")]}, {"oneOf": [event("a"), event("c")]}, ["SUM_TYPE_NARROWED"]),
        ({"anyOf": [INTEGER, {"minimum": 0}]}, {"oneOf": [INTEGER, {"minimum": 0}]}, ["COMBINED_TYPE_CHANGED"]),
        (event("a"), event("a") | {"if": {"required": ["x"]}, "then": {"required": ["y"]}}, ["CONDITION_ADDED"]),
        (closed(a=STRING, b={"$ref": "#"}), closed(a=NULL, b={"$ref": "#"}), ["TYPE_CHANGED"]),
        (
            MODERN | {"allOf": [open_object(a=STRING)]},
            MODERN | {"allOf": [open_object(a=STRING)], "unevaluatedProperties": False},
            ["UNEVALUATED_PROPERTIES_REMOVED"],
        ),
    ],
)
def test_each_break_is_named_and_proved(old, new, kinds):
    findings = compare(old, new).findings
    assert [finding.kind for finding in findings] == kinds
    assert all(finding.example for finding in findings)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (closed(a=STRING), closed(a=STRING, b=INTEGER)),
        (open_object(a=STRING), open_object()),
        (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1}),
        (INTEGER | {"minimum": 1, "maximum": 2}, {"enum": [1, 2]}),
        ({"enum": ["ab", "cd"]}, STRING | {"maxLength": 2}),
        ({"type": ["string", "null"]}, {"oneOf": [NULL, STRING]}),
        (INTEGER, {"anyOf": [INTEGER | {"maximum": 0}, INTEGER | {"minimum": 0}]}),
        ({"oneOf": [event("a"), event("b")]}, {"oneOf": [event("c"), event("b"), event("a")]}),
        (STRING, STRING | {"format": "email"}),
        (STRING | {"pattern": "^[a-z]+$"}, STRING | {"pattern": "^[a-z0-9]+$"}),
        (
            closed() | {"patternProperties": {"^a": STRING}},
            closed() | {"patternProperties": {"^a": STRING, "^b": NULL}},
        ),
        (
            MODERN | {"allOf": [open_object(a=STRING)], "unevaluatedProperties": False},
            MODERN | {"allOf": [open_object(a=STRING, b=STRING)], "unevaluatedProperties": False},
        ),
    ],
)
def test_a_change_that_breaks_no_record_passes(old, new):
    assert compare(old, new).findings == []


@pytest.mark.parametrize(
    "old",
    [
        open_object("a", a=STRING | {"pattern": "^ab", "maxLength": 1}, b=STRING),
        open_object("a", a=open_object("c", c={"allOf": [STRING, NULL]}), b=STRING),
        open_object("a", a=NULL | {"anyOf": [STRING, INTEGER]}, b=STRING),
        open_object(b=STRING, again={"$ref": "#"}) | {"not": {"required": ["b"]}},
    ],
)
def test_a_change_passes_where_the_writer_can_have_no_value(old):
    assert not compare(old, old | {"properties": old["properties"] | {"b": INTEGER}}).findings


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf"])
def test_a_large_union_is_compared_whatever_the_order_of_its_branches(keyword):
    old = [event(f"k{n}", size=INTEGER) for n in range(300)]
    new = [event("k300"), *reversed(old)]
    assert not compare({keyword: old}, {keyword: new}).findings
    new[1] = event("k299", size=STRING)
    assert [each.path for each in compare({keyword: old}, {keyword: new}).findings] == [
        f"#/{keyword}/1/properties/size"
    ]


@pytest.mark.parametrize("rival", [event("k7"), open_object("size"), {}])
def test_an_overlap_is_found_in_a_large_union(rival):
    old = [event(f"k{n}", size=INTEGER) for n in range(10)]
    found = compare({"oneOf": old}, {"oneOf": [*old, rival]}).findings
    assert {(each.kind, bool(each.example)) for each in found} == {("COMBINED_TYPE_SUBSCHEMAS_CHANGED", True)}


@pytest.mark.parametrize("default", [{}, {"default": "free"}])
def test_a_new_required_property_is_refused_and_no_hint_offers_a_default(default):
    (finding,) = compare(closed(), closed("tier", tier=STRING | default)).findings
    assert (finding.example.json, finding.hint) == ({}, 'Take "tier" out of `required`.')


def test_under_lenient_a_required_property_with_a_default_passes_with_a_warning():
    comparison = compare(closed(), closed("tier", tier=STRING | {"default": "free"}), lenient=True)
    assert comparison.findings == []
    assert [(each.kind, each.example.json) for each in comparison.warnings] == [
        ("REQUIRED_PROPERTY_WITH_DEFAULT_ADDED_TO_UNOPEN_CONTENT_MODEL", {})
    ]


def test_a_changed_format_is_a_warning():
    comparison = compare(closed(at=STRING | {"format": "date"}), closed(at=STRING | {"format": "date-time"}))
    assert [(each.kind, each.path) for each in comparison.warnings] == [("FORMAT_CHANGED", "#/properties/at/format")]


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("build", [open_object, closed])
def test_lenient_lets_optional_properties_come_and_go_but_not_change(build, direction):
    passed = compare(build(a=STRING), build(b=STRING), direction, lenient=True)
    assert passed.findings == []
    assert passed.warnings
    assert compare(build(a=STRING), build(a=INTEGER), direction, lenient=True).findings


def test_a_break_inside_a_reference_is_located_there_and_has_no_patch():
    root = closed(home={"$ref": "address.json"})
    old, new = (parse(root, {"address.json": parse(closed(zip=kind))}) for kind in (STRING, INTEGER))
    (finding,) = new.compare(old, "backward", explain=True).findings
    assert (finding.path, finding.patch) == ("address.json#/properties/zip", None)
    assert finding.example.json == {"home": {"zip": "10115"}}


def test_a_pass_that_leaned_on_a_failing_cycle_is_forgotten():
    def schema(leaf):
        a, b = {"$ref": "#/definitions/a"}, {"$ref": "#/definitions/b"}
        return {"definitions": {"a": closed(b=b, leaf=leaf), "b": closed(a=a)}}, a, b

    (old, a, b), (new, _, _) = schema(STRING), schema(INTEGER)
    assert compare(old | closed(x=a, y=b), new | closed(x={"anyOf": [a, {"type": "object"}]}, y=b)).findings


def test_many_unions_on_one_value_get_an_answer_about_what_changed():
    def schema(limit):
        unions = [[{"required": [f"a{n}"]}, {"required": [f"b{n}"], "maxProperties": limit}] for n in range(25)]
        return parse({"type": "object", "allOf": [{"oneOf": union} for union in unions]})

    findings = schema(30).compare(schema(40), "backward").findings
    assert {finding.kind for finding in findings} == {"MAX_PROPERTIES_DECREASED"}


def test_what_cannot_be_decided_is_refused_and_says_so():
    def chain(leaf):
        links = {f"d{n}": closed(next={"$ref": f"#/definitions/d{n + 1}"}) for n in range(1000)}
        return {"$ref": "#/definitions/d0", "definitions": links | {"d1000": leaf}}

    assert [finding.kind for finding in compare(chain(STRING), chain(NULL)).findings] == ["COMPARISON_UNDECIDED"]


def test_each_dropped_variant_is_named_by_its_discriminator():
    findings = compare({"oneOf": [event("a"), event("b"), event("c")]}, {"oneOf": [event("a"), event("z")]}).findings
    assert [finding.example.json for finding in findings] == [{"kind": "b"}, {"kind": "c"}]
    assert 'an object whose `kind` is "b"' in findings[0].message


@pytest.mark.parametrize("stray", [False, {"x": ["y"]}])
def test_a_patch_leaves_alone_a_keyword_that_the_draft_ignores(stray):
    old = open_object() | {"dependentRequired": stray}
    (finding,) = compare(old, old | {"dependencies": {"a": ["b"]}}).findings
    assert finding.patch == [{"op": "remove", "path": "/dependencies"}]


def test_an_example_with_a_huge_number_is_a_record_of_the_writer():
    old, new = (open_object("price", price={"type": "number", "multipleOf": step}) for step in (1e308, 5.5))
    (finding,) = compare(old, new).findings
    if finding.example:
        parse(old).codec().encode(finding.example.json)
    assert finding.example or finding.no_example
