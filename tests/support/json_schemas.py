"""Random JSON Schemas, edits of them, and values, over a vocabulary small enough for them to meet often."""

import copy

from tests.support.properties import RANDOMS

DIALECTS = {
    4: "http://json-schema.org/draft-04/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
NAMES = ["id", "name", "x_tag", "size"]
SCALARS = [None, True, False, 0, 1, 2, 3, 6, 10, -4, 0.5, 2.5, "", "a", "ab", "abc", "A1", "12", "hello world"]
PATTERNS = ["^[a-z]+$", "^a", "[0-9]", "^.{2,3}$"]
TYPES = ["string", "integer", "number", "boolean", "null", "object", "array"]


class Schemas:
    def __init__(self, random, draft):
        self.random, self.draft = random, draft

    def document(self):
        shared = {"shared": self.schema(1, refer=False)}
        return {"$schema": DIALECTS[self.draft], **self.typed("object", 3), "definitions": shared}

    def schema(self, depth, *, refer=True):
        roll = self.random.random()
        if roll < 0.06 and refer:
            return {"$ref": "#/definitions/shared"}
        if roll < 0.14:
            return {"enum": self.random.sample(SCALARS[3:], self.random.randint(1, 4))}
        if roll < 0.3 and depth:
            keyword = self.random.choice(["anyOf", "anyOf", "oneOf", "allOf"])
            return {keyword: [self.schema(depth - 1, refer=refer) for _ in range(self.random.randint(1, 3))]}
        return self.typed(self.random.choice(TYPES if depth else TYPES[:5]), depth, refer=refer)

    def typed(self, name, depth, *, refer=True):
        schema = {"type": [name, "null"] if name != "null" and self.random.random() < 0.15 else name}
        if name == "object":
            names = self.random.sample(NAMES, self.random.randint(1, 3))
            schema["properties"] = {each: self.schema(depth - 1, refer=refer) for each in names}
            if refer and self.random.random() < 0.08:
                schema["properties"]["next"] = {"$ref": "#"}
        for _ in range(self.random.randint(0, 2)):
            schema.update(self.rule(name, depth, refer=refer))
        return schema

    def rule(self, name, depth, *, refer=True):
        pick, small = self.random.choice, self.random.randint(0, 4)
        modern = self.draft == 2020

        def inner():
            return self.schema(max(depth - 1, 0), refer=refer)

        def fragment():
            return pick([{"required": [pick(NAMES)]}, {"properties": {pick(NAMES): inner()}}])

        if name == "string":
            return pick([{"minLength": small}, {"maxLength": small}, {"pattern": pick(PATTERNS)}])
        if name in ("integer", "number"):
            exclusive = {"maximum": small, "exclusiveMaximum": True} if self.draft == 4 else {"exclusiveMinimum": small}
            return pick([{"minimum": small}, {"maximum": small + 2}, {"multipleOf": pick([2, 3, 0.5])}, exclusive])
        if name == "array":
            tuple_rules = {"prefixItems" if modern else "items": [inner() for _ in range(pick([1, 2]))]}
            rules = [{"items": inner()}] * 3 + [{"minItems": small}, {"maxItems": small}, {"uniqueItems": True}]
            rules += [tuple_rules, tuple_rules | {"items" if modern else "additionalItems": False}]
            return pick(rules + [{"contains": inner()}] * (self.draft > 4))
        if name != "object":
            return {}
        rules = [{"additionalProperties": False}] * 4 + [{"required": self.random.sample(NAMES, pick([1, 2]))}] * 3
        rules += [{"additionalProperties": inner()}, {"patternProperties": {pick(["^x_", "^s", "e$"]): inner()}}]
        rules += [{"minProperties": small}, {"maxProperties": small}, {"not": fragment()}]
        rules += [{"dependentRequired" if modern else "dependencies": {pick(NAMES): [pick(NAMES)]}}]
        rules += [{pick(["allOf", "anyOf", "oneOf"]): [fragment(), fragment()]}]
        if self.draft > 4:
            rules += [
                {"if": fragment(), pick(["then", "else"]): fragment()},
                {"propertyNames": {"maxLength": 2 + small}},
            ]
        return pick(rules + [{"unevaluatedProperties": False}] * 2 * modern)

    def edited(self, document):
        document = copy.deepcopy(document)
        for _ in range(self.random.randint(1, 2)):
            schema = self.random.choice([each for each in _subschemas(document) if "$ref" not in each])
            name = schema.get("type", "string")
            removable = sorted(schema.keys() - {"$schema", "definitions", "maximum"})
            roll = self.random.random()
            if roll < 0.25 and removable:
                del schema[self.random.choice(removable)]
            elif roll < 0.45 and schema.get("properties"):
                member = self.random.choice(NAMES)
                if schema["properties"].pop(member, None) is None:
                    schema["properties"][member] = self.schema(1, refer=False)
            elif roll < 0.6:
                schema["type"] = self.random.sample(TYPES, self.random.randint(1, 2))
            elif "enum" in schema:
                schema["enum"] = self.random.sample(SCALARS[3:], self.random.randint(1, 8))
            else:
                schema.update(self.rule(name if isinstance(name, str) else name[0], 1, refer=False))
        return document

    def value(self, schema, root, depth=4):
        """Shaped like the schema, so that it is often valid."""
        pick = self.random.choice
        if not isinstance(schema, dict) or not depth:
            return pick(SCALARS)
        if "$ref" in schema:
            return self.value(root if schema["$ref"] == "#" else root["definitions"]["shared"], root, depth - 1)
        if "enum" in schema:
            return pick(schema["enum"])
        if "type" not in schema and (branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
            return self.value(pick(branches), root, depth)
        name = schema.get("type", TYPES)
        name = name if isinstance(name, str) else pick(name)
        if name == "object":
            declared = schema.get("properties", {})
            names = [each for each in [*NAMES, "next"] if self.random.random() < (0.5 if each in declared else 0.15)]
            return {
                each: self.value(declared.get(each, {}), root, depth - 1) for each in names + schema.get("required", [])
            }
        if name == "array":
            items = schema.get("prefixItems") or schema.get("items", {})
            items = items if isinstance(items, list) else [items]
            return [
                self.value(items[index % len(items)], root, depth - 1) for index in range(self.random.randint(0, 4))
            ]
        kinds = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "null": (type(None),)}
        return pick([each for each in SCALARS if type(each) in kinds[name]])


def _subschemas(schema):
    if not isinstance(schema, dict):
        return
    yield schema
    for keyword, rule in schema.items():
        if keyword in ("properties", "patternProperties", "definitions"):
            rule = list(rule.values())
        if keyword not in ("enum", "dependencies", "dependentRequired"):
            for child in rule if isinstance(rule, list) else [rule]:
                yield from _subschemas(child)


def random_pair(random, draft):
    """A schema, and an edit of it."""
    schemas = Schemas(random, draft)
    old = schemas.document()
    return old, schemas.edited(old)


def pairs(draft):
    """A Hypothesis strategy."""
    return RANDOMS.map(lambda random: random_pair(random, draft))
