"""The audit log: in pages, as a file, and as a stream of events."""

import asyncio
import csv
import io
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec.structs import asdict

from schemary.api.security import AuditPage, Event
from schemary.errors import SchemaryError
from schemary.registry.audit import audit_log
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.transaction import Transaction
from schemary.web.errors import BadRequest
from schemary.web.replies import Reply
from schemary.web.request import Request, as_integer
from schemary.web.routes import Routes, on_admin, on_results

routes = Routes()

CRITERIA = {"principal": str, "subject": str, "action": str, "since": str, "until": str}
MAX_PAGE = 1000
MAX_SCANNED = 20_000
"""For one page, so that a filter that matches little cannot hold a request for long."""
HEARTBEAT_SECONDS = 15


@routes.add("GET", "/audit", on_admin("read", "audit"), query=CRITERIA | {"before": int, "limit": int}, reply=AuditPage)
async def audit_page(tx: Transaction, request: Request) -> AuditPage:
    """Read the audit log, newest first.

    `action` is a prefix. `since` and `until` are ISO 8601 times, or milliseconds since 1970.
    """
    criteria, limit = _criteria(request), min(max(request.integer("limit", 100), 1), MAX_PAGE)
    before = request.integer("before", 0) if request.text("before") else None
    page, scanned = AuditPage([], None), 0
    async for offset, entry in audit_log.entries(request.node.replica.store, before=before, newest=True):
        if len(page.entries) == limit or scanned == MAX_SCANNED:
            page.next = offset + 1
            break
        scanned += 1
        if criteria.match(entry):
            page.entries.append(_event(offset, entry))
    return page


@routes.add(
    "GET", "/audit/export", on_admin("read", "audit"), query=CRITERIA | {"format": Literal["jsonl", "csv"]}, reply=bytes
)
async def export(tx: Transaction, request: Request) -> Reply:
    """Export the entries that match, oldest first, as JSON Lines or CSV."""
    criteria, format = _criteria(request), request.text("format", "jsonl")
    if format not in ("jsonl", "csv"):
        raise BadRequest("The format is jsonl or csv")

    async def chunks() -> AsyncGenerator[bytes, None]:
        lines = [_csv_line(Event.__struct_fields__)] if format == "csv" else []
        async for offset, entry in audit_log.entries(request.node.replica.store, newest=False):
            if criteria.match(entry):
                event = _event(offset, entry)
                lines.append(_csv_row(event) if format == "csv" else msgspec.json.encode(event) + b"\n")
            if len(lines) == MAX_PAGE:
                yield b"".join(lines)
                lines = []
        yield b"".join(lines)

    media_type = "text/csv; charset=utf-8" if format == "csv" else "application/jsonl"
    return Reply(
        b"", media_type, 200, {"Content-Disposition": f'attachment; filename="audit.{format}"'}, chunks=chunks()
    )


@routes.add("GET", "/events", on_results("describe"), query={"after": int, "action": str, "subject": str}, reply=bytes)
async def events(tx: Transaction, request: Request) -> Reply:
    """Stream changes as server-sent events, from now or from after the ID in `Last-Event-ID` or `after`."""
    criteria, given = _criteria(request), request.header("last-event-id") or request.text("after")
    if given and as_integer(given) is None:
        raise BadRequest(f"'{given}' is not an event's ID")
    after = int(given) if given else await audit_log.last_offset(request.node.replica.store)
    return Reply(b"", "text/event-stream", 200, {"Cache-Control": "no-store"}, chunks=_follow(request, criteria, after))


async def _follow(request: Request, criteria: audit_log.Criteria, after: int) -> AsyncGenerator[bytes, None]:
    node = request.node
    position, spoke_at = None, -float(HEARTBEAT_SECONDS)
    # The stream ends when its credentials or the store do. A client then connects again, and is told which.
    with suppress(SchemaryError):
        while not node.stopping:
            advanced = node.replica.advanced
            if time.monotonic() - spoke_at >= HEARTBEAT_SECONDS:
                # An ID alone moves a client's place past the changes that it was not shown.
                yield b"id: %d\n\n" % after
                spoke_at = time.monotonic()
            await request.authenticate()
            if position != node.replica.position:
                position = node.replica.position
                async for offset, entry in audit_log.entries(node.replica.store, after=after, newest=False):
                    after, caller = offset, await request.authenticate()
                    shown = audit_log.as_event(Transaction(node.replica.state, caller), entry)
                    if shown and criteria.match(shown):
                        yield b"id: %d\ndata: %s\n\n" % (offset, msgspec.json.encode(_event(offset, shown)))
            with suppress(TimeoutError):
                await asyncio.wait_for(advanced.wait(), 0.5)


def _event(offset: int, entry: AuditEntry) -> Event:
    return Event(offset, **asdict(entry))


def _criteria(request: Request) -> audit_log.Criteria:
    principal, subject, action = map(request.text, ("principal", "subject", "action"))
    return audit_log.Criteria.of(principal, subject, action, _time(request, "since"), _time(request, "until"))


def _time(request: Request, name: str) -> int | None:
    text = request.text(name)
    if (milliseconds := as_integer(text)) is not None or not text:
        return milliseconds
    try:
        moment = datetime.fromisoformat(text)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    except ValueError:
        raise BadRequest(f"The parameter '{name}' must be an ISO 8601 time, not '{text}'") from None


def _csv_row(event: Event) -> bytes:
    cells = asdict(event) | {"at": datetime.fromtimestamp(event.at / 1000, UTC).isoformat(timespec="milliseconds")}
    return _csv_line(
        "" if cell is None else cell if isinstance(cell, str) else msgspec.json.encode(cell).decode()
        for cell in cells.values()
    )


def _csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    # A spreadsheet would run a cell that begins like a formula.
    safe = (f"'{cell}" if cell.lstrip()[:1] in ("=", "+", "-", "@") else cell for cell in cells)
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(safe)
    return line.getvalue().encode()
