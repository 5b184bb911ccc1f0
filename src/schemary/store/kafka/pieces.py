"""The pieces of split values that one pass over the topic has met. No I/O."""

from schemary.store.kafka.messages import PIECE, SPAN, header


class Pieces:
    """A method that returns keys gives those of messages that have just died."""

    def __init__(self) -> None:
        self.waiting: dict[int, dict[bytes, bytes]] = {}
        """Pieces that nothing has joined yet, by their commit's nonce."""
        self.incomplete: set[bytes] = set()
        """Records with pieces missing. Compaction takes only a dead record's, so a later message has to end each."""
        self._joined: dict[bytes, list[bytes]] = {}

    def add(self, nonce: int, key: bytes, value: bytes) -> None:
        self.waiting.setdefault(nonce, {})[key] = value

    def discard(self, nonce: int, key: bytes) -> None:
        self.waiting.get(nonce, {}).pop(key, None)

    def abandon_others(self, nonce: int) -> list[bytes]:
        """Once a commit counts, no other whose pieces came before it can: its writer saw an earlier end of the log."""
        return [key for other in list(self.waiting) if other != nonce for key in self.waiting.pop(other)]

    def join(self, name: bytes, nonce: int, span: bytes) -> bytes | None:
        """The record's value, or None if a piece is missing."""
        waiting, numbers = self.waiting.get(nonce, {}), range(*SPAN.unpack(span))
        keys = [key for key in (header(PIECE, nonce, number) for number in numbers) if key in waiting]
        self._joined[name] = keys
        value = b"".join(waiting.pop(key) for key in keys)
        if len(keys) < len(numbers):
            self.incomplete.add(name)
            return None
        return value

    def release(self, name: bytes) -> list[bytes]:
        """The record was replaced or erased."""
        self.incomplete.discard(name)
        return self._joined.pop(name, [])
