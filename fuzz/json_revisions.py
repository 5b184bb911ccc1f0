"""A JSON Schema read as a revision of another, against the same text parsed afresh."""

from collections.abc import Callable
from random import Random

from fuzz.mutations import json_edit
from fuzz.target import Target, seed_files
from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.levels import judge

_BETWEEN = b"\n=====\n"


def revisions() -> Target:
    seeds = seed_files("json-schema")
    edit = json_edit(seeds)

    def mutate(data: bytes, chance: Random) -> bytes | None:
        before, _, after = data.partition(_BETWEEN)
        if chance.random() < 0.3:
            before = after
        changed = edit(after, chance)
        return changed and before + _BETWEEN + changed

    return Target(_run, [seed + _BETWEEN + seed for seed in seeds], mutate)


def _run(data: bytes) -> None:
    before, _, after = (part.decode(errors="surrogateescape") for part in data.partition(_BETWEEN))
    try:
        earlier = JsonSchema.parse(before, {}, validate=False)
    except InvalidSchema:
        return
    afresh = _results(lambda: JsonSchema.parse(after, {}), earlier)
    assert _results(lambda: earlier.revised(after, {}), earlier) == afresh, "reuse changes a result"


def _results(read: Callable[[], JsonSchema], earlier: JsonSchema) -> object:
    try:
        schema = read()
    except InvalidSchema as error:
        return str(error)
    verdict = judge(schema, [(1, earlier)], "FULL", lenient=len(schema.text) % 2 == 0)
    return schema.text, schema.normalized(), schema.name, verdict
