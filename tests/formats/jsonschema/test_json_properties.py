"""Random pairs of schemas, judged by the `jsonschema` package, which shares no code with ours.

A property that only some examples put to the test counts those, so that it cannot pass for want of any.
"""

import json
from collections import Counter

import pytest
from hypothesis import given

from schemary.formats.jsonschema.schema import JsonSchema
from tests.formats.jsonschema.json_search import FAULTS, outcomes
from tests.support.avro_schemas import patched
from tests.support.json_schemas import DIALECTS, pairs
from tests.support.properties import examples

EDITS, PAIRS = 80, 100

pytestmark = pytest.mark.parametrize("draft", DIALECTS)


def parse(schema):
    return JsonSchema.parse(json.dumps(schema), {})


def test_no_pass_and_no_example_is_false_and_refusals_are_proved(draft):
    seeds = range(list(DIALECTS).index(draft), EDITS * len(DIALECTS), len(DIALECTS))
    found = [outcome for seed in seeds for outcome in outcomes(seed, tries=32)]
    assert [outcome for outcome in found if outcome[0] in FAULTS] == []
    seen = Counter(name for name, *_ in found)
    assert seen["passed"] > EDITS / 2 < seen["proved"]
    assert seen["unproved"] + seen["refused, and no record found"] <= 0.1 * seen["proved"]


def test_applying_a_patch_removes_its_finding(draft):
    seen = Counter()

    def identity(finding):
        return finding.kind, finding.path, finding.message.partition(", so ")[0]

    @examples(PAIRS)
    @given(pairs(draft))
    def check(pair):
        old, new = pair
        for direction in ("backward", "forward"):
            findings = parse(new).compare(parse(old), direction).findings
            for finding in (finding for finding in findings if finding.patch):
                seen["patches"] += 1
                left = parse(patched(new, finding.patch)).compare(parse(old), finding.direction).findings
                assert identity(finding) not in map(identity, left), finding

    check()
    assert seen["patches"] > 50
