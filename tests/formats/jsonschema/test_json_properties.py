"""Random pairs of schemas, judged by the `jsonschema` package, which shares no code with ours.

A property that only some examples put to the test counts those, so that it cannot pass for want of any.
"""

import json
from collections import Counter

import pytest
from hypothesis import given
from jsonschema.validators import validator_for

from schemary.formats.jsonschema.schema import JsonSchema
from tests.support.avro_schemas import patched
from tests.support.json_schemas import DIALECTS, Schemas, pairs
from tests.support.properties import RANDOMS, examples

PAIRS = 200

pytestmark = pytest.mark.parametrize("draft", DIALECTS)


def parse(schema):
    return JsonSchema.parse(json.dumps(schema), {})


def acceptor(schema):
    return validator_for(schema)(schema).is_valid


def trials(old, new):
    """The writer, the reader and the findings, in each direction."""
    earlier, candidate = parse(old), parse(new)
    for direction, writer, reader in (("backward", old, new), ("forward", new, old)):
        yield writer, reader, candidate.compare(earlier, direction, explain=True).findings


def test_when_a_pair_passes_the_reader_accepts_the_writers_records(draft):
    seen = Counter()

    @examples(PAIRS)
    @given(pairs(draft), RANDOMS)
    def check(pair, random):
        for writer, reader, findings in trials(*pair):
            if findings:
                continue
            values = [Schemas(random, draft).value(writer, writer) for _ in range(20)]
            distinct = {json.dumps(value): value for value in values}
            reads = acceptor(reader)
            for value in filter(acceptor(writer), distinct.values()):
                seen["records"] += 1
                assert reads(value), (writer, reader, value)

    check()
    assert seen["records"] > 1000


def test_nearly_every_refusal_has_an_example_and_none_is_false(draft):
    seen = Counter()

    @examples(PAIRS)
    @given(pairs(draft))
    def check(pair):
        for writer, reader, findings in trials(*pair):
            shown = [finding.example for finding in findings if finding.example]
            seen.update(refusals=bool(findings), proved=bool(shown))
            for example in shown:
                assert acceptor(writer)(example.json), (writer, example)
                assert not acceptor(reader)(example.json), (reader, example)

    check()
    assert seen["proved"] >= 0.95 * seen["refusals"] > 100


def test_applying_a_patch_removes_its_finding(draft):
    seen = Counter()

    def identity(finding):
        return finding.kind, finding.path, finding.message.partition(", so ")[0]

    @examples(PAIRS)
    @given(pairs(draft))
    def check(pair):
        old, new = pair
        for _, _, findings in trials(old, new):
            for finding in (finding for finding in findings if finding.patch):
                seen["patches"] += 1
                left = parse(patched(new, finding.patch)).compare(parse(old), finding.direction).findings
                assert identity(finding) not in map(identity, left), finding

    check()
    assert seen["patches"] > 100
