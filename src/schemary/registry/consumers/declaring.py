"""Declaring, confirming, finding and deleting consumers.

Anyone who may read a subject may declare a consumer of it. But a declaration that binds can block every producer, so
it takes `alter_configs`: from its author, or from whoever confirms it.
"""

import re
from typing import Any, Literal

from msgspec.structs import replace

from schemary.api import consumers as api
from schemary.formats.findings import Finding
from schemary.model.consumers import Reader
from schemary.model.errors import Invalid
from schemary.registry.consumers import readers
from schemary.registry.consumers.rows import BY_SUBJECT, UNCONFIRMED_BY, Consumer, consumer_key
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotFound
from schemary.registry.subjects.inheritance import require_writable

MAX_CONSUMERS = 1000
"""Of one subject."""
MAX_UNCONFIRMED = 100
"""Declarations by one principal, in all subjects."""
MAX_CONSUMER_NAME = 100

_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{MAX_CONSUMER_NAME - 1}}}")


def declare(
    tx: Transaction, subject: str, name: str, request: api.ReaderRequest, *, dry_run: bool = False, force: bool = False
) -> api.Declared:
    """`force` takes over a consumer that someone else declared."""
    tx.require("read", subject)
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"A consumer's name has up to {MAX_CONSUMER_NAME} letters, digits, dots, dashes and underscores, and "
            f"starts with a letter or a digit, unlike {name[: MAX_CONSUMER_NAME + 1]!r}."
        )
    latest, reader = readers.latest_of(tx, subject), readers.prepared(tx, subject, request)
    old = tx.state.get(Consumer, consumer_key(subject, name))
    new = _with_reader(tx, old or Consumer(subject, 0, name, tx.caller.principal, pending=reader), reader, force=force)
    findings = readers.reading(tx, reader, [latest]).comparison.findings
    change = _change(old, new)
    declared = api.Declared(shown(tx, new), change, findings, readers.unwritten(tx, reader, latest))
    if change != "none":
        require_writable(tx.state, subject)
        _require_room(tx, old, new)
        if not dry_run:
            _require_reads(new, latest.number, findings)
            tx.put(new)
            action = "consumer.confirm" if change == "confirmed" else "consumer.declare"
            _audit(tx, action, new, old, new)
    return declared


def confirm(tx: Transaction, subject: str, name: str, digest: str) -> Consumer:
    """`digest` is that of the declaration which the caller was shown."""
    tx.require("alter_configs", subject)
    old = named(tx, subject, name)
    if old.binding and old.binding.digest == digest:
        return old
    if old.pending is None or old.pending.digest != digest:
        raise Conflict(f"Consumer '{name}' has another declaration than the one that you saw. Look at it again.")
    require_writable(tx.state, subject)
    latest = readers.latest_of(tx, subject)
    _require_reads(old, latest.number, readers.reading(tx, old.pending, [latest]).comparison.findings)
    new = replace(old, binding=old.pending, confirmed_by=tx.caller.principal, pending=None)
    tx.put(new)
    _audit(tx, "consumer.confirm", new, old, new)
    return new


def delete(tx: Transaction, subject: str, name: str, *, pending: bool = False) -> None:
    """With `pending`, a declaration that binds stays."""
    old = named(tx, subject, name)
    if old.declared_by != tx.caller.principal:
        tx.require("alter_configs", subject)
    if pending and old.pending is None:
        raise NotFound(f"Consumer '{name}' of subject '{subject}' has no unconfirmed declaration.")
    require_writable(tx.state, subject)
    new = replace(old, pending=None) if pending and old.binding else None
    if new:
        tx.put(new)
    else:
        tx.erase(old)
    _audit(tx, "consumer.delete", old, old, new)


def named(tx: Transaction, subject: str, name: str) -> Consumer:
    tx.require("read", subject)
    if found := tx.state.get(Consumer, consumer_key(subject, name)):
        return found
    raise NotFound(f"Subject '{subject}' has no consumer '{name}'.")


def visible(tx: Transaction, *, subject: str | None = None, name: str | None = None) -> list[Consumer]:
    rows = tx.state.rows(Consumer).values() if subject is None else tx.state.find(BY_SUBJECT, subject)
    found = (row for row in rows if name in (None, row.name) and tx.may("read", row.subject))
    return sorted(found, key=lambda row: (row.subject, row.name))


def shown(tx: Transaction, row: Consumer, *, schemas: bool = True) -> api.Consumer:
    def view(reader: Reader | None) -> Reader | None:
        if reader is None:
            return None
        if not all(tx.may("read", subject) for subject in reader.copied_subjects):
            reader = replace(reader, imports={})
        return replace(reader, copied_subjects=()) if schemas else _outline(reader)

    return api.Consumer(row.name, row.subject, row.declared_by, view(row.binding), row.confirmed_by, view(row.pending))


def _outline(reader: Reader) -> Reader:
    return replace(reader, schema="", references=(), imports={}, copied_subjects=())


def _with_reader(tx: Transaction, old: Consumer, reader: Reader, *, force: bool) -> Consumer:
    principal = tx.caller.principal
    known = next((each for each in old.readers if each.digest == reader.digest), None)
    is_own = force or old.declared_by == principal
    if old.declared_by != principal and (force or not known):
        tx.require("alter_configs", old.subject)
        if not force:
            raise Conflict(
                f"Consumer '{old.name}' of subject '{old.subject}' was declared by {old.declared_by}. "
                "Choose another name, or take it over (force=true, or --force)."
            )
        old = replace(old, declared_by=principal)
    if known and known is old.binding:
        return replace(old, pending=None) if is_own else old
    if tx.may("alter_configs", old.subject):
        return replace(old, binding=known or reader, confirmed_by=principal, pending=None)
    return replace(old, pending=known or reader)


def _change(old: Consumer | None, new: Consumer) -> Literal["declared", "updated", "confirmed", "none"]:
    if old is None:
        return "declared"
    if new == old:
        return "none"
    return "confirmed" if old.pending and new.binding is old.pending else "updated"


def _require_room(tx: Transaction, old: Consumer | None, new: Consumer) -> None:
    """Unconfirmed consumers cannot use up the room of those that bind."""
    if old is None:
        counted = [row for row in tx.state.find(BY_SUBJECT, new.subject) if row.binding or not new.binding]
        if len(counted) >= MAX_CONSUMERS:
            raise Conflict(f"A subject can have {MAX_CONSUMERS:,} consumers, and '{new.subject}' has that many.")
    waiting = tx.state.find(UNCONFIRMED_BY, new.declared_by)
    if new.pending and not (old and old.pending) and len(waiting) >= MAX_UNCONFIRMED:
        raise Conflict(
            f"{new.declared_by} has {MAX_UNCONFIRMED} unconfirmed declarations, which is the limit. "
            "Have some confirmed, or delete them."
        )


def _require_reads(row: Consumer, version: int, findings: list[Finding]) -> None:
    """It would refuse every version that is like the latest, whatever that changed."""
    if findings:
        raise Conflict(
            f"The schema of consumer '{row.name}' cannot read version {version}, the latest of subject "
            f"'{row.subject}'. " + " ".join(f"{finding.description} {finding.advice}" for finding in findings)
        )


def _audit(tx: Transaction, action: str, row: Consumer, old: Consumer | None, new: Consumer | None) -> None:
    def outline(row: Consumer | None) -> Any:
        return row and shown(tx, row, schemas=False)

    tx.audit(action, row.subject, target=f"consumer {row.name}", before=outline(old), after=outline(new))
