"""Reading stored records with another schema. JSON means the same to every reader, so nothing is misread."""

from schemary.formats.errors import InvalidValue
from schemary.formats.jsonschema.records.codec import MISSING, JsonCodec
from schemary.formats.schema import Mishap


class JsonTrial:
    def __init__(self, reader: JsonCodec) -> None:
        self._reader = reader

    def reads(self, data: bytes) -> bool:
        return self._reader.accepts(data)

    def failure(self, data: bytes) -> Mishap:
        try:
            self._reader.validate(data)
        except InvalidValue as error:
            return Mishap(error.path, error.reason, is_missing=error.reason == MISSING)
        return Mishap("", "it does not fit the new schema")

    def misreading(self, data: bytes) -> None:
        return None
