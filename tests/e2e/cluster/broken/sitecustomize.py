"""Breaks the store of a server that has this folder on its path, in the way that BROKEN_STORE names."""

import itertools
import os
from contextlib import nullcontext

from schemary.store import urls
from schemary.store.errors import Conflict


def stale_reads(store):
    """Takes its own position for the log's end, like a follower that does not ask."""
    store.surely_ends_at = lambda position: True


def blind_appends(store):
    """Appends after whatever came first, like a leader that does not know it was deposed."""
    append = store.append

    async def append_anyway(after, records, journal=()):
        while True:
            try:
                return await append(after, records, journal)
            except Conflict:
                after = await store.read(after, list)

    # With turns, nothing would ever come first.
    store.append, store.turn = append_anyway, lambda: nullcontext(False)


def lost_writes(store):
    """Acknowledges one commit in twenty without its records."""
    append, count = store.append, itertools.count(1)
    store.append = lambda after, records, journal=(): append(after, records if next(count) % 20 else [], journal)


def broken_store_at(url, store_at=urls.store_at):
    store = store_at(url)
    {"stale-reads": stale_reads, "blind-appends": blind_appends, "lost-writes": lost_writes}[
        os.environ["BROKEN_STORE"]
    ](store)
    return store


urls.store_at = broken_store_at
