"""Two versions of a schema, through everything that is done with schemas."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from random import Random

import msgspec

from fuzz.mutations import Edit, descriptor_edit, json_edit, proto_edit
from fuzz.target import Target, seed_files
from schemary.formats.diff import diff
from schemary.formats.errors import FormatError, InvalidSchema
from schemary.formats.levels import judge
from schemary.formats.schema import Schema, Tagging
from schemary.formats.table import schema_class

_BETWEEN = b"\n=====\n"
_STAGES = ("print", "use", "compare", "compare", "explain")
_SMALL = 250
"""An input's cost follows its size, and most faults need only a few fields."""
_SHRINKING_EDITS = 300


def avro() -> Target:
    seeds = seed_files("avro")
    return _pairs("AVRO", seeds, json_edit(seeds))


def json_schema() -> Target:
    seeds = seed_files("json-schema")
    return _pairs("JSON", seeds, json_edit(seeds))


def proto() -> Target:
    seeds = seed_files("proto")
    return _pairs("PROTOBUF", seeds, proto_edit(seeds))


def descriptor() -> Target:
    parsed = [schema_class("PROTOBUF").parse(seed.decode(), {}) for seed in seed_files("proto")]
    seeds = [b64decode(schema.render("serialized")) for schema in parsed]
    return _pairs("PROTOBUF", seeds, descriptor_edit, b64encode)


def _pairs(format: str, seeds: Sequence[bytes], edit: Edit, spell: Callable[[bytes], bytes] = bytes) -> Target:
    """An input's first byte picks what is done with it, so that no input pays for everything."""

    @lru_cache(256)
    def parsed(text: bytes) -> tuple[Schema, bool] | None:
        return _parsed(format, spell(text).decode(errors="surrogateescape"))

    def run(data: bytes) -> None:
        stage, (before, _, after) = _stage_of(data), data[1:].partition(_BETWEEN)
        if not (candidate := parsed(after or before)):
            return
        if stage == "print":
            _print(candidate[0], valid=candidate[1])
        elif stage == "use":
            _use(candidate[0])
        elif earlier := parsed(before):
            _compare(earlier[0], candidate[0], explain=stage == "explain")

    def mutate(data: bytes, chance: Random) -> bytes | None:
        before, _, after = data[1:].partition(_BETWEEN)
        if not after or chance.random() < 0.3:
            before = after = after or before
        changed = edit(after, chance)
        return changed and spelled(chance.randrange(len(_STAGES)), before, changed)

    def spelled(stage: int, before: bytes, after: bytes) -> bytes:
        return bytes([stage]) + (after if _STAGES[stage] in ("print", "use") else before + _BETWEEN + after)

    def shrunk(text: bytes, chance: Random) -> bytes:
        for _ in range(_SHRINKING_EDITS):
            if len(text) > _SMALL and (changed := edit(text, chance)) and len(changed) < len(text) and parsed(changed):
                text = changed
        return text

    small = [shrunk(seed, Random(number)) for seed in seeds for number in range(8)]
    inputs = [spelled(stage, *pair) for pair in pairwise([*seeds, *small]) for stage in range(len(_STAGES))]
    return Target(run, inputs, mutate, longest=3 * _SMALL)


def _stage_of(data: bytes) -> str:
    return _STAGES[int.from_bytes(data[:1]) % len(_STAGES)]


def _parsed(format: str, text: str) -> tuple[Schema, bool] | None:
    """What is not valid can still be imported."""
    kind = schema_class(format)
    kind.recognizes(text)
    for validate in (True, False):
        try:
            kind.imports(text)
            return kind.parse(text, {}, validate=validate), validate
        except InvalidSchema as error:
            str(error).encode()
    return None


def _print(schema: Schema, *, valid: bool) -> None:
    texts = [schema.text]
    for write in (schema.normalized, schema.identity):
        with suppress(InvalidSchema):
            texts.append(write())
    for style in ("resolved", "serialized", "ignore_extensions"):
        with suppress(InvalidSchema):
            texts.append(schema.render(style))
    fields = schema.fields()
    msgspec.json.encode([texts, fields, schema.name, schema.tags(), schema.top_level_fields()])
    with suppress(InvalidSchema):
        schema.retagged([Tagging(entity, path, ["new"]) for entity, path, _ in schema.tags()], schema.tags())
    if valid:
        stored = schema.parse(schema.text, {})
        assert stored.text == schema.text, "the stored text prints as another"
        assert not schema.compare(stored, "backward").findings, "a schema is incompatible with itself"
        schema.parse(texts[1], {})


def _use(schema: Schema) -> None:
    for message in list(schema.messages())[:3] or [None]:
        try:
            codec, sample = schema.codec(message), schema.sample(message)
        except FormatError:
            continue
        data = codec.encode(sample)
        codec.validate(data)
        msgspec.json.encode(codec.decode(data))
        for damaged in (data[:-1], data + data, data[::-1]):
            for read in (codec.validate, codec.decode):
                with suppress(FormatError):
                    read(damaged)


def _compare(earlier: Schema, candidate: Schema, *, explain: bool) -> None:
    lenient = len(candidate.text) % 4 == 0
    verdict = judge(candidate, [(1, earlier)], "FULL", lenient=lenient)
    if not explain:
        msgspec.json.encode([verdict, diff(earlier, candidate)])
        return
    explained = judge(candidate, [(1, earlier)], "FULL", lenient=lenient, explain=True)
    assert bool(verdict.findings) == bool(explained.findings), "explaining changes the verdict"
    msgspec.json.encode(explained)
    for finding in explained.findings:
        if example := finding.example:
            writer = earlier if finding.direction == "backward" else candidate
            data = b64decode(example.base64) if example.base64 is not None else msgspec.json.encode(example.json)
            if example.message is None or example.message in writer.messages():
                writer.codec(example.message).validate(data)
