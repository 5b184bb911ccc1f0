"""Run a gateway in this process, or in several that share its ports."""

import asyncio
import gc
import logging.config
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory

import uvloop
from prometheus_client import REGISTRY, CollectorRegistry, multiprocess

from schemary.errors import SchemaryError
from schemary.gateway.health import STARTING, Pulse
from schemary.gateway.metrics_port import serve_metrics
from schemary.gateway.service import Gateway
from schemary.gateway.settings import CannotStart, GatewaySettings
from schemary.runtime.garbage_collection import collect_less_often
from schemary.runtime.logs import log_config
from schemary.runtime.open_files import raise_open_files_limit

log = logging.getLogger(__name__)

_STOP_SECONDS = 10


def run(settings: GatewaySettings) -> None:
    """Until SIGINT or SIGTERM."""
    _log_to_stderr(settings)
    raise_open_files_limit()
    _require_free_port(settings)
    pulses = [Pulse() for _ in range(settings.workers)]

    def ready() -> None:
        log.info("Listening on %s, as %s, for %s", settings.listen, settings.host_for_clients(), settings.upstream[0])

    if settings.workers == 1:
        serve_metrics(settings.metrics, REGISTRY, pulses)
        uvloop.run(_serve(settings, pulses[0], ready))
        return
    with TemporaryDirectory(prefix="schemary-gateway-") as folder:
        # The workers count in files there, and this process adds them up.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        serve_metrics(settings.metrics, registry, pulses)
        _supervise(settings, pulses, ready)


def _supervise(settings: GatewaySettings, pulses: Sequence[Pulse], ready: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []
    try:
        for pulse in pulses:
            workers.append(_start_worker(settings, pulse))
        ready()
        while wait([worker.sentinel for worker in workers]):
            for index, worker in enumerate(workers):
                if not worker.is_alive():
                    log.error("Worker %s ended with status %s; starting another", worker.pid, worker.exitcode)
                    multiprocess.mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
                    workers[index] = _start_worker(settings, pulses[index])
    except KeyboardInterrupt:
        pass
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(_STOP_SECONDS)
            worker.kill()


def _start_worker(settings: GatewaySettings, pulse: Pulse) -> BaseProcess:
    pulse.beat(STARTING)
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(settings, pulse, sender), daemon=True)
    with closing(sender):
        worker.start()
    with closing(receiver):
        try:
            failure = receiver.recv()
        except EOFError:
            failure = "A worker ended as it started."
    if failure:
        raise CannotStart(failure)
    return worker


def _work(settings: GatewaySettings, pulse: Pulse, outcome: Connection) -> None:
    _log_to_stderr(settings)
    try:
        uvloop.run(_serve(settings, pulse, lambda: outcome.send(None)))
    except SchemaryError as error:
        outcome.send(str(error))


async def _serve(settings: GatewaySettings, pulse: Pulse, ready: Callable[[], None]) -> None:
    collect_less_often()
    gc.freeze()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    if parent := multiprocessing.parent_process():
        loop.add_reader(parent.sentinel, stop.set)
    await Gateway(settings).run(stop, pulse, ready)


def _require_free_port(settings: GatewaySettings) -> None:
    """Workers listen in a way that would silently share the port with another gateway's."""
    family = socket.AF_INET6 if ":" in settings.listen.host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(settings.listen)
    except OSError as error:
        raise CannotStart(f"Cannot listen on {settings.listen}: {error.strerror}.") from error


def _log_to_stderr(settings: GatewaySettings) -> None:
    logging.config.dictConfig(log_config(settings.log_format, settings.log_level))
