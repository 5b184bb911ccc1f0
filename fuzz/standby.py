"""A reply to a standby's request for its feed, through the client, the follower and the store.

An input's first line has two digits: how many of the recorded feeds the standby has copied, and how the reply arrives.
The rest is the feed without its gzip, whose checksum would stop nearly every edit.
"""

import asyncio
import gzip
import json
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from fuzz.mutations import json_edit
from fuzz.target import Target, key_file, seed_files
from schemary.api.standby import Cursor, FeedHead, FeedPart, FeedRequest
from schemary.client.base import ApiClient
from schemary.client.standby import StandbyClient
from schemary.errors import SchemaryError
from schemary.outgoing.messages import Reply, Request
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.encryption import Encryption
from schemary.registry.engine.node import Node
from schemary.registry.engine.rows import Tables, to_record
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.standby import Standby
from schemary.registry.engine.state import State
from schemary.registry.standby.roles import first_commit
from schemary.registry.wiring import WIRING
from schemary.runtime.vault import Vault
from schemary.server.standby.follower import Follower
from schemary.store.log import START
from tests.support.registry import InlineWorkers, MemoryStore, rows_of

_URL = "http://primary.invalid"
_WIRING = replace(WIRING, tables=Tables(WIRING.tables.backup, Encryption(Vault(key_file(), create=False))))
_WHOLE, _CUT, _TWICE, _PLAIN, _REFUSAL = range(5)


class _Primary:
    """Stands for both the follower's primary and its client's transport."""

    url = _URL

    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    async def feed(self, cursor: Cursor | None, *, strict: bool) -> tuple[FeedHead, list[FeedPart]]:
        return StandbyClient(ApiClient(self)).feed(FeedRequest("", cursor, strict))

    def send(self, request: Request) -> Reply:
        return self._reply

    def close(self) -> None:
        pass


def standby() -> Target:
    feeds, runner = seed_files("standby"), asyncio.Runner()
    stores = [MemoryStore()]
    rows, _ = first_commit(_URL, State(_WIRING))
    runner.run(stores[0].append(START, [to_record((row.table, row.key, row)) for row in rows]))
    for feed in feeds:
        stores.append(_copy_of(stores[-1]))
        is_copied = runner.run(_follow(stores[-1], _reply(feed, _WHOLE)))
        assert is_copied, "the seeds are out of date: run `python -m fuzz.record_feeds`"

    def run(data: bytes) -> None:
        if len(data) < 3:
            return
        copied, arrival, feed = (data[0] - ord("0")) % len(stores), (data[1] - ord("0")) % 5, data[3:]
        before, store = stores[copied], _copy_of(stores[copied])
        if runner.run(_follow(store, _reply(feed, arrival))):
            assert arrival == _WHOLE, "a reply that is not one whole feed was copied"
            assert feed not in feeds or feeds.index(feed) == copied, "the reply to another request was copied"
        else:
            written = {key for commit in store.commits[len(before.commits) :] for key, _ in commit}
            assert written <= {b"standby/"}, "a part of a refused feed was stored"

    seeds = [b"%d0\n%s" % numbered for numbered in enumerate(feeds)]
    return Target(run, seeds, partial(_edit, json_edit([_as_array(feed) for feed in feeds])), longest=32_768)


def _copy_of(store: MemoryStore) -> MemoryStore:
    other = MemoryStore()
    other.commits, other.entries = list(store.commits), list(store.entries)
    return other


def _reply(feed: bytes, arrival: int) -> Reply:
    packed = gzip.compress(feed, 1)
    bodies = {_WHOLE: packed, _CUT: packed[: -1 - len(feed) % len(packed)], _TWICE: packed * 2}
    return Reply(
        (401, 404, 409, 503, 302)[len(feed) % 5] if arrival == _REFUSAL else 200, {}, bodies.get(arrival, feed)
    )


async def _follow(store: MemoryStore, reply: Reply) -> bool:
    """Whether the standby took the reply."""
    node, primary = Node(store, cast(Any, InlineWorkers()), _WIRING), cast(Any, _Primary(reply))
    # A first load would freeze the heap, and so keep every input's garbage.
    node.replica.loaded = True
    follower, taken = Follower(node, primary, lambda _: asyncio.sleep(0)), False
    async with asyncio.TaskGroup() as follower._alerts:
        failure = (await asyncio.gather(follower._step(primary), return_exceptions=True))[0]
    await node.close()
    if not isinstance(failure, BaseException):
        taken = node.replica.state.rows(Standby)[""].phase == "following"
    elif not isinstance(failure, SchemaryError):
        raise failure
    follower.status().summary.encode()
    _check_whole(store, node.replica.state)
    return taken


def _check_whole(store: MemoryStore, served: State) -> None:
    state = State(_WIRING)
    for commit in store.commits:
        for record in commit:
            state.apply(_WIRING.tables.from_record(record))
    state.prepare()
    tables = rows_of(state)
    assert tables == rows_of(served), "a restart would give other rows"
    assert all(key == row.key for rows in tables.values() for key, row in rows.items()), "a row has another's key"
    assert all(each.content_key in state.contents for each in state.rows(Version).values()), "a version has no schema"
    for entry in store.entries:
        msgspec.json.decode(entry.value, type=AuditEntry)


def _as_array(feed: bytes) -> bytes:
    return b"[%s]" % b",".join(feed.splitlines())


def _edit(edit_json: Any, data: bytes, chance: Random) -> bytes | None:
    top, lines = data[:3], data[3:].splitlines()
    match chance.randrange(12):
        case 0:
            top = b"%d%d\n" % (chance.randrange(4), chance.choice((0, 0, 0, 1, 2, 3, 4)))
        case 1 if lines:
            lines.insert(chance.randrange(len(lines)), lines.pop(chance.randrange(len(lines))))
        case 2 if lines:
            del lines[chance.randrange(len(lines))]
        case 3 | 4 if lines:
            # Few of a feed's values are in its head, and they decide the most.
            lines[0] = edit_json(lines[0], chance) or lines[0]
        case _:
            with suppress(ValueError, TypeError):
                lines = [
                    json.dumps(line, separators=(",", ":")).encode()
                    for line in json.loads(edit_json(_as_array(data[3:]), chance))
                ]
    return top + b"".join(line + b"\n" for line in lines)
