"""A candidate that reuses what it shares with earlier ones gives every result that parsing it afresh gives."""

import copy
import gc
import json
import re
import weakref
from contextlib import suppress

import pytest
from hypothesis import given

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import InvalidSchema
from schemary.formats.levels import judge
from tests.support.avro_schemas import Evolution, enum, fixed, parse, record
from tests.support.properties import RANDOMS, examples

LAYOUTS = [{}, {"indent": 2}, {"separators": (",", ":")}, {"sort_keys": True, "ensure_ascii": False}]
SCRAPS = ['"', ",", "[", "]", "{", "}", "/*", "*/", "//", "\n", "\\", "é", "\ud800", '"x",', '"doc":', '"fields":[],']


def results(make, earlier, *, explain=False):
    try:
        schema = make()
    except InvalidSchema as error:
        return error.args
    verdicts = [judge(schema, [(1, earlier)], "FULL", lenient=each, explain=explain) for each in (False, True)]
    pointers = [(node.name, pointer) for node, pointer in schema.own_types().items()]
    texts = schema.text, schema.normalized(), schema.identity(), schema.render("resolved")
    return verdicts, pointers, texts, schema.fields(), schema.name, schema.plain


def assert_as_afresh(earlier, text, references=None, *, explain=False):
    references = references or {}
    revised = results(lambda: earlier.revised(text, references), earlier, explain=explain)
    assert revised == results(lambda: AvroSchema.parse(text, references), earlier, explain=explain)


def columns(count=100, prefix="c"):
    return {f"{prefix}{number}": (["null", "string"], None) for number in range(count)}


def warmed(data, references=None):
    """The stored version of `data`, once it has met enough texts to reuse all that it can."""
    references = references or {}
    stored = AvroSchema.parse(parse(data, **references).text, references, validate=False)
    for spaces in range(5):
        stored.revised(json.dumps(data) + " " * spaces, references)
    return stored


def row_lists(data, key):
    if isinstance(data, dict):
        if isinstance(data.get(key), list) and data[key]:
            yield data[key]
        data = list(data.values())
    for part in data if isinstance(data, list) else ():
        yield from row_lists(part, key)


def branch(evolution):
    return evolution.record(2) if evolution.random.random() < 0.6 else evolution.type(2, in_union=True)


def wide_schema(evolution):
    """With types that a reference defines, and now and then one that is used before its definition."""
    random = evolution.random
    shared = record("Shared", inner=enum("A", "B", name="Inner"))
    evolution.named += random.choice([[], ["Shared"], ["Shared", "Inner"]])
    references = {"shared": parse(shared)} if evolution.named else {}
    rows = [{"name": "early", "type": "Late"}] if random.random() < 0.15 else []
    # Its long doc makes the text worth reusing.
    late = {"name": "late", "type": fixed(1, "Late"), "doc": "é" * 2500}
    root = record("Wide") | random.choice([{}, {"namespace": "shop"}])
    for number in range(40):
        names, row = list(evolution.named), evolution.field(f"f{number}", random.randint(1, 3))
        if random.random() < 0.15:
            evolution.named = list(names)
            row = {"name": row["name"], "type": [branch(evolution) for _ in range(random.randint(3, 6))]}
        try:
            parse(root | {"fields": [*rows, row, late]}, **references)
            rows.append(row)
        except InvalidSchema:
            evolution.named = names
    return root | {"fields": [*rows, late]}, references


def rearranged(random, data):
    data = copy.deepcopy(data)
    keys = random.choice([("fields", "fields")] * 3 + [("type", "type")] * 3 + [("type", "fields"), ("fields", "type")])
    source, target = (random.choice([*row_lists(data, key)] or [data["fields"]]) for key in keys)
    start = random.randrange(len(source))
    part = slice(start, start + random.randint(1, 4))
    block, place = copy.deepcopy(source[part]), random.randint(0, len(target))
    match random.randrange(5):
        case 0:
            data["namespace"] = "other"
        case 1:
            target[place:place] = block
        case 2:
            target.insert(place, {"name": "wrapped", "type": record("Wrapper") | {"fields": block}})
            del source[part]
        case 3:
            target.append({"name": "holder", "type": "int", "default": 0, "fields": block})
        case _:
            del source[part]
            target[place:place] = block
    return data


@examples(20)
@given(RANDOMS)
def test_any_series_of_changes_gives_the_results_of_parsing_afresh(random):
    evolution, layout = Evolution(random), random.choice(LAYOUTS)
    data, references = wide_schema(evolution)
    start, comma = random.choice([("", "},"), ("\ufeff", "},"), ("// é\n", '}, /* é "name": "f1" */')])

    def written(data):
        return start + json.dumps(data, **layout).replace("},", comma)

    earlier = AvroSchema.parse(parse(data, **references).text, references, validate=False)
    assert_as_afresh(earlier, written(data), references)
    for _ in range(16):
        changed = rearranged(random, data) if random.random() < 0.3 else evolution.changed(data)
        text, used = written(changed), references
        if random.random() < 0.2:
            at = random.choice([found.start() for found in re.finditer(r"[{},]", text)]) + random.randint(0, 1)
            text = text[:at] + random.choice(SCRAPS) + text[at + random.randint(0, 1) :]
        if random.random() < 0.1:
            used = random.choice([{}, {"shared": parse(record("Shared", inner=enum("A", name="Inner")))}])
        assert_as_afresh(earlier, text, used, explain=random.random() < 0.1)
        if random.random() < 0.1:
            with suppress(InvalidSchema):
                earlier = AvroSchema.parse(parse(changed, **references).text, references, validate=False)


