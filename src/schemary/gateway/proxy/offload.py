"""Keep work on a large message from holding up the other connections. kafka-python takes about a second for 3 MB."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_QUICK_BYTES = 16 << 10
# One, since each further thread would take more of the loop's share of the interpreter. Look-ups have their own.
_thread = ThreadPoolExecutor(1, "large-messages")


async def offload(size: int, work: Callable[..., T], *arguments: object) -> T:
    """`size` is that of the message, in bytes. `work` must change nothing that the loop uses."""
    if size <= _QUICK_BYTES:
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_thread, work, *arguments)
