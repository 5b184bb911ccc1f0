"""A standby stores nothing of a feed that is damaged, or is the reply to another request."""

import gzip
import json
from types import SimpleNamespace

import pytest

from schemary.api.standby import FeedRequest
from schemary.client.base import ApiClient
from schemary.client.standby import StandbyClient
from schemary.errors import SchemaryError
from schemary.outgoing.messages import Reply
from schemary.registry.engine.standby import Standby
from schemary.registry.standby.copying import copy
from tests.support.registry import Registry

CONTENT = ["content/1.", [1, {"context": ".", "id": 1, "guid": "g", "format": "AVRO", "text": '"int"'}]]
VERSION = {"subject": "a", "number": 1, "id": 1, "global_id": 1, "label": "1", "pulsar_version": 0}
VERSION |= {"created_at": 0, "created_by": "ann"}
ENTRY = {"at": 0, "principal": "ann", "host": "", "action": "version.register"}
CURSOR = {"offset": 5, "nonce": 7}
NEXT = {"after": CURSOR, "offset": 9, "nonce": 8}
MODE = {"rows": [["mode/a", [1, {"scope": "a", "mode": "READONLY"}]]]}


def packed(*lines):
    return gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def follow(registry, body):
    row = registry.state.get(Standby, "")
    client = StandbyClient(ApiClient(SimpleNamespace(send=lambda _: Reply(200, {}, body))))
    registry.wait(copy(registry.node.replica, row, *client.feed(FeedRequest(cursor=row.cursor)), row))


@pytest.fixture
def empty():
    with Registry() as registry:
        registry.run(lambda tx: tx.put(Standby("following", "name")))
        yield registry


@pytest.fixture
def standby(empty):
    follow(
        empty, packed(CURSOR | {"after": None, "snapshot": True}, {"rows": [CONTENT, ["version/1/a", [1, VERSION]]]})
    )
    return empty


def test_a_whole_feed_is_copied(standby):
    follow(standby, packed(NEXT, {"entries": [[6, ENTRY]]}, MODE, {"erased": ["version/1/a", "content/1."]}))
    assert (standby.numbers("a"), standby.state.get(Standby, "").cursor.offset) == ([], 9)


DAMAGED = {
    "cut short": (packed(NEXT, MODE)[:-1], "cut short"),
    "two replies": (packed(NEXT, MODE) * 2, "cut short"),
    "another product's": (packed({"snapshot": True}), "not a Schemary's"),
    "an offset that no store has": (packed(NEXT | {"offset": 2**64}), "not a Schemary's"),
    "an entry's offset that no store has": (packed(NEXT, {"entries": [[2**64, ENTRY]]}), "not a Schemary's"),
    "a later reply": (packed(NEXT | {"after": {"offset": 8}}, MODE), "another request"),
    "the first reply again": (packed({"after": None, "snapshot": True}), "another request"),
    "entries out of order": (packed(NEXT, {"entries": [[7, ENTRY], [6, ENTRY]]}), "out of order"),
    "a bad entry": (packed(NEXT, {"entries": [[6, {"at": "now"}]]}), "audit entry is not valid"),
    "a bad row": (packed(NEXT, MODE, {"rows": [["version/2/a", [1, {}]]]}), "'version/2/a' is not valid"),
    "a row under another key": (packed(NEXT, {"rows": [["version/2/a", [1, VERSION]]]}), "another's key"),
    "a schema left out": (packed(NEXT, {"rows": [["version/1/a", [1, VERSION | {"id": 2}]]]}), "has no schema"),
    "a used schema erased": (packed(NEXT, {"erased": ["content/1."]}), "has no schema"),
    "a webhook's place left out": (packed(NEXT, {"rows": [["delivery/h", [1, {"name": "h", "offset": 1}]]]}), "place"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_feed_is_refused_whole(standby, case):
    (body, message), end = DAMAGED[case], standby.store.end
    with pytest.raises(SchemaryError, match=message):
        follow(standby, body)
    assert standby.store.end == end


def test_a_first_copy_has_to_be_a_snapshot(empty):
    with pytest.raises(SchemaryError, match="another request"):
        follow(empty, packed({"after": None}, MODE))
