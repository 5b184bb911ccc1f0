import json

import pytest

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field, Tagging
from tests.support.avro_schemas import array, decimal, enum, fixed, parse, record

ADDRESS = record("geo.Address", city="string", kind=enum("HOME", name="Kind"))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (7, "a type is a name, an object or a list, not 7"),
        ({"type": {"type": "int"}}, 'needs a "type" that is a string'),
        (record(a="int", b="strng"), 'at /fields/1: unknown type "strng"; did you mean "string"?'),
        (record(a="geo.Address"), "define it here, or add a reference to it"),
        (record(**{"first-name": "int"}), 'at /fields/0: the field name "first-name" must start with a letter'),
        (record("my-shop.Order"), 'the namespace part "my-shop"'),
        (record("Größe"), "only ASCII letters"),
        (record("int"), "int is a primitive type"),
        (record(a=record("Inner", b=["int", "int"])), "at /fields/0/type/fields/0/type: the union holds int twice"),
        (["null", ["int"]], "cannot hold another union"),
        (record(a=("string", None)), 'to allow null, make the type a union with "null"'),
        (record(a=("int", 2**31)), "not a valid int"),
        (record(a=("int", True)), "not a valid int"),
        (record(a=("double", "much")), "not a valid double"),
        (record(a=(record("Inner", b="int"), {})), "not a valid Inner"),
        (record(a=fixed(2), b=fixed(3)), "at /fields/1/type: Hash is defined twice"),
        (record(a=record(b="int")), "Order is defined twice"),
        (record() | {"fields": [{"name": "a", "type": "int"}] * 2}, 'two fields named "a"'),
        (record() | {"fields": ["a"]}, "at /fields: a field is an object"),
        (record() | {"fields": [{"name": "a", "type": "int", "order": "up"}]}, '"order" is ascending'),
        (record() | {"aliases": "Old"}, '"aliases" must be a list'),
        (enum("A", "A"), "the symbol A twice"),
        (enum("A", default="B"), 'the default "B" is not a symbol'),
        (fixed(-1), 'needs a "size"'),
        ({"type": "map"}, 'needs "values"'),
    ],
)
def test_an_invalid_schema_is_refused_with_the_place_and_the_reason(data, complaint):
    with pytest.raises(InvalidSchema) as caught:
        parse(data)
    assert complaint in str(caught.value)


def test_comments_are_allowed_and_do_not_shift_positions():
    text = '\ufeff/* Licence\r\n text */ {"type": "string", // why\r\n "see": "http://example.com/*a*/"}'
    assert AvroSchema.parse(text, {}).text == '{"type":"string","see":"http://example.com/*a*/"}'
    with pytest.raises(InvalidSchema, match="line 2, column 13"):
        AvroSchema.parse('/* a\n */ {"type" 1}', {})


def test_stored_schemas_skip_the_checks_of_names_and_defaults():
    text = json.dumps(record("my-shop.Order", a=("string", None)))
    assert AvroSchema.parse(text, {}, validate=False).name == "my-shop.Order"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ({"type": "string", "doc": "dropped"}, '"string"'),
        (
            {"aliases": ["a.Old", "b.Old"], "x": 1, "size": 2, "doc": "d", "name": "a.H", "type": "fixed"},
            '{"type":"fixed","name":"H","namespace":"a","doc":"d","size":2,"x":1,"aliases":["Old","b.Old"]}',
        ),
        (
            record("a.R", e=enum("A", namespace=""), f=("double", 1e10), g=("float", "1.5"), h=["null", "a.R"]),
            '{"type":"record","name":"R","namespace":"a","fields":['
            '{"name":"e","type":{"type":"enum","name":"Status","namespace":"","symbols":["A"]}},'
            '{"name":"f","type":"double","default":1.0E10},{"name":"g","type":"float","default":1.5},'
            '{"name":"h","type":["null","R"]}]}',
        ),
        (
            record(a="Hash", b=fixed(1)),
            '{"type":"record","name":"Order","fields":[{"name":"a","type":{"type":"fixed","name":"Hash","size":1}},'
            '{"name":"b","type":"Hash"}]}',
        ),
    ],
)
def test_the_text_is_what_java_prints(data, text):
    assert parse(data).text == text


