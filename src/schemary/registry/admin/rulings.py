"""Answering "may this principal do this?" as a real request would be answered, and saying why."""

from typing import NamedTuple

from schemary.model import names
from schemary.model.connections import LOCAL
from schemary.registry.engine.caller import Action, ResourceType
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.security import access
from schemary.registry.security.acls import ANY, Acl, CallerAcls
from schemary.registry.security.roles import principals_of
from schemary.registry.security.sessions import ConsoleSession
from schemary.registry.security.users import User
from schemary.registry.subjects.inheritance import follow_alias


class SignIn(NamedTuple):
    """How the server lets people in."""

    passwords: bool
    single_sign_on: bool
    superuser_role: str


class Asked(NamedTuple):
    """Whom a question is about."""

    principal: str
    groups: tuple[str, ...] = ()
    superuser: bool = False
    can_sign_in: bool = True
    remark: str = ""
    """What the answer assumes."""


class Answer(NamedTuple):
    allowed: bool
    reason: str
    acl: Acl | None = None


def someone(state: State, principal: str, groups: tuple[str, ...], sign_in: SignIn) -> Asked:
    kind, _, name = principal.partition(":")
    if kind == "Group":
        groups = (*groups, name)
    if not (sign_in.passwords or sign_in.single_sign_on):
        user = state.get(User, name) if kind == "User" else None
        remark = "That is for when authentication is on. Now it is off, and anyone may do anything."
        return Asked(principal, groups, bool(user and user.superuser), remark=remark)
    remark = ""
    if kind == "User" and name != ANY and not groups:
        if sign_in.passwords and (user := state.get(User, name)):
            return Asked(principal, superuser=user.superuser)
        if not sign_in.single_sign_on:
            return Asked(principal, can_sign_in=False)
        groups, remark = _last_known_groups(state, name)
    return Asked(principal, groups, sign_in.single_sign_on and sign_in.superuser_role in groups, remark=remark)


def answer(tx: Transaction, who: Asked, action: Action, kind: ResourceType, name: str, host: str) -> Answer:
    if not who.can_sign_in:
        return Answer(False, f"There is no user '{who.principal.removeprefix('User:')}'.")
    if who.superuser:
        found = Answer(True, f"{who.principal} is a superuser, or authentication is off.")
    else:
        acls = CallerAcls(tx.state, principals_of(tx.state, who.principal, who.groups), host)
        found = _by_resource(tx, acls, action, kind, name)
    if not found.allowed and kind in ("SUBJECT", "REGISTRY") and not access.is_enforcing(tx.state):
        found = Answer(True, f"{found.reason} It passes only because {access.ENFORCING} is false.", found.acl)
    return found._replace(reason=f"{found.reason} {who.remark}".strip())


def _by_resource(tx: Transaction, acls: CallerAcls, action: Action, kind: ResourceType, name: str) -> Answer:
    if kind == "SUBJECT":
        return _on_subject(tx, acls, action, names.canonical(name))
    if kind == "CONNECTION":
        view = _by_acl(acls.deciding("describe", kind, name))
        if name == LOCAL:
            view = Answer(True, f"Everyone who signs in may view the connection '{LOCAL}'.")
        # Whatever else is done with a connection needs viewing it too.
        if action == "describe" or not view.allowed:
            return view
    return _by_acl(acls.deciding(action, kind, name))


def _on_subject(tx: Transaction, acls: CallerAcls, action: Action, name: str) -> Answer:
    # An alias has settings of its own.
    subject = name if action in ("describe_configs", "alter_configs") else follow_alias(tx, name)
    found = _by_acl(acls.deciding(action, "SUBJECT", subject))
    if subject == name:
        return found
    if not (found.allowed or tx.may_admin("describe", "acls")):
        # The ACL could give away the subject's name.
        return Answer(False, f"'{name}' is an alias, and the subject that it stands for is refused.")
    return found._replace(reason=f"'{name}' is an alias of '{subject}', whose ACLs decide. {found.reason}")


def _by_acl(acl: Acl | None) -> Answer:
    if acl is None:
        return Answer(False, "No rule allows it.")
    allowed = acl.permission == "ALLOW"
    return Answer(allowed, f"This rule {'allows' if allowed else 'denies'} it.", acl)


def _last_known_groups(state: State, name: str) -> tuple[tuple[str, ...], str]:
    """Only the identity provider knows a user's groups. A console session has them as they were when it began."""
    own = [one for one in state.rows(ConsoleSession).values() if (one.principal, one.signed_in_by) == (name, "oidc")]
    if not own:
        return (), "That is for a single sign-on user in no group. Give the user's groups to count them."
    groups = max(own, key=lambda session: session.expires_at).groups
    return groups, f"That is with the groups from the user's console session: {', '.join(groups) or 'none'}."
