"""A running registry: a replica, a commit queue and worker processes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from schemary.errors import SchemaryError
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.commit_queue import CommitQueue
from schemary.registry.engine.freeze import unless_frozen
from schemary.registry.engine.preconditions import with_precondition
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.standby import unless_standby
from schemary.registry.engine.state import Wiring
from schemary.registry.engine.transaction import NeedsIndex, NeedsQueue, NeedsWorker, Transaction
from schemary.registry.errors import NotReady
from schemary.runtime.workers import Busy, Workers
from schemary.store.errors import StoreError, Unavailable
from schemary.store.log import Store

T = TypeVar("T")
log = logging.getLogger(__name__)

SERVER = Caller("schemary", unrestricted=True)
"""The caller of the server's own work."""


class Node:
    def __init__(self, store: Store, workers: Workers, wiring: Wiring) -> None:
        self.replica = Replica(store, wiring)
        self.queue = CommitQueue(self.replica)
        self.workers = workers
        self.stopping = False
        """Set when the server is told to stop, so that endless replies can end."""

    async def run(self, caller: Caller, decide: Callable[[Transaction], T], *, reason: str | None = None) -> T:
        """Make a decision on the current state, and return once what it changed is durable."""
        if not self.replica.is_current():
            await self.replica.confirm()
        return await self.settle(Transaction(self.replica.state, caller, reason=reason), decide)

    async def run_offloaded(
        self, caller: Caller, decide: Callable[[Transaction], T], *, reason: str | None = None
    ) -> T:
        """Like `run`, for a decision that takes long. It runs in a thread, so it cannot `compute` or share a cache."""
        await self.replica.confirm()
        result: T = await self.queue.submit(
            Transaction(self.replica.state, caller, reason=reason), _guarded(caller, decide), offload=True
        )
        return result

    async def retry(self, caller: Caller, decide: Callable[[Transaction], T]) -> T:
        """Like `run`, but waits out a store that is down. The decision has to be safe to repeat."""
        while True:
            with suppress(NotReady, Unavailable):
                return await self.run(caller, decide)
            await asyncio.sleep(0.5)

    async def settle(
        self,
        transaction: Transaction,
        decide: Callable[[Transaction], T],
        need: NeedsQueue | NeedsWorker | None = None,
    ) -> T:
        """Like `run`, once the replica is confirmed. `need` is what a first attempt raised, if there was one."""
        while True:
            try:
                if isinstance(need, NeedsQueue):
                    result: T = await self.queue.submit(transaction, _guarded(transaction.caller, decide))
                    return result
                if isinstance(need, NeedsIndex):
                    await self.replica.state.build_gradually(need.index)
                elif need:
                    transaction.results[need.key] = await self._work(need)
                transaction.state = self.replica.state
                return decide(transaction)
            except (NeedsQueue, NeedsWorker) as raised:
                need = raised.with_traceback(None)

    async def maintain(self, *, every: float, audit_seconds: Callable[[], Awaitable[float]]) -> None:
        """Expire audit entries and finish erasures, until cancelled."""
        while True:
            await asyncio.sleep(every)
            try:
                if self.replica.loaded:
                    await self.replica.store.maintain(journal_seconds=await audit_seconds())
            except StoreError as error:
                log.warning("Maintenance of the store is put off: %s", error)

    async def close(self) -> None:
        await self.queue.finish()
        await self.replica.close()
        self.workers.close()

    async def _work(self, need: NeedsWorker) -> object:
        try:
            return await self.workers.run(need.function, *need.arguments)
        except Busy:
            # It says nothing about the schema, so no decision may take it for the job's result.
            raise
        except SchemaryError as error:
            return error


def _guarded(caller: Caller, decide: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
    """The server's own work, such as delivering webhooks, goes on during a freeze, but not on a standby."""
    if caller is SERVER:
        return partial(unless_standby, decide)
    return partial(unless_frozen, partial(unless_standby, with_precondition(decide)))
