"""Webhooks."""

import base64
import os
from contextlib import suppress
from urllib.parse import urlsplit

from schemary.api.security import NewWebhook, WebhookBody
from schemary.model.errors import Invalid
from schemary.registry.audit import audit_log, webhooks
from schemary.registry.audit.webhooks import Delivery, Webhook
from schemary.registry.engine.transaction import Transaction
from schemary.web.request import Request
from schemary.web.routes import Routes, on_admin

routes = Routes()

_LONGEST_URL = 4000


@routes.add("GET", "/webhooks", on_admin("describe", "webhooks"), reply=list[WebhookBody])
def list_webhooks(tx: Transaction, request: Request) -> list[WebhookBody]:
    """List webhooks, with how their deliveries are going."""
    return [_body(webhook, delivery) for webhook, delivery in webhooks.listed(tx)]


@routes.add("POST", "/webhooks", on_admin("alter", "webhooks"), body=NewWebhook, reply=WebhookBody)
async def create_webhook(tx: Transaction, request: Request) -> WebhookBody:
    """Send changes from now on to a URL. The reply is the only place that shows the signing secret."""
    body, vault = request.json(NewWebhook), request.services.vault
    secret = "whsec_" + base64.b64encode(os.urandom(24)).decode()
    sealed_url, sealed_secret = (vault.seal(text, webhooks.purpose(body.name)) for text in (body.url, secret))
    webhook = Webhook(body.name, _origin(body.url), sealed_url, sealed_secret, tuple(body.actions), body.subject_prefix)
    offset = await audit_log.last_offset(request.node.replica.store)
    await request.decide(tx, lambda tx: webhooks.add(tx, webhook, offset))
    return _body(webhook, Delivery(body.name, offset), secret)


@routes.add("DELETE", "/webhooks/{name}", on_admin("alter", "webhooks"))
def delete_webhook(tx: Transaction, request: Request) -> None:
    """Delete a webhook."""
    webhooks.remove(tx, request.params["name"])


def _origin(url: str) -> str:
    if len(url) > _LONGEST_URL:
        raise Invalid(f"A webhook's URL can have {_LONGEST_URL:,} characters at most")
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}"
    raise Invalid("A webhook's URL has to be http or https, percent-encoded, and without a user or password")


def _body(webhook: Webhook, delivery: Delivery, secret: str | None = None) -> WebhookBody:
    wanted = list(webhook.actions), webhook.subject_prefix
    return WebhookBody(
        webhook.name,
        webhook.origin,
        *wanted,
        delivery.offset,
        delivery.failures,
        delivery.last_error,
        secret,
        delivery.delivered_at,
    )
