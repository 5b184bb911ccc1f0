"""Lists of keys, each cut down to what the caller may see."""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from schemary.api.keys import KeyListing
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import grants, keks
from schemary.registry.keys.rows import BY_KEK, BY_SUBJECT, DekRow, KekRow
from schemary.registry.security import access


def kek_names(tx: Transaction, prefixes: Sequence[str], *, deleted: bool) -> list[str]:
    """With `prefixes`, those that have a DEK for a subject which begins so."""

    def is_listed(kek: KekRow) -> bool:
        if not prefixes:
            return (deleted or not kek.deleted) and _is_visible(tx, kek.name)
        return any(subject.startswith(tuple(prefixes)) for subject in _subjects(tx, kek.name, deleted=deleted))

    return sorted(kek.name for kek in tx.state.rows(KekRow).values() if is_listed(kek))


def subjects(tx: Transaction, kek: str, *, deleted: bool) -> list[str]:
    keks.get(tx, kek, deleted=deleted)
    return sorted(_subjects(tx, kek, deleted=deleted))


def everything(tx: Transaction, names: Collection[str], of: Collection[str], *, secrets: bool) -> KeyListing:
    """The KEKs of these `names`, and their DEKs `of` these subjects. With none given, all."""
    state = tx.state
    chosen = {name: kek for name in names or state.rows(KekRow) if (kek := state.get(KekRow, name))}
    index, keys = (BY_SUBJECT, of) if of else (BY_KEK, chosen)
    deks = [dek for key in keys for dek in state.find(index, key) if dek.kek in chosen]
    readable = [dek for dek in deks if grants.may_get_deks(tx, dek.kek, dek.subject)]
    is_client = bool(names) and (tx.caller.unrestricted or access.allows_some(state, tx.caller, "describe"))
    shown = [
        kek
        for name, kek in sorted(chosen.items())
        if _is_visible(tx, name) or (is_client and not grants.is_denied(tx, "describe", name))
    ]
    whole = {kek.name for kek in shown if not grants.withheld_props(tx, kek, secrets=secrets)}
    # To anyone else, a count would tell which subjects and KEKs exist.
    counted = {name for name in chosen if tx.may("read") or grants.may(tx, "describe", name)}
    return KeyListing(
        [kek.body(grants.shown_props(tx, kek, secrets=secrets)) for kek in shown],
        [dek.body() for dek in sorted(readable, key=attrgetter("kek", "subject", "algorithm", "version"))],
        hidden_keks=len(counted - whole),
        hidden_deks=sum(dek.kek in counted for dek in deks) - sum(dek.kek in counted for dek in readable),
    )


def _is_visible(tx: Transaction, kek: str) -> bool:
    return grants.may(tx, "describe", kek) or bool(_subjects(tx, kek, deleted=True))


def _subjects(tx: Transaction, kek: str, *, deleted: bool) -> set[str]:
    deks: Iterable[DekRow] = () if grants.is_denied(tx, "describe", kek) else tx.state.find(BY_KEK, kek)
    return {name for name in {dek.subject for dek in deks if deleted or not dek.deleted} if tx.may("describe", name)}
