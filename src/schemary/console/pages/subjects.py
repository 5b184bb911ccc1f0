"""The list of a registry's subjects."""

from starlette.responses import Response

from schemary.console.backends.interface import Search
from schemary.console.backends.selection import backend_of
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url

pages = Pages()


@pages.get("/")
@pages.get("/c/{connection}")
def start(request: PageRequest) -> Response:
    if request.connection.has_registry:
        return request.redirect(request.link("subjects"))
    return request.redirect(
        request.link("topics") if request.may("read") else url("connections", request.connection.name)
    )


@pages.get("/c/{connection}/subjects")
def subjects(request: PageRequest) -> Response:
    query, backend = request.query, backend_of(request)
    search = Search(
        query.text("q"),
        query.text("context"),
        query.text("group"),
        query.flag("internal"),
        query.flag("deleted"),
        query.integer("page"),
    )
    return request.render(
        "subjects/list.html",
        search=search,
        results=backend.search(search),
        effective_settings=backend.effective_settings(""),
        # A user who may not write to every subject may still write to some.
        cannot_add="" if request.connection.own_registry else backend.why_not("write", None),
    )
