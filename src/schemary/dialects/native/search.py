"""Searching subjects."""

from typing import get_type_hints

from schemary.api.search import DEFAULT_LIMIT, MAX_LIMIT, SearchQuery, SearchResults
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.search.subjects import search
from schemary.web.errors import BadRequest
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()


@routes.add("GET", "/search", on_results("describe"), query=get_type_hints(SearchQuery), reply=SearchResults)
async def search_subjects(tx: Transaction, request: Request) -> SearchResults:
    """Search subjects by name, by any version's schema ID, or by a field of the latest version.

    A match by field needs `read` on the subject.
    """
    offset, limit, context = (
        request.integer("offset", 0),
        request.integer("limit", DEFAULT_LIMIT),
        request.text("context"),
    )
    if offset < 0 or not 0 <= limit <= MAX_LIMIT:
        raise BadRequest(f"The offset cannot be negative, and the limit is from 0 to {MAX_LIMIT:,}")
    query = SearchQuery(
        q=request.text("q"),
        context=context and names.context_named(context),
        group=request.text("group"),
        internal=request.flag("internal"),
        deleted=request.flag("deleted"),
        offset=offset,
        limit=limit,
    )
    return await search(tx, query)
