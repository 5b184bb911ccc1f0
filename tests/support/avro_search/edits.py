"""Random schemas and edits. Few names are drawn from, so that names, aliases and namespaces collide.

A schema is a graph of dicts, in which a named type that is used twice is one object. `written` makes JSON of it.
"""

import copy

FIELDS, NAMES, SPACES = "abcde", "PQRST", ["shop", "shop", "v1", "v2", ""]
PLAIN = ["boolean", "int", "long", "float", "double", "bytes", "string"]
CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."

# Each annotated type, with what its stored values mean.
ANNOTATED = [
    ("int", {"logicalType": "date"}, "days"),
    ("int", {"logicalType": "time-millis"}, "time 3"),
    ("long", {"logicalType": "time-micros"}, "time 6"),
    ("long", {"logicalType": "timestamp-millis"}, "instant 3"),
    ("long", {"logicalType": "timestamp-micros"}, "instant 6"),
    ("long", {"logicalType": "local-timestamp-micros"}, "local 6"),
    ("string", {"logicalType": "uuid"}, "uuid"),
    ("bytes", {"logicalType": "big-decimal"}, "big-decimal"),
    ("bytes", {"logicalType": "decimal", "precision": 9, "scale": 2}, "decimal 2"),
    ("bytes", {"logicalType": "decimal", "precision": 12, "scale": 2}, "decimal 2"),
    ("bytes", {"logicalType": "decimal", "precision": 9, "scale": 4}, "decimal 4"),
    ("bytes", {"connect.name": f"{CONNECT}Decimal", "connect.parameters": {"scale": "2"}}, "decimal 2"),
    ("bytes", {"connect.name": f"{CONNECT}Decimal", "connect.parameters": {"scale": "4"}}, "decimal 4"),
    ("long", {"connect.name": f"{CONNECT}Timestamp", "logicalType": "timestamp-millis"}, "instant 3"),
    ("long", {"connect.name": f"{DEBEZIUM}time.Timestamp"}, "instant 3"),
    ("long", {"connect.name": f"{DEBEZIUM}time.NanoTimestamp"}, "instant 9"),
    ("long", {"connect.name": f"{DEBEZIUM}time.MicroTime"}, "time 6"),
    ("int", {"connect.name": f"{DEBEZIUM}time.Date"}, "days"),
    ("int", {"connect.name": f"{DEBEZIUM}time.Year"}, "years"),
    ("string", {"connect.name": f"{DEBEZIUM}data.Json"}, "json"),
    ("string", {"connect.name": f"{DEBEZIUM}data.Uuid"}, "uuid"),
    ("int", {"connect.type": "int8"}, None),
    ("int", {"connect.type": "int16"}, None),
]
DEFAULTS = {
    "null": [None],
    "boolean": [True, False],
    "int": [0, 7, -1],
    "long": [0, 7, 2**40],
    "float": [1.5],
    "double": [1.5],
    "string": ["", "x"],
    "bytes": ["", "x", "x", "€"],
    "fixed": ["ab", "ab", ""],
    "enum": ["A", "B", "Z"],
    "array": [[]],
    "map": [{}],
    "record": [{}],
}


def full_name(node):
    return f"{node['namespace']}.{node['name']}".lstrip(".")


def branches(node):
    return node["branches"] if node["type"] == "union" else [node]


def nodes(root):
    found = [root]
    for node in found:
        inner = [field["of"] for field in node.get("fields", ())] + node.get("branches", [])
        for child in inner + ([node["of"]] if "of" in node else []):
            if not any(child is one for one in found):
                found.append(child)
    return found


def written(node, defined):
    """Raises `ValueError` for a graph that JSON cannot express."""
    kind = node["type"]
    if kind == "union":
        return [written(branch, defined) for branch in node["branches"]]
    if kind in ("array", "map"):
        return {"type": kind, "items" if kind == "array" else "values": written(node["of"], defined)}
    if "name" not in node:
        return {"type": kind, **node["props"]} if node.get("props") else kind
    if full_name(node) in defined:
        if defined[full_name(node)] is not node or not node["namespace"]:
            raise ValueError(full_name(node))
        return full_name(node)
    defined[full_name(node)] = node
    data = dict(node)
    for field in node.get("fields", ()):
        # Java's parser fails on a record's default inside that record.
        if field.get("default") == {} and any(one is node for one in nodes(field["of"])):
            raise ValueError(field["name"])
    if kind == "record":
        data["fields"] = [
            {key: value for key, value in field.items() if key != "of"} | {"type": written(field["of"], defined)}
            for field in node["fields"]
        ]
    return data


