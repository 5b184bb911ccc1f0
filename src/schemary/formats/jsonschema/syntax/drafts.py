"""What each draft's keywords are, what they must hold, and how they are said in draft 2020-12."""

from typing import Any, NamedTuple

from schemary.formats.jsonschema.syntax.nodes import BARE_INTEGER, EVERY_TYPE, NUMBERS, TYPES, UNIONS, Types

DEFAULT_DRAFT = 7

META_SCHEMAS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
_DRAFTS = {uri.partition("://")[2].removesuffix("#"): draft for draft, uri in META_SCHEMAS.items()}
_DRAFTS["json-schema.org/schema"] = 4
_IGLU = "iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/"


class Keyword(NamedTuple):
    shape: str
    types: Types = EVERY_TYPE
    """The values that it constrains."""
    first: int = 4
    last: int = 2020


_STRING, _ARRAY, _OBJECT = TYPES["string"], TYPES["array"], TYPES["object"]

_KEYWORDS = {
    "title": Keyword("note"),
    "description": Keyword("note"),
    "format": Keyword("note", _STRING),
    "enum": Keyword("values"),
    "const": Keyword("value", first=6),
    "minLength": Keyword("count", _STRING),
    "maxLength": Keyword("count", _STRING),
    "pattern": Keyword("pattern", _STRING),
    "minimum": Keyword("number", NUMBERS),
    "maximum": Keyword("number", NUMBERS),
    "exclusiveMinimum": Keyword("number", NUMBERS),
    "exclusiveMaximum": Keyword("number", NUMBERS),
    "multipleOf": Keyword("number", NUMBERS),
    "items": Keyword("items", _ARRAY),
    "prefixItems": Keyword("schemas", _ARRAY, first=2020),
    "additionalItems": Keyword("schema", _ARRAY, last=2019),
    "unevaluatedItems": Keyword("schema", _ARRAY, first=2019),
    "minItems": Keyword("count", _ARRAY),
    "maxItems": Keyword("count", _ARRAY),
    "uniqueItems": Keyword("flag", _ARRAY),
    "contains": Keyword("schema", _ARRAY, first=6),
    "minContains": Keyword("count", _ARRAY, first=2019),
    "maxContains": Keyword("count", _ARRAY, first=2019),
    "properties": Keyword("map", _OBJECT),
    "patternProperties": Keyword("map", _OBJECT),
    "additionalProperties": Keyword("schema", _OBJECT),
    "unevaluatedProperties": Keyword("schema", _OBJECT, first=2019),
    "propertyNames": Keyword("schema", _OBJECT, first=6),
    "required": Keyword("names", _OBJECT),
    "minProperties": Keyword("count", _OBJECT),
    "maxProperties": Keyword("count", _OBJECT),
    "dependencies": Keyword("dependencies", _OBJECT, last=7),
    "dependentRequired": Keyword("dependencies", _OBJECT, first=2019),
    "dependentSchemas": Keyword("map", _OBJECT, first=2019),
    "allOf": Keyword("schemas"),
    "anyOf": Keyword("schemas"),
    "oneOf": Keyword("schemas"),
    "not": Keyword("schema"),
    "if": Keyword("schema", first=7),
    "then": Keyword("schema", first=7),
    "else": Keyword("schema", first=7),
    "$ref": Keyword("reference"),
    "$recursiveRef": Keyword("reference", first=2019, last=2019),
    "$dynamicRef": Keyword("reference", first=2020),
}

KEYWORDS = {
    draft: {name: keyword for name, keyword in _KEYWORDS.items() if keyword.first <= draft <= keyword.last}
    for draft in set(_DRAFTS.values())
}

IN_PLACE = frozenset({"$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"})
"""Keywords whose subschemas see the same value, and so bear on what counts as evaluated."""

CONTAINS = ("contains", "minContains", "maxContains")

INTRICATE = frozenset(
    {
        *("not", "if", "dependentRequired", "dependentSchemas", "contains"),
        *("patternProperties", "propertyNames", "minProperties", "maxProperties"),
        *("unevaluatedItems", "unevaluatedProperties"),
    }
)
"""Keywords that interact with their neighbours, so that a comparison keyword by keyword may see a false break."""


