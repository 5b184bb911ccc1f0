"""The DEKs of one request: those that this registry gives to the signed-in user in the clear, and no others."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple, cast

from schemary.console.backends import parsing
from schemary.console.request import PageRequest
from schemary.records.rules.keyring import Keyring
from schemary.records.rules.keys import HeldKeys, Key, KeyRequest, Keys, NoKey

T = TypeVar("T")
Args = TypeVarTuple("Args")

MOST_KEYS = 100
"""For one page. A record names its DEK's version, so records could ask for any number."""


class UserKeys:
    def __init__(self, request: PageRequest) -> None:
        self._request, self._keys = request, HeldKeys()
        self._keyring = Keyring(request.local_client, own_kms=False) if request.connection.own_registry else None

    def isolated(self, job: Callable[[Keys, *Args], T], *arguments: *Args) -> T:
        """As `PageRequest.isolated`, and once more whenever the job turns out to need more keys."""
        while True:
            result, wanted = self._request.isolated(parsing.with_keys, self._keys, job, arguments)
            if not wanted:
                return cast(T, result)
            for request in wanted:
                self._keys.held[request] = self._fetch(request)

    def _fetch(self, request: KeyRequest) -> Key | NoKey:
        if self._keyring is None:
            return NoKey("another registry knows only the connection's credentials, so its keys are not used for you")
        if len(self._keys.held) >= MOST_KEYS:
            return NoKey(f"this page needs more than {MOST_KEYS} DEKs")
        try:
            return self._keyring.key(request)
        except NoKey as error:
            return error
