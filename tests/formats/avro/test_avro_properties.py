"""Random schemas and changes, judged by Apache's library and by fastavro.

A property that only some examples put to the test counts those, so that it cannot pass for want of any.
"""

import base64
import contextlib
import io
import json
import random
from collections import Counter

import avro.errors
import fastavro
import pytest
from fastavro.read import SchemaResolutionError
from fastavro.utils import generate_many
from hypothesis import given

from schemary.formats.errors import InvalidValue
from tests.support.avro_schemas import apache_read, changes, parse, patched
from tests.support.properties import RANDOMS, examples

CHANGES = 550


def for_fastavro(schema):
    return fastavro.parse_schema(json.loads(schema.text))


def random_records(schema, count):
    if "array" in schema.text and "map" in schema.text:
        return  # fastavro fills each with ten values, and nested ones take too long.
    parsed = for_fastavro(schema)
    random.seed(schema.text)
    with contextlib.suppress(RecursionError):
        for value in generate_many(parsed, count):
            stream = io.BytesIO()
            fastavro.schemaless_writer(stream, parsed, value)
            yield stream.getvalue()


def test_when_the_verdict_is_compatible_random_records_all_read():
    seen = Counter()

    @examples(CHANGES)
    @given(changes(logical=False))
    def check(change):
        for direction, writer, reader in change.directions():
            comparison = change.compare(direction, explain=True)
            if comparison.findings or any(warning.kind == "BYTES_READ_AS_STRING" for warning in comparison.warnings):
                continue
            for data in random_records(writer, 3):
                fastavro.schemaless_reader(io.BytesIO(data), for_fastavro(writer), for_fastavro(reader))
                seen["records"] += 1

    check()
    assert seen["records"] > 400


def test_explaining_changes_no_finding_and_each_example_is_valid_for_the_writer_and_goes_wrong_for_the_reader():
    seen = Counter()

    @examples(CHANGES)
    @given(changes())
    def check(change):
        for direction, writer, reader in change.directions():
            brief, full = (change.compare(direction, explain=flag).findings for flag in (False, True))
            assert [finding.message for finding in brief] == [finding.message for finding in full]
            for finding in full:
                check_example(finding, writer, reader)
                seen["examples"] += finding.example is not None

    check()
    assert seen["examples"] > 500


def read_with_aliases(data, writer, reader):
    apache_read(data, writer, reader)
    if '"aliases"' in reader.text:
        # Apache's Python library ignores aliases, so it skips a renamed field unread.
        fastavro.schemaless_reader(io.BytesIO(data), for_fastavro(writer), for_fastavro(reader))


def check_example(finding, writer, reader):
    if finding.example is None:
        assert any(reason in finding.no_example for reason in ("without end", "branch", "too long"))
        return
    data = base64.b64decode(finding.example.base64)
    assert writer.codec().encode(finding.example.json) == data
    apache_read(data, writer)
    if finding.kind.startswith(("DECIMAL", "TIME", "LOGICAL", "UNUSABLE", "UNION")):
        return  # Only Java applies the reader's logical types, so the interop tests judge these.
    assert finding.example.outcome == "fails"
    if "(in Java's Avro)" not in finding.example.result:
        with pytest.raises((avro.errors.AvroException, SchemaResolutionError)):
            read_with_aliases(data, writer, reader)


def test_making_the_suggested_edit_removes_the_finding():
    seen = Counter()

    @examples(CHANGES)
    @given(changes())
    def check(change):
        for direction, _, _ in change.directions():
            for finding in change.compare(direction).findings:
                seen["findings"] += 1
                if finding.patch is not None:
                    seen["edits"] += 1
                    left = parse(patched(change.after, finding.patch)).compare(change.earlier, direction).findings
                    assert finding.message not in [other.message for other in left]

    check()
    assert seen["edits"] > 0.85 * seen["findings"] > 400


@examples(CHANGES)
@given(changes())
def test_printing_is_stable_and_keeps_identity(change):
    schema = change.candidate
    again = parse(json.loads(schema.text))
    assert (again.text, again.identity()) == (schema.text, schema.identity())
    assert parse(json.loads(schema.normalized())).normalized() == schema.normalized()


def test_what_another_library_wrote_decodes_and_encodes_to_the_same_bytes():
    seen = Counter()

    @examples(CHANGES)
    @given(changes(logical=False))
    def check(change):
        codec = change.earlier.codec()
        for data in random_records(change.earlier, 2):
            codec.validate(data)
            assert codec.encode(json.loads(json.dumps(codec.decode(data)))) == data
            seen["records"] += 1

    check()
    assert seen["records"] > 400


def test_damaged_data_is_judged_alike_by_validate_and_decode():
    verdicts = set()

    def fault(read, data):
        try:
            read(bytes(data))
        except InvalidValue as error:
            return str(error)
        return None

    @examples(CHANGES)
    @given(changes(), RANDOMS)
    def check(change, dice):
        codec = change.earlier.codec()
        whole = codec.encode(change.earlier.sample())
        for data in (bytearray(whole), bytearray(whole)):
            data[dice.randint(0, len(data)) : dice.randint(0, len(data))] = dice.randbytes(dice.randrange(3))
            found = fault(codec.validate, data)
            assert found == fault(codec.decode, data)
            verdicts.add(found is None)

    check()
    assert verdicts == {True, False}
