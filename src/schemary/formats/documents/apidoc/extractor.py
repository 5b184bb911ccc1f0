"""Extracts a schema from an API document, as a JSON Schema that stands alone."""

from typing import Any

from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.apidoc.shapes import CONSTRAINTS, DRAFT_2020, SUBSCHEMAS
from schemary.formats.jsonschema.syntax.drafts import restate_exclusive_flags
from schemary.formats.text import jsontext

DEFINITIONS = "#/definitions/"

_NEVER_SENT = {"request": "readOnly", "response": "writeOnly"}


class Extractor:
    """Restates one document's schemas as plain JSON Schema, without the keywords that no value depends on."""

    def __init__(self, document: ApiSchema, use: str, names: dict[Steps, str]) -> None:
        self._draft, self._hidden, self._names = document.specification.draft, _NEVER_SENT.get(use, ""), names
        self.places: dict[str, Cursor] = {}
        self._definitions: dict[str, tuple[Any, set[str]]] = {}

    def extract(self, cursor: Cursor) -> tuple[Any, set[str]]:
        """The schema, and the definitions that it refers to."""
        needs: set[str] = set()
        return self._restate(cursor.value, cursor.root, needs), needs

    def definition(self, name: str) -> tuple[Any, set[str]]:
        if name not in self._definitions:
            self._definitions[name] = self.extract(self.places[name])
        return self._definitions[name]

    def whole(self, cursors: list[Cursor]) -> str:
        """The text of one schema, or of an object that has each of several as a property."""
        together = {"properties": {str(number): cursor.value for number, cursor in enumerate(cursors)}}
        schema, needs = self.extract(cursors[0]._replace(value=together) if len(cursors) > 1 else cursors[0])
        definitions, queue = {}, sorted(needs)
        for name in queue:
            if name not in definitions:
                definitions[name], more = self.definition(name)
                queue += sorted(more)
        body = schema if isinstance(schema, dict) else {"allOf": [schema]}
        return jsontext.dumps({"$schema": self._draft, **body, "definitions": definitions})

    def _restate(self, value: Any, root: Any, needs: set[str]) -> Any:
        if isinstance(value, list):
            return [self._restate(item, root, needs) for item in value]
        if not isinstance(value, dict):
            return value if isinstance(value, bool) else {}
        cursor, schema = Cursor(value, (), root), {}
        if address := cursor.reference:
            schema = self._link(cursor, address, needs)
            if self._draft != DRAFT_2020:  # Before 2019, a `$ref` hides its siblings.
                return schema
        for key, item in value.items():
            if key == "dependencies" and isinstance(item, dict):
                schema[key] = {
                    name: each if isinstance(each, list) else self._restate(each, root, needs)
                    for name, each in item.items()
                }
            elif key in CONSTRAINTS:
                schema[key] = item
            elif SUBSCHEMAS.get(key) == "{schema}":
                if isinstance(item, dict) and key not in ("definitions", "$defs"):
                    schema[key] = {name: self._restate(each, root, needs) for name, each in item.items()}
            elif key in SUBSCHEMAS:
                schema[key] = self._restate(item, root, needs)
        self._translate(cursor, schema)
        if cursor.flag("nullable") and "type" not in schema and schema.keys() & {"allOf", "anyOf", "oneOf"}:
            return {"anyOf": [{"type": "null"}, schema]}
        return schema

    def _link(self, cursor: Cursor, address: str, needs: set[str]) -> dict[str, Any]:
        if (target := cursor.target()) is None:
            # What no reference supplies is known by its address alone, and so equals only itself.
            return {"const": {"unresolved": address}}
        if target.raw("schemaFormat").present:
            target = target.raw("schema")
        name = self._names.setdefault(target.steps, f"{len(self._names)}")
        self.places[name] = target
        needs.add(name)
        return {"$ref": DEFINITIONS + name}

    def _translate(self, cursor: Cursor, schema: dict[str, Any]) -> None:
        """OpenAPI's own keywords, and those that it kept from draft 4."""
        if schema.get("type") == "file":
            schema["type"] = "string"
        if (cursor.flag("nullable") or cursor.flag("x-nullable")) and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        restate_exclusive_flags(schema)
        if "oneOf" in schema and "anyOf" not in schema and cursor.raw("discriminator").present:
            schema["anyOf"] = schema.pop("oneOf")  # The discriminator keeps the branches apart.
        if "required" in schema:
            properties = cursor.raw("properties")
            schema["required"] = [
                name
                for name in cursor.raw("required").words()
                if not (properties.raw(name).flag(self._hidden) or properties.at(name).flag(self._hidden))
            ]
