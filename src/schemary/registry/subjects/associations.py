"""Associations, which tie a topic to its subjects, how they are made and deleted, and what they forbid.

A WEAK one links a subject that exists. A STRONG one owns its subject; if frozen, that subject has one version for ever.
"""

import uuid
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from schemary.model import names
from schemary.model.contracts import Reference
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import (
    AssociationFrozen,
    AssociationNeedsVersion,
    InvalidAssociation,
    ResourceAssociated,
    SchemaNotFound,
    SubjectAssociated,
    SubjectOwned,
)
from schemary.registry.subjects import deleting, queries
from schemary.registry.subjects.hooks import Admission, Deletion
from schemary.registry.subjects.inheritance import follow_alias, mode_for, require_writable
from schemary.registry.subjects.proposals import Proposal, look_up
from schemary.registry.subjects.references import target
from schemary.registry.subjects.registering import register

ANY = "-"
Lifecycle = Literal["STRONG", "WEAK"]


class Association(Row, frozen=True):
    table = "association"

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


def check_admission(tx: Transaction, new: Admission) -> None:
    require_open(tx.state, new.subject, new.candidate.references)


def guard_deletion(tx: Transaction, deletion: Deletion) -> None:
    """An associated subject keeps a live version, and loses none for good."""
    if deletion.superseded:
        return
    for subject, doomed in deletion.by_subject.items():
        rows = tx.state.find(BY_SUBJECT, subject)
        if rows and (deletion.permanent or set(doomed).issuperset(queries.live(queries.versions_of(tx, subject)))):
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


class Resource(Struct, frozen=True):
    name: str
    namespace: str
    id: str
    type: str

    def __post_init__(self) -> None:
        for field, value in ("resourceName", self.name), ("resourceNamespace", self.namespace), ("resourceId", self.id):
            if not value or len(value) > 256 or not value.isprintable():
                raise InvalidAssociation(f"{field} needs 1 to 256 printable characters")
        if self.type != "topic":
            raise InvalidAssociation("resourceType must be 'topic'")


class DesiredAssociation(Struct, frozen=True):
    """One association as asked for. What is None stays as it is, or gets its default."""

    type: str
    subject: str | None
    lifecycle: Lifecycle | None
    frozen: bool | None
    schema: Proposal | None


def associate(
    tx: Transaction, context: str, resource: Resource, desired: DesiredAssociation, *, create: bool
) -> tuple[Association, Version | None]:
    """With `create`, an association that exists has to be the one asked for. Returns the version, if one was sent."""
    if desired.type not in ("key", "value"):
        raise InvalidAssociation("associationType must be 'key' or 'value'")
    state = tx.state
    old = state.get(Association, f"{desired.type}/{resource.type}/{resource.id}")
    own_subject = names.absolute(f".{resource.namespace}", f"{resource.name}-{desired.type}")
    subject = follow_alias(tx, names.within(context, desired.subject)) if desired.subject else None
    lifecycle = desired.lifecycle or (old.lifecycle if old else "STRONG" if desired.schema else "WEAK")
    frozen = (
        desired.frozen if desired.frozen is not None else old.frozen if old else create and desired.schema is not None
    )
    subject = subject or (old.subject if old else own_subject)
    tx.require("write", subject)
    # An association redirects a topic's serializers, so it is not for someone who may only write the new subject.
    # Serializers ask in every namespace and context, so the topic's subject in the default context counts too.
    for topic_context in (names.DEFAULT_CONTEXT, names.context_of(subject)):
        tx.require("write", names.qualify(topic_context, f"{resource.name}-{desired.type}"))
    require_writable(state, subject)
    _require_coherent(desired, subject, own_subject, lifecycle, frozen=frozen)
    if desired.schema and (create or not old) and desired.frozen not in (None, create):
        raise InvalidAssociation(
            "A new association with a schema is frozen if it is created, and not if it is upserted"
        )
    now = tx.now
    place = resource.name, resource.namespace, resource.id, resource.type, desired.type
    new = Association(subject, str(uuid.uuid4()), *place, lifecycle, frozen, now, now)
    if old:
        new = replace(new, guid=old.guid, created_at=old.created_at, updated_at=old.updated_at)
        _require_changeable(tx, old, new, desired, create=create)
    elif frozen and mode_for(state, subject) != "IMPORT":
        _require_fresh(tx, subject, desired)
    others = [row for row in state.find(BY_SUBJECT, subject) if row.key != new.key]
    if others and lifecycle == "STRONG":
        raise SubjectAssociated(f"Subject '{subject}' already has an association, so a strong one cannot own it")
    if any(row.lifecycle == "STRONG" for row in others):
        raise SubjectOwned(f"Subject '{subject}' is owned by a strong association")
    version = None
    if desired.schema is None and not queries.live(queries.versions_of(tx, subject)):
        raise AssociationNeedsVersion(f"Subject '{subject}' has no live version to associate")
    if desired.schema and mode_for(state, subject) != "IMPORT":
        version = register(tx, subject, desired.schema, upload=True)
    if new != old:
        tx.put(new := replace(new, updated_at=now))
        tx.audit("association.set", subject, before=old, after=new)
    return new, version


def dissociate(tx: Transaction, rows: Sequence[Association], *, cascade: bool) -> None:
    """With `cascade`, a strong association takes its subject with it. Copies of the topic's records may outlive it,
    so that is a soft delete, where Confluent's is permanent.
    """
    for row in rows:
        tx.require("delete", row.subject)
        require_writable(tx.state, row.subject)
        if row.frozen and not cascade:
            raise AssociationFrozen(f"The association with '{row.subject}' is frozen: it goes only with its subject")
        tx.erase(row)
        tx.audit("association.delete", row.subject, before=row)
        if cascade and row.lifecycle == "STRONG" and mode_for(tx.state, row.subject) != "IMPORT":
            deleting.delete_subject(tx, row.subject, permanent=False)


def _require_coherent(
    desired: DesiredAssociation, subject: str, own_subject: str, lifecycle: Lifecycle, *, frozen: bool
) -> None:
    if lifecycle == "WEAK" and (desired.schema or frozen):
        raise InvalidAssociation("A WEAK association can neither bring a schema nor be frozen")
    if lifecycle == "WEAK" and subject == own_subject:
        raise InvalidAssociation(f"A WEAK association needs a subject, other than '{own_subject}'")
    if frozen and subject != own_subject:
        raise InvalidAssociation(f"A frozen association must use the subject '{own_subject}'")


def _require_changeable(
    tx: Transaction, old: Association, new: Association, desired: DesiredAssociation, *, create: bool
) -> None:
    if create and (new != old or (desired.schema and not _holds(tx, old.subject, desired.schema))):
        raise ResourceAssociated(f"'{old.resource_name}' already has another {old.association_type} association")
    if new.subject != old.subject or new.frozen != old.frozen:
        raise InvalidAssociation("An association's subject, and whether it is frozen, cannot be changed")
    if old.frozen and new != old:
        raise AssociationFrozen(f"The association with '{old.subject}' is frozen")


def _require_fresh(tx: Transaction, subject: str, desired: DesiredAssociation) -> None:
    if desired.schema is None:
        raise InvalidAssociation("A frozen association needs a schema")
    live = queries.live(queries.versions_of(tx, subject))
    if live and not (len(live) == 1 and _holds(tx, subject, desired.schema)):
        raise InvalidAssociation(f"A frozen association cannot be made: subject '{subject}' has other schemas")


def _holds(tx: Transaction, subject: str, schema: Proposal) -> bool:
    try:
        return look_up(tx, subject, schema, deleted=False).subject == subject
    except SchemaNotFound:
        return False
