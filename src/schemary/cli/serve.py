"""`schemary serve`: checks the settings, then runs Granian with a serving process for each worker."""

import gc
import logging
import multiprocessing
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, get_args

import click
import msgspec

from schemary.cli.groups import Command
from schemary.runtime.garbage_collection import collect_less_often, collect_rarely
from schemary.runtime.logs import log_config
from schemary.runtime.loopback import is_loopback
from schemary.runtime.open_files import raise_open_files_limit
from schemary.runtime.server_settings import BadSetting, Settings, load
from schemary.runtime.vault import read_key

if TYPE_CHECKING:
    from schemary.server.siblings import Siblings

log = logging.getLogger(__name__)

STOP_SECONDS = 10
_SWITCH_SECONDS = 0.001
"""How long a thread waits for the GIL before it asks. A read needs it in two threads, and a commit many times."""


def _setting_options(command: Callable[..., None]) -> Callable[..., None]:
    for field in reversed(msgspec.structs.fields(Settings)):
        kind, meta = get_args(field.type)
        flag = field.name.replace("_", "-")
        choices = [choice for choice in get_args(kind) if isinstance(choice, str)]
        command = click.option(
            f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
            type=click.Choice(choices) if choices else kind if kind in (bool, int, float) else str,
            default=None,
            envvar=f"SCHEMARY_{field.name.upper()}",
            help=meta.description + (f"  [default: {field.default}]" if field.default else ""),
        )(command)
    return command


@click.command(cls=Command, example="schemary serve --port 8081 --store sqlite:///./registry.db")
@click.option("--config", type=click.Path(path_type=Path), envvar="SCHEMARY_CONFIG", help="A TOML file of settings.")
@_setting_options
def serve(config: Path | None, **given: Any) -> None:
    """Run a registry.

    Each flag is also an environment variable, such as SCHEMARY_LOG_FORMAT, and a TOML key, such as log_format.
    """
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces, Loops, RuntimeModes
    from granian.log import LogLevels

    from schemary.server.siblings import Siblings
    from schemary.store.urls import store_at

    settings = load(config, {name: value for name, value in given.items() if value is not None})
    if settings.demo:
        # One process, since the sample topics live in it.
        folder = click.get_current_context().with_resource(TemporaryDirectory(prefix="schemary-demo-"))
        settings = msgspec.structs.replace(settings, store=f"sqlite:///{folder}/demo.db", secret_key_file="", workers=1)
    if settings.secret_key_file:
        # A wrong mount would otherwise show only at the first webhook, perhaps weeks later.
        read_key(Path(settings.secret_key_file))
    if settings.standby_of:
        from schemary.server.standby.primary import transport_to_primary

        # A wrong URL or certificate is reported before the store is touched.
        transport_to_primary(settings)
    address = _free_address(settings)
    location = store_at(settings.store_url).location
    raise_open_files_limit()
    siblings = None
    if settings.workers > 1:
        siblings = Siblings(Path(click.get_current_context().with_resource(TemporaryDirectory(prefix="schemary-"))))
    server = Granian(
        "schemary",
        address=address,
        port=settings.port,
        interface=Interfaces.ASGI,
        loop=Loops.uvloop,
        workers=settings.workers,
        respawn_failed_workers=siblings is not None,
        http=HTTPModes.http1,
        runtime_mode=RuntimeModes.st,
        websockets=False,
        backlog=4096,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig=log_config(settings.log_format, settings.log_level),
        **_tls(settings),
    )
    host = f"[{address}]" if ":" in address else address
    scheme = "https" if settings.tls_cert else "http"
    log.info("Schemary is at %s://%s:%d, with its data in %s", scheme, host, settings.port, location)
    if settings.demo:
        log.warning(
            "This is a demo, and all its data goes when it stops. Open %s://%s:%d/ui", scheme, host, settings.port
        )
    server.serve(target_loader=partial(_worker, settings, siblings), wrap_loader=False)
    if siblings and siblings.has_failed:
        sys.exit(1)


def _free_address(settings: Settings) -> str:
    try:
        family, _, _, _, place = min(socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM))
        if not (is_loopback(str(place[0])) or settings.auth or settings.allow_anonymous):
            raise BadSetting(
                f"On {settings.host}, anyone who can reach this machine could change the registry. "
                "Turn on authentication with --auth basic or, if that is what you want, add --allow-anonymous."
            )
        # Granian shares its port with whoever else does, so a second registry would silently take half the requests.
        socket.create_server(place, family=family).close()
    except OSError as error:
        raise BadSetting(f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}") from None
    return str(place[0])


def _tls(settings: Settings) -> dict[str, Any]:
    import ssl

    from granian.constants import SSLProtocols

    if not settings.tls_cert:
        return {}
    # Tried here for a clear message, and because Granian given no usable CA would let every client in.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise BadSetting(
            f"--tls-cert and --tls-key are not a PEM certificate and its unencrypted key: {error}"
        ) from None
    try:
        if settings.tls_client_ca:
            context.load_verify_locations(settings.tls_client_ca)
    except OSError as error:
        raise BadSetting(f"--tls-client-ca is not a PEM file of certificates: {error}") from None
    return {
        "ssl_cert": Path(settings.tls_cert),
        "ssl_key": Path(settings.tls_key),
        "ssl_protocol_min": SSLProtocols.tls12,
        "ssl_ca": Path(settings.tls_client_ca) if settings.tls_client_ca else None,
        "ssl_client_verify": bool(settings.tls_client_ca),
    }


def _worker(settings: Settings, siblings: "Siblings | None") -> Any:
    # Imports make many objects and no garbage.
    collect_rarely()
    from schemary.runtime import tracing
    from schemary.server.wiring import build
    from schemary.web.traces import traced

    gc.freeze()
    collect_less_often()
    sys.setswitchinterval(_SWITCH_SECONDS)
    _use_batch_scheduling()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        app = build(settings, siblings)
    except Exception:
        if siblings:
            siblings.stop_all()
        raise
    return traced(app) if tracing.start() else app


def _use_batch_scheduling() -> None:
    """Granian's thread and ours wake each other for every request, and on one core each would preempt the other.

    On more cores that saves little, and a read would wait for a busy worker's whole time slice.
    """
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) == 1 and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _end_with_parent() -> None:
    """A worker left behind by `kill -9` would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
