"""The audit entry that is committed with each change."""

from typing import Any

from msgspec import Struct


class AuditEntry(Struct, omit_defaults=True):
    """Holds no secret and no schema text, so that a permanent delete still erases."""

    at: int
    principal: str
    host: str
    action: str
    """A noun and a verb, such as `version.register`."""
    subject: str | None = None
    """The subject, if the change is to one. It decides who sees the change as an event."""
    target: str | None = None
    """What else was changed, in words."""
    before: Any = None
    after: Any = None
    reason: str | None = None
