"""A consumer of one subject, as it is stored."""

from collections.abc import Sequence
from operator import attrgetter

from schemary.formats.source import Source
from schemary.model.consumers import Reader
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Attachment
from schemary.registry.engine.state import State
from schemary.runtime.cache import IDLE_SECONDS, SizedCache


class Consumer(Attachment, frozen=True):
    """It has a declaration that binds, one that awaits confirmation, or both."""

    table = "consumer"

    name: str
    declared_by: str
    """The one principal who may edit it."""
    binding: Reader | None = None
    confirmed_by: str | None = None
    pending: Reader | None = None

    def __post_init__(self) -> None:
        # Decoding reports this, so no migration, backup or feed can bring in such a row.
        if not (self.binding or self.pending):
            raise ValueError("A consumer needs a declaration")

    @property
    def key(self) -> str:
        return consumer_key(self.subject, self.name)

    @property
    def readers(self) -> list[Reader]:
        """The one that binds comes first."""
        return [reader for reader in (self.binding, self.pending) if reader]


def consumer_key(subject: str, name: str) -> str:
    return f"{name}/{subject}"


BY_SUBJECT = Index(Consumer, lambda row: (row.subject,))
UNCONFIRMED_BY = Index(Consumer, lambda row: (row.declared_by,) if row.pending else ())

# By the reader's identity, which is safe because the entry keeps it alive.
_sources: SizedCache[int, tuple[Reader, Source]] = SizedCache(50_000, seconds=IDLE_SECONDS)


def consumers_of(state: State, subject: str) -> Sequence[Consumer]:
    """By name. Checks no permission."""
    return sorted(state.find(BY_SUBJECT, subject), key=attrgetter("name"))


def reader_source(reader: Reader) -> Source:
    return (_sources.get(id(reader)) or _sources.put(id(reader), (reader, reader.source()), 1))[1]
