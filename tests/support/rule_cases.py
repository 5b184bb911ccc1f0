"""One schema in each format, with random records of it and random CEL conditions on them.

The cases leave out what Confluent's own clients disagree on, or get wrong:

- A guard that fails to evaluate. Java skips the rule, and Python refuses the record.
- `size(null)`, which is an error in Java and 0 in Python.
- A string function on a field's `name`, whose result Python cannot negate.
- A field's rule on a record with any boolean that is false, which both take for the rule's result.
"""

import json

PII, NUMBER = {"confluent:tags": ["PII"]}, {"confluent:tags": ["NUMBER"]}

_ADDRESS = [{"name": "zip", "type": "string", **PII}, {"name": "floor", "type": "int", **NUMBER}]
_AVRO_FIELDS = [
    {"name": "id", "type": "long"},
    {"name": "age", "type": "int", **NUMBER},
    {"name": "price", "type": "double"},
    {"name": "name", "type": "string", **PII},
    {"name": "paid", "type": "boolean"},
    {"name": "labels", "type": {"type": "array", "items": "string"}, **PII},
    {"name": "counts", "type": {"type": "map", "values": "long"}},
    {"name": "note", "type": ["null", "string"], "default": None, **PII},
    {"name": "address", "type": {"type": "record", "name": "Address", "fields": _ADDRESS}},
]
_PROPERTIES = {
    "id": {"type": "integer"},
    "age": {"type": "integer", **NUMBER},
    "price": {"type": "number"},
    "name": {"type": "string", **PII},
    "paid": {"type": "boolean"},
    "labels": {"type": "array", "items": {"type": "string"}, **PII},
    "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
    "note": {"type": "string", **PII},
    "address": {
        "type": "object",
        "properties": {"zip": {"type": "string", **PII}, "floor": {"type": "integer", **NUMBER}},
    },
}
SCHEMAS = {
    "AVRO": json.dumps({"type": "record", "name": "Person", "fields": _AVRO_FIELDS}),
    "JSON": json.dumps({"title": "Person", "type": "object", "properties": _PROPERTIES}),
    "PROTOBUF": """
        syntax = "proto3";
        import "confluent/meta.proto";
        message Person {
          int64 id = 1;
          int32 age = 2 [(confluent.field_meta).tags = "NUMBER"];
          double price = 3;
          string name = 4 [(confluent.field_meta).tags = "PII"];
          bool paid = 5;
          repeated string labels = 6 [(confluent.field_meta).tags = "PII"];
          map<string, int64> counts = 7;
          optional string note = 8 [(confluent.field_meta).tags = "PII"];
          Address address = 9;
        }
        message Address {
          string zip = 1 [(confluent.field_meta).tags = "PII"];
          int32 floor = 2 [(confluent.field_meta).tags = "NUMBER"];
        }
    """,
}
_WORDS = ("", "a", "ab", "Ann", "bob", "12345", "é", "a@b.co", "x y")


def random_record(random, rule):
    record = {
        "id": random.choice([0, 1, -1, 7, 2**40, 2**63 - 1]),
        "age": random.choice([0, 3, 17, 18, 19, 65, -2]),
        "price": random.choice([0.0, 0.5, -1.5, 9.99, 100.25]),
        "name": random.choice(_WORDS),
        "paid": rule["type"] == "CEL_FIELD" or random.random() < 0.5,
        "labels": random.sample(_WORDS, random.randrange(4)),
        "counts": {key: random.randrange(-1, 20) for key in random.sample("abc", random.randrange(4))},
        "address": {"zip": random.choice(_WORDS), "floor": random.randrange(-1, 20)},
    }
    has_note = random.random() < 0.7 or "size(value)" in rule["expr"] or "size(message.note)" in rule["expr"]
    return record | ({"note": random.choice(_WORDS)} if has_note else {})


def random_rule(random):
    """A condition, as the API takes it. It is well typed, but it can fail: on a zero, an index, a key or a null."""
    rule = {"name": "check", "kind": "CONDITION", "mode": random.choice(["WRITE", "WRITEREAD"]), "type": "CEL"}
    numbers = ["message.id", "message.age", "message.address.floor", "message.counts['a']", "size(message.labels)"]
    texts = ["message.name", "message.address.zip", "message.note", "message.labels[0]"]
    facts = ["message.paid", "'b' in message.counts", "message.price > 0.5", "message.price * 2.0 <= 19.98"]
    facts += ["message.labels.all(x, size(x) > 1)", "message.labels.exists(x, x == message.name)"]
    if random.random() < 0.4:
        tag = random.choice(["PII", "NUMBER"])
        rule |= {"type": "CEL_FIELD", "tags": [tag]}
        numbers, texts = (["size(value)"], ["value"]) if tag == "PII" else (["value"], [])
        facts = ["name != 'note'", "name == 'zip'", "name == 'age'", f"'{tag}' in tags", "typeName == 'STRING'"]

    def number(depth):
        if depth and random.random() < 0.4:
            return f"({number(depth - 1)} {random.choice('+-*/%')} {number(depth - 1)})"
        return random.choice([*numbers, *numbers, f"size({text()})", str(random.choice([0, 1, 2, 18]))])

    def text():
        return random.choice([*texts, *texts, repr(random.choice(_WORDS))])

    def truth(depth):
        if depth and random.random() < 0.7:
            one, other, third = (truth(depth - 1) for _ in range(3))
            shapes = f"({one} && {other})", f"({one} || {other})", f"!({one})", f"({one} ? {other} : {third})"
            return random.choice(shapes)
        comparison = random.choice(["<", "<=", "==", "!=", ">=", ">"])
        return random.choice(
            [
                random.choice(facts),
                f"{number(2)} {comparison} {number(1)}",
                f"{number(0)} in [0, 1, 18]",
                f"{text()} {comparison} {text()}",
                f"{text()}.{random.choice(['startsWith', 'endsWith', 'contains'])}({random.choice(_WORDS)!r})",
                f"{text()}.matches({random.choice(['^[a-z]+$', '^[0-9]{5}$', '^.*@.*$'])!r})",
            ]
        )

    return rule | {"expr": f"{random.choice(facts)} ; {truth(2)}" if random.random() < 0.3 else truth(2)}
