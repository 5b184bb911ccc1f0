"""Associations, which tie a topic to its subjects, and what they forbid.

A WEAK one links a subject that exists. A STRONG one owns its subject; if frozen, that subject has one version for ever.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from schemary.model import names
from schemary.model.contracts import Reference
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row, table
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import AssociationFrozen, SubjectAssociated, SubjectOwned
from schemary.registry.subjects.references import target

ANY = "-"
Lifecycle = Literal["STRONG", "WEAK"]


@table("association")
class Association(Row, frozen=True):
    subject: str
    guid: str
    resource_name: str
    resource_namespace: str
    resource_id: str
    resource_type: str
    association_type: str
    lifecycle: Lifecycle
    frozen: bool
    created_at: int
    updated_at: int

    @property
    def key(self) -> str:
        return f"{self.association_type}/{self.resource_type}/{self.resource_id}"


BY_SUBJECT = Index(Association, lambda row: (row.subject,))
BY_RESOURCE = Index(Association, lambda row: (row.resource_id,))
_BY_NAME = Index(Association, lambda row: (row.resource_name,))


def by_name(state: State, namespace: str, name: str) -> list[Association]:
    rows = state.rows(Association).values() if name == ANY else state.find(_BY_NAME, name)
    return [row for row in rows if namespace in (ANY, row.resource_namespace)]


def visible(
    tx: Transaction, rows: Iterable[Association], resource_type: str, types: Collection[str], lifecycle: str | None
) -> list[Association]:
    """Filtered and never refused, since a serializer gives up on any error but 404."""
    chosen = [
        row
        for row in rows
        if row.resource_type == resource_type
        and (not types or row.association_type in types)
        and lifecycle in (None, row.lifecycle)
        and tx.may("describe", row.subject)
    ]
    return sorted(chosen, key=lambda row: (row.resource_name, row.resource_namespace, row.key))


def require_none(state: State, subject: str) -> None:
    if rows := state.find(BY_SUBJECT, subject):
        raise SubjectAssociated(
            f"Subject '{subject}' is associated with {rows[0].resource_type} '{rows[0].resource_name}'. "
            "Delete the association first."
        )


def require_open(state: State, subject: str, references: Sequence[Reference]) -> None:
    """Refuse a new version of a frozen subject, and a reference to a subject that can go with its topic."""
    if not state.rows(Association):
        return
    if subject in state.subjects and any(row.frozen for row in state.find(BY_SUBJECT, subject)):
        raise AssociationFrozen(f"Subject '{subject}' has a frozen association, so its schema cannot change")
    for reference in references:
        referenced, _ = target(names.context_of(subject), reference)
        if any(row.lifecycle == "STRONG" for row in state.find(BY_SUBJECT, referenced)):
            raise SubjectOwned(f"Subject '{referenced}' has a strong association, so nothing can refer to it")
