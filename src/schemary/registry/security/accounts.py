"""The changes to a user that reach beyond its own row: to its tokens, sessions, roles and ACLs."""

from msgspec.structs import asdict, replace

from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Forbidden
from schemary.registry.security import acls, roles, sessions, users
from schemary.registry.security.users import FIRST_USER, User


def is_own_password(tx: Transaction, name: str) -> bool:
    return tx.caller.principal == name and tx.caller.signed_in_by in ("password", "token")


def set_password(tx: Transaction, name: str, password_hash: str, *, proven: User | None) -> None:
    """`proven` is the user as it was when the caller showed that it knows the current password."""
    users.require_control(tx, name)
    user = users.user_named(tx, name)
    if is_own_password(tx, name) and proven != user:
        raise Forbidden("Changing your own password needs the current one, and that is missing or wrong")
    _end_access(tx, name)
    tx.put(replace(user, password_hash=password_hash))
    tx.audit("user.password", target=f"User:{name}")


def delete_user(tx: Transaction, name: str) -> None:
    """A later user of this name starts with no permission."""
    tx.require_admin("alter", "users")
    user = users.user_named(tx, name)
    users.require_rank(tx, superuser=user.superuser)
    if user.superuser and sum(other.superuser for other in tx.state.rows(User).values()) == 1:
        raise Conflict(f"'{name}' is the last superuser, so it cannot be deleted")
    _end_access(tx, name)
    _withdraw_grants(tx, f"User:{name}")
    tx.erase(user)
    tx.audit("user.delete", target=f"User:{name}", before={"superuser": user.superuser})


def set_up_admin(tx: Transaction, password_hash: str, *, reset: bool) -> None:
    """Several nodes may start at once, so only the first does anything, unless asked to reset."""
    if reset or not users.has_superuser(tx):
        _end_access(tx, FIRST_USER)
        tx.put(User(FIRST_USER, password_hash, tx.now, superuser=True))
        tx.audit("user.password" if reset else "user.create", target=f"User:{FIRST_USER}", after={"superuser": True})


def _end_access(tx: Transaction, name: str) -> None:
    """Whoever knew the old password could have made a token or begun a session."""
    users.revoke_tokens_of(tx, name)
    sessions.end_all(tx, name)


def _withdraw_grants(tx: Transaction, principal: str) -> None:
    """An identity provider's user can be the same principal, so whatever was denied to it stays denied."""
    acls.delete_allows(tx, tx.state.find(acls.BY_PRINCIPAL, principal))
    for role in list(tx.state.find(roles.BY_MEMBER, principal)):
        acls.add_acls(tx, [asdict(replace(acl, principal=principal)) for acl in roles.denials(tx.state, role.name)])
        roles.change_members(tx, role.name, (), [principal])
