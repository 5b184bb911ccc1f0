"""This node's copy of the log, and how it knows that the copy is current."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from schemary.registry.engine import epochs
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.recent_changes import RecentChanges
from schemary.registry.engine.rows import Change, Row, to_record
from schemary.registry.engine.standby import standby_of
from schemary.registry.engine.state import State, Wiring
from schemary.registry.errors import NotReady
from schemary.runtime.free_memory import return_free_memory
from schemary.runtime.logs import Outage
from schemary.store.errors import Conflict, PositionLost, StoreError, Unusable
from schemary.store.log import START, Position, Record, Store

log = logging.getLogger(__name__)

PATIENCE = 10.0
"""Seconds that a request waits for the state to be confirmed or loaded."""

LATELY = 0.9
"""Seconds for which a confirmation is good enough for a hit by ID."""


class Replica:
    def __init__(self, store: Store, wiring: Wiring) -> None:
        self.store = store
        self.state = State(wiring)
        self.position = START
        self.loaded = False
        self.trouble: StoreError | None = None
        """Why the latest confirmation failed, if it did."""
        self.confirmed_at = -LATELY
        """When the latest successful confirmation began, on the monotonic clock."""
        self.advanced = asyncio.Event()
        """Set, and replaced, whenever the state changes."""
        self.recent = RecentChanges(START)
        self.first_commit: Callable[[State], tuple[Sequence[Row], Sequence[AuditEntry]]] = lambda _: ((), ())
        """What has to be in a state that was just loaded before it serves any request."""
        self._opened = False
        self._outage = Outage(log, began="Cut off from the store", ended="Up to date with the store")
        self._waiting: list[asyncio.Future[None]] = []
        self._confirming: asyncio.Task[None] | None = None

    def is_current(self) -> bool:
        """True if no confirmation is needed."""
        return self.loaded and self.store.surely_ends_at(self.position)

    async def confirm(self, seconds: float = PATIENCE) -> None:
        """Return once the state holds every write that was acknowledged before this call."""
        loop = asyncio.get_running_loop()
        self._waiting.append(waiter := loop.create_future())
        if self._confirming is None:
            self._confirming = loop.create_task(self._confirm_all())
        timer = loop.call_later(seconds, self._give_up, waiter)
        try:
            await waiter
        finally:
            timer.cancel()

    async def confirm_lately(self) -> None:
        """Be at most a second behind, unless the store is down: consumers must keep running."""
        if time.monotonic() - self.confirmed_at > LATELY and self.trouble is None:
            with suppress(NotReady):
                await self.confirm(LATELY)

    async def follow(self) -> None:
        """Keep up with other nodes' writes until cancelled. Raises only if the store can never work."""
        while True:
            try:
                await self.confirm()
                await self.store.wait(self.position, LATELY / 2)
            except (NotReady, StoreError):
                if isinstance(self.trouble, Unusable):
                    raise self.trouble from None
                await asyncio.sleep(LATELY / 2)

    def advance(self, changes: Sequence[Change], position: Position) -> None:
        for change in changes:
            self.state.apply(change)
        self.recent.add(changes, position)
        self.position = position
        self.advanced.set()
        self.advanced = asyncio.Event()

    async def close(self) -> None:
        if self._confirming:
            self._confirming.cancel()
        if self._opened:
            await self.store.close()

    def _give_up(self, waiter: asyncio.Future[None]) -> None:
        if not waiter.done():
            reason = "is not answering" if self.loaded else "is still being loaded"
            self.trouble = self.trouble or StoreError(f"The store {reason}.")
            if self.loaded or not self._opened:
                self._outage.failed(self.trouble)
            waiter.set_exception(NotReady(str(self.trouble)))

    async def _confirm_all(self) -> None:
        # A confirmation under way began too early for a request that arrives now, so those share the next one.
        while self._waiting:
            waiting, self._waiting = self._waiting, []
            self._note(await self._try_to_catch_up())
            for waiter in waiting:
                if waiter.done():
                    continue
                if self.trouble:
                    waiter.set_exception(NotReady(f"This node cannot confirm that it is up to date. {self.trouble}"))
                else:
                    waiter.set_result(None)
        self._confirming = None

    def _note(self, trouble: StoreError | None) -> None:
        if trouble is None:
            self._outage.succeeded()
        elif not isinstance(trouble, Unusable):
            self._outage.failed(trouble)
        self.trouble = trouble

    async def _try_to_catch_up(self) -> StoreError | None:
        began = time.monotonic()
        try:
            if not self._opened:
                await self.store.open()
                self._opened = True
            await (self._catch_up() if self.loaded else self._load())
        except StoreError as error:
            return error
        except Exception as error:
            log.exception("Reading the store failed")
            return StoreError(f"Reading the store failed with {type(error).__name__}.")
        self.confirmed_at = began
        return None

    async def _catch_up(self) -> None:
        while True:
            start = self.position
            records: list[Record] = []
            try:
                end = await self.store.read(start, records.extend)
            except PositionLost as error:
                if self.position != start:
                    continue
                log.warning("Reloading: %s", error)
                return await self._load()
            # All at once, since a compacted log is a valid state only at its end.
            if self.position == start:
                from_record = self.state.wiring.tables.from_record
                return None if end == start else self.advance([from_record(record) for record in records], end)
            # One of our own commits landed meanwhile, and it may have taken us as far already.
            if end.offset <= self.position.offset:
                return None

    async def _load(self) -> None:
        while True:
            state, position = await self._replay()
            went_back = position.offset < self.position.offset or epochs.has_forgotten_ids(state, self.state)
            # If another node writes first, it may have done the same, or given out an ID.
            with suppress(Conflict, PositionLost):
                # A standby gave out no ID, and copies again what it has lost.
                if went_back and not standby_of(self.state):
                    position = await self._begin_epoch(state, position)
                rows, entries = self.first_commit(state)
                if rows:
                    position = await self._append(state, position, rows, entries)
                break
        if not self.loaded:
            gc.freeze()
            return_free_memory()
        self.state, self.loaded = state, True
        self.recent = RecentChanges(position)
        self.advance((), position)

    async def _begin_epoch(self, state: State, position: Position) -> Position:
        """Before `state` serves any request. This node may have been behind, so it skips past what it knew."""
        rows = epochs.next_epoch(state, self.state, epochs.SKIPPED_IDS)
        entry = epochs.loss_entry(state, self.state)
        position = await self._append(state, position, rows, [entry])
        log.warning("The store has gone back. New IDs skip the used ones, and the audit log has what was lost.")
        return position

    async def _append(
        self, state: State, position: Position, rows: Sequence[Row], entries: Sequence[AuditEntry]
    ) -> Position:
        changes: list[Change] = [(row.table, row.key, row) for row in rows]
        journal = [msgspec.json.encode(entry) for entry in entries]
        position = await self.store.append(position, list(map(to_record, changes)), journal)
        for change in changes:
            state.apply(change)
        return position

    async def _replay(self) -> tuple[State, Position]:
        state = State(self.state.wiring)
        from_record = state.wiring.tables.from_record

        def receive(records: Sequence[Record]) -> None:
            for change in list(map(from_record, records)):
                state.apply(change)

        # Rows form no cycles, and going through them again and again would double the time to load.
        gc.disable()
        try:
            position = await self.store.read(START, receive)
            state.prepare()
        finally:
            gc.enable()
        return state, position
