import contextlib

import pytest
from hypothesis import given

from schemary.records.framing import (
    BadFrame,
    read_frame,
    read_indexes,
    read_message_name,
    write_id,
    write_indexes,
)
from tests.support.properties import RANDOMS, examples

GUID = "095d71cf-1255-6b9d-5e33-0ad575b3df5d"
SEVEN = (7).to_bytes(8)


@pytest.mark.parametrize(
    ("data", "headers", "id"),
    [
        (b"\0\0\0\0\7body", None, ("id", 7)),
        (write_id(GUID) + b"body", [("other", b"x")], ("guid", GUID)),
        (b"\0" + SEVEN + b"body", None, ("globalId", 7)),
        (b"body", [("__value_schema_id", write_id(1)), ("__value_schema_id", write_id(GUID))], ("guid", GUID)),
        (b"\0\0\0\0\7body", [("__key_schema_id", write_id(1)), ("__value_schema_id", None)], ("id", 7)),
        (b"body", [("apicurio.value.globalId", SEVEN)], ("globalId", 7)),
        (b"body", [("apicurio.value.contentId", SEVEN)], ("contentId", 7)),
    ],
)
def test_the_id_is_found_wherever_a_serializer_puts_it(data, headers, id):
    assert read_frame(data, headers, "value")[:2] == (id, b"body")


def test_a_prefix_can_be_declared_to_hold_one_of_apicurios_ids():
    assert read_frame(b"\0\0\0\0\7", None, "key", apicurio="globalId").id == ("globalId", 7)
    assert read_frame(b"\0" + SEVEN, None, "key", apicurio="contentId").id == ("contentId", 7)


@pytest.mark.parametrize("data", [b"", b"\0\0\0", b"\1" + bytes(15), b'{"a": 1}'])
def test_a_record_with_no_id_is_refused(data):
    with pytest.raises(BadFrame, match="schema ID"):
        read_frame(data, None, "value")


@pytest.mark.parametrize(("indexes", "data"), [((0,), "00"), ((1,), "0202"), ((1, 0), "040200"), ((64,), "028001")])
def test_protobuf_indexes_are_confluents(indexes, data):
    assert write_indexes(indexes).hex() == data
    assert read_indexes(bytes.fromhex(data) + b"rest") == (indexes, len(data) // 2)


def test_a_message_may_have_128_indexes():
    assert read_indexes(write_indexes([1] * 128))[0] == (1,) * 128
    with pytest.raises(BadFrame, match="more than 128"):
        read_indexes(write_indexes([1] * 129))


def test_random_bytes_are_read_or_refused_and_the_prefix_decides_the_id():
    ids = {}

    @examples(100)
    @given(RANDOMS)
    def check(rng):
        for _ in range(200):
            data = bytes(rng.choices([0, 0, 0, 1, 2, 10, 128, 255], k=rng.randrange(20)))
            read_message_name(data)
            with contextlib.suppress(BadFrame):
                assert read_indexes(data)[1] <= len(data), data
            with contextlib.suppress(BadFrame):
                frame = read_frame(data, None, "key")
                assert ids.setdefault(data.removesuffix(frame.payload), frame.id) == frame.id, data

    check()
    assert {id.kind for id in ids.values()} == {"id", "guid", "globalId"}
