"""Tell the registry which schema IDs pass onto which topics."""

import asyncio
import logging
from collections.abc import Callable
from itertools import islice
from time import monotonic

from schemary.client.errors import BadReply, Refused, Unavailable, Unreachable
from schemary.client.topics import TopicsClient
from schemary.model.names import DEFAULT_CONTEXT
from schemary.runtime.cache import SizedCache

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 60
"""The registry writes a sighting only hourly. Repeating sooner restores one that went with a deleted topic."""

_REMEMBERED = 50_000
_PER_REPORT = 1000
_PAUSE_SECONDS, _RETRY_SECONDS = 0.1, 5.0


class Sightings:
    def __init__(
        self,
        client: TopicsClient | None = None,
        context: str = DEFAULT_CONTEXT,
        on_news: Callable[[], None] | None = None,
    ) -> None:
        """With no client, nothing is kept or told. `on_news` hears of each ID that a topic has not had lately."""
        self._client, self._context, self._on_news = client, context, on_news
        self._noted: SizedCache[tuple[str, int], float] = SizedCache(_REMEMBERED)
        self._unsent: set[tuple[str, int]] = set()
        self._waiting = asyncio.Event()

    def note(self, topic: str, id: int) -> None:
        now = monotonic()
        # The bound is for made-up IDs, which `warn` lets through. One that is left out is noted when it comes again.
        if self._client and (self._noted.get((topic, id)) or 0.0) < now and len(self._unsent) < _REMEMBERED:
            self._noted.put((topic, id), now + _REPEAT_SECONDS, 1)
            self._unsent.add((topic, id))
            self._waiting.set()
            if self._on_news:
                self._on_news()

    def forget(self, topic: str) -> None:
        """The other topics' sightings are then repeated early, which does no harm."""
        self._noted = SizedCache(_REMEMBERED)
        self._unsent = {pair for pair in self._unsent if pair[0] != topic}

    async def keep_reporting(self) -> None:
        while await self._waiting.wait():
            await asyncio.sleep(_PAUSE_SECONDS if await self.report() else _RETRY_SECONDS)

    async def report(self) -> bool:
        """False if some are left to send again."""
        while self._client and (sent := list(islice(self._unsent, _PER_REPORT))):
            try:
                await asyncio.to_thread(self._client.report, sent, self._context)
            except (Unreachable, Unavailable, BadReply):
                return False
            except Refused as error:
                # Sending these again would be refused again, and would hold up all that come after.
                log.warning("The registry does not take this gateway's sightings: %s", error)
            self._unsent.difference_update(sent)
        self._waiting.clear()
        return True
