"""What a migration reports."""

from collections.abc import Collection

from msgspec import Struct

from schemary.model import names
from schemary.model.inheritance import DEFAULT_LEVEL, DEFAULT_MODE
from schemary.transfer.migration.keys import id_of, named
from schemary.transfer.migration.plan import Plan
from schemary.transfer.migration.snapshot import IMPORT, ROOT_SCOPES, Key, Snapshot, require_none
from schemary.transfer.unportable import some_of


class Changes(Struct):
    versions_copied: int = 0
    versions_soft_deleted: int = 0
    versions_erased: int = 0
    configs: int = 0
    modes: int = 0
    associations: int = 0
    id_counters: int = 0
    keys: int = 0
    other_rows: int = 0

    def add(self, plan: Plan) -> "Changes":
        self.versions_copied += len(plan.add)
        self.versions_soft_deleted += len(plan.soft_delete)
        self.versions_erased += len(plan.erase)
        self.configs += len(plan.configs)
        self.associations += len(plan.associate) + len(plan.dissociate)
        self.id_counters += len(plan.highest_ids.keys() | plan.highest_global_ids.keys())
        self.other_rows += len(plan.rows) + len(plan.erase_rows)
        self.keys += len(plan.keys)
        return self


class Outcome(Struct):
    subjects: int
    versions: int
    changes: Changes
    verified: bool
    """The target was read again and holds the whole source, apart from the subjects that were excluded by name."""
    notes: list[str]
    left_behind: list[str] = []


def missing(source: Snapshot) -> list[str]:
    return [*source.unreadable, *source.left_behind]


def require_whole(left_behind: list[str]) -> None:
    require_none(
        "The copy would not be whole. These would be left behind",
        left_behind,
        "To copy the rest all the same, give --allow-partial.",
    )


def spared_note(keys: Collection[Key]) -> str:
    versions = some_of([f"version {number} of '{subject}'" for subject, number in sorted(keys)])
    return f"Permanently deleted at the source, and without --permanent-deletes only soft-deleted here: {versions}."


def spared_key_notes(plan: Plan, source: Snapshot) -> list[str]:
    spared = [named(dek) for dek in plan.keys.delete_deks if id_of(dek) not in source.keys.deks]
    return [f"Permanently deleted at the source, and only soft-deleted here: {some_of(spared)}."] if spared else []


def notes_on(source: Snapshot, target: Snapshot, plan: Plan, spared: Collection[Key]) -> list[str]:
    notes, explained = list(source.notes), {*spared, *(entry.key for entry in plan.erase)}
    pairs = [(entry, target.versions[key]) for key, entry in source.versions.items() if key in target.versions]
    findings = {
        "Printed differently at the target, so with another GUID": [
            str(ours) for ours, theirs in pairs if ours.text != theirs.text
        ],
        "With another GUID at the target": [
            str(ours)
            for ours, theirs in pairs
            if ours.text == theirs.text and ours.guid and theirs.guid not in (None, ours.guid)
        ],
        "Only at the target, and left there": [
            str(entry) for key, entry in target.versions.items() if key not in source.versions and key not in explained
        ],
        "Set only at the target, and left so": _own_settings(source, target, plan),
    }
    notes += [f"{heading}: {some_of(found)}." for heading, found in findings.items() if found]
    if spared:
        notes.append(spared_note(spared))
    if any(source.modes.get(scope, "").startswith("READONLY") for scope in ROOT_SCOPES):
        notes.append(
            "The source is read-only, and that mode is copied too. "
            "Open the target with `schemary registry mode set --global --mode READWRITE`."
        )
    return notes


def _own_settings(source: Snapshot, target: Snapshot, plan: Plan) -> list[str]:
    found = []
    for scope in sorted(source.scopes):
        for name, value in plan.configs.get(scope, target.configs.get(scope, {})).items():
            if name not in source.configs.get(scope, ()) and value != DEFAULT_LEVEL:
                found.append(f"{value if name == 'compatibility' else name} for {names.describe(scope)}")
        if scope not in source.modes and (mode := target.modes.get(scope)) not in (None, DEFAULT_MODE, IMPORT):
            found.append(f"{mode} for {names.describe(scope)}")
    return found
