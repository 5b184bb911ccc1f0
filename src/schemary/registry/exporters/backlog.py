"""What has changed since an exporter's stored position, as the audit log tells it.

A permanent delete is known only by its entry there. That a version is absent proves nothing, since a registry that was
restored or emptied lacks versions too.
"""

import time
from collections.abc import Collection
from typing import Any

from schemary.registry.audit import audit_log
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.replica import Replica
from schemary.registry.engine.state import State
from schemary.registry.exporters.rows import ExportProgress
from schemary.registry.exporters.selection import Selection
from schemary.registry.keys.erasing import subject_with_deks, users_of_deks
from schemary.registry.keys.keks import audited_name
from schemary.registry.keys.rows import BY_KEK

_ADDING = ("version.register", "version.import")


class Backlog:
    def __init__(self, selection: Selection, offset: int) -> None:
        self.selection, self.start, self.end = selection, offset, offset
        self.changed: dict[str, set[int]] = {}
        """Each subject, with those of its versions that an entry names."""
        self.erased: set[tuple[str, int, int]] = set()
        """The subject, number and ID of each version that was permanently deleted."""
        self.erased_deks: list[tuple[str, Any]] = []
        """The subject of each permanent delete of DEKs, and what its entry says of them."""
        self.oldest_at: int | None = None
        self.skipped = 0
        """How many entries did not concern the exporter."""

    async def read(self, replica: Replica, *, first_only: bool = False) -> None:
        """Go on to the last entry whose change the replica's state holds."""
        entries = audit_log.entries(replica.store, after=self.end, before=replica.position.offset, newest=False)
        async for offset, entry in entries:
            self.end = offset
            subjects = self._concerned(replica.state, entry)
            for subject in subjects:
                self._note(subject, entry)
            if not subjects:
                self.skipped += 1
            elif first_only:
                return

    async def has_gap(self, replica: Replica) -> bool:
        """Whether entries after the position may have expired."""
        oldest = await replica.store.journal(limit=1, newest=False)
        return bool(oldest) and oldest[0].offset > self.start >= 0

    def lag_seconds(self, progress: ExportProgress) -> float:
        times = [self.oldest_at, None if progress.compared_to is None else progress.comparing_since]
        oldest = min(filter(None, times), default=None)
        return 0 if oldest is None else max(0.001, round(time.time() - oldest / 1000, 3))

    def _concerned(self, state: State, entry: AuditEntry) -> Collection[str]:
        if entry.action == "kek.update":
            deks = state.find(BY_KEK, audited_name(entry.target or ""))
            return list(filter(self.selection.names, users_of_deks(state, {dek.subject for dek in deks})))
        if entry.subject and entry.action.startswith("dek."):
            return list(filter(self.selection.names, users_of_deks(state, {entry.subject})))
        return [entry.subject] if entry.subject and self._is_concerned(state, entry.subject, entry.action) else ()

    def _is_concerned(self, state: State, subject: str, action: str) -> bool:
        if action.startswith("config."):
            return self.selection.names(subject) and subject_with_deks(state, subject) != subject
        if not action.startswith(("version.", "subject.")):
            return False
        if subject in self.changed or self.selection.names(subject):
            return True
        # Nothing refers to a new version yet, and whatever comes to do so will take it along.
        return action not in _ADDING and self.selection.refers_to(state, subject)

    def _note(self, subject: str, entry: AuditEntry) -> None:
        self.oldest_at = self.oldest_at or entry.at
        numbers = self.changed.setdefault(subject, set())
        if entry.action in _ADDING:
            numbers.add(entry.after["version"])
        elif entry.action in ("version.delete", "subject.delete") and entry.after["permanent"]:
            versions = zip(entry.before["versions"], entry.before["ids"], strict=True)
            self.erased.update((subject, number, id) for number, id in versions)
        elif entry.action == "dek.delete" and entry.after["permanent"]:
            self.erased_deks.append((subject, entry.after))