class Editor:
    def __init__(self, dice):
        self.dice, self.named = dice, []

    def pair(self):
        before = self.define("record", 0)
        # Half of the earlier versions have a past of their own, such as aliases.
        for _ in range(self.dice.choice([0, 0, 1, 2])):
            self.edit(before)
        after = copy.deepcopy(before)
        for _ in range(self.dice.choice([1, 1, 2, 2, 3])):
            self.edit(after)
        return before, after

    def define(self, kind, depth):
        dice = self.dice
        node = {"type": kind, "name": dice.choice(NAMES), "namespace": dice.choice(SPACES)}
        if kind == "record":
            node["fields"] = [self.field(name, depth + 1) for name in dice.sample(FIELDS, dice.randint(1, 3))]
            if dice.random() < 0.1:
                more = dice.choice([self.union([{"type": "null"}, node]), {"type": "array", "of": node}])
                node["fields"].append({"name": "more", "of": more})
        else:
            node |= {"symbols": dice.sample("ABC", 2)} if kind == "enum" else {"size": 2}
        self.named.append(node)
        return node

    def field(self, name, depth, defaulted=0.4):
        field = {"name": name, "of": self.type(depth)}
        if self.dice.random() < defaulted:
            field["default"] = self.dice.choice(DEFAULTS[self.dice.choice(branches(field["of"]))["type"]])
        return field

    def type(self, depth, *, in_union=False):
        kinds = ["plain"] * 3 + ["annotated"] * 2 + ["enum", "fixed"] + ["again"] * bool(self.named)
        if depth < 3:
            kinds += ["record"] * 4 if in_union else ["record", "array", "map", "union", "union", "union"]
        kind = self.dice.choice(kinds)
        if kind == "union":
            members = [self.type(depth, in_union=True) for _ in range(self.dice.randint(1, 2))]
            if "name" in members[0] and self.dice.random() < 0.3:
                members.append(members[0] | {"namespace": self.dice.choice(SPACES)})
                if "fields" in members[-1]:
                    members[-1]["fields"] = [dict(field) for field in members[-1]["fields"]]
            return self.union([{"type": "null"}] * self.dice.randint(0, 1) + members)
        if kind in ("array", "map"):
            return {"type": kind, "of": self.type(depth + 1)}
        if kind == "annotated":
            return self.annotated(ANNOTATED)
        if kind == "again":
            return self.dice.choice(self.named)
        return {"type": self.dice.choice(PLAIN)} if kind == "plain" else self.define(kind, depth)

    def annotated(self, choices):
        kind, props, sense = self.dice.choice(choices)
        return {"type": kind, "props": props, "sense": sense}

    def union(self, members):
        return {"type": "union", "branches": members}

    def edit(self, root):
        found = nodes(root)
        self.named = [node for node in found if "name" in node]
        node = self.dice.choice(self.dice.choice([found, self.named]))
        if "name" in node and self.dice.random() < 0.4:
            self.edit_name(node)
        elif "fields" in node:
            self.edit_fields(node["fields"])
        elif "symbols" in node:
            node["symbols"] = self.dice.sample("ABC", self.dice.randint(2, 3))
            node.pop("default", None)
            node |= self.dice.choice([{}, {"default": node["symbols"][0]}])
        elif "size" in node:
            node["size"] = self.dice.randint(1, 3)
        elif "branches" in node:
            members = node["branches"]
            extra = self.type(2, in_union=True)
            node["branches"] = self.dice.choice(
                [members[::-1], [*members, extra], [extra, *members], members[1:] or members]
            )
        elif "of" in node:
            node["of"] = self.type(2)
        elif node["type"] != "null":
            near = self.annotated([row for row in ANNOTATED if row[0] == node["type"]] or ANNOTATED)
            choices = [near, near, self.annotated(ANNOTATED), {"type": node["type"]}, {"type": self.dice.choice(PLAIN)}]
            node.clear()
            node |= self.dice.choice(choices)

    def edit_name(self, node):
        dice, former = self.dice, full_name(node)
        node |= dice.choice([{}, {"name": dice.choice(NAMES)}, *[{"namespace": dice.choice(SPACES)}] * 2])
        alias = dice.choice([None, None, former, former, former.rpartition(".")[2], full_name(dice.choice(self.named))])
        if alias and alias != full_name(node):
            node["aliases"] = list(dict.fromkeys([*node.get("aliases", []), alias]))

    def edit_fields(self, fields):
        dice, roll = self.dice, self.dice.random()
        field = dice.choice(fields)
        if roll < 0.3:
            fields.insert(dice.randint(0, len(fields)), self.field(dice.choice(FIELDS), 2, defaulted=0.8))
        elif roll < 0.4:
            fields.append(field | {"name": dice.choice(FIELDS), "aliases": [field["name"]]})
        elif roll < 0.5 and len(fields) > 1:
            fields[:] = [one for one in fields if one is not field]
        elif roll < 0.75:
            field |= {"name": dice.choice(FIELDS), "aliases": [field["name"]] * (dice.random() < 0.8)}
        elif roll < 0.85:
            field["aliases"] = [dice.choice(FIELDS)]
        else:
            members = branches(field["of"])
            field["of"] = dice.choice([self.union([{"type": "null"}, *members]), members[-1], self.type(2)])
