"""Access rules in Redpanda's shape, roles, and the question "may this principal do this?"."""

from typing import cast

from msgspec.structs import asdict

from schemary.api.security import AclBody, AclFilter, MemberChange, RoleBody, Ruling
from schemary.registry.admin import rulings
from schemary.registry.engine.caller import Action, ResourceType
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import InvalidAcl
from schemary.registry.security import acl_mistakes, acls, roles
from schemary.registry.security.acls import Acl
from schemary.registry.security.roles import Role
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin

redpanda_routes = Routes()
routes = Routes()

SEE, CHANGE = on_admin("describe", "acls"), on_admin("alter", "acls")
FILTER = dict.fromkeys(AclFilter.__struct_fields__, str)


@redpanda_routes.add("GET", "/security/acls", SEE, query=FILTER, reply=list[AclBody])
def list_acls(tx: Transaction, request: Request) -> list[Acl]:
    """List the access rules that match."""
    return acls.matching(tx, {field: request.text(field) for field in FILTER})


@redpanda_routes.add("POST", "/security/acls", CHANGE, body=list[AclBody])
def create_acls(tx: Transaction, request: Request) -> Reply:
    """Create access rules."""
    wanted = [asdict(body) for body in request.json(list[AclBody])]
    for fields in wanted:
        acl_mistakes.check(tx.state, fields, single_sign_on="oidc" in request.services.authenticator.methods)
    acls.add_acls(tx, wanted)
    return Reply(media_type=None, status=201)


@redpanda_routes.add("DELETE", "/security/acls", CHANGE, body=list[AclFilter], reply=list[AclBody])
def delete_acls(tx: Transaction, request: Request) -> list[Acl]:
    """Delete the access rules that match any of the filters."""
    found = {acl: None for wanted in request.json(list[AclFilter]) for acl in acls.matching(tx, asdict(wanted))}
    acls.delete_acls(tx, found)
    return list(found)


@routes.add(
    "GET",
    "/access",
    SIGNED_IN,
    query={"principal": str, "operation": str, "resource_type": str, "resource": str, "host": str, "group": list[str]},
    reply=Ruling,
)
def may(tx: Transaction, request: Request) -> Ruling:
    """Ask whether a principal may do something, and by which rule.

    Without `principal` it is about the caller. Asking about anyone else needs `describe` on the admin resource `acls`.
    `group` gives a single sign-on user's groups. Without it, those of the user's console session count.
    """
    who = rulings.Asked(f"User:{tx.caller.principal}", tx.caller.groups, tx.caller.unrestricted)
    principal = acls.principal_named(request.text("principal") or who.principal)
    groups = tuple(filter(None, request.texts("group")))
    if principal != who.principal or groups:
        tx.require_admin("describe", "acls")
        authenticator = request.services.authenticator
        methods = authenticator.methods
        sign_in = rulings.SignIn("basic" in methods, "oidc" in methods, authenticator.superuser_role)
        who = rulings.someone(tx.state, principal, groups, sign_in)
    name = request.text("resource")
    kind = acls.spelled("resource_type", request.text("resource_type") or ("SUBJECT" if name else "REGISTRY"))
    action = acls.spelled("operation", request.text("operation")).lower()
    if action == "all":
        raise InvalidAcl("Ask about one operation at a time")
    host = acls.spelled("host", request.text("host") or tx.caller.host)
    allowed, reason, acl = rulings.answer(tx, who, cast(Action, action), cast(ResourceType, kind), name, host)
    return Ruling(allowed, reason, AclBody(**asdict(acl)) if acl else None)


@routes.add("GET", "/roles", SEE, reply=list[RoleBody])
def list_roles(tx: Transaction, request: Request) -> list[RoleBody]:
    """List roles with their members."""
    return [_role(role) for _, role in sorted(tx.state.rows(Role).items())]


@routes.add("POST", "/roles", CHANGE, body=RoleBody, reply=RoleBody)
def create_role(tx: Transaction, request: Request) -> RoleBody:
    """Create a role."""
    body = request.json(RoleBody)
    return _role(roles.change_members(tx, roles.create_role(tx, body.name).name, body.members, ()))


@routes.add("GET", "/roles/{name}", SEE, reply=RoleBody)
def get_role(tx: Transaction, request: Request) -> RoleBody:
    """Get a role."""
    return _role(roles.role_named(tx, request.params["name"]))


@routes.add("POST", "/roles/{name}/members", CHANGE, body=MemberChange, reply=RoleBody)
def change_members(tx: Transaction, request: Request) -> RoleBody:
    """Add and remove a role's members."""
    change = request.json(MemberChange)
    return _role(roles.change_members(tx, request.params["name"], change.add, change.remove))


@routes.add("DELETE", "/roles/{name}", CHANGE)
def delete_role(tx: Transaction, request: Request) -> None:
    """Delete a role and its access rules."""
    roles.delete_role(tx, request.params["name"])


def _role(role: Role) -> RoleBody:
    return RoleBody(role.name, list(role.members))
