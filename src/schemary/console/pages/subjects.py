"""The list of a registry's subjects."""

from starlette.responses import Response

from schemary.console.backends.choice import catalog_of
from schemary.console.backends.shapes import Search
from schemary.console.request import PageRequest
from schemary.console.routing import Pages, url

pages = Pages()


@pages.get("/")
@pages.get("/c/{connection}")
def start(visit: PageRequest) -> Response:
    if visit.connection.has_registry:
        return visit.redirect(visit.link("subjects"))
    return visit.redirect(visit.link("topics") if visit.may("read") else url("connections", visit.connection.name))


@pages.get("/c/{connection}/subjects")
def subjects(visit: PageRequest) -> Response:
    query, catalog = visit.query, catalog_of(visit)
    search = Search(
        query.text("q"),
        query.text("context"),
        query.text("group"),
        query.flag("internal"),
        query.flag("deleted"),
        query.integer("page"),
    )
    return visit.render(
        "subjects/list.html",
        search=search,
        results=catalog.search(search),
        in_force=catalog.in_force(""),
        # A user who may not write to every subject may still write to some.
        cannot_add="" if visit.connection.own_registry else catalog.why_not("write", None),
    )
