"""The write lease, for when nodes keep racing for the log's end.

A large batch takes long to decide, so other nodes' small ones would always get in first. A node that keeps losing
takes the lease, with a commit that needs no deciding, and the others hold back until it has written. This is only
courtesy: every append is still checked by the store, and a lease that is never used runs out.
"""

import asyncio
import secrets
import time
from contextlib import suppress

from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Change, Row, to_record
from schemary.store.errors import Conflict

LONGEST_LEASE = 1.0
_POLL_SECONDS = 0.002


class Lease(Row, frozen=True):
    table = "turn"

    claim: str = ""
    """Empty when nobody holds the lease."""
    seconds: float = 0

    @property
    def key(self) -> str:
        return ""


class WriteLease:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._own = self._seen = ""
        self._ends = 0.0

    def release(self) -> list[Change]:
        """What a commit adds to end this node's lease, or one that ran out."""
        lease = self._replica.state.get(Lease, "")
        return [(Lease.table, "", Lease())] if lease and lease.claim else []

    async def wait(self) -> None:
        """Return at once unless another node holds the lease."""
        while (lease := self._replica.state.get(Lease, "")) and lease.claim not in ("", self._own):
            # Timed from when this node first saw it, so that clocks need not agree.
            if lease.claim != self._seen:
                self._seen, self._ends = lease.claim, time.monotonic() + min(lease.seconds, LONGEST_LEASE)
            if time.monotonic() > self._ends:
                return
            await asyncio.sleep(_POLL_SECONDS)
            await self._replica.confirm()

    async def claim(self, seconds: float, deadline: float) -> None:
        replica = self._replica
        while time.monotonic() < deadline:
            await self.wait()
            base, self._own = replica.position, secrets.token_hex(8)
            change = (Lease.table, "", Lease(self._own, seconds))
            with suppress(Conflict):
                position = await replica.store.append(base, [to_record(change)])
                if replica.position == base:
                    replica.advance([change], position)
                return
            await replica.confirm()
