"""The gateway's copy of every topic's settings. The last copy stays in force while its source is out of reach."""

import asyncio
from collections.abc import Callable
from time import monotonic

from schemary.api.topics import GatewayUpdate, GatewayView
from schemary.gateway.validation.lookup_limiter import Asker
from schemary.gateway.validation.rules import Rule, rules_by_topic

_POLL_SECONDS = 1.0


class Policy:
    def __init__(self, fetch: Callable[[str | None], GatewayUpdate], context: str) -> None:
        """`fetch` blocks, and takes the revision that we have."""
        self._fetch, self.context = fetch, context
        self._asker = Asker()
        self._revision: str | None = None
        self.as_of = 0.0
        self.view: GatewayView | None = None
        """None until the first copy is in. Until then no topic is known to be safe."""
        self.rules: dict[str, tuple[Rule, ...]] = {}
        self.max_id: int | None = None
        """The highest ID in the default context, if the source knows it."""

    async def load(self) -> bool:
        began = monotonic()
        update = await asyncio.to_thread(self._fetch, self._revision)
        if update.view:
            self.view, self.rules = update.view, rules_by_topic(update.view, self.context)
        news = bool(update.view) or update.max_id != self.max_id
        self._revision, self.max_id, self.as_of = update.revision, update.max_id, began
        return news

    async def catch_up(self, since: float, *, patient: bool = True) -> None:
        """Take in every change made before `since`, or raise `Undecided`."""
        while self.as_of < since:
            await self._asker.ask("policy", self.load, patient=patient)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._asker.start("policy", self.load, paced=False)