def shapes(draft: int, *, iglu: bool) -> dict[str, str]:
    """What each keyword of a draft must hold."""
    found = {name: keyword.shape for name, keyword in KEYWORDS[draft].items()}
    if draft == 4:
        # Confluent reads Iglu's schemas as draft 7, so registries hold both forms of them.
        found["exclusiveMinimum"] = found["exclusiveMaximum"] = "number or flag" if iglu else "flag"
    if draft == 2020:
        found["items"] = "schema"
    return found


def constrained_types(keyword: str) -> Types:
    if keyword == BARE_INTEGER:
        return TYPES["integer"]
    return _KEYWORDS[keyword].types if keyword in _KEYWORDS else EVERY_TYPE


def named_draft(uri: str) -> int | None:
    """The draft whose meta-schema is at `uri`."""
    return _DRAFTS.get(uri.partition("://")[2].removesuffix("#"))


def is_iglu(data: Any) -> bool:
    return type(data) is dict and _IGLU in str(data.get("$schema", ""))


def draft_of(data: Any) -> int:
    if type(data) is not dict or "$schema" not in data:
        return DEFAULT_DRAFT
    return 4 if is_iglu(data) else named_draft(str(data["$schema"])) or DEFAULT_DRAFT


def draft_within(raw: Any, outer: int) -> int:
    """From 2019-09 on, a subschema can name a draft of its own."""
    own = raw.get("$schema") if type(raw) is dict else None
    return (named_draft(own) or outer) if type(own) is str else outer


def modernize(rules: dict[str, Any]) -> None:
    """Restate rules as draft 2020-12 does, and drop those that say nothing."""
    if _ALWAYS_MODERN.issuperset(rules):
        return
    if type(rules.get("items")) is tuple:
        rules["prefixItems"] = rules.pop("items")
        if "additionalItems" in rules:
            rules["items"] = rules["additionalItems"]
    rules.pop("additionalItems", None)
    if "const" in rules:
        only = rules.pop("const")
        rules["enum"] = {key: value for key, value in only.items() if key in rules.get("enum", only)}
    restate_exclusive_flags(rules)
    if "multipleOf" in rules:
        rules["multipleOf"] = abs(rules["multipleOf"])
    for keyword in _EMPTY_SAYS_NOTHING & rules.keys():
        if not rules[keyword]:
            del rules[keyword]
    for keyword in _NEEDS.keys() & rules.keys():
        if _NEEDS[keyword] not in rules:
            del rules[keyword]
    if IN_PLACE.isdisjoint(rules):
        if "unevaluatedProperties" in rules:
            rules.setdefault("additionalProperties", rules.pop("unevaluatedProperties"))
        if "unevaluatedItems" in rules and "contains" not in rules:
            rules.setdefault("items", rules.pop("unevaluatedItems"))


def restate_exclusive_flags(rules: dict[str, Any]) -> None:
    """Draft 4's `"exclusiveMaximum": true` beside a `maximum`, as the number that later drafts have there."""
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if type(rules.get(exclusive)) is bool and rules.pop(exclusive) and inclusive in rules:
            rules[exclusive] = rules.pop(inclusive)


def spelling(raw: Any, keyword: str, draft: int) -> str:
    """The keyword under which a subschema as written holds, or would hold, a rule."""
    written = raw if type(raw) is dict else {}
    if keyword == BARE_INTEGER:
        return "type"
    if keyword == "items" and type(written.get("items")) is list:
        keyword = "additionalItems"
    if keyword not in written or keyword not in KEYWORDS[draft]:
        for other in _OTHER_SPELLINGS.get(keyword, ()):
            if other in KEYWORDS[draft] and (other in written or keyword not in KEYWORDS[draft]):
                return other
    return keyword


_ALWAYS_MODERN = frozenset(
    {"$ref", *UNIONS, "enum", "pattern", "maxLength", "minimum", "maximum", "properties", "additionalProperties"}
)
"""Most subschemas have only these, which `modernize` leaves alone."""
_EMPTY_SAYS_NOTHING = frozenset(
    {"minLength", "minItems", "minProperties", "multipleOf", "uniqueItems", "required", "allOf", "prefixItems"}
)
_NEEDS = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}
_OTHER_SPELLINGS = {
    "enum": ("const",),
    "prefixItems": ("items",),
    "items": ("unevaluatedItems",),
    "additionalItems": ("unevaluatedItems",),
    "additionalProperties": ("unevaluatedProperties",),
    "dependentRequired": ("dependencies",),
    "dependentSchemas": ("dependencies",),
}
