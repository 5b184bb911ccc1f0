"""Taking turns when nodes keep racing for the log's end.

A large batch takes long to decide, so other nodes' small ones would always get in first. A node that keeps losing
asks for a turn, with a commit that needs no deciding, and the others hold back until it has written. This is only
courtesy: every append is still checked by the store, and a turn that is never used runs out.
"""

import asyncio
import secrets
import time
from contextlib import suppress

from schemary.registry.engine.replica import Replica
from schemary.registry.engine.rows import Change, Row, table, to_record
from schemary.store.errors import Conflict

LONGEST_TURN = 1.0
_POLL_SECONDS = 0.002


@table("turn")
class Turn(Row, frozen=True):
    claim: str = ""
    """Empty when it is nobody's turn."""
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
        """What a commit adds to end this node's turn, or one that ran out."""
        turn = self._replica.state.get(Turn, "")
        return [(Turn.table, "", Turn())] if turn and turn.claim else []

    async def wait(self) -> None:
        """Return at once unless it is another node's turn."""
        while (turn := self._replica.state.get(Turn, "")) and turn.claim not in ("", self._own):
            # Timed from when this node first saw it, so that clocks need not agree.
            if turn.claim != self._seen:
                self._seen, self._ends = turn.claim, time.monotonic() + min(turn.seconds, LONGEST_TURN)
            if time.monotonic() > self._ends:
                return
            await asyncio.sleep(_POLL_SECONDS)
            await self._replica.confirm()

    async def claim(self, seconds: float, deadline: float) -> None:
        replica = self._replica
        while time.monotonic() < deadline:
            await self.wait()
            base, self._own = replica.position, secrets.token_hex(8)
            change = (Turn.table, "", Turn(self._own, seconds))
            with suppress(Conflict):
                position = await replica.store.append(base, [to_record(change)])
                if replica.position == base:
                    replica.advance([change], position)
                return
            await replica.confirm()
