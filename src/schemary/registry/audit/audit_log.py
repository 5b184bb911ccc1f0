"""Reading the audit log, which stays in the store's journal and never in memory."""

from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from schemary.model import names
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.yielding import job_turn
from schemary.store.log import Store

_BATCH = 100
_decode = msgspec.json.Decoder(AuditEntry).decode


class Criteria(Struct, frozen=True):
    principal: str = ""
    subject: str = ""
    action: str = ""
    """A prefix, so that `version` finds every change to a version."""
    since: int | None = None
    until: int | None = None

    @classmethod
    def of(cls, principal: str, subject: str, action: str, since: int | None, until: int | None) -> "Criteria":
        """From names as people write them: `user:alice` for `alice`, and `:.:orders` for `orders`."""
        if principal.lower().startswith("user:"):
            principal = principal.partition(":")[2]
        return cls(principal, names.canonical(subject), action, since, until)

    def match(self, entry: AuditEntry) -> bool:
        return (
            self.principal in ("", entry.principal)
            and self.subject in ("", entry.subject)
            and entry.action.startswith(self.action)
            and (self.since is None or entry.at >= self.since)
            and (self.until is None or entry.at < self.until)
        )


async def entries(
    store: Store, *, after: int = -1, before: int | None = None, newest: bool
) -> AsyncIterator[tuple[int, AuditEntry]]:
    """Each entry between two offsets, with its own."""
    while batch := await store.journal(after=after, before=before, limit=_BATCH, newest=newest):
        for offset, value in batch:
            yield offset, _decode(value)
        if len(batch) < _BATCH:
            return
        after, before = (after, batch[-1].offset) if newest else (batch[-1].offset, before)
        # SQLite answers without ever waiting, so other requests would get no turn until the log's end.
        await job_turn()


async def last_offset(store: Store) -> int:
    return next((entry.offset for entry in await store.journal(limit=1, newest=True)), -1)


def as_event(tx: Transaction, entry: AuditEntry) -> AuditEntry | None:
    """As much of a change as the caller may see. Who made it, and why, is for those who may read the audit log."""
    if tx.may_admin("read", "audit"):
        return entry
    of_settings = entry.action.startswith(("config.", "mode.", "policy.", "topic."))
    if entry.subject is None or not tx.may("describe_configs" if of_settings else "describe", entry.subject):
        return None
    return replace(entry, principal="", host="", reason=None)
