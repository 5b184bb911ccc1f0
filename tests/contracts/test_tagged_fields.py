"""Tags and field walks, with Confluent's Python client as the oracle."""

import json
import random
from copy import deepcopy

import pytest
from confluent_kafka.schema_registry.wildcard_matcher import wildcard_match

from schemary.contracts.fields import covers, encrypted_by, tagged_fields
from schemary.contracts.masking import MASK, masked
from schemary.contracts.tag_paths import TagPaths
from schemary.contracts.walker import FieldWalker
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.model.contracts import Metadata, Rule, RuleSet

PII = {"confluent:tags": ["PII"]}
STRING = {"type": "string"}
ENCRYPT = Rule(name="secret", type="ENCRYPT", mode="WRITEREAD", tags=["PII"])


def record(name, *fields):
    return {"type": "record", "name": name, "namespace": "shop", "fields": list(fields)}


CARD = AvroSchema.parse(json.dumps(record("Card", {"name": "pan", "type": "string", **PII})), {})
AVRO = AvroSchema.parse(
    json.dumps(
        record(
            "Customer",
            {"name": "name", "type": "string"},
            {"name": "age", "type": "int", "confluent:tags": ["AGE"]},
            {"name": "phones", "type": {"type": "map", "values": ["null", "string", "bytes"]}, **PII},
            {"name": "pay", "type": ["shop.Card", record("Bank", {"name": "pan", "type": "string"})]},
            {"name": "next", "type": ["null", "Customer"]},
        )
    ),
    {"shop.Card": CARD},
)
PROTO = ProtobufSchema.parse(
    """syntax = "proto3"; package shop;
    import "google/protobuf/any.proto"; import "google/protobuf/wrappers.proto";
    message Customer {
      string name = 1;
      string ssn = 2 [(confluent.field_meta).tags = "PII"];
      optional string nick = 3 [(confluent.field_meta).tags = "PII"];
      repeated string phones = 4 [(confluent.field_meta).tags = "PII"];
      map<string, Customer> kin = 5;
      map<string, string> notes = 6 [(confluent.field_meta).tags = "PII"];
      google.protobuf.StringValue email = 7 [(confluent.field_meta).tags = "PII"];
      google.protobuf.Any extra = 8;
    }""",
    {},
)
JSON = JsonSchema.parse(
    json.dumps(
        {
            "properties": {
                "name": STRING,
                "ssn": {"type": ["string", "null"], **PII},
                "email": {"$ref": "#/definitions/Email"},
                "kin": {"type": "array", "items": {"$ref": "#"}},
                "pay": {
                    "oneOf": [
                        {"properties": {"kind": {"const": "card"}, "pan": STRING | PII}},
                        {"properties": {"kind": {"const": "bank"}, "pan": STRING}},
                    ]
                },
                "homes": {"type": "object", "additionalProperties": {"properties": {"street": STRING | PII}}},
            },
            "definitions": {"Email": STRING | PII},
        }
    ),
    {},
)


def shout(leaf, value, holder):
    return f"{value.upper()}!" if isinstance(value, str) else value


def test_tag_paths_match_as_confluents_do():
    rng = random.Random(1)
    pieces = ["a", "b", ".", ".", "*", "**", "?", "$", "[ab]"]
    for _ in range(300):
        paths = {"".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(4)}
        matcher = TagPaths({path: [path] for path in paths})
        for name in ("".join(rng.choices("ab.$", k=rng.randint(1, 5))) for _ in range(10)):
            expected = {path for path in paths if wildcard_match(name, path)}
            assert matcher.tags_of(name) == expected, name
            assert not expected or matcher.may_match(name[:2])


def test_no_tag_path_makes_matching_backtrack():
    assert not TagPaths({"**a" * 200 + "b": ["PII"]}).tags_of("a" * 2000)


@pytest.mark.parametrize(
    ("schema", "encrypted", "plain"),
    [
        (AVRO, {"name", "phones", "pay<Card>.pan"}, set()),
        (PROTO, {"Customer.name", "Customer.ssn", "Customer.nick", "Customer.phones"}, {"notes", "email"}),
        (JSON, {"name", "ssn", "pay.pan"}, {"email", "street"}),
    ],
)
def test_a_tagged_field_is_encrypted_only_if_serializers_reach_it(schema, encrypted, plain):
    fields = tagged_fields(schema, Metadata(tags={"**.name": ["PII"]}))
    assert {field.path for field in fields} <= {row.path for row in schema.fields()}
    rules = RuleSet(domain_rules=[ENCRYPT])
    assert {field.path for field in fields if encrypted_by(field, rules)} == encrypted
    tagged = [field for field in fields if "PII" in field.tags | field.type_tags]
    assert {field.name for field in tagged if not covers(ENCRYPT, field)} == plain
    for off in (
        RuleSet(domain_rules=[ENCRYPT], enable_at="NONE"),
        RuleSet(domain_rules=[Rule(type="ENCRYPT", disabled=True)]),
    ):
        assert not any(encrypted_by(field, off) for field in fields)


