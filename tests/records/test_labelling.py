"""Reading many records' IDs at once gives what was written into each."""

import uuid
from random import Random

import pytest

from schemary.records.labelling import find_ids

GUID = uuid.UUID(int=7)
TRACE = ("trace", b"1")
# A value, its headers, and the ID that its writer meant.
WAYS = [
    (b"\0\0\0\0\1\2", [], ("id", 1)),
    (b"\0\0\0\0\2", [TRACE], ("id", 2)),
    (b"\0\0\0\0\2", [TRACE, ("__value_schema_id", None)], ("id", 2)),
    (b"\0\0\0\0\2", [("__key_schema_id", b"\0\0\0\0\x09")], ("id", 2)),
    (b"\1" + GUID.bytes + b"\2", [], ("guid", str(GUID))),
    (b"\0\0\0\0\1", [TRACE, ("__value_schema_id", b"\1" + GUID.bytes)], ("guid", str(GUID))),
    (b"\2", [TRACE, ("__value_schema_id", b"\0\0\0\0\3")], ("id", 3)),
    (b"", [("__value_schema_id", b"\0\0\0\0\3"), TRACE], ("id", 3)),
    (b"\0" + (4).to_bytes(8) + b"\2", [], ("globalId", 4)),
    (b"\2", [("apicurio.value.globalId", (5).to_bytes(8)), ("apicurio.value.msgType", b"M")], ("globalId", 5)),
    (b"plain", [], ("none", 0)),
    (b"\0\0", [], ("none", 0)),
    (None, [TRACE, ("__value_schema_id", b"\0\0\0\0\3")], None),
    *((b"\0" + id.to_bytes(4), [], ("id", id)) for id in range(100, 110)),
]


@pytest.mark.parametrize("kinds", [1, 2, 3, len(WAYS)])
def test_each_id_is_found_with_its_first_and_last_record(kinds):
    for seed in range(200):
        random = Random(seed)
        values, headers, meant = zip(*random.choices(random.sample(WAYS, kinds), k=30), strict=True)
        found = {}
        for label, first, last, records in find_ids({}, [None] * 30, values, headers):
            assert meant[first] == meant[last] == label[1:]
            so_far = found.get(label[1:], (0, 0))
            found[label[1:]] = so_far[0] + records, max(so_far[1], last)
        assert found == {id: (meant.count(id), 29 - meant[::-1].index(id)) for id in meant if id}
