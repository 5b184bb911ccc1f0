"""A .proto file that is read as a revision of a stored one, against the same file parsed afresh."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache
from random import Random

from fuzz.mutations import proto_edit
from fuzz.target import Target, seed_files
from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.schema import ProtobufSchema

_BETWEEN = b"\n=====\n"


def proto() -> Target:
    """An input has three texts: the stored version, what its author last wrote, and the candidate."""
    files = seed_files("proto")
    edit = proto_edit(files)

    def run(data: bytes) -> None:
        texts = data.decode(errors="surrogateescape").split(_BETWEEN.decode())
        if len(texts) == 3 and (stored := _stored(texts[0], texts[1])):
            # A copy, since a miss would change what the stored version remembers, and so the next input's run.
            revised = _results(copy(stored).revised, texts[2], stored)
            assert revised == _results(ProtobufSchema.parse, texts[2], stored), "a revision differs from a fresh parse"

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


@lru_cache(256)
def _stored(text: str, written: str) -> ProtobufSchema | None:
    try:
        stored = ProtobufSchema.parse(ProtobufSchema.parse(text, {}, validate=False).text, {}, validate=False)
        # It is at the third text that a schema starts to remember.
        for _ in range(3):
            stored.revised(written, {})
    except InvalidSchema:
        return None
    return stored


def _results(read: Callable[..., ProtobufSchema], text: str, stored: ProtobufSchema) -> object:
    try:
        schema = read(text, {})
    except InvalidSchema as error:
        return error.args
    return (
        schema.text,
        schema.normalized(),
        schema.numbers_added(stored),
        schema.compare(stored, "backward"),
        schema.compare(stored, "forward"),
        schema.compare_history([(1, stored)]),
    )
