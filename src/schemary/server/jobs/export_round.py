"""One round of an exporter: its backlog, and the next few subjects while all are being compared."""

import asyncio
import logging
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from schemary.api import exporters as keys
from schemary.client.errors import BadReply, Unavailable, Unreachable
from schemary.client.registry import RegistryClient
from schemary.client.transport import Transport
from schemary.errors import SchemaryError
from schemary.outgoing.messages import Reply, Request
from schemary.registry.engine.replica import Replica
from schemary.registry.exporters import config, lifecycle
from schemary.registry.exporters.backlog import Backlog
from schemary.registry.exporters.rows import Exporter, ExportProgress
from schemary.registry.exporters.selection import Selection, source_name
from schemary.registry.monitoring.connections import Endpoint
from schemary.remotes.clients import registry_transport
from schemary.runtime.vault import Vault
from schemary.store.errors import StoreError
from schemary.transfer.exporting.delivery import Delivery
from schemary.transfer.exporting.shipment import Shipment, shipment_of
from schemary.transfer.migration.remote import Remote, prefixed

T = TypeVar("T")
log = logging.getLogger(__name__)

_SUBJECTS_PER_ROUND = 250
_REQUESTS_AT_ONCE = 4
_LONGEST_TRACE = 4000


class _Stopped(SchemaryError):
    pass


class _StoppableTransport:
    """A thread cannot be cancelled, so a round that has lost its lease ends at its next request."""

    def __init__(self, transport: Transport, may_go_on: Callable[[], bool]) -> None:
        self._transport, self._may_go_on, self._closed = transport, may_go_on, False

    def send(self, request: Request) -> Reply:
        if self._closed or not self._may_go_on():
            raise _Stopped
        return self._transport.send(request)

    def close(self) -> None:
        self._closed = True
        self._transport.close()


class Round:
    def __init__(self, replica: Replica, vault: Vault, exporter: Exporter, may_go_on: Callable[[], bool]) -> None:
        self._replica, self._vault, self._exporter, self._may_go_on = replica, vault, exporter, may_go_on
        # One more, for the thread that hands out the requests.
        self._threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE + 1, "exporter")

    async def is_target_well(self, progress: ExportProgress) -> bool:
        try:
            async with self._target() as target:
                return await self._in_thread(_has_last_copy, target, progress)
        except SchemaryError:
            return False

    async def run(self, progress: ExportProgress, backlog: Backlog) -> tuple[ExportProgress, bool]:
        """The progress afterwards, and whether the exporter has to be paused."""
        try:
            async with self._target() as target:
                return await self._export(target, progress, backlog), False
        except _Stopped:
            return progress, False
        except (Unreachable, Unavailable, BadReply, StoreError) as error:
            return replace(progress, trace=str(error)[:_LONGEST_TRACE], failures=progress.failures + 1), False
        except SchemaryError as error:
            if await self._erased_since(backlog):
                # The state was ahead of the backlog, so what looked like a clash may be a delete.
                return progress, False
            return replace(progress, trace=str(error)[:_LONGEST_TRACE]), True
        except Exception as error:
            # Whatever another registry answers must not stop this one.
            log.exception("The exporter '%s' failed", self._exporter.name)
            return replace(progress, trace=f"It failed with {type(error).__name__}. The server's log has more."), True

    async def _export(self, target: Remote, progress: ExportProgress, backlog: Backlog) -> ExportProgress:
        if not await self._in_thread(_has_last_copy, target, progress) or await backlog.has_gap(self._replica):
            progress = lifecycle.comparing_all(progress, _now())
        compared = self._next_subjects(backlog.selection, progress.compared_to)
        shipment = await self._shipment(backlog, set(compared))
        erasing = self._exporter.config.get(keys.PERMANENT_DELETES) == "true"
        delivery = Delivery(target, source_name(self._exporter), permanent_deletes=erasing)
        return replace(
            progress,
            last_copy=await self._in_thread(delivery.deliver, shipment, progress.last_copy),
            offset=backlog.end,
            compared_to=compared[-1] if len(compared) == _SUBJECTS_PER_ROUND else None,
            started=True,
            finished_at=_now(),
            trace="",
            failures=0,
        )

    def _next_subjects(self, selection: Selection, after: str | None) -> list[str]:
        if after is None:
            return []
        ordered = self._replica.state.subject_names()
        return list(islice(filter(selection.names, ordered[bisect_right(ordered, after) :]), _SUBJECTS_PER_ROUND))

    async def _shipment(self, backlog: Backlog, compared: set[str]) -> Shipment:
        state = self._replica.state
        if sum(len(state.subjects.get(subject, ())) for subject in (*backlog.changed, *compared)) <= 1000:
            return shipment_of(state, backlog, compared)
        return await self._in_thread(shipment_of, state.copy(), backlog, compared)

    async def _erased_since(self, backlog: Backlog) -> bool:
        later = Backlog(backlog.selection, backlog.end)
        try:
            await later.read(self._replica)
        except StoreError:
            return False
        return bool(later.erased or later.erased_deks)

    @asynccontextmanager
    async def _target(self) -> AsyncIterator[Remote]:
        try:
            transport = _StoppableTransport(await self._in_thread(self._transport), self._may_go_on)
            with RegistryClient(transport) as client:
                yield Remote(client, "the target", self._fan_out)
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _transport(self) -> Transport:
        settings = config.opened(self._exporter.name, self._exporter.config, self._vault)
        user, _, password = settings.get(keys.USER_INFO, "").partition(":")
        endpoint = Endpoint("", ca=settings.get(keys.CA, ""), user=user, cert=settings.get(keys.CERTIFICATE, ""))
        kinds = {"token": keys.TOKEN, "key": keys.KEY, "passphrase": keys.PASSPHRASE}
        secrets = {kind: settings[key] for kind, key in kinds.items() if key in settings} | {"password": password}
        return registry_transport(settings[keys.URL].split(","), endpoint, secrets, timeout=10)

    def _fan_out(self, description: str, job: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return list(self._threads.map(job, items))

    async def _in_thread(self, job: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._threads.submit(job, *arguments))


def _has_last_copy(target: Remote, progress: ExportProgress) -> bool:
    with prefixed("Cannot read the target"):
        if progress.last_copy is None:
            # With nothing to send, a wrong URL or password would otherwise go unnoticed.
            target.client.types()
            return True
        return target.entry(progress.last_copy, deleted=False) is not None


def _now() -> int:
    return time.time_ns() // 1_000_000
