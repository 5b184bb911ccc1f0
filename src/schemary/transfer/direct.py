"""Backing up and restoring a store with no server between, as one more node on it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from schemary.api.backup_file import packed
from schemary.api.transfer import RestorePart, RestoreProgress
from schemary.errors import SchemaryError
from schemary.registry.admin import backups
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.errors import NotReady
from schemary.registry.wiring import WIRING
from schemary.runtime.workers import Workers
from schemary.store.log import Store

_LOADING_SECONDS = 3600


class Direct:
    """Opening a store creates it, so a store that does not exist is opened only to be written to."""

    def __init__(self, node: Node, runner: asyncio.Runner) -> None:
        self._node, self._run = node, runner.run
        self.location = node.replica.store.location
        self.existed = runner.run(node.replica.store.exists())

    def backup(self) -> bytes:
        async def collect() -> bytes:
            return b"".join([chunk async for chunk in packed(backups.items(self._node.replica))])

        if not self.existed:
            raise SchemaryError(f"There is no store at {self.location}. Check the URL.")
        self._load()
        if self._node.replica.position.offset == 0:
            # An empty backup from a mistyped URL would look like success until the day that it is needed.
            raise SchemaryError(f"Nothing was ever written to {self.location}. Check the URL.")
        return self._run(collect())

    def restore(self, part: RestorePart, *, dry_run: bool = False) -> RestoreProgress:
        if dry_run and not self.existed:
            return RestoreProgress(0, [])
        self._load()
        if dry_run:
            started = self._run(self._node.run(SERVER, lambda tx: backups.progress(tx, part.digest)))
            return RestoreProgress(started.done, [])
        return self._run(backups.restore(self._node, SERVER, part))

    def _load(self) -> None:
        try:
            self._run(self._node.replica.confirm(_LOADING_SECONDS))
        except NotReady as error:
            raise self._node.replica.trouble or error from None


@contextmanager
def direct(store: Store) -> Iterator[Direct]:
    node = Node(store, Workers(), WIRING)
    with asyncio.Runner() as runner:
        try:
            yield Direct(node, runner)
        finally:
            runner.run(node.close())
