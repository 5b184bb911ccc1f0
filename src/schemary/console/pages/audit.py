"""The audit log: filtered, in pages, and as a file."""

import time
from contextlib import suppress
from datetime import date, timedelta
from urllib.parse import urlencode

from starlette.responses import Response, StreamingResponse

from schemary.api.security import AuditPage
from schemary.client.security import SecurityClient
from schemary.console.rendering.paging import PAGE
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.web.errors import BadRequest

pages = Pages()

_FILTERS = ("principal", "subject", "action", "since", "since_time", "until", "until_time")
_SEARCH_SECONDS = 10


@pages.get("/audit")
def trail(request: PageRequest) -> Response:
    return request.render("audit.html", filters=_filters(request), page=_search(request), in_brief=_in_brief)


@pages.get("/audit/export")
def export(request: PageRequest) -> Response:
    query = urlencode({**_criteria(request), "format": request.query.text("format", "csv")})
    # Asked first through the client, which raises what the user needs to hear. It would hold a whole export in memory.
    SecurityClient(request.local_client).audit_page({**_criteria(request), "limit": 1})
    reply = request.wait(request.app.call(request.caller, "GET", f"/api/v1/audit/export?{query}", {}, b""))
    if reply.chunks is None:
        raise BadRequest("The format is csv or jsonl.")
    return StreamingResponse(reply.chunks, headers=reply.all_headers)


def _search(request: PageRequest) -> AuditPage:
    """One call of the API looks at a stretch of the log only, so this goes on until the page is full."""
    client, criteria = SecurityClient(request.local_client), _criteria(request)
    found, deadline = AuditPage([], request.query.integer("before")), time.monotonic() + _SEARCH_SECONDS
    while True:
        page = client.audit_page({**criteria, "before": found.next, "limit": PAGE - len(found.entries)})
        found = AuditPage(found.entries + page.entries, page.next)
        if found.next is None or len(found.entries) == PAGE or time.monotonic() > deadline:
            return found


def _filters(request: PageRequest) -> dict[str, str]:
    """As the form has them, with each day apart from its time."""
    filters = {name: request.query.text(name) for name in _FILTERS}
    for bound in ("since", "until"):
        if "T" in filters[bound]:
            filters[bound], _, filters[f"{bound}_time"] = filters[bound].partition("T")
    return {name: text for name, text in filters.items() if text}


def _criteria(request: PageRequest) -> dict[str, str]:
    """As the API takes them. A day with no time counts whole, at either end."""
    criteria = _filters(request)
    for bound in ("since", "until"):
        if clock := criteria.pop(f"{bound}_time", ""):
            if bound not in criteria:
                raise BadRequest(f"Choose a day for the time {clock}.")
            criteria[bound] += f"T{clock}"
        elif bound == "until" and bound in criteria:
            # What is not a day is the API's to read or refuse.
            with suppress(ValueError, OverflowError):
                criteria[bound] = str(date.fromisoformat(criteria[bound]) + timedelta(days=1))
    return criteria


def _in_brief(side: object) -> str:
    if isinstance(side, dict):
        return ", ".join(f"{name}: {brief}" for name, value in side.items() if (brief := _in_brief(value)))
    if isinstance(side, list):
        return ", ".join(map(_in_brief, side))
    return "" if side is None else str(side).lower() if isinstance(side, bool) else str(side)
