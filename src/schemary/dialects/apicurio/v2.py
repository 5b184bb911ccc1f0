"""v2's groups, artifacts, versions and searches. Here an artifact is shown as its latest version."""

from collections.abc import Sequence

from schemary.api.apicurio_v2 import Artifacts, GroupDetails, Groups, MetaData, NewGroup, Owner, Tagged, Versions
from schemary.dialects.apicurio import rendering
from schemary.dialects.apicurio.content import Treatment
from schemary.dialects.apicurio.rendering import date, group_id, reference_data
from schemary.dialects.apicurio.requests import (
    ARTIFACT,
    GROUP,
    ORDERING,
    PAGING,
    VERSION,
    address_in,
    choice,
    context_in,
    criteria_in,
    group_in,
    new_artifact_id,
    ordered_page,
    page,
    rehearsed,
    v2_expression,
)
from schemary.dialects.apicurio.shared import DESCRIBE, LISTED, READ, WRITE, Generation
from schemary.dialects.apicurio.v2_requests import about_in, format_in, sent_content, submission_in
from schemary.registry import live_settings
from schemary.registry.apicurio import catalog, contents, describing, groups, publishing, search
from schemary.registry.apicurio.addresses import address, address_of
from schemary.registry.apicurio.directory import Entry
from schemary.registry.apicurio.publishing import IfExists, Submission
from schemary.registry.apicurio.rows import NOTHING, Revision
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.runtime.yielding import yielding
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()

_IF_EXISTS: dict[str, IfExists] = {
    "FAIL": "fail",
    "UPDATE": "add",
    "RETURN": "return",
    "RETURN_OR_UPDATE": "find or add",
}
_FILTERS = {"name": str, "group": str, "description": str, "labels": list[str], "properties": list[str]}
_CANONICAL = {"canonical": bool}


def _zone(state: State) -> str:
    return "+0000" if live_settings.setting(state, "apicurio_v2_date_format") == "legacy" else "Z"


def _treatment(request: Request) -> Treatment:
    return "dereference" if request.flag("dereference") else "preserve"


GENERATION = Generation(2, v2_expression, _treatment, {"dereference": bool}, _zone)


@routes.add("GET", "/groups", LISTED, query=ORDERING, reply=Groups)
async def list_groups(tx: Transaction, request: Request) -> Groups:
    """List groups."""
    found = await search.matching_groups(tx, search.Criteria(context=context_in(request)))
    shown = await ordered_page(request, found, rendering.GROUP_ORDERS)
    return Groups(len(found), [_group(tx, group) for group in shown])


@routes.add("POST", "/groups", WRITE, body=NewGroup, reply=GroupDetails)
def create_group(tx: Transaction, request: Request) -> GroupDetails:
    """Create a group."""
    body = request.json(NewGroup)
    return _group(tx, groups.create(tx, context_in(request), body.id, NOTHING.edited(about_in(body))))


@routes.add("GET", GROUP, DESCRIBE, reply=GroupDetails)
def get_group(tx: Transaction, request: Request) -> GroupDetails:
    """Get a group."""
    return _group(tx, groups.get(tx, context_in(request), group_in(request)))


@routes.add("GET", GROUP + "/artifacts", LISTED, query=ORDERING, reply=Artifacts)
async def list_artifacts(tx: Transaction, request: Request) -> Artifacts:
    """List a group's artifacts."""
    return await _artifacts(tx, request, await search.in_group(tx, context_in(request), group_in(request)))


@routes.add("POST", GROUP + "/artifacts", WRITE, query={"ifExists": str} | _CANONICAL, body=bytes, reply=MetaData)
def create_artifact(tx: Transaction, request: Request) -> MetaData | None:
    """Create an artifact. `ifExists` is FAIL, UPDATE, RETURN or RETURN_OR_UPDATE.

    The headers X-Registry-ArtifactId, -ArtifactType, -Version, -Name and -Description describe it.
    """
    artifact = request.header("x-registry-artifactid") or new_artifact_id(tx)
    where, sent = address(context_in(request), group_in(request), artifact), submission_in(request)
    if_exists, canonical = choice(request, "ifExists", _IF_EXISTS), request.flag("canonical")
    version = publishing.create(
        tx, where, format_in(request), sent.about, sent, if_exists=if_exists, canonical=canonical
    )
    return _data(tx.state, version) if version else None


@routes.add("PUT", ARTIFACT, WRITE, body=bytes, reply=MetaData)
@routes.add("POST", ARTIFACT + "/versions", WRITE, body=bytes, reply=MetaData)
def create_version(tx: Transaction, request: Request) -> MetaData:
    """Add a version."""
    return _data(tx.state, publishing.add_version(tx, address_in(request), submission_in(request)))


@routes.add("PUT", ARTIFACT + "/test", WRITE, body=bytes)
def test_rules(tx: Transaction, request: Request) -> None:
    """Try content against the rules, and store nothing."""
    text, links = sent_content(request)
    sent = Submission(text, links or (), upload=True)
    rehearsed(tx, lambda: publishing.add_version(tx, address_in(request), sent), dry_run=True)


