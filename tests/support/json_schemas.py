"""Random JSON Schemas, edits of them, and values, over a vocabulary small enough for them to meet often."""

import copy

from tests.support.properties import RANDOMS

DIALECTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
NAMES = ["id", "name", "x_tag", "size"]
SCALARS = [None, True, False, 0, 1, 2, 3, 6, 10, -4, 0.5, 2.5, "", "a", "ab", "abc", "A1", "12", "hello world"]
WHOLE_FRACTIONS = [0.0, 1.0, 2.0, 6.0]
PATTERNS = ["^[a-z]+$", "^a", "[0-9]", "^.{2,3}$"]
TYPES = ["string", "integer", "number", "boolean", "null", "object", "array"]
REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}

_STRUCTURE = {"$schema", "$id", "$dynamicAnchor", "$recursiveAnchor", "definitions", "$defs", "default", *REFERENCES}
_KINDS = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "null": (type(None),)}


class Schemas:
    def __init__(self, random, draft):
        self.random, self.draft = random, draft
        self.section = "$defs" if draft >= 2019 else "definitions"

    def document(self):
        if self.draft >= 2019 and self.random.random() < 0.2:
            return self.extension()
        top = self.typed(self.random.choice(["object"] * 4 + ["array"]), 3)
        return {"$schema": DIALECTS[self.draft], **top, self.section: {"shared": self.schema(1, refer=False)}}

    def extension(self):
        """A schema that extends another, and may stand in for it where that one refers to an anchor."""
        base = {"$id": "base", **self.typed("object", 1, refer=False)}
        top = {"$schema": DIALECTS[self.draft], "$id": "https://example.test/top", "$ref": "base"}
        top |= self.rule("object", 1, refer=False) | {"$defs": {"base": base}}
        anchor, link = ({"$recursiveAnchor": True}, {"$recursiveRef": "#"})
        holders = [base, top]
        if self.draft == 2020:
            anchor, link = ({"$dynamicAnchor": "it"}, {"$dynamicRef": "#it"})
            if self.random.random() < 0.5:
                holders = [{}, self.schema(1, refer=False)]
                base["$defs"], top["$defs"]["shared"] = {"any": holders[0]}, holders[1]
        for holder in holders[: self.random.choice([1, 2, 2, 2])]:
            holder.update(anchor)
        base["properties"]["next"] = self.random.choice([link, {"type": "array", "items": link}])
        return top

    def schema(self, depth, *, refer=True):
        roll = self.random.random()
        if roll < 0.06 and refer:
            beside = self.rule(self.random.choice(TYPES), 0, refer=False) if self.draft >= 2019 and roll < 0.02 else {}
            return {"$ref": f"#/{self.section}/shared", **beside}
        if roll < 0.14:
            values = self.random.sample([*SCALARS, [1], {"id": 2}], self.random.randint(1, 4))
            return {"const": values[0]} if self.draft > 4 and roll > 0.12 else {"enum": values}
        if roll < 0.3 and depth:
            keyword = self.random.choice(["anyOf", "anyOf", "oneOf", "allOf"])
            return {keyword: [self.schema(depth - 1, refer=refer) for _ in range(self.random.randint(1, 3))]}
        if roll < 0.32 and depth:
            return {"not": self.schema(depth - 1, refer=refer)}
        return self.typed(self.random.choice(TYPES if depth else TYPES[:5]), depth, refer=refer)

    def typed(self, name, depth, *, refer=True):
        schema = {"type": [name, "null"] if name != "null" and self.random.random() < 0.15 else name}
        if name == "object":
            names = self.random.sample(NAMES, self.random.randint(1, 3))
            schema["properties"] = {each: self.schema(depth - 1, refer=refer) for each in names}
            if refer and self.random.random() < 0.08:
                schema["properties"]["next"] = {"$ref": "#"}
        elif self.random.random() < 0.15:
            schema["default"] = self.value(schema, {})
        for _ in range(self.random.randint(0, 2)):
            schema.update(self.rule(name, depth, refer=refer))
        if self.draft >= 2019 and name in ("object", "array") and self.random.random() < 0.3:
            keyword = "unevaluatedProperties" if name == "object" else "unevaluatedItems"
            schema[keyword] = self.random.choice([False, False, self.schema(0, refer=False)])
        return schema

    def rule(self, name, depth, *, refer=True):
        pick, small = self.random.choice, self.random.randint(0, 4)

        def inner():
            if self.draft > 4 and self.random.random() < 0.05:
                return pick([True, False])
            return self.schema(max(depth - 1, 0), refer=refer)

        if name == "string":
            return pick([{"minLength": small}, {"maxLength": small}, {"pattern": pick(PATTERNS)}, {"format": "email"}])
        if name in ("integer", "number"):
            bound = pick(["Minimum", "Maximum"])
            exclusive = {f"exclusive{bound}": small}
            if self.draft == 4:
                exclusive = {bound.lower(): small, f"exclusive{bound}": True}
            return pick([{"minimum": small}, {"maximum": small + 2}, {"multipleOf": pick([1, 2, 3, 0.5])}, exclusive])
        if name in ("array", "object"):
            return pick((self._array_rules if name == "array" else self._object_rules)(inner, small))()
        return {}

    def _array_rules(self, inner, small):
        pick = self.random.choice
        prefix, rest = ("prefixItems", "items") if self.draft == 2020 else ("items", "additionalItems")

        def fragment():
            return {prefix: [inner() for _ in range(pick([1, 2]))]}

        def uniform():
            # Beside `additionalItems`, `jsonschema` raises on true or false here.
            items = inner()
            return {"items": {"allOf": [items]} if type(items) is bool and self.draft < 2020 else items}

        rules = [uniform] * 3 + [fragment, lambda: fragment() | {rest: pick([False, inner()])}]
        rules += [lambda: pick([{"minItems": small}, {"maxItems": small}, {"uniqueItems": True}])] * 3
        rules += [lambda: {"contains": inner()}] * (self.draft > 4)
        if self.draft >= 2019:
            rules += [lambda: {"contains": inner(), pick(["minContains", "maxContains"]): small}]
            rules += [lambda: {"unevaluatedItems": pick([False, inner()])}]
        return rules + self._combining_rules(fragment)

    def _object_rules(self, inner, small):
        pick, modern = self.random.choice, self.draft >= 2019

        def fragment():
            name = pick(NAMES)
            declared = {"properties": {name: inner()}}
            by_pattern = {"patternProperties": {pick(["^x_", "^s", "e$"]): inner()}}
            return pick([{"required": [name]}, declared, declared, declared | {"required": [name]}, by_pattern])

        rules = [lambda: {"additionalProperties": False}] * 3 + [lambda: {"additionalProperties": inner()}]
        rules += [lambda: {"required": self.random.sample(NAMES, pick([1, 2]))}] * 3
        rules += [lambda: {"patternProperties": {pick(["^x_", "^s", "e$"]): inner()}}]
        rules += [lambda: {pick(["minProperties", "maxProperties"]): small}, lambda: {"not": fragment()}]
        rules += [lambda: {"dependentRequired" if modern else "dependencies": {pick(NAMES): [pick(NAMES)]}}]
        rules += [lambda: {"dependentSchemas" if modern else "dependencies": {pick(NAMES): fragment()}}]
        rules += [lambda: {"propertyNames": {"maxLength": 2 + small}}] * (self.draft > 4)
        rules += [lambda: {"unevaluatedProperties": pick([False, False, inner()])}] * modern
        return rules + self._combining_rules(fragment) * 2

    def _combining_rules(self, fragment):
        pick = self.random.choice

        def conditional():
            return {keyword: fragment() for keyword in ("if", *pick([["then"], ["else"], ["then", "else"]]))}

        rules = [lambda: {pick(["allOf", "anyOf", "oneOf"]): [fragment(), fragment()]}]
        return rules + [conditional] * (self.draft >= 7)

    def edited(self, document):
        document = copy.deepcopy(document)
        if self.draft <= 7 and self.random.random() < 0.06 and "exclusive" not in str(document):
            return document | {"$schema": DIALECTS[7]}
        for _ in range(self.random.randint(1, 2)):
            editable = [each for each in _subschemas(document) if "$ref" not in each or self.draft >= 2019]
            self._edit(self.random.choice(editable))
        return document

    def _edit(self, schema):
        name = schema.get("type", "object" if {"properties", "required", "$id"} & schema.keys() else "string")
        removable = sorted(schema.keys() - _STRUCTURE - ({"minimum", "maximum"} if self.draft == 4 else set()))
        branches = schema.get("anyOf") or schema.get("oneOf")
        roll = self.random.random()
        if roll < 0.25 and removable:
            del schema[self.random.choice(removable)]
        elif roll < 0.45 and schema.get("properties"):
            member = self.random.choice(NAMES)
            if schema["properties"].pop(member, None) is None:
                schema["properties"][member] = self.schema(1, refer=False)
        elif roll < 0.6 and branches:
            branches[self.random.randint(1, len(branches)) :] = [self.schema(1, refer=False)][: roll < 0.5]
        elif roll < 0.6:
            schema["type"] = self.random.sample(TYPES, self.random.randint(1, 2))
        elif "enum" in schema:
            schema["enum"] = self.random.sample(SCALARS[3:], self.random.randint(1, 8))
        else:
            schema.update(self.rule(name if isinstance(name, str) else name[0], 1, refer=False))

    def value(self, schema, root, depth=4):
        """Shaped like the schema and some of what it combines, so that it is often valid."""
        pick = self.random.choice
        if not isinstance(schema, dict) or not depth:
            return pick(SCALARS)
        parts = self._some_parts(schema, root)

        def found(keyword):
            return [part[keyword] for part in parts if keyword in part]

        if listed := found("enum") or [[value] for value in found("const")]:
            value = pick(listed[0])
            return float(value) if type(value) is int and self.random.random() < 0.2 else value
        name = pick(found("type") or [TYPES])
        name = name if isinstance(name, str) else pick(name)
        if name == "object":
            declared = {key: child for each in self.shuffled(found("properties")) for key, child in each.items()}
            others = [{}, *found("additionalProperties"), *found("unevaluatedProperties")]
            others += [child for each in found("patternProperties") for child in each.values()]
            share = pick([0.2, 0.5, 0.9])
            names = [key for key in [*NAMES, "next"] if self.random.random() < (share if key in declared else 0.1)]
            names += [key for each in found("required") for key in each]
            return {key: self.value(declared.get(key) or pick(others), root, depth - 1) for key in names}
        if name == "array":
            prefix = pick([each for each in found("prefixItems") + found("items") if type(each) is list] or [[]])
            rest = [*found("items"), *found("additionalItems"), *found("unevaluatedItems"), *found("contains")]
            items = prefix + [pick(rest or [{}]) for _ in range(5)]
            return [self.value(item, root, depth - 1) for item in items[: self.random.randint(0, 5)]]
        values = [each for each in SCALARS if type(each) in _KINDS[name]]
        return pick(values + WHOLE_FRACTIONS * (name in ("integer", "number")))

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def _some_parts(self, schema, root):
        parts = [schema]
        for part in parts:
            inner = list(part.get("allOf", []))
            inner += [self.random.choice(part[keyword]) for keyword in ("anyOf", "oneOf") if keyword in part]
            optional = [part.get(keyword) for keyword in ("if", "then", "else")]
            optional += [*part.get("dependentSchemas", {}).values(), *part.get("dependencies", {}).values()]
            inner += [each for each in optional if self.random.random() < 0.5]
            if len(parts) < 20:
                inner += [self._target(part[keyword], root) for keyword in REFERENCES & part.keys()]
            parts += [each for each in inner if isinstance(each, dict)]
        return parts

    def _target(self, reference, root):
        if reference == "#":
            return root
        definitions = root[self.section]
        return definitions["base"] if reference == "base" else definitions.get("shared", root)


def _subschemas(schema):
    if not isinstance(schema, dict):
        return
    yield schema
    for keyword, rule in schema.items():
        if keyword in ("properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"):
            rule = list(rule.values())
        if keyword not in ("enum", "const", "default", "dependentRequired"):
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
