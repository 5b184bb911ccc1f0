"""Which of administration's sections a user gets, and the frame that they share."""

from typing import Any

from starlette.responses import Response

from schemary.console.request import PageRequest
from schemary.console.urls import url
from schemary.registry.engine.caller import AdminArea

_SECTIONS: dict[str, tuple[str, AdminArea | None]] = {
    "users": ("Users", "users"),
    "roles": ("Roles", "acls"),
    "acls": ("ACLs", "acls"),
    "tokens": ("Tokens", None),
    "topics": ("Topic validation", None),
    "keys": ("Encryption keys", None),
    "webhooks": ("Webhooks", "webhooks"),
    "exporters": ("Exporters", "exporters"),
    "settings": ("Live settings", "settings"),
}
"""A label, and the area whose grants it needs. With none, it shows each user what is theirs."""


def sections(request: PageRequest) -> list[tuple[str, str]]:
    return request.decide(
        lambda tx: [
            (label, url("admin", name))
            for name, (label, area) in _SECTIONS.items()
            if area is None or tx.may_admin("describe", area)
        ]
    )


def show(request: PageRequest, section: str, template: str = "", **values: Any) -> Response:
    label, area = _SECTIONS[section]
    may_change = area is None or request.decide(lambda tx: tx.may_admin("alter", area))
    return request.render(
        f"admin/{template or section}.html",
        section=section,
        label=label,
        sections=sections(request),
        why_not="" if may_change else f"This needs ALTER on the admin area {area}.",
        no_passwords=request.services.authenticator.why_no_passwords,
        **values,
    )


def done(request: PageRequest, section: str, notice: str) -> Response:
    return request.redirect(url("admin", section), notice)
