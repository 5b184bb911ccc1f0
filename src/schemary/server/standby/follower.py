"""Keeps a standby's store up to date. Every node does this, and the first to commit a change wins."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from schemary.api.standby import StandbyStatus
from schemary.client.errors import Conflict, Denied, Refused, Unavailable
from schemary.errors import SchemaryError
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.standby import Standby, standby_of
from schemary.registry.standby import copying, roles
from schemary.registry.standby.checking import DamagedFeed
from schemary.registry.standby.feed import POLL_SECONDS, Diverged
from schemary.runtime.logs import Outage
from schemary.server.standby.primary import Primary
from schemary.store.errors import Unusable

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.02
"""Between requests, so that a busy primary sends its changes in batches."""
_RETRY_SECONDS = 0.5
_REFUSED_SECONDS = 2
_UNREADABLE_SECONDS = 60
_PARTIAL_SECONDS = 3
"""For how long another node's large copy may stand still before this one takes it over."""

_NO_PRIMARY = "This node does not follow, since it was started without --standby-of."
_DEMOTED = "Start it with --standby-of, and run `schemary standby rejoin`."


class Follower:
    def __init__(self, node: Node, primary: Primary | None, alert: Callable[[AuditEntry], Awaitable[None]]) -> None:
        self._node, self._primary, self._alert = node, primary, alert
        self._current_at = 0.0
        """When this node last knew the store to hold all that the primary did."""
        self._problem = "" if primary else _NO_PRIMARY
        self._warned_of = ""
        self._outage = Outage(log, began="Cut off from the primary", ended="Following the primary")

    def status(self) -> StandbyStatus:
        state = self._node.replica.state
        if (row := standby_of(state)) is None:
            return StandbyStatus("primary")
        # A quiet primary answers once in each interval, which is no lag.
        lag = round(max(0.0, time.time() - max(self._current_at, row.at / 1000) - POLL_SECONDS - _PAUSE_SECONDS), 1)
        if row.phase == "demoted":
            return StandbyStatus("standby", "demoted", row.primary, lag, _DEMOTED)
        if row.phase == "stopped":
            return StandbyStatus("standby", "stopped", row.primary, lag, row.problem)
        if row.cursor is None:
            return StandbyStatus("standby", "copying", row.primary, lag, self._problem)
        return StandbyStatus(
            "standby", "disconnected" if self._problem else "following", row.primary, lag, self._problem
        )

    async def run(self) -> None:
        """Until cancelled."""
        if (primary := self._primary) is None:
            return
        async with asyncio.TaskGroup() as self._alerts:
            while True:
                try:
                    await self._until_changed(await self._step(primary))
                except copying.Overtaken:
                    await asyncio.sleep(_PAUSE_SECONDS)
                except SchemaryError as error:
                    self._problem = str(error)
                    self._outage.failed(error)
                    await self._until_changed(_seconds_after(error))

    async def _step(self, primary: Primary) -> float:
        """Returns the seconds until the next."""
        replica = self._node.replica
        if not replica.is_current():
            await replica.confirm()
        row = replica.state.get(Standby, "")
        if row and row.fencing:
            await self._fence(primary, row)
        if row and row.phase == "demoted" and row.name != self._warned_of:
            self._warned_of = row.name
            log.warning("This registry is read-only, and does not follow yet. Run `schemary standby rejoin`.")
        if row is None or row.phase in ("demoted", "promoted"):
            return _REFUSED_SECONDS
        if row.partial and await self._changes_within(row, _PARTIAL_SECONDS):
            return 0
        try:
            await self._copy(primary, row)
        except (Diverged, Denied) as error:
            if row.cursor is None:
                raise
            # A primary that came back empty knows no credentials either.
            cause = "" if isinstance(error, Diverged) else "The primary no longer accepts the standby's credentials: "
            await self._stop(row, f"{cause}{error}")
            return _REFUSED_SECONDS
        self._problem = ""
        self._outage.succeeded()
        return _PAUSE_SECONDS

    async def _copy(self, primary: Primary, row: Standby) -> None:
        began = time.time()
        head, parts = await primary.feed(row.cursor, strict=row.phase == "stopped")
        if head.diverged:
            raise Diverged(head.diverged)
        # The primary made its reply before it arrived, and at the latest when it had waited its longest.
        as_of = min(time.time(), began + POLL_SECONDS + _PAUSE_SECONDS)
        done = replace(row, phase="following", primary=primary.url, problem="", partial="")
        if done != row or not row.cursor or (head.offset, head.nonce) != (row.cursor.offset, row.cursor.nonce):
            await copying.copy(self._node.replica, row, head, parts, replace(done, at=int(as_of * 1000)))
        self._current_at = as_of

    async def _stop(self, row: Standby, problem: str) -> None:
        if entry := await self._node.run(SERVER, partial(roles.stop, row=row, problem=problem)):
            log.error("The standby keeps what it has, and has stopped following. %s", problem)
            self._alerts.create_task(self._raise_alert(entry))

    async def _raise_alert(self, entry: AuditEntry) -> None:
        with suppress(SchemaryError):
            await self._alert(entry)

    async def _fence(self, primary: Primary, row: Standby) -> None:
        """Tried until the old primary answers, so that it stops taking writes as soon as it is back."""
        outcome = "The old primary was demoted."
        try:
            if row.cursor:
                await primary.hand_over(row.cursor, row.name)
        except Conflict as error:
            # Any other refusal may be a proxy's, while the old primary is still down.
            outcome = f"The old primary was not demoted, so stop it if it still takes writes: {error}"
        await self._node.run(SERVER, partial(roles.end_fencing, row=row, outcome=outcome))
        log.warning(outcome)

    async def _until_changed(self, seconds: float) -> None:
        """A long pause ends early when an operator changes the registry's role."""
        if seconds <= _RETRY_SECONDS:
            await asyncio.sleep(seconds)
        else:
            await self._changes_within(self._node.replica.state.get(Standby, ""), seconds)

    async def _changes_within(self, row: Standby | None, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            await asyncio.sleep(0.1)
            if self._node.replica.state.get(Standby, "") != row:
                return True
        return False


def _seconds_after(error: Exception) -> float:
    if isinstance(error, Unusable | DamagedFeed):
        return _UNREADABLE_SECONDS
    return _REFUSED_SECONDS if isinstance(error, Refused) and not isinstance(error, Unavailable) else _RETRY_SECONDS
