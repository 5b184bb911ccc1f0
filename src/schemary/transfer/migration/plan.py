"""What has to change for the target to hold the source, and what forbids it. No I/O."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from msgspec.structs import replace

from schemary.api.confluent import Association
from schemary.api.transfer import StoredRow
from schemary.errors import SchemaryError
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.table import RECORD_FORMATS
from schemary.model import inheritance, names
from schemary.model.contracts import MAX_NUMBER, Reference, checked_rules, property_of
from schemary.registry.engine.schema_rows import LATEST
from schemary.transfer.migration.keys import KeyPlan, Mirroring, named, planned_keys
from schemary.transfer.migration.snapshot import Config, Entry, Id, Key, MigrationError, Snapshot, same_schema


@dataclass
class Plan:
    dissociate: list[Association]
    erase: list[Entry]
    add: list[Entry]
    soft_delete: list[Entry]
    associate: list[Association]
    configs: dict[str, Config]
    """An empty one is to be deleted."""
    contexts: list[str]
    highest_ids: dict[str, int]
    highest_global_ids: dict[str, int]
    rows: list[StoredRow]
    erase_rows: list[StoredRow]
    keys: KeyPlan

    @property
    def subjects(self) -> set[str]:
        """Those whose versions, associations, DEKs or other rows change."""
        return {
            *(entry.subject for entry in (*self.erase, *self.add, *self.soft_delete)),
            *(row.subject for row in (*self.dissociate, *self.associate)),
            *(row.subject for row in (*self.rows, *self.erase_rows) if row.subject),
            *self.keys.subjects,
        }

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def differences(self) -> Iterator[str]:
        """The plan, as what is wrong with a target that should have needed none."""
        yield from (f"{entry} is missing, or is not as it is at the source" for entry in self.add)
        yield from (f"{entry} is not soft-deleted" for entry in self.soft_delete)
        yield from (f"{entry} is not deleted" for entry in self.erase)
        yield from (f"the config of {names.describe(scope)} differs" for scope in self.configs)
        yield from (f"the association of '{each.subject}' differs" for each in (*self.dissociate, *self.associate))
        yield from (f"context '{context}' is missing" for context in self.contexts)
        yield from (f"IDs up to {id} are not reserved in context '{name}'" for name, id in self.highest_ids.items())
        yield from (f"global IDs are not reserved in context '{name}'" for name in self.highest_global_ids)
        yield from (f"the row {row.table}/{row.key} differs" for row in (*self.rows, *self.erase_rows))
        yield from (f"{named(key)} differs" for key in self.keys)


@dataclass
class Deletions:
    """What the source has deleted of all that was copied from it. Nothing else is ever taken from the target."""

    erased: Collection[Key] = ()
    """Versions whose permanent delete is to be repeated."""
    spared: Collection[Key] = ()
    """Those that are only to be soft-deleted, and keep all that belongs to them."""
    items: Collection[str] = ()
    """Settings, associations and rows, as `items_of` names them."""
    keys: Mirroring = field(default_factory=Mirroring)


def items_of(snapshot: Snapshot) -> dict[str, str]:
    """For the ledger: a name for each thing that can be deleted, apart from versions, with its subject or scope."""
    items = {_setting_item(scope, name): scope for scope, config in snapshot.configs.items() for name in config}
    items |= {_association_item(key): row.subject for key, row in snapshot.associations.items()}
    items |= snapshot.keys.items
    return items | {_row_item(row): row.subject or "" for row in (snapshot.rows or {}).values() if not row.add_only}


def planned(source: Snapshot, target: Snapshot, deleted: Deletions, *, exact: bool) -> Plan:
    """`exact` says that the target shows its settings as it stores them."""
    kept = {key: entry for key, entry in target.versions.items() if key not in deleted.erased}
    held_rows, rows = target.rows or {}, source.rows or {}
    emptied = {subject for subject, _ in deleted.spared} - source.subjects
    plan = Plan(
        dissociate=[
            row
            for key, row in target.associations.items()
            if source.associations.get(key, row) != row or _association_item(key) in deleted.items
        ],
        erase=[target.versions[key] for key in deleted.erased],
        add=[entry for key, entry in source.versions.items() if _is_to_add(entry, kept.get(key))],
        soft_delete=[
            entry
            for key, entry in kept.items()
            if not entry.deleted and (source.versions[key].deleted if key in source.versions else key in deleted.spared)
        ],
        associate=[row for key, row in source.associations.items() if target.associations.get(key) != row],
        configs={},
        contexts=sorted(source.contexts - target.contexts) if exact else [],
        highest_ids=_higher(source.highest_ids, target.highest_ids),
        highest_global_ids=_higher(source.highest_global_ids, target.highest_global_ids),
        rows=[row for key, row in rows.items() if key not in held_rows or (held_rows[key] != row and not row.add_only)],
        erase_rows=[
            row
            for row in held_rows.values()
            if _row_item(row) in deleted.items
            and row.subject not in emptied
            and (row.subject, row.version) not in deleted.spared
        ],
        keys=planned_keys(source.keys, target.keys, deleted.keys),
    )
    # An alias is lifted while its subject is written to, and erasing a subject's last version takes its config.
    rewritten = {subject for subject in plan.subjects if "alias" in target.configs.get(subject, ())}
    rewritten.update(entry.subject for entry in plan.erase)
    for scope in sorted({*source.configs, *target.configs}):
        held = target.configs.get(scope, {})
        own = {n: v for n, v in held.items() if scope in emptied or _setting_item(scope, n) not in deleted.items}
        desired = own | source.configs.get(scope, {})
        if scope in rewritten or not _shows(held, desired, exact=exact):
            plan.configs[scope] = desired
    return plan


def own_aliases(source: Snapshot, plan: Plan) -> Iterator[str]:
    """Each would hide the versions that are copied under its name."""
    for subject in sorted({entry.subject for entry in plan.add}):
        if "alias" in plan.configs.get(subject, ()) and "alias" not in source.configs.get(subject, ()):
            yield f"'{subject}' is an alias at the target, but not at the source"


def conflicts(source: Snapshot, target: Snapshot, gone: Collection[Key]) -> Iterator[str]:
    """Whatever would give an ID or a version a second meaning."""
    held = {entry.context_id: entry for entry in target.versions.values()}
    for (context, id), entry in {entry.context_id: entry for entry in source.versions.values()}.items():
        if (other := held.get((context, id))) and not same_schema(entry, other, source.versions):
            yield f"ID {id} is {entry} at the source, but {other} has it at the target, with {_contrast(entry, other)}"
        elif (
            (context, id) in target.reserved_ids
            and not other
            and target.reserved_ids[context, id] != entry.computed_guid
        ):
            yield f"ID {id} is {entry} at the source, but the target has given it to another schema"
    for key, entry in source.versions.items():
        if (other := target.versions.get(key)) and other.id != entry.id and key not in gone:
            yield f"{entry} has ID {entry.id} at the source, but ID {other.id} at the target"
    documents = {entry.subject for entry in source.versions.values() if entry.format not in RECORD_FORMATS}
    for subject in sorted((source.subjects - documents) & target.other_subjects):
        yield f"'{subject}' holds documents of another format at the target"
    subjects = source.subjects | {subject for subject, _ in gone}
    for place, row in source.associations.items():
        if (taken := target.associations.get(place)) and taken.subject not in subjects:
            yield f"topic '{row.resource_name}' is associated with '{taken.subject}' at the target"


def faults(source: Snapshot) -> Iterator[str]:
    """What the source holds that no registry can be given."""
    first: dict[Id, Entry] = {}
    for entry in source.versions.values():
        if fault := _fault(entry, source.versions, first.setdefault(entry.context_id, entry)):
            yield f"{entry} {fault}"
    for wave in waves(source.versions.values(), keep_order=False)[MAX_REFERENCE_DEPTH + 1 :]:
        yield from (f"{entry} has references nested more than {MAX_REFERENCE_DEPTH} deep" for entry in wave)


def pin_references(source: Snapshot) -> None:
    """Old releases of Confluent stored a reference to `latest` as it came."""
    loose = [entry for entry in source.versions.values() if any(r.version == LATEST for r in entry.references)]
    latest = {e.subject: e.number for _, e in sorted(source.versions.items()) if not e.deleted} if loose else {}
    for entry in loose:
        references = tuple(
            Reference(r.name, r.subject, latest.get(subject, LATEST)) if r.version == LATEST else r
            for r, (subject, _) in zip(entry.references, entry.targets, strict=True)
        )
        source.versions[entry.key] = replace(entry, references=references, guid=None)
        source.notes.append(f"A reference to the latest version is pinned in {entry}, which changes its GUID.")


def pin_settings(source: Snapshot) -> None:
    """Schemary inherits each setting that a config leaves out. Confluent would fall back to its defaults."""
    pinned = {}
    for scope, config in source.configs.items():
        if (settings := inheritance.in_force(source.configs, scope)) != config:
            pinned[scope] = settings
    source.configs.update(pinned)
    if pinned:
        source.notes.append(
            f"Inherited settings are written into {len(pinned):,} of the configs, since the target may not inherit "
            "them. A later change to a context's config will not reach those."
        )


def waves(entries: Iterable[Entry], *, keep_order: bool = True) -> list[list[Entry]]:
    """Each entry in a later wave than what it refers to and, where that allows, than its subject's earlier versions."""
    by_key = {entry.key: entry for entry in entries}
    sorter = TopologicalSorter({key: [k for k in entry.targets if k in by_key] for key, entry in by_key.items()})
    for earlier, later in pairwise(sorted(by_key) if keep_order else ()):
        if earlier[0] == later[0]:
            sorter.add(later, earlier)
    try:
        sorter.prepare()
    except CycleError as error:
        if keep_order:
            return waves(by_key.values(), keep_order=False)
        raise MigrationError(f"The references of {by_key[error.args[1][0]]} form a cycle.") from None
    result = []
    while ready := sorter.get_ready():
        result.append(sorted((by_key[key] for key in ready), key=lambda entry: entry.id))
        sorter.done(*ready)
    return result


