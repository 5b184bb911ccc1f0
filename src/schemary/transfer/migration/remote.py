"""Reading all of a running registry through Confluent's API, with only what each product is known to have."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply
from schemary.api.transfer import Inventory
from schemary.client.base import Query, path
from schemary.client.errors import BadReply, Denied, NotFound, Refused, optional, refusal
from schemary.client.keys import KeysClient
from schemary.client.registry import RegistryClient
from schemary.client.transfer import TransferClient
from schemary.model import names
from schemary.model.inheritance import DEFAULT_MODE
from schemary.runtime.wording import counted
from schemary.transfer.migration.key_reading import KeyReader
from schemary.transfer.migration.keys import Keys
from schemary.transfer.migration.probing import Prober
from schemary.transfer.migration.snapshot import Entry, Key, Snapshot, config_of, entry_of, require_none, scope_named
from schemary.transfer.progress import FanOut

T = TypeVar("T")


@contextmanager
def prefixed(words: str) -> Iterator[None]:
    """A registry's own message does not say which side it is, or what it was asked."""
    try:
        yield
    except Refused as error:
        raise refusal(error.status, error.code, f"{words}: {error}") from error
    except BadReply as error:
        raise BadReply(f"{words}: {error}") from error


class Remote:
    def __init__(self, client: RegistryClient, name: str, fan_out: FanOut) -> None:
        self.client, self.name, self.fan_out = client.with_every_format(), name, fan_out
        self._last: Snapshot | None = None
        self._prober = Prober(self.client, fan_out)

    @cached_property
    def native(self) -> TransferClient | None:
        """None unless this is Schemary."""
        with suppress(Denied, BadReply), optional():
            if self.client.call("GET", "/v1/metadata/version", dict[str, Any]).get("commitId") == "schemary":
                # A URL that ends in a context or a compatibility path serves Confluent's API alone.
                with suppress(Denied):
                    self.client.send("GET", "/health/live")
                return TransferClient(self.client)
        return None

    def read(self) -> Snapshot:
        """As a source: what cannot be read is named in the result, and the listings are not taken at their word."""
        with prefixed(f"Cannot read {self.name}"):
            snapshot = self._snapshot((), None, probe=True)
        if self.native:
            return snapshot
        snapshot = snapshot.without_defaults()
        # Some products answer for every subject with the global mode. As its own, that would outrank a later change.
        subjects = snapshot.subjects
        if all(snapshot.modes.get(s) == snapshot.modes.get("", DEFAULT_MODE) for s in subjects):
            snapshot.modes = {scope: mode for scope, mode in snapshot.modes.items() if scope not in subjects}
        return snapshot

    def read_as_target(self, scopes: Iterable[str], copied_from: str) -> Snapshot:
        """Confluent's API cannot list the settings of a name that has no versions, so `scopes` says where to look."""
        with prefixed(f"Cannot read {self.name}"):
            snapshot = self._snapshot(scopes, copied_from, probe=False)
        if not self.native:
            require_none("The target's user may not read", snapshot.unreadable)
        return snapshot

    def keys(self, keks: Collection[str], places: Collection[tuple[str, str]]) -> Keys:
        """As a target. With no KEK to ask for, its user needs no grant on keys."""
        return self._key_reader.some(keks, places) if keks else Keys()

    def importing(self) -> bool:
        with prefixed(f"Cannot read {self.name}"):
            return self.client.mode() == "IMPORT"

    def lacks(self, key: Key) -> bool:
        """Asked before a version is deleted elsewhere: a paged listing can skip one while others are deleted."""
        try:
            return scope_named(self.client.version(*key, deleted=True).subject) != key[0]
        except Denied:
            return False
        except NotFound:
            return True

    def numbers(self, subject: str) -> dict[int, bool]:
        """Each of a subject's versions, and whether it is soft-deleted."""
        live = set(_found(lambda: self.client.versions(subject)) or ())
        every = _found(lambda: self.client.versions(subject, deleted=True)) or ()
        return {number: number not in live for number in every}

    def entry(self, key: Key, *, deleted: bool) -> Entry | None:
        """Not every product says whether a version is soft-deleted, so the caller does."""
        reply = _found(lambda: self.client.version(*key, deleted=True))
        entry = reply and _entry_of(replace(reply, deleted=deleted))
        # An alias, or a namesake in another context, can answer in the subject's place.
        return entry if entry and entry.subject == key[0] else None

    def _snapshot(self, scopes: Iterable[str], copied_from: str | None, *, probe: bool) -> Snapshot:
        # Before the rest, so that a write during this read is not taken for read.
        revision = self.native.revision() if self.native else None
        if self.native and self._last and self._last.revision == revision:
            return self._last
        snapshot = Snapshot(revision=revision)
        with _unless_denied(snapshot, "the list of contexts"), optional():
            snapshot.contexts.update(map(names.context_named, self.client.contexts()))
        capped = self._read_versions(snapshot)
        with _unless_denied(snapshot, "associations"), optional():
            for association in self.client.associations("-"):
                snapshot.associate(association)
        if self.native:
            _take_inventory(snapshot, self.native.inventory(copied_from))
        else:
            self._read_highest_ids(snapshot)
            if probe:
                self._prober.complete(snapshot, partial(self._read_subjects, snapshot), capped=capped)
            self._read_settings(snapshot, sorted({*snapshot.scopes, *scopes, *self._aliases(snapshot)}))
        if probe:
            with _unless_denied(snapshot, "the encryption keys"):
                snapshot.keys = self._key_reader.all(snapshot.unreadable)
        snapshot.unreadable = sorted(set(snapshot.unreadable))
        self._last = snapshot.without(())
        return self._last

    @cached_property
    def _key_reader(self) -> KeyReader:
        return KeyReader(KeysClient(self.client), self.fan_out, is_native=self.native is not None)

    def _read_versions(self, snapshot: Snapshot) -> bool:
        """Returns whether a listing may have been cut off: a cap is a round number."""
        subjects = {scope_named(subject) for subject in self.client.subjects(deleted=True)}
        listed: list[SchemaReply] = []
        with suppress(Denied), optional():
            listed = list(self.client.schemas(prefix=names.ANY_CONTEXT, deleted=True))
        if any(reply.deleted is None for reply in listed):
            live = {(reply.subject, reply.version) for reply in self.client.schemas(prefix=names.ANY_CONTEXT)}
            # The difference between the two is what is deleted, unless one is capped or `deleted` is not heeded, as
            # in Karapace. Then each subject is asked.
            is_sound = live < {(reply.subject, reply.version) for reply in listed} and not _is_round(len(live))
            known = listed if is_sound else []
            listed = [replace(reply, deleted=(reply.subject, reply.version) not in live) for reply in known]
        for reply in listed:
            snapshot.add(_entry_of(reply))
        self._read_subjects(snapshot, subjects - snapshot.subjects)
        return _is_round(len(subjects)) or _is_round(len(listed))

    def _read_subjects(self, snapshot: Snapshot, subjects: Collection[str]) -> None:
        def read(subject: str) -> list[Entry]:
            with _unless_denied(snapshot, names.describe(subject)):
                return self._versions_of(subject)
            return []

        for entries in self.fan_out(f"Reading {self.name}", read, sorted(subjects)):
            for entry in entries:
                snapshot.add(entry)

    def _versions_of(self, subject: str) -> list[Entry]:
        entries = (self.entry((subject, number), deleted=deleted) for number, deleted in self.numbers(subject).items())
        return [entry for entry in entries if entry]

    def _read_highest_ids(self, snapshot: Snapshot) -> None:
        for context, id in list(snapshot.highest_ids.items()):
            with suppress(Denied), optional():
                query = {"fetchMaxId": True, "subject": names.qualify(context) or None}
                if highest := self.client.call("GET", path("schemas", "ids", id), SchemaReply, query=query).max_id:
                    snapshot.note_id(context, highest)
                    snapshot.counted.add(context)

    def _aliases(self, snapshot: Snapshot) -> set[str]:
        query: Query = {"subjectPrefix": names.ANY_CONTEXT, "aliases": True, "latestOnly": True}
        with _unless_denied(snapshot, "the list of aliases"), optional():
            listed = self.client.listing("/schemas", list[SchemaReply], query)
            return {scope_named(alias) for reply in listed for alias in reply.aliases or ()}
        return set()

    def _read_settings(self, snapshot: Snapshot, scopes: list[str]) -> None:
        def read(scope: str) -> None:
            with _unless_denied(snapshot, f"the config of {names.describe(scope)}"), optional():
                snapshot.configs[scope] = config_of(self.client.config(scope or None, inherited=not scope))
            with _unless_denied(snapshot, f"the mode of {names.describe(scope)}"), optional():
                if mode := self.client.mode(scope or None, inherited=not scope):
                    snapshot.modes[scope] = mode

        self.fan_out(f"Reading the settings of {self.name}", read, scopes)


