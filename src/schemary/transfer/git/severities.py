"""The changes of severity that a manifest asks for, and what will apply to each subject once they are made."""

from schemary.formats.severities import Severities, Severity
from schemary.model import inheritance
from schemary.transfer.git import weakening
from schemary.transfer.git.folder import Folder
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import SetSeverities


class SeverityChanges:
    def __init__(self, remote: Remote, folder: Folder, *, prune: bool) -> None:
        self._remote, self._subjects, self._prune = remote, folder.subjects.keys(), prune
        self._desired = {remote.full(scope): severities for scope, severities in folder.manifest.severities()}
        self._current = remote.severities() if prune or any(self._desired.values()) else {}
        """None if the registry has no severities."""

    def in_force(self, subject: str) -> Severities:
        stored = self._remote.stored_configs(subject)
        scopes = inheritance.scopes_for(subject, stored.group)
        return inheritance.merge_severities(self._after(scope, stored.severities.get(scope, {})) for scope in scopes)

    def weakened(self, scope: str) -> list[str]:
        stored = self._remote.stored_configs(scope)
        scopes = inheritance.scopes_for(scope, stored.group)
        before = inheritance.merge_severities(stored.severities.get(each, {}) for each in scopes)
        return list(weakening.of_severities(before, self.in_force(scope), lint="off"))

    def steps(self) -> list[SetSeverities]:
        if self._current is None:
            return []
        steps = []
        for scope in self._desired:
            before = self._current.get(scope, {})
            after = self._after(scope, before)
            if changed := sorted(kind for kind in before.keys() | after.keys() if before.get(kind) != after.get(kind)):
                old, new = ({kind: side.get(kind) for kind in changed} for side in (before, after))
                steps.append(SetSeverities(scope, old, new))
        return steps

    def notes(self) -> list[str]:
        if self._current is None and any(self._desired.values()):
            return ["This registry keeps no severities. The manifest's apply to this plan, but not to its own checks."]
        return []

    def _after(self, scope: str, current: Severities) -> dict[str, Severity]:
        """As with configs, only a subject's are pruned."""
        kept = {} if self._prune and scope in self._subjects else current
        return {**kept, **self._desired.get(scope, {})}
