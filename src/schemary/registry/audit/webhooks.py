"""Webhooks, and how far each has been delivered."""

from collections.abc import Sequence

from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.rows import Row
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotFound
from schemary.registry.security.users import checked_name

MAX_WEBHOOKS = 100


class Webhook(Row, frozen=True):
    table = "webhook"

    name: str
    origin: str
    sealed_url: str
    sealed_secret: str
    actions: tuple[str, ...] = ()
    subject_prefix: str = ""

    @property
    def key(self) -> str:
        return self.name

    def wants(self, entry: AuditEntry) -> bool:
        return entry.action.startswith(self.actions or "") and (entry.subject or "").startswith(self.subject_prefix)


class Delivery(Row, frozen=True):
    """A node claims a webhook before it sends anything, so that however many nodes run, one does."""

    table = "delivery"

    name: str
    offset: int
    """Everything up to this audit entry is done."""
    holder: str = ""
    not_before: int = 0
    """When the holder's claim ends, or the next try after a failure is due."""
    failures: int = 0
    last_error: str | None = None
    delivered_at: int | None = None
    """When the receiver last accepted an entry."""

    @property
    def key(self) -> str:
        return self.name


def purpose(name: str) -> str:
    return f"webhook {name}"


def add(tx: Transaction, webhook: Webhook, offset: int) -> None:
    tx.require_admin("alter", "webhooks")
    # What a webhook is sent is the audit log.
    tx.require_admin("read", "audit")
    if tx.state.get(Webhook, checked_name("webhook", webhook.name)):
        raise Conflict(f"The webhook '{webhook.name}' already exists")
    if len(tx.state.rows(Webhook)) >= MAX_WEBHOOKS:
        raise Conflict(f"There are {MAX_WEBHOOKS} webhooks, which is the limit")
    tx.put(Delivery(webhook.name, offset))
    tx.put(webhook)
    tx.audit("webhook.create", target=webhook.name, after={"origin": webhook.origin, "actions": webhook.actions})


def remove(tx: Transaction, name: str) -> None:
    if (webhook := tx.state.get(Webhook, name)) is None:
        raise NotFound(f"There is no webhook '{name}'")
    tx.erase(webhook)
    tx.erase(Delivery(name, 0))
    tx.audit("webhook.delete", target=name, before={"origin": webhook.origin})


def listed(tx: Transaction) -> Sequence[tuple[Webhook, Delivery]]:
    deliveries = tx.state.rows(Delivery)
    return [(webhook, deliveries[name]) for name, webhook in sorted(tx.state.rows(Webhook).items())]
