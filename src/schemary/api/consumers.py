"""The bodies of the API for declared consumers, and for the users of a version."""

from typing import Literal

from msgspec import Struct

from schemary.api.confluent import Body
from schemary.formats.findings import Finding
from schemary.model.consumers import Imported, Reader
from schemary.model.contracts import Reference

CONSUMERS_KIND = "declared consumers"
"""What `/api/v1/migration/unportable` lists them under."""

_MOST_NAMED = 10


class ReaderRequest(Body, forbid_unknown_fields=True):
    schema: str
    schema_type: str = "AVRO"
    references: tuple[Reference, ...] = ()
    imports: dict[str, Imported] = {}
    """Files that need not be registered, by the names that the schema has for them."""
    group: str | None = None
    owner: str | None = None


class Consumer(Body):
    name: str
    subject: str
    declared_by: str
    binding: Reader | None = None
    confirmed_by: str | None = None
    pending: Reader | None = None
    """It only warns, until it is confirmed."""
    own: bool = False
    """In a listing: whether the caller declared it."""

    @property
    def newest(self) -> Reader:
        reader = self.pending or self.binding
        assert reader
        return reader

    @property
    def status(self) -> str:
        return "unconfirmed" if not self.binding else "binding, edit unconfirmed" if self.pending else "binding"


class Confirmation(Body, forbid_unknown_fields=True):
    digest: str


class Declared(Body):
    consumer: Consumer
    change: Literal["declared", "updated", "confirmed", "none"]
    findings: list[Finding] = []
    """Why it cannot read the latest version. With any, only a dry run or an unchanged declaration is answered."""
    unwritten: list[str] = []
    """The fields that it declares and that the latest version lacks."""


class ReaderVerdict(Struct, rename="camel"):
    can_read: bool
    basis: Literal["position", "topic", "all"]
    """Which versions count: those from the group's position on, those from the topic's start on, or all."""
    reason: str
    """That in a sentence."""
    versions: list[int]
    unreadable: list[int]
    findings: list[Finding]
    warnings: list[Finding]
    unwritten: list[str]


class Users(Struct, rename="camel"):
    """Who is known to use some versions."""

    consumers: list[str]
    topics: list[str]
    producers: list[str]
    groups: list[str]
    fetchers: list[str]
    """The principals that have lately fetched one by its ID."""
    hidden: bool
    """Whether there are others, which the caller may not see."""

    def clauses(self) -> list[str]:
        kinds = {
            "declared consumer": self.consumers,
            "topic": self.topics,
            "producer": self.producers,
            "consumer group": self.groups,
            "fetching principal": self.fetchers,
        }
        named = [f"{kind}{'s' if names[1:] else ''} {_some(names)}" for kind, names in kinds.items() if names]
        return named + ([f"{'others' if named else 'someone'} that you may not see"] if self.hidden else [])


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
