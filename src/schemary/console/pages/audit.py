"""The audit log: filtered, in pages, and as a file."""

from urllib.parse import urlencode

from starlette.responses import Response, StreamingResponse

from schemary.client.security import SecurityClient
from schemary.console.rendering.paging import PAGE
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.web.errors import BadRequest

pages = Pages()

_CRITERIA = ("principal", "subject", "action", "since", "until")


@pages.get("/audit")
def trail(request: PageRequest) -> Response:
    criteria = _criteria(request)
    page = SecurityClient(request.local_client).audit_page(
        {**criteria, "before": request.query.integer("before"), "limit": PAGE}
    )
    return request.render("audit.html", criteria=criteria, page=page, in_brief=_in_brief)


@pages.get("/audit/export")
def export(request: PageRequest) -> Response:
    query = urlencode({**_criteria(request), "format": request.query.text("format", "csv")})
    # Asked first through the client, which raises what the user needs to hear. It would hold a whole export in memory.
    SecurityClient(request.local_client).audit_page({**_criteria(request), "limit": 1})
    reply = request.wait(request.app.call(request.caller, "GET", f"/api/v1/audit/export?{query}", {}, b""))
    if reply.chunks is None:
        raise BadRequest("The format is csv or jsonl.")
    return StreamingResponse(reply.chunks, headers=reply.headers)


def _criteria(request: PageRequest) -> dict[str, str]:
    return {name: text for name in _CRITERIA if (text := request.query.text(name))}


def _in_brief(side: object) -> str:
    if isinstance(side, dict):
        return ", ".join(f"{name}: {brief}" for name, value in side.items() if (brief := _in_brief(value)))
    if isinstance(side, list):
        return ", ".join(map(_in_brief, side))
    return "" if side is None else str(side).lower() if isinstance(side, bool) else str(side)
