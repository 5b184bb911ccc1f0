"""Whose page gets a thread, so that neither one user nor one connection that hangs can hold them all."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from schemary.runtime.workers import Busy

THREADS = 64
_OF_A_USER_AT_A_PLACE, _AT_A_PLACE, _OF_A_USER = 4, 16, 12
_WAIT_SECONDS = 20


class PageQuota:
    def __init__(self) -> None:
        self._semaphores: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def slot(self, user: str, place: Hashable) -> AsyncIterator[None]:
        """The pages of one `place` wait for the same registry or cluster."""
        widths = {(user, place): _OF_A_USER_AT_A_PLACE, (None, place): _AT_A_PLACE, (user, None): _OF_A_USER}
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_WAIT_SECONDS):
                    for key, width in widths.items():
                        await held.enter_async_context(self._semaphores.setdefault(key, asyncio.Semaphore(width)))
            except TimeoutError:
                raise Busy("Earlier pages are still waiting for an answer. Try again in a moment.") from None
            yield
