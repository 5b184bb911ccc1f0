import json

import pytest

from schemary.formats.effort import NotQuick, TimeBudget
from schemary.formats.errors import InvalidSchema, InvalidValue, Unsupported
from schemary.formats.jsonschema.schema import JsonSchema


def parse(data, **references):
    return JsonSchema.parse(json.dumps(data), references)


def findings(old, new, **options):
    return parse(new).compare(parse(old), "backward", **options).findings


def nested(depth):
    return {"items": nested(depth - 1)} if depth else {"type": "string"}


def chain(length, last):
    links = [{"properties": {"next": {"$ref": f"#/d/{n + 1}"}}} for n in range(length)]
    return {"$ref": "#/d/0", "d": [*links, last]}


def doubling(steps):
    links = [{"allOf": [{"$ref": f"#/d/{n + 1}"}] * 2} for n in range(steps)]
    return {"$ref": "#/d/0", "d": [*links, {"type": "string"}]}


def test_subschemas_may_be_100_deep():
    assert not findings(nested(100), nested(100))
    with pytest.raises(InvalidSchema, match="100 levels"):
        parse(nested(101))


def test_a_record_may_be_127_deep():
    codec = parse({"items": {"$ref": "#"}}).codec()
    assert codec.decode(b"[" * 127 + b"]" * 127)
    with pytest.raises(InvalidValue, match="not valid JSON"):
        codec.validate(b"[" * 128 + b"]" * 128)


@pytest.mark.parametrize(("length", "kind"), [(150, "TYPE_CHANGED"), (400, "COMPARISON_UNDECIDED")])
def test_a_chain_of_changed_definitions_is_followed_only_so_far(length, kind):
    assert [each.kind for each in findings(chain(length, {"type": "null"}), chain(length, {"type": "string"}))] == [
        kind
    ]


def unions(first, *others):
    """Integers below `first`, which only the first union says."""
    lower = ({"anyOf": [{"minimum": -n - 10 * place} for n in range(size)]} for place, size in enumerate(others))
    return {"type": "integer", "allOf": [{"anyOf": [{"maximum": n} for n in range(first)]}, *lower]}


@pytest.mark.parametrize(
    ("inside", "past"),
    [((4,) * 6, (4,) * 7), ((2, 2, 2, 2, 5, 5, 5), (2, 2, 2, 3, 3, 4, 7))],
    ids=["6 unions", "2,000 combinations"],
)
def test_past_both_limits_on_unions_a_safe_change_is_refused_as_unproved(inside, past):
    assert not findings(unions(*inside), {"maximum": 9})
    (finding,) = findings(unions(*past), {"maximum": 9})
    assert finding.message.endswith("nothing could show the change to be safe.")


def test_a_pattern_with_lookaround_may_backtrack_100_000_times():
    codec = parse({"properties": {"s": {"pattern": "^(?:a(?!x))*?b$"}}}).codec()
    # Each letter takes two steps.
    assert codec.encode({"s": "a" * 49_900 + "b"})
    with pytest.raises(InvalidValue, match=r"^s: .*backtracking"):
        codec.encode({"s": "a" * 50_100 + "b"})


def test_a_value_may_meet_100_000_subschemas():
    assert parse(doubling(15)).codec().decode(b'"a"') == "a"
    with pytest.raises(Unsupported, match="100,000 subschemas"):
        parse(doubling(16)).codec()


def test_only_the_first_100_findings_get_examples():
    old, new = ({"properties": {f"p{n}": {"type": type} for n in range(101)}} for type in ("string", "null"))
    assert [bool(each.example) for each in findings(old, new, explain=True)] == [True] * 100 + [False]


@pytest.mark.parametrize(("most", "shown"), [(99_999, True), (100_000, False)])
def test_an_example_may_hold_a_string_of_100_000_characters(most, shown):
    (finding,) = findings({"type": "string"}, {"type": "string", "maxLength": most}, explain=True)
    assert bool(finding.example) == shown


def test_the_search_for_examples_ends_in_a_recursive_schema_of_many_conditions():
    def version(second):
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "unevaluatedProperties": False,
            "oneOf": [{"properties": {"kind": {"const": "card"}}, "required": ["kind"]}, second],
            "allOf": [{"patternProperties": {"^n": {"anyOf": [{"type": "null"}, {"$ref": "#"}]}}}],
            "if": {"required": ["a"]},
            "then": {"minProperties": 2},
            "dependentSchemas": {"b": {"maxProperties": 4}},
        }

    old = version({"properties": {"kind": {"const": "cash"}}, "required": ["kind"]})
    new = version({"properties": {"pair": {"type": "array"}}, "required": ["kind"]})
    found = findings(old, new, explain=True) + findings(new, old, explain=True)
    assert any(each.example for each in found)
    assert all(each.example or each.no_example for each in found)


def test_a_bad_record_deep_in_a_recursive_union_is_refused_without_trying_every_route():
    operations = [
        {"type": "object", "required": ["op"], "properties": {"left": {"$ref": "#"}, "op": {"const": op}}}
        for op in "+-*"
    ]
    codec = parse({"oneOf": [*operations, {"type": "number"}]}).codec()
    codec.validate(b'{"left":' * 60 + b"1" + b',"op":"*"}' * 60)
    with pytest.raises(InvalidValue, match="allows no such value"):
        codec.validate(b'{"left":' * 60 + b"null" + b',"op":"*"}' * 60)
    with pytest.raises(InvalidValue, match=r"^left: "):
        codec.validate(b'{"left":null,"op":"*"}')


@pytest.mark.parametrize("rule", [{"enum": [1e23]}, {"maximum": 1e23}, {"minimum": 1e23}])
def test_a_large_number_in_a_record_equals_the_same_digits_in_the_schema(rule):
    assert parse(rule).codec().decode(b"1e23") == 10**23


@pytest.mark.parametrize(("most", "passes"), [(None, False), (20_000, False), (3, True)])
def test_a_range_is_compared_with_a_list_of_numbers(most, passes):
    old = {"type": "integer", "minimum": 0} | ({"maximum": most} if most else {})
    assert (not findings(old, {"enum": list(range(4 if passes else 12_000))})) == passes


def test_under_a_deadline_no_schema_reaches_the_library():
    old, new = {"type": "string", "pattern": "^a+$"}, {"type": "string", "pattern": "^[ab]+$"}
    with pytest.raises(NotQuick), TimeBudget(60):
        findings(old, new)
    assert not findings(old, new)


def test_a_reading_that_is_cut_short_leaves_a_shared_reference_whole():
    shared = parse({"a": {"items": {"$ref": "#/b"}, "not": {"$ref": "#/c"}}, "b": {"$id": "b"}, "c": {"$id": "c"}})
    place = shared._document.addresses.find("", "/a")
    with pytest.raises(NotQuick), TimeBudget(-1):
        shared._document.node_at(place)
    with pytest.raises(InvalidValue, match="is not allowed"):
        parse({"$ref": "other#/a"}, other=shared).codec().validate(b"[1]")


@pytest.mark.parametrize("count", [2**29, 2**64])
@pytest.mark.parametrize(
    ("kind", "keyword"), [("object", "minProperties"), ("array", "minItems"), ("string", "minLength")]
)
def test_no_value_is_built_for_a_count_beyond_reach(kind, keyword, count):
    huge = {"type": kind, keyword: count}
    with pytest.raises(Unsupported):
        parse(huge).sample()
    assert [each.example for each in findings(huge, {"type": "null"}, explain=True)] == [None]
