"""The list of a registry's subjects."""

from msgspec.structs import replace
from starlette.responses import Response

from schemary.api.search import SearchQuery
from schemary.console.backends.interface import Backend
from schemary.console.backends.selection import backend_of
from schemary.console.rendering.paging import PAGE, Paging
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model import names

pages = Pages()

_LAST_PAGE = 10**9


@pages.get("/")
@pages.get("/c/{connection}")
def start(request: PageRequest) -> Response:
    if request.connection.has_registry:
        return request.redirect(request.link("subjects"))
    return request.redirect(
        request.link("topics") if request.may("read") else url("connections", request.connection.name)
    )


def _why_not_add(request: PageRequest, backend: Backend) -> str:
    if request.connection.own_registry:
        return "This needs write on a subject, which you do not have."
    return backend.why_not("write", None)


@pages.get("/c/{connection}/subjects")
def subjects(request: PageRequest) -> Response:
    query, backend = request.query, backend_of(request)
    page = min(max(query.integer("page") or 1, 1), _LAST_PAGE)
    search = SearchQuery(
        q=query.text("q"),
        context=query.text("context"),
        group=query.text("group"),
        internal=query.flag("internal"),
        deleted=query.flag("deleted"),
        offset=(page - 1) * PAGE,
        limit=PAGE,
    )
    results = backend.search(search)
    paging = Paging.of(results.total, page)
    if paging.page != page:
        results = backend.search(replace(search, offset=paging.rows.start))
    in_context = search.context in results.contexts and search.context != names.DEFAULT_CONTEXT
    scope = names.qualify(search.context) if in_context else ""
    return request.render(
        "subjects/list.html",
        search=search,
        results=results,
        paging=paging,
        effective_settings=backend.effective_settings(scope),
        scope=scope,
        cannot_add="" if request.grants.add_a_subject() else _why_not_add(request, backend),
    )
