"""The search itself. A reader takes two schemas as JSON and records as bytes, and gives a result or None for each."""

import base64
import io
import json
import random
from collections import Counter

import fastavro

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import InvalidSchema
from tests.support.avro_search.edits import Editor, written
from tests.support.avro_search.judging import harms
from tests.support.avro_search.records import decode, random_record

RECORDS = 8


def read_with_fastavro(writer, reader, records):
    # Without their logical types, which it would apply as the writer has them, whatever the reader says.
    texts = [json.dumps(schema).replace('"logicalType"', '"unused"') for schema in (writer, reader)]
    schemas = [fastavro.parse_schema(json.loads(text), _ignore_default_error=True) for text in texts]
    results = []
    for data in records:
        try:
            results.append(_plain(fastavro.schemaless_reader(io.BytesIO(data), *schemas, return_named_type=True)))
        except Exception:  # It fails in many ways, KeyError among them.
            results.append(None)
    return results


def _plain(value):
    if isinstance(value, tuple):
        return (
            {"$": value[0], **_plain(value[1])}
            if isinstance(value[1], dict)
            else {"$": value[0], "=": _plain(value[1])}
        )
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.decode("latin-1") if isinstance(value, bytes) else value


class Search:
    def __init__(self, readers):
        self.readers, self.counts, self.kinds = readers, Counter(), Counter()
        self.false_passes, self.false_examples, self.unproved = [], [], []

    def run(self, seeds):
        for seed in seeds:
            self._try(seed)
        return self

    def _try(self, seed):
        dice = random.Random(seed)
        while True:
            direction = dice.choice(["backward", "backward", "forward"])
            order = 1 if direction == "backward" else -1
            try:
                graphs = Editor(dice).pair()
                data = [written(graph, {}) for graph in graphs]
                earlier, candidate = (AvroSchema.parse(json.dumps(one), {}) for one in data)
                records = list({random_record(dice, graphs[::order][0]): None for _ in range(RECORDS)})
            except (ValueError, InvalidSchema, RecursionError):
                continue
            if data[0] != data[1]:
                break
        findings = candidate.compare(earlier, direction, explain=True).findings
        examples = [finding.example for finding in findings if finding.example]
        outcomes = self._outcomes(
            graphs[::order], data[::order], [base64.b64decode(one.base64) for one in examples] + records
        )
        case = seed, direction, [finding.kind for finding in findings], *map(json.dumps, data)
        for example, seen in zip(examples, outcomes, strict=False):
            if example.outcome not in seen:
                self.false_examples.append((example, *case))
        breaks = any(outcomes)
        if breaks and not findings:
            self.false_passes.append(case)
        if any(outcomes[len(examples) :]) and findings and not examples:
            self.unproved.append(case)
        self.counts["breaking" if breaks else "safe", "refused" if findings else "passed"] += 1
        self.counts["examples"] += len(examples)
        self.kinds.update({(finding.kind, breaks) for finding in findings})

    def _outcomes(self, graphs, data, records):
        """For each record, what went wrong in any reader."""
        values = [decode(graphs[0], record) for record in records]
        outcomes = [set() for _ in records]
        for read in self.readers:
            for seen, value, result in zip(outcomes, values, read(*data, records), strict=True):
                seen.update(["fails"] if result is None else harms(*graphs, value, result))
        return outcomes
