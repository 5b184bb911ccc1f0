"""A migration from beginning to end.

Nothing is kept between runs. Each round reads both sides and writes the difference, and a migration is under way for
as long as the target's default context is in IMPORT mode.
"""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from schemary.client.errors import Unavailable, Unreachable
from schemary.errors import SchemaryError
from schemary.model import names
from schemary.model.inheritance import DEFAULT_MODE
from schemary.transfer.migration.plan import Plan, conflicts, faults, pin_references, pin_settings, planned
from schemary.transfer.migration.remote import Remote
from schemary.transfer.migration.snapshot import ROOT_SCOPES, Key, MigrationError, Snapshot
from schemary.transfer.migration.writing import IMPORT, Writer
from schemary.transfer.progress import Progress
from schemary.transfer.unportable import some_of

_ROUNDS = 4
"""A source that is written to during one round needs another."""
_LINES_SHOWN = 20


class Source(Protocol):
    name: str
    """Holds no secret."""

    def read(self) -> Snapshot: ...

    def lacks(self, key: Key) -> bool:
        """Whether a version that `read` left out is surely gone."""


class Changes(Struct):
    versions_copied: int = 0
    versions_soft_deleted: int = 0
    versions_erased: int = 0
    configs: int = 0
    modes: int = 0
    associations: int = 0
    id_counters: int = 0

    def add(self, plan: Plan) -> "Changes":
        self.versions_copied += len(plan.add)
        self.versions_soft_deleted += len(plan.soft_delete)
        self.versions_erased += len(plan.erase)
        self.configs += len(plan.configs)
        self.associations += len(plan.associate) + len(plan.dissociate)
        self.id_counters += len(plan.highest_ids)
        return self


class Outcome(Struct):
    subjects: int
    versions: int
    changes: Changes
    verified: bool
    notes: list[str]


@dataclass
class _Round:
    source: Snapshot
    target: Snapshot
    plan: Plan


