"""`/exporters`."""

from schemary.api.exporters import ExporterBody, ExporterName, ExporterStatus
from schemary.registry.audit import audit_log
from schemary.registry.engine.transaction import Transaction
from schemary.registry.exporters import config, lifecycle
from schemary.registry.exporters.backlog import Backlog
from schemary.registry.exporters.rows import Exporter, state_of
from schemary.registry.exporters.selection import Selection
from schemary.web.request import Request
from schemary.web.routes import Routes, on_admin

routes = Routes()

DESCRIBE, ALTER = on_admin("describe", "exporters"), on_admin("alter", "exporters")


@routes.add("GET", "/exporters", DESCRIBE, reply=list[str])
def list_exporters(tx: Transaction, request: Request) -> list[str]:
    """List exporters."""
    return sorted(tx.state.rows(Exporter))


@routes.add("POST", "/exporters", ALTER, body=ExporterBody, reply=ExporterName)
async def create_exporter(tx: Transaction, request: Request) -> ExporterName:
    """Start keeping subjects in another registry. The caller has to be able to read them."""
    body, offset = request.json(ExporterBody), await _last_offset(request)
    await request.decide(tx, lambda tx: lifecycle.create(tx, body, request.services.vault, offset))
    return ExporterName(body.name or "")


@routes.add("GET", "/exporters/{name}", DESCRIBE, reply=ExporterBody)
def get_exporter(tx: Transaction, request: Request) -> ExporterBody:
    """Get an exporter, without its secrets."""
    return lifecycle.described(lifecycle.named(tx, request.params["name"])[0])


@routes.add("PUT", "/exporters/{name}", ALTER, body=ExporterBody, reply=ExporterName)
async def update_exporter(tx: Transaction, request: Request) -> ExporterName:
    """Change the fields given of a paused exporter."""
    return await _update(tx, request, request.json(ExporterBody))


@routes.add("DELETE", "/exporters/{name}", ALTER)
def delete_exporter(tx: Transaction, request: Request) -> None:
    """Delete an exporter. Its target keeps what it has."""
    lifecycle.remove(tx, request.params["name"])


@routes.add("GET", "/exporters/{name}/config", DESCRIBE, reply=dict[str, str])
def get_exporter_config(tx: Transaction, request: Request) -> dict[str, str]:
    """Get an exporter's config, without its secrets."""
    return config.shown(lifecycle.named(tx, request.params["name"])[0].config)


@routes.add("PUT", "/exporters/{name}/config", ALTER, body=dict[str, str], reply=ExporterName)
async def update_exporter_config(tx: Transaction, request: Request) -> ExporterName:
    """Change the keys given of a paused exporter's config. An empty value removes its key."""
    return await _update(tx, request, ExporterBody(config=request.json(dict[str, str])))


@routes.add("GET", "/exporters/{name}/status", DESCRIBE, reply=ExporterStatus)
async def get_exporter_status(tx: Transaction, request: Request) -> ExporterStatus:
    """Get an exporter's state, its lag, and why it is paused or failing."""
    exporter, progress = lifecycle.named(tx, request.params["name"])
    backlog = Backlog(Selection(exporter), progress.offset)
    await backlog.read(request.node.replica, first_only=True)
    offset = progress.offset if progress.compared_to is None else -1
    state, lag = state_of(exporter, progress), backlog.lag_seconds(progress)
    return ExporterStatus(exporter.name, state, offset, progress.finished_at, progress.trace, lag)


@routes.add("PUT", "/exporters/{name}/pause", ALTER, reply=ExporterName)
def pause_exporter(tx: Transaction, request: Request) -> ExporterName:
    """Pause an exporter."""
    lifecycle.pause(tx, request.params["name"])
    return ExporterName(request.params["name"])


@routes.add("PUT", "/exporters/{name}/resume", ALTER, reply=ExporterName)
async def resume_exporter(tx: Transaction, request: Request) -> ExporterName:
    """Let a paused exporter go on from its position."""
    name, offset = request.params["name"], await _last_offset(request)
    await request.decide(tx, lambda tx: lifecycle.resume(tx, name, offset))
    return ExporterName(name)


@routes.add("PUT", "/exporters/{name}/reset", ALTER, reply=ExporterName)
def reset_exporter(tx: Transaction, request: Request) -> ExporterName:
    """Make a paused exporter compare all of its subjects with the target when it is resumed."""
    lifecycle.reset(tx, request.params["name"])
    return ExporterName(request.params["name"])


async def _update(tx: Transaction, request: Request, body: ExporterBody) -> ExporterName:
    name, offset = request.params["name"], await _last_offset(request)
    await request.decide(tx, lambda tx: lifecycle.update(tx, name, body, request.services.vault, offset))
    return ExporterName(name)


async def _last_offset(request: Request) -> int:
    return await audit_log.last_offset(request.node.replica.store)