def _is_to_add(entry: Entry, held: Entry | None) -> bool:
    if held is None or (held.deleted and not entry.deleted):
        return True
    # A soft delete, which is planned apart, also ends a deprecation.
    return entry.details not in (None, held.details) and held.deleted == entry.deleted


def _higher(wanted: Mapping[str, int], held: Mapping[str, int]) -> dict[str, int]:
    return {context: id for context, id in wanted.items() if id > held.get(context, 0)}


def _setting_item(scope: str, name: str) -> str:
    return f"config/{name}/{scope}"


def _association_item(key: tuple[str, str]) -> str:
    return f"association/{key[1]}/{key[0]}"


def _row_item(row: StoredRow) -> str:
    return f"row/{row.table}/{row.key}"


def _fault(entry: Entry, versions: Mapping[Key, Entry], first: Entry) -> str | None:
    try:
        names.checked_subject(entry.subject)
        checked_rules(entry.rule_set)
    except SchemaryError as error:
        return f"is not valid: {error}"
    if not (entry.text.strip() and 0 <= entry.id <= MAX_NUMBER and 0 < entry.number <= MAX_NUMBER):
        return "has no text, or a number or ID that is out of range"
    if property_of(entry.metadata, "__enc__") == "true":
        return "has encrypted metadata, which only its own registry can read: migrate from that registry's URL"
    if entry.content != first.content:
        return f"shares ID {entry.id} with {first}, but has {_contrast(entry, first)}"
    for subject, number in entry.targets:
        if (subject, number) not in versions:
            return f"refers to version {number} of '{subject}', which is not there"
        if entry.details is None and versions[subject, number].format != entry.format:
            return f"refers to version {number} of '{subject}', which is of another schema type"
    return None


def _contrast(one: Entry, other: Entry) -> str:
    parts = "another text", "another type", "other references", "other metadata", "other rules"
    return " and ".join(part for part, a, b in zip(parts, one.content, other.content, strict=True) if a != b)


def _shows(shown: Config, desired: Config, *, exact: bool) -> bool:
    if not exact and desired and "compatibility" not in desired:
        # Confluent's API fills in the level.
        return {name: value for name, value in shown.items() if name != "compatibility"} == desired
    return shown == desired
