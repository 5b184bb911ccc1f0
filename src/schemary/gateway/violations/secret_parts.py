"""Whether a topic's keys or values are meant to be encrypted, whatever schema a bad record names or fails to name."""

import asyncio
from contextlib import suppress
from functools import partial
from time import monotonic

from schemary.client.errors import NotFound
from schemary.client.registry import RegistryClient
from schemary.contracts.enforcement.contract import Subject
from schemary.gateway.validation.checkers import RECHECK_SECONDS, subject_settings
from schemary.gateway.validation.lookup_limiter import LookupLimiter, Undecided
from schemary.gateway.validation.policy import Policy, Validation
from schemary.model.names import qualify
from schemary.model.topics import PARTS, TOPIC_NAME_STRATEGY, Part
from schemary.runtime.cache import SizedCache

_REMEMBERED_TOPICS = 20_000


class SecretParts:
    def __init__(self, client: RegistryClient, policy: Policy) -> None:
        self._client, self._policy, self._limiter = client, policy, LookupLimiter()
        self._known: SizedCache[str, tuple[float, list[Part]]] = SizedCache(_REMEMBERED_TOPICS)

    async def of(self, topic: str) -> list[Part]:
        """The last answer if the registry gives none, and both parts if it never has."""
        as_of = (self._known.get(topic) or (0.0,))[0]
        if not self._policy.rules_changed_at < as_of > monotonic() - RECHECK_SECONDS:
            self._limiter.start(topic, look_up := partial(self._look_up, topic), rate_limited=False)
            with suppress(Undecided):
                await self._limiter.run(topic, look_up)
        known = self._known.get(topic)
        return known[1] if known else [*PARTS]

    async def _look_up(self, topic: str) -> bool:
        began, validated = monotonic(), {each.part: each for each in self._policy.validations.get(topic, ())}
        parts = await asyncio.to_thread(lambda: [p for p in PARTS if self._encrypts(topic, p, validated.get(p))])
        self._known.put(topic, (began, parts), 1)
        return True

    def _encrypts(self, topic: str, part: Part, validation: Validation | None) -> bool:
        context = self._policy.context
        for name in (TOPIC_NAME_STRATEGY.subject(topic, part), *(validation.enforced_subjects if validation else ())):
            subject = subject_settings(self._client, qualify(context, name))
            try:
                encrypts = subject.encrypts(self._client.version(qualify(context, name)).rule_set)
            except NotFound:
                # Most keys have no schema, so the registry's default rules are not about them.
                encrypts = bool(validation) and subject.encrypts(None)
            if encrypts:
                return True
        if not (validation and validation.settings.strategy.uses("record")):
            return False
        prefix = qualify(context, f"{topic}-" if validation.settings.strategy.uses("topic") else "")
        with suppress(NotFound):
            latest = self._client.schemas(prefix=prefix or None, omit_text=True, latest_only=True)
            return any(Subject().encrypts(version.rule_set) for version in latest)
        return False
