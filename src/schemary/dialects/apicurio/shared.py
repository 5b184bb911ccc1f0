"""The routes that v2 and v3 have in common: IDs, references, comments, states and deletes."""

from collections.abc import Callable
from typing import NamedTuple

from schemary.api.apicurio import ArtifactReference, Comment, TextValue, WrappedVersionState
from schemary.dialects.apicurio import content
from schemary.dialects.apicurio.rendering import date, reference_data
from schemary.dialects.apicurio.requests import (
    ARTIFACT,
    FORCE,
    GROUP,
    VERSION,
    address_in,
    choice,
    context_in,
    group_in,
    id_in,
    rehearsed,
)
from schemary.registry.apicurio import catalog, contents, describing, groups, removing, rows, states
from schemary.registry.apicurio.addresses import address_of
from schemary.registry.apicurio.rows import Link, Revision
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results, on_subject

READ, WRITE, DELETE, DESCRIBE = on_subject("read"), on_subject("write"), on_subject("delete"), on_subject("describe")
LISTED = on_results("describe")
REFERENCES = list[ArtifactReference]
BY_CONTENT = "/ids/contentIds/{id}", "/ids/contentHashes/{hash}"


class Generation(NamedTuple):
    """Where v2 and v3 differ in the routes that they share."""

    number: int
    expression: Callable[[Request], str]
    treatment: Callable[[Request], content.Treatment]
    treatment_query: dict[str, type]
    zone: Callable[[State], str]


def routes_of(api: Generation) -> Routes:
    return Routes([*_id_routes(api), *_comment_routes(api), *_lifecycle_routes(api)])


def _id_routes(api: Generation) -> Routes:
    routes = Routes()
    in_version = VERSION + "/content" if api.number == 3 else (VERSION, ARTIFACT)

    by_id_query = api.treatment_query | {"returnArtifactType": bool}

    @routes.add("GET", "/ids/globalIds/{id}", READ, query=by_id_query, reply=bytes, freshness="lately")
    def by_global_id(tx: Transaction, request: Request) -> Reply:
        """Get the content of the version that has a global ID."""
        version = request.note_fetch(tx.caller, contents.by_global_id(tx, context_in(request), id_in(request)))
        treatment = api.treatment(request) if request.query else "preserve"
        # Consumers ask for this most, and each header would cost a few percent.
        if treatment == "preserve" and version.state == "ENABLED" and "returnArtifactType" not in request.query:
            return content.as_sent(tx, version)
        return content.reply_for(tx, request, version, treatment)

    @routes.add("GET", BY_CONTENT, READ, reply=bytes, freshness="lately")
    def by_content(tx: Transaction, request: Request) -> Reply:
        """Get content by its ID, which is Confluent's schema ID, or by its hash."""
        return content.as_sent(tx, request.note_fetch(tx.caller, _holder(tx, request)))

    @routes.add("GET", in_version, READ, query=api.treatment_query, reply=bytes)
    def version_content(tx: Transaction, request: Request) -> Reply:
        """Get a version's content."""
        where, expression = address_in(request), api.expression(request)
        # To Apicurio's v3 this is a label like any other, but apicurio-serdes means the newest version by it.
        if expression == "latest" and not catalog.labelled(tx.state, where.subject, expression):
            expression = catalog.NEWEST
        version = catalog.revision(tx, "read", where, expression)
        return content.reply_for(tx, request, version, api.treatment(request) if request.query else "preserve")

    @routes.add("GET", [f"{path}/references" for path in BY_CONTENT], READ, reply=REFERENCES, freshness="lately")
    def content_references(tx: Transaction, request: Request) -> REFERENCES:
        """List what a content refers to."""
        return reference_data(contents.links_of(tx.state, _holder(tx, request)))

    @routes.add(
        "GET", "/ids/globalIds/{id}/references", READ, query={"refType": str}, reply=REFERENCES, freshness="lately"
    )
    def global_id_references(tx: Transaction, request: Request) -> REFERENCES:
        """List what the version with a global ID refers to, or what refers to it."""
        return _references(tx, request, contents.by_global_id(tx, context_in(request), id_in(request)))

    @routes.add("GET", VERSION + "/references", READ, query={"refType": str}, reply=REFERENCES)
    def version_references(tx: Transaction, request: Request) -> REFERENCES:
        """List what a version refers to, or what refers to it."""
        return _references(tx, request, catalog.revision(tx, "read", address_in(request), api.expression(request)))

    return routes


