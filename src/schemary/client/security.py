"""Access rules (Redpanda's API), and Schemary's users, tokens, roles, settings, audit log and webhooks."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from schemary.api.security import (
    AclBody,
    AclFilter,
    AuditPage,
    Event,
    MemberChange,
    NewPassword,
    NewToken,
    NewUser,
    NewWebhook,
    RoleBody,
    Ruling,
    SettingBody,
    TokenBody,
    UserBody,
    WebhookBody,
)
from schemary.client.base import ApiClient, Query, path

_ACLS = "/security/acls"


class SecurityClient:
    def __init__(self, api: ApiClient) -> None:
        self._call, self._send = api.call, api.send

    def acls(self, wanted: AclFilter | None = None) -> list[AclBody]:
        return self._call("GET", _ACLS, list[AclBody], query=asdict(wanted or AclFilter()))

    def create_acls(self, acls: Sequence[AclBody]) -> None:
        self._send("POST", _ACLS, body=acls, repeatable=True)

    def delete_acls(self, acls: Sequence[AclBody]) -> list[AclBody]:
        """Exactly these, and never more, whatever has been created since they were listed."""
        return self._call("DELETE", _ACLS, list[AclBody], body=acls)

    def may(self, question: Query) -> Ruling:
        return self._call("GET", _own("access"), Ruling, query=question)

    def roles(self) -> list[RoleBody]:
        return self._call("GET", _own("roles"), list[RoleBody])

    def role(self, name: str) -> RoleBody:
        return self._call("GET", _own("roles", name), RoleBody)

    def create_role(self, name: str, members: Sequence[str] = ()) -> None:
        self._send("POST", _own("roles"), body=RoleBody(name, list(members)))

    def change_members(self, name: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> RoleBody:
        body = MemberChange(list(add), list(remove))
        return self._call("POST", _own("roles", name, "members"), RoleBody, body=body, repeatable=True)

    def delete_role(self, name: str) -> None:
        self._send("DELETE", _own("roles", name))

    def users(self) -> list[UserBody]:
        return self._call("GET", _own("users"), list[UserBody])

    def create_user(self, user: NewUser) -> UserBody:
        return self._call("POST", _own("users"), UserBody, body=user)

    def set_password(self, name: str, password: str, current: str | None = None) -> None:
        self._send("PUT", _own("users", name, "password"), body=NewPassword(password, current), repeatable=False)

    def delete_user(self, name: str) -> None:
        self._send("DELETE", _own("users", name))

    def tokens(self) -> list[TokenBody]:
        return self._call("GET", _own("tokens"), list[TokenBody])

    def create_token(self, token: NewToken) -> TokenBody:
        return self._call("POST", _own("tokens"), TokenBody, body=token)

    def revoke_token(self, id: str) -> None:
        self._send("DELETE", _own("tokens", id))

    def settings(self) -> dict[str, bool | str]:
        return self._call("GET", _own("settings"), dict[str, bool | str])

    def change_setting(self, name: str, value: bool | str) -> bool | str:
        return self._call("PUT", _own("settings", name), SettingBody, body=SettingBody(value)).value

    def audit_page(self, query: Query) -> AuditPage:
        return self._call("GET", _own("audit"), AuditPage, query=query)

    def audit(self, criteria: Query, page_size: int = 1000) -> Iterator[Event]:
        """Every entry that matches, newest first."""
        before = None
        while True:
            page = self.audit_page({**criteria, "before": before, "limit": page_size})
            yield from page.entries
            if (before := page.next) is None:
                return

    def export_audit(self, criteria: Query, format: str) -> bytes:
        return self._send("GET", _own("audit", "export"), query={**criteria, "format": format}).body

    def webhooks(self) -> list[WebhookBody]:
        return self._call("GET", _own("webhooks"), list[WebhookBody])

    def create_webhook(self, webhook: NewWebhook) -> WebhookBody:
        return self._call("POST", _own("webhooks"), WebhookBody, body=webhook)

    def delete_webhook(self, name: str) -> None:
        self._send("DELETE", _own("webhooks", name))


def _own(*segments: str) -> str:
    return "/api/v1" + path(*segments)
