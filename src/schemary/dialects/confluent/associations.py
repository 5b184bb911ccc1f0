"""`/associations`. Current serializers ask here for a topic's subject before anything else."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec

from schemary.api import confluent
from schemary.api.associations import (
    AssociationEntry,
    AssociationInfo,
    AssociationQuery,
    AssociationReply,
    AssociationRequest,
    AssociationResult,
    BatchGet,
    BatchMutate,
    BatchReply,
    ResourceBody,
)
from schemary.dialects.confluent.errors import error_body
from schemary.dialects.confluent.rendering import described
from schemary.dialects.confluent.requests import PAGING, SEARCH_LIMIT, page, proposal_of, subject_in
from schemary.errors import SchemaryError
from schemary.model import names
from schemary.registry.engine.schema_rows import LATEST, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import AssociationNotFound, InvalidAssociation
from schemary.registry.subjects import associations, queries
from schemary.registry.subjects.associations import (
    ANY,
    BY_RESOURCE,
    BY_SUBJECT,
    Association,
    DesiredAssociation,
    Resource,
    associate,
    dissociate,
)
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results, on_subject

T = TypeVar("T")
routes = Routes()

RESOURCE = "/associations/resources/{resourceId}"
FILTERS = {"resourceType": str, "associationType": list[str], "lifecycle": list[str]}
WRITING = {"context": str, "dryRun": bool}
Listing = list[confluent.Association]


def shown(row: Association) -> confluent.Association:
    return confluent.Association(**{name: getattr(row, name) for name in confluent.Association.__struct_fields__})


@routes.add(
    "GET",
    "/associations/resources/{resourceNamespace}/{resourceName}",
    on_results("describe"),
    query=FILTERS | PAGING,
    reply=Listing,
)
def by_resource_name(tx: Transaction, request: Request) -> Listing:
    """List a topic's associations. `-` stands for any namespace or name."""
    rows = associations.by_name(tx.state, request.params["resourceNamespace"], request.params["resourceName"])
    return _listing(tx, request, rows)


@routes.add("GET", RESOURCE, on_results("describe"), query=FILTERS | PAGING, reply=Listing)
def by_resource_id(tx: Transaction, request: Request) -> Listing:
    """List the associations of the resource with this ID."""
    return _listing(tx, request, tx.state.find(BY_RESOURCE, request.params["resourceId"]))


@routes.add("GET", "/associations/subjects/{subject}", on_results("describe"), query=FILTERS | PAGING, reply=Listing)
def by_subject(tx: Transaction, request: Request) -> Listing:
    """List a subject's associations."""
    return _listing(tx, request, tx.state.find(BY_SUBJECT, subject_in(tx, request)))


@routes.add(
    "POST", "/associations", on_subject("write"), query=WRITING, body=AssociationRequest, reply=AssociationReply
)
def create(tx: Transaction, request: Request) -> AssociationReply:
    """Create associations, and register the schemas that come with them."""
    return _mutate(tx, request, request.json(AssociationRequest), "CREATE")


@routes.add("PUT", RESOURCE, on_subject("write"), query=WRITING, body=AssociationRequest, reply=AssociationReply)
def upsert(tx: Transaction, request: Request) -> AssociationReply:
    """Create or change a resource's associations."""
    body, resource_id = request.json(AssociationRequest), request.params["resourceId"]
    if body.resource_id not in (None, resource_id):
        raise InvalidAssociation("The resourceId in the body differs from the one in the path")
    return _mutate(tx, request, msgspec.structs.replace(body, resource_id=resource_id), "UPSERT")


@routes.add("DELETE", RESOURCE, on_subject("delete"), query={"cascadeLifecycle": bool, "dryRun": bool} | FILTERS)
def delete(tx: Transaction, request: Request) -> None:
    """Delete a resource's associations. `cascadeLifecycle` also deletes the subjects of strong ones."""
    resource_id = request.params["resourceId"]
    rows = _filtered(tx, request, tx.state.find(BY_RESOURCE, resource_id))
    if not rows:
        tx.require("describe")
        raise AssociationNotFound(f"No association is found for the resource '{resource_id}'")
    mark = tx.mark()
    dissociate(tx, rows, cascade=request.flag("cascadeLifecycle"))
    if request.flag("dryRun"):
        tx.roll_back(mark)


@routes.add(
    "POST",
    "/associations:batchGet",
    on_results("describe"),
    query={"includeSchemas": bool},
    body=BatchGet,
    reply=BatchReply,
)
def batch_get(tx: Transaction, request: Request) -> Reply:
    """Get the associations of several resources."""

    def get(query: AssociationQuery) -> AssociationReply:
        if query.resource_id:
            found = tx.state.find(BY_RESOURCE, query.resource_id)
        elif query.resource_name:
            found = associations.by_name(tx.state, query.resource_namespace or ANY, query.resource_name)
        else:
            raise InvalidAssociation("A query needs a resourceId or a resourceName")
        kind, types = query.resource_type or "topic", query.association_types or ()
        rows = associations.visible(tx, found, kind, types, query.lifecycle)
        return _reply(tx, query, [(row, _latest(tx, row) if request.flag("includeSchemas") else None) for row in rows])

    return _batch(request.json(BatchGet).requests, get)


