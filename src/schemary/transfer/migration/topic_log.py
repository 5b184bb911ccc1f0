"""The state that a `_schemas` topic means, as Confluent, Redpanda or Karapace wrote it. No I/O."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from schemary.api.confluent import Association, ConfigBody, SchemaReply
from schemary.errors import SchemaryError
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.transfer.migration.snapshot import (
    ROOT_SCOPES,
    Entry,
    Id,
    Key,
    MigrationError,
    Snapshot,
    config_of,
    entry_of,
    same_schema,
    scope_named,
)

_OWN_MARK = b"Schemary"


class _Key(Struct, rename="camel"):
    keytype: str
    subject: str | None = None
    version: int = 0
    context: str = names.DEFAULT_CONTEXT
    resource_name: str | None = None
    resource_namespace: str | None = None
    association_type: str | None = None
    seq: int | None = None
    """Redpanda's: the offset that the record had to land at."""


Fields = dict[str, Any]


class TopicLog:
    def __init__(self, name: str) -> None:
        self._name = name
        self._state = Snapshot()
        self._numbers: dict[str, set[int]] = {}
        self._holders: dict[Id, set[Key]] = {}
        self._associations: dict[tuple[str | None, ...], Association] = {}
        self._applied = self._lost = self._missing = 0
        self._offset = -1
        self._time: int | None = None
        self._handlers: dict[str, Callable[[_Key, Fields | None], None]] = {
            "SCHEMA": self._schema,
            "CONFIG": self._config,
            "MODE": self._mode,
            "DELETE_SUBJECT": self._delete_subject,
            "CLEAR_SUBJECT": self._clear,
            "CONTEXT": self._context,
            "ASSOC": self._association,
            "NOOP": lambda key, value: None,
        }

    def take(self, offset: int, key: bytes | None, value: bytes | None, time: int | None = None) -> None:
        """An empty value is a tombstone too: Karapace writes them so."""
        if offset <= self._offset:
            raise MigrationError(
                f"{self._name} has offset {offset} after {self._offset}, so it is not one log in order."
            )
        self._missing += offset - self._offset - 1
        self._offset, self._time = offset, time
        if key and key.startswith(_OWN_MARK):
            raise MigrationError(f"{self._name} is Schemary's own store. Move it with `schemary backup` and `restore`.")
        try:
            parsed = msgspec.json.decode(key or b"", type=_Key)
            if parsed.keytype not in self._handlers:
                self._skip(f"its key type {parsed.keytype} is unknown")
            elif not (value and self._lost_race(parsed)):
                self._handlers[parsed.keytype](
                    parsed, msgspec.json.decode(value, type=Fields | None) if value else None
                )
                self._applied += 1
        except MigrationError:
            raise
        except (ValueError, RecursionError, SchemaryError) as error:
            self._skip(f"it cannot be read: {error}")

    def snapshot(self) -> Snapshot:
        if self._lost and not self._state.highest_ids:
            raise self._shifted()
        if not self._applied:
            raise MigrationError(f"{self._name} holds no record of a schema registry.")
        snapshot = self._state.without_defaults()
        for association in self._associations.values():
            snapshot.associate(association)
        snapshot.position = self._offset
        if self._missing:
            # Compaction removes all trace of a permanently deleted schema, and each record held one new ID at most.
            snapshot.highest_ids = {c: min(id + self._missing, MAX_NUMBER) for c, id in snapshot.highest_ids.items()}
        if not any("compatibility" in snapshot.configs.get(scope, ()) for scope in ROOT_SCOPES):
            snapshot.notes.append(
                "The topic sets no global level. If the source's configuration file does, set it on the target."
            )
        return snapshot

    def _skip(self, reason: str) -> None:
        self._state.left_behind.append(f"the record at offset {self._offset}, since {reason}")

    def _lost_race(self, key: _Key) -> bool:
        if key.seq is None or key.seq == self._offset:
            return False
        # A loser lands after the offset that it names, never before.
        if key.seq > self._offset:
            raise self._shifted()
        self._lost += 1
        return True

    def _shifted(self) -> MigrationError:
        return MigrationError(
            f"{self._name} is a copy of a Redpanda topic whose offsets have shifted, so the writes that counted "
            "cannot be told from those that lost. Read the original topic, or a dump that keeps its offsets."
        )

    def _schema(self, key: _Key, value: Fields | None) -> None:
        if value is None:
            return self._erase((scope_named(key.subject), key.version))
        given = {name: field for name, field in value.items() if field is not None and name not in ("guid", "ts")}
        entry = entry_of(msgspec.convert({"subject": key.subject, "version": key.version} | given, SchemaReply))
        if holder := next(iter(self._holders.get(entry.context_id, ())), None):
            held = self._state.versions[holder]
            # A soft delete writes the version again, perhaps printed by a later release.
            if holder != entry.key and not same_schema(held, replace(held, text=entry.text), self._state.versions):
                self._skip(f"it gives {entry} the ID {entry.id}, which held another schema")
                return None
            entry = replace(entry, text=held.text)
        old = self._state.versions.get(entry.key)
        self._erase(entry.key)
        self._state.add(replace(entry, created_at=old.created_at if old and old.id == entry.id else self._time))
        self._numbers.setdefault(entry.subject, set()).add(entry.number)
        self._holders.setdefault(entry.context_id, set()).add(entry.key)
        return None

    def _erase(self, key: Key) -> None:
        if entry := self._state.versions.pop(key, None):
            self._numbers[entry.subject].remove(entry.number)
            self._holders[entry.context_id].remove(key)

    def _config(self, key: _Key, value: Fields | None) -> None:
        self._state.configs[scope_named(key.subject)] = config_of(msgspec.convert(value or {}, ConfigBody))

    def _mode(self, key: _Key, value: Fields | None) -> None:
        if value and value.get("mode"):
            self._state.modes[scope_named(key.subject)] = msgspec.convert(value["mode"], str).upper()
        else:
            self._state.modes.pop(scope_named(key.subject), None)

    def _delete_subject(self, key: _Key, value: Fields | None) -> None:
        if value is not None:
            last = None if key.seq is not None else msgspec.convert(value.get("version"), int | None)
            for entry in self._versions_of(scope_named(key.subject)):
                if last is None or entry.number <= last:
                    self._state.versions[entry.key] = replace(entry, deleted=True)

    def _clear(self, key: _Key, value: Fields | None) -> None:
        if value is None:
            return
        scope = scope_named(key.subject)
        if names.is_subject(scope):
            subjects = [scope]
        else:
            everywhere = key.subject is None or scope == names.GLOBAL_SCOPE
            subjects = [s for s in self._numbers if everywhere or names.context_of(s) == names.context_of(scope)]
        for entry in [entry for subject in subjects for entry in self._versions_of(subject) if entry.deleted]:
            self._erase(entry.key)

    def _context(self, key: _Key, value: Fields | None) -> None:
        context = names.context_named(key.context)
        if value is not None:
            self._state.contexts.add(context)
        elif context != names.DEFAULT_CONTEXT:
            self._state.contexts.discard(context)

    def _association(self, key: _Key, value: Fields | None) -> None:
        place = key.resource_namespace, key.resource_name, key.association_type, key.subject
        if value is None:
            self._associations.pop(place, None)
        else:
            self._associations[place] = msgspec.convert({"guid": "", "frozen": False} | value, Association)

    def _versions_of(self, subject: str) -> list[Entry]:
        return [self._state.versions[subject, number] for number in self._numbers.get(subject, ())]
