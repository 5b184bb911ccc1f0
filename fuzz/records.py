"""Bytes as a record of each seed schema, and JSON as a value to encode with it."""

import json
from contextlib import suppress
from random import Random

import msgspec

from fuzz.mutations import json_edit
from fuzz.target import FOLDERS, Target, seed_files
from schemary.formats.errors import InvalidValue
from schemary.formats.table import schema_class


def records() -> Target:
    """An input's first byte picks the schema."""
    schemas = [
        schema_class(format).parse(text.decode(), {})
        for format, folder in FOLDERS.items()
        for text in seed_files(folder)
    ]
    codecs = [schema.codec() for schema in schemas]
    samples = [msgspec.json.encode(schema.sample()) for schema in schemas]
    edit = json_edit(samples)

    def run(data: bytes) -> None:
        codec, record = codecs[int.from_bytes(data[:1]) % len(codecs)], data[1:]
        for read in (codec.validate, codec.decode):
            try:
                msgspec.json.encode(read(record))
            except InvalidValue as error:
                str(error).encode()
        try:
            value = json.loads(record)
        except (ValueError, RecursionError):
            return
        with suppress(InvalidValue):
            record = codec.encode(value)
            try:
                codec.validate(record)
            except InvalidValue as error:
                raise AssertionError("what was encoded is not valid") from error

    def mutate(data: bytes, chance: Random) -> bytes | None:
        changed = edit(data[1:], chance) if chance.random() < 0.6 else None
        return changed and data[:1] + changed

    encoded = [codec.encode(json.loads(sample)) for codec, sample in zip(codecs, samples, strict=True)]
    return Target(run, [bytes([n]) + seed for seeds in (samples, encoded) for n, seed in enumerate(seeds)], mutate)