def test_normalizing_orders_what_has_no_order_and_keeps_every_default():
    amount = {"z": {"b": 1, "a": 2}, "scale": 2, "precision": 4, "logicalType": "decimal", "type": "bytes"}
    schema = parse(record(a=amount, b=("double", 1), c=(["null", "string"], "x")) | {"doc": "", "aliases": ["Z", "Y"]})
    assert schema.normalized() == (
        '{"type":"record","name":"Order","fields":['
        '{"name":"a","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2,"z":{"a":2,"b":1}}},'
        '{"name":"b","type":"double","default":1.0},{"name":"c","type":["null","string"],"default":"x"}],'
        '"aliases":["Y","Z"]}'
    )


def test_identity_ignores_the_order_of_attributes_but_not_docs():
    one = parse(record() | {"x": 1, "y": 2, "aliases": ["A", "B"]})
    assert one.identity() == parse(record() | {"y": 2, "x": 1, "aliases": ["B", "A"]}).identity()
    assert parse(record()).identity() != parse(record() | {"doc": "An order"}).identity()


def test_a_reference_is_printed_by_name_and_is_the_same_schema_as_its_inlined_form():
    schema = parse(record(to="geo.Address"), address=parse(ADDRESS))
    inlined = parse(record(to=ADDRESS))
    assert json.loads(schema.text) == record(to="geo.Address")
    assert (schema.render("resolved"), schema.identity()) == (inlined.text, inlined.identity())


def test_a_type_from_inside_a_reference_is_written_out_and_the_text_parses_again():
    references = {"address": parse(ADDRESS)}
    text = parse(record(kind="geo.Kind"), **references).text
    assert '"symbols":["HOME"]' in text
    assert AvroSchema.parse(text, references).text == text


def test_imports_are_the_full_names_that_the_text_does_not_define():
    text = json.dumps(record("shop.Order", a="Item", b=array("geo.Address"), c="Hash", d=fixed(1)))
    assert AvroSchema.imports(text) == ["shop.Item", "geo.Address"]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [('"int"', True), ('["null"]', True), ('{"type":"record"}', True), ('{"type":[]}', False), ("<a/>", False)],
)
def test_avro_is_recognized(text, verdict):
    assert AvroSchema.recognizes(text) is verdict


def test_nesting_works_up_to_the_limit_and_is_refused_past_it():
    def nested(levels, leaf):
        for level in range(levels):
            leaf = record(f"R{level}", inner=leaf)
        return leaf

    schema = parse(nested(MAX_NESTING, "int"))
    assert len(schema.fields()) == MAX_NESTING
    assert schema.codec().decode(schema.codec().encode(schema.sample())) == schema.sample()
    assert schema.compare(parse(nested(MAX_NESTING, "long")), "backward", explain=True).findings[0].example
    with pytest.raises(InvalidSchema, match="nested too deeply"):
        parse(nested(MAX_NESTING + 1, "int"))


def test_types_that_are_spelled_nearly_alike_keep_their_own_text():
    for value, printed in ((1, "1"), (1.0, "1.0"), (True, "true"), ("1", '"1"')):
        assert parse(["null", {"type": "int", "x": value}]).text == f'["null",{{"type":"int","x":{printed}}}]'
    assert [parse({"type": "array", "items": "int", "x": n}).text[-2] for n in (1, 2)] == ["1", "2"]


def test_a_name_in_a_union_means_the_type_of_its_own_schema():
    for symbol in "AB":
        schema = parse(record(later=["null", array("Status")], status=enum(symbol)))
        assert schema.sample()["later"] == [symbol]


def test_fields_are_listed_by_path():
    item = record("Item", price=decimal(9, 2))
    schema = parse(record(items=(array(item), []), next=["null", "Order"], event=["Item", record("Gift", to="string")]))
    assert schema.fields()[:2] == [
        Field("items", "array<Item>", 0, "[]", False),
        Field("items[].price", "decimal(9, 2)", 1, None, True),
    ]
    assert [field.path for field in schema.fields()[2:]] == ["next", "event", "event<Item>.price", "event<Gift>.to"]
    assert schema.top_level_fields() == {"items", "next", "event"}


def test_tags_are_added_listed_and_removed():
    schema = parse(record("shop.Order", buyer=record("Buyer", email="string")))
    tags = [Tagging("sr_record", "shop.Order", ["CORE"]), Tagging("sr_field", "shop.Buyer.email", ["PII"])]
    tagged = AvroSchema.parse(schema.retagged(tags, []), {})
    assert tagged.tags() == tags
    assert tagged.retagged([], [tags[0], Tagging("sr_field", "Buyer.email", ["PII"])]) == schema.text
    assert schema.tags() == []
    with pytest.raises(InvalidSchema, match="no field in the schema has the path"):
        schema.retagged([Tagging("sr_field", "shop.Order.email", ["PII"])], [])
