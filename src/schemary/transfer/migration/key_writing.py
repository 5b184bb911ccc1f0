"""Carrying out a plan for keys on the target, through the routes that Confluent's DEK registry has too."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from schemary.api.keys import Dek, DekRequest, Kek, KekChange, KekRequest
from schemary.client.keys import KeysClient
from schemary.transfer.migration.keys import KeyPlan, Keys, id_of, named
from schemary.transfer.migration.remote import Remote, prefixed

K = TypeVar("K", Kek, Dek)


def write_keys(target: Remote, plan: KeyPlan, held: Keys) -> None:
    """Nothing is forced, so the target keeps a key that it has seen records need."""
    client = KeysClient(target.client)

    def each(keys: Sequence[K], write: Callable[[K], object]) -> None:
        def job(key: K) -> None:
            with prefixed(f"The target refused {named(key)}"):
                write(key)

        target.fan_out("Copying keys", job, keys)

    def create_kek(kek: Kek) -> None:
        where = kek.name, kek.kms_type, kek.kms_key_id, kek.kms_props
        client.create_kek(KekRequest(*where, kek.doc, kek.shared, kek.deleted, kek.ts))

    def update_kek(kek: Kek) -> None:
        # Schemary keeps a secret that a change leaves out.
        dropped = dict.fromkeys(held.keks[kek.name].secrets, "") if target.native else {}
        client.update_kek(kek.name, KekChange(dropped | (kek.kms_props or {}), kek.doc, kek.shared))

    def rewrap(dek: Dek) -> None:
        body = DekRequest(dek.subject, dek.version, dek.algorithm, dek.encrypted_key_material, dek.deleted)
        client.create_dek(dek.kek_name, dek.subject, body, rewrap=True)

    each(plan.erase_deks, lambda dek: client.delete_dek(*id_of(dek)))
    each(plan.erase_deks, lambda dek: client.delete_dek(*id_of(dek), permanent=True))
    each(plan.add_keks, create_kek)
    each(plan.undelete_keks, lambda kek: client.undelete_kek(kek.name))
    each(plan.update_keks, update_kek)
    each(plan.add_deks, client.import_dek)
    each(plan.rewrap_deks, rewrap)
    each(plan.undelete_deks, lambda dek: client.undelete_dek(*id_of(dek)))
    each(plan.delete_deks, lambda dek: client.delete_dek(*id_of(dek)))
    each([*plan.delete_keks, *plan.erase_keks], lambda kek: client.delete_kek(kek.name))
    each(plan.erase_keks, lambda kek: client.delete_kek(kek.name, permanent=True))
