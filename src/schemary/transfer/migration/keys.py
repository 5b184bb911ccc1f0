"""The KEKs and DEKs of a registry, and what has to change for another to hold them. No I/O."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from schemary.api.keys import LOCAL_SECRET, Algorithm, Dek, Kek, fingerprint


class DekId(NamedTuple):
    kek: str
    subject: str
    version: int
    algorithm: Algorithm

    def __str__(self) -> str:
        return f"version {self.version} of the {self.algorithm} DEK of '{self.subject}' under '{self.kek}'"

    def item(self, material_fingerprint: str) -> str:
        """Its name in a ledger. With the fingerprint, so that the target's own key is never taken for a copy."""
        return f"dek/{self.kek}/{self.algorithm}/{self.version}/{material_fingerprint}/{self.subject}"


@dataclass
class Keys:
    keks: dict[str, Kek] = field(default_factory=dict)
    deks: dict[DekId, Dek] = field(default_factory=dict)
    dek_registry: Literal["read", "absent", "unknown"] = "unknown"

    @classmethod
    def of(cls, keks: Iterable[Kek], deks: Iterable[Dek]) -> "Keys":
        return cls({kek.name: kek for kek in keks}, {id_of(dek): dek for dek in deks}, "read")

    def without(self, subjects: Collection[str]) -> "Keys":
        deks = {id: dek for id, dek in self.deks.items() if id.subject not in subjects}
        return Keys(self.keks, deks, self.dek_registry)

    @property
    def items(self) -> dict[str, str]:
        """For the ledger, each with its subject."""
        return {_kek_item(name): "" for name in self.keks} | {_dek_item(dek): dek.subject for dek in self.deks.values()}


@dataclass
class KeyPlan:
    """In the order in which it is carried out."""

    erase_deks: list[Dek] = field(default_factory=list)
    add_keks: list[Kek] = field(default_factory=list)
    undelete_keks: list[Kek] = field(default_factory=list)
    update_keks: list[Kek] = field(default_factory=list)
    add_deks: list[Dek] = field(default_factory=list)
    rewrap_deks: list[Dek] = field(default_factory=list)
    undelete_deks: list[Dek] = field(default_factory=list)
    delete_deks: list[Dek] = field(default_factory=list)
    delete_keks: list[Kek] = field(default_factory=list)
    erase_keks: list[Kek] = field(default_factory=list)

    def __iter__(self) -> Iterator[Kek | Dek]:
        return (key for keys in vars(self).values() for key in keys)

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))

    @property
    def subjects(self) -> set[str]:
        return {key.subject for key in self if isinstance(key, Dek)}


class Mirroring(NamedTuple):
    """How far the target is only a copy."""

    gone: Collection[str] = ()
    """The items of the copied keys that the source has permanently deleted."""
    erasing: bool = False
    """Whether those are erased, and not only soft-deleted."""
    rewraps: bool = False
    """Whether a DEK's wrapping follows the source's."""
    is_partial: bool = False
    """The source is only some subjects' keys, so a KEK at the target may serve others too."""


def id_of(dek: Dek) -> DekId:
    return DekId(dek.kek_name, dek.subject, dek.version, dek.algorithm)


def named(key: Kek | Dek) -> str:
    return f"the KEK '{key.name}'" if isinstance(key, Kek) else str(id_of(key))


def places_in(items: Collection[str]) -> tuple[set[str], set[tuple[str, str]]]:
    """The KEKs that these items name, and each KEK and subject of their DEKs."""
    parts = [item.split("/", 5) for item in items if item.startswith(("kek/", "dek/"))]
    return {part[1] for part in parts}, {(part[1], part[5]) for part in parts if part[0] == "dek"}


def key_conflicts(source: Keys, target: Keys, mirroring: Mirroring) -> Iterator[str]:
    """Whatever would make the records of one side unreadable."""
    for name, kek in source.keks.items():
        if (held := target.keks.get(name)) is None:
            continue
        if (held.kms_type, held.kms_key_id) != (kek.kms_type, kek.kms_key_id):
            yield f"{named(kek)} is {_kms_key(kek)} at the source, but {_kms_key(held)} at the target"
        # Not even a copy's is replaced: the source may have lost its own.
        elif (secret := _props(held).get(LOCAL_SECRET)) != _props(kek).get(LOCAL_SECRET) and (
            secret or not _is_copy(held, kek)
        ):
            yield f"{named(kek)} has another secret at the target"
    for id, dek in source.deks.items():
        other = target.deks.get(id)
        if other and other.encrypted_key_material != dek.encrypted_key_material:
            is_replaced = mirroring.erasing and _is_gone(other, source, mirroring)
            if not (is_replaced or (mirroring.rewraps and _is_copy(other, dek))):
                yield f"{id} has other key material at the target"


def planned_keys(source: Keys, target: Keys, mirroring: Mirroring) -> KeyPlan:
    """For keys that do not conflict."""
    plan, kept = KeyPlan(), dict(target.deks)
    for id, dek in target.deks.items():
        if _is_gone(dek, source, mirroring):
            if mirroring.erasing:
                plan.erase_deks.append(kept.pop(id))
            elif not dek.deleted:
                plan.delete_deks.append(dek)
    for id, dek in source.deks.items():
        if (held := kept.get(id)) is None:
            plan.add_deks.append(dek)
        elif held.encrypted_key_material != dek.encrypted_key_material:
            plan.rewrap_deks.append(dek)
        elif held.deleted != dek.deleted:
            (plan.delete_deks if dek.deleted else plan.undelete_deks).append(dek)
    _plan_keks(plan, source, target, mirroring, wrapping={id.kek for id in kept})
    return plan


def _plan_keks(plan: KeyPlan, source: Keys, target: Keys, mirroring: Mirroring, *, wrapping: Collection[str]) -> None:
    for name, kek in source.keks.items():
        if (held := target.keks.get(name)) is None:
            plan.add_keks.append(kek)
            continue
        if held.deleted and not kek.deleted:
            plan.undelete_keks.append(kek)
        elif kek.deleted and not held.deleted and not mirroring.is_partial:
            plan.delete_keks.append(kek)
        differs = (_props(held), held.doc, held.shared) != (_props(kek), kek.doc, kek.shared)
        if differs and not kek.deleted and (_is_copy(held, kek) or not mirroring.is_partial):
            plan.update_keks.append(kek)
    for name, kek in target.keks.items():
        if name not in source.keks and _kek_item(name) in mirroring.gone:
            if mirroring.erasing and name not in wrapping:
                plan.erase_keks.append(kek)
            elif not kek.deleted:
                plan.delete_keks.append(kek)


def _is_gone(held: Dek, source: Keys, mirroring: Mirroring) -> bool:
    """One that was only rewrapped has another item, and is not."""
    now = source.deks.get(id_of(held))
    return _dek_item(held) in mirroring.gone and not (
        now and (_is_copy(held, now) or _dek_item(now) == _dek_item(held))
    )


def _is_copy(held: Kek | Dek, key: Kek | Dek) -> bool:
    """Schemary keeps the time at which a key was made, through every copy and change."""
    return key.ts is not None and held.ts == key.ts


def _props(kek: Kek) -> dict[str, str]:
    return {name: value for name, value in (kek.kms_props or {}).items() if value}


def _kms_key(kek: Kek) -> str:
    return f"{kek.kms_type}://{kek.kms_key_id}"


def _kek_item(name: str) -> str:
    return f"kek/{name}"


def _dek_item(dek: Dek) -> str:
    return id_of(dek).item(fingerprint(dek.encrypted_key_material or ""))
