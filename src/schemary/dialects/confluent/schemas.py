"""`/schemas`: by ID, by GUID, and all of them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import dropwhile

from schemary.api.confluent import ContextId, SchemaReply, SubjectVersion
from schemary.dialects.confluent.associations import FILTERS, shown
from schemary.dialects.confluent.rendering import STYLE, VIEWS, described, reply_for, text_for
from schemary.dialects.confluent.requests import PAGING, SEARCH_LIMIT, id_in, page, prefix_in
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.model.contracts import rules_in
from schemary.registry.engine.schema_rows import Config, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.security import access
from schemary.registry.subjects import associations, queries
from schemary.registry.subjects.inheritance import follow_alias
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import OPEN, Routes, on_results, on_subject

routes = Routes()

Listed = tuple[Version, list[associations.Association]]

ID = "/schemas/ids/{id}"
USERS = {"subject": str, "deleted": bool} | PAGING
LISTING = {
    "subjectPrefix": str,
    "deleted": bool,
    "latestOnly": bool,
    "aliases": bool,
    "ruleType": str,
    "omitText": bool,
}


@routes.add(
    "GET",
    ID,
    on_subject("read"),
    query={"subject": str, "fetchMaxId": bool} | VIEWS,
    reply=SchemaReply,
    freshness="lately",
)
def get_by_id(tx: Transaction, request: Request) -> Reply:
    """Get the schema that an ID means. `subject` gives its context."""
    return reply_for(tx, request, request.note_fetch(tx.caller, _holder(tx, request)), "by id")


@routes.add("GET", f"{ID}/schema", on_subject("read"), query={"subject": str} | STYLE, reply=bytes, freshness="lately")
def get_text_by_id(tx: Transaction, request: Request) -> Reply:
    """Get that schema alone."""
    return text_for(tx, request, request.note_fetch(tx.caller, _holder(tx, request)))


@routes.add("GET", f"{ID}/subjects", on_subject("read"), query=USERS, reply=list[str])
def subjects_of_id(tx: Transaction, request: Request) -> list[str]:
    """List the subjects that use an ID."""
    return page(request, dict.fromkeys(version.subject for version in _users(tx, request)))


@routes.add("GET", f"{ID}/versions", on_subject("read"), query=USERS, reply=list[SubjectVersion])
def versions_of_id(tx: Transaction, request: Request) -> list[SubjectVersion]:
    """List the versions that use an ID."""
    return page(request, (SubjectVersion(version.subject, version.number) for version in _users(tx, request)))


@routes.add("GET", "/schemas/guids/{guid}", on_subject("read"), query=STYLE, reply=SchemaReply, freshness="lately")
def get_by_guid(tx: Transaction, request: Request) -> Reply:
    """Get the schema that a GUID means."""
    holder = queries.first_by_guid(tx, request.params["guid"])
    return reply_for(tx, request, request.note_fetch(tx.caller, holder), "by guid")


@routes.add("GET", "/schemas/guids/{guid}/ids", on_results("read"), reply=list[ContextId])
def ids_of_guid(tx: Transaction, request: Request) -> list[ContextId]:
    """List the IDs that a GUID has, in every context."""
    return [ContextId(names.context_of(v.subject), v.id) for v in queries.by_guid(tx, request.params["guid"])]


@routes.add("GET", "/schemas/types", OPEN, reply=list[str], freshness="none")
def types(tx: Transaction, request: Request) -> Sequence[str]:
    """List the schema types."""
    return RECORD_FORMATS


@routes.add("GET", "/schemas", on_results("read"), query=LISTING | FILTERS | PAGING, reply=list[SchemaReply])
def list_schemas(tx: Transaction, request: Request) -> list[SchemaReply]:
    """List versions with their schemas, 1,000 at a time. `omitText` leaves the texts out."""
    prefix = prefix_in(request, "")
    candidates: Iterable[str] = queries.names_with(tx.state, prefix)
    aliases = _aliases(tx, prefix) if request.flag("aliases") else {}
    if aliases:
        candidates = sorted({*candidates, *aliases})
    replies, omit_text = [], request.flag("omitText")
    for version, associated in _page_of(tx, request, prefix, candidates):
        replies.append(reply := described(version, tx.state.content(version)))
        reply.schema = None if omit_text else reply.schema
        reply.aliases, reply.associations = aliases.get(version.subject), [shown(row) for row in associated] or None
    return replies


def _holder(tx: Transaction, request: Request) -> Version:
    if "subject" not in request.query and "context" not in request.params:
        return queries.by_id(tx, id_in(request))
    subject = follow_alias(tx, names.within(request.context, request.text("subject")))
    return queries.by_id(tx, id_in(request), subject)


def _users(tx: Transaction, request: Request) -> list[Version]:
    return queries.users_of(tx, _holder(tx, request), deleted=request.flag("deleted"))


def _aliases(tx: Transaction, prefix: str) -> dict[str, list[str]]:
    """The aliases that begin with `prefix`, by the subject that they stand for."""
    result: dict[str, list[str]] = {}
    scopes = sorted(config.scope for config in tx.state.rows(Config).values() if config.alias)
    for alias in queries.among(scopes, prefix):
        if names.is_subject(alias) and tx.may("describe", alias):
            result.setdefault(follow_alias(tx, alias), []).append(alias)
    return result


def _no_bookmarks(state: State) -> SizedCache[Hashable, tuple[str, int]]:
    return SizedCache(1_000_000, seconds=IDLE_SECONDS)


def _page_of(tx: Transaction, request: Request, prefix: str, ordered: Iterable[str]) -> list[Listed]:
    """A page leaves a bookmark for the next: its last subject, and how many versions come before that one.

    Counting from the start each time would make a whole listing cost the square of its length.
    """
    bookmarks = tx.state.derived(_no_bookmarks, Version, Config, associations.Association, *access.DECIDED_BY)
    asked = tx.caller, tx.formats is None, prefix, *(tuple(request.texts(name)) for name in LISTING | FILTERS)
    offset = request.integer("offset", 0)
    first, before = bookmarks.get((asked, offset)) or ("", 0)
    subjects = (queries.versions_of(tx, name) for name in dropwhile(first.__gt__, ordered) if tx.may("read", name))
    found = page(request, _listed(tx, request, subjects), SEARCH_LIMIT, skipped=before)
    if found and (last := found[-1][0].subject) != found[0][0].subject:
        before = offset + sum(version.subject != last for version, _ in found)
        bookmarks.put((asked, offset + len(found)), (last, before), len(repr(asked)) + len(last) + 500)
    return found


def _listed(tx: Transaction, request: Request, subjects: Iterator[Sequence[Version]]) -> Iterator[Listed]:
    deleted, latest_only, rule_type = request.flag("deleted"), request.flag("latestOnly"), request.text("ruleType")
    by_association, lifecycles = any(name in request.query for name in FILTERS), request.texts("lifecycle")
    for versions in subjects:
        associated = []
        if by_association and versions:
            rows = tx.state.find(associations.BY_SUBJECT, versions[0].subject)
            rows = associations.visible(
                tx, rows, request.text("resourceType", "topic"), request.texts("associationType"), None
            )
            associated = [row for row in rows if not lifecycles or row.lifecycle in lifecycles]
            if not associated and (rows or "NONE" not in lifecycles):
                continue
        chosen = versions if deleted else queries.live(versions)
        for version in chosen[-1:] if latest_only else chosen:
            if not rule_type or any(rule.type == rule_type for rule in rules_in(tx.state.content(version).rule_set)):
                yield version, associated
