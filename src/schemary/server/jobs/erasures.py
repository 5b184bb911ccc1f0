"""Finishes the permanent deletes of which a crash left only a part, as it can on Kafka, and erases old counts."""

import asyncio
import logging

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.subjects.deleting import erase_leftovers
from schemary.registry.topics import violations

log = logging.getLogger(__name__)


async def finish_erasures(node: Node, *, every: float) -> None:
    """Until cancelled."""
    while True:
        await asyncio.sleep(every)
        if node.replica.loaded and not node.replica.state.restoring:
            try:
                await node.retry(SERVER, erase_leftovers)
                await node.retry(SERVER, violations.erase_old)
            except SchemaryError as error:
                log.debug("Erasing is put off: %s", error)
