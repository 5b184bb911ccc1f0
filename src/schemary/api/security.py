"""The bodies of the calls for users, tokens, roles, access rules, the audit log and webhooks."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Text = Annotated[str, Meta(max_length=1000)]


class Strict(Struct, forbid_unknown_fields=True):
    """A misspelt field must not quietly widen a rule or a filter."""


class AclBody(Strict):
    """As Redpanda's `/security/acls` has it."""

    principal: str
    resource: str
    resource_type: str
    pattern_type: str
    host: str
    operation: str
    permission: str


class AclFilter(Strict, omit_defaults=True):
    principal: str | None = None
    resource: str | None = None
    resource_type: str | None = None
    pattern_type: str | None = None
    host: str | None = None
    operation: str | None = None
    permission: str | None = None


class Ruling(Struct):
    allowed: bool
    reason: str
    rule: AclBody | None = None


class Me(Struct):
    principal: str
    signed_in_by: str
    superuser: bool
    roles: list[str]


class NewUser(Strict):
    name: str
    password: str
    superuser: bool = False


class NewPassword(Strict):
    password: str
    current_password: str | None = None
    """Needed to change one's own."""


class UserBody(Struct):
    name: str
    superuser: bool
    created_at: int


class NewToken(Strict):
    user: str | None = None
    """By default, the caller."""
    description: Text = ""
    expires_in_seconds: Annotated[int, Meta(gt=0, le=10**10)] | None = None


class TokenBody(Struct, omit_defaults=True):
    id: str
    user: str
    description: str
    created_at: int
    expires_at: int | None = None
    token: str | None = None
    """Only in the reply that creates it."""


class RoleBody(Strict):
    name: str
    members: list[str] = []


class MemberChange(Strict):
    add: list[str] = []
    remove: list[str] = []


class SettingBody(Strict):
    value: bool | str


class Event(Struct, omit_defaults=True):
    """One entry of the audit log. IDs grow with time."""

    id: int
    at: int
    action: str
    principal: str = ""
    host: str = ""
    subject: str | None = None
    target: str | None = None
    before: Any = None
    after: Any = None
    reason: str | None = None


class AuditPage(Struct):
    entries: list[Event]
    next: int | None
    """Pass it as `before` for older entries. A page can be short, even empty, and still have one."""


class NewWebhook(Strict):
    name: str
    url: str
    actions: list[Text] = []
    """Prefixes, such as `version.` or `incident.`. None means all."""
    subject_prefix: Text = ""


class WebhookBody(Struct, omit_defaults=True):
    name: str
    origin: str
    """The URL less its path, which can be a secret."""
    actions: list[str]
    subject_prefix: str
    delivered_up_to: int
    failures: int = 0
    last_error: str | None = None
    secret: str | None = None
    """Only in the reply that creates it."""
    last_delivered_at: int | None = None
