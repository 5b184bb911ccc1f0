"""v3's groups, artifacts, versions and searches."""

from collections.abc import Sequence

from schemary.api.apicurio import (
    ArtifactMetaData,
    ArtifactSearchResults,
    CreateArtifact,
    CreateArtifactResponse,
    CreateGroup,
    CreateVersion,
    Described,
    EditableMetaData,
    GroupMetaData,
    GroupSearchResults,
    VersionContent,
    VersionMetaData,
    VersionSearchResults,
    WrappedVersionState,
)
from schemary.dialects.apicurio import rendering
from schemary.dialects.apicurio.content import Treatment
from schemary.dialects.apicurio.rendering import artifact_data, group_data, version_data
from schemary.dialects.apicurio.requests import (
    ARTIFACT,
    GROUP,
    ORDERING,
    VERSION,
    address_in,
    choice,
    content_in,
    context_in,
    criteria_in,
    group_in,
    new_artifact_id,
    ordered_page,
    rehearsed,
    v3_expression,
)
from schemary.dialects.apicurio.shared import DESCRIBE, LISTED, WRITE, Generation
from schemary.registry.apicurio import catalog, describing, groups, publishing, search
from schemary.registry.apicurio.addresses import address
from schemary.registry.apicurio.directory import Entry
from schemary.registry.apicurio.publishing import IfExists, Submission
from schemary.registry.apicurio.rows import About, Revision
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.yielding import yielding
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()

_IF_EXISTS: dict[str, IfExists] = {"FAIL": "fail", "CREATE_VERSION": "add", "FIND_OR_CREATE_VERSION": "find or add"}
_TREATMENTS: dict[str, Treatment] = {"PRESERVE": "preserve", "DEREFERENCE": "dereference", "REWRITE": "rewrite"}
_BY_GROUP = ORDERING | {"groupId": str, "description": str, "labels": list[str]}
_BY_ARTIFACT = _BY_GROUP | {"artifactId": str, "artifactType": str, "name": str, "globalId": int, "contentId": int}
_BY_VERSION = _BY_ARTIFACT | {"version": str, "state": str, "content": str}
_BY_CONTENT = ORDERING | {"canonical": bool, "artifactType": str, "groupId": str, "artifactId": str}


def _treatment(request: Request) -> Treatment:
    return "canonical" if request.flag("canonical") else choice(request, "references", _TREATMENTS)


GENERATION = Generation(3, v3_expression, _treatment, {"references": str, "canonical": bool}, lambda state: "Z")


@routes.add("GET", ("/groups", "/search/groups"), LISTED, query=_BY_GROUP, reply=GroupSearchResults)
async def list_groups(tx: Transaction, request: Request) -> GroupSearchResults:
    """List or search groups."""
    found = await search.matching_groups(tx, criteria_in(request))
    shown = await ordered_page(request, found, rendering.GROUP_ORDERS)
    return GroupSearchResults(len(found), [group_data(group) for group in shown])


@routes.add("POST", "/groups", WRITE, body=CreateGroup, reply=GroupMetaData)
def create_group(tx: Transaction, request: Request) -> GroupMetaData:
    """Create a group. One also appears with its first artifact."""
    body = request.json(CreateGroup)
    return group_data(groups.create(tx, context_in(request), body.group_id, _about(body)))


@routes.add("GET", GROUP, DESCRIBE, reply=GroupMetaData)
def get_group(tx: Transaction, request: Request) -> GroupMetaData:
    """Get a group."""
    return group_data(groups.get(tx, context_in(request), group_in(request)))


@routes.add("PUT", GROUP, WRITE, body=EditableMetaData)
def edit_group(tx: Transaction, request: Request) -> None:
    """Change a group's description, labels or owner."""
    body = request.json(EditableMetaData)
    groups.edit(tx, context_in(request), group_in(request), _about(body), owner=body.owner)


@routes.add("GET", GROUP + "/artifacts", LISTED, query=ORDERING, reply=ArtifactSearchResults)
async def list_artifacts(tx: Transaction, request: Request) -> ArtifactSearchResults:
    """List a group's artifacts."""
    return await _artifacts(request, await search.in_group(tx, context_in(request), group_in(request)))


@routes.add(
    "POST",
    GROUP + "/artifacts",
    WRITE,
    query={"ifExists": str, "canonical": bool, "dryRun": bool},
    body=CreateArtifact,
    reply=CreateArtifactResponse,
)
def create_artifact(tx: Transaction, request: Request) -> CreateArtifactResponse:
    """Create an artifact. `ifExists` is FAIL, CREATE_VERSION or FIND_OR_CREATE_VERSION."""
    body, if_exists = request.json(CreateArtifact), choice(request, "ifExists", _IF_EXISTS)
    where = address(context_in(request), group_in(request), body.artifact_id or new_artifact_id(tx))
    first = _submission(request, body.first_version) if body.first_version else None

    def create() -> CreateArtifactResponse:
        version = publishing.create(
            tx, where, body.artifact_type, _about(body), first, if_exists=if_exists, canonical=request.flag("canonical")
        )
        return CreateArtifactResponse(
            artifact_data(catalog.artifact(tx.state, where.subject), where),
            version_data(tx.state, version) if version else None,
        )

    return rehearsed(tx, create, dry_run=request.flag("dryRun"))


