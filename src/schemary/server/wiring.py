"""The one place that wires a server together. This runs in each serving process."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, nullcontext
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from schemary.dialects.apicurio.api import APICURIO_V2, APICURIO_V3
from schemary.dialects.apicurio.ccompat import CCOMPAT
from schemary.dialects.confluent.api import CONFLUENT
from schemary.dialects.confluent.errors import render_error
from schemary.dialects.native.api import NATIVE, REDPANDA
from schemary.dialects.native.operations import operations
from schemary.dialects.pulsar.api import PULSAR
from schemary.errors import SchemaryError
from schemary.registry.engine.encryption import Encryption
from schemary.registry.engine.node import Node
from schemary.registry.engine.rows import Tables
from schemary.registry.keys.sharing import SharedKeks
from schemary.registry.standby.roles import first_commit
from schemary.registry.wiring import WIRING
from schemary.runtime import tracing
from schemary.runtime.server_settings import Settings
from schemary.runtime.vault import Vault
from schemary.runtime.workers import Workers
from schemary.server.demo.stock import stocked
from schemary.server.impact.rehearsals import Rehearsals
from schemary.server.jobs.alerts import Monitor
from schemary.server.jobs.encryption import encrypt_stored_secrets
from schemary.server.jobs.erasures import finish_erasures
from schemary.server.jobs.exporters import run_exporters
from schemary.server.jobs.garbage import collect_garbage
from schemary.server.jobs.summaries import Summarizer
from schemary.server.jobs.usage import scan_watched_topics, store_fetches
from schemary.server.jobs.webhooks import WebhookSender
from schemary.server.siblings import Siblings
from schemary.server.standby.follower import Follower
from schemary.server.standby.operations import Operations, while_primary
from schemary.server.standby.primary import Primary
from schemary.store.log import Store
from schemary.store.sqlite import SqliteStore
from schemary.store.urls import store_at
from schemary.web import openapi
from schemary.web.app import App, Asgi
from schemary.web.auth.authenticator import Authenticator
from schemary.web.auth.origins import Origins
from schemary.web.auth.proxies import TrustedProxies
from schemary.web.limits.bodies import BodyReader
from schemary.web.limits.connections import keep_files_spare
from schemary.web.limits.slow_readers import drop_stalled_clients
from schemary.web.metrics import Metrics
from schemary.web.request import Services
from schemary.web.routes import Api

log = logging.getLogger(__name__)

Job = Callable[[], Coroutine[Any, Any, None]]


def build(settings: Settings, siblings: Siblings | None = None) -> App:
    store = store_at(settings.store_url)
    vault = _vault(settings, store)
    tables = Tables(WIRING.tables.backup, Encryption(vault, key_is_lost=settings.secret_key_lost))
    node = Node(store, Workers(settings.analysis_seconds), replace(WIRING, tables=tables))
    tls = bool(settings.tls_cert) or (settings.public_url or "").lower().startswith("https:")
    sender = WebhookSender(node, vault)
    primary = Primary(settings, vault) if settings.standby_of else None
    if primary:
        node.replica.first_commit = partial(first_commit, primary.url)
    follower = Follower(node, primary, sender.announce)
    standby = Operations(node, primary, follower)
    services = Services(
        node,
        Authenticator(node, settings),
        vault,
        watches={},
        standby=standby,
        fetched=set(),
        shared_keks=SharedKeks(),
        impact=Rehearsals(node, vault),
        tls=tls,
    )
    bodies = BodyReader(settings.max_body_megabytes * 2**20, settings.body_seconds)
    monitor = Monitor(services, seconds=settings.alert_seconds, public_url=settings.public_url)
    retention = partial(sender.retention, settings.audit_days * 86400)
    # A standby gets what these write from its primary.
    primary_jobs: list[Job] = [
        partial(encrypt_stored_secrets, node, audit_seconds=retention),
        partial(finish_erasures, node, every=settings.maintenance_seconds),
        Summarizer(node).run,
        sender.run,
        partial(run_exporters, node, vault),
        partial(scan_watched_topics, node, vault),
        partial(store_fetches, node, services.fetched, every=settings.maintenance_seconds),
    ]
    jobs: list[Job] = [
        node.replica.follow,
        partial(node.maintain, every=settings.maintenance_seconds, audit_seconds=retention),
        partial(collect_garbage, node.replica),
        bodies.sweep,
        partial(drop_stalled_clients, settings.port, settings.body_seconds),
        partial(keep_files_spare, settings.port),
        follower.run,
        monitor.run,
        *(partial(while_primary, node, job) for job in primary_jobs),
    ]
    if "basic" in settings.auth:
        password = os.environ.pop("SCHEMARY_ADMIN_PASSWORD", None)
        jobs.append(partial(services.authenticator.set_up_admin, password, reset=settings.reset_admin_password))
    document = cache(lambda: openapi.document(app.router.endpoints, version("schemary")))
    own = Api("Operations", [""], operations(lambda: metrics.render(), document), render_error)
    app: App = App(
        services,
        [CONFLUENT, APICURIO_V2, APICURIO_V3, CCOMPAT, PULSAR, REDPANDA, NATIVE, own],
        origins=Origins(settings.host, settings.allowed_hosts, settings.public_url),
        proxies=TrustedProxies(settings.trusted_proxies) if settings.trusted_proxies else None,
        bodies=bodies,
        lifespan=partial(_running, node, jobs, siblings, demo=settings.demo),
        log_requests=settings.log_requests,
    )
    metrics: Metrics = Metrics(node, app.router, follower.status, others=siblings.reports if siblings else None)
    if siblings:
        jobs.append(partial(siblings.answer, metrics.report))

    @cache
    def console() -> Asgi:
        # Imported for its first visitor, since it is a fifth of an idle server's memory and start-up.
        from schemary.console.app import Console

        return Console(app, settings, bodies)

    app.mounts[b"ui"] = lambda scope, receive, send: console()(scope, receive, send)
    return app


def _vault(settings: Settings, store: Store) -> Vault:
    # A key made on one node of several would encrypt secrets that the others cannot decrypt.
    beside = Path(f"{store.location}.key") if isinstance(store, SqliteStore) else None
    if settings.secret_key_file:
        return Vault(Path(settings.secret_key_file), create=False, earlier=beside)
    return Vault(beside, create=True)


@asynccontextmanager
async def _running(node: Node, jobs: list[Job], siblings: Siblings | None, *, demo: bool) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_vital(job, siblings)) for job in jobs]
    _notice_stop_signals(node)
    async with stocked(node) if demo else nullcontext():
        yield
    # Before Python 3.12, `wait_for` loses a cancellation that comes together with its result.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=3)
    await node.close()
    tracing.stop()


def _notice_stop_signals(node: Node) -> None:
    """Granian waits for open replies before it tells us to stop, so endless ones need to hear of it sooner."""

    def notice(previous: Any, *arguments: Any) -> None:
        node.stopping = True
        previous(*arguments)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(notice, signal.getsignal(number)))


async def _vital(job: Job, siblings: Siblings | None) -> None:
    """Without one of its background jobs a server would go wrong quietly, so it stops instead."""
    try:
        await job()
    except Exception as error:
        log.critical("Stopping: %s", error, exc_info=not isinstance(error, SchemaryError))
        if siblings:
            siblings.stop_all()
        os._exit(1)
