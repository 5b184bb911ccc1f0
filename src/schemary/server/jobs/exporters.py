"""Runs the exporters. Every node watches each one's backlog, and the one that gets the lease does a round."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace
from prometheus_client import Gauge

from schemary.api.exporters import ExporterState
from schemary.errors import SchemaryError
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.transaction import Transaction
from schemary.registry.exporters import lifecycle
from schemary.registry.exporters.backlog import Backlog
from schemary.registry.exporters.rows import Exporter, ExportProgress, state_of
from schemary.registry.exporters.selection import Selection
from schemary.runtime.vault import Vault

if TYPE_CHECKING:
    from schemary.server.jobs.export_round import Round

log = logging.getLogger(__name__)

LEASE_SECONDS = 15
CHECK_TARGET_SECONDS = 30
_LONGEST_RETRY_SECONDS = 30
_POLL_SECONDS = 0.25
_CHECKPOINT_AFTER_SKIPPED = 1000
"""So many entries about other things are read again, rather than have a write record that they are passed."""
_RESTORED = (
    "This registry was restored, promoted or has lost writes, so the target may be ahead of it. "
    "Resuming compares every subject, and erases nothing."
)

STATE = Gauge("schemary_exporter_state", "1 for the state that an exporter is in.", ["exporter", "state"])
FAILING = Gauge("schemary_exporter_failing", "1 if an exporter's last round failed or paused it.", ["exporter"])
LAG = Gauge("schemary_exporter_lag_seconds", "Age of the oldest change that its target lacks.", ["exporter"])


async def run_exporters(node: Node, vault: Vault) -> None:
    """Until cancelled. Each exporter goes at its own pace, so a target that hangs holds up no other."""
    tasks: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            tasks = {name: task for name, task in tasks.items() if not task.done()}
            for name in node.replica.state.rows(Exporter).keys() - tasks:
                tasks[name] = group.create_task(_Runner(node, vault, name).run())


class _Runner:
    def __init__(self, node: Node, vault: Vault, name: str) -> None:
        self._node, self._replica, self._vault, self._name = node, node.replica, vault, name
        self._holder = secrets.token_hex(8)
        self._backlog: Backlog | None = None
        self._read_at = -1
        self._checked_at = time.monotonic()

    async def run(self) -> None:
        """Until the exporter is deleted."""
        try:
            while rows := self._rows():
                # With the store down there is nothing to do but try again.
                with suppress(SchemaryError):
                    await self._step(*rows)
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            for gauge in (STATE, FAILING, LAG):
                gauge.remove_by_labels({"exporter": self._name})

    def _rows(self) -> tuple[Exporter, ExportProgress] | None:
        state = self._replica.state
        exporter, progress = state.get(Exporter, self._name), state.get(ExportProgress, self._name)
        return (exporter, progress) if exporter and progress and not state.restoring else None

    async def _step(self, exporter: Exporter, progress: ExportProgress) -> None:
        backlog = await self._read_backlog(exporter, progress)
        self._report(exporter, progress, backlog)
        if progress.not_before > _now():
            return
        if backlog.skipped >= _CHECKPOINT_AFTER_SKIPPED and not (
            backlog.changed or await backlog.has_gap(self._replica)
        ):
            moved = replace(progress, offset=backlog.end)
            await self._node.run(SERVER, partial(_replace_if_unchanged, progress, moved))
            return
        if exporter.paused:
            return
        if progress.epoch != epoch_of(self._replica.state).name:
            await self._node.run(SERVER, partial(self._halt_if_unchanged, exporter))
            return
        is_due = backlog.changed or progress.compared_to is not None or progress.failures or not progress.started
        if is_due or not await self._is_target_well(exporter, progress):
            claimed = replace(progress, holder=self._holder, not_before=_now(LEASE_SECONDS))
            if await self._node.run(SERVER, partial(_replace_if_unchanged, progress, claimed)):
                await self._do_round(exporter, progress, backlog)

    async def _read_backlog(self, exporter: Exporter, progress: ExportProgress) -> Backlog:
        backlog, offset = self._backlog, self._replica.position.offset
        if backlog is None or (backlog.selection.exporter, backlog.start) != (exporter, progress.offset):
            backlog = self._backlog = Backlog(Selection(exporter), progress.offset)
            self._read_at = -1
        if offset != self._read_at:
            await backlog.read(self._replica)
            self._read_at = offset
        return backlog

    def _report(self, exporter: Exporter, progress: ExportProgress, backlog: Backlog) -> None:
        for state in get_args(ExporterState):
            STATE.labels(self._name, state).set(state == state_of(exporter, progress))
        FAILING.labels(self._name).set(bool(progress.trace))
        LAG.labels(self._name).set(backlog.lag_seconds(progress))

    def _round(self, exporter: Exporter, *, leased: bool) -> "Round":
        # Imported only where there is an exporter, since it brings the client and the migration with it.
        from schemary.server.jobs.export_round import Round

        return Round(self._replica, self._vault, exporter, partial(self._may_go_on, exporter, leased=leased))

    async def _is_target_well(self, exporter: Exporter, progress: ExportProgress) -> bool:
        """Asked now and then while there is nothing to send. It only reads, so it needs no lease."""
        if time.monotonic() - self._checked_at < CHECK_TARGET_SECONDS:
            return True
        self._checked_at = time.monotonic()
        return await self._round(exporter, leased=False).is_target_well(progress)

    async def _do_round(self, exporter: Exporter, progress: ExportProgress, backlog: Backlog) -> None:
        work = asyncio.create_task(self._round(exporter, leased=True).run(progress, backlog))
        try:
            while not (await asyncio.wait([work], timeout=LEASE_SECONDS / 3))[0]:
                self._report(exporter, progress, backlog)
                with suppress(SchemaryError):
                    await self._node.run(SERVER, self._renew)
        finally:
            work.cancel()
        after, must_pause = work.result()
        if after.trace and after.trace != progress.trace:
            log.warning("The exporter '%s' %s: %s", self._name, "is paused" if must_pause else "failed", after.trace)
        self._checked_at = time.monotonic()
        await self._node.retry(SERVER, partial(self._record, exporter, after, must_pause=must_pause))

    def _may_go_on(self, exporter: Exporter, *, leased: bool) -> bool:
        """Asked before each request to the target, from the thread that sends it."""
        rows = self._rows()
        if self._node.stopping or rows is None or rows[0] != exporter:
            return False
        return not leased or (rows[1].holder == self._holder and rows[1].not_before > _now())

    def _leased(self, tx: Transaction) -> ExportProgress | None:
        progress = tx.state.get(ExportProgress, self._name)
        return progress if progress and progress.holder == self._holder else None

    def _renew(self, tx: Transaction) -> None:
        if progress := self._leased(tx):
            tx.put(replace(progress, not_before=_now(LEASE_SECONDS)))

    def _record(self, exporter: Exporter, after: ExportProgress, tx: Transaction, *, must_pause: bool) -> None:
        if (current := self._leased(tx)) is None:
            return
        if tx.state.get(Exporter, self._name) != exporter:
            tx.put(replace(current, holder="", not_before=0))
            return
        wait = min(2 ** min(after.failures, 10) / 4, _LONGEST_RETRY_SECONDS)
        tx.put(replace(after, holder="", not_before=_now(wait) if after.failures else 0))
        if must_pause:
            lifecycle.halt(tx, self._name, after.trace)

    def _halt_if_unchanged(self, exporter: Exporter, tx: Transaction) -> None:
        if tx.state.get(Exporter, self._name) == exporter:
            lifecycle.halt(tx, self._name, _RESTORED)


def _replace_if_unchanged(old: ExportProgress, new: ExportProgress, tx: Transaction) -> bool:
    if tx.state.get(ExportProgress, old.name) != old:
        return False
    tx.put(new)
    return True


def _now(plus_seconds: float = 0) -> int:
    return int((time.time() + plus_seconds) * 1000)
