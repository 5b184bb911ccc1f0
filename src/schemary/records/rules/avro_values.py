"""Avro's values for rules."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from schemary.contracts.walker import Leaf
from schemary.formats.avro.records.stored import Converter
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import Container, Record, Type, Union, children, reachable
from schemary.formats.errors import InvalidValue
from schemary.records.rules.values import Values


class AvroValues(Values):
    def __init__(self, schema: AvroSchema) -> None:
        self._root, self._convert, self._codec = schema.root, Converter(), schema.numeric_codec()
        self._records = {node.name: node for node in reachable(schema.root) if isinstance(node, Record)}
        self._type_of = cache(self._find_type)

    def record(self, record: Any, names: Collection[str] | None) -> Any:
        return self._convert.stored(self._root, record, names)

    def holder(self, leaf: Leaf, holder: Any, names: Collection[str] | None) -> Any:
        record = self._holder_of(leaf)
        try:
            return self._convert.stored(record, holder, names)
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError):
            # What the rule gave for earlier fields is validated only when it has been through them all.
            raise InvalidValue(f"its result for a field of {record.name} does not fit that field") from None

    def field(self, leaf: Leaf, value: Any) -> Any:
        return self._convert.stored(self._type_of(leaf), value)

    def json(self, record: Any) -> Any:
        """With dates and times as numbers, however they are to be shown."""
        return self.canonical(record)

    def canonical(self, record: Any) -> Any:
        return self._codec.decode(self._codec.encode(record))

    def plain_record(self, result: Any) -> Any:
        return self.canonical(self._convert.plain(self._root, result))

    def plain_field(self, leaf: Leaf, result: Any) -> Any:
        return self._convert.plain(self._type_of(leaf), result)

    def _holder_of(self, leaf: Leaf) -> Record:
        return self._records[leaf.field.full_name.removesuffix(f".{leaf.field.name}")]

    def _find_type(self, leaf: Leaf) -> Type:
        declared = self._holder_of(leaf).fields[leaf.field.name].type
        alike = [node for node in _leaves(declared) if node.kind == leaf.type.lower()]
        return next((node for node in alike if node.props.get("logicalType", "") == leaf.logical), alike[0])


def _leaves(node: Type) -> Iterator[Type]:
    if isinstance(node, Container | Union):
        for child in children(node):
            yield from _leaves(child)
    else:
        yield node
