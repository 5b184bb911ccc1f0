"""The changes of config that a manifest asks for, and what will apply to each subject once they are made."""

from collections.abc import Collection

from schemary.model import inheritance, names
from schemary.transfer.git import weakening
from schemary.transfer.git.contracts import config_with_secrets
from schemary.transfer.git.folder import Folder
from schemary.transfer.git.manifest import LEVEL, Config
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Configure

# These decide what may be registered. The others change what is registered, or where.
_CHECKS = (LEVEL, "compatibilityPolicy", "compatibilityGroup")


class Settings:
    def __init__(self, remote: Remote, folder: Folder, *, prune: bool) -> None:
        self._remote, self._subjects = remote, folder.subjects.keys()
        self._desired = {remote.full(scope): config for scope, config in folder.manifest.configs()}
        # A scope for which the manifest gives nothing can change only by pruning.
        self._desired = {scope: config for scope, config in self._desired.items() if config or prune}
        self._current = remote.configs(list(self._desired))
        self._changes = {scope: self._changes_to(scope, prune=prune) for scope in self._desired}
        """By scope. None resets a setting."""
        self._set_inherited_levels()
        self._in_force: dict[str, Config] = {}

    def in_force(self, subject: str) -> Config:
        """What will apply once the changes are made. It always has a level."""
        if subject not in self._in_force:
            self._in_force[subject] = self._merged(subject, changed=True)
        return self._in_force[subject]

    def weakened(self, scope: str) -> list[str]:
        return list(weakening.of_config(self._merged(scope, changed=False), self.in_force(scope)))

    def steps(self, replayed: Collection[str]) -> tuple[list[Configure], list[Configure]]:
        """Those before the registrations, and those after: an alias, or defaults, would alter `replayed` history."""
        early: list[Configure] = []
        late: list[Configure] = []
        for scope, changes in self._changes.items():
            if self._resets_all(scope):
                early.append(Configure(scope, self._current[scope], changes, resets_all=True))
                continue
            reaches_replayed = scope in replayed if scope in self._subjects else bool(replayed)
            postponed = changes.keys() - _CHECKS if reaches_replayed else changes.keys() & {"alias"}
            early += self._step(scope, changes.keys() - postponed)
            late += self._step(scope, postponed)
        return sorted(early, key=_turn), late

    def _merged(self, subject: str, *, changed: bool) -> Config:
        stored, records = self._remote.stored_configs(subject), []
        for scope in inheritance.scopes_for(subject, stored.group):
            config = stored.configs.get(scope, {})
            config = self._changed(scope, config) if changed else config
            records.append({LEVEL: stored.default_level} | config if config and not stored.inherits_levels else config)
        return {LEVEL: stored.default_level} | inheritance.merge(records)

    def _step(self, scope: str, keys: Collection[str]) -> list[Configure]:
        after = {key: value for key, value in self._changes[scope].items() if key in keys}
        before = {key: self._current[scope].get(key) for key in after}
        return [Configure(scope, before, after)] if after else []

    def _changes_to(self, scope: str, *, prune: bool) -> Config:
        current = self._current[scope]
        desired = config_with_secrets(self._desired[scope], current, prune=prune)
        changes = {key: value for key, value in desired.items() if current.get(key) != value}
        if prune and scope in self._subjects:
            # Confluent shows a config with a level whether or not it sets one, so resetting that would never be done.
            kept = {LEVEL} if desired and not self._remote.is_schemary(scope) else set()
            changes |= {key: None for key in current if key not in desired and key not in kept}
        return changes

    def _set_inherited_levels(self) -> None:
        """A scope may have the manifest's level only by inheritance, and would lose it to a change above."""
        changing = {scope for scope, changes in self._changes.items() if LEVEL in changes}
        for scope, desired in self._desired.items():
            if LEVEL in desired and scope not in changing and changing.intersection(inheritance.scopes_for(scope)):
                stored = self._remote.stored_configs(scope)
                if stored.inherits_levels and LEVEL not in stored.configs.get(scope, {}):
                    self._changes[scope][LEVEL] = desired[LEVEL]
                    del self._current[scope][LEVEL]

    def _resets_all(self, scope: str) -> bool:
        return bool(self._changes.get(scope)) and not self._desired[scope]

    def _changed(self, scope: str, config: Config) -> Config:
        if self._resets_all(scope):
            return {}
        changed = config | self._changes.get(scope, {})
        return {key: value for key, value in changed.items() if value is not None}


def _turn(step: Configure) -> int:
    """Between two steps, each subject has its old level or its new one, and never one that it only passes through.

    So a subject gets its own level before its context's changes, and loses its own only afterwards.
    """
    if names.is_subject(step.subject):
        return 2 if LEVEL in step.after and step.after[LEVEL] is None else 0
    return 1