class Migration:
    def __init__(self, source: Source, target: Remote, progress: Progress, *, exclude: Collection[str] = ()) -> None:
        self._source, self._target, self._exclude = source, target, exclude
        self._writer = Writer(target, source.name, progress)
        self._seen: set[Key] = set()

    def dry_run(self, *, follow: bool, finish: bool) -> Outcome:
        now = self._compare(self._read(), erasing=follow or (finish and self._target.importing()))
        changes = Changes(modes=len(_mode_changes(now))).add(now.plan)
        return _outcome(now, changes, verified=False)

    def run(self, *, finish: bool) -> Outcome:
        """Copy, compare, and open the target. Only the end of a followed migration erases anything."""
        erasing, changes = finish and self._target.importing(), Changes()
        now = self._compare(self._read(), erasing=erasing)
        changes.modes = len(_mode_changes(now))
        if now.plan:
            try:
                now = self._converge(now, changes, erasing=erasing)
            except SchemaryError as error:
                raise MigrationError(
                    f"{error}\nThe migration is not complete, and the target may still be in IMPORT mode. "
                    "Run it again to go on."
                ) from error
        if _mode_changes(now):
            self._writer.set_modes(_final_modes(now), now.target.modes)
            now.target = self._read_target(now.source)
            require_none("The target did not take these modes", map(names.describe, _mode_changes(now)))
        return _outcome(now, changes, verified=True)

    def follow(self, seconds: float, copied: Callable[[Changes], None], say: Callable[[str], None]) -> None:
        """Return once another process has finished the migration."""
        now = self._compare(self._read(), erasing=True)
        self._writer.enter_import_mode(now.source, now.target, now.source.scopes)
        self._writer.carry_out(now.plan, now.source, now.target)
        for note in now.source.notes:
            say(note)
        copied(Changes().add(now.plan))
        trouble, spent = None, 0.0
        while True:
            # A large source is left in peace for at least half of the time.
            time.sleep(max(seconds, spent))
            began = time.monotonic()
            try:
                if not self._target.importing():
                    return
                now = self._keep_up(now, copied)
                trouble = None
            except (Unreachable, Unavailable) as error:
                if str(error) != trouble:
                    say(f"{error} Trying again.")
                trouble = str(error)
            except SchemaryError:
                if self._target.importing():
                    raise
                return
            spent = 0 if trouble else time.monotonic() - began

    def _keep_up(self, last: _Round, copied: Callable[[Changes], None]) -> _Round:
        source = self._read()
        if source == last.source:
            return last
        now = self._compare(source, erasing=True)
        if now.plan and self._target.importing():
            self._write(now)
            copied(Changes().add(now.plan))
        return now

    def _converge(self, now: _Round, changes: Changes, *, erasing: bool) -> _Round:
        for _ in range(_ROUNDS):
            self._write(now)
            changes.add(now.plan)
            last, now = now, self._compare(self._read(), erasing=erasing, written=now.source)
            if not now.plan:
                return now
            if now.source == last.source and now.plan == last.plan:
                require_none("After copying, the target still differs from the source", now.plan.differences())
        raise MigrationError("The source keeps changing. Use --follow, stop its writers, and then use --finish.")

    def _write(self, now: _Round) -> None:
        self._writer.enter_import_mode(now.source, now.target, now.plan.subjects | now.plan.configs.keys())
        self._writer.carry_out(now.plan, now.source, now.target)

    def _read(self) -> Snapshot:
        source = self._source.read().without(self._exclude)
        pin_references(source)
        if source.revision is not None and not self._target.native:
            pin_settings(source)
        return source

    def _read_target(self, source: Snapshot) -> Snapshot:
        scopes = source.scopes | set(map(names.qualify, source.highest_ids))
        return self._target.snapshot(scopes=scopes, copied_from=self._source.name)

    def _compare(self, source: Snapshot, *, erasing: bool, written: Snapshot | None = None) -> _Round:
        """`written` is the source as it was copied a moment ago, if it was."""
        if written is None or source.versions != written.versions:
            require_none("These versions cannot be copied. Mend them, or leave them out with --exclude", faults(source))
        target = self._read_target(source)
        if source.revision and source.revision == target.revision:
            raise MigrationError("The source and the target are the same registry.")
        gone = set()
        if erasing:
            for key in target.versions.keys() & (target.copied | self._seen):
                if key[0] in self._exclude:
                    continue
                entry = source.versions.get(key)
                if self._source.lacks(key) if entry is None else entry.id != target.versions[key].id:
                    gone.add(key)
            self._seen.update(source.versions)
        heading = "The target does not hold what it was given" if written else "The registries clash"
        require_none(heading, conflicts(source, target, gone))
        plan = planned(source, target, gone, exact=self._target.native is not None)
        if written and not self._target.native:
            # Another product need not say how high its counter is.
            plan.highest_ids = {c: id for c, id in plan.highest_ids.items() if id > written.highest_ids.get(c, 0)}
        return _Round(source, target, plan)


def _final_modes(now: _Round) -> dict[str, str | None]:
    scopes = now.source.scopes | set(map(names.qualify, now.source.highest_ids))
    modes = {scope: now.source.modes.get(scope) for scope in scopes}
    return modes | {scope: None for scope in ROOT_SCOPES if modes[scope] in (IMPORT, "FORWARD")}


def _mode_changes(now: _Round) -> list[str]:
    # Another product may show the global mode for a subject that has none.
    unset = (None,) if now.target.revision is not None else (None, DEFAULT_MODE)
    return sorted(
        scope
        for scope, mode in _final_modes(now).items()
        if now.target.modes.get(scope) not in ((mode,) if mode else unset)
    )


def _outcome(now: _Round, changes: Changes, *, verified: bool) -> Outcome:
    source, target = now.source, now.target
    notes, erased = list(source.notes), {entry.key for entry in now.plan.erase}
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
            str(entry) for key, entry in target.versions.items() if key not in source.versions and key not in erased
        ],
    }
    notes += [f"{heading}: {some_of(found)}." for heading, found in findings.items() if found]
    if any(source.modes.get(scope, "").startswith("READONLY") for scope in ROOT_SCOPES):
        notes.append(
            "The source is read-only, and that mode is copied too. "
            "Open the target with `schemary registry mode set --global --mode READWRITE`."
        )
    return Outcome(len(source.subjects), len(source.versions), changes, verified, notes)


def require_none(heading: str, problems: Iterable[str]) -> None:
    if lines := list(problems):
        more = [f"and {len(lines) - _LINES_SHOWN:,} more"] if len(lines) > _LINES_SHOWN else []
        raise MigrationError("\n  ".join((f"{heading}:", *lines[:_LINES_SHOWN], *more)))
