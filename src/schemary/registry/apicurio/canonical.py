"""The form in which `canonical=true` compares texts."""

from typing import Any

from schemary.formats.source import Source
from schemary.formats.text import jsontext

_PARTS = {"record": "fields", "error": "fields", "array": "items", "map": "values"}


def canonical_form(source: Source) -> str:
    """As in Apicurio 3, Avro's has no `doc`, and has its references written out: serializers look it up that way."""
    schema = source.parse()
    if source.format != "AVRO":
        return schema.normalized()

    from schemary.formats.avro.schema import AvroSchema
    from schemary.formats.avro.syntax.printer import NormalPrinter

    assert isinstance(schema, AvroSchema)
    data = NormalPrinter().data(schema.root)
    _drop_docs(data)
    return jsontext.dumps(data, doubles=True)


def _drop_docs(node: Any) -> None:
    """Only types and fields are entered, since a default or a property may have a key `doc` of its own."""
    if isinstance(node, list):
        for each in node:
            _drop_docs(each)
    elif isinstance(node, dict):
        node.pop("doc", None)
        kind = node["type"]
        _drop_docs(node.get(_PARTS[kind]) if isinstance(kind, str) and kind in _PARTS else kind)
