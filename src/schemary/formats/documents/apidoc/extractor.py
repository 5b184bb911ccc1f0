"""Extracts a schema from an API document, as a JSON Schema that stands alone."""

from functools import cached_property
from typing import Any

from schemary.formats.documents.apidoc import discriminators
from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.schema import ApiSchema
from schemary.formats.documents.apidoc.shapes import CONSTRAINTS, DRAFT_2020, SUBSCHEMAS
from schemary.formats.jsonschema.syntax.drafts import restate_exclusive_flags
from schemary.formats.text import jsontext

DEFINITIONS = "#/definitions/"

_NEVER_SENT = {"request": "readOnly", "response": "writeOnly"}


class Extractor:
    """Restates one document's schemas as plain JSON Schema, without the keywords that no value depends on."""

    def __init__(self, document: ApiSchema, use: str, names: dict[Steps, str], reader: ApiSchema | None) -> None:
        """`reader` is the other version, if this one is the writer."""
        self._document, self._reader = document, reader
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

    def _restate(self, value: Any, root: Any, needs: set[str], *, inherited: bool = False) -> Any:
        if isinstance(value, list):
            return [self._restate(item, root, needs, inherited=inherited) for item in value]
        if not isinstance(value, dict):
            return value if isinstance(value, bool) else {}
        cursor, schema = Cursor(value, (), root), {}
        if address := cursor.reference:
            schema = self._link(cursor, address, needs, inherited=inherited)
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
                schema[key] = self._restate(item, root, needs, inherited=key == "allOf")
        self._translate(cursor, schema)
        if discriminators.property_name(cursor):
            self._discriminate(cursor, schema)
        if cursor.flag("nullable") and "type" not in schema and schema.keys() & {"allOf", "anyOf", "oneOf"}:
            return {"anyOf": [{"type": "null"}, schema]}
        return schema

    def _link(self, cursor: Cursor, address: str, needs: set[str], *, inherited: bool) -> dict[str, Any]:
        if (target := cursor.target()) is None:
            # What no reference supplies is known by its address alone, and so equals only itself.
            return {"const": {"unresolved": address}}
        if target.raw("schemaFormat").present:
            target = target.raw("schema")
        is_union = target.raw("oneOf").present or target.raw("anyOf").present
        if not (inherited or is_union) and discriminators.property_name(target) and target.steps in self._heirs:
            family = discriminators.family(target, self._heirs)
            return {"anyOf": [_tagged(target, each, self._defined(each, needs)) for each in family]}
        return self._defined(target, needs)

    def _discriminate(self, cursor: Cursor, schema: dict[str, Any]) -> None:
        """The discriminator's value chooses a branch, so branches need not exclude each other."""
        key = "anyOf" if "anyOf" in schema else "oneOf"
        if not isinstance(schema.get(key), list):
            return
        # A reader that has no discriminator tries every branch, which the writer's own `oneOf` answers for.
        if key == "oneOf" and discriminators.branch_names(cursor) in self._plain_unions:
            return
        branches = zip(cursor.raw(key).elements(), schema.pop(key), strict=True)
        schema["anyOf"] = [_tagged(cursor, branch, restated) for branch, restated in branches]

    @cached_property
    def _heirs(self) -> dict[Steps, list[Cursor]]:
        return discriminators.heirs(self._document.root.at(*self._document.specification.homes["schema"]))

    @cached_property
    def _plain_unions(self) -> set[tuple[str | None, ...]]:
        if self._reader is None:
            return set()
        return discriminators.plain_unions(self._reader.root) - discriminators.plain_unions(self._document.root)

    def _defined(self, target: Cursor, needs: set[str]) -> dict[str, Any]:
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
        if "required" in schema:
            properties = cursor.raw("properties")
            schema["required"] = [
                name
                for name in cursor.raw("required").words()
                if not (properties.raw(name).flag(self._hidden) or properties.at(name).flag(self._hidden))
            ]


def _tagged(holder: Cursor, branch: Cursor, restated: Any) -> Any:
    name, tags = discriminators.property_name(holder), discriminators.tags(holder, branch)
    if not tags:
        return restated
    return {"allOf": [restated], "type": "object", "required": [name], "properties": {name: {"enum": tags}}}
