"""Finding, creating and deleting DEKs. What needs a KMS is in `sharing.py`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from schemary.api.keys import DEFAULT_ALGORITHM, Algorithm, DekRequest, fingerprint
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.model.errors import InvalidSubject
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import erasing, grants, keks
from schemary.registry.keys.errors import (
    InvalidKey,
    KekSoftDeleted,
    KeyExists,
    KeyNotFound,
    KeyNotSoftDeleted,
    TooManyKeys,
)
from schemary.registry.keys.rows import BY_SUBJECT, VERSIONS, DekRow, KekRow, dek_key
from schemary.registry.subjects.inheritance import mode_for, require_open, require_writable

MAX_DEKS = 1_000_000
MAX_WRAPPED_LENGTH = 10_000

_by_version = attrgetter("version")
_UNVERIFIED = (
    "The registry cannot tell whether the new wrapping holds the same DEK, which `schemary dek rewrap` checks. "
    "If it does not, records are lost."
)


class Series(NamedTuple):
    """What the versions of one DEK have in common."""

    kek: str
    subject: str
    algorithm: Algorithm


class Proposal(NamedTuple):
    kek: KekRow
    dek: DekRow
    """With no material if the server is to make it."""
    old: DekRow | None
    imported: bool
    forced: bool


def follow_alias(tx: Transaction, name: str) -> str:
    if (subject := erasing.subject_with_deks(tx.state, name)) != name:
        tx.aliases[subject] = name
    return subject


def own_or_aliased(tx: Transaction, kek: str, name: str) -> str:
    """For a change. An alias hides the DEKs that a subject had before it, but must not pass their fate on to others."""
    return name if any(dek.kek == kek for dek in tx.state.find(BY_SUBJECT, name)) else follow_alias(tx, name)


def versions(tx: Transaction, series: Series, *, deleted: bool) -> list[int]:
    grants.require_on_deks(tx, "describe", series.kek, series.subject)
    keks.named(tx, series.kek, deleted=deleted)
    return sorted(dek.version for dek in tx.state.find(VERSIONS, series) if deleted or not dek.deleted)


def get(tx: Transaction, series: Series, version: int, *, deleted: bool) -> tuple[KekRow, DekRow]:
    if not (tx.caller.unrestricted or grants.may_get_deks(tx, series.kek, series.subject)):
        grants.require_on_deks(tx, "read", series.kek, series.subject)
    return keks.named(tx, series.kek, deleted=deleted), _pick(tx, series, version, deleted=deleted)


def proposed(tx: Transaction, kek_name: str, subject: str, body: DekRequest, *, rewrap: bool, force: bool) -> Proposal:
    """Everything that `create` checks, so that no KMS is called for a request that will be refused."""
    grants.require_on_deks(tx, "write", kek_name, subject)
    given, version = body.encrypted_key_material, 1 if body.version is None else body.version
    _check(subject, version, given)
    kek = keks.named(tx, kek_name, deleted=bool(body.deleted))
    dek = DekRow(kek_name, subject, body.algorithm or DEFAULT_ALGORITHM, version, given or "", tx.now)
    old = tx.state.get(DekRow, dek.key)
    # As in Confluent, creating the same key again undeletes it, or with `deleted` deletes it.
    if old and not rewrap and (old.deleted == bool(body.deleted) or old.wrapped != given):
        raise KeyExists(subject)
    if not (given or kek.shared):
        raise InvalidKey(f"The KEK '{kek_name}' is not shared, so a DEK needs its encryptedKeyMaterial")
    # A copy has to be able to follow a rewrap at its source.
    imported = bool(given) and mode_for(tx.state, subject) == "IMPORT"
    if old and given and kek.shared and not (imported and rewrap):
        raise KeyExists(subject)
    if imported:
        tx.require("alter_configs", subject)
    else:
        require_open(tx.state, subject)
    if given and kek.shared:
        # It could be anyone's ciphertext, and the server would unwrap it.
        grants.require_sharing(tx)
    if old and old.wrapped != given:
        grants.require(tx, "alter", kek_name)
    if old and old.deleted != bool(body.deleted):
        grants.require_on_deks(tx, "delete", kek_name, subject)
    if old and given and old.wrapped != given and not force:
        erasing.guard(tx, {subject}, _UNVERIFIED)
    if not old and len(tx.state.rows(DekRow)) >= MAX_DEKS:
        raise TooManyKeys(f"There are {MAX_DEKS:,} DEKs, which is the limit")
    made = old.created_at if old else keks.checked_timestamp(body.ts) if imported and body.ts else dek.created_at
    return Proposal(kek, replace(dek, created_at=made, deleted=bool(body.deleted)), old, imported, force)


def store(tx: Transaction, proposal: Proposal) -> DekRow:
    """For what `proposed` gave in this transaction, with its material filled in."""
    dek, old = proposal.dek, proposal.old
    if dek == old:
        return dek
    tx.put(dek)
    if old is None:
        _audit(tx, "dek.import" if proposal.imported else "dek.create", [dek])
    elif old.wrapped != dek.wrapped:
        _audit(tx, "dek.rewrap", [dek], forced=proposal.forced)
    if old and old.deleted and not dek.deleted:
        _audit(tx, "dek.undelete", [dek])
    elif old and dek.deleted and not old.deleted:
        _audit(tx, "dek.delete", [dek], permanent=False, forced=False)
    return dek


def delete(tx: Transaction, series: Series, version: int | None, *, permanent: bool, force: bool = False) -> None:
    """Every version, if none is given. A permanent delete has to follow a soft one."""
    grants.require_on_deks(tx, "delete", series.kek, series.subject)
    if permanent:
        grants.require(tx, "delete", series.kek)
    chosen = _chosen(tx, series, version)
    live = [dek for dek in chosen if not dek.deleted]
    if permanent and live:
        raise KeyNotSoftDeleted(series.subject)
    if doomed := chosen if permanent else live:
        require_writable(tx.state, series.subject)
        if permanent and not force:
            erasing.guard(tx, {series.subject})
        for dek in doomed:
            (tx.erase if permanent else tx.put)(replace(dek, deleted=True))
        _audit(tx, "dek.delete", doomed, permanent=permanent, forced=force)


def undelete(tx: Transaction, series: Series, version: int | None) -> None:
    grants.require_on_deks(tx, "delete", series.kek, series.subject)
    chosen = _chosen(tx, series, version)
    if keks.named(tx, series.kek, deleted=True).deleted:
        raise KekSoftDeleted(series.kek)
    if restored := [replace(dek, deleted=False) for dek in chosen if dek.deleted]:
        require_writable(tx.state, series.subject)
        for dek in restored:
            tx.put(dek)
        _audit(tx, "dek.undelete", restored)


def _pick(tx: Transaction, series: Series, version: int, *, deleted: bool) -> DekRow:
    if version == LATEST:
        found = tx.state.find(VERSIONS, series)
        dek = max((dek for dek in found if deleted or not dek.deleted), key=_by_version, default=None)
    else:
        dek = tx.state.get(DekRow, dek_key(*series, version))
    if dek is None or (dek.deleted and not deleted):
        raise KeyNotFound(tx.aliases.get(series.subject, series.subject))
    return dek


def _chosen(tx: Transaction, series: Series, version: int | None) -> list[DekRow]:
    keks.named(tx, series.kek, deleted=True)
    one = _pick(tx, series, version or LATEST, deleted=True)
    return [one] if version else sorted(tx.state.find(VERSIONS, series), key=_by_version)


def _check(subject: str, version: int, wrapped: str | None) -> None:
    try:
        names.checked_subject(subject)
    except InvalidSubject as error:
        raise InvalidKey(str(error)) from None
    if not 0 < version <= MAX_NUMBER:
        raise InvalidKey(f"A DEK's version is a number from 1 to {MAX_NUMBER}")
    if len(wrapped or "") > MAX_WRAPPED_LENGTH:
        raise InvalidKey(f"encryptedKeyMaterial can have at most {MAX_WRAPPED_LENGTH:,} characters")


def _audit(tx: Transaction, action: str, deks: Sequence[DekRow], **more: Any) -> None:
    """Never with the material, wrapped or not: an audit entry outlives an erasure."""
    first = deks[0]
    versions = {"versions": [dek.version for dek in deks], "fingerprints": [fingerprint(dek.wrapped) for dek in deks]}
    after = {"kek": first.kek, "algorithm": first.algorithm, **versions, **more}
    tx.audit(action, first.subject, target=keks.audit_target(first.kek), after=after)
