"""A version that is read as a revision of the last gives all that it gives when parsed afresh."""

import copy
import gc
import json
from collections import Counter
from random import Random

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.schema import JsonSchema
from tests.support.json_schemas import DIALECTS, Schemas

SEEDS = 40
NOTE = "long enough for the object around it to be split into its members " * 3
LOOK_ALIKES = [0, 0.0, False, 1, 1.0, True, "1", None, [], {}]
ADDRESS = JsonSchema.parse('{"$id": "https://example.test/address", "properties": {"zip": {"type": "string"}}}', {})
LAYOUTS = [{}, {"indent": 2}, {"separators": (",", ":")}, {"indent": "\t", "ensure_ascii": False}]


def linked(schemas):
    """Definitions that refer to each other in every way, with one that nothing refers to."""
    pick, section = schemas.random.choice, schemas.section
    id = "id" if schemas.draft == 4 else "$id"
    targets = [f"#/{section}/{name}" for name in ("shared", "a", "b", "c", "a/properties/link", "b/properties/leaf")]
    targets += ["#", "#/$defs/c", "#named", "inner", "address", "address#/properties/zip"]

    def part():
        link = {"$ref": pick(targets)} if schemas.random.random() < 0.7 else schemas.schema(1)
        members = {"link": link, "leaf": schemas.schema(0, refer=False), "é": {"enum": [pick(LOOK_ALIKES)]}}
        return {"type": "object", "description": NOTE, "properties": members, "additionalProperties": False}

    definitions = {name: part() for name in ("a", "b", "c", "unused")} | {"shared": schemas.schema(1, refer=False)}
    definitions["named"] = {"type": "integer", **({"$anchor": "named"} if schemas.draft >= 2019 else {id: "#named"})}
    definitions["inner"] = {id: "inner", "description": NOTE, "properties": {"size": {"minimum": 1}}}
    members = {"one": part(), "two": {"$ref": pick(targets)}, "three": {"anyOf": [part(), schemas.schema(1)]}}
    return {"$schema": DIALECTS[schemas.draft], id: "https://example.test/top", "properties": members} | {
        section: definitions
    }


def places(value):
    for key, member in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
        yield value, key
        yield from places(member)


def damaged(document, random):
    """Edits that know nothing of keywords."""
    document = copy.deepcopy(document)
    for _ in range(random.choice([1, 1, 3])):
        spots = list(places(document))
        (holder, key), (other, name) = random.choice(spots), random.choice(spots)
        roll = random.random()
        if roll < 0.25:
            del holder[key]
        elif roll < 0.45:
            holder[key] = random.choice(LOOK_ALIKES[:8])
        elif roll < 0.6 and type(holder) is dict:
            holder[key] = holder.pop(key)
        elif roll < 0.8 and type(holder) is dict:
            holder[str(name)] = copy.deepcopy(other[name])
        else:
            alike = [each[key] for each, its in spots if its == key]
            holder[key] = copy.deepcopy(random.choice(alike))
    return document


def results(read, earlier):
    try:
        schema = read()
    except InvalidSchema as error:
        return str(error)
    ways = [(direction, lenient) for direction in ("backward", "forward") for lenient in (False, True)]
    verdicts = [read().compare(earlier, direction, lenient=lenient) for direction, lenient in ways]
    return schema.text, schema.normalized(), schema.name, verdicts, schema.fields()


def stored(text, references):
    """A version that has met enough texts to reuse what it can."""
    version = JsonSchema.parse(text, references, validate=False)
    for _ in range(2):
        version.revised("true", references)
    return version


def assert_same(earlier, text, references):
    afresh = results(lambda: JsonSchema.parse(text, references), earlier)
    assert results(lambda: earlier.revised(text, references), earlier) == afresh, (earlier.text, text)
    return afresh


def outcomes(seed, draft):
    random = Random(seed)
    schemas, references = Schemas(random, draft), {"address": ADDRESS}
    old = schemas.document() | {"description": NOTE} if seed % 4 == 0 else linked(schemas)
    earlier = stored(json.dumps(old, **random.choice(LAYOUTS)), references)
    for _ in range(6):
        new = schemas.edited(old) if random.random() < 0.4 else damaged(old, random)
        text = json.dumps(new, **random.choice(LAYOUTS))
        afresh = assert_same(earlier, text, references)
        if type(afresh) is str:
            yield "invalid"
        elif earlier.revised(text, references)._revision:
            yield "refused" if any(verdict.findings for verdict in afresh[3]) else "passed"


