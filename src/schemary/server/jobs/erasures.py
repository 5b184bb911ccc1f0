"""Finishes the permanent deletes of which a crash left only a part, as it can on Kafka."""

import asyncio
import logging

from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.subjects.deleting import erase_leftovers

log = logging.getLogger(__name__)


async def finish_erasures(node: Node, *, every: float) -> None:
    """Until cancelled."""
    while True:
        await asyncio.sleep(every)
        if node.replica.loaded and not node.replica.state.restoring:
            try:
                await node.retry(SERVER, erase_leftovers)
            except SchemaryError as error:
                log.debug("Finishing permanent deletes is put off: %s", error)
