"""Checking passwords, so that wrong ones cost their sender more than they cost everyone else.

Hashing has one thread. `tries.py` limits the wrong ones. A name that no user has takes as long to refuse as a real
one, but no work.
"""

import asyncio
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from weakref import WeakValueDictionary

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from schemary.model.errors import Invalid
from schemary.runtime.cache import SizedCache
from schemary.runtime.workers import Busy
from schemary.web.auth.proxies import Client
from schemary.web.auth.tries import TRIES, TRIES_PER_PROXY, Tries

MAX_LENGTH = 1024
MAX_WAITING = 4096


class Passwords:
    def __init__(self) -> None:
        # OWASP's parameters for Argon2id.
        self._hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
        self._thread = ThreadPoolExecutor(1, "passwords")
        self._seconds = 0.03
        self._hashing = 0
        self._checks: dict[bytes, asyncio.Task[bool]] = {}
        self._wrong: SizedCache[bytes, bool] = SizedCache(20_000)
        self._right: SizedCache[bytes, bool] = SizedCache(200_000)
        self._hashes: dict[bytes, asyncio.Task[bool]] = {}
        self._turns: dict[bytes, asyncio.Task[None]] = {}
        self._recent: SizedCache[tuple[str, ...], Tries] = SizedCache(100_000)
        # A session holds its tries, and a guesser has to meet those very ones, however long ago they were recent.
        self._in_use: WeakValueDictionary[tuple[str, ...], Tries] = WeakValueDictionary()

    async def hash(self, password: str) -> str:
        if not 0 < len(password) <= MAX_LENGTH:
            raise Invalid(f"A password has 1 to {MAX_LENGTH} characters")
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._hasher.hash, password)

    def tries_of(self, user: str, client: Client) -> Tries:
        return self._tries_for((user[:256], client.host, client.last_hop), TRIES)

    async def match(self, user: str, password: str, stored: str | None, client: Client) -> bool:
        attempt = sha256(repr((user, password, stored, client.host, client.last_hop)).encode()).digest()
        # A client that retries a stale password uses up no tries, so it cannot lock out one that has the new one.
        if self._wrong.get(attempt):
            return False
        tries = self.tries_of(user, client)
        tries.distrust(client.port)
        if tries.used_up:
            await self._wait_for_turn(attempt, tries)
        elif not self._right.get(attempt):
            if attempt not in self._checks:
                self._begin_check(attempt, user, password, stored, client)
            if not await asyncio.shield(self._checks[attempt]):
                return False
        tries.trust(client.port)
        return True

    async def _wait_for_turn(self, attempt: bytes, tries: Tries) -> None:
        """Only a password that has worked from this client gets through. Requests with the same one share a turn."""
        tries.require_room()
        if attempt not in self._turns:
            self._turns[attempt] = asyncio.create_task(asyncio.sleep(tries.take_turn()))
            self._turns[attempt].add_done_callback(lambda _: self._turns.pop(attempt))
        await asyncio.shield(self._turns[attempt])
        if attempt in self._checks:
            await asyncio.shield(self._checks[attempt])
        if not self._right.get(attempt):
            raise tries.refusal()

    def _begin_check(self, attempt: bytes, user: str, password: str, stored: str | None, client: Client) -> None:
        own, shared = self.tries_of(user, client), self._tries_for((user[:256], client.host), TRIES_PER_PROXY)
        # Taken even if this goes no further, or refusals would tell wrong passwords from the right one for free.
        taken = own.take()
        if shared.used_up:
            raise shared.refusal()
        if stored is not None and self._hashing >= MAX_WAITING:
            raise Busy("Too many passwords are waiting to be checked. Try again shortly.")
        # Many clients behind one proxy may start at once with one password, which is one try and one hash.
        claim = sha256(repr((user, password, stored, client.host)).encode()).digest()
        if claim not in self._hashes:
            self._hashing += stored is not None
            self._hashes[claim] = asyncio.create_task(self._compare(claim, password, stored, shared, shared.take()))
        self._checks[attempt] = asyncio.create_task(self._check(attempt, self._hashes[claim], own, taken))

    async def _check(self, attempt: bytes, comparing: Awaitable[bool], tries: Tries, taken: float) -> bool:
        try:
            right = await comparing
        finally:
            del self._checks[attempt]
        if right:
            tries.give_back(taken)
        (self._right if right else self._wrong).put(attempt, True, 1)
        return right

    async def _compare(self, claim: bytes, password: str, stored: str | None, tries: Tries, taken: float) -> bool:
        try:
            if stored is None:
                right = await asyncio.sleep(self._seconds, False)
            else:
                right = await asyncio.get_running_loop().run_in_executor(self._thread, self._verify, password, stored)
        finally:
            self._hashing -= stored is not None
            del self._hashes[claim]
        if right:
            tries.give_back(taken)
        return right

    def _tries_for(self, key: tuple[str, ...], limit: int) -> Tries:
        return self._recent.get(key) or self._recent.put(key, self._in_use.setdefault(key, Tries(limit)), 1)

    def _verify(self, password: str, stored: str) -> bool:
        began = time.monotonic()
        try:
            return self._hasher.verify(stored, password)
        except (VerificationError, InvalidHashError):
            return False
        finally:
            self._seconds = time.monotonic() - began
