"""`/subjects` and `/compatibility`."""

from collections.abc import Hashable, Sequence

from schemary.api.confluent import MEDIA_TYPE, SchemaReply, SchemaRequest, TagRequest, Verdict
from schemary.dialects.confluent.errors import message_of, messages
from schemary.dialects.confluent.rendering import STYLE, VIEWS, receipt_for, reply_for, text_for
from schemary.dialects.confluent.requests import (
    PAGING,
    SEARCH_LIMIT,
    page,
    prefix_in,
    proposal_in,
    subject_in,
    taggings,
    version_in,
)
from schemary.formats.errors import InvalidSchema
from schemary.model import names
from schemary.model.contracts import Metadata, checked_metadata, checked_rules, merged_rules
from schemary.model.errors import InvalidRuleSet
from schemary.registry.engine.schema_rows import LATEST, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.security import access
from schemary.registry.subjects import admission, deleting, proposals, queries, references, registering
from schemary.registry.subjects.inheritance import common_level
from schemary.runtime.cache import SizedCache
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results, on_subject

routes = Routes()

SUBJECT = "/subjects/{subject}"
VERSION = "/subjects/{subject}/versions/{version}"
DELETED = {"deleted": bool, "deletedOnly": bool}
DELETING = {"permanent": bool, "force": bool}

_COMPATIBLE = Reply.json(Verdict(is_compatible=True), MEDIA_TYPE)


@routes.add(
    "GET", "/subjects", on_results("describe"), query={"subjectPrefix": str} | DELETED | PAGING, reply=list[str]
)
def list_subjects(tx: Transaction, request: Request) -> Reply:
    """List subjects, of every context unless a prefix says otherwise."""
    prefix, states = prefix_in(request, names.ANY_CONTEXT), _wanted_states(request)
    listings = tx.state.derived(_no_listings, Version, *access.DECIDED_BY)
    key = tx.caller, tx.formats is None, prefix, states, request.text("offset"), request.text("limit")
    if known := listings.get(key):
        return known
    found = (v[0].subject for v in queries.subjects(tx, prefix) if (queries.pick(v, LATEST) is None) in states)
    reply = Reply.json(page(request, found), MEDIA_TYPE)
    return listings.put(key, reply, len(reply.body) + len(repr(key)) + 1000)


@routes.add(
    "POST",
    SUBJECT,
    on_subject("read"),
    query={"normalize": bool, "deleted": bool} | STYLE,
    body=SchemaRequest,
    reply=SchemaReply,
)
def look_up(tx: Transaction, request: Request) -> Reply:
    """Find the version that a schema is."""
    found = proposals.look_up(
        tx, subject_in(tx, request), proposal_in(request, resent=True), deleted=request.flag("deleted")
    )
    return reply_for(tx, request, found, "whole")


@routes.add("DELETE", SUBJECT, on_subject("delete"), query=DELETING, reply=list[int])
def delete_subject(tx: Transaction, request: Request) -> list[int]:
    """Delete a subject: softly first, then permanently."""
    permanent, force = request.flag("permanent"), request.flag("force")
    return deleting.delete_subject(tx, subject_in(tx, request), permanent=permanent, force=force)


@routes.add(
    "GET",
    f"{SUBJECT}/metadata",
    on_subject("read"),
    query={"key": list[str], "value": list[str], "deleted": bool} | STYLE,
    reply=SchemaReply,
)
def latest_with_metadata(tx: Transaction, request: Request) -> Reply:
    """Get the newest version that has these metadata properties."""
    wanted = dict(zip(request.texts("key"), request.texts("value"), strict=False))
    found = queries.latest_with(tx, subject_in(tx, request), wanted, deleted=request.flag("deleted"))
    return reply_for(tx, request, found, "whole")


@routes.add(
    "GET",
    f"{SUBJECT}/versions",
    on_subject("describe"),
    query={"deletedAsNegative": bool} | DELETED | PAGING,
    reply=list[int],
)
def list_versions(tx: Transaction, request: Request) -> list[int]:
    """List a subject's version numbers."""
    states = _wanted_states(request)
    versions = queries.history(tx, subject_in(tx, request), deleted=True in states)
    if request.flag("deletedAsNegative"):
        return page(request, (-version.number if version.deleted else version.number for version in versions))
    return page(request, (version.number for version in versions if version.deleted in states))


@routes.add(
    "POST",
    f"{SUBJECT}/versions",
    on_subject("write"),
    query={"normalize": bool, "force": bool, "verbatim": bool} | STYLE,
    body=SchemaRequest,
    reply=SchemaReply,
)
def register(tx: Transaction, request: Request) -> Reply:
    """Register a schema, or get its ID if the subject has it.

    `force` skips compatibility. In IMPORT mode, `verbatim` stores the text as it is, which keeps its GUID.
    """
    version = registering.register(
        tx,
        subject_in(tx, request),
        proposal_in(request, resent=True),
        upload=request.upload,
        unchecked=request.flag("force"),
        verbatim=request.flag("verbatim"),
    )
    return receipt_for(tx, request, version)