def test_only_the_fields_that_changed_are_built_again():
    value = record("Value", **columns())
    data = record("Envelope", before=["null", value], after=["null", "Value"], source=record("Source", db="string"))
    stored = warmed(data)
    first = stored.revised(json.dumps(data), {})
    value["fields"][20]["doc"] = "Changed."
    value["fields"].insert(70, {"name": "added", "type": "int"})
    del value["fields"][50]
    second = stored.revised(json.dumps(data), {})
    built = set(second.named("Value").fields.values()) - set(first.named("Value").fields.values())
    assert {field.name for field in built} == {"c20", "added"}
    assert second.named("Source") is first.named("Source")
    assert second.root.fields["after"].type.branches[1] is second.named("Value")


def test_only_the_branches_that_changed_are_built_again():
    events = [record(f"Event{number}", **columns(5)) for number in range(30)]
    data = record("Events", event=events)
    stored = warmed(data)
    first = stored.revised(json.dumps(data), {})
    events[10]["fields"].append({"name": "added", "type": "int"})
    events.insert(20, record("Added"))
    second = stored.revised(json.dumps(data), {})
    built = set(second.root.fields["event"].type.branches) - set(first.root.fields["event"].type.branches)
    assert {node.name for node in built} == {"Event10", "Added"}
    assert_as_afresh(stored, json.dumps(data), explain=True)


def test_a_new_version_reuses_the_text_that_the_one_before_it_met():
    data = record("Succeeding", **columns())
    first = warmed(data).revised(json.dumps(data), {})
    later = parse(record("Succeeding", **columns(101)))
    second = later.revised(json.dumps(record("Succeeding", **columns(102))), {})
    assert second.root.fields["c5"] is first.root.fields["c5"]


def test_a_text_in_another_layout_comes_to_be_reused():
    data = record("Reformatted", **columns())
    stored = warmed(data)
    schemas = [stored.revised(json.dumps(data, indent=2) + " " * spaces, {}) for spaces in range(12)]
    assert schemas[-1].root.fields["c5"] is schemas[-2].root.fields["c5"]


def _nested(value, levels):
    for _ in range(levels):
        value = [value]
    return value


def _wrapped(data, levels):
    for level in range(levels):
        data = record(f"W{level}", inner=data)
    return data


_STATUS = record("Cases", status=enum("A", "B"), again="Status", **columns())
_DEEP = record("Deep", deep={"type": "int", "extra": _nested(0, 280)}, **columns())
_TALL = record("Tall", tall=_wrapped("int", 95), **columns())
_RIVALS = record("Rivals", either=[record("A", x=(enum("Y"), "Z")), record("B")], **columns())
_EVENTS = [record(f"Event{number}", **columns(10)) for number in range(10)]
_SHADOWED = record("Shadow", plain=fixed(1, "F", namespace=""), **columns(), user="F") | {"namespace": "n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (_STATUS, _STATUS | {"fields": _STATUS["fields"][1:]}),
        (_STATUS, _STATUS | {"fields": _STATUS["fields"] + _STATUS["fields"][5:9]}),
        (_STATUS, _STATUS | {"fields": [{"name": "first", "type": enum("C")}, *_STATUS["fields"]]}),
        (_STATUS, _STATUS | {"fields": [], "extra": _STATUS["fields"]}),
        (_STATUS, _STATUS["fields"]),
        (_EVENTS, record("Holder") | {"fields": _EVENTS}),
        (_DEEP, _wrapped(_DEEP, 20)),
        (_TALL, _wrapped(_TALL, 5)),
        (_RIVALS, _RIVALS | {"doc": "Changed."}),
        (_SHADOWED, _SHADOWED | {"fields": [{"name": "own", "type": fixed(2, "F")}, *_SHADOWED["fields"]]}),
    ],
    ids=[
        "undefined",
        "repeated",
        "redefined",
        "attribute",
        "union",
        "fields",
        "brackets",
        "levels",
        "rivals",
        "shadowed",
    ],
)
def test_unchanged_fields_are_judged_in_their_new_surroundings(before, after):
    assert_as_afresh(warmed(before), json.dumps(after), explain=True)


def test_unchanged_branches_still_count_as_rivals():
    rivals = [record("A", x=(enum("Y"), "Z")), record("B"), record("C")]
    stored = warmed(record("Rivalry", either=rivals, **columns()))
    wider = json.dumps(record("Rivalry", either=[*rivals, "int"], **columns()))
    [finding] = stored.revised(wider, {}).compare(stored, "backward").findings
    assert finding.kind == "UNUSABLE_DEFAULT"


def test_brackets_in_a_comment_hide_no_nesting():
    assert_as_afresh(warmed(_DEEP), f"/* {']' * 100} */" + json.dumps(_wrapped(_DEEP, 20)))


def test_the_limit_on_defaults_counts_those_that_did_not_change():
    def large(name):
        return {name: ({"type": "array", "items": "null"}, [None] * 260_000)}

    last = {"last": (["int", "null"], 0)}
    stored = warmed(record("Defaults", **large("one"), **columns(), **last))
    with pytest.raises(InvalidSchema, match="defaults are too large"):
        stored.revised(json.dumps(record("Defaults", **large("one"), **columns(), **large("two"), **last)), {})


def test_a_candidate_leaves_nothing_for_the_cycle_collector():
    data = record("Collected", inner=record("Inner", **columns()))
    stored = warmed(data)
    gc.collect()
    gc.disable()
    try:
        candidate = stored.revised(json.dumps(data | {"doc": "Changed."}), {})
        assert not candidate.compare(stored, "backward").findings
        assert "Changed." in candidate.text
        gone = weakref.ref(candidate)
        del candidate
        assert gone() is None
        assert gc.collect() == 0
    finally:
        gc.enable()