@pytest.mark.parametrize("draft", DIALECTS)
def test_a_revision_gives_what_parsing_afresh_does(draft):
    seen = Counter(outcome for seed in range(SEEDS) for outcome in outcomes(seed * 10_000 + draft + seed, draft))
    assert min(seen["invalid"], seen["refused"], seen["passed"]) > SEEDS / 2


def record(first, more=""):
    rest = ", ".join(f'"p{n}": {{"type": "string"}}' for n in range(20))
    return f'{{"properties": {{"first": {first}, {rest}}}{more}}}'


def nested(levels):
    return '{"not": ' * levels + "{}" + "}" * levels


BY_DEFS, BY_ANCHOR = '{"$ref": "#/$defs/a"}', '{"$ref": "#a"}'
STRING = ', "definitions": {"a": {"type": "string"}}'
ANCHORED = ', "definitions": {"z": {"$id": "#a", "type": "string"}}'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (record('{"const": 1}'), record('{"const": true}')),
        (record('{"default": 1}'), record('{"default": 1.0}')),
        (record('{"default": 1e0}'), record('{"default": 1}')),
        (record('{"uniqueItems": true}'), record('{"uniqueItems": 1}')),
        (record("{}"), record('1e999, "first": {}')),
        (record("{}"), record('"\\ud800", "first": {}')),
        (record("{}"), record('{"type": "null"}, "first": {}')),
        (record("{}"), record('{"title": "\ud800"}')),
        (record("{}"), "\ufeff" + record("{}")),
        (record("{}"), record("{}") + "x"),
        (record("{}"), record("{},")),
        (record("{}"), record('{"default": 1 2}')),
        (record("{}"), record(nested(101))),
        (record("{}"), record(nested(5000))),
        (record("{}"), "true"),
        (record("{}"), "[]"),
        ("true", record("{}")),
        (record('{"type": "text"}'), record('{"type": "text"}', ', "title": "t"')),
        (record('{"pattern": "("}'), record('{"pattern": "("}', ', "title": "t"')),
        (record("{}", ', "$defs": {"a": 1}'), record(BY_DEFS, ', "$defs": {"a": 1}')),
        (record(BY_DEFS, STRING), record(BY_DEFS)),
        (record(BY_DEFS, STRING), record(BY_DEFS, STRING + ', "$defs": {"a": {"type": "null"}}')),
        (record(BY_ANCHOR, ANCHORED), record(BY_ANCHOR, ANCHORED + ', "$defs": {"a": {"$id": "#a", "type": "null"}}')),
        (record('{"const": 1}'), record('{"const": 1}', f', "$schema": "{DIALECTS[4]}"')),
    ],
    ids=lambda text: str(len(text)),
)
def test_texts_that_only_look_unchanged(old, new):
    assert_same(stored(old, {}), new, {})


def test_a_reference_to_another_version_is_a_change():
    text = record('{"$ref": "a"}')
    earlier = stored(text, {"a": JsonSchema.parse('{"type": "string"}', {})})
    revised = earlier.revised(text, {"a": JsonSchema.parse('{"type": "null"}', {})})
    assert [finding.kind for finding in revised.compare(earlier, "backward").findings] == ["TYPE_CHANGED"]


@pytest.mark.parametrize("first", ['{"type": "string"}', '{"$ref": "#"}', '{"anyOf": [{"$ref": "a"}, {"not": {}}]}'])
@pytest.mark.parametrize("change", ['"title": "passes"', '"required": ["refused"]'])
def test_a_check_leaves_nothing_for_the_cycle_collector(first, change):
    references = {"a": JsonSchema.parse('{"type": "string"}', {})}
    earlier = stored(record(first), references)

    def check():
        earlier.revised(record(first, f", {change}"), references).compare(earlier, "backward")
        JsonSchema.parse(record(first, f", {change}"), references).compare(earlier, "backward")

    check()
    gc.collect()
    gc.disable()
    try:
        check()
        assert gc.collect() == 0
    finally:
        gc.enable()
