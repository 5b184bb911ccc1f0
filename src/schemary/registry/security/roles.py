"""Roles, which give their members the ACLs that name them. The routes check the grant for changing them."""

from collections.abc import Iterable

from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, InvalidAcl, NotFound
from schemary.registry.security.acls import ANY, BY_PRINCIPAL, ROLE, Acl, delete_acls, principal_named
from schemary.registry.security.users import checked_name


class Role(Row, frozen=True):
    table = "role"

    name: str
    members: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.name


BY_MEMBER = Index(Role, lambda role: role.members)


def principals_of(state: State, principal: str, groups: Iterable[str]) -> set[str]:
    """Every name under which ACLs reach someone. An identity provider's group is also a role of that name."""
    own = [principal, f"User:{ANY}", *(f"{kind}:{group}" for group in groups for kind in ("Group", ROLE))]
    return {*own, *(f"{ROLE}:{role.name}" for member in own for role in state.find(BY_MEMBER, member))}


def role_named(tx: Transaction, name: str) -> Role:
    if role := tx.state.get(Role, name):
        return role
    raise NotFound(f"There is no role '{name}'")


def create_role(tx: Transaction, name: str) -> Role:
    if tx.state.get(Role, checked_name("role", name)):
        raise Conflict(f"The role '{name}' already exists")
    tx.put(role := Role(name))
    tx.audit("role.create", target=f"{ROLE}:{name}")
    return role


def change_members(tx: Transaction, name: str, add: Iterable[str], remove: Iterable[str]) -> Role:
    old = role_named(tx, name)
    members = {*old.members, *map(principal_named, add)} - {*map(principal_named, remove)}
    if any(member.startswith(f"{ROLE}:") for member in members):
        raise InvalidAcl("A role's members are users and groups, not other roles")
    if (new := Role(name, tuple(sorted(members)))) != old:
        tx.put(new)
        tx.audit("role.members", target=f"{ROLE}:{name}", before=old.members, after=new.members)
    return new


def denials(state: State, name: str) -> list[Acl]:
    return [acl for acl in state.find(BY_PRINCIPAL, f"{ROLE}:{name}") if acl.permission == "DENY"]


def delete_role(tx: Transaction, name: str) -> None:
    """Its ACLs go with it, so that a later role of that name starts with none."""
    role = role_named(tx, name)
    if denials(tx.state, name):
        raise Conflict(f"The role '{name}' has DENY ACLs, and deleting it would lift them. Delete those ACLs first.")
    delete_acls(tx, list(tx.state.find(BY_PRINCIPAL, f"{ROLE}:{name}")))
    tx.erase(role)
    tx.audit("role.delete", target=f"{ROLE}:{name}", before=role.members)
