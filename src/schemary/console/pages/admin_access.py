"""Roles and ACLs, and the question of who may do what."""

from typing import get_args

from msgspec.structs import astuple
from starlette.responses import Response

from schemary.api.security import AclBody
from schemary.client.security import SecurityClient
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.registry.engine.caller import Action, AdminArea
from schemary.registry.security.roles import members_named, principals_of
from schemary.web.errors import BadRequest

pages = Pages()

_OPERATIONS = [action.upper() for action in get_args(Action)]


@pages.get("/admin/roles")
def roles(request: PageRequest) -> Response:
    found = SecurityClient(request.local_client).roles()
    return show(
        request, "roles", roles=listing(found, request.query, lambda role: " ".join([role.name, *role.members]))
    )


@pages.post("/admin/roles")
def create_role(request: PageRequest) -> Response:
    SecurityClient(request.local_client).create_role(name := request.form.text("name"), _lines(request, "members"))
    return done(request, "roles", f"The role {name} is created.")


@pages.post("/admin/roles/{name}/members")
def change_members(request: PageRequest) -> Response:
    # Only the difference is sent, so that what someone else changed meanwhile stays.
    old, new = _lines(request, "old"), _lines(request, "members")
    client, name = SecurityClient(request.local_client), request.params["name"]
    typed = [line for line in new if line not in old]
    kept = {*old}.intersection(new) | request.decide(lambda tx: members_named(tx.state, typed))
    client.change_members(name, add=sorted(kept - set(old)), remove=sorted(set(old) - kept))
    return done(request, "roles", f"The members of {name} are saved.")


@pages.post("/admin/roles/{name}/delete")
def delete_role(request: PageRequest) -> Response:
    SecurityClient(request.local_client).delete_role(request.params["name"])
    return done(request, "roles", f"The role {request.params['name']} is deleted.")


@pages.get("/admin/acls")
def acls(request: PageRequest) -> Response:
    every, user = SecurityClient(request.local_client).acls(), request.query.exact("user")
    if user:
        reaching = request.decide(lambda tx: principals_of(tx.state, f"User:{user}", ()))
        every = [acl for acl in every if acl.principal in reaching]
    found = listing(every, request.query, lambda acl: " ".join(astuple(acl)))
    return show(request, "acls", acls=found, user=user, operations=_OPERATIONS, areas=get_args(AdminArea))


@pages.post("/admin/acls")
def create_acls(request: PageRequest) -> Response:
    if not (operations := request.form.texts("operation")):
        raise BadRequest("Choose at least one operation.")
    SecurityClient(request.local_client).create_acls([_acl(request, operation) for operation in operations])
    return done(request, "acls", "The ACL is created." if len(operations) == 1 else "The ACLs are created.")


@pages.post("/admin/acls/delete")
def delete_acl(request: PageRequest) -> Response:
    # A blank field is a filter that matches everything.
    for name in AclBody.__struct_fields__:
        if name != "resource" or request.form.text("resource_type") != "REGISTRY":
            request.form.required(name, f"The {name}")
    deleted = SecurityClient(request.local_client).delete_acls(
        [AclBody(*map(request.form.exact, AclBody.__struct_fields__))]
    )
    return done(request, "acls", "The ACL is deleted." if deleted else "The ACL was already gone.")


@pages.post("/admin/acls/check")
def check(request: PageRequest) -> Response:
    question = {
        name: request.form.text(name) for name in ("principal", "operation", "resource_type", "resource", "host")
    }
    ruling = SecurityClient(request.local_client).may({**question, "group": _lines(request, "groups")})
    return request.render("admin/ruling.html", ruling=ruling)


def _acl(request: PageRequest, operation: str) -> AclBody:
    text = request.form.text
    pattern, host = text("pattern_type", "LITERAL"), text("host", "*")
    return AclBody(
        text("principal"), text("resource"), text("resource_type"), pattern, host, operation, text("permission")
    )


def _lines(request: PageRequest, name: str) -> list[str]:
    return [line.strip() for line in request.form.exact(name).split("\n") if line.strip()]
