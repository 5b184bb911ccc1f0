"""Creating, changing and deleting KEKs. As in Confluent, they belong to no context."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from schemary.api.keys import ALTERNATE_KEY_IDS, LOCAL_SECRET, KekChange, KekRequest
from schemary.model.contracts import Metadata
from schemary.model.secrets import is_secret_parameter
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import erasing, grants
from schemary.registry.keys.errors import InvalidKey, KekHasDeks, KeyExists, KeyNotFound, KeyNotSoftDeleted, TooManyKeys
from schemary.registry.keys.rows import BY_KEK, KekRow
from schemary.registry.subjects.inheritance import require_writable

MAX_KEKS = 20_000
MAX_KEK_BYTES = 32_000
MAX_KEK_NAME = 256
LAST_TIMESTAMP = 253_402_300_799_999
"""The end of the year 9999, after which no date can be shown."""

_NAME = re.compile(r"[^\W\d][\w-]*")
_CLOUDS = ("aws", "azure", "gcp")
_KEY_ID_BEGINNINGS = {
    "aws-kms": ("arn:aws:kms:", "arn:aws-cn:kms:", "arn:aws-us-gov:kms:"),
    "azure-kms": ("https://",),
    "gcp-kms": ("projects/",),
    "hcvault": ("https://", "http://"),
}


def checked_name(name: str) -> str:
    if len(name) > MAX_KEK_NAME or not _NAME.fullmatch(name):
        raise InvalidKey(f"A KEK's name has 1 to {MAX_KEK_NAME} letters, digits, _ or -, and no digit or - first")
    return name


def named(tx: Transaction, name: str, *, deleted: bool = False) -> KekRow:
    """The caller checks the permission."""
    kek = tx.state.get(KekRow, name)
    if kek is None or (kek.deleted and not deleted):
        raise KeyNotFound(checked_name(name))
    return kek


def get(tx: Transaction, name: str, *, deleted: bool = False) -> KekRow:
    grants.require_as_serializer(tx, "describe", name)
    return named(tx, name, deleted=deleted)


def to_test(tx: Transaction, name: str) -> KekRow:
    grants.require(tx, "alter", name)
    if not (kek := named(tx, name)).shared:
        raise InvalidKey(f"The KEK '{name}' is not shared, so the registry does not call its KMS")
    return kek


def proposed(tx: Transaction, body: KekRequest, scope: str = "") -> KekRow:
    """What `create` would store. `scope` is the context whose mode counts."""
    name = body.name or ""
    # A KEK's properties override the settings of each serializer that uses it.
    if body.shared or body.kms_props or body.deleted or body.ts is not None:
        grants.require(tx, "alter", name)
    elif not grants.may(tx, "alter", name):
        grants.require_as_serializer(tx, "write", name)
    if body.shared:
        grants.require_sharing(tx)
    new = KekRow(
        checked_name(name),
        *_kms_key(body),
        created_at=tx.now if body.ts is None else checked_timestamp(body.ts),
        kms_props=_stored(body.kms_props or {}),
        doc=body.doc,
        shared=bool(body.shared),
        deleted=bool(body.deleted),
    )
    if old := tx.state.get(KekRow, name):
        # As in Confluent, creating the same key again undeletes it, or with `deleted` deletes it.
        if replace(new, created_at=old.created_at, deleted=not new.deleted) != old:
            raise KeyExists(name)
    elif len(tx.state.rows(KekRow)) >= MAX_KEKS:
        raise TooManyKeys(f"There are {MAX_KEKS:,} KEKs, which is the limit")
    require_writable(tx.state, scope)
    return _checked_size(new)


def create(tx: Transaction, body: KekRequest, scope: str = "") -> KekRow:
    new = proposed(tx, body, scope)
    if not tx.state.get(KekRow, new.name):
        tx.put(new)
        tx.audit("kek.create", target=audit_target(new.name), after=_for_audit(new))
    elif new.deleted:
        delete(tx, new.name, permanent=False)
    else:
        undelete(tx, new.name)
    return named(tx, new.name, deleted=True)


def changed(tx: Transaction, name: str, change: KekChange) -> KekRow:
    """What `update` would store."""
    grants.require(tx, "alter", name)
    new = old = named(tx, name)
    if change.kms_props is not UNSET:
        new = replace(new, kms_props=_stored(_with_withheld(tx, old, change.kms_props or {})))
    if change.doc is not UNSET:
        new = replace(new, doc=change.doc)
    if change.shared is not UNSET:
        new = replace(new, shared=bool(change.shared))
    # Unsharing counts too, since it shows the KEK's secrets to its readers.
    if (old.shared or new.shared) and replace(new, doc=old.doc) != old:
        grants.require_sharing(tx)
    return _checked_size(new)


def update(tx: Transaction, name: str, change: KekChange, *, force: bool = False) -> KekRow:
    new, old = changed(tx, name, change), named(tx, name)
    if new != old:
        require_writable(tx.state, "")
        if old.props.get(LOCAL_SECRET) not in (None, "", new.props.get(LOCAL_SECRET)) and not force:
            erasing.guard(tx, {dek.subject for dek in tx.state.find(BY_KEK, name)})
        tx.put(new)
        tx.audit("kek.update", target=audit_target(name), before=_for_audit(old), after=_for_audit(new))
    return new


def delete(tx: Transaction, name: str, *, permanent: bool) -> None:
    """Its DEKs have to go first, so this loses no record."""
    grants.require(tx, "delete", name)
    kek = named(tx, name, deleted=True)
    if any(permanent or not dek.deleted for dek in tx.state.find(BY_KEK, name)):
        raise KekHasDeks(f"The KEK '{name}' still has DEKs. Delete them {'permanently ' * permanent}first.")
    if permanent and not kek.deleted:
        raise KeyNotSoftDeleted(name)
    if permanent or not kek.deleted:
        require_writable(tx.state, "")
        (tx.erase if permanent else tx.put)(replace(kek, deleted=True))
        tx.audit("kek.delete", target=audit_target(name), before=_for_audit(kek), after={"permanent": permanent})


def undelete(tx: Transaction, name: str) -> None:
    grants.require(tx, "delete", name)
    if (kek := named(tx, name, deleted=True)).deleted:
        require_writable(tx.state, "")
        tx.put(replace(kek, deleted=False))
        tx.audit("kek.undelete", target=audit_target(name))


def audit_target(name: str) -> str:
    return f"KEK {name}"


def audited_name(target: str) -> str:
    return target.removeprefix(audit_target(""))


def checked_timestamp(ts: int) -> int:
    if not 0 <= ts <= LAST_TIMESTAMP:
        raise InvalidKey("ts is not a time in milliseconds since 1970")
    return ts


def _kms_key(body: KekRequest) -> tuple[str, str]:
    if not (body.kms_type and body.kms_key_id):
        raise InvalidKey("A KEK needs a kmsType and a kmsKeyId")
    beginnings = _KEY_ID_BEGINNINGS.get(body.kms_type, ("",))
    if not body.kms_key_id.startswith(beginnings):
        raise InvalidKey(f"The kmsKeyId of a KEK in {body.kms_type} begins with {beginnings[0]}")
    cloud = next(filter(body.kms_type.lower().startswith, _CLOUDS), None)
    return f"{cloud}-kms" if cloud else body.kms_type, body.kms_key_id


def _with_withheld(tx: Transaction, kek: KekRow, given: Mapping[str, str]) -> dict[str, str]:
    """Reading a KEK and writing it back must not drop the secrets that were left out. An empty value drops one."""
    kept = {name: text for name, text in grants.withheld_props(tx, kek).items() if name not in given}
    if kept and given.get(ALTERNATE_KEY_IDS) not in (None, kek.props.get(ALTERNATE_KEY_IDS)):
        raise InvalidKey(f"Other key IDs would be sent the stored secrets. Give these again: {', '.join(kept)}")
    return kept | dict(given)


def _stored(props: Mapping[str, str]) -> Metadata | None:
    kept = {name: text for name, text in sorted(props.items()) if text or not is_secret_parameter(name)}
    return Metadata(properties=kept) if kept else None


def _checked_size(kek: KekRow) -> KekRow:
    if len(msgspec.json.encode(kek)) > MAX_KEK_BYTES:
        raise InvalidKey(f"A KEK can have at most {MAX_KEK_BYTES:,} bytes, with its properties and description")
    return kek


def _for_audit(kek: KekRow) -> dict[str, Any]:
    """Properties by name alone, since any of them may be a secret."""
    return {
        "kmsType": kek.kms_type,
        "kmsKeyId": kek.kms_key_id,
        "kmsProps": sorted(kek.props),
        "doc": kek.doc,
        "shared": kek.shared,
    }
