"""Cutting a source down to what the target can be given. Whatever is cut is named in `left_behind`."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from schemary.client.errors import NotFound
from schemary.formats.table import RECORD_FORMATS
from schemary.model.contracts import RuleSet, rules_in
from schemary.transfer.migration.keys import Keys
from schemary.transfer.migration.remote import Remote, prefixed
from schemary.transfer.migration.snapshot import Key, Snapshot
from schemary.transfer.unportable import some_of


def fit_to_confluents_api(source: Snapshot, origin: Remote | None, exclude: Collection[str]) -> None:
    """For when either side is not a Schemary that can exchange rows. `origin` is None for a topic or a dump."""
    others = sorted({entry.subject for entry in source.versions.values() if entry.format not in RECORD_FORMATS})
    kinds = {"versions in other formats": others}
    if origin and origin.native:
        with prefixed(f"Cannot read {origin.name}"), suppress(NotFound):
            kinds = origin.native.unportable()
    subjects = source.subjects
    for row in (source.rows or {}).values():
        if row.subject not in subjects and not row.add_only:
            kinds.setdefault(f"'{row.table}' rows outside the copied subjects", []).append(row.key)
    for kind, holders in kinds.items():
        if chosen := [name or "the default context" for name in holders if name not in exclude]:
            source.left_behind.append(f"{kind} ({some_of(chosen)})")
    source.versions = {
        key: replace(entry, details=None) if entry.details else entry
        for key, entry in source.versions.items()
        if entry.format in RECORD_FORMATS and not (entry.details and entry.details.invalid)
    }
    source.rows, source.highest_global_ids = None, {}


def fit_global_ids(source: Snapshot, target: Snapshot, gone: Collection[Key]) -> None:
    """Comments, branches and the like hang on global IDs, so a subject that cannot keep its own goes without them."""
    held = {key: entry for key, entry in target.versions.items() if entry.details and key not in gone}
    global_ids = {key: entry.details.global_id for key, entry in held.items() if entry.details}
    holders = {(held[key].context_id[0], global_id): key for key, global_id in global_ids.items()}
    misfits = set()
    for key, entry in source.versions.items():
        if entry.details:
            wanted = entry.details.global_id
            if global_ids.get(key, wanted) != wanted or holders.get((entry.context_id[0], wanted), key) != key:
                misfits.add(entry.subject)
    if not misfits:
        return
    source.left_behind.append(
        f"the global IDs of {some_of(sorted(misfits))}, which are other ones at the target, "
        "and with them all that those subjects have beyond Confluent's API"
    )
    source.versions |= {k: replace(entry, details=None) for k, entry in source.versions.items() if k[0] in misfits}
    source.rows = {key: row for key, row in (source.rows or {}).items() if row.subject not in misfits}


def fit_keys(source: Snapshot, target: Snapshot) -> None:
    """Records that were encrypted cannot be read without the keys in their registry's DEK registry."""
    if source.keys.keks and target.keys.dek_registry == "absent":
        keks = some_of(sorted(source.keys.keks))
        source.left_behind.append(f"the encryption keys under the KEKs {keks}, since the target has no DEK registry")
        source.keys = Keys()
    elif source.keys.dek_registry == "unknown" and (subjects := _encrypting(source)):
        source.left_behind.append(
            f"the encryption keys for the rules of {some_of(subjects)}, "
            "which need the registry's URL or its topic of keys (--keys-topic), and a user who may read them"
        )


def _encrypting(source: Snapshot) -> list[str]:
    rule_sets = [(entry.subject, entry.rule_set) for entry in source.versions.values()]
    for scope, config in source.configs.items():
        rule_sets += [(scope or "the registry", value) for value in config.values() if isinstance(value, RuleSet)]
    rules = ((name, rule) for name, rule_set in rule_sets if rule_set for rule in rules_in(rule_set))
    return sorted({name for name, rule in rules if (rule.type or "").upper().startswith("ENCRYPT")})
