"""Between a record as its codec decodes it, and the values that a rule's expression takes and gives."""

from collections.abc import Collection
from decimal import Decimal
from math import isfinite
from typing import Any

from schemary.contracts.walker import Leaf
from schemary.formats.errors import InvalidValue


class Values:
    """JSON Schema's, which need next to no converting. `names` are the fields that are needed, or None for all."""

    def record(self, record: Any, names: Collection[str] | None) -> Any:
        if names is not None and isinstance(record, dict):
            return {name: _with_floats(record[name]) for name in names if name in record}
        return _with_floats(record)

    def holder(self, leaf: Leaf, holder: Any, names: Collection[str] | None) -> Any:
        """The record that the field is in."""
        return self.record(holder, names)

    def field(self, leaf: Leaf, value: Any) -> Any:
        return _with_floats(value)

    def json(self, record: Any) -> Any:
        """What JSONata and migrations get."""
        return _with_floats(record)

    def canonical(self, record: Any) -> Any:
        """As decoding would give it, so that later rules find each field. Raises `InvalidValue` if it does not fit."""
        return record

    def plain_record(self, result: Any) -> Any:
        """A rule's result, canonical."""
        return _checked_json(result)

    def plain_field(self, leaf: Leaf, result: Any) -> Any:
        return _checked_json(result)


def _with_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


def _checked_json(value: Any) -> Any:
    """The encoder would write these as null."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _checked_json(item)
    elif isinstance(value, float) and not isfinite(value):
        raise InvalidValue(f"JSON has no {value}")
    return value
