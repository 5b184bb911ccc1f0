"""v3's branches."""

from schemary.api.apicurio import (
    BranchMetaData,
    BranchSearchResults,
    BranchVersion,
    BranchVersions,
    CreateBranch,
    Described,
    VersionSearchResults,
)
from schemary.dialects.apicurio.rendering import group_id, stamped, version_data
from schemary.dialects.apicurio.requests import ARTIFACT, PAGING, address_in, page
from schemary.dialects.apicurio.shared import DESCRIBE, WRITE
from schemary.registry.apicurio import branches, catalog
from schemary.registry.apicurio.rows import About, Branch
from schemary.registry.engine.transaction import Transaction
from schemary.web.request import Request
from schemary.web.routes import Routes

routes = Routes()

BRANCHES = ARTIFACT + "/branches"
BRANCH = BRANCHES + "/{branchId}"


@routes.add("GET", BRANCHES, DESCRIBE, query=PAGING, reply=BranchSearchResults)
def list_branches(tx: Transaction, request: Request) -> BranchSearchResults:
    """List an artifact's branches."""
    found = branches.every(tx, address_in(request))
    return BranchSearchResults(len(found), [_shown(request, branch) for branch in page(request, found)])


@routes.add("POST", BRANCHES, WRITE, body=CreateBranch, reply=BranchMetaData)
def create_branch(tx: Transaction, request: Request) -> BranchMetaData:
    """Create a branch. Its versions are given oldest first."""
    body = request.json(CreateBranch)
    return _shown(
        request, branches.create(tx, address_in(request), body.branch_id, body.description, body.versions or ())
    )


@routes.add("GET", BRANCH, DESCRIBE, reply=BranchMetaData)
def get_branch(tx: Transaction, request: Request) -> BranchMetaData:
    """Get a branch."""
    return _shown(request, branches.get(tx, address_in(request), request.params["branchId"]))


@routes.add("PUT", BRANCH, WRITE, body=Described)
def describe_branch(tx: Transaction, request: Request) -> None:
    """Change a branch's description."""
    branches.describe(tx, address_in(request), request.params["branchId"], request.json(Described).description)


@routes.add("DELETE", BRANCH, WRITE)
def delete_branch(tx: Transaction, request: Request) -> None:
    """Delete a branch. Its versions stay."""
    branches.delete(tx, address_in(request), request.params["branchId"])


@routes.add("GET", BRANCH + "/versions", DESCRIBE, query=PAGING, reply=VersionSearchResults)
def list_members(tx: Transaction, request: Request) -> VersionSearchResults:
    """List a branch's versions, its tip first."""
    branch = branches.get(tx, address_in(request), request.params["branchId"])
    found = catalog.members(tx.state, branch.subject, branch.name)[::-1]
    return VersionSearchResults(len(found), [version_data(tx.state, version) for version in page(request, found)])


@routes.add("PUT", BRANCH + "/versions", WRITE, body=BranchVersions)
def replace_members(tx: Transaction, request: Request) -> None:
    """Replace a branch's versions, given oldest first."""
    branches.replace_members(tx, address_in(request), request.params["branchId"], request.json(BranchVersions).versions)


@routes.add("POST", BRANCH + "/versions", WRITE, body=BranchVersion)
def append_member(tx: Transaction, request: Request) -> None:
    """Make a version the branch's tip."""
    branches.append(tx, address_in(request), request.params["branchId"], request.json(BranchVersion).version)


def _shown(request: Request, branch: Branch) -> BranchMetaData:
    where = address_in(request)
    return BranchMetaData(
        group_id=group_id(where.group),
        artifact_id=where.artifact,
        branch_id=branch.name,
        system_defined=branch.name in branches.SYSTEM,
        **stamped(About(description=branch.description), branch.created, branch.modified),
    )
