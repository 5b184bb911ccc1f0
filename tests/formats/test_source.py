import pytest

from schemary.formats.source import Source, is_costly


@pytest.mark.parametrize(
    ("given", "limit"), [(str, 64_000), (lambda text: Source("AVRO", text), 128_000)], ids=["text", "source"]
)
def test_a_job_is_costly_past_a_formats_limit_in_one_input_or_three_times_that_in_all(given, limit):
    largest = given("x" * limit)
    assert not is_costly(largest, largest, largest)
    assert is_costly(largest, largest, largest, given("x"))
    assert is_costly(given("x" * (limit + 1)))


def test_references_count_towards_a_schemas_size():
    assert is_costly(Source("AVRO", "x", {"other": Source("AVRO", "x" * 128_000)}))


def test_a_format_whose_parser_can_take_long_is_costly_at_any_size():
    assert is_costly(Source("AVRO", '"int"'), Source("GRAPHQL", "type Query { id: ID }"))