def test_avro_is_walked_through_references_unions_and_recursion():
    last = {"name": "b", "age": 1, "phones": {}, "pay": {"shop.Bank": {"pan": "y"}}, "next": None}
    phones = {"home": "p", "fax": None, "raw": {"bytes": "q"}}
    first = {"name": "a", "age": 2, "phones": phones, "pay": {"shop.Card": {"pan": "x"}}, "next": last}
    before = deepcopy(first)
    assert FieldWalker(AVRO, Metadata(tags={"shop.*.name": ["PII"]}), ["PII"])(first, shout) == first | {
        "name": "A!",
        "phones": {"home": "P!", "fax": None, "raw": {"bytes": "Q!"}},
        "pay": {"shop.Card": {"pan": "X!"}},
        "next": last | {"name": "B!"},
    }
    assert first == before
    assert not FieldWalker(AVRO, None, ["OTHER"])
    hidden = {"age": MASK, "phones": MASK}
    assert masked(AVRO, None, first | {"stray": 1}) == first | hidden | {
        "pay": {"shop.Card": {"pan": MASK}},
        "next": last | hidden,
        "stray": MASK,
    }


def test_a_protobuf_field_without_presence_is_walked_when_absent():
    value = {"phones": ["p"], "kin": {"k": {"ssn": "s", "name": "n"}}, "notes": {"a": "b"}, "email": "e"}
    assert FieldWalker(PROTO, None, ["PII"])(value, shout) == value | {
        "ssn": "!",
        "phones": ["P!"],
        "kin": {"k": {"ssn": "S!", "name": "n"}},
    }
    assert masked(PROTO, None, value | {"extra": {"@type": "x/shop.Customer", "ssn": "s"}}) == {
        **dict.fromkeys(("phones", "notes", "email", "extra"), MASK),
        "kin": {"k": {"ssn": MASK, "name": "n"}},
    }


def test_json_names_depend_on_the_way_from_the_root():
    child = {"name": "b", "ssn": None, "pay": {"kind": "bank", "pan": "y"}}
    value = {"name": "a", "ssn": "s", "email": "e", "kin": [child], "pay": {"kind": "card", "pan": "x"}}
    value["homes"] = {"main": {"street": "t", "city": "c"}}
    metadata = Metadata(tags={"$.kin.name": ["PII"], "**.city": ["PLACE"]})
    assert FieldWalker(JSON, metadata, ["PII"])(value, shout) == value | {
        "ssn": "S!",
        "kin": [child | {"name": "B!"}],
        "pay": {"kind": "card", "pan": "X!"},
    }
    assert masked(JSON, metadata, value) == {
        "name": "a",
        "ssn": MASK,
        "email": MASK,
        "kin": [{"name": MASK, "ssn": MASK, "pay": {"kind": "bank", "pan": MASK}}],
        "pay": {"kind": "card", "pan": MASK},
        "homes": {"main": {"street": MASK, "city": MASK}},
    }


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"enum": [{"pin": "q7", "city": "c"}], "properties": {"pin": PII}}, {"pin": MASK, "city": "c"}),
        ({"if": {"properties": {"pin": PII}}, "then": {"required": ["city"]}}, {"pin": MASK, "city": "c"}),
        ({"propertyNames": PII}, MASK),
    ],
)
def test_a_json_tag_masks_under_any_keyword(schema, expected):
    assert masked(JsonSchema.parse(json.dumps(schema), {}), None, {"pin": "q7", "city": "c"}) == expected


def test_a_json_field_inside_a_map_is_masked_by_the_full_name_that_is_listed_for_it():
    homes = {"additionalProperties": {"properties": {"city": STRING}}}
    schema = JsonSchema.parse(json.dumps({"properties": {"homes": homes}}), {})
    (city,) = {field.full_name for field in tagged_fields(schema, None) if field.name == "city"}
    hidden = masked(schema, Metadata(tags={city: ["PLACE"]}), {"homes": {"main": {"city": "c", "zip": "z"}}})
    assert hidden == {"homes": {"main": {"city": MASK, "zip": "z"}}}
