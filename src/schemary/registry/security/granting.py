"""Creating, listing and deleting access rules and roles. The routes check the grant for this."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from typing import Any, get_args

from schemary.model import names
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, InvalidAcl, NotFound
from schemary.registry.security.acls import ANY, BY_PRINCIPAL, ROLE, Acl, Action, AdminArea, ResourceType, Role
from schemary.registry.security.users import checked_name

_CHOICES = {
    "resource_type": get_args(ResourceType),
    "pattern_type": ("LITERAL", "PREFIXED"),
    "operation": ("ALL", *(action.upper() for action in get_args(Action))),
    "permission": ("ALLOW", "DENY"),
}
_BY_PAIR = Index(Acl, lambda acl: ((acl.principal, acl.resource),))
_PRINCIPAL_KINDS = {"user": "User", "group": "Group", "role": ROLE, ROLE.lower(): ROLE}


def principal_named(text: str) -> str:
    """A bare name is a user's."""
    kind, _, name = text.partition(":") if ":" in text else ("User", "", text)
    if kind.lower() not in _PRINCIPAL_KINDS or not name or not name.isprintable() or len(name) > 256:
        raise InvalidAcl(f"The principal {text!r} is not valid: write User:name, Group:name or {ROLE}:name")
    return f"{_PRINCIPAL_KINDS[kind.lower()]}:{name}"


def spelled(field: str, text: str) -> str:
    """One field of a rule as it is stored."""
    if field in _CHOICES:
        if text.upper() not in _CHOICES[field]:
            raise InvalidAcl(f"The {field} {text!r} is not one of {', '.join(_CHOICES[field])}")
        return text.upper()
    if field == "principal":
        return principal_named(text)
    if field == "host" and text != ANY:
        try:
            return str(ip_address(text))
        except ValueError:
            raise InvalidAcl(f"The host {text!r} is neither * nor an IP address") from None
    if not text.isprintable() or len(text) > names.MAX_NAME_LENGTH:
        raise InvalidAcl(f"The {field} has to be at most {names.MAX_NAME_LENGTH} printable characters")
    return text


def add_acls(tx: Transaction, rules: Iterable[Mapping[str, str]]) -> None:
    for rule in rules:
        acl = _checked(rule)
        if not tx.state.get(Acl, acl.key):
            tx.put(acl)
            tx.audit("acl.create", target=acl.principal, after=acl)


def matching(tx: Transaction, wanted: Mapping[str, str | None]) -> list[Acl]:
    """An absent field, or ANY, matches everything. The pattern type MATCH finds the rules that cover `resource`."""
    given = {
        field: text for field, text in wanted.items() if text and not (field in _CHOICES and text.upper() == "ANY")
    }
    covered = None
    if given.get("pattern_type", "").upper() == "MATCH":
        del given["pattern_type"]
        covered = given.pop("resource", None)
    exact = {field: spelled(field, text) for field, text in given.items()}
    found = (
        acl
        for acl in _candidates(tx, exact)
        if all(getattr(acl, field) == text for field, text in exact.items())
        and (covered is None or _covers(acl, covered))
    )
    return sorted(found, key=lambda acl: acl.key)


def delete_acls(tx: Transaction, acls: Iterable[Acl]) -> None:
    for acl in acls:
        tx.erase(acl)
        tx.audit("acl.delete", target=acl.principal, before=acl)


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


def delete_role(tx: Transaction, name: str) -> None:
    """Its rules go with it, so that a later role of that name starts with none."""
    role = role_named(tx, name)
    tx.erase(role)
    tx.audit("role.delete", target=f"{ROLE}:{name}", before=role.members)
    delete_acls(tx, list(tx.state.find(BY_PRINCIPAL, f"{ROLE}:{name}")))


def _candidates(tx: Transaction, exact: Mapping[str, str]) -> Iterable[Acl]:
    """A delete can bring a filter for each rule, so a filter must not cost a look at them all."""
    if "principal" not in exact:
        return tx.state.rows(Acl).values()
    if "resource" not in exact:
        return tx.state.find(BY_PRINCIPAL, exact["principal"])
    return tx.state.find(_BY_PAIR, (exact["principal"], exact["resource"]))


def _checked(rule: Mapping[str, str]) -> Acl:
    fields: dict[str, Any] = {field: spelled(field, text) for field, text in rule.items()}
    kind, resource = fields["resource_type"], fields["resource"]
    if fields["pattern_type"] == "PREFIXED" and kind not in ("SUBJECT", "CONNECTION"):
        raise InvalidAcl(f"A rule on {kind} cannot be PREFIXED")
    if kind == "ADMIN" and resource not in (ANY, *get_args(AdminArea)):
        raise InvalidAcl(f"The ADMIN resource {resource!r} is not one of {', '.join(get_args(AdminArea))}")
    if kind != "REGISTRY" and not resource:
        raise InvalidAcl(f"A rule on {kind} needs a resource")
    if kind == "SUBJECT" and resource.startswith(":.:"):
        # Subjects of the default context are matched by their bare names, so this rule would silently never apply.
        raise InvalidAcl(f"Write the resource {resource!r} without ':.:', as subjects of the default context are named")
    return Acl(**fields)


def _covers(acl: Acl, name: str) -> bool:
    return name.startswith(acl.resource) if acl.pattern_type == "PREFIXED" else acl.resource in (name, ANY)
