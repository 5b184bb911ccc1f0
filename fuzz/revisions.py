"""A schema that is read as a revision of a stored one, against the same text parsed afresh.

An input has three texts: the stored version, what its author last wrote, and the candidate.
"""

from collections.abc import Callable, Sequence
from random import Random
from unittest.mock import patch

import msgspec

from fuzz.mutations import Edit, json_edit, proto_edit
from fuzz.target import Target, seed_files
from schemary.formats.avro.reuse import drafts
from schemary.formats.errors import InvalidSchema
from schemary.formats.levels import judge
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class
from schemary.runtime.cache import SizedCache

_BETWEEN = b"\n=====\n"
_WARMING = 4
"""Texts after which a stored version reuses all that it can."""


def avro() -> Target:
    # Only the same bytes are reused, and an edit gives compact text.
    files = [msgspec.json.format(file, indent=-1) for file in seed_files("avro")]
    target = _target("AVRO", files, json_edit(files))

    def run(data: bytes) -> None:
        # Short texts are reused too, and one input's drafts do not reach the next.
        with patch.multiple(drafts, SHORTEST=0, _by_name=SizedCache(100_000), _by_version=SizedCache(100_000)):
            target.run(data)

    return target._replace(run=run)


def json_schema() -> Target:
    files = seed_files("json-schema")
    return _target("JSON", files, json_edit(files))


def proto() -> Target:
    files = seed_files("proto")
    return _target("PROTOBUF", files, proto_edit(files))


def _target(format: str, files: Sequence[bytes], edit: Edit) -> Target:
    kind = schema_class(format)

    def run(data: bytes) -> None:
        texts = data.decode(errors="surrogateescape").split(_BETWEEN.decode())
        if len(texts) != 3:
            return
        try:
            stored = kind.parse(kind.parse(texts[0], {}, validate=False).text, {}, validate=False)
            for spaces in range(_WARMING):
                stored.revised(texts[1] + " " * spaces, {})
        except InvalidSchema:
            return
        revised = _results(stored.revised, texts[2], stored)
        assert revised == _results(kind.parse, texts[2], stored), "a revision differs from a fresh parse"

    def mutate(data: bytes, chance: Random) -> bytes | None:
        texts = data.split(_BETWEEN)
        if len(texts) != 3:
            return None
        if chance.random() < 0.15:
            texts = [texts[2]] * 3
        index = chance.choice((0, 1, *[2] * 10))
        texts[index] = edit(texts[index], chance) or texts[index]
        return _BETWEEN.join(texts)

    return Target(run, [_BETWEEN.join([file] * 3) for file in files], mutate, longest=6000)


def _results(read: Callable[..., Schema], text: str, stored: Schema) -> object:
    try:
        schema = read(text, {})
        return (
            judge(schema, [(1, stored)], "FULL", lenient=len(text) % 2 == 0),
            schema.text,
            schema.normalized(),
            schema.identity(),
            schema.name,
            schema.numbers_added(stored),
        )
    except InvalidSchema as error:
        return error.args
