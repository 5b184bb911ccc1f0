"""A version as Confluent's replies show it."""

from typing import Literal

from msgspec.structs import replace

from schemary.api.confluent import MEDIA_TYPE, SchemaEntity, SchemaReply, SchemaTags
from schemary.formats.schema import Schema
from schemary.registry.engine.schema_rows import Content, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.registry.subjects.allocation import counters
from schemary.registry.subjects.references import require_readable, source_of, target
from schemary.web.replies import Reply, json_text
from schemary.web.request import Request

Shape = Literal["whole", "registered", "by id", "by guid"]

STYLE = {"format": str}
VIEWS = {"format": str, "referenceFormat": str, "findTags": list[str]}

_OPTIONS = frozenset(("format", "referenceFormat", "findTags", "fetchMaxId"))


def described(version: Version, content: Content) -> SchemaReply:
    return SchemaReply(
        version.subject,
        version.number,
        version.id,
        content.guid,
        content.format,
        content.references,
        content.metadata,
        content.rule_set,
        content.text,
        ts=version.created_at,
        deleted=version.deleted,
    )


def reply_for(tx: Transaction, request: Request, version: Version, shape: Shape) -> Reply:
    content = tx.state.content(version)
    reply = described(version, content)
    if shape == "by id":
        reply.id = None
    elif shape == "registered":
        reply.subject = None
    elif shape == "by guid":
        reply.id = reply.subject = reply.version = None
    if request.query and not _OPTIONS.isdisjoint(request.query):
        _follow_options(tx, request, content, reply)
    reply.schema = json_text(reply.schema or "")
    return Reply.json(reply, MEDIA_TYPE)


def text_for(tx: Transaction, request: Request, version: Version) -> Reply:
    return Reply(_text(tx, request, tx.state.content(version)).encode(), MEDIA_TYPE)


def receipt_for(tx: Transaction, request: Request, version: Version) -> Reply:
    """The reply to a registration, which can hold metadata and rules that the caller did not send and may not read."""
    if tx.may("read", version.subject):
        return reply_for(tx, request, version, "registered")
    return Reply.json(SchemaReply(version=version.number, id=version.id), MEDIA_TYPE)


def _text(tx: Transaction, request: Request, content: Content) -> str:
    style = request.text("format")
    if style.lower() == "resolved":
        require_readable(tx, content)
    return analysis.rendered(tx, source_of(tx.state, content), style) if style else content.text


def _follow_options(tx: Transaction, request: Request, content: Content, reply: SchemaReply) -> None:
    reply.schema = _text(tx, request, content)
    if request.text("referenceFormat") == "qualified":
        reply.references = tuple(replace(r, subject=target(content.context, r)[0]) for r in content.references)
    if wanted := set(request.texts("findTags")):
        reply.schema_tags = [
            SchemaTags(SchemaEntity(tagging.path, tagging.entity), list(tagging.tags))
            for tagging in analysis.ask(tx, source_of(tx.state, content), Schema.tags)
            if "*" in wanted or wanted.intersection(tagging.tags)
        ] or None
    if request.flag("fetchMaxId"):
        reply.max_id = counters(tx, content.context).id
