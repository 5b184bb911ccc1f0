"""A store whose library blocks, and so works on a thread of its own."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from schemary.store.errors import Unavailable
from schemary.store.log import Store

T = TypeVar("T")


class ThreadedStore(Store):
    _thread: ThreadPoolExecutor | None = None

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    async def open(self) -> None:
        if self._thread is None:
            self._thread = ThreadPoolExecutor(1, "store")
            try:
                await self._run(self._open)
            except BaseException:
                await self.close()
                raise

    async def close(self) -> None:
        thread, self._thread = self._thread, None
        if thread is not None:
            await asyncio.get_running_loop().run_in_executor(thread, self._close)
            thread.shutdown()

    def _require_open(self) -> None:
        if self._thread is None:
            raise Unavailable(f"The store at {self.location} is not open.")

    async def _run(self, work: Callable[[], T]) -> T:
        return await self._start(work)

    def _start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        self._require_open()
        return asyncio.get_running_loop().run_in_executor(self._thread, work)
