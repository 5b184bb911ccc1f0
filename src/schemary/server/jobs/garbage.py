"""Keeps the cycle collector's pauses short, however much the registry and its caches hold.

A collection stops the process while it walks every object that is not frozen. So it runs often, and the survivors are
frozen once they take long to walk. A frozen object is still freed with its last reference, but a frozen cycle is not.
So what the caches hold should have no cycles, and one complete collection looks for them whenever memory has doubled.
"""

import asyncio
import gc
import sys
from time import thread_time

from schemary.registry.engine.replica import Replica
from schemary.runtime.yielding import job_turn

_STEP_SECONDS = 0.02
_LONG_SECONDS = 0.001
_CACHES_BLOCKS = 2_000_000
"""What full caches may add, in blocks of Python's allocator, which is how memory is counted here."""
_MOST_FREEZES = 100_000
"""A long text is one block, so cycles that hold such texts would otherwise go unnoticed."""


async def collect_garbage(replica: Replica) -> None:
    """Until cancelled."""
    while not replica.loaded:
        await replica.advanced.wait()
    while True:
        blocks = sys.getallocatedblocks()
        for _ in range(_MOST_FREEZES):
            await _collect_until_long()
            gc.freeze()
            if sys.getallocatedblocks() > 2 * blocks + _CACHES_BLOCKS:
                break
        gc.unfreeze()
        gc.collect()
        gc.freeze()


async def _collect_until_long() -> None:
    """The old generation is walked only once enough has joined it, so an idle server does next to nothing."""
    spent = 0.0
    while True:
        old = spent > _LONG_SECONDS
        seconds = await _collect_soon(2 if old else 1)
        if seconds > _LONG_SECONDS:
            return
        spent = 0.0 if old else spent + seconds


async def _collect_soon(generation: int) -> float:
    # By the clock. Python goes by new objects less freed ones, which stays near zero while a full cache turns over.
    await asyncio.sleep(_STEP_SECONDS)
    await job_turn()
    began = thread_time()
    gc.collect(generation)
    return thread_time() - began