@routes.add("GET", ARTIFACT, DESCRIBE, reply=ArtifactMetaData)
def get_artifact(tx: Transaction, request: Request) -> ArtifactMetaData:
    """Get an artifact's metadata."""
    catalog.require(tx, "describe", where := address_in(request))
    return artifact_data(catalog.artifact(tx.state, where.subject), where)


@routes.add("PUT", ARTIFACT, WRITE, body=EditableMetaData)
def edit_artifact(tx: Transaction, request: Request) -> None:
    """Change an artifact's name, description, labels or owner."""
    body = request.json(EditableMetaData)
    describing.edit_artifact(tx, address_in(request), _about(body), owner=body.owner)


@routes.add("GET", ARTIFACT + "/versions", DESCRIBE, query=ORDERING, reply=VersionSearchResults)
async def list_versions(tx: Transaction, request: Request) -> VersionSearchResults:
    """List an artifact's versions, disabled ones and drafts included."""
    catalog.require(tx, "describe", where := address_in(request))
    return await _versions(tx, request, catalog.revisions(tx.state, where.subject))


@routes.add("POST", ARTIFACT + "/versions", WRITE, query={"dryRun": bool}, body=CreateVersion, reply=VersionMetaData)
def create_version(tx: Transaction, request: Request) -> VersionMetaData:
    """Add a version or a draft."""
    where, sent = address_in(request), _submission(request, request.json(CreateVersion))
    return rehearsed(
        tx, lambda: version_data(tx.state, publishing.add_version(tx, where, sent)), dry_run=request.flag("dryRun")
    )


@routes.add("GET", VERSION, DESCRIBE, reply=VersionMetaData)
def get_version(tx: Transaction, request: Request) -> VersionMetaData:
    """Get a version's metadata, by its label or as `branch=latest`."""
    version = catalog.revision(tx, "describe", address_in(request), v3_expression(request))
    return version_data(tx.state, version)


@routes.add("PUT", VERSION, WRITE, body=Described)
def edit_version(tx: Transaction, request: Request) -> None:
    """Change a version's name, description or labels."""
    describing.edit_version(tx, address_in(request), v3_expression(request), _about(request.json(Described)))


@routes.add("GET", VERSION + "/state", DESCRIBE, reply=WrappedVersionState)
def get_state(tx: Transaction, request: Request) -> WrappedVersionState:
    """Get a version's state."""
    return WrappedVersionState(catalog.revision(tx, "describe", address_in(request), v3_expression(request)).state)


@routes.add("PUT", VERSION + "/content", WRITE, body=VersionContent)
def rewrite_draft(tx: Transaction, request: Request) -> None:
    """Replace a draft's content."""
    text, links = content_in(request.json(VersionContent))
    publishing.rewrite_draft(tx, address_in(request), v3_expression(request), text, links)


@routes.add("GET", "/search/artifacts", LISTED, query=_BY_ARTIFACT, reply=ArtifactSearchResults)
async def search_artifacts(tx: Transaction, request: Request) -> ArtifactSearchResults:
    """Search artifacts."""
    return await _artifacts(request, await search.artifacts(request.node, tx, criteria_in(request)))


@routes.add("POST", "/search/artifacts", on_results("read"), query=_BY_CONTENT, body=bytes, reply=ArtifactSearchResults)
async def artifacts_by_content(tx: Transaction, request: Request) -> ArtifactSearchResults:
    """Find the artifacts that have a version with this content."""
    return await _artifacts(request, await search.artifacts(request.node, tx, criteria_in(request, by_content=True)))


@routes.add("GET", "/search/versions", LISTED, query=_BY_VERSION, reply=VersionSearchResults)
async def search_versions(tx: Transaction, request: Request) -> VersionSearchResults:
    """Search versions."""
    return await _versions(tx, request, await search.versions(request.node, tx, criteria_in(request)))


@routes.add("POST", "/search/versions", on_results("read"), query=_BY_CONTENT, body=bytes, reply=VersionSearchResults)
async def versions_by_content(tx: Transaction, request: Request) -> VersionSearchResults:
    """Find the versions that have this content."""
    return await _versions(tx, request, await search.versions(request.node, tx, criteria_in(request, by_content=True)))


def _about(body: Described) -> About:
    return About(body.name, body.description, body.labels)


def _submission(request: Request, body: CreateVersion) -> Submission:
    text, links = content_in(body.content)
    return Submission(text, links, body.version, _about(body), body.branches or (), bool(body.is_draft), request.upload)


async def _artifacts(request: Request, found: Sequence[Entry]) -> ArtifactSearchResults:
    shown = await ordered_page(request, found, rendering.ARTIFACT_ORDERS)
    rendered = await yielding(shown, lambda some: [artifact_data(entry.described, entry) for entry in some])
    return ArtifactSearchResults(len(found), rendered)


async def _versions(tx: Transaction, request: Request, found: Sequence[Revision]) -> VersionSearchResults:
    shown = await ordered_page(request, found, rendering.version_orders(tx.state))
    return VersionSearchResults(len(found), await rendering.each_version(tx.state, shown, version_data))
