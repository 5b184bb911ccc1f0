"""The bodies of the routes between a primary and its standby, and of those that operate a standby."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from schemary.model.contracts import MAX_NUMBER

Offset = Annotated[int, Meta(ge=-1, le=2**62)]
Nonce = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
SchemaId = Annotated[int, Meta(ge=0, le=MAX_NUMBER)]

_DOING = {
    "copying": "It is making its first copy.",
    "following": "It is following, with a lag of {lag} s.",
    "disconnected": "It is not receiving changes, and its lag is {lag} s.",
    "stopped": "It has stopped following, and keeps what it has.",
    "demoted": "It was a primary, and does not follow yet.",
}


class Cursor(Struct, frozen=True):
    """How far a standby has copied, in the terms of the primary's store."""

    offset: Offset = 0
    nonce: Nonce = 0
    epoch: str = ""
    audit_offset: Offset = -1
    audit_digest: str = ""
    """Of the last audit entry copied. A primary that has this entry at that offset has the history before it."""


class FeedRequest(Struct):
    key_proof: str = ""
    """Something encrypted with the standby's key."""
    cursor: Cursor | None = None
    """Without one, the reply is a snapshot."""
    strict: bool = False
    """Take the primary for another one unless it proves otherwise."""
    audit: bool = True


class FeedHead(Struct):
    """A feed is gzip around JSON Lines: this, and then any number of `FeedPart`."""

    after: Cursor | None
    """The request's. The changes after any other cursor would leave a gap, or undo later ones."""
    offset: Offset = 0
    nonce: Nonce = 0
    epoch: str = ""
    snapshot: bool = False
    """Whether the rows are all that there are, rather than those that changed."""
    verified: bool = True
    """False if the primary no longer has anything by which to check the cursor."""
    diverged: str = ""
    """Why the cursor is no point in this primary's history. Nothing follows then."""


class FeedPart(Struct, omit_defaults=True):
    entries: list[tuple[Offset, Raw]] = []
    """Audit entries, with their offsets."""
    rows: list[tuple[str, Raw]] = []
    """Keys and values as they are stored."""
    erased: list[str] = []
    delivered: dict[str, str] = {}
    """For each webhook whose place is among the rows, the digest of the last audit entry that it is done with."""


class Handover(Struct):
    cursor: Cursor
    successor: Annotated[str, Meta(max_length=100)]
    """Names the standby, so that no second one can take over from the same primary."""
    url: Annotated[str, Meta(max_length=1000)] = ""


class HandoverReply(Struct):
    offset: int
    """The primary acknowledged no write after this."""


class UsedIds(Struct):
    contexts: dict[str, tuple[SchemaId, Annotated[int, Meta(ge=0, le=2**62)]]]
    """The highest schema ID and global ID."""


class StandbyStatus(Struct):
    role: Literal["primary", "standby"]
    state: Literal["", "copying", "following", "disconnected", "stopped", "demoted"] = ""
    primary: str = ""
    lag_seconds: float | None = None
    problem: str = ""

    @property
    def summary(self) -> str:
        if self.role == "primary":
            return "This registry is a primary."
        of = f" of {self.primary}" if self.primary else ""
        doing = _DOING[self.state].format(lag=f"{self.lag_seconds or 0:,.1f}".removesuffix(".0"))
        return f"This registry is a read-only standby{of}. {doing} {self.problem}".strip()


class Promotion(Struct):
    planned: bool = False
    fence: bool = True
    force: bool = False
    skip_ids: SchemaId | None = None


class Promoted(Struct):
    skipped_ids: int
    lag_seconds: float


class Difference(Struct):
    table: str
    item: str
    on_primary: Literal["missing", "different"]


class Differences(Struct):
    token: str
    """Rejoining takes it, as proof that the differences were listed."""
    items: list[Difference]


class Rejoining(Struct):
    token: str
