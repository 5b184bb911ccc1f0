"""ACLs: which one settles a question, and creating, listing and deleting them. The routes check the grant for that.

The semantics are Kafka's and Redpanda's: a deny beats an allow, and no match denies.
"""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from typing import Any, Literal, get_args

from schemary.model import names
from schemary.model.names import DEFAULT_CONTEXT, absolute
from schemary.registry.engine.caller import Action, AdminArea, ResourceType
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import InvalidAcl

ANY = "*"
ROLE = "RedpandaRole"

_IMPLIED_BY = {
    "DESCRIBE": ("READ", "WRITE", "DELETE", "ALTER"),
    "DESCRIBE_CONFIGS": ("ALTER_CONFIGS",),
}
_COVERING_SUBJECTS = ("ALL", "READ", "WRITE", "DELETE", "DESCRIBE")


class Acl(Row, frozen=True):
    table = "acl"

    principal: str
    resource: str
    resource_type: ResourceType
    pattern_type: Literal["LITERAL", "PREFIXED"]
    host: str
    operation: str
    permission: Literal["ALLOW", "DENY"]

    @property
    def key(self) -> str:
        return "\x1f".join(getattr(self, name) for name in self.__struct_fields__)

    def concerns(self, action: Action) -> bool:
        asked = action.upper()
        implied = _IMPLIED_BY.get(asked, ()) if self.permission == "ALLOW" else ()
        return self.operation in ("ALL", asked, *implied)


BY_PRINCIPAL = Index(Acl, lambda acl: (acl.principal,))
_CHOICES = {
    "resource_type": get_args(ResourceType),
    "pattern_type": ("LITERAL", "PREFIXED"),
    "operation": ("ALL", *(action.upper() for action in get_args(Action))),
    "permission": ("ALLOW", "DENY"),
}
_BY_PAIR = Index(Acl, lambda acl: ((acl.principal, acl.resource),))
_PRINCIPAL_KINDS = {"user": "User", "group": "Group", "role": ROLE, ROLE.lower(): ROLE}


class CallerAcls:
    """The ACLs that reach one caller, arranged so that a question costs the same however many there are."""

    def __init__(self, state: State, principals: Iterable[str], host: str) -> None:
        self._by_pattern: dict[tuple[str, str, str], list[Acl]] = {}
        for acl in (acl for principal in sorted(principals) for acl in state.find(BY_PRINCIPAL, principal)):
            if acl.host in (ANY, host):
                resource = ANY if acl.resource_type == "REGISTRY" else acl.resource
                self._by_pattern.setdefault((acl.resource_type, acl.pattern_type, resource), []).append(acl)
        self._prefix_lengths = sorted({len(name) for _, pattern, name in self._by_pattern if pattern == "PREFIXED"})

    def deciding(self, action: Action, kind: ResourceType, name: str) -> Acl | None:
        patterns = [("LITERAL", name), ("LITERAL", ANY), *(("PREFIXED", name[:n]) for n in self._prefix_lengths)]
        found = [acl for pattern, text in patterns for acl in self._by_pattern.get((kind, pattern, text), ())]
        if kind == "SUBJECT":
            on_registry = self._by_pattern.get(("REGISTRY", "LITERAL", ANY), ())
            found += [acl for acl in on_registry if acl.operation in _COVERING_SUBJECTS]
        return min((acl for acl in found if acl.concerns(action)), key=lambda a: a.permission != "DENY", default=None)


def principal_named(text: str) -> str:
    """A bare name is a user's."""
    kind, _, name = text.partition(":") if ":" in text else ("User", "", text)
    if kind.lower() not in _PRINCIPAL_KINDS or not name or not name.isprintable() or len(name) > 256:
        raise InvalidAcl(f"The principal {text!r} is not valid: write User:name, Group:name or {ROLE}:name")
    return f"{_PRINCIPAL_KINDS[kind.lower()]}:{name}"


def spelled(field: str, text: str) -> str:
    """One field of an ACL as it is stored."""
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


def add_acls(tx: Transaction, wanted: Iterable[Mapping[str, str]]) -> None:
    for fields in wanted:
        acl = checked(fields)
        if not tx.state.get(Acl, acl.key):
            tx.put(acl)
            tx.audit("acl.create", target=acl.principal, after=acl)


def matching(tx: Transaction, wanted: Mapping[str, str | None]) -> list[Acl]:
    """An absent field, or ANY, matches everything. The pattern type MATCH finds the ACLs that cover `resource`."""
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
        and (covered is None or covers(acl, covered))
    )
    return sorted(found, key=lambda acl: acl.key)


def delete_acls(tx: Transaction, acls: Iterable[Acl]) -> None:
    for acl in acls:
        tx.erase(acl)
        tx.audit("acl.delete", target=acl.principal, before=acl)


def delete_allows(tx: Transaction, acls: Iterable[Acl]) -> None:
    """For when what they name is deleted. A DENY stays, since deleting it could open something."""
    delete_acls(tx, [acl for acl in acls if acl.permission == "ALLOW"])


def _candidates(tx: Transaction, exact: Mapping[str, str]) -> Iterable[Acl]:
    """A delete can bring a filter for each ACL, so a filter must not cost a look at them all."""
    if "principal" not in exact:
        return tx.state.rows(Acl).values()
    if "resource" not in exact:
        return tx.state.find(BY_PRINCIPAL, exact["principal"])
    return tx.state.find(_BY_PAIR, (exact["principal"], exact["resource"]))


def checked(given: Mapping[str, str]) -> Acl:
    fields: dict[str, Any] = {field: spelled(field, text) for field, text in given.items()}
    kind, resource = fields["resource_type"], fields["resource"]
    if fields["pattern_type"] == "PREFIXED" and kind not in ("SUBJECT", "CONNECTION", "KEK"):
        raise InvalidAcl(f"An ACL on {kind} cannot be PREFIXED")
    if kind == "ADMIN" and resource not in (ANY, *get_args(AdminArea)):
        raise InvalidAcl(f"The ADMIN resource {resource!r} is not one of {', '.join(get_args(AdminArea))}")
    if kind != "REGISTRY" and not resource:
        raise InvalidAcl(f"An ACL on {kind} needs a resource")
    if kind == "SUBJECT" and resource.startswith(absolute(DEFAULT_CONTEXT)):
        # Subjects of the default context are matched by their bare names, so this ACL would silently never apply.
        raise InvalidAcl(f"Write the resource {resource!r} without ':.:', as subjects of the default context are named")
    return Acl(**fields)


def covers(acl: Acl, name: str) -> bool:
    return name.startswith(acl.resource) if acl.pattern_type == "PREFIXED" else acl.resource in (name, ANY)
