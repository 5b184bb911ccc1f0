"""Reading the keys of a running registry. None is kept in the clear."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from schemary.api.keys import Dek
from schemary.client.errors import BadReply, Denied, NotFound, optional
from schemary.client.keys import KeysClient
from schemary.model import names
from schemary.runtime.wording import counted
from schemary.transfer.migration.keys import Keys
from schemary.transfer.progress import FanOut

T = TypeVar("T")
Place = tuple[str, str]
"""A KEK and a subject."""

_LONGEST_QUERY = 2000


class KeyReader:
    def __init__(self, client: KeysClient, fan_out: FanOut, *, is_native: bool) -> None:
        self._client, self._fan_out, self._is_native = client, fan_out, is_native

    def all(self, unreadable: list[str]) -> Keys:
        """What the registry has and does not show is added to `unreadable`."""
        if self._is_native:
            if (listing := _if_served(partial(self._client.listing, secrets=True))) is None:
                return Keys(dek_registry="absent")
            if hidden_keys := listing.hidden_keks + listing.hidden_deks:
                unreadable.append(f"{counted(hidden_keys, 'encryption key')} that this user may not read in full")
            return Keys.of(listing.keks, listing.deks)
        try:
            keks = _if_served(partial(self._client.kek_names, deleted=True))
        except (Denied, BadReply):
            # That matters only where rules encrypt: see `fitting.py`.
            return Keys(dek_registry="unknown")
        if keks is None:
            return Keys(dek_registry="absent")
        places = [place for places in self._fan_out("Listing keys", self._places, keks) for place in places]
        keys = self._read(keks, places)
        unreadable += [f"the KEK '{name}'" for name in keks if name not in keys.keks]
        # An alias answers in place of the DEKs that its subject had before.
        hidden = set(places) - {(id.kek, id.subject) for id in keys.deks}
        unreadable += [f"the DEKs of '{subject}' under '{kek}'" for kek, subject in hidden]
        return keys

    def some(self, keks: Collection[str], places: Collection[Place]) -> Keys:
        """At least these KEKs, and the DEKs in these places."""
        if self._is_native:
            subjects = sorted({subject for _, subject in places})
            ask = partial(self._client.listing, secrets=True)
            if sum(len(name) + 10 for name in (*keks, *subjects)) < _LONGEST_QUERY:
                ask = partial(ask, keks=sorted(keks), subjects=subjects)
            if listing := _if_served(ask):
                return Keys.of(listing.keks, listing.deks)
        elif (listed := _if_served(partial(self._client.kek_names, deleted=True))) is not None:
            held = set(listed).intersection(keks)
            return self._read(held, [place for place in places if place[0] in held])
        return Keys(dek_registry="absent")

    def _places(self, kek: str) -> set[Place]:
        with suppress(NotFound):
            return {(kek, names.canonical(subject)) for subject in self._client.subjects(kek, deleted=True)}
        return set()

    def _read(self, keks: Collection[str], places: Collection[Place]) -> Keys:
        def deks_in(place: Place) -> list[Dek]:
            deks = self._client.wrapped_deks(*place)
            return [replace(dek, subject=place[1]) for dek in deks if names.canonical(dek.subject) == place[1]]

        found = self._fan_out(
            "Reading KEKs", lambda name: _if_served(lambda: self._client.kek(name, deleted=True)), [*keks]
        )
        deks = self._fan_out("Reading DEKs", deks_in, sorted(places))
        return Keys.of(filter(None, found), [dek for some in deks for dek in some])


def _if_served(ask: Callable[[], T]) -> T | None:
    with optional():
        return ask()
    return None
