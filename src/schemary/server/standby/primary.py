"""Calls to the primary, from the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from schemary.api.standby import Cursor, FeedHead, FeedPart, FeedRequest, Handover, UsedIds
from schemary.client.base import ApiClient
from schemary.client.http import HttpTransport
from schemary.client.standby import StandbyClient
from schemary.client.tls import Tls
from schemary.registry.standby.feed import key_proof
from schemary.runtime.server_settings import Settings
from schemary.runtime.vault import Vault

T = TypeVar("T")

SILENCE_SECONDS = 10
SNAPSHOT_SECONDS = 3600


def transport_to_primary(settings: Settings) -> HttpTransport:
    files = settings.standby_tls_ca, settings.standby_tls_cert, settings.standby_tls_key
    ca, cert, key = (Path(file) if file else None for file in files)
    return HttpTransport(
        settings.standby_of,
        token=settings.standby_token.strip(),
        tls=Tls(ca, cert, key) if any(files) else None,
        timeout=SILENCE_SECONDS,
        reply_seconds=SNAPSHOT_SECONDS,
    )


class Primary:
    def __init__(self, settings: Settings, vault: Vault) -> None:
        transport = transport_to_primary(settings)
        self.url = ",".join(host.url for host in transport.hosts)
        """Without credentials."""
        self._client, self._vault, self._own_url = StandbyClient(ApiClient(transport)), vault, settings.public_url

    async def feed(
        self, cursor: Cursor | None, *, strict: bool = False, audit: bool = True
    ) -> tuple[FeedHead, list[FeedPart]]:
        request = FeedRequest(key_proof(self._vault), cursor, strict, audit)
        return await _in_thread(lambda: self._client.feed(request))

    async def role(self) -> str:
        return (await _in_thread(self._client.status)).role

    async def hand_over(self, cursor: Cursor, successor: str) -> int:
        return await _in_thread(lambda: self._client.hand_over(Handover(cursor, successor, self._own_url)))

    async def reserve(self, used: UsedIds) -> None:
        await _in_thread(lambda: self._client.reserve(used))


async def _in_thread(call: Callable[[], T]) -> T:
    """A pool's threads are waited for at exit, so a primary that hangs would keep the standby from stopping."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
