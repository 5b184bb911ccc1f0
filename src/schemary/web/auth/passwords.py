"""Checking passwords, so that wrong ones cost their sender more than they cost everyone else.

Hashing has one thread. Each pair of user and address has a few tries a minute. A name that no user has takes as long
to refuse as a real one, but no work.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from schemary.model.errors import Invalid
from schemary.runtime.cache import SizedCache
from schemary.web.errors import Throttled

TRIES = 5
TRY_SECONDS = 60
MAX_LENGTH = 1024
_MAX_WAITING = 256


class Passwords:
    def __init__(self) -> None:
        # OWASP's parameters for Argon2id.
        self._hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
        self._thread = ThreadPoolExecutor(1, "passwords")
        self._seconds = 0.03
        self._hashing = 0
        self._checks: dict[bytes, asyncio.Task[bool]] = {}
        self._wrong: SizedCache[bytes, bool] = SizedCache(20_000)
        self._failures: SizedCache[tuple[str, str], list[float]] = SizedCache(100_000)

    async def hash(self, password: str) -> str:
        if not 0 < len(password) <= MAX_LENGTH:
            raise Invalid(f"A password has 1 to {MAX_LENGTH} characters")
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._hasher.hash, password)

    async def match(self, user: str, password: str, stored: str | None, host: str) -> bool:
        attempt = sha256(repr((user, password, stored, host)).encode()).digest()
        # A client that retries a stale password uses up no tries, so it cannot lock out one that has the new one.
        if self._wrong.get(attempt):
            return False
        if attempt not in self._checks:
            tries = self._take_try(user, host, costly=stored is not None)
            self._checks[attempt] = asyncio.create_task(self._check(attempt, password, stored, tries))
        return await asyncio.shield(self._checks[attempt])

    def _take_try(self, user: str, host: str, *, costly: bool) -> list[float]:
        now, key = time.monotonic(), (user[:256], host)
        tries = [at for at in self._failures.get(key) or () if now - at < TRY_SECONDS]
        if len(tries) >= TRIES or (costly and self._hashing >= _MAX_WAITING):
            wait = int(TRY_SECONDS - (now - tries[0])) + 1 if len(tries) >= TRIES else 1
            raise Throttled(f"Too many sign-ins have failed. Try again in {wait} s.", {"Retry-After": str(wait)})
        return self._failures.put(key, [*tries, now], 1)

    async def _check(self, attempt: bytes, password: str, stored: str | None, tries: list[float]) -> bool:
        self._hashing += stored is not None
        try:
            if stored is None:
                right = await asyncio.sleep(self._seconds, False)
            else:
                right = await asyncio.get_running_loop().run_in_executor(self._thread, self._verify, password, stored)
        finally:
            self._hashing -= stored is not None
            del self._checks[attempt]
        if right:
            tries.pop()
        else:
            self._wrong.put(attempt, True, 1)
        return right

    def _verify(self, password: str, stored: str) -> bool:
        began = time.monotonic()
        try:
            return self._hasher.verify(stored, password)
        except (VerificationError, InvalidHashError):
            return False
        finally:
            self._seconds = time.monotonic() - began
