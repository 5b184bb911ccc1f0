"""Unframed records of one Avro schema."""

from typing import Any

from schemary.formats.avro.records.decoder import Decoder
from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.syntax.model import Type


class AvroCodec:
    def __init__(self, root: Type, *, numeric_times: bool = False) -> None:
        self._root, self._encoder = root, Encoder()
        self._decode = Decoder(root, self._encoder, build=True, numeric_times=numeric_times).read
        self._validate = Decoder(root, self._encoder, build=False).read

    def encode(self, value: Any) -> bytes:
        return self._encoder.encode(self._root, value)

    def decode(self, data: bytes) -> Any:
        return self._decode(data)

    def validate(self, data: bytes) -> None:
        self._validate(data)
