"""Seeded edits, each judged by records and a validator (the `jsonschema` package) that share no code with ours.

For a long run: `python -m tests.formats.jsonschema.json_search 20000`.
"""

import json
import sys
from collections import Counter
from random import Random

from jsonschema.validators import validator_for

from schemary.formats.jsonschema.schema import JsonSchema
from tests.support.json_schemas import DIALECTS, Schemas, random_pair

FAULTS = ("false pass", "false example")


def acceptor(schema):
    text = json.dumps(schema)
    if schema["$schema"] == DIALECTS[2019] and "unevaluated" in text:
        # For 2019-09, `jsonschema` forgets what a schema under `additionalProperties` has evaluated.
        # Its code for 2020-12 does not.
        schema = json.loads(text, object_hook=_in_2020_keywords) | {"$schema": DIALECTS[2020]}
    return validator_for(schema)(schema).is_valid


def _in_2020_keywords(schema):
    rest = schema.pop("additionalItems", None)
    if type(schema.get("items")) is list:
        schema["prefixItems"] = schema.pop("items")
        if rest is not None:
            schema["items"] = rest
    if schema.pop("$recursiveAnchor", False):
        schema["$dynamicAnchor"] = "it"
    if schema.pop("$recursiveRef", None):
        schema["$dynamicRef"] = "#it"
    return schema


def breaking_records(writer, reader, schemas, tries):
    writes, reads = acceptor(writer), acceptor(reader)
    values = (schemas.value(shape, shape) for shape in [writer, writer, writer, reader] * (tries // 4))
    distinct = {json.dumps(value): value for value in values}
    return (value for value in distinct.values() if writes(value) and not reads(value))


def outcomes(seed, tries):
    """What became of one edit, in each direction: a name, the writer and the reader, and the record that shows it."""
    random = Random(seed)
    draft = list(DIALECTS)[seed % len(DIALECTS)]
    old, new = random_pair(random, draft)
    earlier, candidate = (JsonSchema.parse(json.dumps(each), {}) for each in (old, new))
    for direction, writer, reader in (("backward", old, new), ("forward", new, old)):
        findings = candidate.compare(earlier, direction, explain=True).findings
        shown = [finding.example.json for finding in findings if finding.example]
        if false := [value for value in shown if not acceptor(writer)(value) or acceptor(reader)(value)]:
            yield "false example", writer, reader, false
        elif shown:
            yield "proved", writer, reader, shown
        elif breaking := list(breaking_records(writer, reader, Schemas(random, draft), tries)):
            yield "unproved" if findings else "false pass", writer, reader, breaking[:1]
        else:
            yield "refused, and no record found" if findings else "passed", writer, reader, []


if __name__ == "__main__":
    counts = Counter()
    for seed in range(int(sys.argv[1])):
        for name, *evidence in outcomes(seed, tries=60):
            counts[name] += 1
            if name in FAULTS:
                print(name, seed, json.dumps(evidence))
    print(dict(counts))
    sys.exit(any(counts[name] for name in FAULTS))