@routes.add("POST", "/associations:batchMutate", on_subject("write"), query=WRITING, body=BatchMutate, reply=BatchReply)
def batch_mutate(tx: Transaction, request: Request) -> Reply:
    """Create, change and delete the associations of several resources. Each resource succeeds or fails as a whole."""
    return _batch(request.json(BatchMutate).requests, lambda body: _mutate(tx, request, body, None))


def _filtered(tx: Transaction, request: Request, rows: Iterable[Association]) -> list[Association]:
    kind, lifecycle = request.text("resourceType") or "topic", request.text("lifecycle") or None
    return associations.visible(tx, rows, kind, request.texts("associationType"), lifecycle)


def _listing(tx: Transaction, request: Request, rows: Iterable[Association]) -> Listing:
    return [shown(row) for row in page(request, _filtered(tx, request, rows), SEARCH_LIMIT)]


def _latest(tx: Transaction, row: Association) -> Version | None:
    return queries.pick(queries.versions_of(tx, row.subject), LATEST)


def _mutate(tx: Transaction, request: Request, body: AssociationRequest, operation: str | None) -> AssociationReply:
    dry_run = request.flag("dryRun")
    context = names.context_named(request.text("context")) if request.text("context") else request.context
    # A dry run can come before the topic exists, and so before it has an ID.
    resource_id = body.resource_id or (ANY if dry_run else "")
    resource = Resource(
        body.resource_name or "", body.resource_namespace or "", resource_id, body.resource_type or "topic"
    )
    types = [entry.association_type or "value" for entry in body.associations]
    if not types or (operation and len(set(types)) < len(types)):
        raise InvalidAssociation("associations needs one entry for each associationType, and at least one")
    mark = tx.mark()
    try:
        results = [_apply(tx, context, resource, entry, operation or entry.op_type) for entry in body.associations]
    except SchemaryError:
        tx.roll_back(mark)
        raise
    if dry_run:
        tx.roll_back(mark)
        return _reply(tx, body, [])
    found = [result for result in results if result]
    if operation is None:
        # A batch answers with all that the resource has in the end, and a later step may have deleted a version.
        sent = {
            version.subject: version
            for _, version in found
            if version and tx.state.get(Version, version.key) is version
        }
        rows = associations.visible(tx, tx.state.find(BY_RESOURCE, resource.id), resource.type, (), None)
        found = [(row, sent.get(row.subject)) for row in rows]
    return _reply(tx, body, found)


def _apply(
    tx: Transaction, context: str, resource: Resource, entry: AssociationEntry, operation: str | None
) -> tuple[Association, Version | None] | None:
    kind = entry.association_type or "value"
    if operation is None:
        raise InvalidAssociation("Each association in a batch needs an opType")
    if operation == "DELETE":
        rows = associations.visible(tx, tx.state.find(BY_RESOURCE, resource.id), resource.type, [kind], None)
        dissociate(tx, rows, cascade=bool(entry.cascade_lifecycle))
        return None
    schema = proposal_of(entry.schema, normalize=bool(entry.normalize)) if entry.schema else None
    desired = DesiredAssociation(kind, entry.subject, entry.lifecycle, entry.frozen, schema)
    return associate(tx, context, resource, desired, create=operation == "CREATE")


def _reply(
    tx: Transaction, asked: ResourceBody, found: Sequence[tuple[Association, Version | None]]
) -> AssociationReply:
    resource = found[0][0] if found else asked
    infos = [
        AssociationInfo(
            row.subject,
            row.association_type,
            row.lifecycle,
            row.frozen,
            described(version, tx.state.content(version)) if version and tx.may("read", row.subject) else None,
        )
        for row, version in found
    ]
    kind = resource.resource_type or "topic"
    return AssociationReply(resource.resource_name, resource.resource_namespace, resource.resource_id, kind, infos)


def _batch(requests: Sequence[T], answer: Callable[[T], AssociationReply]) -> Reply:
    if not 0 < len(requests) <= SEARCH_LIMIT:
        raise InvalidAssociation(f"A batch needs from 1 to {SEARCH_LIMIT} requests")
    results = []
    for one in requests:
        try:
            results.append(AssociationResult(result=answer(one)))
        except SchemaryError as error:
            results.append(AssociationResult(error_body(error)))
    return Reply.json(BatchReply(results), confluent.MEDIA_TYPE, 207)
