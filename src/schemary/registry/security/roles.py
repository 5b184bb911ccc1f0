"""Roles, which give their members the ACLs that name them. The routes check the grant for changing them."""

import re
from collections.abc import Iterable

from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, InvalidAcl, NotFound
from schemary.registry.security.acls import ANY, BY_PRINCIPAL, ROLE, Acl, delete_acls, principal_named
from schemary.registry.security.users import User, checked_name


class Role(Row, frozen=True):
    table = "role"

    name: str
    members: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.name


BY_MEMBER = Index(Role, lambda role: role.members)
_NEXT_MEMBER = re.compile(r",\s*(?=(?:user|group|role|redpandarole):)", re.IGNORECASE)


def principals_of(state: State, principal: str, groups: Iterable[str]) -> set[str]:
    """Every name under which ACLs reach someone. An identity provider's group is also a role of that name."""
    own = [principal, f"User:{ANY}", *(f"{kind}:{group}" for group in groups for kind in ("Group", ROLE))]
    return {*own, *(f"{ROLE}:{role.name}" for member in own for role in state.find(BY_MEMBER, member))}


def check_principal(state: State, principal: str) -> None:
    """Refuse one that nobody can be, before it is given an ACL or a role."""
    kind, _, name = principal.partition(":")
    if principal == f"User:{ANY}" or (kind == "User" and state.get(User, name)):
        return
    if name.endswith(ANY):
        raise InvalidAcl(f"The principal {principal!r} matches nobody. The only wildcard is User:*, for everyone.")
    if name != name.lstrip():
        raise InvalidAcl(f"The principal {principal!r} matches nobody. Leave out the space after the colon.")
    if kind == "User" and "," in name and state.get(User, name.partition(",")[0]):
        raise InvalidAcl(f"The principal {principal!r} is a list. Write User: before each name.")


def members_named(state: State, texts: Iterable[str]) -> set[str]:
    """Each text is one member, or several with commas between. A name after `User:` or `Group:` keeps its commas."""
    members: list[str] = []
    for text in texts:
        for part in _NEXT_MEMBER.split(text):
            whole = ":" in part or "=" in part or "," not in part or state.get(User, part)
            members += [part] if whole else filter(None, map(str.strip, part.split(",")))
    return set(map(principal_named, members))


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
    members = {*old.members, *members_named(tx.state, add)}
    for text in remove:
        # A stored member is taken as it is, whatever commas it has.
        members -= {text} if text in members else members_named(tx.state, [text])
    for member in members.difference(old.members):
        check_principal(tx.state, member)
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
