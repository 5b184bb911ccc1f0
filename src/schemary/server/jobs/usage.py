"""Scans the watched topics, and stores which principals fetch which schemas."""

import asyncio
import logging
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.usage import fetches, watches
from schemary.registry.usage.rows import TopicWatch
from schemary.runtime.vault import Vault
from schemary.server.jobs.watching import Watcher

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_THREADS = 32


async def store_fetches(node: Node, fetched: set[fetches.Fetched], *, every: float) -> None:
    """Until cancelled."""
    while True:
        await asyncio.sleep(every)
        if node.replica.state.restoring:
            continue
        waiting = list(fetched)
        try:
            later = await node.run(SERVER, partial(fetches.record, fetched=waiting))
            fetched -= set(waiting).difference(later)
            await node.run(SERVER, fetches.expire)
        except SchemaryError as error:
            log.debug("Storing who fetches schemas is put off: %s", error)


async def scan_watched_topics(node: Node, vault: Vault) -> None:
    """Until cancelled. Each connection goes at its own pace, so one that hangs holds up no other."""
    holder, threads = secrets.token_hex(8), ThreadPoolExecutor(_THREADS, "usage")
    running: dict[str, asyncio.Task[None]] = {}
    try:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            wanted = {watch.connection for watch in node.replica.state.rows(TopicWatch).values()}
            if wanted and (node.replica.state.restoring or not await _holds_lease(node, holder)):
                wanted = set()
            for name in running.keys() - wanted:
                running.pop(name).cancel()
            for name in wanted - running.keys():
                running[name] = asyncio.create_task(Watcher(node, vault, name, threads).run())
    finally:
        for task in running.values():
            task.cancel()
        if running:
            with suppress(SchemaryError, TimeoutError):
                await asyncio.wait_for(node.run(SERVER, partial(watches.release_lease, holder=holder)), 2)


async def _holds_lease(node: Node, holder: str) -> bool:
    try:
        return await node.run(SERVER, partial(watches.hold_lease, holder=holder))
    except SchemaryError:
        return False
