"""Schemas as people write them: indented, nested, with enums and lists. A version adds a field in the middle."""

import json

GROUP = 10
"""Fields in each nested record."""


def _groups(fields, added):
    """The names of each nested record's fields."""
    groups = [[f"value_{number}" for number in range(GROUP)] for _ in range(max(fields // GROUP, 1))]
    groups[len(groups) // 2] += added
    return groups


def _avro_type(group, place):
    if place == 1:
        return {"type": "enum", "name": f"State{group}", "symbols": ["UNKNOWN", "OPEN", "DONE"], "default": "UNKNOWN"}
    return {2: {"type": "array", "items": "long"}, 3: {"type": "int", "logicalType": "date"}}.get(place, "string")


def avro(fields, added=(), only=None):
    parts = []
    for number, names in enumerate(_groups(fields, added)):
        inner = [
            {"name": name, "type": ["null", _avro_type(number, place)], "default": None}
            for place, name in enumerate(names)
        ]
        parts.append({"name": f"part_{number}", "type": {"type": "record", "name": f"Part{number}", "fields": inner}})
    own = [{"name": "age", "type": "int"}, {"name": "email", "type": "string"}]
    record = {"type": "record", "name": "Event", "namespace": "shop", "fields": own + _chosen(parts, only)}
    return json.dumps(record, indent=2)


def avro_idl(fields, added=()):
    records, own = [], ["int age;", "string email;"]
    for number, names in enumerate(_groups(fields, added)):
        lines = "".join(f"    /** The {name}. */\n    string? {name} = null;\n" for name in names)
        records.append(f"  record Part{number} {{\n{lines}  }}\n")
        own.append(f"Part{number} part_{number};")
    return f'@namespace("shop")\nprotocol Shop {{\n{"".join(records)}  record Event {{ {" ".join(own)} }}\n}}\n'


def json_schema(fields, added=(), only=None):
    kinds = {1: {"enum": ["OPEN", "DONE"]}, 2: {"type": "array", "items": {"type": "integer"}}}
    closed = {"additionalProperties": False} if only is None else {}
    definitions = {}
    for number, names in _chosen(list(enumerate(_groups(fields, added))), only):
        properties = {name: kinds.get(place, {"type": "string"}) for place, name in enumerate(names)}
        definitions[f"part_{number}"] = {"type": "object", "properties": properties} | closed
    properties = {"age": {"type": "integer"}, "email": {"type": "string"}}
    properties |= {name: {"$ref": f"#/definitions/{name}"} for name in definitions}
    return json.dumps({"type": "object", "properties": properties, "definitions": definitions} | closed, indent=2)


def protobuf(fields, added=(), only=None):
    own, parts = ["  int32 age = 1;\n  string email = 2;\n"], []
    for number, names in _chosen(list(enumerate(_groups(fields, added))), only):
        kinds = {1: "State", 2: "repeated int64"}
        lines = "".join(f"  {kinds.get(place, 'string')} {name} = {place + 1};\n" for place, name in enumerate(names))
        parts.append(f"// One part.\nmessage Part{number} {{\n{lines}}}\n")
        own.append(f"  Part{number} part_{number} = {number + 3};\n")
    head = 'syntax = "proto3";\npackage shop;\n'
    return f"{head}message Event {{\n{''.join(own)}}}\nenum State {{ UNKNOWN = 0; OPEN = 1; }}\n{''.join(parts)}"


def _chosen(parts, only):
    """A consumer reads only one."""
    return parts if only is None else [parts[only % len(parts)]]


WRITERS = {"AVRO": avro, "JSON": json_schema, "PROTOBUF": protobuf}
