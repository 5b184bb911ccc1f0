"""Many keys in one request, which Confluent's DEK registry cannot give."""

import asyncio

from schemary.api.keys import KeyListing
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import listing
from schemary.registry.keys.rows import DekRow
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()

_QUICK_DEKS = 2000


@routes.add("GET", "/keys", on_results("read"), query={"kek": str, "subject": str, "secrets": bool}, reply=KeyListing)
async def list_keys(tx: Transaction, request: Request) -> KeyListing:
    """List KEKs and their wrapped DEKs, soft-deleted ones too. `secrets` adds the secret properties of shared KEKs."""
    keks, subjects = set(request.texts("kek")), set(map(names.canonical, request.texts("subject")))
    secrets = request.flag("secrets")
    if subjects or len(tx.state.rows(DekRow)) <= _QUICK_DEKS:
        return listing.everything(tx, keks, subjects, secrets=secrets)
    apart = Transaction(tx.state.copy(), tx.caller)
    return await asyncio.to_thread(listing.everything, apart, keks, subjects, secrets=secrets)
