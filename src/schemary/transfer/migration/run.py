"""A migration from beginning to end. It prints nothing, and needs no terminal.

Each round reads both sides and writes the difference, and a migration is under way for as long as the target's default
context is in IMPORT mode. A plain run only adds and overwrites. Following, and the run that finishes it, also *mirror*:
they take from the target what was copied from the source and is deleted there.
"""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from schemary.client.errors import Unavailable, Unreachable
from schemary.errors import SchemaryError
from schemary.model import names
from schemary.transfer.migration import fitting, modes
from schemary.transfer.migration.continuity import age_of, require_same_source
from schemary.transfer.migration.keys import Mirroring, key_conflicts, places_in
from schemary.transfer.migration.ledger import Ledger
from schemary.transfer.migration.outcome import (
    Changes,
    Outcome,
    missing,
    notes_on,
    require_whole,
    spared_key_notes,
    spared_note,
)
from schemary.transfer.migration.plan import (
    Deletions,
    Plan,
    conflicts,
    faults,
    items_of,
    own_aliases,
    pin_references,
    pin_settings,
    planned,
)
from schemary.transfer.migration.remote import Remote, prefixed
from schemary.transfer.migration.snapshot import IMPORT, Key, MigrationError, Snapshot, require_none
from schemary.transfer.migration.writing import Writer
from schemary.transfer.progress import Progress

_ROUNDS = 4
"""A source that is written to during one round needs another."""


class Source(Protocol):
    name: str
    """Holds no secret."""

    def read(self) -> Snapshot: ...

    def lacks(self, key: Key) -> bool:
        """Whether a version that `read` left out is surely gone."""


@dataclass
class _Round:
    read: Snapshot
    """The source as it was read."""
    source: Snapshot
    """The part of it that is copied."""
    target: Snapshot
    deleted: Deletions
    plan: Plan


