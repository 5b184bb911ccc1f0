"""A Pulsar topic is an artifact of the default context, and its namespace is a group: `public/g` is the group `g`."""

from collections.abc import Sequence

from schemary.api.pulsar import InvalidName, checked_namespace, unpartitioned
from schemary.model import names
from schemary.registry.apicurio.addresses import Address, address, prefix_of
from schemary.registry.engine.schema_rows import Placement, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.subjects import queries
from schemary.registry.subjects.allocation import group_by_prefix
from schemary.registry.subjects.inheritance import group_of


def group_for(tenant: str, namespace: str) -> str:
    checked_namespace(tenant, namespace)
    group = namespace if tenant == "public" else f"{tenant}/{namespace}"
    _require_no_context(prefix_of(group))
    return names.checked_scope(group)


def locate(tenant: str, namespace: str, topic: str) -> Address:
    group, name = group_for(tenant, namespace), unpartitioned(topic)
    names.checked_subject(_require_no_context(prefix_of(group) + name))
    return address(names.DEFAULT_CONTEXT, group, name)


def history(tx: Transaction, topic: Address) -> Sequence[Version]:
    """Oldest first, soft-deleted ones included. Checks no permission."""
    return queries.versions_of(tx, topic.subject) if group_of(tx.state, topic.subject) == topic.group else ()


def is_placed(state: State, topic: Address) -> bool:
    return topic.subject in state.subjects or state.get(Placement, topic.subject) is not None


def require_own(tx: Transaction, topic: Address) -> None:
    """`a/b/c` and `public/default/a/b:c` spell one subject. Neither may get round the other's namespace."""
    if is_placed(tx.state, topic):
        owner = group_of(tx.state, topic.subject)
    else:
        owner = group_by_prefix(tx.state, topic.subject) if topic.group == names.DEFAULT_GROUP else topic.group
    if owner != topic.group:
        namespace = owner if "/" in owner else f"public/{owner}"
        raise Conflict(f"This topic's subject, '{topic.subject}', belongs to the namespace {namespace}")


def _require_no_context(name: str) -> str:
    if names.is_qualified(name):
        raise InvalidName("No tenant, namespace or topic can begin with ':.', as contexts do.")
    return name
