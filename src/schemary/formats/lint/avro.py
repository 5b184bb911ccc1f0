"""The lint rules of Avro."""

from collections.abc import Iterator

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import NO_DEFAULT, Enum, Field, Record, Union
from schemary.formats.findings import Finding, Position
from schemary.formats.lint import style
from schemary.formats.lint.rules import found
from schemary.formats.lint.style import Declared, has_text

_FOR_ANY_SYMBOL = ("UNKNOWN", "UNRECOGNIZED", "UNSPECIFIED")
"""Not NONE or OTHER, which can be real answers."""


def hazards(schema: AvroSchema, earlier: AvroSchema | None) -> Iterator[Finding]:
    for node, pointer in schema.own_types().items():
        if isinstance(node, Enum) and node.default is None:
            yield _enum_without_default(node, pointer)
        elif isinstance(node, Record):
            for index, field in enumerate(node.fields.values()):
                if field.default is NO_DEFAULT and isinstance(field.type, Union):
                    yield from _nullable_without_default(node, field, field.type, f"{pointer}/fields/{index}")


def style_faults(schema: AvroSchema) -> Iterator[Finding]:
    declared, types = [], schema.own_types()
    for node, pointer in types.items():
        name = node.short_name
        declared.append(Declared("type", name, name, Position(pointer=pointer), has_text(node.doc)))
        for index, field in enumerate(node.fields.values() if isinstance(node, Record) else ()):
            position = Position(pointer=f"{pointer}/fields/{index}")
            declared.append(Declared("field", field.name, f"{name}.{field.name}", position, has_text(field.doc)))
        for symbol, index in node.symbols.items() if isinstance(node, Enum) else ():
            position = Position(pointer=f"{pointer}/symbols/{index}")
            declared.append(Declared("enum value", symbol, f"{name}.{symbol}", position))
    yield from style.misnamed(declared)
    yield from style.undocumented(declared, 'Give it a "doc".')
    if not any(has_text(node.props.get("owner")) for node in (schema.root, *types)):
        yield style.unowned(Position(pointer=""), 'Give the top type an "owner" attribute')


def _enum_without_default(node: Enum, pointer: str) -> Finding:
    message = f"The enum '{node.name}' has no default, so its readers will fail on any symbol that is added later."
    symbol = _for_any_symbol(node)
    hint = f'Add "default": "{symbol}".' if symbol else 'Add a symbol such as UNKNOWN, and make it the "default".'
    finding = found("ENUM_WITHOUT_DEFAULT", node.short_name, Position(pointer=pointer), message, hint)
    if symbol:
        finding.patch = [{"op": "add", "path": f"{pointer}/default", "value": symbol}]
    return finding


def _for_any_symbol(node: Enum) -> str | None:
    """The one symbol that claims nothing: UNKNOWN, or STATUS_UNKNOWN in Status, but not PAYER_UNKNOWN."""
    prefix = node.short_name.replace("_", "").upper()
    names = {start + word for word in _FOR_ANY_SYMBOL for start in ("", prefix)}
    symbols = [symbol for symbol in node.symbols if symbol.replace("_", "").upper() in names]
    return symbols[0] if len(symbols) == 1 else None


def _nullable_without_default(record: Record, field: Field, union: Union, pointer: str) -> Iterator[Finding]:
    kinds = [branch.kind for branch in union.branches]
    if "null" not in kinds:
        return
    message = (
        f"The field '{field.name}' can be null but has no default, so its readers will fail on records "
        "of a version that lacks it."
    )
    # Before Avro 1.12 a default had to be of the first branch, and moving a branch changes the bytes of records.
    is_first = kinds[0] == "null"
    hint = 'Add "default": null.' if is_first else 'Put "null" first in the union, and add "default": null.'
    path = f"{record.short_name}.{field.name}"
    finding = found("NULLABLE_FIELD_WITHOUT_DEFAULT", path, Position(pointer=pointer), message, hint)
    if is_first:
        finding.patch = [{"op": "add", "path": f"{pointer}/default", "value": None}]
    yield finding
