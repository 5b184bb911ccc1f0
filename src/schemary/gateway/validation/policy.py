"""The gateway's copy of every topic's settings. The last copy stays in force while its source is out of reach."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Sequence
from time import monotonic
from typing import NamedTuple

from schemary.api.topics import GatewayUpdate, GatewayView
from schemary.gateway.validation.lookup_limiter import LookupLimiter
from schemary.model.names import DEFAULT_CONTEXT
from schemary.model.topics import PARTS, Part, PartSettings, part_settings, warns_only
from schemary.records.framing import header_names

_POLL_SECONDS = 1.0


class Validation(NamedTuple):
    """How the keys, or the values, of one topic are validated."""

    topic: str
    part: Part
    context: str
    settings: PartSettings
    enforced_subjects: Sequence[str]
    """Those of Pulsar's policy, whose schemas pass besides those of the strategy's subject."""
    warns_only: bool
    header_names: frozenset[str]
    """Of the headers from which the topic's consumers take an ID."""


def validations_by_topic(view: GatewayView, context: str = DEFAULT_CONTEXT) -> dict[str, tuple[Validation, ...]]:
    """Leaves out the topics on which nothing is validated."""
    if view.mode == "none":
        return {}
    found = {topic: tuple(_validations(view, topic, context)) for topic in view.topics.keys() | view.enforced.keys()}
    return {topic: validations for topic, validations in found.items() if validations}


def _validations(view: GatewayView, topic: str, context: str) -> Iterator[Validation]:
    stored = view.topics.get(topic, {})
    for part in PARTS:
        settings = part_settings(stored, part, view.mode)
        enforced = view.enforced.get(topic, ()) if part == "value" else ()
        if settings.validate_id or enforced:
            yield Validation(topic, part, context, settings, enforced, warns_only(stored), header_names(part, settings))


class Policy:
    def __init__(self, fetch: Callable[[str | None], GatewayUpdate], context: str) -> None:
        """`fetch` blocks, and takes the revision that we have."""
        self._fetch, self.context = fetch, context
        self._limiter = LookupLimiter()
        self._revision: str | None = None
        self.as_of = 0.0
        self.view: GatewayView | None = None
        """None until the first copy is in. Until then no topic is known to be safe."""
        self.validations: dict[str, tuple[Validation, ...]] = {}
        self.max_id: int | None = None
        """The highest ID in the default context, if the source knows it."""
        self.on_new_epoch: Callable[[], None] = lambda: None
        """Called when the registry may have lost writes."""
        self._epoch: str | None = None
        self.on_erasure: Callable[[Collection[str]], None] = lambda buckets: None
        """Called with the `erasure_bucket` of each schema of which a version was permanently deleted."""
        self._erasures: dict[str, int] = {}
        self.rules_changed_at = 0.0
        """When the gateway last heard that the rules in force for some schema may have changed."""
        self._rules = ""

    async def load(self) -> bool:
        began = monotonic()
        update = await asyncio.to_thread(self._fetch, self._revision)
        if self._epoch not in (None, update.epoch):
            self.on_new_epoch()
        if update.erasures != self._erasures:
            self.on_erasure(
                [bucket for bucket, count in update.erasures.items() if count != self._erasures.get(bucket)]
            )
        if update.rules != self._rules:
            self.rules_changed_at = monotonic()
        self._epoch, self._erasures, self._rules = update.epoch, update.erasures, update.rules
        if update.view:
            self.view, self.validations = update.view, validations_by_topic(update.view, self.context)
        changed = bool(update.view) or update.max_id != self.max_id
        self._revision, self.max_id, self.as_of = update.revision, update.max_id, began
        return changed

    async def catch_up(self, since: float, *, wait: bool = True) -> None:
        """Take in every change made before `since`, or raise `Undecided`."""
        while self.as_of < since:
            await self._limiter.run("policy", self.load, wait=wait)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._limiter.start("policy", self.load, rate_limited=False)
