"""Searching subjects and fields."""

from functools import partial
from typing import get_type_hints

from msgspec.structs import asdict

from schemary.api.search import DEFAULT_LIMIT, MAX_LIMIT, FieldQuery, FieldResults, SearchQuery, SearchResults
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.search import fields, subjects
from schemary.web.errors import BadRequest
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()


@routes.add("GET", "/search", on_results("describe"), query=get_type_hints(SearchQuery), reply=SearchResults)
async def search_subjects(tx: Transaction, request: Request) -> SearchResults:
    """Search subjects by name, by any version's schema ID, or by a field of the latest version.

    A match by field, and the filters by tag, field, owner and metadata, need `read` on the subject.
    """
    return await subjects.search(tx, partial(request.decide, tx), _query(request))


@routes.add("GET", "/search/fields", on_results("read"), query=get_type_hints(FieldQuery), reply=FieldResults)
async def search_fields(tx: Transaction, request: Request) -> FieldResults:
    """Search the fields of the subjects' latest versions by tag, by name, and by whether a rule encrypts them.

    With neither a tag nor a name, it finds the fields that have any tag.
    """
    if (given := request.text("encrypted").lower()) not in ("", "true", "false"):
        raise BadRequest("The parameter 'encrypted' must be true or false")
    query = FieldQuery(**asdict(_query(request)), encrypted=given == "true" if given else None)
    return await fields.search(tx, partial(request.decide, tx), query)


def _query(request: Request) -> SearchQuery:
    offset, limit, context = (
        request.integer("offset", 0),
        request.integer("limit", DEFAULT_LIMIT),
        request.text("context"),
    )
    if offset < 0 or not 0 <= limit <= MAX_LIMIT:
        raise BadRequest(f"The offset cannot be negative, and the limit is from 0 to {MAX_LIMIT:,}")
    return SearchQuery(
        q=request.text("q"),
        context=context and names.context_named(context),
        group=request.text("group"),
        internal=request.flag("internal"),
        deleted=request.flag("deleted"),
        offset=offset,
        limit=limit,
        tag=request.text("tag"),
        field=request.text("field"),
        owner=request.text("owner"),
        metadata=request.text("metadata"),
    )
