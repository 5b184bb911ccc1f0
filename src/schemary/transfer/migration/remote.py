"""Reading all of a running registry through Confluent's API, with only what each product is known to have."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply
from schemary.api.transfer import Inventory
from schemary.client.base import Query, path
from schemary.client.errors import BadReply, Denied, NotFound, Refused, Unavailable, refusal
from schemary.client.registry import RegistryClient
from schemary.client.transfer import TransferClient
from schemary.model import names
from schemary.model.inheritance import DEFAULT_MODE
from schemary.transfer.migration.snapshot import Entry, Key, Snapshot, config_of, entry_of, scope_named
from schemary.transfer.progress import FanOut

T = TypeVar("T")


@contextmanager
def optional() -> Iterator[None]:
    """Around a call that a product may not have. A refusal of the caller, or a failure, is never taken for that."""
    try:
        yield
    except (Denied, Unavailable):
        raise
    except Refused:
        pass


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
        self.client, self.name, self.fan_out = client, name, fan_out
        self._last: Snapshot | None = None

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
        """As a source."""
        snapshot = self.snapshot()
        # Some products answer for every subject with the global mode. As its own, that would outrank a later change.
        subjects = snapshot.subjects
        if not self.native and all(snapshot.modes.get(s) == snapshot.modes.get("", DEFAULT_MODE) for s in subjects):
            snapshot.modes = {scope: mode for scope, mode in snapshot.modes.items() if scope not in subjects}
        return snapshot

    def snapshot(self, *, scopes: Iterable[str] = (), copied_from: str | None = None) -> Snapshot:
        """Confluent's API cannot list the settings of a name that has no versions, so `scopes` says where to look."""
        with prefixed(f"Cannot read {self.name}"):
            return self._snapshot(scopes, copied_from)

    def importing(self) -> bool:
        with prefixed(f"Cannot read {self.name}"):
            return self.client.mode() == "IMPORT"

    def _snapshot(self, scopes: Iterable[str], copied_from: str | None) -> Snapshot:
        inventory = self.native.inventory(copied_from) if self.native else None
        if inventory and self._last and self._last.revision == inventory.revision:
            return self._last
        snapshot = Snapshot()
        with optional():
            snapshot.contexts.update(map(names.context_named, self.client.contexts()))
        for entry in self._versions():
            snapshot.add(entry)
        with optional():
            for association in self.client.associations("-"):
                snapshot.associate(association)
        if inventory:
            _take_inventory(snapshot, inventory)
        else:
            self._read_highest_ids(snapshot)
            self._read_settings(snapshot, sorted({*snapshot.scopes, *scopes, *self._aliases()}))
        self._last = snapshot.without_defaults()
        return self._last

    def lacks(self, key: Key) -> bool:
        """Asked before a version is erased elsewhere: a paged listing can skip one while others are deleted."""
        with suppress(NotFound):
            return scope_named(self.client.version(*key, deleted=True).subject) != key[0]
        return True

    def _versions(self) -> Iterator[Entry]:
        subjects = {scope_named(subject) for subject in self.client.subjects(deleted=True)}
        listed: list[SchemaReply] = []
        with optional():
            listed = list(self.client.schemas(prefix=names.ANY_CONTEXT, deleted=True))
        if any(reply.deleted is None for reply in listed):
            live = {(reply.subject, reply.version) for reply in self.client.schemas(prefix=names.ANY_CONTEXT)}
            listed = [replace(reply, deleted=(reply.subject, reply.version) not in live) for reply in listed]
        yield from map(_entry_of, listed)
        unlisted = sorted(subjects.difference(scope_named(reply.subject) for reply in listed))
        for entries in self.fan_out(f"Reading {self.name}", self._versions_of, unlisted):
            yield from entries

    def _versions_of(self, subject: str) -> list[Entry]:
        entries = []
        live = _found(lambda: self.client.versions(subject)) or ()
        for number in _found(lambda: self.client.versions(subject, deleted=True)) or ():
            with suppress(NotFound):
                reply = self.client.version(subject, number, deleted=True)
                entries.append(_entry_of(replace(reply, deleted=number not in live)))
        # An alias, or a namesake in another context, can answer in the subject's place.
        return [entry for entry in entries if entry.subject == subject]

    def _read_highest_ids(self, snapshot: Snapshot) -> None:
        for context, id in list(snapshot.highest_ids.items()):
            scope = names.qualify(context) or None
            with optional():
                query = {"fetchMaxId": True, "subject": scope}
                highest = self.client.call("GET", path("schemas", "ids", id), SchemaReply, query=query).max_id or 0
                # One that was given out since the listing must not be taken for deleted. The next read has it.
                if highest > id and not _found(partial(self.client.by_id, highest, subject=scope)):
                    snapshot.note_id(context, highest)

    def _aliases(self) -> set[str]:
        query: Query = {"subjectPrefix": names.ANY_CONTEXT, "aliases": True, "latestOnly": True}
        with optional():
            listed = self.client.listing("/schemas", list[SchemaReply], query)
            return {scope_named(alias) for reply in listed for alias in reply.aliases or ()}
        return set()

    def _read_settings(self, snapshot: Snapshot, scopes: list[str]) -> None:
        def read(scope: str) -> None:
            with optional():
                snapshot.configs[scope] = config_of(self.client.config(scope or None, inherited=not scope))
            with optional():
                if mode := self.client.mode(scope or None, inherited=not scope):
                    snapshot.modes[scope] = mode

        self.fan_out(f"Reading the settings of {self.name}", read, scopes)


def _entry_of(reply: SchemaReply) -> Entry:
    """Confluent's IMPORT mode stores a version with no text. That is a fault to name and exclude, not a bad reply."""
    return entry_of(reply if reply.schema is not None else replace(reply, schema=""))


def _take_inventory(snapshot: Snapshot, inventory: Inventory) -> None:
    snapshot.configs = {scope: config_of(body) for scope, body in inventory.configs.items()}
    snapshot.modes, snapshot.revision = inventory.modes, inventory.revision
    snapshot.reserved_ids = {(each.context, each.id): each.guid for each in inventory.reserved_ids}
    snapshot.other_subjects, snapshot.copied = set(inventory.other_subjects), set(inventory.copied)
    for context, id in inventory.highest_ids.items():
        snapshot.note_id(context, id)


def _found(ask: Callable[[], T]) -> T | None:
    with suppress(NotFound):
        return ask()
    return None
