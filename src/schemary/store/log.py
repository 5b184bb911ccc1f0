"""The contract that every store keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import NamedTuple

Record = tuple[bytes, bytes | None]
"""A key and its value. A later record replaces an earlier one with the same key, and None erases it."""


class Position(NamedTuple):
    """The end of one commit. The nonce tells it from a different commit at the same offset, after a restore."""

    offset: int
    nonce: int


START = Position(0, 0)


class Entry(NamedTuple):
    """A journal entry: bytes that are committed with records, but never replayed. Offsets only grow."""

    offset: int
    value: bytes


class Store(ABC):
    """Used from one event loop, which it never blocks for long. It reconnects by itself."""

    location: str
    """Where the data is, for people to read. Holds no secret."""

    @abstractmethod
    async def exists(self) -> bool:
        """Whether there is storage for `open` to find. Creates nothing, and is asked before the store is open."""

    @abstractmethod
    async def open(self) -> None:
        """Connect, creating the storage if it is new."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def append(self, after: Position, records: Sequence[Record], journal: Sequence[bytes] = ()) -> Position:
        """Durably append if the log still ends at `after`, else raise `Conflict`.

        On Kafka a crash can leave a prefix of the commit, journal first, so each prefix must be a valid state.
        """

    @abstractmethod
    async def read(self, after: Position, receive: Callable[[Sequence[Record]], None]) -> Position:
        """Pass on the records after `after`, in batches, up to an end that the log had during this call.

        With nothing new, this costs one round trip. Raises `PositionLost` if `after` is not in the log.
        On Kafka, a position other than `START` must be one that this store object gave out lately.
        """

    def surely_ends_at(self, position: Position) -> bool:
        """True only if no later commit has been acknowledged, by any node. Never waits; False if in doubt."""
        return False

    def turn(self) -> AbstractAsyncContextManager[bool]:
        """Hold back the other nodes that ask for a turn, where that is cheap. Gives False if the store has no turns."""
        return nullcontext(False)

    @abstractmethod
    async def wait(self, after: Position, seconds: float) -> None:
        """Return when the log may have grown past `after`, or after `seconds`."""

    @abstractmethod
    async def journal(self, *, after: int = -1, before: int | None = None, limit: int, newest: bool) -> list[Entry]:
        """Up to `limit` entries strictly between two offsets: oldest first, or from the `newest` backwards."""

    @abstractmethod
    async def maintain(self, *, journal_seconds: float) -> None:
        """Drop older journal entries, and make erased values really go. Every node calls this now and then."""
