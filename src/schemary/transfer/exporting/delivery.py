"""Bringing a shipment to the target. It reads only what the shipment touches, and every step can be repeated."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace

from schemary.api.exporters import PERMANENT_DELETES
from schemary.client.errors import Denied, NotFound, optional
from schemary.model import names
from schemary.transfer.exporting.shipment import Shipment
from schemary.transfer.migration.keys import KeyPlan, Mirroring, key_conflicts, named, places_in
from schemary.transfer.migration.plan import Deletions, Plan, conflicts, faults, own_aliases, planned
from schemary.transfer.migration.remote import Remote, prefixed
from schemary.transfer.migration.snapshot import IMPORT, Entry, Id, Key, Snapshot, require_none, scope_named
from schemary.transfer.migration.writing import Writer

_CLASH = "The registries clash"


class Delivery:
    def __init__(self, target: Remote, source_name: str, *, permanent_deletes: bool) -> None:
        self._target, self._permanent_deletes = target, permanent_deletes
        self._writer = Writer(target, source_name, _no_progress)
        self._listed: dict[str, dict[int, bool]] = {}
        self._keys = Mirroring()

    def deliver(self, shipment: Shipment, last_copy: Key | None) -> Key | None:
        """Write the difference and read it back. Returns what is now the last copy."""
        with prefixed("Cannot read the target"):
            self._keys = Mirroring(shipment.erased_keys, self._permanent_deletes, rewraps=True, is_partial=True)
            keyed = {subject for _, subject in places_in(shipment.erased_keys)[1]}
            self._list({subject for subject, _ in shipment.versions} | {key[0] for key, _ in shipment.erased} | keyed)
            source = self._to_compare(shipment)
            require_none("These versions cannot be copied", faults(source))
            target = self._read({*source.versions, *(key for key, _ in shipment.erased)})
            self._read_keys(source, target)
            gone = {key for key, entry in target.versions.items() if (key, entry.id) in shipment.erased}
            self._read_settings(target, self._plan(source, target, ()).subjects | {subject for subject, _ in gone})
            # Where the subject is not in IMPORT mode, it is not the exporter's, whatever its versions look like.
            gone = {key for key in gone if target.modes.get(key[0]) == IMPORT}
            plan = self._plan(source, target, gone)
            self._read_holders(target, {entry.context_id for entry in plan.add})
        erased = gone if self._permanent_deletes else set()
        is_reused = not (gone - erased).isdisjoint(source.versions)
        advice = f"To repeat permanent deletes, set {PERMANENT_DELETES} to true." if is_reused else ""
        require_none(_CLASH, conflicts(source, target, erased), advice)
        require_none(_CLASH, key_conflicts(source.keys, target.keys, self._keys))
        require_none(_CLASH, [*own_aliases(source, plan), *self._taken(shipment, target, plan)])
        if plan:
            self._write(plan, source, target)
            self._verify(source, gone)
        if plan.add:
            return max(plan.add, key=lambda entry: (entry.created_at, entry.id)).key
        return last_copy if last_copy and last_copy not in erased else max(source.versions, default=None)

    def _to_compare(self, shipment: Shipment) -> Snapshot:
        """The versions that may differ at the target, and what they refer to."""
        versions, source = shipment.versions, Snapshot(keys=shipment.keys)
        waiting = [*shipment.unchecked]
        waiting += [key for key, entry in versions.items() if self._listed[key[0]].get(key[1]) != entry.deleted]
        while waiting:
            if (entry := versions.get(waiting.pop())) and entry.key not in source.versions:
                source.versions[entry.key] = entry
                waiting += entry.targets
        return source

    def _plan(self, source: Snapshot, target: Snapshot, gone: Collection[Key]) -> Plan:
        deleted = Deletions(erased=gone) if self._permanent_deletes else Deletions(spared=gone)
        return planned(source, target, replace(deleted, keys=self._keys), exact=True)

    def _taken(self, shipment: Shipment, target: Snapshot, plan: Plan) -> Iterator[str]:
        """The subjects that are not the exporter's to put in IMPORT mode."""
        for subject in sorted(plan.subjects):
            mode = target.modes.get(subject, "")
            live = [number for number, deleted in self._listed[subject].items() if not deleted]
            if mode.startswith("READONLY"):
                yield f"'{subject}' is in {mode} mode at the target"
            elif mode != IMPORT and any((subject, number) not in shipment.versions for number in live):
                yield f"'{subject}' has versions of its own at the target. To add to them, put it in IMPORT mode there"

    def _write(self, plan: Plan, source: Snapshot, target: Snapshot) -> None:
        """A subject loses its mode with its last version, and at Confluent with its last live one."""
        erasing, rest = replace(plan, add=[], soft_delete=[], keys=KeyPlan()), replace(plan, erase=[])
        self._writer.carry_out(erasing, source, target)
        modes = {subject: mode for subject, mode in target.modes.items() if subject not in erasing.subjects}
        self._writer.set_modes(dict.fromkeys(rest.subjects, IMPORT), modes)
        self._writer.carry_out(rest, source, target)
        with prefixed("Cannot read the target"):
            self._list(plan.subjects)
        emptied = [name for name in plan.subjects if self._listed[name] and all(self._listed[name].values())]
        self._writer.set_modes(dict.fromkeys(emptied, IMPORT), {})

    def _verify(self, source: Snapshot, gone: set[Key]) -> None:
        with prefixed("Cannot read the target"):
            target = self._read({*source.versions, *gone})
            self._read_keys(source, target)
        # An erased version's number may be another's by now.
        left = {key for key in gone if key in target.versions and key not in source.versions}
        require_none("The target does not hold what it was given", conflicts(source, target, ()))
        require_none("After copying, the target still differs", self._plan(source, target, left).differences())

    def _list(self, subjects: Collection[str]) -> None:
        ordered = sorted(subjects)
        self._listed.update(zip(ordered, self._target.fan_out("Listing", self._target.numbers, ordered), strict=True))

    def _read(self, keys: Collection[Key]) -> Snapshot:
        def read(key: Key) -> Entry | None:
            return self._target.entry(key, deleted=self._listed[key[0]][key[1]])

        entries = self._target.fan_out("Reading", read, sorted(k for k in keys if k[1] in self._listed[k[0]]))
        return Snapshot({entry.key: entry for entry in entries if entry})

    def _read_keys(self, source: Snapshot, target: Snapshot) -> None:
        target.keys = self._target.keys(*places_in({*source.keys.items, *self._keys.gone}))
        if target.keys.dek_registry == "absent":
            require_none("The target has no DEK registry for these", map(named, source.keys.keks.values()))

    def _read_settings(self, target: Snapshot, subjects: Collection[str]) -> None:
        def read(subject: str) -> None:
            with optional():
                target.modes[subject] = self._target.client.mode(subject, inherited=True) or ""
            with optional():
                if alias := self._target.client.config(subject).alias:
                    target.configs[subject] = {"alias": alias}

        self._target.fan_out("Reading settings", read, sorted(subjects))

    def _read_holders(self, target: Snapshot, ids: set[Id]) -> None:
        """For each ID, a version that has it at the target, if any does."""

        def read(place: Id) -> Entry | None:
            context, id = place
            # Schemary itself refuses to give an ID a second schema, also one that this user may not see.
            with suppress(NotFound, Denied) if self._target.native else suppress(NotFound):
                for holder in self._target.client.id_versions(id, subject=names.qualify(context), deleted=True):
                    if names.context_of(subject := scope_named(holder.subject)) == context:
                        return self._target.entry((subject, holder.version), deleted=True)
            return None

        known = {entry.context_id for entry in target.versions.values()}
        for entry in filter(None, self._target.fan_out("Reading IDs", read, sorted(ids - known))):
            target.versions[entry.key] = entry


def _no_progress(description: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)