def _entry_of(reply: SchemaReply) -> Entry:
    """Confluent's IMPORT mode stores a version with no text. That is a fault to name and exclude, not a bad reply."""
    return entry_of(reply if reply.schema is not None else replace(reply, schema=""))


def _take_inventory(snapshot: Snapshot, inventory: Inventory) -> None:
    snapshot.configs = {scope: config_of(body) for scope, body in inventory.configs.items()}
    snapshot.modes, snapshot.ledger = inventory.modes, inventory.ledger
    snapshot.epoch, snapshot.position = inventory.epoch, inventory.position
    snapshot.reserved_ids = {(each.context, each.id): each.guid for each in inventory.reserved_ids}
    snapshot.other_subjects, snapshot.copied = set(inventory.other_subjects), set(inventory.copied)
    for context, id in inventory.highest_ids.items():
        snapshot.note_id(context, id)
    snapshot.highest_global_ids = inventory.highest_global_ids
    snapshot.rows = None if inventory.rows is None else {(row.table, row.key): row for row in inventory.rows}
    for details in inventory.details:
        entry = snapshot.versions.get((details.subject, details.version))
        if entry and entry.id == details.id:
            snapshot.versions[entry.key] = replace(entry, details=details)
    if inventory.hidden_subjects:
        snapshot.unreadable.append(
            f"{counted(inventory.hidden_subjects, 'subject')} that this user may not read in full"
        )
    elif inventory.hidden_subjects is None:
        # Release 0.2.0 does not count them, but it accounts for every ID that it gave out.
        known = {entry.context_id for entry in snapshot.versions.values()} | snapshot.reserved_ids.keys()
        if (unknown := sum(inventory.highest_ids.values()) - len(known)) > 0:
            snapshot.unreadable.append(f"{counted(unknown, 'ID')} that may be in subjects which this user may not read")


@contextmanager
def _unless_denied(snapshot: Snapshot, what: str) -> Iterator[None]:
    try:
        yield
    except Denied as error:
        # Wrong credentials are no reason to go on.
        if error.status == 401:
            raise
        snapshot.unreadable.append(f"{what}: {error}")


def _is_round(length: int) -> bool:
    return length > 0 and length % 100 == 0


def _found(ask: Callable[[], T]) -> T | None:
    with suppress(NotFound):
        return ask()
    return None