class Migration:
    def __init__(
        self,
        source: Source,
        target: Remote,
        progress: Progress,
        *,
        exclude: Collection[str] = (),
        allow_partial: bool = False,
        permanent_deletes: bool = False,
    ) -> None:
        self._source, self._target, self._exclude = source, target, exclude
        self._allow_partial, self._permanent_deletes = allow_partial, permanent_deletes
        self._writer, self._ledger = Writer(target, source.name, progress), Ledger(target, source.name)
        self._seen: set[Key] = set()
        self._is_following = False

    def dry_run(self, *, follow: bool, finish: bool) -> Outcome:
        now = self._compare(self._source.read(), mirror=follow or (finish and self._target.importing()))
        changes = Changes(modes=len(self._mode_changes(now))).add(now.plan)
        return _outcome(now, changes, compared=False)

    def run(self, *, finish: bool) -> Outcome:
        """Copy, compare, and open the target."""
        mirror, changes = finish and self._target.importing(), Changes()
        now = self._compare(self._source.read(), mirror=mirror)
        changes.modes = len(self._mode_changes(now))
        spared_keys = spared_key_notes(now.plan, now.source)
        if now.plan:
            try:
                now = self._converge(now, changes, mirror=mirror)
            except SchemaryError as error:
                raise MigrationError(
                    f"{error}\nThe migration is not complete, and the target may still be in IMPORT mode. "
                    "Run it again to go on."
                ) from error
        if self._mode_changes(now):
            self._writer.set_modes(self._final_modes(now), now.target.modes)
            now.target = self._read_target(now.source)
            require_none("The target did not take these modes", map(names.describe, self._mode_changes(now)))
        self._ledger.clear()
        now.source.notes += spared_keys
        return _outcome(now, changes, compared=True)

    def follow(self, seconds: float, copied: Callable[[Changes], None], say: Callable[[str], None]) -> None:
        """Return once another process has finished the migration."""
        self._is_following = True
        now = self._compare(self._source.read(), mirror=True)
        self._enter_import_mode(now, now.source.scopes)
        self._write(now, mirror=True)
        said: set[str] = set()
        _say_new(now, said, say)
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
                _say_new(now, said, say)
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
        read = self._source.read()
        if read == last.read and not last.plan:
            return last
        now = self._compare(read, mirror=True, written=last.source if read == last.read else None)
        _require_progress(last, now)
        if self._target.importing():
            self._write(now, mirror=True)
            if now.plan:
                copied(Changes().add(now.plan))
        return now

    def _converge(self, now: _Round, changes: Changes, *, mirror: bool) -> _Round:
        for _ in range(_ROUNDS):
            self._write(now, mirror=mirror)
            changes.add(now.plan)
            last, now = now, self._compare(self._source.read(), mirror=mirror, written=now.source)
            if not now.plan:
                return now
            _require_progress(last, now)
        raise MigrationError("The source keeps changing. Use --follow, stop its writers, and then use --finish.")

    def _write(self, now: _Round, *, mirror: bool) -> None:
        """The ledger learns of an item before it is copied, and forgets it only after it is deleted."""
        if now.plan:
            self._enter_import_mode(now, now.plan.subjects | now.plan.configs.keys())
        items = items_of(now.source) | age_of(now.read) if mirror else {}
        self._ledger.add(items)
        self._writer.carry_out(now.plan, now.source, now.target)
        if mirror and not now.source.unreadable:
            self._ledger.keep_only(items)

    def _enter_import_mode(self, now: _Round, subjects: Collection[str]) -> None:
        scopes = modes.import_scopes(now.source, now.target, subjects)
        own = modes.displaced(now.target, scopes)
        if not self._ledger.is_stored:
            modes.require_no_read_only(now.source, own)
        self._ledger.displace(own)
        self._writer.set_modes(dict.fromkeys(scopes, IMPORT), now.target.modes)

    def _final_modes(self, now: _Round) -> dict[str, str | None]:
        return modes.final_modes(now.source, now.target, self._ledger.displaced_modes)

    def _mode_changes(self, now: _Round) -> list[str]:
        return modes.differing(now.target, self._final_modes(now))

    def _read_target(self, source: Snapshot) -> Snapshot:
        scopes = {*source.scopes, *map(names.qualify, source.highest_ids), *self._ledger.displaced_modes}
        target = self._target.read_as_target(scopes | self._ledger.scopes, self._source.name)
        self._ledger.load(target)
        keks, places = places_in({*source.keys.items, *self._ledger.items})
        with prefixed(f"Cannot read {self._target.name}"):
            target.keys = self._target.keys(keks, places)
        return target

    def _compare(self, read: Snapshot, *, mirror: bool, written: Snapshot | None = None) -> _Round:
        """`written` is the source as it was copied a moment ago, if it was."""
        source = read.without(self._exclude)
        target = self._read_target(source)
        if source.revision and source.revision == target.revision:
            raise MigrationError("The source and the target are the same registry.")
        gone = self._gone(read, target) if mirror else set()
        erased = gone if self._permanent_deletes else set()
        self._fit(source, target, erased)
        if written is None or source.versions != written.versions:
            require_none("These versions cannot be copied. Mend them, or leave them out with --exclude", faults(source))
        is_reused = bool(gone - erased) and not gone.isdisjoint(source.versions)
        require_none(
            "The target does not hold what it was given" if written else "The registries clash",
            conflicts(source, target, erased),
            "To repeat the source's permanent deletes, give --permanent-deletes." if is_reused else "",
        )
        if not self._allow_partial:
            require_whole(missing(source))
        items = self._deleted_items(read, source) if mirror else set()
        deleted = Deletions(erased, gone - erased, items, self._mirroring(source, items) if mirror else Mirroring())
        require_none("The registries clash", key_conflicts(source.keys, target.keys, deleted.keys))
        plan = planned(source, target, deleted, exact=self._target.native is not None)
        require_none("The registries clash", own_aliases(source, plan))
        if plan and deleted.items:
            # Settings are read last, so they may come from a registry that took the source's place during the read.
            self._gone(self._source.read(), target)
        if not self._target.native:
            self._limit_reservations(plan, written)
            if newer := self._with_reserved_id(plan, source):
                return self._compare(newer, mirror=mirror, written=written)
        return _Round(read, source, target, deleted, plan)

    def _limit_reservations(self, plan: Plan, written: Snapshot | None) -> None:
        """At another product, raising the counter uses the highest ID up."""
        if self._is_following:
            # A target in IMPORT mode gives out no IDs, so this is left to the run that opens it.
            plan.highest_ids = {}
        elif written:
            # It need not say how high its counter is.
            plan.highest_ids = {c: id for c, id in plan.highest_ids.items() if id > written.highest_ids.get(c, 0)}

    def _with_reserved_id(self, plan: Plan, source: Snapshot) -> Snapshot | None:
        """The source anew, if an ID that seemed deleted was only given out after its versions had been listed."""
        unused = plan.highest_ids.items() - {entry.context_id for entry in source.versions.values()}
        if not unused:
            return None
        read = self._source.read()
        is_used = any(entry.context_id in unused for entry in read.without(self._exclude).versions.values())
        return read if is_used else None

    def _fit(self, source: Snapshot, target: Snapshot, erased: Collection[Key]) -> None:
        origin = self._source if isinstance(self._source, Remote) else None
        if source.rows is None or target.rows is None:
            fitting.fit_to_confluents_api(source, origin, self._exclude)
        else:
            fitting.fit_global_ids(source, target, erased)
        fitting.fit_keys(source, target)
        pin_references(source)
        if source.revision is not None and not self._target.native:
            pin_settings(source)

    def _gone(self, source: Snapshot, target: Snapshot) -> set[Key]:
        """The copied versions that the source has permanently deleted. Refuses a source that has lost them instead."""
        copied = {key for key in target.versions.keys() & (target.copied | self._seen) if key[0] not in self._exclude}
        gone = []
        for key in sorted(copied):
            entry = source.versions.get(key)
            if self._source.lacks(key) if entry is None else entry.id != target.versions[key].id:
                gone.append(target.versions[key])
        require_same_source(source, self._ledger.items, copied, gone, erasing=self._permanent_deletes)
        self._seen.update(source.versions)
        return {entry.key for entry in gone}

    def _mirroring(self, source: Snapshot, gone: Collection[str]) -> Mirroring:
        """Only Schemary shows that it has not lost what it lacks, so no other source has a key erased."""
        erasing = self._permanent_deletes and source.epoch is not None
        return Mirroring(gone if source.keys.dek_registry == "read" else (), erasing=erasing, rewraps=True)

    def _deleted_items(self, read: Snapshot, source: Snapshot) -> set[str]:
        if source.unreadable:
            return set()
        # What is excluded or left behind is still at the source.
        return self._ledger.items.keys() - items_of(read).keys() - items_of(source).keys()


def _require_progress(last: _Round, now: _Round) -> None:
    if now.plan and now.source == last.source and now.plan == last.plan:
        require_none("After copying, the target still differs from the source", now.plan.differences())


def _say_new(now: _Round, said: set[str], say: Callable[[str], None]) -> None:
    texts = [*now.source.notes, *(f"Not copied: {each}." for each in missing(now.source))]
    if spared := [entry.key for entry in now.plan.soft_delete if entry.key in now.deleted.spared]:
        texts.append(spared_note(spared))
    texts += spared_key_notes(now.plan, now.source)
    for text in texts:
        if text not in said:
            say(text)
    said.update(texts)


def _outcome(now: _Round, changes: Changes, *, compared: bool) -> Outcome:
    source, notes = now.source, notes_on(now.source, now.target, now.plan, now.deleted.spared)
    verified = compared and not missing(source)
    return Outcome(len(source.subjects), len(source.versions), changes, verified, notes, missing(source))