def _comment_routes(api: Generation) -> Routes:
    routes = Routes()
    comments, one = VERSION + "/comments", VERSION + "/comments/{commentId}"

    def shown(tx: Transaction, comment: rows.Comment) -> Comment:
        author = {"owner" if api.number == 3 else "created_by": comment.created.by}
        return Comment(comment.id, comment.text, date(comment.created.at, api.zone(tx.state)), **author)

    @routes.add("GET", comments, READ, reply=list[Comment])
    def list_comments(tx: Transaction, request: Request) -> list[Comment]:
        """List the comments on a version, newest first."""
        version = catalog.revision(tx, "read", address_in(request), api.expression(request))
        return [shown(tx, comment) for comment in describing.comments(tx.state, version)]

    @routes.add("POST", comments, WRITE, body=TextValue, reply=Comment)
    def add_comment(tx: Transaction, request: Request) -> Comment:
        """Comment on a version."""
        text = request.json(TextValue).value
        return shown(tx, describing.add_comment(tx, address_in(request), api.expression(request), text))

    @routes.add("PUT", one, WRITE, body=TextValue)
    def edit_comment(tx: Transaction, request: Request) -> None:
        """Change a comment."""
        id, text = request.params["commentId"], request.json(TextValue).value
        describing.change_comment(tx, address_in(request), api.expression(request), id, text)

    @routes.add("DELETE", one, WRITE)
    def delete_comment(tx: Transaction, request: Request) -> None:
        """Delete a comment."""
        describing.change_comment(tx, address_in(request), api.expression(request), request.params["commentId"], None)

    return routes


def _lifecycle_routes(api: Generation) -> Routes:
    routes = Routes()
    state_paths = [VERSION + "/state", *([ARTIFACT + "/state"] if api.number == 2 else [])]

    @routes.add("PUT", state_paths, WRITE, query={"dryRun": bool}, body=WrappedVersionState)
    def set_state(tx: Transaction, request: Request) -> None:
        """Change a version's state.

        DISABLED is a soft delete, and needs `delete`. Leaving DISABLED or DRAFT runs the rules.
        """
        where, state = address_in(request), request.json(WrappedVersionState).state
        expression = api.expression(request)
        if "version" not in request.params and state != "DISABLED":
            # The latest version is never a disabled one, so enabling an artifact has to look further.
            catalog.require(tx, "write", where)
            expression = next((v.label for v in reversed(tx.state.subjects.get(where.subject, ()))), expression)
        rehearsed(
            tx,
            lambda: states.change(tx, where, expression, state, upload=request.upload),
            dry_run=request.flag("dryRun"),
        )

    @routes.add("DELETE", VERSION, DELETE, query=FORCE)
    def delete_version(tx: Transaction, request: Request) -> None:
        """Delete a version permanently."""
        removing.delete_version(tx, address_in(request), api.expression(request), force=request.flag("force"))

    @routes.add("DELETE", ARTIFACT, DELETE, query=FORCE)
    def delete_artifact(tx: Transaction, request: Request) -> None:
        """Delete an artifact permanently."""
        removing.delete_artifact(tx, address_in(request), force=request.flag("force"))

    @routes.add("DELETE", GROUP + "/artifacts", DELETE, query=FORCE | {"permanent": bool})
    def empty_group(tx: Transaction, request: Request) -> None:
        """Delete a group's artifacts permanently: all of them, or none. Erasing versions needs `permanent`."""
        permanent, force = request.flag("permanent"), request.flag("force")
        groups.empty(tx, context_in(request), group_in(request), permanent=permanent, force=force)

    @routes.add("DELETE", GROUP, DELETE, query=FORCE | {"permanent": bool})
    def delete_group(tx: Transaction, request: Request) -> None:
        """Delete a group, with its artifacts and rules. Erasing versions needs `permanent`."""
        permanent, force = request.flag("permanent"), request.flag("force")
        groups.delete(tx, context_in(request), group_in(request), permanent=permanent, force=force)

    return routes


def _holder(tx: Transaction, request: Request) -> Version:
    if "id" in request.params:
        return contents.by_content_id(tx, context_in(request), id_in(request))
    return contents.by_hash(tx, context_in(request), request.params["hash"])


def _references(tx: Transaction, request: Request, version: Revision) -> REFERENCES:
    if not choice(request, "refType", {"OUTBOUND": False, "INBOUND": True}):
        return reference_data(contents.links_of(tx.state, version))
    found = ((address_of(tx.state, other.subject), other, name) for other, name in contents.inbound(tx, version))
    return reference_data(Link(name, where.group, where.artifact, other.label) for where, other, name in found)
