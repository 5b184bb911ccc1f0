"""Reading stored records with another schema. JSON means the same to every reader, so nothing is misread."""

import json

from schemary.formats.errors import InvalidValue
from schemary.formats.jsonschema.records.codec import MISSING, JsonCodec
from schemary.formats.jsonschema.syntax import engine
from schemary.formats.jsonschema.syntax.nodes import Node
from schemary.formats.schema import Mishap

_NUMBERS = {"NaN": 0.5, "Infinity": 1e308, "-Infinity": -1e308}
"""Python writes and reads these, and the validator knows only finite numbers."""


class JsonTrial:
    def __init__(self, root: Node, reader: JsonCodec) -> None:
        self._root, self._reader = root, reader

    def reads(self, data: bytes) -> bool:
        try:
            return self._reader.accepts(data)
        except ValueError:
            return self._reads_as_python_does(data)

    def _reads_as_python_does(self, data: bytes) -> bool:
        """Deserializers take more than the validator's parser: half a surrogate pair, or over 128 levels."""
        try:
            value = json.loads(data, parse_constant=_NUMBERS.get)
            whole_characters = json.dumps(value, ensure_ascii=False).encode(errors="replace")
            return bool(engine.validator(self._root).is_valid(json.loads(whole_characters)))
        except (ValueError, RecursionError):
            return False

    def failure(self, data: bytes) -> Mishap:
        try:
            self._reader.validate(data)
        except InvalidValue as error:
            return Mishap(error.path, error.reason, is_missing=error.reason == MISSING)
        return Mishap("", "it does not fit the new schema")

    def misreading(self, data: bytes) -> None:
        return None
