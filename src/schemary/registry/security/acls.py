"""Access rules and roles, and which rule settles a question. The semantics are Kafka's and Redpanda's.

A deny beats an allow, and no match denies.
"""

from collections.abc import Iterable
from typing import Literal

from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row, table
from schemary.registry.engine.state import State

Action = Literal["read", "write", "delete", "describe", "alter", "describe_configs", "alter_configs"]
ResourceType = Literal["SUBJECT", "REGISTRY", "ADMIN", "CONNECTION"]
AdminArea = Literal["users", "acls", "audit", "backups", "settings", "sightings", "webhooks"]
"""The resources of type ADMIN. No rule on the registry or on subjects reaches them."""

ANY = "*"
ROLE = "RedpandaRole"

_IMPLIED_BY = {
    "DESCRIBE": ("READ", "WRITE", "DELETE", "ALTER"),
    "DESCRIBE_CONFIGS": ("ALTER_CONFIGS",),
}
_COVERING_SUBJECTS = ("ALL", "READ", "WRITE", "DELETE", "DESCRIBE")


@table("acl")
class Acl(Row, frozen=True):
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


@table("role")
class Role(Row, frozen=True):
    name: str
    members: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.name


BY_PRINCIPAL = Index(Acl, lambda acl: (acl.principal,))
_BY_MEMBER = Index(Role, lambda role: role.members)


def principals_of(state: State, principal: str, groups: Iterable[str]) -> set[str]:
    """Every name under which rules reach someone. An identity provider's group is also a role of that name."""
    own = [principal, f"User:{ANY}", *(f"{kind}:{group}" for group in groups for kind in ("Group", ROLE))]
    return {*own, *(f"{ROLE}:{role.name}" for member in own for role in state.find(_BY_MEMBER, member))}


class Rules:
    """The rules that reach one caller, arranged so that a question costs the same however many there are."""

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
