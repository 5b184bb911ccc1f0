"""Promoting and rejoining: the steps that span this registry and its primary."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from schemary.api.standby import Difference, Differences, Promoted, Promotion, StandbyStatus, UsedIds
from schemary.client.errors import ClientError
from schemary.registry.engine.node import Node
from schemary.registry.engine.standby import IsStandby, Standby, standby_of
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.standby import roles
from schemary.registry.standby.copying import state_in
from schemary.registry.standby.differences import differences, ids_unknown_to
from schemary.server.standby.follower import Follower
from schemary.server.standby.primary import Primary

T = TypeVar("T")

DRAIN_SECONDS = 15
_ROLE_POLL_SECONDS = 0.2


class Operations:
    def __init__(self, node: Node, primary: Primary | None, follower: Follower) -> None:
        self._node, self._given, self._follower = node, primary, follower

    def status(self) -> StandbyStatus:
        return self._follower.status()

    async def promote(self, tx: Transaction, request: Promotion) -> Promoted:
        row = roles.promotable(self._node.replica.state, force=True)
        if request.planned:
            await self._take_over(row)
        elif not request.force:
            await self._reaches(lambda now: not now.partial)
        lag = 0.0 if request.planned else self.status().lag_seconds or 0.0
        return Promoted(await self._decide(tx, partial(roles.promote, request=request, lag=lag)), lag)

    async def demote(self, tx: Transaction) -> None:
        with _asking("Nothing was changed."):
            if await self._primary.role() != "primary":
                raise Conflict(f"{self._primary.url} is not a primary, so there would be none. Nothing was changed.")
        await self._decide(tx, partial(roles.demote, primary=self._primary.url))

    async def differences(self) -> Differences:
        token = roles.token_of(self._node.replica.state)
        return Differences(token, (await self._compare())[0])

    async def rejoin(self, tx: Transaction, token: str) -> None:
        roles.rejoinable(self._node.replica.state, token)
        items, unknown = await self._compare()
        if unknown.contexts:
            with _asking("It has to skip the IDs that only this registry gave out. Nothing was dropped."):
                await self._primary.reserve(unknown)
        await self._decide(tx, partial(roles.rejoin, token=token, primary=self._primary.url, dropped=len(items)))

    @property
    def _primary(self) -> Primary:
        if self._given is None:
            raise Conflict("This node knows no primary. Start it with --standby-of.")
        return self._given

    async def _take_over(self, row: Standby) -> None:
        if row.phase != "following" or row.cursor is None:
            raise Conflict(f"A planned switch needs a standby that is following. {self.status().problem}")
        with _asking("This registry is still a standby."):
            end = await self._primary.hand_over(row.cursor, row.name)
        if not await self._reaches(lambda now: bool(now.cursor and now.cursor.offset >= end) and not now.partial):
            raise Conflict(
                "The primary takes no more writes, but the standby has not copied the last ones yet. "
                f"Run this again, or go back with `schemary promote` on the old primary. {self.status().problem}"
            )

    async def _reaches(self, condition: Callable[[Standby], bool]) -> bool:
        deadline = time.monotonic() + DRAIN_SECONDS
        while not condition(roles.promotable(self._node.replica.state, force=True)):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.01)
        return True

    async def _compare(self) -> tuple[list[Difference], UsedIds]:
        own = self._node.replica.state.copy()
        with _asking("Nothing was dropped."):
            _, parts = await self._primary.feed(None, audit=False)

        def compare() -> tuple[list[Difference], UsedIds]:
            theirs: State = state_in(parts, own)
            return differences(own, theirs), ids_unknown_to(theirs, own)

        return await asyncio.to_thread(compare)

    def _decide(self, tx: Transaction, decision: Callable[[Transaction], T]) -> Awaitable[T]:
        return self._node.run(tx.caller, decision, reason=tx.reason)


@contextmanager
def _asking(outcome: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise Conflict(f"Asking the primary failed: {str(error).rstrip('.')}. {outcome}") from None


async def while_primary(node: Node, job: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run a job that only one side may do, such as sending webhooks, whenever this registry is the primary."""
    replica = node.replica
    while True:
        while not replica.loaded or standby_of(replica.state):
            await asyncio.sleep(_ROLE_POLL_SECONDS)
        task = asyncio.create_task(job())
        try:
            while not (task.done() or standby_of(replica.state)):
                await asyncio.wait([task], timeout=_ROLE_POLL_SECONDS)
        finally:
            task.cancel()
            await asyncio.wait([task])
        with suppress(IsStandby):
            if not task.cancelled():
                return task.result()
