"""The one write path: decide, append, apply.

Decisions that wait together share one commit. Each is made on the state plus the changes ahead of it, and all are
undone before the loop runs anything else, so no reader sees a change before it is durable. If another node appends
first, the whole batch is decided again. Refusals wait for the commit too, since they may rest on its changes.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from schemary.registry.engine.replica import PATIENCE, Replica
from schemary.registry.engine.rows import Change
from schemary.registry.engine.schema_rows import Counters
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.engine.write_lease import WriteLease
from schemary.registry.errors import NotReady
from schemary.runtime import tracing
from schemary.runtime.logs import Outage
from schemary.store.errors import Conflict, Full, PositionLost, StoreError, TooLarge

log = logging.getLogger(__name__)

MAX_BATCH = 256


class _Write:
    __slots__ = ("decide", "error", "future", "offload", "result", "span", "transaction")

    def __init__(self, transaction: Transaction, decide: Callable[[Transaction], Any], *, offload: bool) -> None:
        self.transaction, self.decide, self.offload = transaction, decide, offload
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.span = tracing.current_span()
        self.result: Any = None
        self.error: Exception | None = None


class CommitQueue:
    def __init__(self, replica: Replica) -> None:
        self.commits = self.conflicts = 0
        self._replica = replica
        self._lease = WriteLease(replica)
        self._outage = Outage(log, began="Writes to the store are failing", ended="The store takes writes again")
        self._waiting: deque[_Write] = deque()
        self._draining: asyncio.Task[None] | None = None

    def submit(
        self, transaction: Transaction, decide: Callable[[Transaction], Any], *, offload: bool = False
    ) -> asyncio.Future[Any]:
        """`offload` makes a long decision in a thread, on a copy of the state: reads go on, and writes wait."""
        self._waiting.append(write := _Write(transaction, decide, offload=offload))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return write.future

    async def finish(self) -> None:
        if self._draining:
            await self._draining

    async def _drain(self) -> None:
        while self._waiting:
            if self._waiting[0].offload:
                # Out of turn, since the other nodes would have to wait for it.
                await self._settle([self._waiting.popleft()])
            else:
                await self._settle_in_turn()
        self._draining = None

    async def _settle_in_turn(self) -> None:
        replica = self._replica
        async with replica.store.turn() as has_turn:
            if has_turn and not replica.is_current():
                # If this fails, so will the commit, which tells the callers.
                with suppress(NotReady):
                    await replica.confirm()
            batch: list[_Write] = []
            while self._waiting and len(batch) < MAX_BATCH and not self._waiting[0].offload:
                batch.append(self._waiting.popleft())
            await self._settle(batch)

    async def _settle(self, batch: list[_Write]) -> None:
        try:
            with tracing.span("commit", on_behalf_of=(write.span for write in batch)):
                await self._commit(batch)
        except Exception as error:
            if isinstance(error, StoreError) and not isinstance(error, TooLarge):
                self._outage.failed(error)
            if isinstance(error, TooLarge | Full) and len(batch) > 1:
                for write in batch:
                    await self._settle([write])
                return
            for write in batch:
                write.error = error
        for write in batch:
            write.transaction.queued = False
            if write.future.done():
                continue
            if write.error:
                write.future.set_exception(write.error)
            else:
                write.future.set_result(write.result)

    async def _commit(self, batch: list[_Write]) -> None:
        replica, deadline, losses = self._replica, time.monotonic() + PATIENCE, 0
        while True:
            await self._lease.wait()
            base, began = replica.position, time.monotonic()
            if batch[0].offload:
                changes, journal = await asyncio.to_thread(self._decide, batch, replica.state.copy())
            else:
                changes, journal = self._decide(batch, replica.state)
            if not changes and not journal:
                return
            changes += self._lease.release()
            to_record = replica.state.wiring.tables.to_record
            try:
                position = await replica.store.append(base, [to_record(change) for change in changes], journal)
            except (Conflict, PositionLost):
                self.conflicts += 1
                if time.monotonic() > deadline:
                    raise NotReady("Other nodes kept writing first. Nothing was changed; try again.") from None
                losses += 1
                await replica.confirm()
                if losses > 1:
                    await self._lease.claim(0.05 + 3 * (time.monotonic() - began), deadline)
                continue
            self.commits += 1
            self._outage.succeeded()
            # Otherwise a confirmation has read the commit back already.
            if replica.position == base:
                replica.advance(changes, position)
            return

    def _decide(self, batch: list[_Write], state: State) -> tuple[list[Change], list[bytes]]:
        # Counters go first, each once, so that no prefix of the commit can leave an ID free.
        counters: dict[str, Change] = {}
        changes: list[Change] = []
        entries = []
        for write in batch:
            transaction = write.transaction
            transaction.enter_queue(state)
            try:
                write.result, write.error = write.decide(transaction), None
            except Exception as error:
                write.error = error
                transaction.roll_back()
            for change in transaction.changes:
                if change[0] == Counters.table:
                    counters[change[1]] = change
                else:
                    changes.append(change)
            entries += transaction.entries
        for write in reversed(batch):
            write.transaction.roll_back()
        return [*counters.values(), *changes], [msgspec.json.encode(entry) for entry in entries]
