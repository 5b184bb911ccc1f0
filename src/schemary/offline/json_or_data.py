"""Whether a JSON or YAML file is a JSON Schema. Any object is a valid one, so only its author's intent tells."""

import re
from typing import Any

from schemary.formats.errors import InvalidSchema
from schemary.formats.text import jsontext

_NAMES_A_DRAFT = re.compile(r"json-schema\.org/|com\.snowplowanalytics\.self-desc/schema/").search
_HAS_HEADER = re.compile(r"""^["']?\$schema["']?\s*:.*json-schema\.org/""", re.MULTILINE).search
_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_LISTS = ("allOf", "anyOf", "oneOf")
_NOTES = frozenset({"$id", "$comment", "title", "description", "examples", "default"})


def is_json_schema(text: str, *, in_yaml: bool, named: bool = False) -> bool:
    """For JSON that could be one, or any YAML. A file that the user `named` gets the benefit of the doubt."""
    from schemary.formats.jsonschema.syntax.drafts import KEYWORDS
    from schemary.formats.jsonschema.syntax.nodes import TYPES

    if in_yaml and not (named or "$schema" in text or "properties" in text):
        return False
    try:
        data = _yaml(text) if in_yaml else jsontext.loads(text, digits=False)
    except InvalidSchema:
        # A schema with a slip in it has to be reported, not passed over.
        return not in_yaml or named or bool(_HAS_HEADER(text))
    if not isinstance(data, dict):
        return not in_yaml
    if _NAMES_A_DRAFT(str(data.get("$schema"))):
        return True
    typed = isinstance(data.get("type"), str) and data["type"] in TYPES
    if "$schema" in data:
        # Either a record that names its own schema, or a schema with a meta-schema of its own.
        return _has_subschemas(data) or (typed and "$id" in data)
    if in_yaml:
        return typed or _has_subschemas(data) if named else typed and _has_subschemas(data)
    keywords = {"type", "$ref", *_MAPS, *KEYWORDS[2020]} - _NOTES
    return _NOTES.issuperset(data) or not keywords.isdisjoint(data)


def _has_subschemas(data: dict[str, Any]) -> bool:
    groups = [list(data[key].values()) for key in _MAPS if isinstance(data.get(key), dict)]
    groups += [data[key] for key in _LISTS if isinstance(data.get(key), list)]
    return any(group and all(isinstance(member, dict) for member in group) for group in groups)


def _yaml(text: str) -> Any:
    from schemary.formats.text import yamltext

    return yamltext.loads(text)
