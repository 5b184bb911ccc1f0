"""The list of a registry's subjects, and the search for their fields."""

from msgspec.structs import asdict, replace
from starlette.responses import Response

from schemary.api.search import FieldQuery, SearchQuery
from schemary.client.search import SearchClient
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


def _asked(request: PageRequest) -> tuple[SearchQuery, int]:
    query = request.query
    page = min(max(query.integer("page") or 1, 1), _LAST_PAGE)
    search = SearchQuery(
        q=query.text("q"),
        context=query.text("context"),
        group=query.text("group"),
        internal=query.flag("internal"),
        deleted=query.flag("deleted"),
        offset=(page - 1) * PAGE,
        limit=PAGE,
        tag=query.text("tag"),
        field=query.text("field"),
        owner=query.text("owner"),
        metadata=query.text("metadata"),
    )
    return search, page


@pages.get("/c/{connection}/subjects")
def subjects(request: PageRequest) -> Response:
    backend, (search, page) = backend_of(request), _asked(request)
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


@pages.get("/c/{connection}/fields")
def fields(request: PageRequest) -> Response:
    if not request.connection.own_registry:
        return request.redirect(request.link("subjects"))
    client, (asked, page) = SearchClient(request.local_client), _asked(request)
    search = FieldQuery(**asdict(asked), encrypted={"true": True, "false": False}.get(request.query.text("encrypted")))
    results = client.fields(search)
    paging = Paging.of(results.total, page)
    if paging.page != page:
        results = client.fields(replace(search, offset=paging.rows.start))
    return request.render("subjects/fields.html", search=search, results=results, paging=paging)
