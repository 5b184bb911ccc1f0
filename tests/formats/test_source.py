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


def test_sources_are_the_same_only_if_their_formats_texts_and_references_are():
    def each():
        references = [{}, {"a": Source("AVRO", "1")}, {"a": Source("AVRO", "2")}, {"b": Source("AVRO", "1")}]
        return [Source("JSON", "x"), *(Source("AVRO", text, some) for text in "xy" for some in references)]

    for place, one in enumerate(each()):
        for other_place, other in enumerate(each()):
            assert one.is_same(other) == (one.key == other.key) == (place == other_place)