@routes.add("GET", (ARTIFACT + "/meta", VERSION + "/meta"), DESCRIBE, reply=MetaData)
def get_metadata(tx: Transaction, request: Request) -> MetaData:
    """Get a version's metadata, or the latest's."""
    version = catalog.revision(tx, "describe", address_in(request), v2_expression(request))
    return _data(tx.state, version)


@routes.add("POST", ARTIFACT + "/meta", READ, query=_CANONICAL, body=bytes, reply=MetaData)
def find_by_content(tx: Transaction, request: Request) -> MetaData:
    """Find the newest version that has this content."""
    text, links = sent_content(request)
    return _data(tx.state, contents.look_up(tx, address_in(request), text, links, canonical=request.flag("canonical")))


@routes.add("PUT", (ARTIFACT + "/meta", VERSION + "/meta"), WRITE, body=Tagged)
def edit_metadata(tx: Transaction, request: Request) -> None:
    """Replace a version's name, description, labels and properties, or those of the artifact and its latest."""
    where, about = address_in(request), about_in(request.json(Tagged))
    describing.edit_version(tx, where, v2_expression(request), about)
    if "version" not in request.params:
        describing.edit_artifact(tx, where, about)


@routes.add("DELETE", VERSION + "/meta", WRITE)
def delete_metadata(tx: Transaction, request: Request) -> None:
    """Clear a version's name, description, labels and properties."""
    describing.edit_version(tx, address_in(request), v2_expression(request), about_in(Tagged()))


@routes.add("GET", ARTIFACT + "/owner", DESCRIBE, reply=Owner)
def get_owner(tx: Transaction, request: Request) -> Owner:
    """Get an artifact's owner."""
    catalog.require(tx, "describe", where := address_in(request))
    return Owner(catalog.artifact(tx.state, where.subject).created.by)


@routes.add("PUT", ARTIFACT + "/owner", WRITE, body=Owner)
def set_owner(tx: Transaction, request: Request) -> None:
    """Change an artifact's owner, which grants nothing."""
    describing.edit_artifact(tx, address_in(request), NOTHING, owner=request.json(Owner).owner)


@routes.add("GET", ARTIFACT + "/versions", DESCRIBE, query=PAGING, reply=Versions)
async def list_versions(tx: Transaction, request: Request) -> Versions:
    """List an artifact's versions, disabled ones included."""
    catalog.require(tx, "describe", where := address_in(request))
    found = catalog.versions(tx.state, where.subject)
    return Versions(len(found), await rendering.each_version(tx.state, page(request, found), _data))


@routes.add(
    "GET", "/search/artifacts", LISTED, query=ORDERING | _FILTERS | {"globalId": int, "contentId": int}, reply=Artifacts
)
async def search_artifacts(tx: Transaction, request: Request) -> Artifacts:
    """Search artifacts."""
    return await _artifacts(tx, request, await search.artifacts(request.node, tx, criteria_in(request, loosely=True)))


@routes.add(
    "POST",
    "/search/artifacts",
    on_results("read"),
    query=ORDERING | _CANONICAL | {"artifactType": str},
    body=bytes,
    reply=Artifacts,
)
async def artifacts_by_content(tx: Transaction, request: Request) -> Artifacts:
    """Find the artifacts that have a version with this content."""
    return await _artifacts(
        tx, request, await search.artifacts(request.node, tx, criteria_in(request, by_content=True))
    )


def _data(state: State, version: Revision) -> MetaData:
    notes, where, zone = catalog.notes(state, version), address_of(state, version.subject), _zone(state)
    return MetaData(
        name=notes.about.name,
        description=notes.about.description,
        **rendering.v2_labels(notes.about),
        id=where.artifact,
        group_id=group_id(where.group),
        version=version.label,
        type=catalog.format_of(state, version),
        global_id=version.global_id,
        content_id=version.id,
        state="DISABLED" if version.state == "DRAFT" else version.state,
        created_by=version.created_by,
        created_on=date(version.created_at, zone),
        modified_by=notes.modified.by,
        modified_on=date(notes.modified.at, zone),
        references=reference_data(contents.links_of(state, version)),
    )


async def _artifacts(tx: Transaction, request: Request, entries: Sequence[Entry]) -> Artifacts:
    """v2 has no artifact without a version."""
    found = [entry for entry in entries if entry.versions]

    def rendered(some: Sequence[Entry]) -> list[MetaData]:
        histories = filter(None, (catalog.versions(tx.state, entry.subject) for entry in some))
        return [_data(tx.state, queries.pick(versions, LATEST) or versions[-1]) for versions in histories]

    return Artifacts(
        len(found), await yielding(await ordered_page(request, found, rendering.ARTIFACT_ORDERS), rendered)
    )


def _group(tx: Transaction, group: groups.Described) -> GroupDetails:
    zone, labels = _zone(tx.state), group.about.labels or {}
    return GroupDetails(
        group.name,
        group.created.by,
        date(group.created.at, zone),
        group.modified.by,
        date(group.modified.at, zone),
        {key: value or "" for key, value in labels.items()},
        group.about.description,
    )
