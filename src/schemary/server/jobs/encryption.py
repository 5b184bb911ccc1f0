"""Encrypts the secrets that were stored in the clear: by release 0.2.0, or while the registry had no key."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Setting
from schemary.registry.engine.transaction import Transaction

log = logging.getLogger(__name__)

_ROWS_PER_COMMIT = 50
_POLL_SECONDS = 1
_RETRY_SECONDS = 60


async def encrypt_stored_secrets(node: Node, *, audit_seconds: Callable[[], Awaitable[float]]) -> None:
    """Until cancelled. Each commit stands alone, so a node that is stopped midway goes on at its next start."""
    tables = node.replica.state.wiring.tables
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        if not (node.replica.loaded and tables.unencrypted) or node.replica.state.restoring:
            continue
        if not tables.encryption.has_key:
            log.warning("Sensitive metadata or rules' secrets are stored unencrypted. Set --secret-key-file.")
            return
        try:
            while rows := list(islice(tables.unencrypted, _ROWS_PER_COMMIT)):
                await node.retry(SERVER, partial(_rewrite, rows))
                tables.unencrypted.difference_update(rows)
            await node.replica.store.maintain(journal_seconds=await audit_seconds())
            log.info("The secrets that were stored in the clear are now encrypted")
        except SchemaryError as error:
            log.warning("Encrypting the stored secrets is put off: %s", error)
            await asyncio.sleep(_RETRY_SECONDS)


def _rewrite(rows: list[tuple[type[Row], str]], tx: Transaction) -> None:
    for kind, key in rows:
        if row := tx.state.get(kind, key):
            tx.put(row)
    # A store clears old values out of its free space only after an erasure. No setting has this name.
    tx.erase(Setting("unencrypted", value=False))
