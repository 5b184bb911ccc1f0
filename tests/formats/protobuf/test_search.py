"""Random edits, judged by real readers. For a longer run: `python -m tests.formats.protobuf.test_search 20000`."""

import sys
from collections import Counter
from random import Random

from schemary.formats.levels import judge
from schemary.formats.protobuf.schema import ProtobufSchema
from tests.support import proto_schemas
from tests.support.proto_readers import Reading, compiled
from tests.support.proto_schemas import PACKAGE, edited, new_schema, texts

BATCH = 100


def history(seed):
    """Two versions, or three of which the second drops something and the third adds something."""
    random = Random(seed)
    first = new_schema(random)
    if random.random() < 0.88:
        return [first, edited(random, first)]
    enums = [proto_schemas.change_enum]
    drop, add = random.choice([([proto_schemas.remove_field] * 2, [proto_schemas.add_field]), (enums * 2, enums)])
    second = edited(random, first, drop)
    return [first, second, edited(random, second, add)]


def parse(schema):
    main, shared = texts(schema)
    return ProtobufSchema.parse(main, {f"{PACKAGE}/shared.proto": ProtobufSchema.parse(shared, {})})


def outcomes(seed, schemas, versions):
    level = ("BACKWARD", "FORWARD")[seed % 2]
    *earlier, candidate = map(parse, schemas)
    numbered, new = list(enumerate(earlier, 1)), versions[-1]
    result = judge(candidate, numbered, level, explain=True)

    def reading(version, direction):
        old = versions[version - 1]
        return Reading(old, new, new) if direction == "backward" else Reading(new, old, new)

    breaks = reading(len(earlier), level.lower()).breaking_record() is not None
    if len(earlier) > 1 and not breaks:
        breaks = reading(1, "backward").revived_record(versions[1]) is not None
    if breaks:
        proved = any(finding.example for finding in result.findings)
        yield "proved" if proved else "unproved" if result.findings else "false pass"
    elif result.findings:
        by_confluent = judge(candidate, numbered, level, lenient=True).findings
        yield "safe, refused as by Confluent" if by_confluent else "safe, refused"
    else:
        yield "safe, passed"
    for finding in (*result.findings, *result.warnings):
        if finding.example:
            is_true = reading(finding.version, finding.direction).is_true(finding.example)
            yield "true example" if is_true else "false example"
    if bool(result.findings) != bool(judge(candidate, numbered, level).findings):
        yield "depends on explain"


def search(seeds):
    """The seeds with each outcome."""
    found = {}
    for start in range(0, len(seeds), BATCH):
        histories = {seed: history(seed) for seed in seeds[start : start + BATCH]}
        versions = iter(compiled([schema for schemas in histories.values() for schema in schemas]))
        for seed, schemas in histories.items():
            for outcome in outcomes(seed, schemas, [next(versions) for _ in schemas]):
                found.setdefault(outcome, []).append(seed)
    return found


def test_no_edit_that_breaks_a_record_passes_and_every_example_is_true():
    found = search(range(200))
    assert [
        (name, found[name]) for name in ("false pass", "false example", "depends on explain") if name in found
    ] == []
    counts = Counter({name: len(seeds) for name, seeds in found.items()})
    assert min(counts["proved"], counts["safe, passed"], counts["true example"]) > 50
    assert counts["unproved"] <= counts["proved"] / 99
    assert counts["safe, refused"] <= counts["safe, passed"] / 20


if __name__ == "__main__":
    for name, seeds in sorted(search(range(int(sys.argv[1]))).items()):
        sys.stdout.write(f"{name}: {len(seeds)}, first seeds {seeds[:8]}\n")
