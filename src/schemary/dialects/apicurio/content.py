"""Replies that are a version's text: as it was sent, canonical, or with its references written in or redirected."""

from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote

from schemary.api.apicurio import V3, XML, media_type_of
from schemary.dialects.apicurio.requests import context_path
from schemary.formats.schema import Schema
from schemary.registry.apicurio import catalog, contents, refs
from schemary.registry.apicurio.errors import Missing
from schemary.registry.apicurio.rows import Draft, Link, Revision
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis
from schemary.web.replies import Reply
from schemary.web.request import Request

Treatment = Literal["preserve", "dereference", "rewrite", "canonical"]


def reply_for(tx: Transaction, request: Request, version: Revision, treatment: Treatment) -> Reply:
    """With headers that say which version it is."""
    if version.state == "DISABLED":
        raise Missing("Version", f"'{version.label}' that is not disabled")
    if treatment != "preserve" and not isinstance(version, Draft):
        if treatment == "canonical":
            return _reply(tx, version, analysis.ask(tx, contents.source_of(tx.state, version), Schema.normalized))
        if links := contents.links_of(tx.state, version):
            if treatment == "dereference":
                return _reply(tx, version, refs.dereferenced(tx, version))
            return _reply(tx, version, refs.redirected(tx, version, {k.name: _url(request, k) for k in links}))
    return _reply(tx, version, contents.text_of(tx.state, version))


def as_sent(tx: Transaction, version: Version) -> Reply:
    """With no header that says which version it is."""
    content = tx.state.content(version)
    return text_reply(content.format, contents.as_sent(content))


def text_reply(format: str, text: str, headers: Mapping[str, str] | None = None) -> Reply:
    """The media type comes from the format, never from the sender, and no browser runs what the text holds."""
    reply = Reply(text.encode(), media_type_of(format, text), headers=headers)
    if reply.media_type == XML:
        return reply.with_headers({"Content-Security-Policy": "sandbox; default-src 'none'"})
    return reply


def _reply(tx: Transaction, version: Revision, text: str) -> Reply:
    format = catalog.format_of(tx.state, version)
    headers = {
        "X-Registry-ArtifactType": format,
        "X-Registry-GlobalId": str(version.global_id),
        "X-Registry-ContentId": str(version.id),
    }
    if version.state == "DEPRECATED":
        headers["X-Registry-Deprecated"] = "true"
    return text_reply(format, text, headers)


def _url(request: Request, link: Link) -> str:
    scheme = "https" if request.services.tls or request.header("x-forwarded-proto") == "https" else "http"
    group, artifact, version = (
        quote(part, safe="") for part in (link.group, link.artifact, link.label or catalog.NEWEST)
    )
    path = f"{context_path(request)}{V3}/groups/{group}/artifacts/{artifact}/versions/{version}/content"
    return f"{scheme}://{request.header('host')}{path}?references=REWRITE"
