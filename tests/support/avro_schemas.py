"""Avro schemas for tests: written briefly, made at random, changed at random, and read by Apache's library."""

import copy
import io
import itertools
import json
import warnings
from dataclasses import dataclass, field

import avro.io
import avro.schema

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import InvalidSchema
from tests.support.properties import RANDOMS

PRIMITIVES = ["boolean", "int", "long", "float", "double", "bytes", "string"]
WORDS = ["id", "email", "price", "count", "city", "status", "note", "tags", "owner", "size"]
LOGICAL = [
    {"type": "int", "logicalType": "date"},
    {"type": "int", "logicalType": "time-millis"},
    {"type": "long", "logicalType": "time-micros"},
    {"type": "long", "logicalType": "timestamp-millis"},
    {"type": "long", "logicalType": "timestamp-micros"},
    {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 4},
    {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2},
]


def parse(data, **references):
    return AvroSchema.parse(json.dumps(data), references)


def record(name="Order", /, **fields):
    """A field is a type, or a tuple of a type and its default."""
    rows = [
        {"name": key, "type": value[0], "default": value[1]}
        if isinstance(value, tuple)
        else {"name": key, "type": value}
        for key, value in fields.items()
    ]
    return {"type": "record", "name": name, "fields": rows}


def enum(*symbols, name="Status", **rest):
    return {"type": "enum", "name": name, "symbols": list(symbols), **rest}


def array(items):
    return {"type": "array", "items": items}


def fixed(size, name="Hash", **rest):
    return {"type": "fixed", "name": name, "size": size, **rest}


def decimal(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def apache_read(data, writer, reader=None):
    """Raises if Apache's library cannot read all of `data`."""
    with warnings.catch_warnings(action="ignore"):
        schemas = [avro.schema.parse(schema.render("resolved")) for schema in (writer, reader or writer)]
    stream = io.BytesIO(data)
    value = avro.io.DatumReader(*schemas).read(avro.io.BinaryDecoder(stream))
    assert stream.tell() == len(data)
    return value


def patched(document, patch):
    holder = {"": copy.deepcopy(document)}
    for step in patch:
        *parents, last = step["path"].split("/")
        target = holder
        for key in parents:
            target = target[int(key) if isinstance(target, list) else key]
        key = int(last) if isinstance(target, list) and last != "-" else last
        if step["op"] == "remove":
            del target[key]
        elif step["op"] == "add" and isinstance(target, list):
            target.insert(len(target) if key == "-" else key, step["value"])
        else:
            assert step["op"] == "add" or target[key] is not None
            target[key] = step["value"]
    return holder[""]


class Evolution:
    """Random schemas, and random changes to them. A changed schema may be invalid."""

    def __init__(self, random, *, logical=True):
        self.random, self.logical, self.numbers, self.named = random, logical, itertools.count(), []

    def root(self):
        return self.record(0) | self.random.choice([{}, {"namespace": "shop"}])

    def record(self, depth):
        name = f"R{next(self.numbers)}"
        fields = [self.field(word, depth + 1) for word in self.random.sample(WORDS, self.random.randint(1, 4))]
        if self.random.random() < 0.15:
            fields.append({"name": "next", "type": ["null", name], "default": None})
        self.named.append(name)
        return {"type": "record", "name": name, "fields": fields}

    def field(self, name, depth):
        node = self.type(depth)
        first = node[0] if isinstance(node, list) else node
        kind = first["type"] if isinstance(first, dict) else first
        defaults = {"null": None, "int": 7, "long": 7, "double": 1.5, "string": "x", "array": [], "map": {}}
        if kind in defaults and self.random.random() < 0.5:
            return {"name": name, "type": node, "default": defaults[kind]}
        return {"name": name, "type": node}

    def type(self, depth, *, in_union=False):
        kinds = ["primitive"] * 4 + ["enum", "fixed"] + ["logical"] * self.logical + ["name"] * bool(self.named)
        kind = self.random.choice(kinds + (["record", "array", "map"] + ["union"] * 3 * (not in_union)) * (depth < 3))
        if kind == "union":
            members = [self.type(depth + 1, in_union=True) for _ in range(self.random.randint(1, 3))]
            return ["null"] * self.random.randint(0, 1) + members
        if kind in ("array", "map"):
            return {"type": kind, "items" if kind == "array" else "values": self.type(depth + 1)}
        if kind == "enum":
            return enum(*self.random.sample("ABCD", 3), name=f"E{next(self.numbers)}")
        if kind == "fixed":
            return fixed(self.random.randint(1, 4), f"F{next(self.numbers)}")
        if kind == "record":
            return self.record(depth)
        return copy.copy(self.random.choice({"primitive": PRIMITIVES, "logical": LOGICAL, "name": self.named}[kind]))

    def changed(self, schema):
        schema = copy.deepcopy(schema)
        for _ in range(self.random.randint(1, 3)):
            self._change(self.random.choice(list(_objects(schema))))
        return schema

    def _change(self, part):
        random, roll = self.random, self.random.random()
        if "name" in part and roll < 0.2:
            if random.random() < 0.5:
                part["aliases"] = [part["name"]]
            part["name"] += "2"
        elif "fields" in part:
            if roll < 0.6 and part["fields"]:
                part["fields"].pop(random.randrange(len(part["fields"])))
            else:
                part["fields"].append(self.field(f"extra{next(self.numbers)}", 2))
        elif "symbols" in part:
            part["symbols"] = random.sample("ABCD", random.randint(2, 4))
            part.update(random.choice([{}, {"default": part["symbols"][0]}]))
        elif "size" in part:
            part["size"] += 1
        elif "logicalType" in part:
            part.update(random.choice(LOGICAL))
        else:
            key = next(key for key in ("items", "values", "type") if key in part)
            members = part[key] if isinstance(part[key], list) else [part[key]]
            wider, narrower = [*members, self.type(2, in_union=True)], members[1:] or members
            part[key] = random.choice([self.type(2), wider, narrower, members[0], random.choice(PRIMITIVES)])


def _objects(data):
    if isinstance(data, list):
        for item in data:
            yield from _objects(item)
    elif isinstance(data, dict):
        yield data
        for key in ("type", "fields", "items", "values"):
            yield from _objects(data.get(key))


@dataclass
class Change:
    """Two valid schemas, as JSON and parsed."""

    before: dict
    after: dict
    earlier: AvroSchema = field(repr=False)
    candidate: AvroSchema = field(repr=False)

    def directions(self):
        """Each direction, with its writer and its reader."""
        return [("backward", self.earlier, self.candidate), ("forward", self.candidate, self.earlier)]

    def compare(self, direction, *, explain=False):
        return self.candidate.compare(self.earlier, direction, explain=explain)


def random_change(random, *, logical=True):
    while True:
        evolution = Evolution(random, logical=logical)
        before = evolution.root()
        after = evolution.changed(before)
        try:
            return Change(before, after, parse(before), parse(after))
        except InvalidSchema:
            continue


def changes(*, logical=True):
    """A Hypothesis strategy."""
    return RANDOMS.map(lambda random: random_change(random, logical=logical))
