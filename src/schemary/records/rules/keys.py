"""The DEKs that encryption rules ask for. `keyring.py` gets them from a registry."""

from collections.abc import Callable, Hashable
from math import inf
from time import monotonic
from typing import Generic, NamedTuple, Protocol, TypeVar

from schemary.contracts.ciphertext import Encryption
from schemary.errors import SchemaryError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

RETRY_SECONDS = 10.0


class NoKey(SchemaryError):
    """The DEK is there, or may be, but cannot be had."""


class NoSuchKey(NoKey):
    """The subject has no such DEK, so another subject's may be meant."""


class KeyRequest(NamedTuple):
    encryption: Encryption
    subject: str
    version: int | None = None
    """None asks for the DEK to write with, which is made if need be."""


class Key(NamedTuple):
    version: int
    material: bytes
    expires: float = inf
    """When it is no longer to be written with, in seconds since 1970."""

    def __repr__(self) -> str:
        return f"Key(version={self.version})"


class Keys(Protocol):
    def key(self, request: KeyRequest) -> Key:
        """Raises `NoKey`."""


class HeldKeys:
    """For a worker process, which cannot fetch any. Its caller fetches those in `wanted`, and sends the job anew."""

    def __init__(self) -> None:
        self.held: dict[KeyRequest, Key | NoKey] = {}
        self.wanted: dict[KeyRequest, None] = {}

    def key(self, request: KeyRequest) -> Key:
        found = self.held.get(request)
        if found is None:
            self.wanted[request] = None
            raise NoKey("its DEK was not fetched")
        if isinstance(found, NoKey):
            raise found.with_traceback(None)
        return found


class Remembered(Generic[K, V]):
    """What `fetch` gives. A failure is repeated for a while, or each record of a topic would ask the registry again."""

    def __init__(self, fetch: Callable[[K], V]) -> None:
        self._fetch = fetch
        self.known: dict[K, V] = {}
        self._failed: dict[K, tuple[float, SchemaryError]] = {}

    def __call__(self, key: K) -> V:
        if key not in self.known:
            if (failure := self._failed.get(key)) and monotonic() < failure[0]:
                raise failure[1].with_traceback(None)
            try:
                self.known[key] = self._fetch(key)
            except SchemaryError as error:
                self._failed[key] = monotonic() + RETRY_SECONDS, error
                raise
        return self.known[key]
