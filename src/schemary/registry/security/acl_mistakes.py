"""Refusing a new ACL that would match nothing. A DENY of that kind leaves open what it seems to close."""

from collections.abc import Mapping
from ipaddress import ip_address

from schemary.registry.engine.state import State
from schemary.registry.errors import InvalidAcl
from schemary.registry.security.acls import ANY, ROLE, Acl, checked, covers
from schemary.registry.security.roles import Role, check_principal
from schemary.registry.security.users import User


def check(state: State, fields: Mapping[str, str], *, single_sign_on: bool) -> None:
    acl = checked(fields)
    if state.get(Acl, acl.key):
        return
    check_principal(state, acl.principal)
    _check_user(state, acl, bare=":" not in fields["principal"], single_sign_on=single_sign_on)
    _check_resource(state, acl)
    if acl.host != ANY and ip_address(acl.host).is_unspecified:
        raise InvalidAcl(f"No client has the address {acl.host}. Write * for any host.")


def _check_user(state: State, acl: Acl, *, bare: bool, single_sign_on: bool) -> None:
    kind, _, name = acl.principal.partition(":")
    if kind != "User" or state.get(User, name):
        return
    if bare and "," in name:
        raise InvalidAcl(f"An ACL has one principal, and {name!r} is a list. Create an ACL for each, or a role.")
    # An identity provider's users are not stored, so one of them may well be named like a role.
    if state.get(Role, name) and (bare or not single_sign_on):
        for_user = f"write User:{name}" if single_sign_on else "create the user first"
        raise InvalidAcl(f"{name!r} is a role, not a user. Write {ROLE}:{name}. For a user of that name, {for_user}.")


def _check_resource(state: State, acl: Acl) -> None:
    if acl.resource_type == "REGISTRY" or ANY not in acl.resource:
        return
    if acl.resource == ANY:
        if acl.pattern_type == "PREFIXED":
            raise InvalidAcl("The prefix * matches only names that begin with a star. For every name, use LITERAL *.")
    elif not (acl.resource_type == "SUBJECT" and any(covers(acl, subject) for subject in state.subjects)):
        prefix = acl.resource.partition(ANY)[0]
        advice = f" For names that begin with {prefix!r}, use that as a PREFIXED resource." if prefix else ""
        raise InvalidAcl(f"The resource {acl.resource!r} matches nothing: * is a wildcard only by itself.{advice}")