@routes.add("GET", VERSION, on_subject("read"), query={"deleted": bool} | VIEWS, reply=SchemaReply)
def get_version(tx: Transaction, request: Request) -> Reply:
    """Get a version, or `latest`."""
    return reply_for(tx, request, _version(tx, request, deleted=request.flag("deleted")), "whole")


@routes.add("GET", f"{VERSION}/schema", on_subject("read"), query={"deleted": bool} | STYLE, reply=bytes)
def get_version_text(tx: Transaction, request: Request) -> Reply:
    """Get a version's schema alone."""
    return text_for(tx, request, _version(tx, request, deleted=request.flag("deleted")))


@routes.add("DELETE", VERSION, on_subject("delete"), query=DELETING, reply=int)
def delete_version(tx: Transaction, request: Request) -> int:
    """Delete a version: softly first, then permanently."""
    permanent, force = request.flag("permanent"), request.flag("force")
    return deleting.delete_version(tx, subject_in(tx, request), version_in(request), permanent=permanent, force=force)


@routes.add("GET", f"{VERSION}/referencedby", on_subject("read"), query={"deleted": bool} | PAGING, reply=list[int])
def referenced_by(tx: Transaction, request: Request) -> list[int]:
    """List the IDs of the schemas that refer to a version."""
    found = references.visible_referrers(tx, _version(tx, request, deleted=True), deleted=request.flag("deleted"))
    ids = sorted({(names.context_of(version.subject), version.id) for version in found})
    return page(request, (id for _, id in ids), SEARCH_LIMIT)


@routes.add("POST", f"{VERSION}/tags", on_subject("write"), body=TagRequest, reply=SchemaReply)
def retag(tx: Transaction, request: Request) -> Reply:
    """Register a copy of a version with other tags, metadata or rules."""
    subject, body = subject_in(tx, request), request.json(TagRequest, coerce=True)
    content = tx.state.content(queries.version(tx, subject, version_in(request)))
    rule_set = checked_rules(body.rule_set)
    if body.rules_to_merge is not None or body.rules_to_remove is not None:
        if rule_set is not None:
            raise InvalidRuleSet("ruleSet cannot be given together with rulesToMerge or rulesToRemove")
        previous = queries.pick(queries.versions_of(tx, subject), body.new_version - 1 if body.new_version else LATEST)
        old = tx.state.content(previous).rule_set if previous else None
        rule_set = merged_rules(old, checked_rules(body.rules_to_merge), without=body.rules_to_remove or ())
    proposal = proposals.Proposal(
        content.text,
        content.format,
        content.references,
        checked_metadata(body.metadata or content.metadata or Metadata()),
        content.rule_set if rule_set is None else rule_set,
        version=body.new_version or LATEST,
        tags_to_add=taggings(body.tags_to_add),
        tags_to_remove=taggings(body.tags_to_remove),
    )
    return reply_for(tx, request, registering.register(tx, subject, proposal, upload=True, repeat=True), "registered")


@routes.add(
    "POST",
    (f"/compatibility{SUBJECT}/versions", f"/compatibility{VERSION}"),
    on_subject("read"),
    query={"normalize": bool, "verbose": bool, "explain": bool},
    body=SchemaRequest,
    reply=Verdict,
)
def check_compatibility(tx: Transaction, request: Request) -> Reply | Verdict:
    """Ask whether a schema may follow a subject's versions, or one of them.

    `explain` adds every finding, with a record that breaks and the edit that would pass.
    """
    subject, number = subject_in(tx, request), version_in(request) if "version" in request.params else None
    verbose, explain = request.flag("verbose"), request.flag("explain")
    try:
        level, result = admission.check(tx, subject, proposal_in(request), number, explain=explain)
    except InvalidSchema as error:
        if verbose and not explain:
            return Verdict(is_compatible=False, messages=[message_of(error)])
        raise
    if not (result.findings or verbose or explain):
        return _COMPATIBLE
    verdict = Verdict(not result.findings, messages(result.findings, common_level(level)) if verbose else None)
    if explain:
        verdict.findings, verdict.warnings = result.findings, result.warnings
    return verdict


def _no_listings(state: State) -> SizedCache[Hashable, Reply]:
    """Consoles and monitors ask for the same list again and again."""
    return SizedCache(16_000_000)


def _version(tx: Transaction, request: Request, *, deleted: bool) -> Version:
    return queries.version(tx, subject_in(tx, request), version_in(request), deleted=deleted, any_context=True)


def _wanted_states(request: Request) -> Sequence[bool]:
    """The values of `deleted` that a listing is to show."""
    return (True,) if request.flag("deletedOnly") else (False, True) if request.flag("deleted") else (False,)
