"""Verdicts on random edits, judged by Java's Avro and fastavro. SCHEMARY_AVRO_EDITS sets how many."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.avro_search.search import Search, read_with_fastavro
from tests.support.java import JavaProgram

EDITS = int(os.environ.get("SCHEMARY_AVRO_EDITS", "2000"))


@pytest.fixture(scope="module")
def search():
    command = JavaProgram(Path(__file__).with_name("AvroResolver.java")).command
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as java:

        def read_with_java(writer, reader, records):
            parts = json.dumps(writer), json.dumps(reader), *(record.hex() for record in records)
            print(*parts, sep="\t", file=java.stdin, flush=True)
            return json.loads(java.stdout.readline())

        search = Search([read_with_java, read_with_fastavro]).run(range(EDITS))
    print(search.counts, search.kinds, f"{len(search.unproved)} unproved", sep="\n")
    return search


def test_no_edit_that_passes_breaks_a_record(search):
    assert search.false_passes == []
    assert search.counts["safe", "passed"] > EDITS / 5


def test_every_example_goes_wrong_as_it_says(search):
    assert search.false_examples == []
    assert search.counts["examples"] > EDITS / 3


def test_nearly_every_refusal_of_a_breaking_edit_is_proved(search):
    assert len(search.unproved) <= search.counts["breaking", "refused"] / 100


def test_few_safe_edits_are_refused(search):
    assert search.counts["safe", "refused"] < search.counts["safe", "passed"] / 10
