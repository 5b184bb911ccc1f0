"""Verdicts on random edits, judged by fastavro. The interop tests add Java's Avro, which most examples need."""

import pytest

from tests.support.avro_search.search import Search, read_with_fastavro

EDITS = 1200


@pytest.fixture(scope="module")
def search():
    return Search([read_with_fastavro]).run(range(EDITS))


def test_no_edit_that_passes_breaks_a_record_and_nearly_every_one_that_breaks_is_proved(search):
    assert search.false_passes == []
    assert len(search.unproved) <= search.counts["breaking", "refused"] / 100
    assert min(search.counts["safe", "passed"], search.counts["breaking", "refused"]) > EDITS / 5


def test_an_example_that_names_fastavro_goes_wrong_there(search):
    assert [example for example, *_ in search.false_examples if "fastavro" in example.result] == []
