"""Whether gateways enforce a rule."""

from msgspec import Struct


class RuleStatus(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    """A rule's type, `inline`, `buf.validate` or `format`."""
    enforced: bool
    field: str | None = None
    """Set if this is only about one field."""
    reason: str | None = None
    """Why it is not enforced."""
