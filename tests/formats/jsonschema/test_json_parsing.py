import json

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.schema import Field, Tagging

MODERN = "https://json-schema.org/draft/2020-12/schema"
DRAFT_4 = "http://json-schema.org/draft-04/schema#"


def parse(schema, references=None, **options):
    return JsonSchema.parse(schema if isinstance(schema, str) else json.dumps(schema), references or {}, **options)


def test_text_is_minified_with_order_digits_and_escapes_as_jackson_has_them():
    schema = parse('\ufeff{ "title": "é\\u001f\\/",\r\n "minimum": 1.50, "maximum": 1e3, "default": 0.0000001 }')
    assert schema.text == '{"title":"é\\u001F/","minimum":1.50,"maximum":1E+3,"default":1E-7}'
    assert schema.normalized() == '{"default":1E-7,"maximum":1E+3,"minimum":1.50,"title":"é\\u001F/"}'
    assert schema.name == "é\x1f/"


@pytest.mark.parametrize(
    ("schema", "error"),
    [
        ('{"type":\n "string" x}', "line 2, column 11: not valid JSON"),
        ("", "the schema is empty"),
        ("[]", "a JSON Schema is an object, true or false"),
        ('{"title": "\\ud800"}', "half of a surrogate pair"),
        ("[" * 100_000, "nested too deeply"),
        ('{"not":' * 101 + "{}" + "}" * 101, "nested too deeply"),
        ({"properties": {"a/b": {"type": "text"}}}, 'at #/properties/a~1b/type: "text" is not a type'),
        ({"properties": {"a": "string"}}, "at #/properties/a: a schema is an object"),
        ({"type": "object", "required": True}, "at #/required: required must be a list of property names"),
        ({"type": "number", "exclusiveMinimum": True}, "exclusiveMinimum must be a number"),
        ({"$schema": DRAFT_4, "exclusiveMinimum": 3}, "exclusiveMinimum must be true or false"),
        ({"pattern": "(a"}, r"at #/pattern: .* is not a regular expression"),
        ({"$ref": "#/definitions/gone"}, "points at nothing"),
        ({"$ref": "other.json#/x"}, 'no reference is named "other.json"'),
        ({"$schema": MODERN, "$defs": {"unused": {"type": 1}}}, r"at #/\$defs/unused/type"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_schema_is_refused_with_its_place(schema, error):
    with pytest.raises(InvalidSchema, match=error):
        parse(schema)


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {"type": "string", "required": True},
        {"definitions": {"unused": {"type": 1}}},
        {"$ref": "#/$defs/a", "definitions": {"a": {}}},
        {"pattern": r"^(?<word>\p{L}+)[\w-.]\Q(\E$"},
        {"$ref": "http://json-schema.org/draft-07/schema#"},
        {"properties": {"a": {"$id": "/properties/a", "items": {"$ref": "#/definitions/b"}}}, "definitions": {"b": {}}},
    ],
)
def test_what_confluent_tolerates_is_accepted(schema):
    assert json.loads(parse(schema).text) == schema


def test_a_file_that_a_schema_names_is_never_read(tmp_path):
    (tmp_path / "part.json").write_text('{"type": "string"}')
    with pytest.raises(InvalidSchema, match="no reference is named"):
        parse({"$ref": (tmp_path / "part.json").as_uri()})


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("types.json", {"$ref": "types.json#/definitions/age"}),
        ("types.json", {"$id": "https://example.com/a/b.json", "allOf": [{"$ref": "./types.json#/definitions/age"}]}),
        ("anything", {"$ref": "https://example.com/types#age"}),
    ],
)
def test_references_are_found_by_name_or_id(name, schema):
    types = parse({"$id": "https://example.com/types", "definitions": {"age": {"$id": "#age", "type": "integer"}}})
    assert parse(schema, {name: types}).sample() == 42


def test_imports_names_other_documents_only():
    schema = {
        "properties": {"a": {"$ref": "a.json#/x"}, "b": {"$ref": "inner.json"}, "c": {"$ref": DRAFT_4}},
        "definitions": {"d": {"$ref": "sub/d.json"}, "e": {"$id": "inner.json"}},
        "default": {"$ref": "data.json"},
    }
    assert JsonSchema.imports(json.dumps(schema)) == ["a.json", "sub/d.json"]


@pytest.mark.parametrize(
    ("text", "recognized"),
    [
        ('{"type": "object"}', True),
        ('{"oneOf": []}', True),
        ('{"type": "array", "items": {"type": "integer"}}', True),
        ('{"type": "array", "items": "int"}', False),
        ('{"type": "record", "name": "A", "fields": []}', False),
        ('"string"', False),
        ("message A {}", False),
    ],
)
def test_recognition_tells_it_from_other_formats(text, recognized):
    assert JsonSchema.recognizes(text) is recognized


def test_only_schemas_that_compile_cheaply_have_a_quick_codec():
    nullable = {"oneOf": [{"type": "null"}, {"$ref": "#"}]}
    assert parse({"properties": {"next": nullable, "code": {"pattern": "^[A-Z]{3}$"}}}).has_quick_codec()
    assert not parse({"allOf": [{"required": ["a"]}, {"not": {"required": ["b"]}}]}).has_quick_codec()
    assert not parse({"pattern": "(a{900}){900}"}).has_quick_codec()


def test_long_ids_that_differ_only_at_the_end_stay_apart():
    definitions = {name: {"$id": "x" * 3000 + name, "const": name} for name in "abc"}
    assert parse({"allOf": [{"$ref": "x" * 3000 + "b"}], "definitions": definitions}).sample() == "b"


@pytest.mark.parametrize("note", ["[" * 400, '"[' * 400, "\\", '\\"' + "{" * 400])
def test_brackets_in_strings_do_not_count_as_nesting(note):
    assert parse({"title": note, "description": "[" * 400}).name == note


ORDER = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "format": "uuid", "description": "Unique"},
        "lines": {
            "type": "array",
            "items": {"type": "object", "properties": {"qty": {"type": "integer", "default": 1}}},
        },
        "parent": {"oneOf": [{"$ref": "#"}, {"type": "null"}]},
    },
    "required": ["id"],
}


def test_fields_list_nested_properties_and_stop_at_recursion():
    assert parse(ORDER).fields() == [
        Field("id", "string(uuid)", 0, None, True, doc="Unique"),
        Field("lines", "array<object>", 0, None, False),
        Field("lines[].qty", "integer", 1, "1", False),
        Field("parent", "object | null", 0, None, False),
    ]


def test_tags_are_added_listed_and_removed_by_path():
    taggings = [
        Tagging("sr_record", "object", ["OWNED"]),
        Tagging("sr_field", "object.lines.array.object.qty", ["PII"]),
    ]
    tagged = parse(parse(ORDER).retagged(taggings, []))
    assert tagged.tags() == taggings
    assert tagged.retagged([], taggings) == parse(ORDER).text
    with pytest.raises(InvalidSchema, match=r"object\.gone"):
        tagged.retagged([Tagging("sr_field", "object.gone", ["PII"])], [])


@pytest.mark.parametrize(
    "path", ["object.a.b", "anyof.1.object.a.b", "allof.1.object.a.b", "allof.0.anyof.0.object.a.b"]
)
def test_a_tag_path_may_add_or_leave_out_unions_that_are_only_implied(path):
    schema = parse({"type": ["null", "object"], "properties": {"a.b": {"type": "string"}}, "if": {"required": ["a"]}})
    assert '"type":"string","confluent:tags":["PII"]' in schema.retagged([Tagging("sr_field", path, ["PII"])], [])
