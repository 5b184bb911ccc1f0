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
from schemary.registry.security.acls import Action, AdminArea
from schemary.web.errors import BadRequest

pages = Pages()

_OPERATIONS = [action.upper() for action in get_args(Action)]


@pages.get("/admin/roles")
def roles(visit: PageRequest) -> Response:
    found = SecurityClient(visit.own).roles()
    return show(visit, "roles", roles=listing(found, visit.query, lambda role: " ".join([role.name, *role.members])))


@pages.post("/admin/roles")
def create_role(visit: PageRequest) -> Response:
    SecurityClient(visit.own).create_role(name := visit.form.text("name"), _lines(visit, "members"))
    return done(visit, "roles", f"The role {name} is created.")


@pages.post("/admin/roles/{name}/members")
def change_members(visit: PageRequest) -> Response:
    # Only the difference is sent, so that what someone else changed meanwhile stays.
    old, new = _lines(visit, "old"), _lines(visit, "members")
    client, name = SecurityClient(visit.own), visit.params["name"]
    kept = {member if ":" in member else f"User:{member}" for member in new}
    client.change_members(name, add=sorted(kept - set(old)), remove=sorted(set(old) - kept))
    return done(visit, "roles", f"The members of {name} are saved.")


@pages.post("/admin/roles/{name}/delete")
def delete_role(visit: PageRequest) -> Response:
    SecurityClient(visit.own).delete_role(visit.params["name"])
    return done(visit, "roles", f"The role {visit.params['name']} is deleted.")


@pages.get("/admin/acls")
def acls(visit: PageRequest) -> Response:
    found = listing(SecurityClient(visit.own).acls(), visit.query, lambda acl: " ".join(astuple(acl)))
    return show(visit, "acls", acls=found, operations=_OPERATIONS, areas=get_args(AdminArea))


@pages.post("/admin/acls")
def create_acls(visit: PageRequest) -> Response:
    if not (operations := visit.form.texts("operation")):
        raise BadRequest("Choose at least one operation.")
    SecurityClient(visit.own).create_acls([_acl(visit, operation) for operation in operations])
    return done(visit, "acls", "The ACL is created." if len(operations) == 1 else "The ACLs are created.")


@pages.post("/admin/acls/delete")
def delete_acl(visit: PageRequest) -> Response:
    # A blank field is a filter that matches everything.
    for name in AclBody.__struct_fields__:
        if name != "resource" or visit.form.text("resource_type") != "REGISTRY":
            visit.form.required(name, f"The {name}")
    deleted = SecurityClient(visit.own).delete_acls([AclBody(*map(visit.form.exact, AclBody.__struct_fields__))])
    return done(visit, "acls", "The ACL is deleted." if deleted else "The ACL was already gone.")


@pages.post("/admin/acls/check")
def check(visit: PageRequest) -> Response:
    question = {name: visit.form.text(name) for name in ("principal", "operation", "resource_type", "resource", "host")}
    return visit.render("admin/ruling.html", ruling=SecurityClient(visit.own).may(question))


def _acl(visit: PageRequest, operation: str) -> AclBody:
    text = visit.form.text
    pattern, host = text("pattern_type", "LITERAL"), text("host", "*")
    return AclBody(
        text("principal"), text("resource"), text("resource_type"), pattern, host, operation, text("permission")
    )


def _lines(visit: PageRequest, name: str) -> list[str]:
    return [line.strip() for line in visit.form.exact(name).split("\n") if line.strip()]
