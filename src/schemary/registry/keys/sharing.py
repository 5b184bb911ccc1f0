"""Shared KEKs, whose KMS the server calls for its clients. A decision cannot wait, so the calls come between two."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec.structs import replace

from schemary.api.keys import DEFAULT_ALGORITHM, Algorithm, Dek, Kek
from schemary.contracts.ciphertext import CannotEncrypt, Cipher, new_key_material
from schemary.kms import wrapping
from schemary.kms.errors import KmsError, WrongKey
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotReady
from schemary.registry.keys import deks, grants
from schemary.registry.keys.rows import DekRow, KekRow

T = TypeVar("T")
Decide = Callable[[Callable[[Transaction], Any]], Awaitable[Any]]

KEPT_SECONDS = 60
"""How long an unwrapped DEK stays in memory, and so how long it is still served after the KMS has revoked its KEK."""
KMS_SECONDS = 15
_THREADS = 16
_THREADS_PER_KEK = 4
"""So that a KMS which hangs leaves threads for the others."""


class SharedKeks:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "kms")
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._unwrapped: dict[tuple[str, str], tuple[KekRow, asyncio.Task[bytes]]] = {}

    async def served(self, tx: Transaction, kek: KekRow, dek: DekRow) -> Dek:
        """With its material in the clear if the KEK is shared, and the caller may read that."""
        if not (kek.shared and grants.may(tx, "read", kek.name)):
            return dek.body()
        return dek.body(b64encode(await self._material(kek, dek)).decode())

    async def create(self, tx: Transaction, decide: Decide, propose: Callable[[Transaction], deks.Proposal]) -> Dek:
        """Of two that race, the later is refused when it proposes again, and the key that it made is never used."""
        first = propose(tx)
        kek, wrapped = first.kek, first.dek.wrapped
        if not wrapped:
            material = await self._material(kek, first.old) if first.old else new_key_material(first.dek.algorithm)
            wrapped = await self._call(kek, wrapping.wrap_checked, material)
        elif kek.shared and not first.imported:
            await self._material(kek, first.dek)

        def store(tx: Transaction) -> DekRow:
            now = propose(tx)
            if (now.kek, now.dek.key, now.imported) != (kek, first.dek.key, first.imported) or now.old != first.old:
                raise NotReady("The key was changed meanwhile. Nothing was stored; try again.")
            return deks.store(tx, now._replace(dek=replace(now.dek, wrapped=wrapped)))

        stored: DekRow = await decide(store)
        return stored.body() if first.imported else await self.served(tx, kek, stored)

    async def test(self, kek: KekRow) -> None:
        await self._call(kek, wrapping.wrap_checked, new_key_material(DEFAULT_ALGORITHM))

    async def _material(self, kek: KekRow, dek: DekRow) -> bytes:
        """Those who ask at once share one call. A failure is not kept."""
        key = dek.key, dek.wrapped
        entry = self._unwrapped.get(key)
        if entry is None or entry[0] != kek:
            task = asyncio.create_task(self._call(kek, _unwrapped, dek.algorithm, dek.wrapped))
            entry = self._unwrapped[key] = kek, task
            task.add_done_callback(lambda task: self._expire(key, task))
        return entry[1].result() if entry[1].done() else await asyncio.shield(entry[1])

    def _expire(self, key: tuple[str, str], task: asyncio.Task[bytes]) -> None:
        if task.cancelled() or task.exception():
            self._unwrapped.pop(key, None)
        else:
            asyncio.get_running_loop().call_later(KEPT_SECONDS, self._unwrapped.pop, key, None)

    async def _call(self, kek: KekRow, job: Callable[..., T], *arguments: Any) -> T:
        turns = self._turns.setdefault(kek.name, asyncio.Semaphore(_THREADS_PER_KEK))
        try:
            async with asyncio.timeout(KMS_SECONDS), turns:
                return await asyncio.wrap_future(self._threads.submit(job, kek.body(kek.props), *arguments))
        except TimeoutError:
            raise KmsError(f"The KMS of the KEK '{kek.name}' did not answer in {KMS_SECONDS} seconds.") from None


def _unwrapped(kek: Kek, algorithm: Algorithm, wrapped: str) -> bytes:
    """Only a key is given out: the KMS key may protect other things too."""
    material = wrapping.unwrap(kek, wrapped)
    try:
        Cipher(algorithm, material)
    except CannotEncrypt:
        raise WrongKey(f"What the KEK '{kek.name}' unwraps is not a key for {algorithm}.") from None
    return material
